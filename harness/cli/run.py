"""`run` and `resume`."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cancellation import Stopped
from harness.cli.budget import read_report, report_rows, show_spending
from harness.cli.campaigns import chosen_campaign
from harness.cli.common import CampaignId, Db, Json
from harness.cli.console import out, print_json, progress_bars, say
from harness.cli.results import on_what_was_held_back, read_leaderboard
from harness.cli.tables import show_leaderboard
from harness.lookup import DEFAULT_DB, open_store

if TYPE_CHECKING:
    from harness.campaign import Operator, Outcome, Plan
    from harness.config.campaign import Config

ConfigFile = Annotated[Path | None, typer.Argument(metavar="[CONFIG]", help="A campaign file, in YAML.")]
AgentOption = Annotated[str | None, typer.Option(metavar="API[:MODEL]", help="One agent, in place of the file's.")]
ProfileOption = Annotated[str | None, typer.Option(help="quick, cpu, paper, held-out, or a YAML file.")]
Wait = Annotated[bool, typer.Option(help="At a dollar cap, wait for `budget set`. Otherwise exit, paused.")]


def run(
    config: ConfigFile = None,
    agent: AgentOption = None,
    profile: ProfileOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check everything, and show the most it can cost.")
    ] = False,
    wait: Wait = True,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Run a new campaign. With no file, it is the quick profile and the search agent, which costs nothing."""
    from harness import campaign
    from harness.config.campaign import read_config

    settings = read_config(config, agent, profile)
    if dry_run:
        from harness.cli.dry_run import rehearse

        rehearse(settings, config.parent if config else Path(), db or DEFAULT_DB, as_json)
        return
    plan = campaign.make_plan(settings)
    with _operating(wait) as operator:
        outcome = campaign.start(plan, db or DEFAULT_DB, operator, config)
    _conclude(outcome, db, as_json)


def resume(
    config: Annotated[
        Path | None,
        typer.Argument(metavar="[CONFIG]", help="The campaign's file again, to change caps, sandbox or GPUs."),
    ] = None,
    agent: AgentOption = None,
    profile: ProfileOption = None,
    campaign_id: CampaignId = None,
    wait: Wait = True,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Go on with a stopped, paused or killed campaign: the same agent, conversation and workspace."""
    from harness import campaign
    from harness.config.campaign import overridden, read_config

    def plan_for(recorded: Config, file: Path | None) -> Plan:
        settings = read_config(config, agent, profile) if config else overridden(recorded, agent, profile)
        if file and not config:
            say(
                f"{file} has changed, but the recorded settings apply. To use the file: automark resume {file}",
                "yellow",
            )
        return campaign.make_plan(settings, resuming=True)

    with open_store(db) as store, _operating(wait) as operator:
        with store.read() as session:
            chosen = chosen_campaign(session, campaign_id).id
        outcome = campaign.resume(store, chosen, plan_for, operator, config and config.parent)
    _conclude(outcome, db, as_json)


@contextmanager
def _operating(wait: bool) -> Iterator[Operator]:
    from harness.campaign import Operator

    earlier: dict[int, Callable[..., object] | int | None] = {}

    def restore() -> None:
        for number, handler in earlier.items():
            signal.signal(number, handler)

    def stop(number: int, frame: object) -> None:
        restore()  # So a second Ctrl-C ends the process at once, which loses no more than a crash would.
        operator.cancellation.fire(Stopped(f"Stopped by {signal.Signals(number).name}."))

    def catch_signals() -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # As `nohup` sets it.
                earlier[number] = signal.signal(number, stop)

    with progress_bars() as progress:
        operator = Operator(say, progress, wait_at_cap=wait, on_start=catch_signals)
        try:
            yield operator
        finally:
            restore()


def _conclude(outcome: Outcome, db: str | None, as_json: bool) -> None:
    report = read_report(db, outcome.campaign_id)
    places = read_leaderboard(db or DEFAULT_DB, outcome.campaign_id)
    advice = {
        "paused": " Raise it with `automark budget set`, then `automark resume`.",
        "stopped": " `automark resume` goes on from here.",
        "failed": " Nothing is lost: once the cause is mended, `automark resume` goes on from here.",
    }
    reason = "" if outcome.state == "failed" else f" {outcome.reason}"
    say(f"Campaign {outcome.campaign_id} has {outcome.state}.{reason}{advice.get(outcome.state, '')}", "bold")
    if as_json:
        print_json({"budget": report, "leaderboard": [place.to_json() for place in places]})
    else:
        out.print()
        show_spending(report_rows(report))
        out.print()
        show_leaderboard(places, on_what_was_held_back(places))
        say("`automark report` says what won, and how surely. `automark view` shows that and the rest.", "dim")
    if outcome.state == "failed":
        raise outcome.reason
