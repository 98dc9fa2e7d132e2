"""Keeps each campaign's results in memory, and reads again only the submissions that have changed."""

import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from harness.ablation.report import report
from harness.results.leaderboard import Entry, ranking, scored
from harness.results.multipliers import rescaled
from harness.store.models import Campaign, Grading, Stage, Submission
from harness.store.queries import history, seen_by
from harness.store.states import Status
from harness.viewer.address import Rates

_MOST_BY_ID = 500  # Beyond this many changes, reading all is as quick.


@dataclass
class Standings:
    """A campaign at one moment."""

    protocol: str = ""
    marks: list[Any] = field(default_factory=list)  # An entry changes only with its mark.
    entries: dict[int, Entry] = field(default_factory=dict)  # Scored, oldest first.
    _boards: dict[Rates, list[Entry]] = field(default_factory=dict)

    def board(self, rates: Rates = "submitted") -> list[Entry]:
        """A scheme with no multiplier of that kind is left out."""
        if rates not in self._boards:
            entries = self.entries.values()
            self._boards[rates] = ranking(filter(None, (entry["at"].get(rates) for entry in entries)))
        return self._boards[rates]

    @cached_property
    def numbers(self) -> dict[int, int]:
        """Each submission's place in its line-up. One that met a fault of ours used no budget, and has none."""
        counts: Counter[str] = Counter()
        numbers = {}
        for id, entry in self.entries.items():
            if entry["agent"] and entry["status"] != Status.FAULT:
                counts[entry["lineup"]] += 1
                numbers[id] = counts[entry["lineup"]]
        return numbers


class Memory:
    def __init__(self) -> None:
        self._known: dict[int, Standings] = {}
        self.dollars: dict[int, float] = {}  # What a line-up had spent by each of its records, which is settled.
        self._ablations: dict[int, tuple[int | None, Entry]] = {}
        self._lock = threading.Lock()

    def ablation(self, session: Session, campaign_id: int) -> Entry:
        """Its variants never change, so their number says whether it has."""
        count = session.scalar(select(func.count()).where(seen_by(campaign_id)))
        if campaign_id not in self._ablations or self._ablations[campaign_id][0] != count:
            self._ablations[campaign_id] = count, report(session, campaign_id)
        return self._ablations[campaign_id][1]

    def standings(self, session: Session, campaign: Campaign, frozen: bool = False) -> Standings:
        """`frozen` promises that the session is the one that was given before."""
        with self._lock:
            if not (frozen and campaign.id in self._known):
                self._known[campaign.id] = _refreshed(self._known.get(campaign.id, Standings()), session, campaign)
            return self._known[campaign.id]


def _refreshed(old: Standings, session: Session, campaign: Campaign) -> Standings:
    where = seen_by(campaign.id)
    query = select(Submission.id, Submission.status, Submission.disqualified_for).where(where).order_by(Submission.id)
    marks: list[Any] = list(map(tuple, session.connection().execute(query).all()))
    old = old if old.protocol == campaign.protocol_hash else Standings()
    if old.protocol and marks == old.marks:
        return old
    changed = [id for id, *_ in set(marks).difference(old.marks)]
    fresh = _read(session, campaign, Submission.id.in_(changed) if len(changed) <= _MOST_BY_ID else where)
    entries = {id: fresh.get(id) or old.entries[id] for id, *_ in marks}
    return Standings(campaign.protocol_hash, marks, entries)


def _read(session: Session, campaign: Campaign, where: ColumnElement[bool]) -> dict[int, Entry]:
    """Under "at", an entry has itself as it stands at each of its multipliers."""
    recounted = dict(_recount(session, campaign, where))
    entries = {}
    for entry in history(session, where):
        found = recounted.get(entry["id"]) if entry["metrics"] else None
        multipliers, rates = (found["multipliers"], found["rates"]) if found else ({}, {})
        changes: dict[str, Any] = {"submitted": {}, **rates}
        at = {
            name: scored(entry | {"metrics": entry["metrics"] | own, "multiplier": multipliers.get(name)})
            for name, own in changes.items()
        }
        entries[entry["id"]] = at["submitted"] | {"at": at}
    return entries


def _recount(session: Session, campaign: Campaign, where: ColumnElement[bool]) -> Iterator[tuple[int, Any]]:
    """Details are large, so they pass through a few at a time."""
    stages = (
        select(Grading.submission_id, Stage.name, Stage.detail)
        .join(Stage, Stage.grading_id == Grading.id)
        .join(Submission, Submission.id == Grading.submission_id)
        .where(where, Grading.protocol_hash == campaign.protocol_hash, Stage.name != "smoke", Stage.outcome != "fault")
        .order_by(Submission.id)
        .execution_options(yield_per=16)
    )
    for id, rows in groupby(session.execute(stages), key=itemgetter(0)):
        details = {name: detail for _, name, detail in rows}
        yield id, rescaled(details.get("verify", {}), details.get("evaluate", {}))
