"""A database that version 0.1 wrote, and what that version printed of it.

released.json.gz holds a real campaign on the tiny profile, with a plug-in attack `typos` and a plug-in metric `length`:
baselines 1 to 3, of which 3 is invalid, and submission 4, which was disqualified and reinstated. Baseline 1 was then
evaluated again. Submissions 5 to 7 are an ablation. The sample replies are model-written.
"""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path
from statistics import fmean, variance

import pytest
from scipy import stats

from harness.ablation.report import report
from harness.store import Store
from tests.harness.cli.conftest import automark  # noqa: F401

RELEASED = json.loads(gzip.decompress(Path(__file__).with_name("released.json.gz").read_bytes()))
# Robustness now counts plug-in attacks, and leads are paired.
RECOUNTED = {"robustness", "evidence", "rank", "tied", "front", "near_front", "beyond_noise"}


@pytest.fixture(autouse=True)
def database(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(sqlite3.connect("results.db")) as connection:
        connection.executescript(RELEASED["sql"])


def leaves(data, path=()):
    if not (isinstance(data, dict | list) and data):
        return {path: data}
    if isinstance(data, list):  # A leaderboard's rows may move.
        data = {item.get("id", n) if isinstance(item, dict) else n: item for n, item in enumerate(data)}
    return {place: leaf for name, item in data.items() for place, leaf in leaves(item, (*path, name)).items()}


def assert_holds(printed, released, recounted=frozenset()):
    new, old = leaves(printed), leaves(released)
    assert not old.keys() - new.keys()
    kept = [place for place in old if recounted.isdisjoint(place)]
    assert [place for place in kept if new[place] != pytest.approx(old[place])] == []


@pytest.mark.parametrize("command", RELEASED["printed"])
def test_every_field_is_still_printed(automark, command):  # noqa: F811
    assert_holds(json.loads(automark(*command.split(), "--json")[1]), RELEASED["printed"][command], RECOUNTED)
    assert automark(*command.split())[0] == 0


def test_its_ablation_gives_the_same_figures():
    with Store("results.db") as store, store.read() as session:
        assert_holds(json.loads(json.dumps(report(session, 2).to_json())), RELEASED["ablate"])


def test_its_schemes_are_compared_in_pairs_and_its_plug_ins_are_recognised(automark):  # noqa: F811
    change = json.loads(automark("diff", 2, 1, "--json")[1])["metrics"]["robustness"]
    gaps = [100] * 11 + [50]  # By prompt: 1 missed one reply under one of the two attacks, and 2 missed all.
    margin = stats.t.ppf(0.975, 11) * ((variance(gaps) + 100**2 / 11) / 12) ** 0.5
    assert change["low"] == pytest.approx(fmean(gaps) - margin)
    for row in json.loads(automark("leaderboard", "--json")[1]):
        declared = {metric["name"]: (metric["kind"], metric["counts_towards"]) for metric in row["declarations"]}
        assert (declared["typos"], declared["length"]) == (("rate", "robustness"), ("distance", None))
        assert (
            row["robustness"]["value"] == (row["metrics"]["deletion"]["value"] + row["metrics"]["typos"]["value"]) / 2
        )


def test_every_page_opens(automark, tmp_path):  # noqa: F811
    assert automark("export", "site", "--format", "site")[0] == 0
    assert all((tmp_path / f"site/submission-{id}.html").exists() for id in range(1, 5))
    page = (tmp_path / "site/submission-1.html").read_text()
    assert all(words in page for words in ("Sample replies", "Typos", "Length", "Evaluated again, on tiny.yaml"))
    assert "Robustness gained" in (tmp_path / "site/components.html").read_text()  # Its study names no units.
