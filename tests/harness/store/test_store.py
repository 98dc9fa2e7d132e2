import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select

from harness import campaign
from harness.budget import Cost
from harness.budget.report import campaign_report
from harness.config.campaign import Config
from harness.results.history import describe, history
from harness.store import Store, queries
from harness.store.models import Base, Campaign, Charge, Snapshot
from harness.store.specs import add_submission, identity_of, spec_of
from harness.store.transcripts import Transcript
from schemes.errors import BadInput
from schemes.spec import SchemeSpec
from tests.harness.accounts import open_account
from tests.harness.scripted import plan_of, submit

AWKWARD = (
    "nul \0, lone \ud800, bytes " + b"\xff\xc0".decode(errors="surrogateescape") + ", '); DROP TABLE events; -- 水"
)


def test_the_migrations_match_the_models(location):
    with Store(location, create=True) as store, store.read() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), Base.metadata) == []


def test_whatever_an_agent_writes_comes_back_unchanged(location):
    spec = SchemeSpec(AWKWARD, {"scheme.py": bytes(range(256)), "data/é.bin": b""}, {"note": AWKWARD})
    with Store(location, create=True) as store:
        account = open_account(store)
        Transcript(store, account.agent_id).append("output", AWKWARD, {AWKWARD: [None, 2**70, 0.1]})
        with store.write() as session:
            for _ in range(2):
                add_submission(session, spec, campaign_id=account.campaign_id, notes=AWKWARD)
    with Store(location) as store, store.read() as session:
        (event,) = Transcript(store, account.agent_id).read()
        assert (event.text, event.data) == (AWKWARD, {AWKWARD: [None, 2**70, 0.1]})
        assert spec_of(store, 2) == spec
        assert describe(session, queries.find_submission(session, 1)).notes == AWKWARD
        assert session.scalar(select(func.count()).select_from(Snapshot)) == 1


def test_a_whole_campaign_runs_on_either_database(location):
    def script(context):
        with context.account.reserve(Cost(5, 3 * 10**9), "model") as reservation:
            reservation.settle(Cost(4, 3 * 10**9))  # Both pass 32 bits.
        submit(context, f"scheme {context.facts.number}")

    config = Config.model_validate({"baselines": ["core"], "budget": {"usd": 10}})
    assert campaign.start(plan_of(config, script), location, campaign.Operator(wait_at_cap=False)).state == "paused"
    with Store(location) as store, store.read() as session:
        found = queries.find_campaign(session)
        assert campaign_report(session, found)["usd"]["spent"] == 8
        assert [entry.agent for entry in history(session, queries.seen_by(found.id))] == [None, 1, 2]


WRITER = """
import sys
import time
from harness.budget import Cost
from harness.results.history import describe, history
from harness.store import Store
from tests.harness.accounts import open_account
account = open_account(Store(sys.argv[1], create=True))
for _ in range(40):
    account.reserve(Cost(2), "model").settle(Cost(1))
"""


def test_a_reader_sees_whole_transactions_and_blocks_neither_of_two_writers(tmp_path, request):
    path = tmp_path / "results.db"
    with Store(path, create=True) as store, store.read() as long_read:
        assert long_read.scalar(select(func.count()).select_from(Charge)) == 0
        writers = [
            subprocess.Popen([sys.executable, "-c", WRITER, path], cwd=request.config.rootpath) for _ in range(2)
        ]
        while any(writer.poll() is None for writer in writers):
            with store.read() as session:
                sums = [session.scalar(select(func.sum(table.nano_usd))) or 0 for table in (Campaign, Charge)]
            assert sums[0] == sums[1]
            time.sleep(0.02)
        assert [writer.returncode for writer in writers] == [0, 0]
        assert long_read.scalar(select(func.count()).select_from(Charge)) == 0
        with store.read() as session:
            assert session.scalars(select(Campaign.nano_usd)).all() == [40 * 10**9] * 2


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


def newer(path):
    Store(path, create=True).close()
    run_sql(path, "UPDATE alembic_version SET version_num = '9999'")


def cut_short(path, end=6000):
    Store(path, create=True).close()
    path.write_bytes(path.read_bytes()[:end])


@pytest.mark.parametrize(
    ("spoil", "message", "can_be_created"),
    [
        (lambda path: None, "There is no database", True),
        (lambda path: path.touch(), "is empty", True),
        (lambda path: path.write_text("id,name\n" * 100), "not a results database", False),
        (lambda path: run_sql(path, "CREATE TABLE campaigns (name)"), "another program", False),
        (newer, "newer format", False),
        (cut_short, "damaged", False),
        (lambda path: cut_short(path, end=-100), "its end is missing", False),
    ],
)
def test_a_database_that_cannot_be_read_is_explained_and_left_alone(tmp_path, spoil, message, can_be_created):
    path = tmp_path / "odd name?#%.db"
    spoil(path)
    before = path.read_bytes() if path.exists() else None
    for create in [False] if can_be_created else [False, True]:
        with pytest.raises(BadInput, match=message):
            Store(path, create)
        assert (path.read_bytes() if path.exists() else None) == before


def test_a_bad_url_is_explained_without_its_password(tmp_path):
    for url in ("mysql://user:hunter2@/name", f"postgresql://user:hunter2@/name?host={tmp_path}", "://hunter2"):
        with pytest.raises(Exception, match=r"SQLite or PostgreSQL|Cannot use the database|neither a file") as caught:
            Store(url)
        assert "hunter2" not in str(caught.value)


def test_a_component_file_is_a_duplicate_under_another_name_or_layout():
    def identity(text, **overrides):
        return identity_of(SchemeSpec("any", {"scheme.yaml": text.encode()}, overrides))

    same = identity("name: a\ncontext: {type: fixed, width: 3}")
    assert identity("# Mine.\ncontext:\n  width: 3\n  type: fixed\nname: b") == same
    assert identity("context: fixed", **{"context.width": 3}) == same
    assert identity("context: {type: fixed, width: 3}", multiplier=2) != same
    assert len({identity(broken) for broken in ("[", "- 1", "1: a\nb: 2026-01-01")}) == 3
