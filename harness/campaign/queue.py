"""Grades submissions, oldest first. The queue is the database, and each stage is saved as it ends."""

import math
import pickle
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from harness.campaign.run import Run
from harness.cancellation import Interrupted
from harness.grading import StageResult
from harness.results.history import history, own_stages
from harness.results.rows import stage_row
from harness.store.models import Grading, Stage, Submission
from harness.store.specs import spec_of
from harness.store.states import PENDING, Role, Status
from schemes.errors import Fault
from schemes.spec import SchemeSpec

ATTEMPTS = 2  # At a stage that meets a fault.
MOST_FAULTS_IN_A_ROW = 3  # Of submissions. One may be a scheme that trips the grader; several mean a broken machine.


def grade_until_cancelled(run: Run) -> None:
    run.payer.set(run.account(run.cancellation))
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
    run.payer.set(run.account(run.cancellation, submission.lineup_id, submission_id=submission.id))
    verdict = Status.ACCEPTED
    stages = {"verify": (Status.VERIFYING, _verify), "evaluate": (Status.EVALUATING, _evaluate)}
    with run.store.read() as session:
        finished = {
            row.name: row.outcome for row in session.execute(own_stages(Submission.id == submission.id, Stage.outcome))
        }
    if "evaluate" not in finished and not _verification_is_kept(run, submission.id):
        finished.pop("verify", None)
    for name, (status, stage) in stages.items():
        with run.store.write() as session:
            session.get_one(Submission, submission.id).status = status
        outcome = finished.get(name) or _run_stage(run, submission.id, name, partial(stage, run, submission.id, spec))
        if outcome != "passed" and verdict == Status.ACCEPTED:
            verdict = Status(outcome)
        # A baseline is a point of reference, so it is measured even if it is invalid.
        if outcome == "crashed" or (outcome == "rejected" and submission.role == Role.SUBMISSION):
            break
    return verdict


def _verify(run: Run, submission_id: int, spec: SchemeSpec) -> StageResult:
    """The evaluation may be another process's, and needs a part of the result that is too private for the database."""
    result = run.grader.verify(spec)
    run.folder.verification(submission_id).write_bytes(pickle.dumps(result))
    return result


def _evaluate(run: Run, submission_id: int, spec: SchemeSpec) -> StageResult:
    return run.grader.evaluate(spec, pickle.loads(run.folder.verification(submission_id).read_bytes()))


def _verification_is_kept(run: Run, submission_id: int) -> bool:
    """A file that is lost, cut short or another version's costs only the time to verify again."""
    with suppress(Exception):
        return isinstance(pickle.loads(run.folder.verification(submission_id).read_bytes()), StageResult)
    return False


def _run_stage(
    run: Run, submission_id: int, name: str, stage: Callable[[], StageResult], attempts: int = ATTEMPTS
) -> str:
    def save(row: Stage) -> None:
        with run.store.write() as session:
            add_stage(session, run, submission_id, row)

    run.cancellation.check()
    started = time.monotonic()
    try:
        result = _checked(stage())
    except Interrupted:
        raise
    except Exception as error:
        run.cancellation.check()
        # The error may quote private data, so it goes where no agent looks.
        detail = {"fault": traceback.format_exc()}
        save(Stage(name=name, outcome="fault", detail=detail, seconds=time.monotonic() - started))
        if attempts > 1:
            return _run_stage(run, submission_id, name, stage, attempts - 1)
        raise Fault(f"Could not {name} #{submission_id}: {error}") from error
    finally:
        run.end_tasks()
    if result.outcome != "passed":
        run.cancellation.check()  # Shutting down kills workers, and that must not count against their scheme.
    save(stage_row(name, result, time.monotonic() - started))
    return result.outcome


def _checked(result: StageResult) -> StageResult:
    """NaN compares false with everything, so nothing would ever beat it."""
    if not all(math.isfinite(number) for own in result.results.values() for number in own.estimate):
        raise Fault("The grader returned a metric that is not a finite number.")
    return result


def _conclude(run: Run, submission: Submission, status: Status) -> None:
    with run.store.write() as session:
        session.get_one(Submission, submission.id).status = status
        (entry,) = history(session, Submission.id == submission.id)
    run.folder.verification(submission.id).unlink(missing_ok=True)
    run.operator.say(entry.one_line())
