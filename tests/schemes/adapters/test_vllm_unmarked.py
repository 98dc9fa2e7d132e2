from types import SimpleNamespace as Fields

import pytest

from schemes.adapters.vllm_serving import ServingProcessor
from schemes.adapters.vllm_unmarked import UnmarkedLog


@pytest.fixture
def timers(monkeypatch):
    """What is to run when a minute has passed."""
    waiting = []
    monkeypatch.setattr("threading.Timer", lambda _, function: Fields(start=lambda: waiting.append(function)))
    monkeypatch.setattr("schemes.adapters.vllm_serving._unmarked", UnmarkedLog())
    return waiting


def arrive(**params):
    usual = {"temperature": 1.0, "top_k": 0, "max_tokens": 16, "logprobs": None, "detokenize": True}
    ServingProcessor.validate_params(Fields(**usual | params))


def counts(caplog):
    return [message.partition(": ")[2] for message in caplog.messages]


def test_sampled_requests_are_not_logged(timers, caplog):
    arrive()
    arrive(temperature=0.01, top_k=2)
    arrive(max_tokens=1, logprobs=5)
    assert not caplog.messages


def test_a_flood_takes_one_line_a_minute_and_every_request_is_counted(timers, caplog):
    for _ in range(1000):
        arrive(temperature=0)
    arrive(top_k=1)
    for temperature in (0, 1):
        arrive(temperature=temperature, max_tokens=1, logprobs=4, detokenize=False)
    assert counts(caplog) == ["1 (temperature 0)."]
    timers.pop()()
    assert counts(caplog)[1:] == ["999 (temperature 0), 2 (a step of beam search), 1 (top_k 1)."]
    timers.pop()()
    assert (len(caplog.messages), timers) == (2, [])
    arrive(top_k=1)
    assert counts(caplog)[2:] == ["1 (top_k 1)."]
