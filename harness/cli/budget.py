"""`budget`, `budget set` and `stop`."""

import time
from typing import Annotated, Any

import typer

from harness.cli.campaigns import chosen_campaign
from harness.cli.common import CampaignId, Db, Json, LineupName
from harness.cli.console import out, print_json, say
from harness.cli.tables import plain, table
from harness.lookup import endpoint, open_store
from harness.text import inert
from schemes.errors import BadInput, Fault, unknown

STOP_SECONDS = 120
_FORMATS = {"submissions": "{:,}", "usd": "{:,.2f}", "tokens": "{:,}", "hours": "{:.2f}"}
budget = typer.Typer(help="Show spending against each cap, or change a cap.")


@budget.callback(invoke_without_command=True)
def show_budget(
    context: typer.Context, campaign: CampaignId = None, lineup: LineupName = None, db: Db = None, as_json: Json = False
) -> None:
    if context.invoked_subcommand:
        context.obj = {"campaign": campaign, "lineup": lineup, "db": db}  # They may be written before `set`.
        return
    if client := endpoint(db):
        report = client.ask("/budget")
        rows = {"You": report, "Your line-up": report["lineup"]}
    else:
        report = read_report(db, campaign)
        rows = report_rows(report)
        if lineup:
            if lineup not in report["lineups"]:
                raise unknown("line-up", lineup, report["lineups"])
            report = report["lineups"][lineup]
            rows = {lineup: report}
    if as_json:
        print_json(report)
        return
    show_spending(rows)
    for name, row in rows.items():
        for kind, purpose in (("reserved", "calls under way"), ("held", "grading")):
            if row["usd"][kind]:
                out.print(f"{inert(name)}: a further ${row['usd'][kind]:,.2f} is held for {purpose}.")
    for line in filter(None, [report.get("reason"), _activity(report)]):
        out.print(inert(line))
    for change in report.get("changes", []):
        out.print(
            inert(f"{change['at']}  {change['lineup'] or 'campaign'}: {change['cap']} set to {change['value']:,.12g}")
        )


def read_report(db: str | None, campaign: int | None) -> dict[str, Any]:
    from harness.budget.report import campaign_report

    with open_store(db) as store, store.read() as session:
        return campaign_report(session, chosen_campaign(session, campaign))


def report_rows(report: dict[str, Any]) -> dict[str, Any]:
    return {f"Campaign {report['campaign']}": report, **report["lineups"]}


def show_spending(rows: dict[str, Any]) -> None:
    spending = table("Spent / cap", "", "Submissions", "Dollars", "Tokens", "Hours", right=(2, 3, 4, 5))
    for name, row in rows.items():
        spending.add_row(
            plain(name), plain(row.get("state", "")), *(_of(row[cap], form) for cap, form in _FORMATS.items())
        )
    out.print(spending)


def _of(usage: dict[str, Any], form: str) -> str:
    figures = usage["spent"] - usage.get("reserved", 0), usage["limit"]
    return " / ".join(form.format(figure) for figure in figures if figure is not None)


def _activity(report: dict[str, Any]) -> str:
    return "Now: {task}, {done:,} of {total:,}".format(**report["activity"]) if report.get("activity") else ""


def _cap(help: str) -> Any:
    return typer.Option(help=help, rich_help_panel="Caps")


@budget.command("set")
def set_budget(
    context: typer.Context,
    submissions: Annotated[int | None, _cap("Submissions in all.")] = None,
    usd: Annotated[float | None, _cap("Dollars in all, paid attackers included.")] = None,
    tokens: Annotated[int | None, _cap("Tokens in all.")] = None,
    hours: Annotated[float | None, _cap("Running time in all.")] = None,
    first_agent_submissions: Annotated[int | None, _cap("Submissions of the first agent.")] = None,
    later_agent_submissions: Annotated[int | None, _cap("Submissions of each later agent.")] = None,
    agent_usd: Annotated[float | None, _cap("Dollars for each agent.")] = None,
    agent_tokens: Annotated[int | None, _cap("Tokens for each agent.")] = None,
    agent_hours: Annotated[float | None, _cap("Running time for each agent.")] = None,
    idle_agents: Annotated[int | None, _cap("Agents in a row that may submit nothing.")] = None,
    campaign: CampaignId = None,
    lineup: LineupName = None,
    db: Db = None,
) -> None:
    """Raise or lower caps of the campaign, or of one line-up. A running campaign obeys at once."""
    if endpoint(db):
        raise BadInput("Only the campaign's operator can change a cap.")
    from harness.budget.caps import set_caps
    from harness.config.campaign import BudgetSettings
    from harness.store.queries import find_lineup
    from schemes.documents import validate

    caps = {name: context.params[name] for name in BudgetSettings.model_fields if context.params[name] is not None}
    if not caps:
        raise BadInput("Name a cap to change, as in `automark budget set --usd 100`.")
    validate(BudgetSettings, caps, "budget set")
    db, lineup = context.obj["db"] or db, lineup or context.obj["lineup"]
    with open_store(db) as store, store.write() as session:
        found = chosen_campaign(session, campaign or context.obj["campaign"], live_first=True)
        # With one line-up there is one budget, whichever of the two the file or the operator names.
        owners = [find_lineup(found, lineup).id if lineup else None]
        for owner in [None, found.lineups[0].id] if len(found.lineups) == 1 else owners:
            set_caps(session, found.id, owner, caps, "budget set")
    report = read_report(db, found.id)
    show_spending(report_rows(report))
    for name in caps.keys() & _FORMATS.keys():
        lower = [
            each
            for each, usage in report["lineups"].items()
            if usage[name]["limit"] is not None and usage[name]["limit"] < caps[name]
        ]
        if lineup in lower:
            say(f"The campaign's own cap on {name} is lower, and still applies.", "yellow")
        elif lower and not lineup:
            say(f"Lower caps on {name} still apply to {', '.join(lower)}. Change those with --lineup.", "yellow")
    if report["state"] not in ("running", "paused") or not _folder(db, found.label).is_live():
        say("The campaign is not running. `automark resume` goes on under the new caps.")


def stop(campaign: CampaignId = None, db: Db = None) -> None:
    """End a running campaign cleanly, and wait until it has. `resume` goes on from there."""
    from harness.store import queries

    with open_store(db) as store:
        with store.write() as session:
            found = chosen_campaign(session, campaign, live_first=True)
            folder = _folder(db, found.label)

            def is_live() -> bool:
                if folder.path.is_dir():
                    return folder.is_live()
                with store.read() as later:  # It runs on another machine, so only its heartbeat tells.
                    return queries.is_live(queries.find_campaign(later, found.id))

            found.stop_requested = was_live = is_live()
        deadline = time.monotonic() + STOP_SECONDS
        while is_live():
            if time.monotonic() > deadline:
                raise Fault(f"Campaign {found.id} has not stopped. It is safe to kill its process, and resume later.")
            time.sleep(0.1)
    say(f"Campaign {found.id} has stopped." if was_live else f"Campaign {found.id} is not running.")


def _folder(db: str | None, label: str) -> Any:
    from harness.store.folder import Folder

    with open_store(db) as store:
        return Folder(store, label)
