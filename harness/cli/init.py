"""`init`: the example files, for an installation that has no checkout."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.common import Json
from harness.cli.console import out, print_json, say
from harness.cli.tables import table
from schemes.errors import unknown

EXAMPLES = Path(__file__).parents[1] / "examples"  # Each is a link into `configs`, and a copy in the wheel.


def init(
    name: Annotated[
        str | None, typer.Argument(help="An example, such as claude.yaml. By default all are listed.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a file of that name.")] = False,
    as_json: Json = False,
) -> None:
    """List the example files, or write one to the working folder."""
    from harness.export.destination import drafted

    examples = {file.name: file.read_text("utf-8") for file in sorted(EXAMPLES.glob("*.yaml"))}
    if name:
        wanted = f"{Path(name).stem.lower()}.yaml"
        if wanted not in examples:
            raise unknown("example", name, examples)
        examples = {wanted: examples[wanted].replace("configs/", "")}
        with drafted(Path(wanted), False, force) as draft:
            draft.write_text(examples[wanted], "utf-8")
    purposes = {file: text.partition("\n")[0].removeprefix("# ") for file, text in examples.items()}
    if as_json:
        print_json([{"name": file, "purpose": purpose} for file, purpose in purposes.items()])
    elif name:
        say(f"Wrote {wanted}. Its first lines say how to use it.")
    else:
        listing = table("Example", "What it is")
        for row in purposes.items():
            listing.add_row(*row)
        out.print(listing, "\n`automark init NAME` writes one here.")
