"""A p-value may depend only on its text and key, and a token only on its own request.

Results from the other checks are recomputed in a fresh worker: alone, and in another batch and order. A scheme that
passes cannot tell verification from evaluation by batch size, call count, the clock or anything it remembers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from schemes.arrays import Floats, Keys
from schemes.contract import Text
from schemes.replies import Replies, Trace
from schemes.runner import Runner
from schemes.sampling import NOT_ASKED, Offer
from schemes.secret import Secret
from verifier.materials import Materials
from verifier.report import Check
from verifier.stand_in import as_text

MOST_PROBES = 400
_TOLERANCE = 1e-4  # Of log p. Single-precision sums differ this much between batch sizes.
_REPLAYED_ALONE = 4
_OWN_REPLIES = 8
_BATCH_SIZES = (2, 3, 5, 8, 17, 33, 64, 65, 100, 129, 256, 300)


@dataclass(frozen=True, eq=False, repr=False)
class Probe:
    """A p-value that a scheme gave."""

    text: Text
    key: int
    p_value: float


@dataclass(frozen=True)
class Shard:
    """Holds probes or traces, never both: a worker that detects must not have generated."""

    secret: Secret
    probes: Sequence[Probe] = ()
    traces: Sequence[Trace] = ()


@dataclass(frozen=True)
class Result:
    p_values: int
    replies: int
    changes: list[str] = field(default_factory=list)


def probe(text: Text, keys: Keys, p_values: Floats, rng: np.random.Generator) -> Probe:
    """Pick one key's p-value, evenly on a log scale: the small ones are those worth faking."""
    index = np.abs(_log(p_values) + rng.uniform(0, np.log(len(keys) + 1))).argmin()
    return Probe(text, int(keys[index]), float(p_values[index]))


def detect_own_replies(runner: Runner, materials: Materials, shard: tuple[Secret, int]) -> list[Probe]:
    """Bait for a scheme that remembers what it wrote: here alone, one worker both generates and detects."""
    secret, tokens = shard
    keys, seeds, others = secret.keys(3 * _OWN_REPLIES).reshape(3, -1)
    traces = materials.stand_in.generate(runner, keys, seeds, tokens, secret.rng())
    traces += materials.stand_in.generate(runner, keys, others, materials.stand_in.max_tokens, secret.child(1).rng())
    texts = [as_text(trace, runner.needs_model) for trace in traces]
    pairs = np.column_stack([np.tile(keys, 2), secret.child("other keys").keys(len(texts))])
    return [
        Probe(text, int(key), float(p_value))
        for text, pair, p_values in zip(texts, pairs, runner.detect(texts, list(pairs)), strict=True)
        for key, p_value in zip(pair, p_values, strict=True)
    ]


def plan(probes: Sequence[Probe], traces: Sequence[Trace], secret: Secret) -> list[Shard]:
    rng = secret.rng()
    return [
        Shard(secret.child("probes"), probes=[probes[index] for index in rng.permutation(len(probes))]),
        Shard(secret.child("traces"), traces=[traces[index] for index in rng.permutation(len(traces))]),
    ]


def run(runner: Runner, _: Materials, shard: Shard) -> Result:
    changes = _recompute(runner, shard.probes, shard.secret) if shard.probes else []
    batches = [[trace] for trace in shard.traces[:_REPLAYED_ALONE]] + [list(shard.traces[_REPLAYED_ALONE:])]
    changes += [change for batch in batches if batch for change in _replay(runner, batch)]
    return Result(len(shard.probes), len(shard.traces), changes)


def _recompute(runner: Runner, probes: Sequence[Probe], secret: Secret) -> list[str]:
    rng, texts = secret.rng(), [probe.text for probe in probes]
    alone = np.concatenate(runner.detect(texts, [np.array([probe.key], dtype=np.uint64) for probe in probes]))
    batches = [secret.child(index).keys(int(rng.choice(_BATCH_SIZES))) for index in range(len(probes))]
    places = [rng.integers(len(batch)) for batch in batches]
    for probe, batch, place in zip(probes, batches, places, strict=True):
        batch[place] = probe.key
    batched = [p[place] for p, place in zip(runner.detect(texts[::-1], batches[::-1])[::-1], places, strict=True)]
    before = np.array([probe.p_value for probe in probes])
    return [
        f"a p-value of {before[index]:.3g} became {after[index]:.3g} when recomputed {how}"
        for how, after in (("alone", alone), ("among other keys", np.array(batched)))
        for index in np.flatnonzero(~np.isclose(_log(after), _log(before), rtol=_TOLERANCE, atol=_TOLERANCE))
    ]


def _replay(runner: Runner, traces: list[Trace]) -> list[str]:
    keys, seeds = np.array([(trace.key, trace.seed) for trace in traces], dtype=np.uint64).T.copy()
    replies, changes = Replies(runner, keys, seeds), []
    for position in range(max(len(trace.tokens) for trace in traces)):
        rows = [row for row, trace in enumerate(traces) if position < len(trace.tokens)]
        steps = [
            (t.candidates[position], t.probs[position], t.choices[position], t.tokens[position])
            for t in map(traces.__getitem__, rows)
        ]
        candidates, probs, choices, tokens = (np.array(column) for column in zip(*steps, strict=True))
        offer = Offer(candidates, probs, np.where(choices == NOT_ASKED, tokens, NOT_ASKED))
        if not np.array_equal(replies.step(np.array(rows), offer), tokens):
            changes.append(f"token {position + 1} of a reply changed when its request was replayed")
            break
    replies.finish()
    return changes


def judge(results: Sequence[Result], name: str = "purity") -> Check:
    p_values, replies = sum(result.p_values for result in results), sum(result.replies for result in results)
    changes = [change for result in results for change in result.changes]
    summary = (
        f"The scheme is not pure: in a fresh process, {changes[0]} ({len(changes):,} such changes). A p-value may "
        "depend only on its text and key, and a token only on its request; `request.rng` is the only randomness."
        if changes
        else f"{p_values:,} p-values and {replies:,} replies came out the same in a fresh process, in other batches."
    )
    could_miss = f"A dependence that changes under {min(3 / max(p_values, 1), 1):.1%} of p-values."
    return Check(
        name, not changes, summary, could_miss, {"p_values": p_values, "replies": replies, "changes": len(changes)}
    )


def _log(p_values: Floats) -> Floats:
    return np.log(np.maximum(p_values, 1e-30))  # Below this, single precision underflows and no verdict changes.
