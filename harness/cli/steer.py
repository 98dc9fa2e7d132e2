"""`steer`."""

from typing import Annotated

import typer

from harness.cli.campaigns import chosen_campaign
from harness.cli.common import CampaignId, Db, LineupName
from harness.cli.console import say
from harness.lookup import open_store
from schemes.errors import BadInput


def steer(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="What the agents should do from now on.")],
    lineup: LineupName = None,
    campaign: CampaignId = None,
    db: Db = None,
) -> None:
    """Give a direction to the agent at work and to all later ones, on the record. By default every line-up gets it."""
    from harness.store.directions import direct
    from harness.store.queries import find_lineup, is_live

    with open_store(db) as store, store.write() as session:
        found = chosen_campaign(session, campaign, live_first=True)
        named = [find_lineup(found, lineup)] if lineup else found.lineups
        if not (readers := [own for own in named if own.settings.get("api") != "search"]):
            raise BadInput("The search agent reads no directions. Steer a line-up that has a language model.")
        for reader in readers:
            direct(reader, text)
        when = "before its next step" if is_live(found) else "once the campaign is resumed"
        say(f"Recorded for {', '.join(own.name for own in readers)}. The agent at work reads it {when}.")
