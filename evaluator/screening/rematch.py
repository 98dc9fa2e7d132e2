"""Measures a few schemes again, on a bank that had no part in choosing them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evaluator.metrics import REPETITION
from evaluator.paired import mean_estimate
from evaluator.protocol import Protocol
from evaluator.results import Remeasured, Result
from evaluator.screening.lab import Lab
from schemes.errors import SchemeFailure
from schemes.spec import SchemeSpec


def rematch(
    lab: Lab, specs: Sequence[SchemeSpec], replies: int, fresh_prompts: int, protocol: Protocol
) -> Iterator[Remeasured]:
    """All the schemes are planted, or else all write real replies, so that their figures compare.

    Repetition takes as many replies as Self-BLEU does in `protocol`.
    """
    method, _ = lab.choose_method(specs)
    prompts = min(len(lab.bank.prompts), replies)
    blank = Remeasured(method, replies, prompts, min(fresh_prompts, prompts))
    for spec in specs:
        try:
            (outcomes,) = lab.measure([spec], replies, method)
            groups = lab.repetition.measure(
                spec, protocol.keys * protocol.diversity_prompts, protocol.diversity_replies
            )
            forged = lab.forge(spec).results if protocol.forgery else {}
        except SchemeFailure as failure:
            yield replace(blank, problem=str(failure))
            continue
        if outcomes.flags_wrong_keys:
            yield replace(blank, problem="It flagged too many texts under wrong keys.")
        else:
            repetition = Result(REPETITION, *mean_estimate(groups), by_prompt=(groups,))
            results = outcomes.results(lab.evaluator.metrics) | {REPETITION.name: repetition} | forged
            yield replace(blank, results=results)
