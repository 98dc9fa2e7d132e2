"""Sets one agent up: its endpoint, its sandbox, its account and the facts for its prompt."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath

from harness.agents.base import HISTORY, MANUAL, SOCKET, WORKSPACE, AgentContext, Facts
from harness.agents.manual import write_manual
from harness.budget import Account
from harness.budget.caps import Caps
from harness.campaign.mirror import Mirror
from harness.campaign.routes import AgentRoutes
from harness.campaign.run import Run
from harness.campaign.workspace import GIB, within_quota
from harness.cancellation import Cancellation
from harness.config.campaign import AgentSettings, SandboxSettings
from harness.endpoint import ENDPOINT_VARIABLE
from harness.endpoint.server import Endpoint
from harness.results.history import history
from harness.store.directions import Direction, directions
from harness.store.folder import socket_place
from harness.store.models import Agent, Lineup
from harness.store.queries import seen_by
from harness.store.transcripts import Transcript
from sandbox import Limits, Mount, Sandbox
from schemes.errors import BadInput

START_FOLDER = "start"  # In the workspace, for `start_from`.


@contextmanager
def briefed(run: Run, lineup: Lineup, agent: Agent, cancellation: Cancellation) -> Iterator[AgentContext]:
    """All that one agent works with. Its endpoint serves for the length of the `with` block."""
    settings = run.plan.config.named_lineups()[lineup.name].agent
    account = run.account(cancellation, lineup.id, agent_id=agent.id)
    mirror = Mirror(run.store, run.folder.history(lineup.id))
    mirror.refresh(run.campaign_id, lineup.id)
    workspace = run.folder.workspace(lineup.id)
    workspace.mkdir(exist_ok=True)
    with socket_place(run.folder.label) as socket, Endpoint(socket) as endpoint:
        AgentRoutes(run, account, mirror).serve(endpoint)
        _serve_the_attacker(run, account, endpoint)
        own = [
            Mount(workspace, WORKSPACE, writable=True),
            Mount(mirror.folder, HISTORY),
            Mount(write_manual(run.folder.manual(lineup.id)), MANUAL),
            Mount(socket.parent, PurePosixPath(SOCKET).parent),
        ]
        yield AgentContext(
            settings=settings,
            facts=_facts(run, lineup, agent, settings),
            workspace=workspace,
            open_sandbox=partial(_sandbox, run, cancellation, workspace, own),
            endpoint=endpoint,
            account=account,
            transcript=Transcript(run.store, agent.id),
            cancellation=cancellation,
            trials=run.grader.trials,
            directions=partial(_directions, run, lineup.id),
        )


def agents_memory(settings: SandboxSettings, model_bytes: int) -> int:
    """In bytes, where loading the models takes `model_bytes`."""
    return int((settings.memory_gib or 0) * GIB) or Limits().memory_bytes + model_bytes


def _facts(run: Run, lineup: Lineup, agent: Agent, settings: AgentSettings) -> Facts:
    protocol = run.plan.profile.evaluation.for_agents()
    with run.store.read() as session:
        caps = Caps(session, run.campaign_id)
        made = next(caps.meters(lineup.id, agent.id)).submissions(session)
        return Facts(
            lineup=lineup.name,
            number=agent.number,
            submissions=made + int(caps.left(lineup.id, agent.id).submissions),
            brief=lineup.brief,
            start_from=START_FOLDER if settings.start_from else None,
            internet=run.plan.config.sandbox.network == "internet",
            gpus=_gpus_each(run),
            worker_packages=run.grader.worker_packages(),
            history=history(session, seen_by(run.campaign_id, lineup.id)),
            profile=run.plan.profile.model_copy(update={"evaluation": protocol}),
            metrics=list(protocol.declarations().values()),
            objective=run.plan.config.aim,
            has_a_search=run.plan.has_a_search,
            sandbox=run.plan.config.sandbox,
        )


def _directions(run: Run, lineup_id: int) -> list[Direction]:
    with run.store.read() as session:
        return directions(session.get_one(Lineup, lineup_id))


def _gpus_each(run: Run) -> int:
    gpus = len(set(run.plan.config.sandbox.gpus))
    return gpus and max(1, gpus // len(run.plan.agents))


@contextmanager
def _sandbox(
    run: Run,
    cancellation: Cancellation,
    workspace: Path,
    own: list[Mount],
    env: Mapping[str, str] | None = None,
    mounts: Mapping[str, Path] | None = None,
) -> Iterator[Sandbox]:
    if not run.plan.backend:
        raise BadInput("This agent needs a sandbox. `automark doctor` says how to get one.")
    with run.public_work:
        published = run.published
    extra = [Mount(path, target) for target, path in (mounts or {}).items()]
    settings = run.plan.config.sandbox
    quota = int(settings.workspace_gib * GIB)
    with (
        within_quota(workspace, quota, cancellation),
        run.gpus.lease(_gpus_each(run), cancellation) as gpus,
        run.plan.backend.start(
            label=run.folder.label,
            mounts=[*own, *map(Mount, published.mounts), *extra],
            env={**published.env, ENDPOINT_VARIABLE: SOCKET, **(env or {})},
            workdir=WORKSPACE,
            network=settings.network == "internet",
            gpus=gpus,
            # So a runaway log is cut off with an error that the agent sees, before it halts the line-up.
            limits=Limits(memory_bytes=agents_memory(settings, published.model_bytes), file_bytes=quota // 2),
        ) as sandbox,
        cancellation.calling(sandbox.close),
    ):
        yield sandbox


def _serve_the_attacker(run: Run, account: Account, endpoint: Endpoint) -> None:
    """For the agent's own `evaluate`, at its own cost."""
    if run.plan.profile.paid_attacker:
        from harness.llm.remote import ROUTE
        from harness.llm.rewriter import Rewriter

        endpoint.add_route(ROUTE, Rewriter(run.plan.profile.paid_attacker, account).route)
