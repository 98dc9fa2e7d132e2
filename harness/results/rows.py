"""How a stage's results are kept in the database: each metric's figures, with its declaration beside them."""

from itertools import takewhile
from typing import Any

from evaluator.metrics import CLEAN, DISTANCES, Metric, declare
from evaluator.results import Result
from harness.results.entries import Json, figures_from, read_metric, read_planted, read_result
from harness.results.stages import StageResult
from harness.store.models import Stage

_PLANTED = "/planted"  # No metric has this name, since a plug-in's is that of its file.


def stage_row(name: str, result: StageResult, seconds: float) -> Stage:
    """The row that records a finished stage."""
    return Stage(
        name=name,
        outcome=result.outcome,
        message=result.message,
        checks=[{"name": check.name, "passed": check.passed} for check in result.checks],
        metrics=stored_results(result.results) | _stored_planted(result),
        detail=result.detail,
        seconds=seconds,
    )


def stored_results(results: dict[str, Result]) -> Json:
    """What goes in a row's column `metrics`."""
    return {name: result.to_json() | {"declaration": vars(result.metric)} for name, result in results.items()}


def _stored_planted(result: StageResult) -> Json:
    planted = result.measurements.planted_results if result.measurements else {}
    return {_PLANTED: {name: own.to_json() for name, own in planted.items()}} if planted else {}


def read_figures(stored: Json) -> dict[str, Any]:
    """An entry's figures, from a row's column `metrics`."""
    results = read_results(stored)
    return figures_from(results, read_planted(results, stored.get(_PLANTED, {})))


def read_results(stored: Json) -> dict[str, Result]:
    """The results from real replies in a row's column `metrics`."""
    stored = {name: own for name, own in stored.items() if name != _PLANTED}
    if all("declaration" in own for own in stored.values()):
        metrics = [read_metric(**own["declaration"]) for own in stored.values()]
    else:
        metrics = _undeclared(stored)
    return {metric.name: read_result(metric, stored) for metric in metrics}


def _undeclared(stored: Json) -> list[Metric]:
    """Version 0.1 stored no declarations. It listed rates first, and outside ablations gave each its evidence."""
    rates = {*takewhile(lambda name: name not in DISTANCES, stored)}
    rates |= {name for name, own in stored.items() if "median_neg_log10_p" in own}
    attacks = {name: "" for name in stored if name in rates and name != CLEAN}
    declared = declare(attacks, {name: "" for name in stored if name not in rates and name not in DISTANCES})
    return [declared[name] for name in stored]
