"""The model's view of texts, for schemes that set `needs_model`."""

from collections.abc import Sequence

from evaluator.cache import Cache, Columns
from evaluator.engines.base import Engine
from schemes.arrays import Ints
from schemes.contract import SIGNALS, Text

# Signals for a corpus can take an hour, so they are saved as they come.
_TEXTS_AN_ENTRY = 256


def with_signals(engine: Engine, cache: Cache, texts: Sequence[Ints]) -> list[Text]:
    parts = (list(texts[start : start + _TEXTS_AN_ENTRY]) for start in range(0, len(texts), _TEXTS_AN_ENTRY))
    return [text for part in parts for text in _cached(engine, cache, part)]


def _cached(engine: Engine, cache: Cache, texts: list[Ints]) -> list[Text]:
    def compute() -> Columns:
        read = engine.read(texts, "Computing model signals")
        return {name: [getattr(text, name) for text in read] for name in SIGNALS}

    columns = cache.get("signals", [engine.identity, texts], compute)
    return [Text(*fields) for fields in zip(texts, *(columns[name] for name in SIGNALS), strict=True)]
