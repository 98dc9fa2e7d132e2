"""Detection rates as they would be with another multiplier on the p-values, recounted from the stored ones."""

from typing import Literal

from sqlalchemy import ColumnElement
from sqlalchemy.orm import Session

from harness.results.entries import Entry
from harness.results.history import verdicts
from harness.results.review import details, evaluations, paired_history, with_figures

GUARANTEED = 20.0  # 1/β: by Markov's inequality, it makes any scheme that is sound over the key sound given a key.
Rule = Literal["submitted", "recommended", "guaranteed"]  # For choosing each scheme's multiplier.


def recounted_history(session: Session, where: ColumnElement[bool], rule: Rule) -> dict[int, Entry]:
    """`paired_history` by id, under one rule. An entry to which that gives no multiplier has no results."""
    if rule == "submitted":
        return {entry.id: entry for entry in paired_history(session, where)}
    entries = {entry.id: entry for entry in verdicts(session, where)}
    verified = details(session, where, "verify") if rule == "recommended" else ()
    recommended = {row.id: row.detail.get("recommended_multiplier") for row in verified}
    for id, measured, own in evaluations(session, where):
        if own and (other := GUARANTEED if rule == "guaranteed" else recommended.get(id)):
            entries[id] = with_figures(entries[id], measured if own == other else measured.times(other / own), other)
    return entries
