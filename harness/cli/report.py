"""`report`."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from harness.cli.campaigns import chosen_campaign
from harness.cli.common import CampaignId, Db, Json
from harness.cli.console import print_json, say
from harness.lookup import open_store
from schemes.errors import BadInput


def report(
    path: Annotated[
        Path | None, typer.Argument(help="A .md file, which gets its picture beside it. By default standard output.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace PATH and its picture.")] = False,
    campaign: CampaignId = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Write one page on a campaign: what won and how surely, each idea, the agents' reports and the cost."""
    from harness.export.destination import drafted
    from harness.results.leaderboard import Leaderboard
    from harness.results.review import paired_history
    from harness.store.queries import seen_by
    from harness.viewer.front import front_chart
    from harness.viewer.marks import colours
    from harness.viewer.report import PICTURE, write_report

    if path and path.suffix.lower() != ".md":
        raise BadInput(f"The report is Markdown, so its name must end in .md, not {path.name}.")
    with open_store(db) as store, store.read() as session:
        found = chosen_campaign(session, campaign)
        if found.kind != "campaign":
            raise BadInput(f"Number {found.id} is an {found.kind}, not a campaign.")
        board = Leaderboard(entries := paired_history(session, seen_by(found.id)))
        text = write_report(session, found, entries, board, store.file.name if store.file else "")
        drawing = front_chart(board, colours(found), lambda *_: "").standalone() if board.front else ""
    picture = path and path.with_name(f"{path.stem}-front.svg")
    # A picture that is nowhere on disk travels inside the page.
    address = quote(picture.name) if picture else f"data:image/svg+xml,{quote(drawing)}"
    if drawing:
        on_screen = sys.stdout.isatty() and not (path or as_json)
        image = "(Name a file to get the picture too.)" if on_screen else f"![The Pareto front]({address})"
        text = text.replace(f"\n{PICTURE}\n", f"\n{image}\n", 1)
    if path and picture:
        with ExitStack() as drafts:
            for target, content in {path: text, picture: drawing}.items():
                if content:
                    drafts.enter_context(drafted(target, False, force)).write_text(content, "utf-8")
        say(f"Wrote {path}{f' and {picture}' * bool(drawing)}.")
    if as_json:
        print_json({"campaign": found.id, "markdown": text})
    elif not path:
        print(text, end="")
