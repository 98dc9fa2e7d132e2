"""`disqualify`."""

from typing import Annotated

import typer

from harness.cli.common import Db, Json
from harness.cli.console import out, print_json
from harness.cli.tables import show_headline
from harness.lookup import open_store


def disqualify(
    id: Annotated[int, typer.Argument(metavar="ID", help="A submission's id, from `history`.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="What it did. Later agents read this.")],
    undo: Annotated[bool, typer.Option("--undo", help="Reinstate it. Both rulings stay on the record.")] = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Take a submission out of the ranking, on the record. Later agents of its line-up are told why."""
    from harness.results.history import describe
    from harness.results.rulings import rule, rulings
    from harness.store import queries

    with open_store(db) as store, store.write() as session:
        submission = queries.find_submission(session, id)
        rule(submission, reason, disqualified=not undo)
        description, record = describe(session, submission), rulings(submission)
    if as_json:
        print_json(description.to_json() | {"rulings": list(map(vars, record))})
        return
    show_headline(description.entry)
    out.print(
        "It counts again." if undo else "It is out of the ranking, and agents that start from now on are told why."
    )
