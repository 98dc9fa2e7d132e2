import pytest

from harness.budget import Cost
from harness.store import Store
from tests.harness.accounts import open_account
from tests.harness.campaign.kills import Trial, prove
from tests.harness.llm.loopback import Loopback


def test_a_campaign_survives_kills_at_random_moments(tmp_path, backend):
    figures = prove(tmp_path, 3, backend.name, seed=0)
    assert 0 < figures["bill"] <= figures["ledger"] + 1e-9 <= figures["cap"] and figures["submissions"] >= 4


def test_the_proof_notices_a_bill_that_the_ledger_missed(tmp_path):
    with Loopback(None) as server, Store(tmp_path / "results.db", create=True) as store:
        open_account(store, usd=1).reserve(Cost(0.5), "model")
        trial = Trial(tmp_path, server, "bubblewrap")
        server.charges.append({"usd": 0.5})
        trial.check_money()
        server.charges.append({"usd": 0.001})
        with pytest.raises(AssertionError):
            trial.check_money()
