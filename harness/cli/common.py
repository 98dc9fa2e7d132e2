"""Options and arguments that several commands share."""

from typing import Annotated

import typer

from harness.lookup import DEFAULT_DB

Db = Annotated[
    str | None,
    typer.Option("--db", envvar="AUTOMARK_DB", help=f"An SQLite file or a PostgreSQL URL. By default {DEFAULT_DB}."),
]
Json = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
CampaignId = Annotated[int | None, typer.Option("--campaign", help="A campaign's number. By default the latest.")]
LineupName = Annotated[str | None, typer.Option("--lineup", metavar="NAME", help="One line-up of the campaign.")]
