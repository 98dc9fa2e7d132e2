"""A stored ablation as plain data: what `ablate --json` prints, and the viewer shows."""

from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from harness.ablation.statistics import by_prompt, differences
from harness.store.models import Campaign, Submission

Entry = dict[str, Any]


def report(session: Session, campaign_id: int) -> Entry:
    """An unfinished ablation has the variants that are measured so far."""
    campaign = session.get_one(Campaign, campaign_id)
    studies = []
    for study in campaign.origin["studies"]:
        variants = stored_variants(session, campaign_id, study["name"])
        studies.append(study | {"variants": list(variants.values()), "comparisons": _comparisons(study, variants)})
    return {"campaign": campaign.id, "state": campaign.state, "seed": campaign.config["seed"], "studies": studies}


def stored_variants(session: Session, campaign_id: int, study: str) -> dict[str, Entry]:
    rows = session.scalars(select(Submission).where(Submission.campaign_id == campaign_id).order_by(Submission.id))
    return {row.tags["name"]: as_entry(row) for row in rows if row.tags["study"] == study}


def as_entry(submission: Submission) -> Entry:
    stage = submission.gradings[0].stages[0]
    return {
        "id": submission.id,
        "status": submission.status,
        **submission.tags,
        "metrics": stage.metrics,
        **stage.detail,
    }


def _comparisons(study: Entry, variants: dict[str, Entry]) -> list[Entry]:
    """The pairs that the study asks for, and each unit against the first, over all the changes."""
    pairs = {(a, b): [(a, b)] for a, b in study["comparisons"] if a in variants and b in variants}
    names = {(variant["change"], variant["unit"]): name for name, variant in variants.items()}
    for unit in study["units"][1:]:
        usual = study["units"][0]
        if pooled := [(name, names[change, usual]) for (change, own), name in names.items() if own == unit]:
            pairs[f"{unit} units", f"{usual} units"] = pooled
    scores = {name: by_prompt(own["measured"], study["multiplier"], study["alpha"]) for name, own in variants.items()}
    return [
        {"name": name, "against": against, "difference": differences([(scores[a], scores[b]) for a, b in pooled])}
        for (name, against), pooled in pairs.items()
    ]
