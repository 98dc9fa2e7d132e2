"""Keeps each campaign's results in memory, and reads again only the submissions that have changed."""

import threading
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from harness.ablation.report import AblationReport, report
from harness.results.entries import Entry
from harness.results.leaderboard import Leaderboard
from harness.results.multipliers import Rule, recounted_history
from harness.store.models import Campaign, Submission
from harness.store.queries import seen_by
from harness.store.states import Status

_MOST_BY_ID = 500  # Beyond this many changes, reading all is as quick.
Mark = tuple[int, str, str | None]  # A submission's id, status and ruling. Its entry changes only with these.


@dataclass
class Standings:
    """A campaign at one moment."""

    protocol: str = ""
    marks: list[Mark] = field(default_factory=list)
    recounted: dict[int, dict[Rule, Entry]] = field(default_factory=dict)  # By id, oldest first.
    _boards: dict[Rule, Leaderboard] = field(default_factory=dict)

    @cached_property
    def entries(self) -> dict[int, Entry]:
        """As they were submitted."""
        return {id: by_rule["submitted"] for id, by_rule in self.recounted.items()}

    def board(self, rule: Rule = "submitted") -> Leaderboard:
        """The ranking under one rule for the multiplier. A scheme to which it gives none is left out."""
        if rule not in self._boards:
            self._boards[rule] = Leaderboard(by_rule[rule] for by_rule in self.recounted.values() if rule in by_rule)
        return self._boards[rule]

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
    """What the viewer keeps from one page to the next."""

    def __init__(self) -> None:
        self._known: dict[int, Standings] = {}
        self.dollars: dict[int, float] = {}  # What a line-up had spent by each of its records, which is settled.
        self._ablations: dict[int, tuple[int | None, AblationReport]] = {}
        self._lock = threading.Lock()

    def ablation(self, session: Session, campaign_id: int) -> AblationReport:
        """An ablation as it is now. Its variants never change, so their number says whether it has."""
        count = session.scalar(select(func.count()).where(seen_by(campaign_id)))
        if campaign_id not in self._ablations or self._ablations[campaign_id][0] != count:
            self._ablations[campaign_id] = count, report(session, campaign_id)
        return self._ablations[campaign_id][1]

    def standings(self, session: Session, campaign: Campaign, frozen: bool = False) -> Standings:
        """A campaign as it is now. `frozen` promises that the session is the one that was given before."""
        with self._lock:
            if not (frozen and campaign.id in self._known):
                self._known[campaign.id] = _refreshed(self._known.get(campaign.id, Standings()), session, campaign)
            return self._known[campaign.id]


def _refreshed(old: Standings, session: Session, campaign: Campaign) -> Standings:
    where = seen_by(campaign.id)
    query = select(Submission.id, Submission.status, Submission.disqualified_for).where(where).order_by(Submission.id)
    marks = [(id, status, ruling) for id, status, ruling in session.connection().execute(query).all()]
    old = old if old.protocol == campaign.protocol_hash else Standings()
    if old.protocol and marks == old.marks:
        return old
    changed = [id for id, *_ in set(marks).difference(old.marks)]
    fresh = recounted_history(session, Submission.id.in_(changed) if len(changed) <= _MOST_BY_ID else where)
    return Standings(campaign.protocol_hash, marks, {id: fresh.get(id) or old.recounted[id] for id, *_ in marks})
