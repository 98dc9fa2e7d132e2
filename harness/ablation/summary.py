"""The few figures of an ablation that say what each component is worth. The package ships those of its own."""

import json
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from evaluator.metrics import Metric
from evaluator.results import Estimate
from harness.ablation.report import AblationReport, Labels, Outline
from harness.results.entries import read_metric

SHIPPED = Path(__file__).with_name("shipped.jsonl")  # A study a line. scripts/ship_ablation.py writes it.


@dataclass(frozen=True)
class VariantSummary:
    id: int | None  # Of its submission, if it is in the database.
    labels: Labels
    values: list[float]  # Of the study's metrics.
    gain: Estimate | None  # In robustness, over the variant that it is compared against.


@dataclass(frozen=True)
class StudySummary:
    outline: Outline
    metrics: list[Metric]
    variants: list[VariantSummary]

    def to_json(self) -> dict[str, Any]:
        """With two decimals."""
        return json.loads(json.dumps(asdict(self)), parse_float=lambda text: round(float(text), 2))


def summarised(ablation: AblationReport) -> list[StudySummary]:
    return [
        StudySummary(
            study.outline,
            [result.metric for result in study.variants[0].results.values()],
            [
                VariantSummary(own.id, own.labels, [result.value for result in own.results.values()], own.gain)
                for own in study.variants
            ],
        )
        for study in ablation.studies
        if study.variants
    ]


@cache
def shipped() -> list[StudySummary]:
    return [
        StudySummary(
            Outline(**study["outline"]),
            [read_metric(**metric) for metric in study["metrics"]],
            [
                VariantSummary(None, Labels(**own["labels"]), own["values"], own["gain"] and Estimate(*own["gain"]))
                for own in study["variants"]
            ],
        )
        for study in map(json.loads, SHIPPED.read_text("utf-8").splitlines())
    ]
