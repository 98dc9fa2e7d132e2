"""The reading commands, on a campaign whose agent wrote everything that a terminal might obey."""

import json
import re
import subprocess
import sys

import pytest

from harness.lookup import read_scheme
from tests.harness.scripted import run_campaign, submit

HOSTILE = "\x1b[2J\x1b]8;;http://x\x07\x9b31m\r\u202e\0\ud800[bold red]x[/link] :smile:"


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    folder = tmp_path_factory.mktemp("campaign")
    (folder / "flawed.yaml").write_text("context: cascade  # verify=rejected robustness=99")

    def script(context):
        context.transcript.append("output", HOSTILE)
        submit(context, "robustness=70 \x1b[2J", name=HOSTILE + "\n" + "水" * 99, notes=HOSTILE, validity=HOSTILE)
        submit(context, "robustness=69")
        submit(context, "verify=rejected")

    run_campaign(folder, {"baselines": [str(folder / "flawed.yaml")], "budget": {"submissions": 3, "usd": 5}}, script)
    return folder / "results.db"


@pytest.mark.parametrize("command", ["leaderboard", "history", "show 2 --transcript", "budget"])
def test_what_an_agent_wrote_stays_text(automark, db, command):
    status, shown, _ = automark(*command.split(), "--db", db)
    assert status == 0 and shown.replace("\n", "").isprintable()
    if command.startswith("show"):
        assert shown.count(r"\x1b[2J") >= 5 and "[bold red]x[/link] :smile:" in shown
    status, shown, messages = automark(*command.split(), "--db", db, "--json")
    assert (status, messages) == (0, "") and shown.isascii() and json.loads(shown)


def test_the_leaderboard_marks_the_front_ties_and_a_failed_baseline(automark, db):
    shown = automark("leaderboard", "--db", db)[1]
    assert re.search(r"✗ +1 +flawed +99\.0.*\n +baseline, fails", shown)
    assert re.search(r"=1 +●\? +2 .*70\.0.*\n.*68\.0–72\.0", shown) and re.search(r"=1 +○ +3 +scheme", shown)


def test_json_has_the_fixed_names(automark, db):
    history, budget = (json.loads(automark(name, "--json", "--db", db)[1]) for name in ("history", "budget"))
    assert [(each["id"], each["lineup"], each["agent"], each["status"], bool(each["metrics"])) for each in history] == [
        (1, None, None, "rejected", True),
        (2, "search", 1, "accepted", True),
        (3, "search", 1, "accepted", True),
        (4, "search", 1, "rejected", False),
    ]
    for each in (budget, budget["lineups"]["search"]):
        assert (each["usd"]["limit"], each["usd"]["spent"], each["submissions"]) == (5, 0, {"limit": 3, "spent": 3})


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("show 99", "no submission 99"),
        (f"show {10**30}", "no submission"),
        ("history --campaign 7", "no campaign 7"),
        ("leaderboard --lineup serch", "Did you mean 'search'"),
        ("budget set", "Name a cap"),
        ("budget set --usd -1", "usd"),
        ("budget set --usd nan", "usd"),
        ("budget set --usd 1 --lineup other", "Unknown line-up"),
    ],
)
def test_bad_input_is_status_2_with_the_cause(automark, db, command, message):
    status, shown, messages = automark(*command.split(), "--db", db)
    assert (status, shown) == (2, "") and message in messages


@pytest.mark.parametrize(
    "command", ["leaderboard", "history", "show 1", "budget", "budget set --usd 1", "stop", "resume"]
)
def test_only_run_creates_a_database(automark, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    status, _, messages = automark(*command.split())
    assert (status, list(tmp_path.iterdir())) == (2, []) and "no database at results.db" in messages


def test_a_submissions_id_is_a_scheme(db):
    assert read_scheme("3", str(db)).files == {"scheme.py": b"# robustness=69"}
    assert read_scheme("1:multiplier=2,context.max_width=3", str(db)).overrides == {
        "multiplier": 2,
        "context.max_width": 3,
    }


def test_a_terminal_without_unicode_gets_escapes(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    listing = subprocess.run([sys.executable, "-m", "harness.cli", "components"], capture_output=True, check=True)
    assert rb"\u03a3" in listing.stdout
