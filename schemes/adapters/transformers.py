"""Marks what `transformers` generates, as its `watermarking_config`.

There is no class for `logits_processor=`: transformers runs those before its temperature and truncation, tells them
nothing of where a call begins, and drops them without a word when the cache is paged.
"""

import functools
import sys
import weakref
from collections.abc import Callable
from typing import Any, NoReturn, Self

import torch
from transformers import GenerationConfig, LogitsProcessor
from transformers.generation.configuration_utils import BaseWatermarkingConfig, GenerationMode
from transformers.generation.continuous_batching import ContinuousMixin

from schemes.adapters.logits import Row, choose, force
from schemes.adapters.marker import Reply, refuse_placeholders
from schemes.adapters.watermark import Watermark
from schemes.arrays import Ints
from schemes.errors import BadInput
from schemes.sampling import Offer, Sampling
from schemes.secret import Secret

_AS_GIVEN = Sampling(top_k=None)
_ONE_AT_A_TIME = (
    "A watermark chooses each token of a reply, one at a time. "
    "Turn off beam search, assisted decoding, prompt lookup and any other way of decoding but sampling."
)
_NOT_SAVED = "A watermark's key is never saved. Delete this watermarking_config, and set a WatermarkConfig again."


class WatermarkConfig(BaseWatermarkingConfig):
    """For `generate(watermarking_config=...)`. It runs last, so all of `generate`'s own sampling settings hold."""

    __slots__ = ("_watermark",)  # transformers prints and saves `__dict__`, where the key must not be.

    def __init__(self, watermark: Watermark) -> None:
        self._watermark = watermark
        # transformers loads any saved config as its own green list, under a public key, unless it holds an unknown
        # name. Failing then, and not while saving, loses nobody's weights.
        self.__dict__[_NOT_SAVED] = True

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> NoReturn:
        raise BadInput("A WatermarkConfig holds a key, and cannot be pickled. Make one in each process.")

    def validate(self) -> None:
        """`Watermark` has checked its arguments."""

    def construct_processor(self, vocab_size: int, device: Any = None) -> LogitsProcessor:
        """A processor for one batch of replies."""
        # transformers hands a watermark none of the call's settings, but they are at hand in the method that calls us.
        settings = sys._getframe(1).f_locals.get("generation_config")
        if not isinstance(settings, GenerationConfig):  # A decoding loop of the user's own.
            return _Processor(self._watermark, keep_scores=False)
        _check(settings)
        return _Processor(self._watermark, keep_scores=bool(settings.output_scores))


def _check(settings: GenerationConfig) -> None:
    mode = settings.get_generation_mode()
    if mode == GenerationMode.GREEDY_SEARCH:
        raise BadInput("Greedy decoding has no randomness to put a watermark in. Pass do_sample=True.")
    if mode != GenerationMode.SAMPLE:
        raise BadInput(_ONE_AT_A_TIME)
    if settings.output_scores and settings.renormalize_logits:
        raise BadInput(
            "Under a watermark, renormalize_logits would make every token's score 100%. "
            "Turn it off, and pass normalize_logits=True to compute_transition_scores."
        )


class _Processor(LogitsProcessor):
    def __init__(self, watermark: Watermark, keep_scores: bool) -> None:
        self._watermark, self._keep_scores = watermark, keep_scores
        self._last_input = 0, b""
        self._replies: list[Reply] = []
        self._running: list[Row] = []
        self._padding: dict[int, int] = {}  # By place, for the rows that have ended.
        weakref.finalize(self, watermark.marker.end, self._replies)

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> Any:
        ids = input_ids.cpu().numpy()
        self._running = self._continued(ids) if self._replies else self._begin(len(ids))
        self._last_input = len(ids), ids.tobytes()
        tokens = choose(scores, self._watermark.vocabulary_size, self._running, self._pick) if self._running else {}
        forced = force(torch.empty_like(scores) if len(tokens) == len(ids) else scores.clone(), tokens)
        return _ForcedOnce.of(forced, scores) if self._keep_scores else forced

    def _pick(self, rows: list[Row], offer: Offer) -> Ints:
        replies = [self._replies[row.place] for row in rows]
        return self._watermark.step(replies, [row.history for row in rows], offer)

    def _begin(self, count: int) -> list[Row]:
        # Drawn from torch, so that `transformers.set_seed` repeats a run.
        secret = Secret(torch.randint(1 << 62, (4,), device="cpu").numpy().tobytes())
        seeds, tail_seeds = secret.keys(2 * count).reshape(2, -1).tolist()
        self._replies[:] = [Reply(self._watermark.key, seed) for seed in seeds]
        return [Row(place, reply.tokens, _AS_GIVEN, tail_seeds[place]) for place, reply in enumerate(self._replies)]

    def _continued(self, ids: Ints) -> list[Row]:
        """The rows that took the token chosen for them. Any other has ended, and may hold only padding from here."""
        if (len(ids), ids[:, :-1].tobytes()) != self._last_input:
            raise BadInput(_ONE_AT_A_TIME)
        refuse_placeholders(last := ids[:, -1].tolist())
        if any(last[place] != token for place, token in self._padding.items()):
            raise BadInput(_ONE_AT_A_TIME)
        self._padding |= {row.place: last[row.place] for row in self._running if row.history[-1:] != [last[row.place]]}
        return [row for row in self._running if row.place not in self._padding]


class _ForcedOnce(torch.Tensor):
    """`generate` samples from the very tensor that it returns as a step's scores. So this one allows only the chosen
    tokens until its softmax has been taken, and then turns into a plain tensor of the model's scores.
    """

    _scores: torch.Tensor

    @classmethod
    def of(cls, forced: torch.Tensor, scores: torch.Tensor) -> _ForcedOnce:
        tensor = forced.as_subclass(cls)
        tensor._scores = scores
        return tensor

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = torch.Tensor.__torch_function__(func, (), args, kwargs)
        if func in (torch.nn.functional.softmax, torch.softmax, torch.Tensor.softmax):
            tensor = args[0]
            tensor.__class__ = torch.Tensor
            tensor.copy_(vars(tensor).pop("_scores"))
        return result


def _refusing_watermarks(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def guarded(model: Any, *arguments: Any, **options: Any) -> Any:
        given = [*arguments, *options.values(), getattr(model, "generation_config", None)]
        if any(isinstance(getattr(each, "watermarking_config", each), WatermarkConfig) for each in given):
            raise BadInput(
                "Continuous batching does not tell a watermark which reply a token belongs to. "
                "Call generate without cache_implementation='paged', or serve the model with vLLM."
            )
        return method(model, *arguments, **options)

    return guarded


# These can drop a config without ever calling it, so the refusal has to be put into them. Other calls pass through.
for _name in ("generate_batch", "init_continuous_batching"):
    setattr(ContinuousMixin, _name, _refusing_watermarks(getattr(ContinuousMixin, _name)))
