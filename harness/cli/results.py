"""`leaderboard`, `history` and `show`. In an agent's sandbox they ask the endpoint, and elsewhere the database."""

from typing import Annotated

import typer

from harness.cli.common import CampaignId, Db, Json, LineupName
from harness.cli.console import out, print_json
from harness.cli.tables import show_headline, show_history, show_leaderboard, show_section, show_verdict
from harness.cli.verdicts import show_checks, show_metrics
from harness.lookup import endpoint, open_store, read_scheme
from harness.results import leaderboard as ranking
from harness.text import inert

MOST_SHOWN_BYTES = 200_000  # Of one file.


def leaderboard(campaign: CampaignId = None, lineup: LineupName = None, db: Db = None, as_json: Json = False) -> None:
    """Rank the evaluated schemes, with intervals and the Pareto front."""
    (print_json if as_json else show_leaderboard)(ranking.leaderboard(read_history(db, campaign, lineup)))


def history(campaign: CampaignId = None, lineup: LineupName = None, db: Db = None, as_json: Json = False) -> None:
    """List every baseline and submission, oldest first."""
    (print_json if as_json else show_history)(read_history(db, campaign, lineup))


def show(
    id: Annotated[int, typer.Argument(metavar="ID", help="A submission's id, from `history`.")],
    wait: Annotated[bool, typer.Option("--wait", help="In an agent's sandbox: wait until it is graded.")] = False,
    transcript: Annotated[bool, typer.Option("--transcript", help="Add all that its author saw and did.")] = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Show one submission: its verdict, metrics, notes, validity argument and code."""
    if client := endpoint(db):
        entry = client.verdict(id) if wait else client.ask(f"/submissions/{id}")
    else:
        from harness.store import queries

        with open_store(db) as store, store.read() as session:
            submission = queries.find_submission(session, id)
            entry = queries.review(session, submission)
            if transcript and submission.agent_id:
                entry["transcript"] = queries.steps(session, submission.agent_id)
    if as_json:
        print_json(entry)
        return
    # An agent gets no evidence, and the variants of an ablation have none.
    (_show_evidence if "stages" in entry and entry["role"] != "ablation" else show_verdict)(entry)
    show_section("Notes", entry["notes"])
    show_section("Validity argument", entry["validity"])
    show_section("Overrides", "\n".join(f"{name}={value}" for name, value in entry["overrides"].items()))
    for path, content in read_scheme(f"#{id}", db).files.items():
        is_text = len(content) <= MOST_SHOWN_BYTES and b"\0" not in content
        show_section(
            path, content.decode(errors="backslashreplace") if is_text else f"{len(content):,} bytes, not shown"
        )
    for step in entry.get("transcript", []):
        show_section(step["kind"] + (f" (${step['usd']:.4f})" if step["usd"] else ""), step["text"])
    out.print()


def _show_evidence(entry: ranking.Entry) -> None:
    show_headline(entry)
    for stage in entry["stages"]:
        title, detail = f"Stage {stage['name']}: {stage['outcome']}, in {stage['seconds']:,.0f} s", stage["detail"]
        if stage["outcome"] == "fault":
            show_section(title, detail["fault"])
        elif stage["name"] != "smoke":
            if run := detail.get("run"):  # From `automark evaluate ID`.
                title += f", on the profile {stage['profile']} with {run['model']} and seed {run['seed']}"
            out.print(f"\n{inert(title)}", style="bold")
            if stage["metrics"]:
                show_metrics(stage["metrics"], detail)
            show_checks(inert(entry["name"], one_line=True), detail)


def read_history(db: str | None, campaign: int | None, lineup: str | None = None) -> list[ranking.Entry]:
    if client := endpoint(db):
        return client.ask("/history")
    from harness.store import queries

    with open_store(db) as store, store.read() as session:
        found = queries.find_campaign(session, campaign)
        lineup_id = queries.find_lineup(found, lineup).id if lineup else None
        return queries.history(session, queries.seen_by(found.id, lineup_id))
