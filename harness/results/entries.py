"""A submission with its verdict and results, as every list of them shows it. An agent may see all of its JSON."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, NamedTuple, Self

from evaluator.metrics import FORGERIES, HELD_BACK, QUALITY, ROBUSTNESS, SUMMARIES, Kind, Method, Metric
from evaluator.results import Result, summarise
from harness.objective import Objective
from harness.store.states import Role, Status

Json = dict[str, Any]
ByPrompt = Callable[[str], Sequence[Any]]  # From a metric's name to its result's `by_prompt`.
_FACTS = ("id", "name", "role", "lineup", "agent", "status", "disqualified", "message")


class Verdict(NamedTuple):
    """Whether one check passed, without its evidence."""

    name: str
    passed: bool


@dataclass(frozen=True, eq=False)
class Entry:
    """One baseline or submission in a campaign's history."""

    id: int
    name: str
    role: str = Role.SUBMISSION
    lineup: str | None = None
    agent: int | None = None  # Its author's number in the line-up.
    status: str = Status.ACCEPTED
    disqualified: str | None = None  # A reviewer's reason.
    message: str = ""  # Why it was not accepted.
    checks: list[Verdict] = field(default_factory=list)
    results: dict[str, Result] = field(default_factory=dict)  # From real replies. A rejected submission has none.
    planted: dict[str, Result] = field(default_factory=dict)  # Robustness and the rates, if it was planted too.
    multiplier: float | None = None  # That its rates were counted at. Only paired entries have it.
    objective: Objective = field(default_factory=Objective)  # Its campaign's.
    held_back: dict[Method, Result] = field(default_factory=dict)  # The mean over those attacks. Never in its JSON.

    @cached_property
    def summaries(self) -> dict[str, Result]:
        """Robustness and quality, by name, if they were measured."""
        found = (summarise(summary, self.results.values()) for summary in SUMMARIES)
        return {own.metric.name: self.planted.get(own.metric.name, own) for own in found if own}

    @property
    def method(self) -> Method:
        """How the rates that it is ranked by were made."""
        return Method.PLANTED if self.planted else Method.GENERATED

    @cached_property
    def generated(self) -> Entry:
        """The same with only the figures from real replies."""
        return replace(self, planted={}) if self.planted else self

    def result(self, metric: Metric) -> Result | None:
        """Its result for a metric or a summary: the planted one, if it has that."""
        return self._result(metric.name)

    @cached_property
    def figures(self) -> list[Result]:
        """Its results for the metrics that the objective names, those that rank first."""
        return list(filter(None, map(self._result, self.objective.names)))

    @cached_property
    def is_measured(self) -> bool:
        """Whether it has both of the figures that rank."""
        return len(self.figures) > 1

    @cached_property
    def merits(self) -> list[float]:
        """Of its `figures`."""
        return [own.merit for own in self.figures]

    @cached_property
    def order(self) -> tuple[float, ...]:
        """Sorts measured entries, the best first."""
        return -self.merits[0], -(self.figures[0].evidence or 0), -self.merits[1], self.id

    @cached_property
    def broken_limits(self) -> list[Result]:
        """Limits go by real replies, so that they are the same for every kind of scheme."""
        return self.objective.broken_by(self.generated.figures) if self.objective.limits else []

    @property
    def all_results(self) -> list[Result]:
        """The summaries, then each metric."""
        return [*self.summaries.values(), *(self.planted.get(name, own) for name, own in self.results.items())]

    @property
    def robustness(self) -> Result | None:
        return self.summaries.get(ROBUSTNESS.name)

    @property
    def quality(self) -> Result | None:
        return self.summaries.get(QUALITY.name)

    @property
    def counts(self) -> bool:
        """Whether its results stand: it is valid, and not disqualified."""
        return self.status == Status.ACCEPTED and self.disqualified is None

    @cached_property
    def competes(self) -> bool:
        """Whether it can have a rank: its results stand, and are within the objective's limits."""
        return self.counts and not self.broken_limits

    @property
    def verdict(self) -> str:
        return self.status if self.disqualified is None else "disqualified"

    @property
    def author(self) -> str:
        return f"{self.lineup}, agent {self.agent}" if self.agent else self.role

    @property
    def failed_checks(self) -> list[str]:
        return [check.name for check in self.checks if not check.passed]

    def one_line(self) -> str:
        """Its verdict and summaries, for a log."""
        name = " ".join(self.name.split()) + (" (baseline)" if self.role == Role.BASELINE else "")
        failed = f" ({', '.join(self.failed_checks)})" if self.failed_checks else ""
        figures = ", ".join(f"{title_of(own).lower()} {own.value:.1f}" for own in self.figures)
        return f"#{self.id} {name}: {self.status}{failed}" + (f"; {figures}" if figures else "")

    def to_json(self) -> Json:
        facts = {name: getattr(self, name) for name in _FACTS}
        planted = {"planted": {name: result.to_json() for name, result in self.planted.items()}}
        aims = {"objective": vars(self.objective), "broken_limits": [own.metric.name for own in self.broken_limits]}
        checks = {"checks": [check._asdict() for check in self.checks]}
        return facts | checks | results_json(self.results) | planted | aims

    def summaries_json(self) -> Json:
        """The fields that a leaderboard, a diff and an export add to `to_json`."""
        found = {summary.name: self.result(summary) for summary in SUMMARIES}
        estimates = {name: own and own.estimate._asdict() for name, own in found.items()}
        check = self.generated.robustness
        made = {"method": self.method, "generated_robustness": check and check.estimate._asdict()}
        return estimates | {"evidence": (self.robustness and self.robustness.evidence) or 0.0} | made

    @classmethod
    def from_json(cls, data: Json) -> Self:
        results = {own["name"]: read_result(read_metric(**own), data["metrics"]) for own in data["declarations"]}
        checks = [Verdict(**check) for check in data["checks"]]
        planted = read_planted(results, data["planted"])
        facts, objective = {name: data[name] for name in _FACTS}, Objective.from_json(data["objective"])
        return cls(**facts, checks=checks, results=results, planted=planted, objective=objective)

    def _result(self, name: str) -> Result | None:
        return self.planted.get(name) or self.results.get(name) or self.summaries.get(name)


