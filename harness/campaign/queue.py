"""Grades submissions, oldest first. The queue is the database, and each stage is saved as it ends."""

import math
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from harness.campaign.run import Run
from harness.cancellation import Interrupted
from harness.grading import StageResult
from harness.results.leaderboard import one_line
from harness.results.rows import stage_row
from harness.store.models import Grading, Stage, Submission
from harness.store.queries import history
from harness.store.specs import spec_of
from harness.store.states import PENDING, Role, Status
from schemes.errors import Fault
from schemes.spec import SchemeSpec

ATTEMPTS = 2  # At a stage that meets a fault.
MOST_FAULTS_IN_A_ROW = 3  # Of submissions. One may be a scheme that trips the grader; several mean a broken machine.
_STAGES = {"verify": Status.VERIFYING, "evaluate": Status.EVALUATING}


def grade_until_cancelled(run: Run) -> None:
    run.grading.account = run.account(run.cancellation)
    run.grader.prepare()
    run.prepared.set()
    taken: set[int] = set()
    turn = threading.Lock()

    def take() -> Submission:
        with turn:
            submission = _await_submission(run, taken)
            taken.add(submission.id)
            return submission

    def work() -> None:
        try:
            _grade_each(run, take)
        except Exception as reason:
            run.cancellation.fire(reason)

    lanes = [threading.Thread(target=work, daemon=True) for _ in range(run.plan.profile.gradings_at_once)]
    for lane in lanes:
        lane.start()
    for lane in lanes:
        lane.join()
    run.cancellation.check()


def _await_submission(run: Run, taken: set[int]) -> Submission:
    waiting = select(Submission).filter_by(campaign_id=run.campaign_id).where(Submission.status.in_(PENDING))
    while True:
        run.cancellation.check()
        run.queued.clear()
        with run.store.read() as session:
            for submission in session.scalars(waiting.order_by(Submission.id)).all():
                if submission.id not in taken:
                    return submission
        with run.cancellation.calling(run.queued.set):
            run.queued.wait()


def _grade_each(run: Run, take: Callable[[], Submission]) -> None:
    faults = 0
    while True:
        submission = take()
        try:
            _conclude(run, submission, _grade(run, submission))
            faults = 0
        except Fault as fault:
            if submission.role != Role.SUBMISSION:
                raise  # No agent may start without the baselines. This one stays in the queue.
            _conclude(run, submission, Status.FAULT)
            run.operator.say(f"The fault: {fault}")
            if (faults := faults + 1) == MOST_FAULTS_IN_A_ROW:
                raise Fault(f"{faults} gradings in a row met a fault. The last: {fault}") from None


def add_stage(session: Session, run: Run, submission_id: int, stage: Stage) -> None:
    key = {"submission_id": submission_id, "protocol_hash": run.grader.protocol_hash}
    grading = session.scalar(select(Grading).filter_by(**key)) or Grading(**key, profile=run.plan.config.profile)
    grading.stages.append(stage)
    session.add(grading)


def _grade(run: Run, submission: Submission) -> Status:
    spec = spec_of(run.store, submission.id)
    run.grading.account = run.account(run.cancellation, submission.lineup_id, submission_id=submission.id)
    verdict = Status.ACCEPTED
    for name, status in _STAGES.items():
        with run.store.write() as session:
            session.get_one(Submission, submission.id).status = status
            stages = select(Stage.outcome).filter_by(name=name).where(Stage.outcome != "fault").join(Grading)
            earlier = session.scalar(
                stages.filter_by(submission_id=submission.id, protocol_hash=run.grader.protocol_hash)
            )
        outcome = earlier or _run_stage(run, submission.id, spec, name)
        if outcome != "passed" and verdict == Status.ACCEPTED:
            verdict = Status(outcome)
        # A baseline is a point of reference, so it is measured even if it is invalid.
        if outcome == "crashed" or (outcome == "rejected" and submission.role == Role.SUBMISSION):
            break
    return verdict


def _run_stage(run: Run, submission_id: int, spec: SchemeSpec, name: str, attempts: int = ATTEMPTS) -> str:
    def save(stage: Stage) -> None:
        with run.store.write() as session:
            add_stage(session, run, submission_id, stage)

    run.cancellation.check()
    started = time.monotonic()
    try:
        result = _checked(getattr(run.grader, name)(spec))
    except Interrupted:
        raise
    except Exception as error:
        run.cancellation.check()
        # The error may quote private data, so it goes where no agent looks.
        detail = {"fault": traceback.format_exc()}
        save(Stage(name=name, outcome="fault", detail=detail, seconds=time.monotonic() - started))
        if attempts > 1:
            return _run_stage(run, submission_id, spec, name, attempts - 1)
        raise Fault(f"Could not {name} #{submission_id}: {error}") from error
    finally:
        run.end_tasks()
    if result.outcome != "passed":
        run.cancellation.check()  # Shutting down kills workers, and that must not count against their scheme.
    save(stage_row(name, result, time.monotonic() - started))
    return result.outcome


def _checked(result: StageResult) -> StageResult:
    """NaN compares false with everything, so nothing would ever beat it."""
    numbers: list[Any] = [value[part] for value in result.metrics.values() for part in ("value", "low", "high")]
    if not all(map(math.isfinite, numbers)):
        raise Fault("The grader returned a metric that is not a finite number.")
    return result


def _conclude(run: Run, submission: Submission, status: Status) -> None:
    with run.store.write() as session:
        session.get_one(Submission, submission.id).status = status
        (entry,) = history(session, Submission.id == submission.id)
    run.operator.say(one_line(entry))
