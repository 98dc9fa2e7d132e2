"""Turns a result into a row of the database."""

from harness.results.stages import StageResult
from harness.store.models import Stage


def stage_row(name: str, result: StageResult, seconds: float) -> Stage:
    # Rates saturate at 100, so each keeps the strength of its evidence beside it.
    strength = {
        condition: {"median_neg_log10_p": summary["median_neg_log10_p"]}
        for condition, summary in result.detail.get("detection", {}).items()
    }
    return Stage(
        name=name,
        outcome=result.outcome,
        message=result.message,
        checks=result.checks,
        metrics={metric: {**value, **strength.get(metric, {})} for metric, value in result.metrics.items()},
        detail=result.detail,
        seconds=seconds,
    )
