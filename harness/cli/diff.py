"""`diff`."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

import typer
from rich.text import Text

from evaluator.results import Estimate
from harness.cli.common import Db, Json
from harness.cli.console import out, print_json
from harness.cli.tables import plain, show_headline, table
from harness.lookup import endpoint, open_store, read_scheme, submission_id
from harness.results.entries import Description, alike
from harness.text import inert

Scheme = Annotated[str, typer.Argument(help="A submission's id, a preset, a file or a folder.")]
_STYLES = {"+": "green", "-": "red", "@": "cyan"}


@dataclass(frozen=True)
class _Submitted:
    description: Description
    campaign: int | None  # An agent sees only one, and is not told its number.

    def to_json(self) -> dict[str, Any]:
        campaign = {"campaign": self.campaign} if self.campaign else {}
        return self.description.to_json() | self.description.entry.summaries_json() | campaign


@dataclass(frozen=True)
class _Move:
    name: str
    a: float
    b: float
    change: Estimate
    method: str

    def to_json(self) -> dict[str, Any]:
        change, low, high = self.change
        paired = {"change": change, "low": low, "high": high, "beyond_noise": self.change.excludes_zero}
        return {"a": self.a, "b": self.b, "method": self.method} | paired


def diff(a: Scheme, b: Scheme, db: Db = None, as_json: Json = False) -> None:
    """Show what changed from scheme A to scheme B and, between two submissions, how the results moved."""
    from harness.results.differences import differences

    changes = differences(read_scheme(a, db), read_scheme(b, db))
    old, new = _submitted(a, db), _submitted(b, db)
    moves = _moves(old, new, db) if old and new else []
    if as_json:
        sides = {"a": old and old.to_json(), "b": new and new.to_json()}
        metrics = {move.name: move.to_json() for move in moves}
        print_json(sides | {"metrics": metrics, "files": [asdict(change) for change in changes]})
        return
    for side in filter(None, (old, new)):
        show_headline(side.description.entry)
    if old and new and old.campaign != new.campaign:
        out.print("They belong to different campaigns, so their results do not compare.")
    if moves:
        _show_moves(moves)
    for change in changes:
        out.print(Text("\n") + plain(f"{change.path} ({change.kind})", "bold"))
        for line in change.lines:
            out.print(Text(inert(line), _STYLES.get(line[0], "")), soft_wrap=True)
        if change.note:
            out.print(change.note, style="dim")
    if not changes:
        out.print("\nThe two schemes have the same files and overrides.")


def _submitted(scheme: str, db: str | None) -> _Submitted | None:
    """Only a bare id has results: with overrides it is another scheme."""
    if (id := submission_id(scheme)) is None:
        return None
    if client := endpoint(db):
        return _Submitted(Description.from_json(client.ask(f"/submissions/{id}")), None)
    from harness.results.history import describe
    from harness.store.queries import find_submission

    with open_store(db) as store, store.read() as session:
        submission = find_submission(session, id)
        return _Submitted(describe(session, submission), submission.campaign_id)


def _moves(old: _Submitted, new: _Submitted, db: str | None) -> list[_Move]:
    before, after = alike([old.description.entry, new.description.entry])
    if client := endpoint(db):
        changes = {name: Estimate(*own) for name, own in client.ask(f"/changes/{before.id}/{after.id}").items()}
    else:
        from harness.results.review import result_changes
        from harness.store.queries import find_submission

        with open_store(db) as store, store.read() as session:
            changes = result_changes(session, find_submission(session, before.id), find_submission(session, after.id))
    return [
        _Move(first.metric.name, first.value, second.value, changes[first.metric.name], first.method)
        for first in before.all_results
        if first.metric.name in changes and (second := after.result(first.metric))
    ]


def _show_moves(moves: list[_Move]) -> None:
    listing = table("Metric, %", "A", "B", "Change", "95% interval", "", "Method", right=(1, 2, 3, 4))
    for move in moves:
        change, low, high = move.change
        figures = f"{move.a:.1f}", f"{move.b:.1f}", f"{change:+z.1f}", f"{low:+z.1f} to {high:+z.1f}"
        verdict = Text("clear") if move.change.excludes_zero else Text("within the noise", "dim")
        listing.add_row(plain(move.name), *figures, verdict, Text(move.method, "dim"))
    out.print()
    out.print(listing)
