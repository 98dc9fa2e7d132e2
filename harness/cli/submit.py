"""`submit`, for an agent in its sandbox."""

from typing import Annotated

import typer

from harness.cli.common import Json
from harness.cli.console import out, print_json, say
from harness.cli.tables import show_verdict
from harness.lookup import endpoint
from harness.results.entries import Entry
from harness.store.states import Status
from harness.text import inert
from schemes.errors import BadInput

_EXIT_STATUS = {Status.REJECTED: 1, Status.CRASHED: 1, Status.FAULT: 3}


def submit(
    path: Annotated[str, typer.Argument(metavar="PATH", help="A .py or .yaml file, or a folder with scheme.py.")],
    notes: Annotated[
        str | None, typer.Option(help="What it is and why: text, or a .md or .txt file. By default NOTES.md.")
    ] = None,
    validity: Annotated[
        str | None, typer.Option(help="Why it is distortion-free and sound, likewise. By default VALIDITY.md.")
    ] = None,
    wait: Annotated[bool, typer.Option(help="Wait for the verdict.")] = True,
    as_json: Json = False,
) -> None:
    """Submit a scheme for private grading. A duplicate or a failed smoke check uses no budget."""
    from harness.endpoint.archive import gather, pack

    if not (client := endpoint()):
        raise BadInput("`submit` works only in an agent's sandbox. Grade a scheme here with `verify` and `evaluate`.")
    receipt = client.ask("/submit", pack(gather(path, notes, validity)))
    if "id" not in receipt:
        if as_json:
            print_json(receipt)
        else:
            out.print(
                f"The public smoke check failed, which used no budget.\n{inert(receipt['message'])}", soft_wrap=True
            )
        raise typer.Exit(1)
    id, is_duplicate = receipt["id"], receipt["outcome"] == "duplicate"
    if is_duplicate:
        say(f"This is a duplicate of #{id}, so it used no budget.")
    else:
        say(f"Queued as #{id}. It is graded even if this command ends; `automark show {id} --wait` gives the verdict.")
    entry = client.verdict(id) if wait else client.ask(f"/submissions/{id}")
    if as_json:
        print_json(receipt | entry)
    else:
        show_verdict(Entry.from_json(entry))
    raise typer.Exit(2 if is_duplicate else _EXIT_STATUS.get(entry["status"], 0))
