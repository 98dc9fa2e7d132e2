"""Marks what `transformers` generates, as its `watermarking_config` or as one of its logits processors."""

import weakref
from typing import Any, Self

import torch
from transformers import LogitsProcessor
from transformers.generation.configuration_utils import BaseWatermarkingConfig

from schemes.adapters.logits import Row, choose, force
from schemes.adapters.marker import Reply, refuse_placeholders
from schemes.adapters.watermark import Watermark
from schemes.arrays import Ints
from schemes.errors import BadInput
from schemes.sampling import Offer, Sampling
from schemes.secret import Secret

_AS_GIVEN = Sampling(top_k=None)


class WatermarkProcessor(LogitsProcessor):
    """For `generate(logits_processor=[...])`. transformers calls it before its own temperature and truncation, which
    then have one token left to work on: so `sampling` takes their place. It serves one `generate` at a time.
    """

    def __init__(self, watermark: Watermark, sampling: Sampling) -> None:
        self._watermark, self._sampling = watermark, sampling
        self._last_input = 0, b""
        self._replies: list[Reply] = []
        self._running: list[Row] = []
        weakref.finalize(self, watermark.marker.end, self._replies)

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> Any:
        ids = input_ids.cpu().numpy()
        self._running = self._continued(ids) or self._begin(ids)
        self._last_input = len(ids), ids.tobytes()
        tokens = choose(scores, self._watermark.vocabulary_size, self._running, self._pick)
        return force(torch.empty_like(scores) if len(tokens) == len(ids) else scores.clone(), tokens)

    def _pick(self, rows: list[Row], offer: Offer) -> Ints:
        replies = [self._replies[row.place] for row in rows]
        return self._watermark.step(replies, [row.history for row in rows], offer)

    def _continued(self, ids: Ints) -> list[Row]:
        """The rows that took the token chosen for them. `generate` pads a row that has ended instead."""
        if (len(ids), ids[:, :-1].tobytes()) != self._last_input:
            return []
        refuse_placeholders(last := ids[:, -1].tolist())
        return [row for row in self._running if row.history[-1:] == [last[row.place]]]

    def _begin(self, prompts: Ints) -> list[Row]:
        self._watermark.marker.end(self._replies)
        # Drawn from torch, so that `transformers.set_seed` repeats a run.
        secret = Secret(torch.randint(1 << 62, (4,), device="cpu").numpy().tobytes())
        seeds, tail_seeds = secret.keys(2 * len(prompts)).reshape(2, -1).tolist()
        self._replies[:] = [Reply(self._watermark.key, seed) for seed in seeds]
        return [
            Row(place, reply.tokens, self._sampling, tail_seeds[place]) for place, reply in enumerate(self._replies)
        ]


class WatermarkConfig(BaseWatermarkingConfig):
    """For `generate(watermarking_config=...)`. It runs last, so all of `generate`'s own sampling settings hold."""

    __slots__ = ("_watermark",)  # transformers prints and saves `__dict__`, where the key must not be.

    def __init__(self, watermark: Watermark) -> None:
        self._watermark = watermark

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def validate(self) -> None:
        """`Watermark` has checked its arguments."""

    def construct_processor(self, vocab_size: int, device: Any = None) -> WatermarkProcessor:
        return _OneGeneration(self._watermark, _AS_GIVEN)


class _OneGeneration(WatermarkProcessor):
    """Is made for one `generate`, so input that does not continue the last is no new prompt."""

    def _begin(self, prompts: Ints) -> list[Row]:
        if self._replies:
            raise BadInput(
                "A watermark adds one token to a reply at a time. Turn off beam search and assisted decoding."
            )
        return super()._begin(prompts)
