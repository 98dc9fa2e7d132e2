"""What the author of a watermark writes, and what they are given."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from schemes.arrays import Floats, Ints, Keys
from schemes.errors import BadInput

TOP_RIVALS = 8
SIGNALS = ("logprobs", "entropy", "top_tokens", "top_logprobs")


@dataclass(slots=True, eq=False)
class Request:
    """One reply in progress."""

    key: int = field(repr=False)  # Below 2**64.
    rng: np.random.Generator = field(default_factory=np.random.default_rng)  # The only private randomness.
    tokens: list[int] = field(default_factory=list)  # The reply so far, with tokens that `sample` did not choose.
    state: dict[Any, Any] = field(default_factory=dict)  # The only memory; it lasts for this reply.


@dataclass(frozen=True, eq=False)
class Text:
    """A text to test. A scheme with `needs_model` also gets the model's view of it, computed without a prompt."""

    tokens: Ints  # (n,)
    logprobs: Floats | None = None  # (n,) of each token
    entropy: Floats | None = None  # (n,) in nats
    top_tokens: Ints | None = None  # (n, TOP_RIVALS), likeliest first
    top_logprobs: Floats | None = None  # (n, TOP_RIVALS)

    def __post_init__(self) -> None:
        tokens = np.asarray(self.tokens)
        if tokens.ndim != 1 or (len(tokens) and (tokens.dtype.kind not in "iu" or tokens.min() < 0)):
            raise BadInput("A text is a flat sequence of token ids, each a whole number from 0 up.")
        object.__setattr__(self, "tokens", np.ascontiguousarray(tokens, dtype=np.int64))

    def __len__(self) -> int:
        return len(self.tokens)

    def signal(self, name: str) -> NDArray[Any]:
        """One of the model's signals, which must be there."""
        if (values := getattr(self, name)) is None:
            raise BadInput(f"This scheme needs the model's view of a text, and this text has no `{name}`.")
        return values

    @classmethod
    def joined(cls, parts: Sequence[Text]) -> Text:
        """One after another, each with the signals that it has."""
        present = [name for name in ("tokens", *SIGNALS) if getattr(parts[0], name) is not None]
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in present})

    def copy(self) -> Text:
        arrays = (getattr(self, name) for name in ("tokens", *SIGNALS))
        return Text(*(None if array is None else array.copy() for array in arrays))  # type: ignore[arg-type]

    def head(self, length: int) -> Text:
        """The first tokens. Signals only look back, so they stay true."""
        return self.take(slice(length))

    def take(self, positions: slice | Ints) -> Text:
        """Some tokens, with the signals that they had here."""
        signals = (getattr(self, name) for name in SIGNALS)
        return Text(self.tokens[positions], *(None if signal is None else signal[positions] for signal in signals))


@dataclass(frozen=True, eq=False)
class Explanation:
    """Why a text got its p-value under one key."""

    p_value: float
    scored: int | None = None  # The amount of evidence: how many independent scores the text held.
    token_evidence: Floats | None = None  # (n,) each token's share; 0 where it was not scored.
    statistics: dict[str, float] = field(default_factory=dict)


class Scheme(ABC):
    """A watermark. Its methods are pure: a token depends only on its request, a p-value on its text and key."""

    needs_model: bool = False
    has_strict_test: bool = False  # Set for any class that defines `detect_strictly`.
    multiplier: float = 1.0  # The loader multiplies every p-value by this.
    vocabulary: Sequence[str]  # Set by the loader: each id's text, with any leading space.
    assets: Path  # Set by the loader: the scheme's own folder.

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.has_strict_test = cls.detect_strictly is not Scheme.detect_strictly

    def setup(self) -> None:  # noqa: B027
        """Prepare tables, once `vocabulary` and `assets` are set."""

    @abstractmethod
    def sample(self, request: Request, candidates: Ints, probs: Floats) -> int:
        """Return the index in `candidates` of the next token. `probs` fall, are positive and sum to 1."""

    @abstractmethod
    def detect(self, text: Text, keys: Keys) -> Floats:
        """Return one p-value for each key."""

    def detect_strictly(self, text: Text, keys: Keys) -> Floats:
        """Optionally, p-values that are small only if the wording is the model's own, and not merely derived from it.

        The strict verdict takes the larger of this and `detect`'s, so it is as sound as that is.
        """
        return self.detect(text, keys)

    def explain(self, text: Text, key: int) -> Explanation:
        """Return the p-value, with whatever evidence the scheme can show."""
        return Explanation(float(self.detect(text, np.array([key], dtype=np.uint64))[0]))
