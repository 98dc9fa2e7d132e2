"""What the threads of a running campaign share. None of it has to outlive the process: the database holds the state."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from harness.budget import Account
from harness.campaign.gpus import GpuPool
from harness.campaign.plan import Plan
from harness.cancellation import Cancellation
from harness.grading import Published
from harness.store.database import Store
from harness.store.folder import Folder
from schemes.progress import Progress, silent
from schemes.secret import Secret


@dataclass
class Operator:
    """Whoever started the campaign: how to tell them things, and how they stop it."""

    say: Callable[[str], None] = lambda message: None
    progress: Progress = silent
    cancellation: Cancellation = field(default_factory=Cancellation)
    wait_at_cap: bool = True
    on_start: Callable[[], None] = lambda: None  # Called when the checks are over, and the campaign can be cancelled.


class Run:
    store: Store  # These three are set once the checks have passed and the campaign exists.
    folder: Folder
    campaign_id: int

    def __init__(self, plan: Plan, secret: Secret, label: str, operator: Operator) -> None:
        self.plan = plan
        self.operator = operator
        self.cancellation = operator.cancellation
        self.gpus = GpuPool(plan.config.sandbox.gpus)
        self.pauses: dict[int | None, dict[int, str]] = defaultdict(dict)  # By line-up; the grader's under None.
        self.working: dict[int, tuple[int, Cancellation]] = {}  # By line-up: the agent at work, and its cancellation.
        self.activity: dict[str, Any] | None = None
        self._tasks: dict[str, int] = {}  # Each task's total, since the last stage ended.
        self.payer: ContextVar[Account] = ContextVar("payer")  # Pays for the attacker of the work in hand.
        self.prepared = threading.Event()
        self.queued = threading.Event()
        self.public_work = threading.Lock()  # One smoke check at a time.
        rewrite = self._rewrite if plan.profile.paid_attacker else None
        self.grader = plan.make_grader(
            plan.profile, secret, plan.backend, label=label, progress=self._progress, rewrite=rewrite
        )

    def account(self, cancellation: Cancellation, lineup_id: int | None = None, **owner: Any) -> Account:
        pauses = self.pauses[lineup_id if "agent_id" in owner else None]
        wait = self.operator.wait_at_cap
        return Account(self.store, cancellation, self.campaign_id, lineup_id, wait_at_cap=wait, pauses=pauses, **owner)

    def prepare_for(self, lineup: str) -> None:
        """Make the public replies that a line-up's agents work with, at the campaign's cost and not in their time."""
        self.payer.set(self.account(self.cancellation))
        with self.public_work:
            self.grader.prepare_public(for_sandboxes=lineup in self.plan.worst_call)

    @cached_property
    def published(self) -> Published:
        """Use under `public_work`."""
        return self.grader.publish(self.folder.public)

    def end_tasks(self) -> None:
        """A stage that crashes or stops early would leave its bars half drawn."""
        tasks, self._tasks, self.activity = self._tasks, {}, None
        for task, total in tasks.copy().items():
            self.operator.progress(task, total, total)

    def _progress(self, task: str, done: int, total: int) -> None:
        self.cancellation.check()  # The one way into a grading that is under way.
        self.activity = {"task": task, "done": int(done), "total": int(total)} if done < total else None
        self._tasks[task] = total
        self.operator.progress(task, done, total)

    def _rewrite(self, instructions: Sequence[str]) -> list[str | None]:
        from harness.llm.rewriter import Rewriter

        assert self.plan.profile.paid_attacker
        return Rewriter(self.plan.profile.paid_attacker, self.payer.get())(instructions)
