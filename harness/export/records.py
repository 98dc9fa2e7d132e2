"""A campaign's results as CSV and JSON, and one submission as files."""

import io
import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from evaluator.metrics import SUMMARIES
from evaluator.results import Result
from harness.budget.report import campaign_report
from harness.endpoint.archive import NOTES, VALIDITY
from harness.export.cells import csv_writer
from harness.results.entries import Json, metrics_among
from harness.results.leaderboard import Leaderboard
from harness.results.places import Place
from harness.results.review import paired_history, review
from harness.results.rulings import Ruling, rulings
from harness.store import Store
from harness.store.models import Campaign, Submission
from harness.store.queries import find_submission, seen_by
from harness.store.specs import spec_of
from harness.text import inert

_FACTS = ("id", "name", "role", "lineup", "agent", "status", "disqualified", "rank", "tied", "front", "created_at")
_LAST_FACTS = ("notes", "validity", "lowest_rank", "front_resolved", "method")
_ENDS = ("", "_low", "_high")


@dataclass(frozen=True)
class SubmissionRecord:
    """A submission's place and results, with what its author and its reviewers wrote."""

    place: Place
    created_at: str
    hash: str
    notes: str
    validity: str
    rulings: list[Ruling]

    def to_json(self) -> Json:
        written = {name: value for name, value in vars(self).items() if name != "place"}
        held_back = {method: result.to_json() for method, result in self.place.entry.held_back.items()}
        return self.place.to_json() | written | {"held_back": held_back} | {"rulings": list(map(vars, self.rulings))}


@dataclass(frozen=True)
class CampaignRecord:
    """All that an export holds of a campaign."""

    campaign: int
    protocol: str
    budget: Json
    submissions: list[SubmissionRecord]  # Oldest first, with the baselines.

    def to_json(self) -> Json:
        return vars(self) | {"submissions": [record.to_json() for record in self.submissions]}

    def to_csv(self) -> str:
        """A row for each submission, with three columns for each metric."""
        entries = [record.place.entry for record in self.submissions]
        metrics = metrics_among(entries)
        planted = list(dict.fromkeys(name for entry in entries for name in entry.planted))
        text = io.StringIO()
        write = csv_writer(text)
        figures = [metric.name + end for metric in (*SUMMARIES, *metrics) for end in _ENDS]
        more = [f"planted_{name}{end}" for name in planted for end in _ENDS]
        held_back = list(dict.fromkeys(method for entry in entries for method in entry.held_back))
        more += [f"{method}_held_back{end}" for method in held_back for end in _ENDS]
        write([*_FACTS, "failed_checks", *figures, *_LAST_FACTS, *more])
        for record in self.submissions:
            entry, facts = record.place.entry, record.to_json()
            cells = [
                *(facts[name] for name in _FACTS),
                " ".join(entry.failed_checks),
                *_figures([*map(entry.result, SUMMARIES), *map(entry.generated.result, metrics)]),
                *(facts[name] for name in _LAST_FACTS),
                *_figures(map(entry.planted.get, planted)),
                *_figures(map(entry.held_back.get, held_back)),
            ]
            write(cells)
        return text.getvalue()


def _figures(results: Iterable[Result | None]) -> Iterable[float | None]:
    return chain.from_iterable(result.estimate if result else [None] * len(_ENDS) for result in results)


def read_campaign(session: Session, campaign: Campaign) -> CampaignRecord:
    """Read and rank a campaign for export."""
    where = seen_by(campaign.id)
    entries = paired_history(session, where)
    places = {place.entry.id: place for place in Leaderboard(entries).places(entries)}
    records = [
        SubmissionRecord(
            places[row.id],
            created_at=row.created_at.isoformat(timespec="seconds"),
            hash=row.snapshot_hash,
            notes=row.notes,
            validity=row.validity,
            rulings=rulings(row),
        )
        for row in session.scalars(select(Submission).where(where).order_by(Submission.id))
    ]
    return CampaignRecord(campaign.id, campaign.protocol_hash, campaign_report(session, campaign), records)


def write_submission(store: Store, id: int, folder: Path) -> None:
    """Write one submission in the layout that agents see in /history, with the evidence of every stage."""
    with store.read() as session:
        submission = find_submission(session, id)
        found, record = review(session, submission), rulings(submission)
    # A fault's traceback may quote private data.
    stages = [replace(stage, detail={}) if stage.fault else stage for stage in found.stages]
    result = replace(found, stages=stages).to_json() | {"rulings": list(map(vars, record))}
    spec_of(store, id).write(folder / "scheme")
    (folder / NOTES).write_text(inert(result.pop("notes")), "utf-8")
    (folder / VALIDITY).write_text(inert(result.pop("validity")), "utf-8")
    (folder / "result.json").write_text(json.dumps(result, indent=2))
