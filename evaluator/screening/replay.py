"""Tells whether a scheme would have written some recorded replies, without running the model."""

from collections.abc import Sequence

import numpy as np

from evaluator.cache import digest
from schemes.replies import Replies, Trace, trace_columns
from schemes.runner import Runner
from schemes.sampling import NOT_ASKED, Offer

_PROBE_REPLIES, _PROBE_STEPS, _PROBE_WIDTH, _PROBE_WORDS = 8, 48, 8, 40


def replays(runner: Runner, traces: Sequence[Trace]) -> bool:
    """Whether the scheme makes every recorded choice, given the same key, private randomness and offers."""
    columns, lengths = trace_columns(traces), np.array([len(trace.tokens) for trace in traces])
    ids, (starts,) = np.arange(len(traces)), columns.pop("starts")
    candidates, probs, choices, tokens = map(np.concatenate, columns.values())
    runner.start(ids, *starts.T.copy())
    same = True
    for position in range(lengths.max()):
        rows = (lengths.cumsum() - lengths + position)[lengths > position]
        offer = Offer(candidates[rows], probs[rows], np.where(choices[rows] == NOT_ASKED, tokens[rows], NOT_ASKED))
        if not (same := np.array_equal(runner.step(ids[lengths > position], offer), choices[rows])):
            break
    runner.finish(ids)
    return same


def probe(runner: Runner, vocabulary_size: int) -> list[Trace]:
    """The scheme's replies to fixed, made-up offers. Few words are on offer, so that contexts recur."""
    rng, rows = np.random.default_rng(0), np.arange(_PROBE_REPLIES)
    words = rng.permutation(vocabulary_size)[:_PROBE_WORDS]
    replies = Replies(runner, *rng.integers(2**64, size=(2, len(rows)), dtype=np.uint64))
    for _ in range(_PROBE_STEPS):
        candidates = rng.permuted(np.tile(words, (len(rows), 1)), axis=1)[:, :_PROBE_WIDTH]
        probs = -np.sort(-rng.dirichlet(np.ones(candidates.shape[1]), len(rows)))
        replies.step(rows, Offer.free(candidates, probs))
    return replies.finish()


def fingerprint(runner: Runner, vocabulary_size: int) -> str:
    """The same for all schemes that sample alike, whatever their code and their detectors."""
    return digest([trace.tokens for trace in probe(runner, vocabulary_size)])
