"""A campaign's results as CSV and JSON, and one submission as files."""

import csv
import io
import json
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from evaluator.metrics import SUMMARIES
from harness.budget.report import campaign_report
from harness.endpoint.archive import NOTES, VALIDITY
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
_LAST_FACTS = ("notes", "validity", "lowest_rank", "front_resolved")
_ENDS = ("", "_low", "_high")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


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
        return self.place.to_json() | written | {"rulings": list(map(vars, self.rulings))}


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
        metrics = [*SUMMARIES, *metrics_among([record.place.entry for record in self.submissions])]
        text = io.StringIO()
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)  # Quoted, so that a ";" splits no cell in any locale.
        figures = [metric.name + end for metric in metrics for end in _ENDS]
        writer.writerow([*_FACTS, "failed_checks", *figures, *_LAST_FACTS])
        for record in self.submissions:
            entry, facts = record.place.entry, record.to_json()
            estimates = (result.estimate if result else [None] * len(_ENDS) for result in map(entry.result, metrics))
            cells = [
                *(facts[name] for name in _FACTS),
                " ".join(entry.failed_checks),
                *chain.from_iterable(estimates),
                *(facts[name] for name in _LAST_FACTS),
            ]
            writer.writerow(map(_cell, cells))
        return text.getvalue()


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


def _cell(value: object) -> object:
    """A leading apostrophe makes a spreadsheet take a formula for text."""
    if not isinstance(value, str):
        return value
    text = inert(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) or text[:1] == "\t" else text
