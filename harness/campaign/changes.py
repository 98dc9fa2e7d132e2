"""What `resume` does with each setting that differs from the recorded one: it applies it, or refuses to go on."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from sqlalchemy.orm import Session

from harness.budget.caps import set_caps
from harness.campaign.plan import Limits, Plan, first_caps, read_brief
from harness.config.campaign import Config
from harness.store.models import Campaign
from schemes.errors import BadInput


def require_the_same_experiment(campaign: Campaign, recorded: Config, given: Config, folder: Path | None) -> None:
    """`folder` is that of the campaign file, if one was given again."""

    def agents(config: Config) -> dict[str, Any]:
        fixed = {"api", "model", "effort", "price", "start_from"}
        return {name: each.agent.model_dump(include=fixed) for name, each in config.named_lineups().items()}

    if agents(recorded) != agents(given) or recorded.baselines != given.baselines:
        raise BadInput(
            "The baselines, the line-ups, or an agent's api, model, effort, price or start differ from those that this "
            "campaign began with. Restore them, or start a new campaign."
        )
    if recorded.aim != given.aim:
        raise BadInput("The objective differs from the one that this campaign's agents were given. Restore it.")
    for lineup in campaign.lineups:
        if folder and read_brief(given.named_lineups()[lineup.name], folder) != lineup.brief:
            raise BadInput(
                f"The brief of {lineup.name} differs from the one that its agents have read. Restore it, and give the "
                "new directions with `automark steer TEXT`."
            )


def changed_caps(plan: Plan, recorded: Config) -> Iterator[tuple[str | None, Limits]]:
    """The caps that the file now sets otherwise: by line-up, and the campaign's own under None."""
    before = first_caps(replace(plan, config=recorded))
    for owner, caps in first_caps(plan).items():
        if removed := sorted(before[owner].keys() - caps.keys()):
            raise BadInput(f"The file no longer has the cap `{removed[0]}`. A cap can be changed, but not removed.")
        if changed := {name: value for name, value in caps.items() if before[owner].get(name) != value}:
            yield owner, changed


def apply_caps(session: Session, campaign: Campaign, changes: dict[str | None, Limits]) -> None:
    ids = {lineup.name: lineup.id for lineup in campaign.lineups}
    for owner, caps in changes.items():
        set_caps(session, campaign.id, ids[owner] if owner else None, caps, "budget set")
