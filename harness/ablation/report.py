"""A stored ablation, as `ablate` prints it and the viewer shows it. Every difference is worked out as it is read."""

from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import select
from sqlalchemy.orm import Session

from evaluator.metrics import ROBUSTNESS, Metric
from evaluator.results import Estimate, Result
from harness.ablation.statistics import Differences, Measured, Scale, Scores, differences
from harness.results.entries import Json, results_json
from harness.results.rows import read_results
from harness.store.models import Campaign, Grading, Stage, Submission


@dataclass(frozen=True)
class Labels:
    """What tells a variant from the others. It is stored as the submission's tags."""

    study: str
    name: str
    change: str
    unit: str | None
    against: str | None  # The name of the variant from which it differs by one thing.
    components: list[str]  # Those that it has and that one lacks.


@dataclass(frozen=True)
class Outline:
    """The settings of a study that a reader of its results needs."""

    name: str
    reference: str
    units: list[str]
    comparisons: list[tuple[str, str]]
    multiplier: float
    draws: int
    model: str
    min_tokens: int
    max_tokens: int
    prompts: int
    diversity_prompts: int
    diversity_replies: int
    alpha: float


@dataclass(frozen=True, eq=False)
class VariantReport:
    """One measured variant."""

    id: int
    status: str
    labels: Labels
    results: dict[str, Result]
    measured: Measured
    scores: Scores
    difference: Differences | None  # From the variant that it is compared against.

    @property
    def means(self) -> dict[Scale, dict[str, float]]:
        return {scale: {name: float(row.mean()) for name, row in own.items()} for scale, own in self.scores.items()}

    @property
    def gain(self) -> Estimate | None:
        """The robustness that it gained, in points."""
        return self.difference[Scale.RATE][ROBUSTNESS.name] if self.difference else None

    def to_json(self) -> Json:
        figures = {"means": self.means, "difference": self.difference and _as_json(self.difference)}
        facts = {"id": self.id, "status": self.status, **vars(self.labels)}
        return facts | results_json(self.results) | figures | {"measured": self.measured.to_json()}


@dataclass(frozen=True)
class Comparison:
    """The difference between two variants, or two groups of them."""

    name: str
    against: str
    difference: Differences

    def to_json(self) -> Json:
        return vars(self) | {"difference": _as_json(self.difference)}


@dataclass(frozen=True)
class StudyReport:
    """The variants of one study that are measured so far."""

    outline: Outline
    variants: list[VariantReport]

    @property
    def metrics(self) -> dict[str, Metric]:
        """The declaration of each metric in its tables, by name."""
        measured = {name: result.metric for variant in self.variants[:1] for name, result in variant.results.items()}
        return measured | {ROBUSTNESS.name: ROBUSTNESS}

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """The pairs that the study asks for, and each unit against the first, over all the changes."""
        named = {variant.labels.name: variant.scores for variant in self.variants}
        pairs = {(a, b): [(named[a], named[b])] for a, b in self.outline.comparisons if a in named and b in named}
        changed = {(variant.labels.change, variant.labels.unit): variant.scores for variant in self.variants}
        for unit in self.outline.units[1:]:
            usual = self.outline.units[0]
            if pooled := [(scores, changed[change, usual]) for (change, own), scores in changed.items() if own == unit]:
                pairs[f"{unit} units", f"{usual} units"] = pooled
        return [Comparison(*names, differences(pooled)) for names, pooled in pairs.items()]

    def to_json(self) -> Json:
        parts = {name: [each.to_json() for each in getattr(self, name)] for name in ("variants", "comparisons")}
        return vars(self.outline) | parts


@dataclass(frozen=True)
class AblationReport:
    """A whole ablation, finished or not."""

    campaign: int
    state: str
    seed: int
    studies: list[StudyReport]

    def to_json(self) -> Json:
        return vars(self) | {"studies": [study.to_json() for study in self.studies]}


def report(session: Session, campaign_id: int) -> AblationReport:
    """Read the ablation that is stored under that campaign number."""
    campaign = session.get_one(Campaign, campaign_id)
    outlines = {study["name"]: Outline(**study) for study in campaign.origin["studies"]}
    variants: dict[str, dict[str, VariantReport]] = {name: {} for name in outlines}
    rows = (
        select(Submission.id, Submission.status, Submission.tags, Stage.metrics, Stage.detail)
        .join(Grading, Grading.submission_id == Submission.id)
        .join(Stage, Stage.grading_id == Grading.id)
        .where(Submission.campaign_id == campaign_id, Grading.protocol_hash == campaign.protocol_hash)
    )
    for id, status, tags, stored, detail in session.execute(rows.order_by(Submission.id)):
        labels = Labels(**{name: tags[name] for name in Labels.__annotations__})  # Rulings are kept in the tags too.
        results, measured = read_results(stored), Measured.from_json(detail["measured"])
        outline, earlier = outlines[labels.study], variants[labels.study]
        metrics = {name: result.metric for name, result in results.items()}
        scores = measured.scores(metrics, outline.multiplier, outline.alpha)
        difference = differences([(scores, earlier[labels.against].scores)]) if labels.against else None
        earlier[labels.name] = VariantReport(id, status, labels, results, measured, scores, difference)
    studies = [StudyReport(outline, list(variants[name].values())) for name, outline in outlines.items()]
    return AblationReport(campaign.id, campaign.state, campaign.config["seed"], studies)


def _as_json(found: Differences) -> Json:
    return {scale: {name: estimate._asdict() for name, estimate in own.items()} for scale, own in found.items()}
