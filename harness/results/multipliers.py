"""Detection rates as they would be with another multiplier on the p-values, recounted from the stored ones."""

from dataclasses import replace
from typing import Literal

from sqlalchemy import ColumnElement
from sqlalchemy.orm import Session

from harness.results.entries import Entry
from harness.results.history import history
from harness.results.review import details, evaluations, with_figures

GUARANTEED = 20.0  # 1/β: by Markov's inequality, it makes any scheme that is sound over the key sound given a key.
Rule = Literal["submitted", "recommended", "guaranteed"]  # For choosing each scheme's multiplier.


def recounted_history(session: Session, where: ColumnElement[bool]) -> dict[int, dict[Rule, Entry]]:
    """`paired_history` by id, with each entry under every rule that gives it a multiplier."""
    entries: dict[int, dict[Rule, Entry]] = {entry.id: {"submitted": entry} for entry in history(session, where)}
    recommended = {row.id: row.detail.get("recommended_multiplier") for row in details(session, where, "verify")}
    for id, measured, own in evaluations(session, where):
        if not (entry := entries[id]["submitted"]).results:
            continue
        entries[id]["submitted"] = replace(with_figures(entry, measured), multiplier=own)
        others: dict[Rule, float | None] = {"recommended": recommended.get(id), "guaranteed": GUARANTEED}
        for rule, other in others.items():
            if own and other:
                recounted = measured if other == own else measured.times(other / own)
                entries[id][rule] = replace(with_figures(entry, recounted), multiplier=other)
    return entries
