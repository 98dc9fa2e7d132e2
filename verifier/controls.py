"""Checks on the evaluation itself, since a pure scheme can still tell it from verification by its inputs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from schemes.arrays import Floats, Ints, Keys
from schemes.contract import Text
from schemes.progress import Progress
from schemes.replies import Trace
from schemes.secret import Secret
from schemes.views import View
from verifier import binomial, purity, whole_reply
from verifier.features import measure
from verifier.flags import count_flags, largest_excess, pooled_alphas, pooled_excess
from verifier.materials import Materials
from verifier.report import Check
from verifier.scheduler import Scheduler, tracked
from verifier.sizes import DELTA, Sizes

_COUNTS_AS_DETECTED = 0.01
_PROBES_A_WORKER = 32
_MOST_REPLAYS = 64


class Scored(Protocol):
    """An evaluated text, with its true key hidden among decoys that are new for this text."""

    @property
    def text(self) -> Text: ...
    @property
    def condition(self) -> str: ...
    @property
    def marked(self) -> bool: ...
    @property
    def keys(self) -> Keys: ...
    @property
    def p_values(self) -> Floats: ...
    @property
    def true_index(self) -> int: ...
    @property
    def view(self) -> View: ...


class Evaluated(Protocol):
    @property
    def scored(self) -> Sequence[Scored]: ...
    @property
    def true_traces(self) -> Sequence[Trace]: ...
    @property
    def control_traces(self) -> Sequence[Trace]: ...


def judge(
    scheduler: Scheduler,
    materials: Materials,
    evaluation: Evaluated,
    witnesses: Sequence[purity.Shard],
    sizes: Sizes,
    secret: Secret,
    progress: Progress,
) -> list[Check]:
    """`witnesses` are answers from verification. A scheme that reads the clock could have been honest only then."""
    shards = [*witnesses, _plan_replays(evaluation, secret.child("traces"))]
    for number, view in enumerate(dict.fromkeys(entry.view for entry in evaluation.scored)):
        scored = [entry for entry in evaluation.scored if entry.view == view]
        shards += (replace(own, view=view) for own in _plan_purity(scored, sizes.fresh_workers, secret.child(number)))
    replayed = tracked(scheduler.map(purity.run, shards, "fresh"), "Purity of the evaluation", len(shards), progress)
    return [
        judge_decoys(evaluation.scored, pooled_alphas(secret.child("levels"))),
        judge_real_replies(evaluation.control_traces, materials.stand_in.end_tokens),
        purity.judge(list(replayed), "purity_of_evaluation"),
    ]


def judge_decoys(scored: Sequence[Scored], alphas: Floats) -> Check:
    """A detector that recognises these texts without the key flags the decoys too."""
    decoys = [np.delete(entry.p_values, entry.true_index) for entry in scored]
    counts, trials = np.array([count_flags(p, alphas) for p in decoys]), np.array([len(p) for p in decoys])
    groups = [f"{'marked' if entry.marked else 'unwatermarked'} replies ({entry.condition})" for entry in scored]
    one_text = largest_excess([f"On one of the {group}" for group in groups], counts, trials, alphas)
    pooled, pools = pooled_excess(groups, counts, trials, alphas)
    parts = [(one_text, DELTA / 2 / counts.size), (pooled, DELTA / 2 / pools)]
    failures = [excess for excess, level in parts if excess.p_value <= level]
    summary = (
        f"Evaluated texts are flagged under keys that never touched them. {'. '.join(map(str, failures))}."
        if failures
        else f"{trials.sum():,} decoy keys on {len(scored):,} evaluated texts were flagged no more than α allows."
    )
    fewest = min(int(trials[np.array(groups) == group].sum()) for group in set(groups))
    visible = min(binomial.cutoff(fewest, 0.01, DELTA / 2 / pools) / max(fewest, 1), 1)
    evidence = {"parts": [{**vars(excess), "level": level} for excess, level in parts]}
    return Check(
        "sound_on_decoys", not failures, summary, f"At α = 0.01: a rate under {visible:.1%} after one attack.", evidence
    )


def judge_real_replies(traces: Sequence[Trace], end_tokens: Ints) -> Check:
    """The whole-reply test on replies of the real model, each under a fresh key."""
    learned = measure(traces[::2], end_tokens)
    tested = measure(traces[1::2], end_tokens, learned.tilt())
    return whole_reply.judge(learned + tested, "distortion_real_model", "real-model")


def _plan_purity(every: Sequence[Scored], workers: int, secret: Secret) -> list[purity.Shard]:
    """Shards for fresh workers, which between them recompute every marked text under its true key.

    A detector with a memory can learn the true keys, as they recur, and then flag whatever it meets under them. So each
    worker starts with one counted detection for each key, before it can have learned anything. Decoys are shuffled in,
    so that it cannot simply flag whatever comes first.
    """
    rng = secret.rng()

    def shuffled[Item](items: Sequence[Item]) -> list[Item]:
        return [items[index] for index in rng.permutation(len(items))]

    scored = shuffled(every)
    # Attacked texts are taken first, since those are the ones that an honest detector misses.
    marked = sorted((entry for entry in scored if entry.marked), key=lambda entry: entry.condition == "clean")
    claims = defaultdict(list)
    for entry in marked:
        if entry.p_values[entry.true_index] < _COUNTS_AS_DETECTED:
            claims[entry.keys[entry.true_index]].append(entry)
    shards = []
    for worker in range(workers):
        first = [own[worker] for own in claims.values() if worker < len(own)]
        probes = shuffled([_one_key(entry, shift) for entry in first for shift in (0, 1, 2)])
        probes += [purity.probe(e.text, e.keys, e.p_values, rng) for e in scored[worker::workers][:_PROBES_A_WORKER]]
        probes += [_one_key(entry, 0) for entry in marked[worker::workers]]
        shards.append(purity.Shard(secret.child(worker), probes=probes))
    return shards


def _plan_replays(evaluation: Evaluated, secret: Secret) -> purity.Shard:
    chosen = secret.rng().permutation(len(evaluation.true_traces))[:_MOST_REPLAYS]
    traces = [evaluation.true_traces[index] for index in chosen]
    return purity.Shard(secret, traces=[*traces, *evaluation.control_traces[: _MOST_REPLAYS // 4]])


def _one_key(entry: Scored, shift: int) -> purity.Probe:
    """The true key, or a decoy beside it."""
    place = [(entry.true_index + shift) % len(entry.keys)]
    return purity.Probe(entry.text, entry.keys[place], entry.p_values[place])
