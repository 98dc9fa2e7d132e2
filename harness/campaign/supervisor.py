"""Starts the grader's and the line-ups' threads, keeps the clocks, obeys `stop`, and records how it all ended."""

import threading
import time
from collections.abc import Callable
from functools import partial

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from harness.budget.caps import Caps
from harness.campaign.queue import grade_until_cancelled
from harness.campaign.rematch import hold_rematch
from harness.campaign.run import Run
from harness.campaign.succession import GaveUp, is_pending, run_agents
from harness.cancellation import CapReached, Paused, Stopped
from harness.store.columns import now
from harness.store.models import Campaign, CapChange, Lineup
from harness.store.queries import seen_by
from harness.store.states import State

BEAT_SECONDS = 0.25
GRACE_SECONDS = 20  # For threads to wind up. Whatever they have not saved by then is redone on resuming.
_GRAVITY = [State.FINISHED, State.PAUSED, State.STOPPED, State.FAILED]


class _Task(threading.Thread):
    """Work that ends by raising why."""

    def __init__(self, work: Callable[[], None], ended: threading.Event) -> None:
        super().__init__(daemon=True)
        self._work, self._ended = work, ended
        self.reason: Exception | None = None
        self.start()

    def run(self) -> None:
        try:
            self._work()
        except Exception as reason:
            self.reason = reason
            self._ended.set()


class _AllDone(Stopped):
    """Tells the grader that no more will come."""


def state_after(reason: Exception) -> State:
    if isinstance(reason, CapReached | GaveUp | _AllDone):
        return State.FINISHED
    return {Paused: State.PAUSED, Stopped: State.STOPPED}.get(type(reason), State.FAILED)  # type: ignore[arg-type]


class Supervisor:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._lineups: dict[int, _Task] = {}
        self._rematch: _Task | None = None
        self._last_beat = time.monotonic()
        self._last_cap_change = 0
        self._a_task_ended = threading.Event()

    def supervise(self) -> Exception:
        """Return why the campaign ended."""
        run = self._run
        grader = _Task(partial(grade_until_cancelled, run), self._a_task_ended)
        try:
            while not run.cancellation.reason:
                with run.store.write() as session:
                    self._beat(session)
                self._a_task_ended.wait(BEAT_SECONDS)
                self._a_task_ended.clear()
                if grader.reason:
                    run.cancellation.fire(grader.reason)
                elif all(task.reason for task in self._lineups.values()) and not self._grading():
                    self._rematch = self._rematch or _Task(self._conclude, self._a_task_ended)
                    if self._rematch.reason:
                        run.cancellation.fire(self._rematch.reason)
        except Exception as error:
            run.cancellation.fire(error)
        deadline = time.monotonic() + GRACE_SECONDS
        for task in filter(None, (*self._lineups.values(), grader, self._rematch)):
            task.join(max(0, deadline - time.monotonic()))
        return self._record_the_end()

    def _conclude(self) -> None:
        """Ends by raising why."""
        if all(task.reason and state_after(task.reason) == State.FINISHED for task in self._lineups.values()):
            hold_rematch(self._run)
        raise _AllDone

    def _grading(self) -> bool:
        return is_pending(self._run, seen_by(self._run.campaign_id))

    def _beat(self, session: Session) -> None:
        run = self._run
        campaign = session.get_one(Campaign, run.campaign_id)
        elapsed, self._last_beat = time.monotonic() - self._last_beat, time.monotonic()
        campaign.heartbeat_at, campaign.activity = now(), run.activity
        if campaign.stop_requested:
            run.cancellation.fire(Stopped("Stopped by `automark stop`."))
        self._start_lineups(session, campaign)
        caps = Caps(session, campaign.id)
        for lineup in campaign.lineups:
            self._follow(lineup)
            if lineup.state == State.RUNNING and (at_work := run.working.get(lineup.id)):
                agent_id, cancellation = at_work
                for meter in list(caps.meters(lineup.id, agent_id))[:2]:
                    meter.row.seconds += elapsed
                    if meter.row.seconds >= meter.limit("hours") * 3600:
                        cancellation.fire(CapReached(meter.scope, "time"))
        pause = self._pause(None) or next((each.reason for each in campaign.lineups if each.state == State.PAUSED), "")
        busy = any(each.state == State.RUNNING for each in campaign.lineups)
        campaign.state, campaign.reason = (State.PAUSED, pause) if pause and not busy else (State.RUNNING, "")
        if campaign.state == State.RUNNING:
            campaign.seconds += elapsed
            if campaign.seconds >= next(caps.meters()).limit("hours") * 3600:
                run.cancellation.fire(CapReached("campaign", "time"))

    def _start_lineups(self, session: Session, campaign: Campaign) -> None:
        """At first, and whenever a cap changes: a line-up that had finished may now have room."""
        if self._rematch:  # Room that comes this late waits for a `resume`.
            return
        latest = session.scalar(select(func.max(CapChange.id)).filter_by(campaign_id=campaign.id)) or 0
        changed, self._last_cap_change = latest != self._last_cap_change, latest
        for lineup in campaign.lineups:
            task = self._lineups.get(lineup.id)
            if task is None or (changed and task.reason and state_after(task.reason) != State.FAILED):
                # A copy, since a row belongs to its session's thread.
                own = Lineup(id=lineup.id, name=lineup.name, brief=lineup.brief)
                self._lineups[lineup.id] = _Task(partial(run_agents, self._run, own), self._a_task_ended)

    def _follow(self, lineup: Lineup) -> None:
        """Bring a line-up's row up to date with its thread."""
        ended, pause = self._lineups[lineup.id].reason, self._pause(lineup.id) or self._pause(None)
        state = state_after(ended) if ended else State.PAUSED if pause else State.RUNNING
        reason = str(ended or pause)
        if state != lineup.state and not self._run.cancellation.reason:
            hint = " It goes on when the cap is raised with `automark budget set`." if pause and not ended else ""
            if state != State.RUNNING or lineup.state == State.PAUSED:
                self._run.operator.say(f"{lineup.name}: {state}. {reason}{hint}".strip())
        lineup.state, lineup.reason = state, reason
        lineup.ended_at = (lineup.ended_at or now()) if ended else None

    def _pause(self, lineup_id: int | None) -> str:
        return next(iter(self._run.pauses[lineup_id].copy().values()), "")

    def _record_the_end(self) -> Exception:
        run = self._run
        assert run.cancellation.reason
        reasons = {id: task.reason or run.cancellation.reason for id, task in self._lineups.items()}
        overall = [] if isinstance(run.cancellation.reason, _AllDone) else [run.cancellation.reason]
        gravest = max([*overall, *reasons.values()], key=lambda reason: _GRAVITY.index(state_after(reason)))
        with run.store.write() as session:
            campaign = session.get_one(Campaign, run.campaign_id)
            campaign.activity, campaign.stop_requested = None, False
            rows: list[Campaign | Lineup] = [campaign, *campaign.lineups]
            for row in rows:
                reason = gravest if row is campaign else reasons.get(row.id, gravest)
                row.state, row.reason, row.ended_at = state_after(reason), str(reason), row.ended_at or now()
        return gravest
