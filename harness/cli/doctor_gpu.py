"""The probes of `doctor --gpu`, which take minutes."""

from collections.abc import Sequence

from harness.campaign.gpus import GpuPool
from harness.cli.console import progress_bars
from harness.grading import Profile
from harness.grading.rehearsal import rehearse
from sandbox import Backend
from schemes.errors import Fault

_SECONDS = 300
_IN_THE_SANDBOX = """python - <<'END'
import importlib.util, torch
total = sum(torch.ones(1, device=gpu).item() for gpu in range(max(torch.cuda.device_count(), 1)))
vllm = "with vLLM." if importlib.util.find_spec("vllm") else "without vLLM, which `automark image build --gpu` adds."
print(f"Agents compute on {total:.0f} of them, {vllm}")
END"""


def trial_grading(profile: Profile, backend: Backend | None) -> str:
    with GpuPool(profile.gpus).lease_all(), progress_bars() as progress:
        try:
            return rehearse(profile, backend, progress)
        except RuntimeError as error:  # As torch reports a lack of memory, or a driver that is too old.
            raise Fault(str(error)) from error


def agents_gpus(gpus: Sequence[int], backend: Backend | None) -> str:
    if not backend:
        raise Fault("There is no sandbox to give GPUs to.")
    with backend.start(label="automark-doctor", gpus=gpus) as sandbox:
        result = sandbox.run(_IN_THE_SANDBOX, _SECONDS)
    if result.exit_status or result.timed_out:
        raise Fault(
            f"torch cannot use the GPUs in a sandbox. Docker needs NVIDIA's container toolkit.\n{result.output}"
        )
    return result.output.strip()
