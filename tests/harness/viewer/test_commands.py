import csv
import json
import re
import sys
from html.parser import HTMLParser

import pytest
from sqlalchemy import text

from harness.cli import main
from harness.store import Store
from harness.store.folder import Folder
from schemes.secret import Secret
from schemes.spec import read_spec
from tests.harness.scripted import run_campaign, submit
from tests.harness.viewer.example import code
from tests.harness.viewer.hostile import FORMULAS, PRIVATE

UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\u202e]")


@pytest.fixture
def automark(monkeypatch, capsys, tmp_path):
    """Gives the exit status, the output and the errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["automark", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return run


class Markup(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))


def test_a_site_is_whole_inert_and_holds_nothing_private(automark, shared_store, tmp_path):
    secret = Secret.fresh()
    Folder(shared_store, "hostile").create(secret)
    assert automark("export", "site", "--format", "site", "--db", shared_store.file)[0] == 0
    pages = {path.name: path.read_text("utf-8") for path in (tmp_path / "site").glob("*.html")}
    assert {f"submission-{id}.html" for id in range(1, 19)} | {f"agent-{id}.html" for id in range(1, 5)} <= set(pages)
    for name, html in pages.items():
        assert not UNPRINTABLE.search(html) and PRIVATE not in html and secret.value.hex() not in html, name
        for tag, attributes in Markup(html).tags:
            assert not any(attribute.startswith("on") for attribute in attributes), name
            assert tag != "script" or "src" in attributes or attributes["type"] == "application/json", name
            for target in filter(None, map(attributes.get, ("href", "src", "action"))):
                assert (tmp_path / "site" / re.split("[?#]", target)[0]).exists(), (name, target)
    hostile = pages["submission-8.html"]
    assert "&lt;script&gt;alert(2)" in hostile and r"\x1b[2J\u202e\x00\ud800" in hostile
    assert "{{ 7 * 191 }}" in hostile and hostile.count("<h2>Checks</h2>") == hostile.count("<h1") == 1
    assert "x" * 30_000 in pages["agent-4.html"]


def test_csv_and_json_agree_with_the_leaderboard(automark, store, tmp_path):
    assert automark("export", "out.CSV")[0] == 0
    with (tmp_path / "out.CSV").open(encoding="utf-8-sig", newline="") as file:
        rows = {int(row["id"]): row for row in csv.DictReader(file)}
    entries = {entry["id"]: entry for entry in json.loads(automark("export", "--json")[1])["submissions"]}
    assert list(rows) == list(entries) == [1, 2, 3, 4, 5, 6, 7]
    for ranked in json.loads(automark("leaderboard", "--json")[1]):
        row, entry = rows[ranked["id"]], entries[ranked["id"]]
        assert float(row["robustness_low"]) == entry["robustness"]["low"] == ranked["robustness"]["low"]
        assert row["front"] == str(entry["front"]) == str(ranked["front"])
    assert rows[4]["failed_checks"] == "sound_given_key" and rows[4]["robustness"] == ""


def test_no_cell_is_a_formula(automark, shared_store):
    status, output, _ = automark("export", "--db", shared_store.file)
    rows = list(csv.DictReader(output.splitlines(keepends=True)))
    assert status == 0 and not UNPRINTABLE.search(output)
    assert sum(row["notes"].startswith("'") for row in rows) == len(FORMULAS)
    assert not any(cell.lstrip().startswith(tuple("=+-@＝")) for row in rows for cell in row.values())


def test_an_exported_submission_is_the_same_scheme(automark, store, tmp_path):
    assert automark("export", "five", "--submission", 5)[0] == 0
    assert read_spec(tmp_path / "five/scheme").hash == code("fragile", 2).hash
    assert json.loads((tmp_path / "five/result.json").read_text())["stages"][0]["detail"]["checks"]


def test_a_faults_traceback_is_not_exported(automark, shared_store, tmp_path):
    assert automark("export", "failed", "--submission", 18, "--db", shared_store.file)[0] == 0
    result = (tmp_path / "failed/result.json").read_text()
    assert '"fault"' in result and PRIVATE not in result


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["mine.csv"], "--force"),
        (["results.db", "--format", "csv", "--force"], "is a database"),
        ([".", "--format", "site"], "new or empty folder"),
        (["out.xlsx"], "neither .csv nor .json"),
        (["--format", "site"], "Give its path"),
        (["new", "--submission", 99], "no submission 99"),
        (["mine.csv/below.csv"], "Cannot write"),
    ],
)
def test_a_refused_export_changes_nothing(automark, store, tmp_path, arguments, words):
    (tmp_path / "mine.csv").write_text("kept")
    before = set(tmp_path.iterdir())
    status, _, errors = automark("export", *arguments)
    assert status == 2 and words in errors
    assert set(tmp_path.iterdir()) == before and (tmp_path / "mine.csv").read_text() == "kept"


@pytest.mark.parametrize("command", [["view"], ["export"], ["diff", 1, 2], ["disqualify", 1, "--reason", "x"]])
def test_a_missing_empty_or_newer_database_is_named(automark, tmp_path, command):
    (tmp_path / "empty.db").touch()
    with Store(tmp_path / "newer.db", create=True) as store, store.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    for name, words in {"missing": "no database", "empty": "is empty", "newer": "newer format"}.items():
        status, _, errors = automark(*command, "--db", f"{name}.db")
        assert status == 2 and words in errors
    assert not (tmp_path / "missing.db").exists()


def test_diff_gives_the_change_and_its_effect(automark, shared_store):
    db = "--db", shared_store.file
    found = json.loads(automark("diff", 3, 5, "--json", *db)[1])
    made = {"method": "generated"}
    paired = {"low": pytest.approx(20.6, abs=0.1), "high": pytest.approx(39.4, abs=0.1)}
    assert found["metrics"]["robustness"] == {"a": 60, "b": 90, "change": 30, "beyond_noise": True} | paired | made
    assert found["files"][0]["lines"][-2:] == ["-WIDTH = 3", "+WIDTH = 2"]
    assert "+multiplier=20" in automark("diff", "core", "core:multiplier=20")[1]
    status, output, _ = automark("diff", 3, 8, *db)
    assert status == 0 and "different campaigns" in output and r"\x1b[2J" in output and not UNPRINTABLE.search(output)


def test_rulings_move_the_front_and_stay_on_the_record(automark, store):
    def front():
        return [row["id"] for row in json.loads(automark("leaderboard", "--json")[1]) if row["front"]]

    assert front() == [5, 3, 7]
    assert automark("disqualify", 3, "--reason", " ")[0] == automark("disqualify", 3, "--undo", "--reason", "x")[0] == 2
    assert automark("disqualify", 3, "--reason", "A lucky key.")[0] == 0
    assert front() == [5, 1, 7]
    record = json.loads(automark("disqualify", 3, "--undo", "--reason", "Wrong id.", "--json")[1])
    assert front() == [5, 3, 7]
    assert [ruling["reason"] for ruling in record["rulings"]] == ["A lucky key.", "Wrong id."]


def test_the_next_agent_is_told_of_a_disqualification(automark, tmp_path):
    told = []

    def script(context):
        if context.facts.number == 1:
            id = submit(context, "robustness=90")["id"]
            told.append(automark("disqualify", id, "--reason", "It hides a classifier.")[0])
        else:
            result = json.loads((context.workspace.with_name("history") / "1/result.json").read_text())
            told.extend([context.facts.history[0].disqualified, result["disqualified"]])
            submit(context, "robustness=50")

    run_campaign(tmp_path, {"budget": {"first_agent_submissions": 1, "submissions": 2}}, script)
    assert told == [0, "It hides a classifier.", "It hides a classifier."]
