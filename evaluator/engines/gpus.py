"""Whether a GPU works, and whether a model fits on it."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from schemes.errors import BadInput, Fault

GIB = 1 << 30
WORKING_BYTES = 3 * GIB  # The least that one copy of a model needs beside its weights.


def memory_of(gpu: int) -> int:
    """In bytes. Asking starts CUDA, which shows up a driver that is too old. Counting the cards would not."""
    if not 0 <= gpu < (count := torch.cuda.device_count()):
        raise BadInput(f"There is no GPU {gpu}: torch sees {count}. Correct `gpus`, or leave it out to use the CPU.")
    try:
        return int(torch.cuda.get_device_properties(gpu).total_memory)
    except (RuntimeError, AssertionError) as error:  # The second, if it was built for a CPU.
        raise Fault(f"torch, built for CUDA {torch.version.cuda}, cannot use GPU {gpu}: {error}") from error


def require_room(gpu: int, weight_bytes: int, with_vllm: bool) -> None:
    """Fail unless the GPU holds these weights: twice with vLLM, since a second copy reads the texts."""
    memory, one_copy = memory_of(gpu), weight_bytes + WORKING_BYTES
    if (needed := one_copy * (1 + with_vllm)) > memory:
        fix = (
            "Set `engine: transformers`, which holds the model once" if one_copy <= memory else "Choose a smaller model"
        )
        raise BadInput(
            f"The model needs {needed / GIB:.0f} GiB, and GPU {gpu} has {memory / GIB:.0f}. {fix}, "
            "or split it over several GPUs with vLLM's `tensor_parallel`."
        )


@contextmanager
def within_memory() -> Iterator[None]:
    """Whether a batch fits depends on its prompts' lengths, so that shows only when it runs."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise Fault("The GPU ran out of memory. Lower `batch_size`, or end whatever else is using it.") from error
