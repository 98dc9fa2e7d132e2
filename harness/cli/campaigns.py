"""Picks the campaign that a command acts on, and names those that it leaves alone."""

from typing import TYPE_CHECKING

from harness.cli.console import say

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

    from harness.store.models import Campaign

_MOST_NAMED = 8


def chosen_campaign(session: Session, id: int | None, live_first: bool = False) -> Campaign:
    """The campaign with that number, or by default the latest. With `live_first`, it is the latest that is running."""
    from harness.store.queries import campaigns, find_campaign, is_live, state_of

    if id is not None:
        return find_campaign(session, id)
    every = campaigns(session)
    live = [own.id for own in every if live_first and is_live(own)]
    found = find_campaign(session, max(live, default=None))
    if others := sorted((own for own in every if own is not found), key=lambda own: (not is_live(own), -own.id)):
        named = ", ".join(f"{own.id} ({state_of(own)})" for own in others[:_MOST_NAMED])
        more = f" and {len(others) - _MOST_NAMED} more" * (len(others) > _MOST_NAMED)
        say(f"This is for campaign {found.id}. Give --campaign for {named}{more}.", "dim")
    return found
