"""Runs an ablation into the store, where it is a campaign whose submissions are its variants."""

import time
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from evaluator.cache import digest
from evaluator.corpora import read_texts
from evaluator.pipeline import Evaluator
from evaluator.screening.lab import Lab
from harness.ablation.config import AblationSettings, Study, Variant
from harness.ablation.experiment import Experiment
from harness.ablation.report import AblationReport, Labels, Outline, report
from harness.grading.code import code_digest
from harness.grading.sources import OPEN_MATERIALS, evaluator_secret
from harness.results.rows import stored_results
from harness.store import Store
from harness.store.columns import now
from harness.store.models import Campaign, Grading, Stage, Submission
from harness.store.specs import add_submission
from harness.store.states import Role, State, Status
from schemes.paths import cache_folder
from schemes.progress import Progress
from schemes.secret import Secret


class Ablation:
    """The studies of one file. The same settings, data and code name the same record, so a second run resumes it."""

    def __init__(self, settings: AblationSettings, studies: Sequence[Study], progress: Progress) -> None:
        self._settings, self._progress, self._secret = settings, progress, Secret.from_seed(settings.seed)
        prompts = [passage.text for source in settings.prompts for passage in read_texts(source)]
        self.experiments, open_bank = [], evaluator_secret(OPEN_MATERIALS)  # The one that `compare` uses.
        for study in studies:
            evaluator = Evaluator(study.protocol, prompts, open_bank, cache_folder(), progress, gpus=settings.gpus)
            self.experiments.append(Experiment(study, Lab(evaluator, self._secret.child("lab"), progress)))
        identities = {experiment.study.name: experiment.identity for experiment in self.experiments}
        self._identity = digest([identities, settings.seed, code_digest("schemes", "evaluator/screening")])

    def run(self, store: Store) -> AblationReport:
        """Measure and store each variant that the database does not hold yet."""
        campaign = self._open(store)
        try:
            for experiment in self.experiments:
                self._run_study(store, campaign, experiment)
        except BaseException as error:
            self._close(store, campaign, State.FAILED if isinstance(error, Exception) else State.STOPPED)
            raise
        self._close(store, campaign, State.FINISHED)
        with store.read() as session:
            return report(session, campaign)

    def _run_study(self, store: Store, campaign: int, experiment: Experiment) -> None:
        study = experiment.study
        with store.read() as session:
            stored = _stored(session, campaign, study)
        waiting = [variant for variant in study.variants if variant.name not in stored]
        task, started = f"Ablating: {study.name}", time.monotonic()
        self._progress(task, len(stored), len(study.variants))
        for done, variant in enumerate(waiting, len(stored) + 1):
            measured = experiment.measure(variant)
            results = measured.results(experiment.evaluator.metrics, study.settings.multiplier, study.protocol.alpha)
            stage = Stage(
                name="evaluate",
                outcome="passed",
                metrics=stored_results(results),
                detail={"measured": measured.to_json()},
                seconds=time.monotonic() - started,
            )
            with store.write() as session:
                _save(session, campaign, study, variant, stage)
            started = time.monotonic()
            self._progress(task, done, len(study.variants))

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
            campaign.origin = {"studies": [vars(_outline(experiment.study)) for experiment in self.experiments]}
            campaign.state, campaign.heartbeat_at = State.RUNNING, now()
            session.add(campaign)
            session.flush()
            return campaign.id

    def _close(self, store: Store, campaign: int, state: State) -> None:
        with store.write() as session:
            row = session.get_one(Campaign, campaign)
            row.state, row.ended_at = state, now()


def _outline(study: Study) -> Outline:
    settings = study.protocol.model_dump() | study.settings.model_dump(mode="json")
    settings["name"] = study.name
    return Outline(**{name: settings[name] for name in Outline.__annotations__})


def _stored(session: Session, campaign_id: int, study: Study) -> set[str]:
    """The names of the study's variants that are measured."""
    every = session.scalars(select(Submission.tags).where(Submission.campaign_id == campaign_id))
    return {tags["name"] for tags in every if tags["study"] == study.name}


def _save(session: Session, campaign_id: int, study: Study, variant: Variant, stage: Stage) -> None:
    if variant.name in _stored(session, campaign_id, study):  # Another process is running the same ablation.
        return
    against = next((other for other in study.variants if other.name == variant.against), None)
    labels = Labels(
        study.name, variant.name, variant.change, variant.unit, variant.against, variant.components(against)
    )
    campaign = session.get_one(Campaign, campaign_id)
    campaign.seconds, campaign.heartbeat_at = campaign.seconds + stage.seconds, now()
    submission = add_submission(
        session, variant.spec, campaign_id=campaign_id, role=Role.ABLATION, status=Status.MEASURED, tags=vars(labels)
    )
    submission.gradings.append(Grading(protocol_hash=campaign.protocol_hash, profile=study.name, stages=[stage]))
