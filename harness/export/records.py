"""A campaign's results as CSV and JSON, and one submission as files."""

import csv
import io
import json
from pathlib import Path
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from harness.budget.report import campaign_report
from harness.endpoint.archive import NOTES, VALIDITY
from harness.results.disqualification import rulings
from harness.results.leaderboard import Entry, leaderboard, scored
from harness.store import Store
from harness.store.models import Campaign, Submission
from harness.store.queries import find_submission, history, review, seen_by
from harness.store.specs import spec_of
from harness.text import inert

_FACTS = ("id", "name", "role", "lineup", "agent", "status", "disqualified", "rank", "tied", "front", "created_at")
_PROSE = ("notes", "validity")
_ENDS = {"value": "", "low": "_low", "high": "_high"}
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def results(session: Session, campaign: Campaign) -> dict[str, Any]:
    where = seen_by(campaign.id)
    entries = history(session, where)
    ranked = {row["id"]: row for row in leaderboard(entries)}
    unranked = {"rank": None, "tied": False, "front": False, "near_front": False}
    written = {
        submission.id: {
            "created_at": submission.created_at.isoformat(timespec="seconds"),
            "hash": submission.snapshot_hash,
            "notes": submission.notes,
            "validity": submission.validity,
            "rulings": rulings(submission),
        }
        for submission in session.scalars(select(Submission).where(where))
    }
    return {
        "campaign": campaign.id,
        "protocol": campaign.protocol_hash,
        "budget": campaign_report(session, campaign),
        "submissions": [
            scored(entry) | {name: ranked.get(entry["id"], unranked)[name] for name in unranked} | written[entry["id"]]
            for entry in entries
        ],
    }


def as_csv(entries: list[Entry]) -> str:
    metrics = ["robustness", "quality", *dict.fromkeys(name for entry in entries for name in entry["metrics"])]
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)  # Quoted, so that a ";" splits no cell in any locale.
    writer.writerow([*_FACTS, "failed_checks", *(name + end for name in metrics for end in _ENDS.values()), *_PROSE])
    for entry in entries:
        estimates = entry["metrics"] | {name: entry[name] for name in ("robustness", "quality")}
        cells = [
            *(entry[name] for name in _FACTS),
            " ".join(check["name"] for check in entry["checks"] if not check["passed"]),
            *((estimates.get(name) or {}).get(end) for name in metrics for end in _ENDS),
            *(entry[name] for name in _PROSE),
        ]
        writer.writerow(map(_cell, cells))
    return text.getvalue()


def write_submission(store: Store, id: int, folder: Path) -> None:
    """The layout that agents see in /history, with the evidence of every stage."""
    with store.read() as session:
        submission = find_submission(session, id)
        entry = review(session, submission) | {"rulings": rulings(submission)}
    for stage in entry["stages"]:
        stage["detail"].pop("fault", None)  # A traceback may quote private data.
    spec_of(store, id).write(folder / "scheme")
    (folder / NOTES).write_text(inert(entry.pop("notes")), "utf-8")
    (folder / VALIDITY).write_text(inert(entry.pop("validity")), "utf-8")
    (folder / "result.json").write_text(json.dumps(entry, indent=2))


def _cell(value: object) -> object:
    """A leading apostrophe makes a spreadsheet take a formula for text."""
    if not isinstance(value, str):
        return value
    text = inert(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) or text[:1] == "\t" else text