@dataclass(frozen=True)
class Description:
    """An entry, with what its author wrote and sent."""

    entry: Entry
    created_at: str
    notes: str
    validity: str
    hash: str
    overrides: dict[str, Any]
    files: dict[str, int]  # Each one's size in bytes, by path.

    def to_json(self) -> Json:
        return self.entry.to_json() | {name: value for name, value in vars(self).items() if name != "entry"}

    @classmethod
    def from_json(cls, data: Json) -> Self:
        own = {name: data[name] for name in cls.__annotations__ if name != "entry"}
        return cls(Entry.from_json(data), **own)


def figures_from(results: dict[str, Result], planted: dict[str, Result]) -> dict[str, Any]:
    """An entry's `results`, `planted` and `held_back`. Only here are the attacks that are held back taken out."""
    if not any(own.metric.counts_towards == HELD_BACK.name for own in results.values()):
        return {"results": results, "planted": planted}
    by_method = {Method.GENERATED: results, Method.PLANTED: planted}
    means = {method: mean for method, own in by_method.items() if (mean := summarise(HELD_BACK, own.values()))}
    told, told_planted = (
        {name: result for name, result in own.items() if result.metric.counts_towards != HELD_BACK.name}
        for own in (results, planted)
    )
    return {"results": told, "planted": told_planted, "held_back": means}


def results_json(results: dict[str, Result]) -> Json:
    """The fields `metrics`, which holds only numbers, and `declarations`, which says what they mean."""
    return {
        "metrics": {name: result.to_json() for name, result in results.items()},
        "declarations": [vars(result.metric) for result in results.values()],
    }


def unpaired(name: str) -> Sequence[Any]:
    return ()


def read_result(metric: Metric, metrics: Json, by_prompt: ByPrompt = unpaired) -> Result:
    """One result from the field `metrics`."""
    own = metrics[metric.name]
    return Result(metric, own["value"], own["low"], own["high"], own.get("median_neg_log10_p"), by_prompt(metric.name))


def read_planted(results: dict[str, Result], planted: Json, by_prompt: ByPrompt = unpaired) -> dict[str, Result]:
    """The field `planted`, whose metrics are robustness and some of those in `results`."""
    metrics = {name: result.metric for name, result in results.items()} | {ROBUSTNESS.name: ROBUSTNESS}
    return {name: replace(read_result(metrics[name], planted, by_prompt), method=Method.PLANTED) for name in planted}


def title_of(result: Result) -> str:
    """Its metric's title, which says if the figure was planted."""
    return f"Planted {result.metric.title.lower()}" if result.method == Method.PLANTED else result.metric.title


def alike(entries: Sequence[Entry]) -> list[Entry]:
    """The entries with figures that compare: the planted ones if all have those, and otherwise the generated."""
    all_planted = all(entry.planted for entry in entries if entry.results)
    return [entry if all_planted else entry.generated for entry in entries]


@cache  # A campaign repeats the same few declarations for every submission.
def read_metric(kind: str, **fields: Any) -> Metric:
    """One declaration from its JSON."""
    return Metric(kind=Kind(kind), **fields)


def columns_of(entries: list[Entry]) -> list[Metric]:
    """The metrics of a leaderboard, by falling importance: the objective's, then the rest of the paper's."""
    rest = (metric for metric in metrics_among(entries) if metric.name not in FORGERIES)
    return list(dict.fromkeys([*aims_of(entries), *SUMMARIES, *rest]))


def aims_of(entries: Iterable[Entry]) -> list[Metric]:
    """The metrics that their objective names, those that rank first. With nothing measured, they are the paper's."""
    return next(([own.metric for own in entry.figures] for entry in entries if entry.figures), list(SUMMARIES))


def metrics_among(entries: list[Entry]) -> list[Metric]:
    """Each metric that any of the entries has a result for, in the order that they are shown."""
    return list({name: result.metric for entry in entries for name, result in entry.results.items()}.values())
