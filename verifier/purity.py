"""A p-value may depend only on its text and key, and a token only on its own request.

Results from the other checks are recomputed in a fresh worker: alone, and in another batch and order. A scheme that
passes cannot tell verification from evaluation by batch size, call count, the clock or anything it remembers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from schemes.arrays import Flags, Floats, Keys
from schemes.contract import Text
from schemes.replies import Replies, Trace
from schemes.runner import Runner
from schemes.sampling import NOT_ASKED, Offer
from schemes.secret import Secret
from schemes.views import View, plain
from verifier.materials import Materials
from verifier.report import Check
from verifier.stand_in import as_text

MOST_PROBES = 400
_TOLERANCE = 1e-4  # Of log p. Single-precision sums differ this much between batch sizes.
_REPLAYED_ALONE = 4
_MOST_EXPLAINED = 200
_OWN_REPLIES = 8
_KEYS_A_PROBE, _KEYS_ALONE = 48, 4
_LARGEST_BATCH_BITS = 13


@dataclass(frozen=True, eq=False, repr=False)
class Probe:
    """Some of the p-values that a scheme gave a text. The first matters most."""

    text: Text
    keys: Keys
    p_values: Floats


@dataclass(frozen=True)
class Shard:
    """Holds probes or traces, never both: a worker that detects must not have generated."""

    secret: Secret
    probes: Sequence[Probe] = ()
    traces: Sequence[Trace] = ()
    view: View = plain  # The test that gave the probes' p-values.


@dataclass(frozen=True)
class Result:
    p_values: int
    replies: int
    changes: list[str] = field(default_factory=list)
    disagreements: list[str] = field(default_factory=list)  # Between `explain` and `detect`.


def probe(text: Text, keys: Keys, p_values: Floats, rng: np.random.Generator) -> Probe:
    """One p-value evenly on a log scale, as small ones are worth faking; then some at random, as any could hide one."""
    first = np.abs(_log(p_values) + rng.uniform(0, np.log(len(keys) + 1))).argmin()
    others = rng.choice(len(keys), min(len(keys), _KEYS_A_PROBE), replace=False)
    chosen = np.append(first, others[others != first])
    return Probe(text, keys[chosen], p_values[chosen])


def bait(runner: Runner, materials: Materials, shard: tuple[Secret, int, View]) -> tuple[list[Probe], list[Trace]]:
    """For a scheme that remembers: here alone, keys recur, and one worker both generates and detects."""
    secret, tokens, view = shard
    rng, stand_in = secret.rng(), materials.stand_in
    keys, seeds, other_seeds, other_keys = secret.keys(4 * _OWN_REPLIES).reshape(4, -1)
    traces = stand_in.generate(runner, keys, seeds, tokens, rng)
    traces += stand_in.generate(runner, keys, other_seeds, stand_in.max_tokens, rng)
    texts = [as_text(trace, runner.needs_model) for trace in traces]
    texts += [text.take(np.flatnonzero(rng.random(len(text)) < 0.5)) for text in texts]
    texts += [materials.corpus[int(row)] for row in rng.integers(len(materials.corpus), size=_OWN_REPLIES)]
    asked = np.append(keys, other_keys)
    return [Probe(text, asked, view(runner).detect([text], [asked])[0]) for text in texts], traces


def plan(probes: Sequence[Probe], traces: Sequence[Trace], secret: Secret) -> list[Shard]:
    rng = secret.rng()
    return [
        Shard(secret.child("probes"), probes=[probes[index] for index in rng.permutation(len(probes))]),
        Shard(secret.child("traces"), traces=[traces[index] for index in rng.permutation(len(traces))]),
    ]


def run(runner: Runner, _: Materials, shard: Shard) -> Result:
    runner = shard.view(runner)
    changes = _recompute(runner, shard.probes, shard.secret) if shard.probes else []
    batches = [[trace] for trace in shard.traces[:_REPLAYED_ALONE]] + [list(shard.traces[_REPLAYED_ALONE:])]
    changes += [change for batch in batches if batch for change in _replay(runner, batch)]
    disagreements = _explain(runner, shard.probes[:_MOST_EXPLAINED])
    return Result(sum(len(probe.keys) for probe in shard.probes), len(shard.traces), changes, disagreements)


def _recompute(runner: Runner, probes: Sequence[Probe], secret: Secret) -> list[str]:
    """One text a call, so that a scheme cannot look ahead to what it will be asked."""
    rng, changes = secret.rng(), []

    def compare(before: Floats, after: Floats, how: str) -> None:
        for index in np.flatnonzero(_differ(before, after)):
            changes.append(f"a p-value of {before[index]:.3g} became {after[index]:.3g} when recomputed {how}")

    def alone(probe: Probe, part: slice) -> None:
        if len(singly := probe.keys[part].reshape(-1, 1)):
            compare(
                probe.p_values[part], np.concatenate(runner.detect([probe.text] * len(singly), list(singly))), "alone"
            )

    for probe in probes:
        alone(probe, slice(1))
    for index, probe in enumerate(probes[:MOST_PROBES]):
        alone(probe, slice(1, _KEYS_ALONE))
        # Any size may come, and round ones most often.
        bits = rng.uniform(1, _LARGEST_BATCH_BITS)
        batch = secret.child(index).keys(round(2 ** (bits if rng.random() < 0.7 else int(bits))))
        places = rng.permutation(len(batch))[: len(probe.keys)]
        batch[places] = probe.keys[: len(places)]
        compare(probe.p_values[: len(places)], runner.detect([probe.text], [batch])[0][places], "among other keys")
    return changes


def _explain(runner: Runner, probes: Sequence[Probe]) -> list[str]:
    """Reviewers and programs read `explain`'s p-value too. Both a small one and an ordinary one are compared."""
    pairs = [
        (probe.p_values[place], runner.explain(probe.text, int(probe.keys[place])).p_value)
        for probe in probes
        for place in range(min(len(probe.keys), 2))
    ]
    return [f"{own:.3g} where `detect` gave {due:.3g}" for due, own in pairs if _differ(due, own)]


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
    disagreements = [disagreement for result in results for disagreement in result.disagreements]
    if changes:
        summary = (
            f"The scheme is not pure: in a fresh process, {changes[0]} ({len(changes):,} such changes). A p-value may "
            "depend only on its text and key, and a token only on its request; `request.rng` is the only randomness."
        )
    elif disagreements:
        summary = (
            f"The scheme's `explain` gave a p-value of {disagreements[0]} ({len(disagreements):,} such cases). "
            "Both must give the same for a text and key."
        )
    else:
        summary = f"A sample of {p_values:,} p-values and {replies:,} replies came out the same in a fresh process."
    could_miss = (
        "A dependence that shows on very few texts, at very few batch sizes, or only after more calls than these."
    )
    evidence = {"p_values": p_values, "replies": replies, "changes": len(changes) + len(disagreements)}
    return Check(name, not (changes or disagreements), summary, could_miss, evidence)


def _differ(before: ArrayLike, after: ArrayLike) -> Flags:
    return ~np.isclose(_log(after), _log(before), rtol=_TOLERANCE, atol=_TOLERANCE)


def _log(p_values: ArrayLike) -> Floats:
    return np.log(np.maximum(p_values, 1e-30))  # Below this, single precision underflows and no verdict changes.
