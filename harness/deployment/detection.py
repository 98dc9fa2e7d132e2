"""Tests a stream of texts under one key or several, in memory that does not grow with their number."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import pairwise
from typing import Any

import numpy as np

from harness.deployment import search
from harness.deployment.cleaning import Cleaned, Cleaner
from harness.deployment.deployment import Deployment
from harness.deployment.models import open_engine, read_any_length
from harness.deployment.readings import Reading
from harness.deployment.search import Window
from harness.deployment.sources import Source
from schemes.adapters.watermark import hiding
from schemes.arrays import Floats
from schemes.contract import Explanation, Text
from schemes.keys import split_key
from schemes.prf import as_hashes
from schemes.runner import Runner
from schemes.vocabulary import read_tokenizer

LEAST_EVIDENCE = 30  # With fewer scores, even marked text often goes undetected.
_SIZE_AT_ONCE = 1 << 18  # Characters or tokens.
_TEXTS_AT_ONCE = 256


class Verdict(StrEnum):
    WATERMARKED = "watermarked"
    NOT_DETECTED = "not detected"
    TOO_LITTLE = "too little evidence"


@dataclass(frozen=True)
class Passage:
    start: int  # In characters of the text as it was read.
    end: int
    p_value: float  # Corrected for the whole search, like the text's.


@dataclass(frozen=True)
class Finding:
    source: str
    key_file: str  # The one whose key gave the least p-value.
    verdict: Verdict
    p_value: float
    strict_p_value: float | None  # Of the whole text as it was given. None if the scheme has no second test.
    tokens: int
    scored: int | None  # None if the scheme does not say.
    statistics: dict[str, float]
    cleaned: dict[str, int]  # How many edits of each kind were undone.
    searched: bool  # Whether it was long enough to be searched for passages. If not, a flagged text is one passage.
    passages: list[Passage]
    evidence: list[tuple[str, float]] | None  # Each token's text and share, if asked for. A share may be NaN: unknown.


@dataclass(frozen=True)
class Options:
    alpha: float = 0.01
    whole: bool = False  # Test each text once, just as it is: no cleaning, and no search for passages.
    by_token: bool = False
    gpu: int | None = None


class Finder:
    """Tests texts under one key. Every p-value comes from the scheme's `detect`, which is what was verified.

    `keys` is how many keys each text is tested under, this one included. They share α equally.
    """

    def __init__(self, deployment: Deployment, runner: Runner, options: Options, keys: int = 1) -> None:
        self._deployment, self._runner, self._options, self._keys = deployment, runner, options, keys
        self._key = split_key(deployment.key).short
        self._tokenizer = read_tokenizer(deployment.tokenizer)
        self._cleaner = None if options.whole else Cleaner(deployment.tokenizer)
        self._engine = open_engine(deployment.tokenizer, lambda *_: None, options.gpu) if runner.needs_model else None

    def find(self, sources: Sequence[Source]) -> list[Finding]:
        texts = [source.text for source in sources]
        cleaned = [self._cleaner.clean(text) if self._cleaner else None for text in texts]
        with hiding(self._key):
            return list(map(self._find, sources, self._encode(texts), cleaned, strict=True))

    def _find(self, source: Source, encoding: Any, cleaned: Cleaned | None) -> Finding:
        alpha, given = self._options.alpha, self._reading(encoding)
        tidy = self._reading(self._encode([cleaned.text])[0], cleaned) if cleaned else None
        windows = [search.whole(given)] if self._options.whole else search.plan(given, tidy)
        p_values = np.minimum(self._keys * search.corrected(windows, self._detect(each.text for each in windows)), 1)
        found = search.passages(windows, p_values, alpha, self._detect)
        # The counts are of the whole text, in the reading that was strongest, or else in the cleaner one.
        readings = [window.reading for window in windows]
        reading = readings[p_values.argmin()] if found else tidy if tidy and tidy in readings else given
        explanation = self._runner.explain(reading.text, self._key)
        scored = len(reading) if explanation.scored is None else explanation.scored
        missed = Verdict.TOO_LITTLE if scored < LEAST_EVIDENCE else Verdict.NOT_DETECTED
        searched = any(len(window) < len(window.reading) for window in windows)
        by_token = self._options.by_token and (explanation.token_evidence is not None or (searched and found))
        return Finding(
            source.name,
            self._deployment.key_file,
            Verdict.WATERMARKED if found else missed,
            float(p_values.min()),
            self._strict_p_value(given.text, float(p_values.min())),
            len(reading),
            explanation.scored,
            explanation.statistics,
            dict(cleaned.changes) if cleaned and tidy in readings else {},
            searched,
            [Passage(*window.characters, p_value) for window, p_value in found],
            self._evidence(source.text, reading, explanation, [window for window, _ in found]) if by_token else None,
        )

    def _strict_p_value(self, text: Text, first: float) -> float | None:
        if not self._runner.has_strict_test:
            return None
        (p_value,) = self._runner.detect_strictly([text], [as_hashes(self._key)])
        return min(max(self._keys * p_value.item(), first), 1.0)

    def _encode(self, texts: list[str]) -> list[Any]:
        return self._tokenizer.encode_batch(texts, add_special_tokens=False)

    def _reading(self, encoding: Any, cleaned: Cleaned | None = None) -> Reading:
        tokens = np.array(encoding.ids, dtype=np.int64)
        return Reading(read_any_length(self._engine, tokens) if self._engine else Text(tokens), encoding, cleaned)

    def _detect(self, texts: Iterable[Text]) -> Floats:
        key = as_hashes(self._key)
        return np.concatenate(
            [p for batch in _batches(texts, len) for p in self._runner.detect(batch, [key] * len(batch))]
        )

    def _evidence(
        self, text: str, reading: Reading, explanation: Explanation, passages: list[Window]
    ) -> list[tuple[str, float]]:
        """The pieces join up to the text. If passages were found, only their tokens have a share."""
        bounds, shares = np.append(reading.bounds[:-1], len(text)), np.zeros(len(reading))
        if explanation.token_evidence is None:  # The pieces still serve to show the passages.
            shares += np.nan
        elif not passages:
            shares += explanation.token_evidence
        for window in passages:
            if (own := self._runner.explain(window.text, self._key).token_evidence) is not None:
                places = bounds[:-1].searchsorted(window.reading.bounds[window.tokens], side="right") - 1
                np.add.at(shares, np.arange(len(reading))[window.tokens] if window.reading is reading else places, own)
        return [(text[start:end], share) for (start, end), share in zip(pairwise(bounds), shares.tolist(), strict=True)]


def find_marks(finders: Sequence[Finder], sources: Iterable[Source]) -> Iterator[Finding]:
    """For each text, what the key with the least p-value found, with the passages of all the keys."""
    for batch in _batches(sources, lambda source: len(source.text)):
        for findings in zip(*(finder.find(batch) for finder in finders), strict=True):
            passages = sorted((passage for own in findings for passage in own.passages), key=lambda own: own.start)
            yield replace(min(findings, key=lambda finding: finding.p_value), passages=passages)


def _batches[Item](items: Iterable[Item], size_of: Callable[[Item], int]) -> Iterator[list[Item]]:
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= _SIZE_AT_ONCE or len(batch) == _TEXTS_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
