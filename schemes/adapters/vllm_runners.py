"""Follows which request owns which row of the logits, under each of vLLM's two model runners."""

import itertools
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import torch

from schemes.adapters.logits import Row, choose, force
from schemes.arrays import Ints
from schemes.errors import BadInput
from schemes.sampling import Offer, Sampling


@dataclass(eq=False)
class Seat:
    """A request's stay in the batch. After a preemption, the same request comes back to a new seat."""

    number: int  # In order of arrival, which is the same on every rank.
    params: Any  # vLLM's SamplingParams
    sampling: Sampling
    prompt: list[int] = field(default_factory=list)
    history: list[int] = field(default_factory=list)


class SeatedProcessor(ABC):
    """Has the methods of both of vLLM's processor interfaces, so that a user need not know which runner is in use."""

    def __init__(self, vllm_config: Any, *runner_arguments: Any) -> None:
        if vllm_config.speculative_config is not None:
            raise BadInput("A watermark chooses one token at a time. Turn off speculative decoding.")
        self._v2_states = runner_arguments[0]  # V1 passes a device here, and never calls what reads this.
        self._seats: dict[int, Seat] = {}  # By row under V1, by slot under V2.
        self._numbers = itertools.count()
        self.vocabulary_size: int | None = None

    def marks(self, params: Any) -> bool:
        return params.temperature > 0  # Greedy decoding has no randomness to put a mark in.

    @abstractmethod
    def prepare(self, seats: list[Seat]) -> list[int]:
        """Get ready for a step of these seats, and return the tail seed of each."""

    @abstractmethod
    def pick(self, seats: list[Seat], offer: Offer) -> Ints:
        """The next token of each seat's reply."""

    def apply(self, logits: torch.Tensor, ctx: Any = None) -> torch.Tensor:
        seats = self._seats if ctx is None else self._v2_rows(logits, ctx)
        if not seats:
            return logits
        tail_seeds = dict(zip(seats, self.prepare(list(seats.values())), strict=True))
        rows = [Row(place, seat.history, seat.sampling, tail_seeds[place]) for place, seat in seats.items()]

        def pick(offered: list[Row], offer: Offer) -> Ints:
            return self.pick([seats[row.place] for row in offered], offer)

        return force(logits, choose(logits, self.vocabulary_size, rows, pick))

    def _seat(self, place: int, params: Any, temperature: float) -> Seat | None:
        self._seats.pop(place, None)
        if self.marks(params):
            sampling = Sampling(temperature, params.top_k if params.top_k > 0 else None, params.top_p)
            self._seats[place] = Seat(next(self._numbers), params, sampling)
        return self._seats.get(place)

    # The V1 runner.

    def is_argmax_invariant(self) -> bool:
        """Not so, but V1 then calls us after the penalties, temperature and min-p, and not for greedy decoding.

        In the other place it would call us before the penalties, and they would have no effect.
        """
        return True

    def update_state(self, batch_update: Any) -> None:
        if batch_update is None:
            return
        for place in batch_update.removed:
            self._seats.pop(place, None)
        for place, params, prompt, history in batch_update.added:
            if seat := self._seat(place, params, temperature=1.0):
                seat.prompt, seat.history = prompt or [], history  # vLLM goes on writing to this list.
        for source, target, direction in batch_update.moved:
            moved, displaced = self._seats.pop(source, None), self._seats.pop(target, None)
            if moved:
                self._seats[target] = moved
            if displaced and direction.name == "SWAP":
                self._seats[source] = displaced

    # The V2 runner. It calls us after the penalties, and before temperature and min-p.

    def add_request(self, req_idx: int, sampling_params: Any) -> bool:
        return self._seat(req_idx, sampling_params, sampling_params.temperature) is not None

    def _v2_rows(self, logits: torch.Tensor, ctx: Any) -> dict[int, Seat]:
        states, rows = self._v2_states, {}
        latest = ctx.input_ids.tolist()
        for place, slot in enumerate(ctx.idx_mapping_np.tolist()):
            seat, length = self._seats.get(slot), int(ctx.seq_lens_upper_bound_np[place])
            if seat is None or length < states.prefill_len.np[slot]:  # The sample of a partial prefill is thrown away.
                continue
            if seat.prompt and length == len(seat.prompt) + len(seat.history) + 1:
                seat.history.append(latest[place])
            else:
                tokens, prompt_length = states.all_token_ids.gpu[slot, :length].tolist(), states.prompt_len.np[slot]
                seat.prompt, seat.history = tokens[:prompt_length], tokens[prompt_length:]
            if seat.params.min_p:
                least = logits[place].max() + seat.sampling.temperature * math.log(seat.params.min_p)
                logits[place].masked_fill_(logits[place] < least, -torch.inf)
            rows[place] = seat
        return rows
