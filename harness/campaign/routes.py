"""What one agent may ask of the campaign through its endpoint."""

import threading
import time
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from harness.budget import Account
from harness.budget.caps import Caps
from harness.budget.report import agent_report
from harness.campaign.mirror import Mirror
from harness.campaign.queue import add_stage
from harness.campaign.run import Run
from harness.cancellation import Interrupted
from harness.endpoint.archive import Upload, pack, unpack
from harness.endpoint.server import Endpoint, Request, Response
from harness.results.history import describe, history
from harness.results.leaderboard import Leaderboard
from harness.results.review import paired_history, result_changes
from harness.results.rows import stage_row
from harness.store.models import Agent, Submission
from harness.store.queries import find_submission, seen_by
from harness.store.specs import add_submission, identity_of, spec_of
from harness.store.states import PENDING, Status
from schemes.errors import BadInput

Receipt = dict[str, Any]  # {"outcome": "queued" | "duplicate", "id"} or {"outcome": "failed smoke check", "message"}


class AgentRoutes:
    """Answers one agent's `submit`, `history`, `show` and `budget`, showing only what its line-up may see."""

    def __init__(self, run: Run, account: Account, mirror: Mirror) -> None:
        assert account.lineup_id and account.agent_id
        self._run = run
        self._account = account
        self._mirror = mirror
        self._lineup_id, self._agent_id = account.lineup_id, account.agent_id
        self._visible = seen_by(run.campaign_id, self._lineup_id)
        self._receiving = threading.Lock()  # So that two uploads cannot both take the last submission.

    def serve(self, endpoint: Endpoint) -> None:
        endpoint.add_route("/submit", self._submit)
        endpoint.add_route("/history", self._history)
        endpoint.add_route("/leaderboard", self._leaderboard)
        endpoint.add_route("/changes/", self._changes)
        endpoint.add_route("/budget", self._budget)
        endpoint.add_route("/submissions/", self._submission)
        endpoint.add_route("/schemes/", self._scheme)

    def _history(self, request: Request) -> Response:
        with self._run.store.read() as session:
            return Response.json([entry.to_json() for entry in history(session, self._visible)])

    def _leaderboard(self, request: Request) -> Response:
        """Ranked here, as the values by prompt that it takes are private."""
        with self._run.store.read() as session:
            entries = paired_history(session, self._visible)
        return Response.json([place.to_json() for place in Leaderboard(entries).places()])

    def _changes(self, request: Request) -> Response:
        old, _, new = request.path.removeprefix("/changes/").partition("/")
        with self._run.store.read() as session:
            return Response.json(result_changes(session, self._find(session, old), self._find(session, new)))

    def _budget(self, request: Request) -> Response:
        with self._run.store.read() as session:
            return Response.json(agent_report(session, self._run.campaign_id, self._lineup_id, self._agent_id))

    def _submission(self, request: Request) -> Response:
        self._account.cancellation.check()  # Ends the wait for a verdict that will not come.
        with self._run.store.read() as session:
            description = describe(session, self._find(session, request.path.removeprefix("/submissions/")))
        if description.entry.status not in PENDING:
            self._mirror.add(description)
        return Response.json(description.to_json())

    def _scheme(self, request: Request) -> Response:
        with self._run.store.read() as session:
            id = self._find(session, request.path.removeprefix("/schemes/")).id
        archive = pack(Upload(spec_of(self._run.store, id), "-", "-"))
        return Response(archive, media_type="application/octet-stream")

    def _find(self, session: Session, id: str) -> Submission:
        if not (id.isdecimal() and len(id) < 20):
            raise BadInput("A submission's id is a whole number.")
        return find_submission(session, int(id), self._visible)

    def _submit(self, request: Request) -> Response:
        with self._receiving:
            try:
                return Response.json(self._receive(unpack(request.body)))
            except Interrupted as reason:  # The grading cannot be paid for, so neither can further work.
                self._account.cancellation.fire(reason)
                raise

    def _receive(self, upload: Upload) -> Receipt:
        run, spec = self._run, upload.spec
        with run.store.read() as session:
            same = select(Submission.id).filter_by(identity=identity_of(spec))
            if earlier := session.scalar(same.where(self._visible, Submission.status != Status.FAULT).limit(1)):
                return {"outcome": "duplicate", "id": earlier}
            self._require_a_submission_left(session)
        with run.public_work:
            self._account.cancellation.check()
            started = time.monotonic()
            smoke = run.grader.smoke(spec)
            seconds = time.monotonic() - started
        if smoke.outcome != "passed":
            self._account.cancellation.check()
            return {"outcome": "failed smoke check", "message": smoke.message}

        def accept(session: Session) -> int:
            self._require_a_submission_left(session)
            self._account.require_room(session, run.plan.grading_cost, for_grading=True)
            submission = add_submission(
                session,
                spec,
                campaign_id=run.campaign_id,
                lineup_id=self._lineup_id,
                agent_id=self._agent_id,
                notes=upload.notes,
                validity=upload.validity,
                held_nano_usd=run.plan.grading_cost.nano_usd,
                held_tokens=run.plan.grading_cost.tokens,
            )
            add_stage(session, run, submission.id, stage_row("smoke", smoke, seconds))
            return submission.id

        id = self._account.when_affordable(accept)
        run.queued.set()
        return {"outcome": "queued", "id": id}

    def _require_a_submission_left(self, session: Session) -> None:
        ended = session.get_one(Agent, self._agent_id).ending
        if ended or Caps(session, self._run.campaign_id).left(self._lineup_id, self._agent_id).submissions < 1:
            raise BadInput("You have no submissions left. Leave notes in the workspace for the next agent, and finish.")
