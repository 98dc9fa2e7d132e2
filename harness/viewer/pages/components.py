"""The components by stage, and what each did in an ablation."""

from functools import cache
from typing import NamedTuple

from sqlalchemy import select

from evaluator.results import Estimate
from harness.ablation.report import StudyReport, VariantReport
from harness.store.models import Campaign
from harness.viewer.visit import Context, Visit
from schemes.components.listing import listing
from schemes.errors import BadInput, unknown

_listing = cache(listing)


class Excerpt(NamedTuple):
    """The part of a study that is about one component."""

    study: StudyReport
    references: list[VariantReport]
    variants: list[VariantReport]
    reach: float  # Of the widest interval of a gain, from zero.


def context(visit: Visit) -> Context:
    address, parts = visit.address, {part["name"]: part for part in _listing()}
    ablations = visit.session.scalars(select(Campaign.id).filter_by(kind="ablation").order_by(Campaign.id)).all()
    if address.id and address.id not in ablations:
        raise BadInput(f"There is no ablation {address.id}.")
    if address.component and address.component not in parts:
        raise unknown("component", address.component, parts)
    chosen = address.id or max(ablations, default=None)
    studies = visit.memory.ablation(visit.session, chosen).studies if chosen else []
    best = {name: _best(studies[:1], name, address.unit) for name in parts}
    picked = address.component or max(parts, key=lambda name: gain.value if (gain := best[name]) else -100)
    return {
        "parts": list(parts.values()),
        "best": best,
        "picked": parts[picked],
        "ablations": ablations,
        "ablation": chosen,
        "excerpts": [found for study in studies if (found := _excerpt(study, picked, address.unit))],
    }


def _variants(study: StudyReport, component: str, unit: str) -> list[VariantReport]:
    label = unit if study.outline.units else None  # A study that names no units is shown under either.
    return [each for each in study.variants if each.labels.unit == label and component in each.labels.components]


def _best(studies: list[StudyReport], component: str, unit: str) -> Estimate | None:
    """Of the variants that change the fewest other components, the greatest gain."""
    variants = (variant for study in studies for variant in _variants(study, component, unit))
    gains = [(-len(variant.labels.components), variant.gain) for variant in variants if variant.gain]
    return max(gains)[1] if gains else None


def _excerpt(study: StudyReport, component: str, unit: str) -> Excerpt | None:
    if not (variants := _variants(study, component, unit)):
        return None
    against = {variant.labels.against for variant in variants}
    references = [each for each in study.variants if each.labels.name in against and each not in variants]
    ends = [abs(end) for variant in variants for end in variant.gain or ()]
    return Excerpt(study, references, variants, max([*ends, 1]))
