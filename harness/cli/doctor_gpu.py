"""The probes of `doctor --gpu`, which take minutes."""

import shlex

from evaluator.models import locate
from harness.campaign.briefing import agents_memory
from harness.campaign.gpus import GpuPool
from harness.cli.console import progress_bars
from harness.config.campaign import SandboxSettings
from harness.grading import Profile
from harness.grading.publish import loading_bytes
from harness.grading.rehearsal import rehearse
from sandbox import Backend, Limits, Mount
from schemes.errors import Fault

_SECONDS = 900


def trial_grading(profile: Profile, backend: Backend | None) -> str:
    with GpuPool(profile.gpus).lease_all(), progress_bars() as progress:
        try:
            return rehearse(profile, backend, progress)
        except RuntimeError as error:  # As torch reports a lack of memory, or a driver that is too old.
            raise Fault(str(error)) from error


def agents_engine(profile: Profile, settings: SandboxSettings, backend: Backend | None) -> str:
    """Write a reply in an agent's sandbox, with its GPUs and memory, as its own `evaluate` would."""
    if not backend:
        raise Fault("There is no sandbox to give GPUs to.")
    model = locate(profile.evaluation.model)
    protocol = profile.evaluation.model_copy(update={"model": str(model.path), "attacks": (), "metrics": ()})
    command = shlex.join(["python", "-m", "harness.grading.trial_reply", protocol.for_agents().model_dump_json()])
    limits = Limits(memory_bytes=agents_memory(settings, loading_bytes([model])))
    mounts, env = list(map(Mount, model.mounts)), {"HF_HUB_OFFLINE": "1"}
    with backend.start(label="automark-doctor", mounts=mounts, env=env, gpus=settings.gpus, limits=limits) as sandbox:
        result = sandbox.run(command, _SECONDS)
    if result.exit_status or result.timed_out:
        raise Fault(f"The model does not run in a sandbox. Docker needs NVIDIA's container toolkit.\n{result.output}")
    return result.output.strip().rpartition("\n")[2]
