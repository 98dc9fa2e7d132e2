"""`diff`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.text import Text

from harness.cli.common import Db, Json
from harness.cli.console import out, print_json
from harness.cli.tables import plain, show_headline, table
from harness.lookup import endpoint, open_store, read_scheme
from harness.results.leaderboard import Entry, scored
from harness.text import inert

Scheme = Annotated[str, typer.Argument(help="A submission's id, a preset, a file or a folder.")]
_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def diff(a: Scheme, b: Scheme, db: Db = None, as_json: Json = False) -> None:
    """Show what changed from scheme A to scheme B and, between two submissions, how the results moved."""
    from harness.results.differences import differences

    changes = differences(read_scheme(a, db), read_scheme(b, db))
    old, new = _entry(a, db), _entry(b, db)
    comparable = bool(old and new and old.get("campaign") == new.get("campaign"))
    metrics = _moves(old, new) if old and new and comparable else {}
    if as_json:
        print_json({"a": old, "b": new, "metrics": metrics, "files": [asdict(change) for change in changes]})
        return
    for entry in filter(None, (old, new)):
        show_headline(entry)
    if old and new and not comparable:
        out.print("They belong to different campaigns, so their results do not compare.")
    if metrics:
        _show_moves(metrics)
    for change in changes:
        out.print(Text("\n") + plain(f"{change.path} ({change.kind})", "bold"))
        for line in change.lines:
            out.print(Text(inert(line), _STYLES.get(line[0], "")), soft_wrap=True)
        if change.note:
            out.print(change.note, style="dim")
    if not changes:
        out.print("\nThe two schemes have the same files and overrides.")


def _entry(scheme: str, db: str | None) -> Entry | None:
    """Only a bare id has results: with overrides it is another scheme."""
    id = scheme.removeprefix("#")
    if not (id.isascii() and id.isdecimal()) or (id == scheme and Path(id).exists()):
        return None
    if client := endpoint(db):
        return scored(client.ask(f"/submissions/{id}"))
    from harness.store import queries

    with open_store(db) as store, store.read() as session:
        submission = queries.find_submission(session, int(id))
        return scored(queries.describe(session, submission)) | {"campaign": submission.campaign_id}


def _moves(old: Entry, new: Entry) -> dict[str, Any]:
    before, after = (
        {name: entry[name] for name in ("robustness", "quality")} | entry["metrics"] for entry in (old, new)
    )
    return {
        name: {
            "a": first["value"],
            "b": second["value"],
            "change": second["value"] - first["value"],
            "beyond_noise": first["high"] < second["low"] or second["high"] < first["low"],
        }
        for name, first in before.items()
        if first and (second := after.get(name))
    }


def _show_moves(metrics: dict[str, Any]) -> None:
    moves = table("Metric, %", "A", "B", "Change", "95% intervals", right=(1, 2, 3))
    for name, move in metrics.items():
        figures = f"{move['a']:.1f}", f"{move['b']:.1f}", f"{move['change']:+.1f}"
        moves.add_row(plain(name), *figures, Text("apart") if move["beyond_noise"] else Text("overlap", "dim"))
    out.print()
    out.print(moves)
