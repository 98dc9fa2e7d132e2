"""Keeps each campaign's results in memory, and reads again only the submissions that have changed."""

import threading
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from harness.ablation.report import report
from harness.ablation.summary import StudySummary, summarised
from harness.results.entries import Entry
from harness.results.leaderboard import Leaderboard
from harness.results.multipliers import Rule, recounted_history
from harness.store.columns import undecoded
from harness.store.models import Campaign, Submission
from harness.store.queries import seen_by
from harness.store.states import Status

_MOST_BY_ID = 500  # Beyond this many changes, reading all is as quick.
Mark = tuple[int, str, str | None]  # A submission's id, status and ruling. Its entry changes only with these.


@dataclass
class Standings:
    """A campaign at one moment, under one rule for the multiplier."""

    marks: list[Mark] = field(default_factory=list)
    entries: dict[int, Entry] = field(default_factory=dict)  # By id, oldest first.

    @cached_property
    def board(self) -> Leaderboard:
        return Leaderboard(self.entries.values())

    @cached_property
    def numbers(self) -> dict[int, int]:
        """Each submission's place in its line-up. One that met a fault of ours used no budget, and has none."""
        counts: Counter[str | None] = Counter()
        numbers = {}
        for id, entry in self.entries.items():
            if entry.agent and entry.status != Status.FAULT:
                counts[entry.lineup] += 1
                numbers[id] = counts[entry.lineup]
        return numbers


class Memory:
    """What the viewer keeps from one page to the next. It goes by campaigns' labels, as the file may be replaced."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, Rule], Standings] = {}
        self._locks: dict[tuple[str, Rule], threading.Lock] = defaultdict(threading.Lock)
        self._ablations: dict[str, tuple[int | None, list[StudySummary]]] = {}
        self.dollars: dict[str, dict[int, float]] = defaultdict(dict)  # What a line-up had spent by each record.
        self.parts: dict[str, set[str]] = {}  # The names of each snapshot's components.

    def ablation(self, session: Session, ablation: Campaign) -> list[StudySummary]:
        """An ablation as it is now. Its variants never change, so their number says whether it has."""
        count = session.scalar(select(func.count()).where(seen_by(ablation.id)))
        if ablation.label not in self._ablations or self._ablations[ablation.label][0] != count:
            self._ablations[ablation.label] = count, summarised(report(session, ablation.id))
        return self._ablations[ablation.label][1]

    def is_being_read(self, campaign: Campaign) -> bool:
        """Whether another thread is reading its results, as submitted, for the first time."""
        name: tuple[str, Rule] = campaign.label, "submitted"
        return name not in self._known and self._locks[name].locked()

    def standings(self, session: Session, campaign: Campaign, rule: Rule) -> Standings:
        """A campaign as the session sees it, which stays the same for as long as the session lasts."""
        if (name := (campaign.label, rule)) not in session.info:
            with self._locks[name]:
                known = self._known.get(name, Standings())
                session.info[name] = self._known[name] = _refreshed(known, session, campaign, rule)
        return session.info[name]


def _refreshed(old: Standings, session: Session, campaign: Campaign, rule: Rule) -> Standings:
    where = seen_by(campaign.id)
    query = select(Submission.id, Submission.status, undecoded(Submission.disqualified_for))
    rows = session.connection().execute(query.where(where).order_by(Submission.id)).all()
    marks: list[Mark] = [(id, status, ruling) for id, status, ruling in rows]
    if marks == old.marks:
        return old
    changed = [id for id, *_ in set(marks).difference(old.marks)]
    fresh = recounted_history(session, Submission.id.in_(changed) if len(changed) <= _MOST_BY_ID else where, rule)
    return Standings(marks, {id: fresh.get(id) or old.entries[id] for id, *_ in marks})
