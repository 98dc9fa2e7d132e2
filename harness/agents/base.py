"""What an agent is given, and the ways in which it ends."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from evaluator.metrics import SUMMARIES, Metric
from harness.budget import Account
from harness.cancellation import Cancellation
from harness.config.campaign import AgentSettings, SandboxSettings
from harness.endpoint.server import Endpoint
from harness.grading import Profile
from harness.grading.trials import Trials
from harness.objective import Objective
from harness.results.entries import Entry
from harness.store.directions import Direction
from harness.store.transcripts import Transcript

if TYPE_CHECKING:
    from sandbox import Sandbox

# Paths inside an agent's sandbox.
WORKSPACE = "/workspace"
HISTORY = "/history"  # Read-only: ID/scheme/, ID/NOTES.md, ID/VALIDITY.md and ID/result.json for each submission.
MANUAL = "/manual"
SOCKET = "/endpoint/socket"
JOURNAL = "JOURNAL.md"  # In the workspace.


class Ending(StrEnum):
    """Why an agent is over for good. The next one starts, if there is budget."""

    FINISHED = "finished"  # It said that it was done.
    SUBMITTED = "submitted"  # It used all its submissions.
    REFUSED = "refused"  # The model declined.
    STUCK = "stuck"  # Malformed replies, a context that cannot be compacted, or a program that crashed.
    EXHAUSTED = "exhausted"  # It found nothing left to try.
    OUT_OF_BUDGET = "out of budget"  # The campaign records this when an agent's own cap is reached.


@dataclass(frozen=True)
class Facts:
    """What an agent's prompt is filled from. All of it is safe for an agent to know."""

    lineup: str
    number: int  # Counts from 1 in the line-up.
    submissions: int  # How many this agent may make in all.
    brief: str  # The researcher's direction, or "".
    start_from: str | None  # The folder in the workspace that holds the scheme to start from.
    internet: bool
    gpus: int
    worker_packages: list[str]
    history: list[Entry]  # The baselines, and this line-up's submissions.
    profile: Profile
    metrics: list[Metric]  # What a submission is measured by.
    objective: Objective = field(default_factory=Objective)
    has_a_search: bool = False  # Whether another line-up is the search.
    sandbox: SandboxSettings = field(default_factory=SandboxSettings)

    @property
    def aims(self) -> list[Metric]:
        """The metrics that the objective names, those that rank first."""
        known = {metric.name: metric for metric in (*SUMMARIES, *self.metrics)}
        return [known[name] for name in self.objective.names]


class OpenSandbox(Protocol):
    def __call__(
        self, env: Mapping[str, str] = ..., mounts: Mapping[str, Path] = ...
    ) -> AbstractContextManager[Sandbox]:
        """Start the sandbox with workspace, history, public data, GPUs and endpoint ready.

        `mounts` adds read-only host paths, by their path inside. A cancellation closes the sandbox, so call
        `cancellation.check()` after each command, before believing its result.
        """


@dataclass(frozen=True)
class AgentContext:
    """All that the campaign gives one agent to work with."""

    settings: AgentSettings
    facts: Facts
    workspace: Path  # On the host. Sandboxed code can plant links there, so the host must not read or write in it.
    open_sandbox: OpenSandbox
    endpoint: Endpoint  # Already serving. `add_route` serves more.
    account: Account
    transcript: Transcript  # Not empty when the agent is being resumed.
    cancellation: Cancellation
    trials: Trials  # For the search, which runs outside a sandbox.
    directions: Callable[[], list[Direction]] = list  # All that the researcher has told the line-up so far.


class Agent(Protocol):
    """Whatever writes and submits schemes: a language model, an outside program or the search."""

    def run(self, context: AgentContext) -> Ending:
        """Work until done, going on from the transcript.

        Let `Interrupted` propagate. `Fault` (an outage that outlasts the retries, a dead sandbox) and `BadInput`
        (a refused key) halt the line-up, and `resume` goes on with this same agent.
        """
