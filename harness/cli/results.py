"""`leaderboard`, `history` and `show`. In an agent's sandbox they ask the endpoint, and elsewhere the database."""

from typing import TYPE_CHECKING, Annotated

import typer

from evaluator.metrics import ROBUSTNESS
from evaluator.results import summarise
from harness.cli.campaigns import chosen_campaign
from harness.cli.common import CampaignId, Db, Json, LineupName
from harness.cli.console import out, print_json
from harness.cli.tables import show_headline, show_history, show_leaderboard, show_section, show_verdict
from harness.cli.verdicts import show_stage
from harness.lookup import endpoint, open_store, read_scheme
from harness.results.entries import Description, Entry
from harness.results.places import Place
from harness.results.sentences import on_a_further_evaluation
from harness.store.states import Role
from harness.text import inert

if TYPE_CHECKING:
    from harness.results.review import Review

MOST_SHOWN_BYTES = 200_000  # Of one file.


def leaderboard(campaign: CampaignId = None, lineup: LineupName = None, db: Db = None, as_json: Json = False) -> None:
    """Rank the evaluated schemes, with intervals and the Pareto front."""
    places = read_leaderboard(db, campaign, lineup)
    if as_json:
        print_json([place.to_json() for place in places])
    else:
        show_leaderboard(places, on_what_was_held_back(places))


def history(campaign: CampaignId = None, lineup: LineupName = None, db: Db = None, as_json: Json = False) -> None:
    """List every baseline and submission, oldest first."""
    entries = _read_history(db, campaign, lineup)
    if as_json:
        print_json([entry.to_json() for entry in entries])
    else:
        show_history(entries)


def show(
    id: Annotated[int, typer.Argument(metavar="ID", help="A submission's id, from `history`.")],
    wait: Annotated[bool, typer.Option("--wait", help="In an agent's sandbox: wait until it is graded.")] = False,
    transcript: Annotated[bool, typer.Option("--transcript", help="Add all that its author saw and did.")] = False,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Show one submission: its verdict, metrics, notes, validity argument and code."""
    found, steps = None, None
    if client := endpoint(db):
        description = Description.from_json(client.verdict(id) if wait else client.ask(f"/submissions/{id}"))
    else:
        from harness.results.review import review
        from harness.store.queries import find_submission
        from harness.store.transcripts import read_steps

        with open_store(db) as store, store.read() as session:
            submission = find_submission(session, id)
            found = review(session, submission)
            description = found.description
            steps = read_steps(session, submission.agent_id) if transcript and submission.agent_id else None
    if as_json:
        more = {} if steps is None else {"transcript": [step._asdict() for step in steps]}
        print_json((found or description).to_json() | more)
        return
    # An agent gets no evidence, and the variants of an ablation have none.
    if found and description.entry.role != Role.ABLATION:
        _show_evidence(found)
    else:
        show_verdict(description.entry)
    show_section("Notes", description.notes)
    show_section("Validity argument", description.validity)
    show_section("Overrides", "\n".join(f"{name}={value}" for name, value in description.overrides.items()))
    for path, content in read_scheme(f"#{id}", db).files.items():
        is_asset = not path.endswith((".py", ".yaml"))  # An agent can read those under /history.
        is_text = len(content) <= MOST_SHOWN_BYTES and b"\0" not in content and not (client and is_asset)
        show_section(
            path, content.decode(errors="backslashreplace") if is_text else f"{len(content):,} bytes, not shown"
        )
    for step in steps or []:
        show_section(step.kind + (f" (${step.usd:.4f})" if step.usd else ""), step.text)
    out.print()


def read_leaderboard(db: str | None, campaign: int | None, lineup: str | None = None) -> list[Place]:
    """The places of a campaign's evaluated schemes, or of those that one line-up sees."""
    if client := endpoint(db):
        return list(map(Place.from_json, client.ask("/leaderboard")))
    from harness.results.leaderboard import Leaderboard
    from harness.results.review import paired_history
    from harness.store.queries import submissions_of

    with open_store(db) as store, store.read() as session:
        return Leaderboard(paired_history(session, submissions_of(chosen_campaign(session, campaign), lineup))).places()


def on_what_was_held_back(places: list[Place]) -> list[str]:
    """Whether the lead survives those attacks. In an agent's sandbox no place has such figures."""
    if not any(place.entry.held_back for place in places):
        return []
    from harness.results.conclusion import on_held_back_attacks

    return list(on_held_back_attacks([place.entry for place in places if place.rank]))


def _read_history(db: str | None, campaign: int | None, lineup: str | None) -> list[Entry]:
    if client := endpoint(db):
        return list(map(Entry.from_json, client.ask("/history")))
    from harness.results.history import history
    from harness.store.queries import submissions_of

    with open_store(db) as store, store.read() as session:
        return history(session, submissions_of(chosen_campaign(session, campaign), lineup))


def _show_evidence(found: Review) -> None:
    entry = found.description.entry
    show_headline(entry)
    for stage in found.stages:
        title = f"Stage {stage.name}: {stage.outcome}, in {stage.seconds:,.0f} s"
        if stage.fault:
            show_section(title, stage.fault)
        elif stage.name in ("verify", "evaluate"):
            result = stage.result
            if run := result.run:
                title += f", on the profile {stage.profile} with {run['model']} and seed {run['seed']}"
            out.print(f"\n{inert(title)}", style="bold")
            show_stage(inert(entry.name, one_line=True), result)
            if run and result.results:
                out.print(
                    on_a_further_evaluation(entry.generated.robustness, summarise(ROBUSTNESS, result.results.values()))
                )
