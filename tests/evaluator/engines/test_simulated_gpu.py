"""The CUDA paths with no card: each must keep its tensors in one place, and give what the processor does."""

import numpy as np
import pytest
import torch

import schemes
from evaluator.engines.base import Job, unwatermarked
from evaluator.engines.masked import MaskedModel
from evaluator.engines.transformers import TransformersEngine
from evaluator.models import locate
from evaluator.protocol import Protocol
from schemes.adapters.watermark import Watermark
from schemes.sampling import Sampling
from tests.evaluator.engines.simulated import CARD, SimulatedGpu
from tests.evaluator.helpers import quiet
from tests.evaluator.test_engine import ARCHITECTURES, random_model
from tests.schemes.adapters.engines import ADAPTERS


@pytest.fixture
def on_both(monkeypatch):
    """Gives what some work returns on the processor, and on GPU 0."""

    def run(work):
        with SimulatedGpu(monkeypatch) as gpu:
            found = work(0)
        assert gpu.operations > 10
        return work(None), found

    return run


@pytest.mark.parametrize(
    "mistake",
    [
        lambda there: there + torch.ones(3),
        lambda there: torch.cat([there[:1], torch.ones(3)]),
        lambda there: torch.ones(3)[there.long()],
        lambda there: np.asarray(there * 2),
    ],
)
def test_the_simulation_refuses_what_cuda_would(mistake, monkeypatch):
    with SimulatedGpu(monkeypatch):
        mistake(torch.ones(3, device=CARD).cpu())
        with pytest.raises((RuntimeError, TypeError), match=r"two devices|on the card"):
            mistake(torch.ones(3).to(CARD))


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_writing_and_reading(architecture, on_both, tmp_path):
    folder = locate(str(random_model(tmp_path, architecture)))
    prompts = [np.arange(3, 3 + size) for size in (30, 22, 30, 25)]  # They share an opening, and one repeats.
    jobs = [Job(prompt, 0, seed, 3 + seed, 2) for seed, prompt in enumerate(prompts)]

    def work(gpu):
        engine = TransformersEngine(folder, "float32", quiet, 8, gpu)
        traces = (dict(engine.generate(unwatermarked(), jobs, Sampling(top_k=top), "")) for top in (20, None))
        tokens = [own[index].tokens.tolist() for own in traces for index in range(len(jobs))]
        return tokens, np.concatenate([text.logprobs for text in engine.read(prompts, "")])

    (due, due_logprobs), (tokens, logprobs) = on_both(work)
    assert tokens == due and logprobs == pytest.approx(due_logprobs, abs=1e-3)


def test_translating(on_both):
    def work(gpu):
        engine = TransformersEngine(locate("google/flan-t5-small"), "float32", quiet, 8, gpu)
        tasks = [f"translate English to French: {text}" for text in ("Thank you.", "The house is old and small.")]
        jobs = [Job(prompt, 0, 0, 8) for prompt in engine.tokenizer.encode(tasks, framed=True)]
        return engine.decode(engine.complete(jobs, Sampling(top_k=1), ""))

    due, found = on_both(work)
    assert found == due


def test_filling_gaps(on_both):
    gapped = [(["The ", "cat", " sat on the mat."], [1])]
    due, found = on_both(lambda gpu: MaskedModel(locate(Protocol().masked_model), quiet, gpu).fill(gapped))
    assert found == due


@pytest.mark.parametrize("top_k", [20, 400])
@pytest.mark.parametrize("adapter", ADAPTERS)
def test_marking_in_a_server(adapter, top_k, on_both):
    scheme = schemes.load("core")

    def work(gpu):
        torch.manual_seed(0)
        logits = torch.linspace(3, 0, 2_000).to("cpu" if gpu is None else CARD)
        return ADAPTERS[adapter](Watermark(scheme, 1), logits, 30, 1.0, top_k, [3, 4])

    due, found = on_both(work)
    assert found == due
