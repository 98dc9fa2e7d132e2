"""The bridge on a real socket, with vLLM's runners acted out. `tests/real_vllm` runs the engine itself."""

import importlib.util

import pytest
import torch

from evaluator.engines.vllm import require_vllm
from evaluator.engines.vllm_bridge import TICKET, BridgeProcessor, BridgeServer, Ticket
from schemes import BadInput, SchemeFailure
from schemes.adapters.marker import Marker, Reply
from schemes.runner import LocalRunner
from tests.schemes.adapters.engines import V1, V2, request, vllm_config
from tests.schemes.adapters.test_marker import Remembering

LOGITS = torch.linspace(1, 0, 100).repeat(3, 1)


class Counting(LocalRunner):
    exchanges = 0

    def step(self, ids, offer):
        self.exchanges += 1
        return super().step(ids, offer)


def rank(runner, bridge):
    """Holds two of the grader's replies, and one of vLLM's own."""
    config = vllm_config(additional_config={"vocabulary_size": 100})
    engine, histories = runner(lambda *arguments: BridgeProcessor(config, *arguments)), [[], [], []]
    for place, history in enumerate(histories):
        ticket = {TICKET: list(Ticket(bridge.address, place, 0))} if place < 2 else None
        engine.add(place, request(extra_args=ticket), [7], history)
    return engine, histories


@pytest.mark.parametrize("runner", [V1, V2])
def test_a_step_is_one_exchange_however_many_rows_and_ranks_ask(runner):
    bridge, scheme = BridgeServer(), Counting(Remembering())
    bridge.open(Marker(scheme), {0: Reply(1, 2), 1: Reply(3, 4)})
    (first, histories), (second, copies) = rank(runner, bridge), rank(runner, bridge)
    for _ in range(10):
        first.step(LOGITS)
        second.step(LOGITS)
    assert scheme.exchanges == 10
    assert histories == copies == [*(reply.tokens for reply in bridge.take([0, 1])), [0] * 10]
    first.step(LOGITS)  # A step too many, as under asynchronous scheduling.
    assert (scheme.exchanges, bridge.failure) == (10, None)


def test_a_schemes_failure_reaches_the_grader_and_not_vllm():
    class Broken(Remembering):
        def sample(self, request, candidates, probs):
            return -1

    bridge = BridgeServer()
    bridge.open(Marker(LocalRunner(Broken())), {0: Reply(1, 2)})
    rank(V1, bridge)[0].step(LOGITS)
    assert isinstance(bridge.failure, SchemeFailure)


def test_a_missing_vllm_is_named_with_the_fix(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(BadInput, match="pip install"):
        require_vllm()
