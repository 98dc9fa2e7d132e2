"""`export`."""

import sys
from contextlib import redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.campaigns import chosen_campaign
from harness.cli.common import CampaignId, Db, Json
from harness.cli.console import print_json, progress_bars, say
from harness.lookup import open_store
from schemes.errors import BadInput


class Format(StrEnum):
    CSV = "csv"
    JSON = "json"
    SITE = "site"


def export(
    path: Annotated[Path | None, typer.Argument(help="A file, or a new folder. By default standard output.")] = None,
    format: Annotated[
        Format | None,
        typer.Option(case_sensitive=False, help="`site` is the whole viewer. By default PATH's ending, else csv."),
    ] = None,
    submission: Annotated[
        int | None, typer.Option(metavar="ID", help="Write one submission's code, notes and evidence to a folder.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace PATH, if it is a file.")] = False,
    campaign: CampaignId = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Write the results as CSV or JSON, one submission's files, or the viewer as a static site."""
    from harness.export import records
    from harness.export.destination import drafted

    if as_json and format not in (None, Format.JSON):
        raise BadInput(f"--json and --format {format} ask for different things. Give one.")
    if submission is not None and (format or as_json or campaign):
        raise BadInput("--submission writes a folder of files, so it takes no --format, --json or --campaign.")
    if format == Format.SITE and campaign:
        raise BadInput("A site holds every campaign of the database, so it takes no --campaign.")
    if submission is not None or format == Format.SITE:
        _export_folder(path, submission, db)
        return
    format = Format.JSON if as_json else format or _format_of(path)
    with open_store(db) as store, store.read() as session:
        results = records.read_campaign(session, chosen_campaign(session, campaign))

    def write() -> None:
        if format == Format.JSON:
            print_json(results.to_json())
        else:
            sys.stdout.write(results.to_csv())

    if path is None:
        write()
        return
    encoding = "utf-8-sig" if format == Format.CSV else "utf-8"  # Without the mark, Excel assumes another encoding.
    with (
        drafted(path, False, force) as draft,
        draft.open("w", encoding=encoding, newline="") as file,
        redirect_stdout(file),
    ):
        write()
    say(f"Wrote {len(results.submissions):,} submissions to {path}.")


def _format_of(path: Path | None) -> Format:
    ending = path.suffix.lower().removeprefix(".") if path else "csv"
    if ending not in (Format.CSV, Format.JSON):
        raise BadInput(f"{path} ends in neither .csv nor .json. Give --format csv, json or site, or --submission ID.")
    return Format(ending)


def _export_folder(path: Path | None, submission: int | None, db: str | None) -> None:
    from harness.export.destination import drafted
    from harness.export.records import write_submission

    if path is None:
        raise BadInput("This export is a folder. Give its path, as in `automark export review --format site`.")
    with open_store(db) as store, drafted(path, folder=True) as draft:
        if submission is not None:
            write_submission(store, submission, draft)
            done = f"Wrote submission {submission} to {path}."
        else:
            from harness.export.site import write_site

            with progress_bars() as progress:
                done = f"Wrote {write_site(store, draft, progress):,} pages. Open {path / 'index.html'}."
    say(done)
