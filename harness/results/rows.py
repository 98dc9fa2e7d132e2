"""How a stage's results are kept in the database: each metric's figures, with its declaration beside them."""

from binascii import a2b_base64, b2a_base64
from itertools import takewhile
from typing import Any

from evaluator.metrics import CLEAN, DISTANCES, Metric, declare
from evaluator.results import Result
from harness.results.entries import ByPrompt, Json, figures_from, read_metric, read_planted, read_result, unpaired
from harness.results.stages import StageResult
from harness.store.models import Stage

# No metric has these names, since a plug-in's is that of its file.
_PLANTED, _PAIRED = "/planted", "/paired"
_PACKED = "<f8"


def stage_row(name: str, result: StageResult, seconds: float) -> Stage:
    """The row that records a finished stage."""
    return Stage(
        name=name,
        outcome=result.outcome,
        message=result.message,
        checks=[{"name": check.name, "passed": check.passed} for check in result.checks],
        metrics=stored_results(result.results) | _stored_planted(result) | _stored_pairing(result),
        detail=result.detail,
        seconds=seconds,
    )


def stored_results(results: dict[str, Result]) -> Json:
    """What goes in a row's column `metrics`."""
    return {name: result.to_json() | {"declaration": vars(result.metric)} for name, result in results.items()}


def _stored_planted(result: StageResult) -> Json:
    planted = result.measurements.planted_results if result.measurements else {}
    return {_PLANTED: {name: own.to_json() for name, own in planted.items()}} if planted else {}


def _stored_pairing(result: StageResult) -> Json:
    """All else that ranking needs. It follows from the evidence, which is many times slower to read."""

    def packed(results: dict[str, Result]) -> Json:
        return {
            name: [b2a_base64(values.astype(_PACKED).tobytes(), newline=False).decode() for values in own.by_prompt]
            for name, own in results.items()
        }

    if not (measured := result.measurements):
        return {}
    by_prompt = {"generated": packed(measured.results), "planted": packed(measured.planted_results)}
    return {_PAIRED: {"multiplier": result.multiplier, **by_prompt}}


def read_paired_figures(stored: Json) -> dict[str, Any] | None:
    """`read_figures` with the values by prompt and the multiplier. None if the row has those only in its evidence."""
    from numpy import frombuffer  # Commands that only list results never load NumPy.

    def unpacking(packed: Json) -> ByPrompt:
        return lambda name: tuple([frombuffer(a2b_base64(own), _PACKED) for own in packed[name]])

    if not (paired := stored.get(_PAIRED)):
        return None
    figures = read_figures(stored, unpacking(paired["generated"]), unpacking(paired["planted"]))
    return figures | {"multiplier": paired["multiplier"]}


def read_figures(stored: Json, generated: ByPrompt = unpaired, planted: ByPrompt = unpaired) -> dict[str, Any]:
    """An entry's figures, from a row's column `metrics`."""
    results = read_results(stored, generated)
    return figures_from(results, read_planted(results, stored.get(_PLANTED, {}), planted))


def read_results(stored: Json, by_prompt: ByPrompt = unpaired) -> dict[str, Result]:
    """The results from real replies in a row's column `metrics`."""
    stored = {name: own for name, own in stored.items() if name not in (_PLANTED, _PAIRED)}
    if all("declaration" in own for own in stored.values()):
        metrics = [read_metric(**own["declaration"]) for own in stored.values()]
    else:
        metrics = _undeclared(stored)
    return {metric.name: read_result(metric, stored, by_prompt) for metric in metrics}


def _undeclared(stored: Json) -> list[Metric]:
    """Version 0.1 stored no declarations. It listed rates first, and outside ablations gave each its evidence."""
    rates = {*takewhile(lambda name: name not in DISTANCES, stored)}
    rates |= {name for name, own in stored.items() if "median_neg_log10_p" in own}
    attacks = {name: "" for name in stored if name in rates and name != CLEAN}
    declared = declare(attacks, {name: "" for name in stored if name not in rates and name not in DISTANCES})
    return [declared[name] for name in stored]
