"""`automark compare`, on the real model."""

import csv
import json

import pytest

from schemes import BadInput, load
from schemes.spec import read_spec
from tests.harness.grading.small import RACE, TINY
from tests.test_docs import examples, run

PROMPTS = ["=SUM(A1) is what?", "Why is the sky blue?", "How do bees fly?", "What is a tide?", "Who was Euler?"]


@pytest.fixture
def compare(automark, tmp_path):
    (tmp_path / "prompts.jsonl").write_text("".join(json.dumps({"prompt": prompt}) + "\n" for prompt in PROMPTS))
    (tmp_path / "p.yaml").write_text(f"extends: {TINY}\nevaluation: {{attacks: [deletion, substitution]}}")
    usual = ["--profile", tmp_path / "p.yaml", "--prompts", tmp_path / "prompts.jsonl", "--replies", 32]
    return lambda *words: automark("compare", *usual, *words)


def test_it_plants_by_default_and_gives_paired_differences(compare):
    status, printed, _ = compare("aar", "wordmark", "aar:multiplier=1", "--json")
    found = json.loads(printed)
    assert (status, found["method"], found["obstacles"]) == (0, "planted", [])
    aar, wordmark, _ = (scheme["metrics"]["robustness"] for scheme in found["schemes"])
    gain, nothing = (own["metrics"]["robustness"] for own in found["differences"])
    assert aar["low"] < aar["value"] < aar["high"]
    assert gain["value"] == pytest.approx(wordmark["value"] - aar["value"])
    assert gain["low"] < gain["value"] < gain["high"] and gain["value"] > 10
    assert nothing["value"] == 0 and "cannot be told apart" in found["verdicts"][1]
    assert compare("aar", "wordmark", "aar:multiplier=1", "--json")[1] == printed
    assert compare("aar", "wordmark", "aar:multiplier=1", "--json", "--seed", 1)[1] != printed


def test_it_says_why_it_generates_and_refuses_to_plant_inexactly(compare):
    status, printed, _ = compare("core", "kgw")
    assert status == 0 and "32 generated replies" in (words := " ".join(printed.split()))
    assert "kgw cannot be planted, since a green list distorts" in words
    status, _, said = compare("core", "kgw", "--method", "planted")
    assert status == 2 and "--method generated" in said


def test_code_runs_in_a_sandbox_and_a_detector_that_flags_everything_is_called_out(compare, bubblewrap, tmp_path):
    eager = tmp_path / "eager.py"
    eager.write_text(RACE.read_text() + "\n    def detect(self, text, keys):\n        return 0.0 * keys\n")
    found = json.loads(compare(RACE, eager, "--sandbox", "bubblewrap", "--json")[1])
    assert (found["method"], found["schemes"][1]["metrics"]["robustness"]["value"]) == ("generated", 100)
    assert [verdict.split()[0] for verdict in found["verdicts"] if "wrong key" in verdict] == [
        found["schemes"][1]["name"]
    ]


def test_each_replys_results_are_saved(compare, tmp_path):
    found = json.loads(compare("core", "aar", "--json", "--save", tmp_path / "r.jsonl")[1])
    rows = list(map(json.loads, (tmp_path / "r.jsonl").read_text().splitlines()))
    assert len(rows) == 2 * 32 * 3 and {row["prompt"] for row in rows} == set(PROMPTS)
    own = [row for row in rows if (row["scheme"], row["condition"]) == ("aar", "deletion")]
    by_prompt = [[row["detected"] for row in own if row["prompt"] == prompt] for prompt in PROMPTS]
    mean = sum(100 * sum(shares) / len(shares) for shares in by_prompt) / len(PROMPTS)
    assert mean == pytest.approx(found["schemes"][1]["metrics"]["deletion"]["value"])

    assert compare("core", "aar", "--save", tmp_path / "r.jsonl")[0] == 2
    assert compare("core", "aar", "--save", tmp_path / "r.csv")[0] == 0
    with (tmp_path / "r.csv").open(encoding="utf-8-sig") as file:
        assert {row["prompt"] for row in csv.DictReader(file)} == {"'" + PROMPTS[0], *PROMPTS[1:]}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["core"], "Name from 2"),
        (["core", "wordmrak"], "wordmark"),
        (["core", "aar", "--save", "out.txt"], ".csv or .jsonl"),
        (["core", "aar", "--replies", 1], "--replies"),
        (["core", "core:score=spherical"], "cannot read"),
    ],
)
def test_bad_input_is_refused_with_the_cause(compare, words, cause):
    status, printed, said = compare(*words)
    assert (status, printed) == (2, "") and cause in said


DETECTOR = """
from functools import partial
from schemes import gamma_tail
from schemes.components.detectors import Detector, Test

class Opening(Detector):
    name = "opening"
    tokens: int = 3

    def prepare(self, evidence):
        first = evidence.addresses[: self.tokens]
        return Test(lambda field: field.exponential_sums(first), partial(gamma_tail, len(first)))
"""


@pytest.fixture
def own_detector(tmp_path):
    (folder := tmp_path / "mine").mkdir()
    (folder / "scheme.yaml").write_text("detector: opening")
    (folder / "opening.py").write_text(DETECTOR)
    (folder / "notes.py").write_text("raise SystemExit('A script beside the scheme must never run.')")
    return folder


def test_a_new_component_is_planted_only_when_trusted(compare, bubblewrap, own_detector):
    # Code gets keys that differ between machines, so the gap must be far beyond the noise.
    schemes = "core", f"{own_detector}:detector.tokens=1", f"{own_detector}:detector.tokens=999", "--json"
    for option, method in ("--trust", "planted"), ("--sandbox=bubblewrap", "generated"):
        found = json.loads(compare(*schemes, option)[1])
        short, whole = (own["metrics"]["clean"] for own in found["differences"])
        assert (found["method"], whole["value"]) == (method, 0) and short["value"] < -15
    assert "without --trust" in found["obstacles"][0]


def test_a_new_component_is_code_and_takes_no_name_of_the_librarys(own_detector):
    assert read_spec(own_detector).has_code
    (own_detector / "opening.py").write_text(DETECTOR.replace('"opening"', '"gamma"'))
    with pytest.raises(BadInput, match="has a component named gamma"):
        load(own_detector)
    (own_detector / "opening.py").unlink()
    assert not read_spec(own_detector).has_code
    with pytest.raises(BadInput, match="opening"):
        load(own_detector)


def test_the_laboratory_runs_the_manuals_example_on_the_same_bank(compare, tmp_path):
    (example,) = examples("comparing", "python")
    names = run(example.replace("Laboratory()", f"Laboratory('{tmp_path}/p.yaml', '{tmp_path}/prompts.jsonl')"))
    found = json.loads(compare("core:context.width=4", "core:context.width=1", "--json")[1])
    assert names["gain"]._asdict() == pytest.approx(found["differences"][0]["metrics"]["deletion"])
    lab = names["lab"]
    marked = lab.replies("core", 5)
    assert len(marked["clean"]) == 5 and marked["clean"] != lab.replies(count=5)["clean"]
    assert len(lab.attack("deletion", marked["clean"])[0]) < len(marked["clean"][0])
    assert lab.compare("core", "aar", count=8).differences[0]["robustness"].value < 0
    with pytest.raises(BadInput, match="planted"):
        lab.p_values("core", method="plantd")
