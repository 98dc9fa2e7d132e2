"""The components by stage, what each did in an ablation, and which of a campaign's best schemes use it."""

from functools import cache
from typing import NamedTuple

from sqlalchemy import select

from harness.ablation.summary import StudySummary, VariantSummary, shipped
from harness.results.entries import Entry
from harness.store.models import Campaign, Submission
from harness.store.queries import seen_by
from harness.store.specs import stored_spec
from harness.viewer.parts import parts_of
from harness.viewer.visit import Context, Visit
from schemes.components.listing import listing
from schemes.errors import BadInput, unknown

MOST_SEARCHED = 40  # Of a campaign's best schemes, as each one's file must be read.
_listing = cache(listing)


class Excerpt(NamedTuple):
    """The part of a study that is about one component."""

    study: StudySummary
    references: list[VariantSummary]
    variants: list[VariantSummary]
    reach: float  # Of the widest interval of a gain, from zero.


def context(visit: Visit) -> Context:
    address, parts = visit.address, {part["name"]: part for part in _listing()}
    every = visit.session.scalars(select(Campaign).filter_by(kind="ablation").order_by(Campaign.id))
    ablations = {ablation.id: ablation for ablation in every}
    if address.id and address.id not in ablations:
        raise BadInput(f"There is no ablation {address.id}.")
    if address.component and address.component not in parts:
        raise unknown("component", address.component, parts)
    chosen = address.id or max(ablations, default=None)
    studies = visit.memory.ablation(visit.session, ablations[chosen]) if chosen else shipped()
    best = {name: found for name in parts if (found := _best(studies, name, address.unit))}
    strongest = max(best, key=lambda name: best[name].gain or (), default=None)
    picked = address.component or strongest or next(iter(parts))
    return {
        "parts": list(parts.values()),
        "best": best,
        "strongest": strongest and best[strongest],
        "picked": parts[picked],
        "ablations": list(ablations),
        "ablation": chosen,
        "excerpts": [shown for study in studies if (shown := _excerpt(study, picked, address.unit))],
        "users": _users(visit, picked),
        "most_searched": MOST_SEARCHED,
    }


def _variants(study: StudySummary, component: str, unit: str) -> list[VariantSummary]:
    label = unit if study.outline.units else None  # A study that names no units is shown under either.
    return [each for each in study.variants if each.labels.unit == label and component in each.labels.components]


def _best(studies: list[StudySummary], component: str, unit: str) -> VariantSummary | None:
    """The variant that gained most, in the first study that has any. Studies differ in their attacks and multiplier."""
    by_study = ([own for own in _variants(study, component, unit) if own.gain] for study in studies)
    return max(next(filter(None, by_study), []), key=lambda own: own.gain or (), default=None)


def _excerpt(study: StudySummary, component: str, unit: str) -> Excerpt | None:
    if not (variants := _variants(study, component, unit)):
        return None
    against = {variant.labels.against for variant in variants}
    references = [each for each in study.variants if each.labels.name in against and each not in variants]
    ends = [abs(end) for variant in variants for end in variant.gain or ()]
    return Excerpt(study, references, variants, max([*ends, 1]))


def _users(visit: Visit, component: str) -> list[Entry]:
    if not (campaign := visit.menu_campaign):
        return []
    best, known = visit.standings(campaign).board.entries[:MOST_SEARCHED], visit.memory.parts
    chosen = select(Submission).where(seen_by(campaign.id), Submission.id.in_([entry.id for entry in best]))
    rows = {row.id: row for row in visit.session.scalars(chosen)}
    for row in rows.values():
        if row.snapshot_hash not in known:
            known[row.snapshot_hash] = {part["name"] for part in parts_of(stored_spec(row))}
    return [entry for entry in best if component in known[rows[entry.id].snapshot_hash]]
