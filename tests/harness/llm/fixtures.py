"""What the tests of paid calls share."""

import os
from contextlib import ExitStack

import pytest
from sqlalchemy import select

from harness.budget.caps import NANO
from harness.llm import model
from harness.store.database import Store
from harness.store.models import Charge
from tests.harness.accounts import open_account
from tests.harness.llm.loopback import ENVIRONMENT, Loopback


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """No key or address from the environment, and no waiting between attempts."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "GEMINI_", "GOOGLE_")):
            monkeypatch.delenv(name)
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(model, "FIRST_WAIT_SECONDS", 0.001)
    monkeypatch.setattr(model, "OUTAGE_SECONDS", 60)


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield lambda script, **options: servers.enter_context(Loopback(script, **options))


@pytest.fixture
def new_account(tmp_path):
    store = Store(tmp_path / "results.db", create=True)
    return lambda **caps: open_account(store, **{"usd": 1000, **caps})


def charges(account):
    with account.store.read() as session:
        return list(session.scalars(select(Charge).filter_by(campaign_id=account.campaign_id).order_by(Charge.id)))


def spent(account):
    return sum(charge.nano_usd for charge in charges(account)) / NANO
