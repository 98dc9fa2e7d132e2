"""One line-up's agents, each starting when the last one's submissions are graded."""

from collections.abc import Callable
from itertools import takewhile

import yaml
from sqlalchemy import ColumnElement, exists, select
from sqlalchemy.orm import Session

from harness.agents.base import Ending
from harness.budget.caps import Caps
from harness.campaign.briefing import START_FOLDER, briefed
from harness.campaign.run import Run
from harness.campaign.workspace import read_journal
from harness.cancellation import CapReached, Stopped
from harness.store.columns import now
from harness.store.models import Agent, Lineup, Submission
from harness.store.queries import seen_by
from harness.store.specs import spec_of
from harness.store.states import PENDING, Status
from harness.store.transcripts import Transcript
from schemes.documents import parse_yaml
from schemes.overrides import overridden
from schemes.spec import COMPONENT_FILE

LONGEST_POLL_SECONDS = 0.5


class GaveUp(Exception):
    """Several agents in a row submitted nothing."""


def run_agents(run: Run, lineup: Lineup) -> None:
    """Ends only by raising why."""
    _plant_the_start(run, lineup)
    _wait(run, until=run.prepared.is_set)  # Nothing is paid for until the grader is known to work.
    while True:
        with run.store.read() as session:
            agent = session.scalar(select(Agent).filter_by(lineup_id=lineup.id, ending=None))
        if agent is None:
            _wait(run, until=lambda: not is_pending(run, seen_by(run.campaign_id, lineup.id)))
        with run.store.write() as session:
            _require_time(session, run, lineup)
            agent = agent or _hire(session, run, lineup)
        run.prepare_for(lineup.name)
        run.operator.say(f"{lineup.name}: agent {agent.number} is at work.")
        try:
            ending, why = _work(run, lineup, agent)
        finally:
            _record_the_journal(run, lineup, agent)
        Transcript(run.store, agent.id).append("ending", why or ending)
        with run.store.write() as session:
            row = session.get_one(Agent, agent.id)
            row.ending, row.ended_at = ending, now()
        run.operator.say(f"{lineup.name}: agent {agent.number} ended: {ending}. {why}".strip())


def _record_the_journal(run: Run, lineup: Lineup, agent: Agent) -> None:
    """The database outlives the workspace, and is what reviewers get."""
    if journal := read_journal(run.folder.workspace(lineup.id)):
        Transcript(run.store, agent.id).append("journal", journal)


def is_pending(run: Run, among: ColumnElement[bool]) -> bool:
    with run.store.read() as session:
        return bool(session.scalar(select(exists().where(among, Submission.status.in_(PENDING)))))


def _wait(run: Run, until: Callable[[], bool]) -> None:
    pause = 0.01
    while not until():
        run.cancellation.sleep(pause := min(2 * pause, LONGEST_POLL_SECONDS))
    run.cancellation.check()


def _plant_the_start(run: Run, lineup: Lineup) -> None:
    """Only before the first agent: afterwards the workspace may hold links to anywhere."""
    start_from = run.plan.config.named_lineups()[lineup.name].agent.start_from
    with run.store.read() as session:
        untouched = not session.get_one(Lineup, lineup.id).agents
    if start_from and untouched:
        spec = spec_of(run.store, start_from)
        folder = run.folder.workspace(lineup.id) / START_FOLDER
        spec.write(folder)
        if spec.overrides and COMPONENT_FILE in spec.files:
            document = overridden(parse_yaml(spec.files[COMPONENT_FILE], spec.name), spec.overrides)
            (folder / COMPONENT_FILE).write_text(yaml.safe_dump(document, sort_keys=False))
        elif spec.overrides:
            (folder / "NOTES.md").write_text(f"Graded with these overrides: {dict(spec.overrides)!a}\n")


def _require_time(session: Session, run: Run, lineup: Lineup) -> None:
    for meter in Caps(session, run.campaign_id).meters(lineup.id):
        if not meter.left(session).seconds:
            raise CapReached(meter.scope, "time")


def _hire(session: Session, run: Run, lineup: Lineup) -> Agent:
    caps = Caps(session, run.campaign_id)
    for meter in caps.meters(lineup.id):
        if meter.left(session).submissions < 1:
            raise CapReached(meter.scope, "submissions")
    earlier = session.get_one(Lineup, lineup.id).agents
    counted = select(Submission.agent_id).filter_by(lineup_id=lineup.id).where(Submission.status != Status.FAULT)
    productive = set(session.scalars(counted))
    idle = len(list(takewhile(lambda agent: agent.id not in productive, reversed(earlier))))
    if idle >= (caps.rule(lineup.id, "idle_agents") or 1):
        raise GaveUp(f"{idle} agents in a row submitted nothing.")
    agent = Agent(lineup_id=lineup.id, number=len(earlier) + 1)
    session.add(agent)
    return agent


def _work(run: Run, lineup: Lineup, agent: Agent) -> tuple[Ending, str]:
    with run.cancellation.child() as cancellation:
        run.working[lineup.id] = agent.id, cancellation
        try:
            try:
                with briefed(run, lineup, agent, cancellation) as context:
                    ending = run.plan.agents[lineup.name].run(context)
            finally:
                # Cancelling closes the sandbox under the agent, so the errors that follow are not the cause.
                run.cancellation.check()
                cancellation.check()
            return ending, ""
        except CapReached as cap:
            if cap.scope != "agent":
                raise
            return Ending.OUT_OF_BUDGET, str(cap)
        finally:
            del run.working[lineup.id]
            cancellation.fire(Stopped("This agent's turn is over."))  # For its requests that are still being served.
