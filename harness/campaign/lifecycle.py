"""Starts and resumes campaigns. The two differ only in where the secret and the first rows come from."""

import hashlib
import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sqlalchemy import select

from harness.agents.search.explaining import baseline_prose
from harness.budget.caps import set_caps
from harness.budget.ledger import assume_the_worst
from harness.campaign.access import prove_access
from harness.campaign.changes import apply_caps, changed_caps, require_the_same_experiment
from harness.campaign.gpus import GpuPool
from harness.campaign.plan import Plan, first_caps, read_baselines, read_brief, with_multiplier
from harness.campaign.run import Operator, Run
from harness.campaign.supervisor import Supervisor, state_after
from harness.config.campaign import Config
from harness.store.columns import now
from harness.store.database import Store
from harness.store.folder import Folder
from harness.store.models import Campaign, Lineup, Submission
from harness.store.queries import find_campaign
from harness.store.specs import add_submission, spec_of, stored_spec
from harness.store.states import Role, State
from sandbox import Backend
from schemes.errors import BadInput
from schemes.secret import Secret
from schemes.spec import SchemeSpec

# Gets the recorded configuration, and its file if that has changed since. It may plan with another configuration.
PlanFor = Callable[[Config, Path | None], Plan]


@dataclass(frozen=True)
class Outcome:
    """How a run of a campaign ended."""

    campaign_id: int
    state: State
    reason: Exception  # For a failure, the error to report.


@dataclass(frozen=True)
class Checked:
    """A new campaign that has passed every check, and has neither written nor spent anything."""

    run: Run
    secret: Secret
    label: str
    baselines: list[SchemeSpec]
    briefs: dict[str, str]


def check(plan: Plan, db: str | Path, operator: Operator, folder: Path = Path()) -> Checked:
    """Check all that a new campaign needs, without writing or spending. Relative paths start from `folder`."""
    lineups = plan.config.named_lineups()
    baselines = read_baselines(plan, folder)
    briefs = {name: read_brief(lineup, folder) for name, lineup in lineups.items()}
    for lineup in lineups.values():
        if lineup.agent.start_from:
            with Store(db) as store:
                spec_of(store, lineup.agent.start_from)
    if "://" not in str(db) and not Path(db).expanduser().parent.is_dir():
        raise BadInput(f"{db} cannot be a database: give a file in a folder that exists.")
    secret, label = Secret.fresh(), secrets.token_hex(6)
    run = Run(plan, secret, label, operator)
    run.grader.check()
    if plan.backend and plan.has_llm_agents:
        _prepare_agents(plan.backend, operator, label, Path() if "://" in str(db) else Path(db).expanduser().parent)
    return Checked(run, secret, label, baselines, briefs)


def start(plan: Plan, db: str | Path, operator: Operator, file: Path | None = None) -> Outcome:
    """Start a new campaign, and run it until it ends or is stopped. `file` is the campaign file, if any."""
    checked = check(plan, db, operator, file.parent if file else Path())
    run = checked.run
    with Store(db, create=True) as run.store, GpuPool(plan.profile.gpus).lease_all():
        _prepare_workers(run, checked.baselines)
        for spec in checked.baselines:
            if spec.has_code and (smoke := run.grader.smoke(spec)).outcome != "passed":
                raise BadInput(f"The baseline {spec.name} fails the smoke check. {smoke.message}")
        checked = replace(checked, baselines=[with_multiplier(spec, run.grader) for spec in checked.baselines])
        run.folder = Folder(run.store, checked.label)
        run.folder.create(checked.secret)
        with run.folder.lock():
            run.campaign_id = _record(checked, {"file": str(file.resolve()), "sha256": _digest(file)} if file else {})
            operator.say(f"Campaign {run.campaign_id} has started, in {run.store.name}.")
            return _carry_out(run)


