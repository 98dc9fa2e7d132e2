"""Runs an ablation into the store, where it is a campaign whose submissions are its variants."""

import time
from collections.abc import Sequence
from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from evaluator.cache import digest
from evaluator.corpora import read_texts
from harness.ablation.config import AblationSettings, Study, Variant
from harness.ablation.experiment import Experiment, Measured
from harness.ablation.report import Entry, as_entry, report, stored_variants
from harness.ablation.statistics import by_prompt, differences, means, metrics
from harness.store import Store
from harness.store.columns import now
from harness.store.models import Campaign, Grading, Stage, Submission
from harness.store.specs import add_submission
from harness.store.states import Role, State, Status
from schemes.paths import cache_folder
from schemes.progress import Progress
from schemes.secret import Secret


class Ablation:
    """The same settings, data and components always name the same record, so running them again resumes it."""

    def __init__(self, settings: AblationSettings, studies: Sequence[Study], progress: Progress) -> None:
        self._settings, self._progress, self._secret = settings, progress, Secret.from_seed(settings.seed)
        prompts = [passage.text for source in settings.prompts for passage in read_texts(source)]
        self._experiments = [
            (study, Experiment(study, prompts, self._secret.child(study.name), cache_folder(), progress, settings.gpus))
            for study in studies
        ]
        self._identity = digest({study.name: experiment.identity for study, experiment in self._experiments})

    def run(self, store: Store) -> Entry:
        campaign = self._open(store)
        try:
            for study, experiment in self._experiments:
                self._run_study(store, campaign, study, experiment)
        except BaseException as error:
            self._close(store, campaign, State.FAILED if isinstance(error, Exception) else State.STOPPED)
            raise
        self._close(store, campaign, State.FINISHED)
        with store.read() as session:
            return report(session, campaign)

    def _run_study(self, store: Store, campaign: int, study: Study, experiment: Experiment) -> None:
        with store.read() as session:
            entries = stored_variants(session, campaign, study.name)
        task, started = f"Ablating: {study.name}", time.monotonic()
        self._progress(task, len(entries), len(study.variants))
        for variant, measured in experiment.measure(
            [variant for variant in study.variants if variant.name not in entries]
        ):
            stage = _stage(study, variant, measured, entries, time.monotonic() - started)
            with store.write() as session:
                entries[variant.name] = as_entry(_save(session, campaign, study, variant, stage))
            started = time.monotonic()
            self._progress(task, len(entries), len(study.variants))

    def _open(self, store: Store) -> int:
        label = f"ablation-{self._identity[:16]}"
        with store.write() as session:
            campaign = session.scalar(select(Campaign).where(Campaign.label == label)) or Campaign(
                label=label,
                kind="ablation",
                config=self._settings.model_dump(mode="json"),
                protocol_hash=self._identity,
                secret_fingerprint=self._secret.fingerprint,
            )
            campaign.origin = {"studies": [_description(study) for study, _ in self._experiments]}
            campaign.state, campaign.heartbeat_at = State.RUNNING, now()
            session.add(campaign)
            session.flush()
            return campaign.id

    def _close(self, store: Store, campaign: int, state: State) -> None:
        with store.write() as session:
            row = session.get_one(Campaign, campaign)
            row.state, row.ended_at = state, now()


def _description(study: Study) -> Entry:
    sizes = {"model", "prompts", "diversity_prompts", "diversity_replies", "min_tokens", "max_tokens", "alpha"}
    settings = study.settings.model_dump(mode="json", exclude={"changes", "schemes", "evaluation"})
    return {"name": study.name, **settings, **study.protocol.model_dump(include=sizes)}


def _stage(study: Study, variant: Variant, measured: Measured, earlier: dict[str, Entry], seconds: float) -> Stage:
    scores_of = partial(by_prompt, multiplier=study.settings.multiplier, alpha=study.protocol.alpha)
    scores = scores_of(measured)
    difference = variant.against and differences([(scores, scores_of(earlier[variant.against]["measured"]))])
    return Stage(
        name="evaluate",
        outcome="passed",
        metrics=metrics(scores, measured["unwatermarked"]),
        detail={"means": means(scores), "difference": difference, "measured": measured},
        seconds=seconds,
    )


def _save(session: Session, campaign_id: int, study: Study, variant: Variant, stage: Stage) -> Submission:
    against = next((other for other in study.variants if other.name == variant.against), None)
    tags = {
        "study": study.name,
        "name": variant.name,
        "change": variant.change,
        "unit": variant.unit,
        "against": variant.against,
        "components": variant.components(against),
    }
    for submission in session.scalars(select(Submission).where(Submission.campaign_id == campaign_id)):
        if submission.tags == tags:  # Another process is running the same ablation.
            return submission
    campaign = session.get_one(Campaign, campaign_id)
    campaign.seconds, campaign.heartbeat_at = campaign.seconds + stage.seconds, now()
    submission = add_submission(
        session, variant.spec, campaign_id=campaign_id, role=Role.ABLATION, status=Status.MEASURED, tags=tags
    )
    submission.gradings.append(Grading(protocol_hash=campaign.protocol_hash, profile=study.name, stages=[stage]))
    return submission
