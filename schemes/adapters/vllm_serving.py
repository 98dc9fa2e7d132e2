"""Marks every sampled request of a vLLM server under one key."""

import atexit
from abc import abstractmethod
from collections import OrderedDict
from dataclasses import dataclass
from typing import Any

from schemes.adapters.marker import Reply
from schemes.adapters.vllm_runners import Seat, SeatedProcessor
from schemes.adapters.vllm_unmarked import UnmarkedLog, why_unmarked
from schemes.adapters.watermark import Watermark
from schemes.arrays import Ints
from schemes.sampling import Offer

_unmarked = UnmarkedLog()
atexit.register(_unmarked.flush)


@dataclass(frozen=True, repr=False)
class _Kept:
    origin: int  # A hash of the request's prompt and seed.
    reply: Reply
    tail_seed: int


class ServingProcessor(SeatedProcessor):
    """vLLM names no request to a processor, and does not say whether one that leaves has ended or was preempted. So
    replies are kept for a while, and a request that arrives half written takes up the one with its prompt and tokens.
    """

    def __init__(self, vllm_config: Any, *runner_arguments: Any) -> None:
        super().__init__(vllm_config, *runner_arguments)
        self._watermark = self.watermark(vllm_config)
        self.vocabulary_size = self._watermark.vocabulary_size
        self._server = (vllm_config.instance_id, vllm_config.parallel_config.data_parallel_index)
        self._kept: OrderedDict[int, _Kept] = OrderedDict()  # By seat number, the longest idle first.
        self._most_kept = 2 * vllm_config.scheduler_config.max_num_seqs

    @abstractmethod
    def watermark(self, vllm_config: Any) -> Watermark:
        """Called once in each of vLLM's workers."""

    @classmethod
    def validate_params(cls, sampling_params: Any) -> None:
        """vLLM calls this once a request. A worker would see it on each rank, and again after each preemption."""
        if reason := why_unmarked(sampling_params):
            _unmarked.add(reason)

    def prepare(self, seats: list[Seat]) -> list[int]:
        busy = {seat.number for seat in seats}
        for seat in seats:
            if seat.number not in self._kept:
                self._kept[seat.number] = self._taken_up(seat, busy)
            self._kept.move_to_end(seat.number)
        while len(self._kept) > self._most_kept:
            self._watermark.marker.end([self._kept.popitem(last=False)[1].reply])
        return [self._kept[seat.number].tail_seed for seat in seats]

    def pick(self, seats: list[Seat], offer: Offer) -> Ints:
        replies = [self._kept[seat.number].reply for seat in seats]
        return self._watermark.step(replies, [seat.history for seat in seats], offer)

    def _taken_up(self, seat: Seat, busy: set[int]) -> _Kept:
        origin, history = hash((*seat.prompt, seat.params.seed)), seat.history
        for number, kept in reversed(self._kept.items()) if history else ():
            # Its last token may be one that vLLM threw away.
            if kept.origin == origin and number not in busy and history in (kept.reply.tokens, kept.reply.tokens[:-1]):
                return self._kept.pop(number)
        # Derived, never drawn: under tensor parallelism each rank samples, and all must choose the same token.
        labels = (*self._server, seat.number) if seat.params.seed is None else (seat.params.seed,)
        seed, tail_seed = self._watermark.seeds.child(*labels).keys(2).tolist()
        return _Kept(origin, Reply(self._watermark.key, seed), tail_seed)
