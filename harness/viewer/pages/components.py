"""The components by stage, and what each did in an ablation."""

from functools import cache

from sqlalchemy import select

from harness.results.leaderboard import Entry
from harness.store.models import Campaign
from harness.viewer.visit import Context, Visit
from schemes.components.listing import listing
from schemes.errors import BadInput, unknown

_listing = cache(listing)


def context(visit: Visit) -> Context:
    address, parts = visit.address, {part["name"]: part for part in _listing()}
    ablations = visit.session.scalars(select(Campaign.id).filter_by(kind="ablation").order_by(Campaign.id)).all()
    if address.id and address.id not in ablations:
        raise BadInput(f"There is no ablation {address.id}.")
    if address.component and address.component not in parts:
        raise unknown("component", address.component, parts)
    chosen = address.id or max(ablations, default=None)
    studies = visit.memory.ablation(visit.session, chosen)["studies"] if chosen else []
    best = {name: _best(studies[:1], name, address.unit) for name in parts}
    picked = address.component or max(parts, key=lambda name: (best[name] or {}).get("value", -100))
    return {
        "parts": list(parts.values()),
        "best": best,
        "picked": parts[picked],
        "ablations": ablations,
        "ablation": chosen,
        "studies": [found for study in studies if (found := _study(study, picked, address.unit))],
    }


def _variants(study: Entry, component: str, unit: str) -> list[Entry]:
    return [variant for variant in study["variants"] if variant["unit"] == unit and component in variant["components"]]


def _gain(variant: Entry) -> dict[str, float] | None:
    return variant["difference"] and variant["difference"]["rate"].get("robustness")


def _best(studies: list[Entry], component: str, unit: str) -> dict[str, float] | None:
    """Of the variants that change the fewest other components, the greatest gain."""
    variants = [variant for study in studies for variant in _variants(study, component, unit) if _gain(variant)]
    variants.sort(
        key=lambda variant: (len(variant["components"]), -variant["difference"]["rate"]["robustness"]["value"])
    )
    return _gain(variants[0]) if variants else None


def _study(study: Entry, component: str, unit: str) -> Entry | None:
    if not (variants := _variants(study, component, unit)):
        return None
    against = {variant["against"] for variant in variants}
    references = [variant for variant in study["variants"] if variant["name"] in against and variant not in variants]
    rows = [variant | {"gain": _gain(variant)} for variant in variants]
    reach = max((abs(row["gain"][end]) for row in rows if row["gain"] for end in ("low", "high")), default=0)
    return study | {"rows": [row | {"gain": None} for row in references] + rows, "reach": max(reach, 1)}