def resume(
    store: Store, campaign_id: int | None, plan_for: PlanFor, operator: Operator, given_in: Path | None = None
) -> Outcome:
    """Go on with a campaign, by default the latest, from where the database says that it stopped.

    `given_in` is the folder of the campaign file, if that was given again.
    """
    with store.read() as session:
        campaign = find_campaign(session, campaign_id)
    if campaign.kind != "campaign":
        raise BadInput(f"Campaign {campaign.id} is an {campaign.kind}, which `resume` does not run. Give --campaign.")
    folder = Folder(store, campaign.label)
    secret = folder.read_secret(campaign.secret_fingerprint)
    with folder.lock():
        with store.write() as session:
            session.get_one(Campaign, campaign.id).stop_requested = False
            assume_the_worst(session, campaign_id=campaign.id)
        recorded = Config.model_validate(campaign.config)
        file = Path(campaign.origin.get("file", ""))
        plan = plan_for(recorded, file if file.is_file() and _digest(file) != campaign.origin["sha256"] else None)
        if plan.backend:
            plan.backend.remove_leftovers(folder.label)
        folder.remove_old_sockets()
        run = Run(plan, secret, folder.label, operator)
        run.store, run.folder, run.campaign_id = store, folder, campaign.id
        with store.read() as session:
            require_the_same_experiment(session.get_one(Campaign, campaign.id), recorded, plan.config, given_in)
            own = select(Submission).filter_by(campaign_id=campaign.id, role=Role.BASELINE)
            baselines = list(map(stored_spec, session.scalars(own)))
        caps = dict(changed_caps(plan, recorded))
        run.grader.check()
        if run.grader.protocol_hash != campaign.protocol_hash:
            raise BadInput(
                "The grading settings have changed since this campaign began (its profile, models, corpus or prompts, "
                "or automark's own checks), so new results would not compare. Restore them, or start a new campaign."
            )
        with GpuPool(plan.profile.gpus).lease_all():
            _prepare_workers(run, baselines)
            if plan.backend and plan.has_llm_agents:
                _prepare_agents(plan.backend, operator, folder.label, folder.path)
            with store.write() as session:
                row = session.get_one(Campaign, campaign.id)
                row.config, row.ended_at, row.heartbeat_at = _written(plan.config), None, now()
                apply_caps(session, row, caps)
            operator.say(f"Campaign {campaign.id} goes on.")
            return _carry_out(run)


def _prepare_workers(run: Run, baselines: list[SchemeSpec]) -> None:
    if run.plan.backend and any(spec.has_code for spec in baselines):
        run.plan.backend.prepare(run.operator.progress)


def _prepare_agents(backend: Backend, operator: Operator, label: str, folder: Path) -> None:
    backend.prepare(operator.progress, agents=True)
    prove_access(backend, label, folder)


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _written(config: Config) -> dict[str, Any]:
    return config.model_dump(mode="json", exclude_unset=True)


def _record(checked: Checked, origin: dict[str, Any]) -> int:
    """In one transaction, so that a campaign either exists whole or not at all."""
    run = checked.run
    with run.store.write() as session:
        lineups = {
            name: Lineup(name=name, settings=lineup.agent.model_dump(mode="json"), brief=checked.briefs[name])
            for name, lineup in run.plan.config.named_lineups().items()
        }
        campaign = Campaign(
            label=checked.label,
            config=_written(run.plan.config),
            origin=origin,
            protocol_hash=run.grader.protocol_hash,
            secret_fingerprint=checked.secret.fingerprint,
            lineups=list(lineups.values()),
        )
        session.add(campaign)
        session.flush()
        for name, caps in first_caps(run.plan).items():
            set_caps(session, campaign.id, lineups[name].id if name else None, caps, "configuration")
        for spec in checked.baselines:
            add_submission(session, spec, campaign_id=campaign.id, role=Role.BASELINE, **baseline_prose(spec))
        return campaign.id


def _carry_out(run: Run) -> Outcome:
    run.operator.on_start()
    try:
        reason = Supervisor(run).supervise()
    finally:
        with run.store.write() as session:
            assume_the_worst(session, campaign_id=run.campaign_id)
        if run.plan.backend:
            run.plan.backend.remove_leftovers(run.folder.label)
        run.folder.remove_old_sockets()
    return Outcome(run.campaign_id, state_after(reason), reason)
