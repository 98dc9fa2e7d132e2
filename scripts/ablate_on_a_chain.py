"""Repeats the close calls of the ablation on a Markov chain, with more and longer replies than a CPU can afford.

The chain's distributions are the small model's, looked up by the last token. Deletion drops half of the tokens.
"""

import numpy as np

from evaluator.corpora import read_texts
from evaluator.engines.base import Job, unwatermarked
from evaluator.engines.pool import EnginePool
from evaluator.paired import paired_difference
from evaluator.protocol import Protocol
from evaluator.self_bleu import self_bleu
from schemes import Scheme, Text, load
from schemes.arrays import Floats
from schemes.replies import Replies, Trace, Unwatermarked
from schemes.runner import LocalRunner
from schemes.sampling import Offer
from schemes.secret import Secret

PROMPTS, REPLIES, TOKENS = 48, 12, 250
SECRET = Secret.from_seed(0)
COPULA = "core:score=copula"
REFERENCES = ("unwatermarked", "core", COPULA)
SCHEMES = [
    *("core", "core:transform=residual-race", COPULA, "core:score=private-sampling"),
    *("textseal:context.width=2,switch=0.2", "aar", "synthid", "textseal", "concordmark-low", "rotationfirst"),
]


class Chain:
    def __init__(self, traces: list[Trace]) -> None:
        previous = np.concatenate([trace.tokens[:-1] for trace in traces])
        order = previous.argsort(kind="stable")
        self._previous = previous[order]
        self._candidates = np.concatenate([trace.candidates[1:] for trace in traces])[order]
        self._probs = np.concatenate([trace.probs[1:] for trace in traces])[order]

    def measure(self, scheme: Scheme) -> dict[str, Floats]:
        """For each prompt, which has its own key: the evidence after deletion, and Self-BLEU-3."""
        keys = SECRET.child("keys").keys(PROMPTS).repeat(REPLIES)
        replies = Replies(LocalRunner(scheme), keys, SECRET.child("seeds").keys(len(keys)))
        # Equal beginnings must meet equal distributions, as under a real model, so the look-up hashes the reply so far.
        hashes, last = SECRET.child("prompts").keys(PROMPTS).repeat(REPLIES), np.full(len(keys), -1)
        for _ in range(TOKENS):
            first, after = self._previous.searchsorted(last), self._previous.searchsorted(last, side="right")
            luck = hashes / 2.0**64
            rows = np.where(after > first, first + luck * (after - first), luck * len(self._previous)).astype(int)
            last = replies.step(np.arange(len(keys)), Offer.free(self._candidates[rows], self._probs[rows]))
            hashes = (hashes + last.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        tokens = np.array([trace.tokens for trace in replies.finish()])
        kept = SECRET.child("deletion").rng().random(tokens.shape) < 0.5
        p_values = [
            scheme.detect(Text(row[own]), key) for row, own, key in zip(tokens, kept, keys[:, None], strict=True)
        ]
        return {
            "evidence": -np.log10(p_values).reshape(PROMPTS, REPLIES).mean(axis=1),
            "Self-BLEU-3": 100 * np.array([self_bleu(list(own), 3)[2].mean() for own in np.split(tokens, PROMPTS)]),
        }


def show(name: str, values: dict[str, Floats], against: dict[str, dict[str, Floats]]) -> None:
    print(name, *(f"{metric} {own.mean():.2f}" for metric, own in values.items()), sep="  ")
    for other, theirs in against.items():
        gaps = {metric: paired_difference(own, theirs[metric]) for metric, own in values.items()}
        print(
            f"    less {other}", *(f"{gap.value:+.2f} ± {gap.high - gap.value:.2f}" for gap in gaps.values()), sep="  "
        )


if __name__ == "__main__":
    protocol = Protocol()
    engine = EnginePool(protocol, [], lambda *_: None).generator
    prompts = engine.tokenizer.encode_chat([passage.text for passage in read_texts("builtin-prompts")[::8]])
    jobs = [Job(prompt, 0, seed, 64, 64) for seed, prompt in enumerate(prompts)]
    chain = Chain([trace for _, trace in engine.generate(unwatermarked(), jobs, protocol.sampling, "Writing")])
    results = {"unwatermarked": chain.measure(Unwatermarked())}
    for name in SCHEMES:
        measured = chain.measure(load(name, protocol.model))
        show(name, measured, {other: own for other, own in results.items() if other in REFERENCES})
        results[name] = measured
