from types import SimpleNamespace as Fields

import pytest
import torch

import schemes
from schemes import BadInput
from schemes.adapters.vllm_serving import ServingProcessor
from schemes.adapters.watermark import Watermark
from schemes.keys import split_key
from schemes.runner import LocalRunner
from tests.schemes.adapters.engines import SLOTS, V1, V2, request, serving
from tests.schemes.adapters.test_marker import Remembering

LOGITS = torch.linspace(1, 0, 1000).repeat(SLOTS, 1)
runners = pytest.mark.parametrize("runner", [V1, V2])


def started(runner, requests, instance="server", scheme=None, key=5):
    engine = runner(serving(Watermark(scheme or Remembering(), key), instance))
    histories = [[] for _ in requests]
    for place, params in enumerate(requests):
        engine.add(place, params, [1, 2, 3], histories[place])
    return engine, histories


def run(engine, steps):
    for _ in range(steps):
        engine.step(LOGITS[: len(engine.rows)])


def replies(runner, requests, steps=20, **options):
    engine, histories = started(runner, requests, **options)
    run(engine, steps)
    return histories


@runners
def test_preemption_and_chunked_prefill_change_no_token(runner):
    requests = [request(), request(top_k=0), request(top_k=0)]
    engine, histories = started(runner, requests)
    engine.step(LOGITS[:3].flip(1), prefilling=[0, 1, 2])
    run(engine, 8)
    engine.remove(2)
    engine.remove(1)
    run(engine, 3)
    # They come back in each other's places, and only their tokens tell them apart.
    histories[1:] = [histories[1].copy(), histories[2].copy()]
    engine.add(1, requests[2], [1, 2, 3], histories[2])
    engine.add(2, requests[1], [1, 2, 3], histories[1])
    for _ in range(2):
        engine.step(torch.cat([LOGITS[:1], LOGITS[1:3].flip(1)]), prefilling=[1, 2])
    run(engine, 12)
    assert [history[:20] for history in histories] == replies(runner, requests)


def test_v1_follows_rows_that_move_and_swap():
    requests = [request(), request(temperature=0), request()]
    engine, histories = started(V1, requests)
    run(engine, 5)
    engine.rows[0], engine.rows[1] = engine.rows[1], engine.rows[0]
    engine.update(moved=[(0, 1, Fields(name="SWAP"))])
    run(engine, 5)
    engine.rows[0] = engine.rows.pop(2)
    engine.update(removed=[0], moved=[(2, 0, Fields(name="UNIDIRECTIONAL"))])
    run(engine, 10)
    assert histories[::2] == replies(V1, requests)[::2]


@runners
def test_ranks_agree_but_requests_and_servers_differ(runner):
    requests = [request(top_k=0), request(top_k=0), request(top_k=0, seed=0)]
    first, second, seeded = replies(runner, requests)
    assert replies(runner, requests) == [first, second, seeded]
    elsewhere = replies(runner, requests, instance="another")
    assert second != first != elsewhere[0]
    assert seeded == elsewhere[2]


def test_private_draws_depend_on_the_whole_of_a_long_key():
    class Unmarked(Remembering):
        def sample(self, request, candidates, probs):
            return schemes.draw(request.rng, probs)

    keys = 2**255, 2**255, split_key(2**255).short
    first, again, short = (replies(V1, [request(seed=0)], scheme=Unmarked(), key=key) for key in keys)
    assert first == again != short


@runners
def test_a_greedy_request_is_left_alone_in_a_seat_that_was_marked(runner):
    engine, _ = started(runner, [request()] * SLOTS)
    run(engine, 2)
    engine.remove(0)
    engine.add(0, request(temperature=0), [1], greedy := [])
    run(engine, 5)
    assert greedy == [0] * 5


def test_v2_applies_min_p_after_temperature():
    (tokens,) = replies(V2, [request(temperature=0.01, top_k=0, min_p=0.55)], steps=100)
    assert set(tokens) == set(range(6))  # Each token has exp(−0.1) of the probability of the one before.


@runners
def test_a_long_lived_server_forgets_old_requests(runner):
    scheme = LocalRunner(schemes.load("core"))
    engine, _ = started(runner, [request()], scheme=scheme)
    for _ in range(50):
        run(engine, 2)
        engine.remove(0)
        engine.add(0, request(), [1], [])
    assert len(scheme._requests) <= 2 * SLOTS


def test_a_placeholder_of_asynchronous_scheduling_is_an_error():
    engine, (history,) = started(V1, [request()])
    run(engine, 3)
    history[-1] = -1
    with pytest.raises(BadInput, match="negative token id"):
        run(engine, 1)


def test_speculative_decoding_is_refused():
    class Processor(ServingProcessor):
        watermark = None

    with pytest.raises(BadInput, match="speculative"):
        Processor(Fields(speculative_config=object()), "cpu", False)
