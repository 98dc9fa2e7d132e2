"""Tests a stream of texts under one key, in memory that does not grow with their number."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise
from typing import Any

import numpy as np

from harness.deployment.deployment import Deployment
from harness.deployment.models import open_engine
from harness.deployment.sources import Source
from schemes.contract import Explanation, Text
from schemes.errors import BadInput
from schemes.runner import Runner
from schemes.tails import SMALLEST_P
from schemes.vocabulary import read_tokenizer

LEAST_EVIDENCE = 30  # With fewer scores, even marked text often goes undetected.
_CHARACTERS_AT_ONCE = 1 << 18
_TEXTS_AT_ONCE = 256


class Verdict(StrEnum):
    WATERMARKED = "watermarked"
    NOT_DETECTED = "not detected"
    TOO_LITTLE = "too little evidence"


@dataclass(frozen=True)
class Finding:
    source: str
    verdict: Verdict
    p_value: float
    tokens: int
    scored: int | None  # None if the scheme does not say.
    statistics: dict[str, float]
    evidence: list[tuple[str, float]] | None  # Each token's text and share, if asked for and the scheme has them.


def find_marks(
    deployment: Deployment,
    runner: Runner,
    sources: Iterable[Source],
    alpha: float,
    on_error: Callable[[BadInput], None],
    by_token: bool = False,
    gpu: int | None = None,
) -> Iterator[Finding]:
    tokenizer = read_tokenizer(deployment.tokenizer)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True  # A text that spells out a control token stays text.
    encode = tokenizer.encode_batch if by_token else tokenizer.encode_batch_fast  # The fast one keeps no offsets.
    engine = open_engine(deployment.tokenizer, lambda *_: None, gpu) if runner.needs_model else None
    for batch in _batches(sources):
        encodings = encode([source.text for source in batch], add_special_tokens=False)
        for source, encoding in zip(batch, encodings, strict=True):
            text = Text(np.array(encoding.ids, dtype=np.int64))
            try:
                text = engine.read([text.tokens], "Reading")[0] if engine else text
            except BadInput as error:  # Such as a text that is longer than the model's context.
                on_error(BadInput(f"{source.name}: {error}"))
                continue
            found = runner.explain(text, deployment.key)
            evidence = _by_token(source.text, encoding.offsets, found) if by_token else None
            verdict, p_value = _verdict(found, len(text), alpha), max(found.p_value, SMALLEST_P)
            yield Finding(source.name, verdict, p_value, len(text), found.scored, found.statistics, evidence)


def _verdict(found: Explanation, tokens: int, alpha: float) -> Verdict:
    if found.p_value < alpha:
        return Verdict.WATERMARKED
    scored = tokens if found.scored is None else found.scored
    return Verdict.TOO_LITTLE if scored < LEAST_EVIDENCE else Verdict.NOT_DETECTED


def _by_token(text: str, offsets: list[Any], found: Explanation) -> list[tuple[str, float]] | None:
    """The pieces join up to the text. Where tokens split a character, the first of them gets it."""
    if found.token_evidence is None:
        return None
    ends = [0, *np.maximum.accumulate([end for _, end in offsets[:-1]], dtype=np.int64).tolist(), len(text)]
    return [
        (text[start:end], float(share))
        for (start, end), share in zip(pairwise(ends), found.token_evidence, strict=False)
    ]


def _batches(sources: Iterable[Source]) -> Iterator[list[Source]]:
    batch, size = [], 0
    for source in sources:
        batch.append(source)
        size += len(source.text)
        if size >= _CHARACTERS_AT_ONCE or len(batch) == _TEXTS_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
