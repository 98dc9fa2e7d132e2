import math
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import pytest
from sqlalchemy import func, select

from harness.budget import Cost, ledger
from harness.cancellation import CapReached, Paused, Stopped
from harness.store import Store
from harness.store.models import NANO, Agent, Campaign, Charge, Lineup
from harness.store.specs import add_submission
from tests.harness.accounts import open_account
from tests.harness.scripted import upload


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(ledger, "POLL_SECONDS", 0.005)
    with Store(tmp_path / "results.db", create=True) as store:
        yield store


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("cap", ["usd", "agent_usd", "tokens"])
def test_parallel_calls_that_succeed_fail_or_break_never_pass_the_cap(store, cap, seed):
    account, bills, totals = open_account(store, **{cap: 3000 if cap == "tokens" else 3}), [], []

    def caller(index):
        rng = random.Random(f"{seed} {index}")
        with suppress(Paused, CapReached):
            while True:
                worst = rng.randrange(1, 400)
                with suppress(ConnectionError), account.reserve(Cost(worst / 1000, worst), "model") as reservation:
                    bills.append(bill := rng.randrange(worst + 1))
                    with store.read() as session:
                        totals.append(session.scalar(select(func.sum(Charge.tokens))))
                    if rng.random() < 0.3:
                        raise ConnectionError
                    reservation.settle(Cost(bill / 1000, bill))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(caller, range(8)))
    with store.read() as session:
        tables = Charge, Agent, Lineup, Campaign
        ((nano_usd, tokens),) = {
            tuple(session.execute(select(func.sum(table.nano_usd), func.sum(table.tokens))).one()) for table in tables
        }
    assert sum(bills) <= tokens <= max(totals) <= 3000
    assert tokens > 2600 and nano_usd == tokens * NANO // 1000  # It stopped only when a call no longer fitted.


def test_sums_are_exact_and_a_settlement_counts_once(store):
    account = open_account(store, usd=0.3)
    for _ in range(3):
        with account.reserve(Cost(0.1), "model") as reservation:
            reservation.settle(Cost(0.1))
            reservation.settle(Cost())
    with pytest.raises(Paused):
        account.reserve(Cost(1e-12 + 1e-11), "model")
    account.reserve(Cost(0, 10), "a free model")


def test_a_call_waits_for_those_under_way_without_pausing_the_campaign(store):
    account = open_account(store, usd=1)
    first = account.reserve(Cost(0.9), "model")
    threading.Timer(0.05, first.settle, [Cost(0.2)]).start()
    account.reserve(Cost(0.8), "model")
    assert account.left().usd == 0


def test_a_stop_ends_the_wait_at_a_cap(store):
    account = open_account(store, wait_at_cap=True, usd=1)
    threading.Timer(0.05, account.cancellation.fire, [Stopped()]).start()
    with pytest.raises(Stopped):
        account.reserve(Cost(2), "model")
    assert (account.left().usd, account.pauses) == (1, {})


def test_a_grading_draws_on_its_own_hold_and_then_on_the_cap_but_never_on_anothers_hold(store):
    agent = open_account(store, usd=10)
    with store.write() as session:
        owner = {"campaign_id": agent.campaign_id, "lineup_id": agent.lineup_id, "held_nano_usd": 4 * NANO}
        first, _ = (add_submission(session, upload(words).spec, **owner) for words in "ab")
    grading = replace(agent, agent_id=None, submission_id=first.id)
    grading.reserve(Cost(3), "model", "attacker").settle(Cost(3))
    assert agent.left().usd == 2
    grading.reserve(Cost(3), "model", "attacker").settle(Cost(3))
    with pytest.raises(Paused):
        grading.reserve(Cost(0.01), "model", "attacker")


@pytest.mark.parametrize("cost", [(-1, 0), (math.nan, 0), (math.inf, 0), (0, -1)])
def test_a_cost_cannot_refund_or_poison_the_ledger(cost):
    with pytest.raises(ValueError, match="finite and not negative"):
        Cost(*cost)
