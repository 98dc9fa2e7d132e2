"""A tiny ablation on the real model, interrupted and resumed."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from harness.ablation.config import read_ablation
from harness.ablation.report import report
from harness.ablation.run import Ablation
from harness.cli import build_app
from harness.store import Store
from schemes import BadInput
from schemes.components.registry import catalogue
from schemes.progress import silent
from schemes.spec import preset_names

TINY = """
evaluation: {model: EleutherAI/pythia-14m, min_tokens: 24, max_tokens: 24, prompts: 3, diversity_prompts: 2,
             diversity_replies: 2, batch_size: 4, attacks: [deletion, substitution]}
studies:
  tiny:
    units: [token, lexical]
    draws: 2
    changes:
      gaussian: {detector: gaussian}
      doubled: {multiplier: 2}
    schemes: [aar, kgw]
    comparisons: [[aar, gaussian (token)]]
"""


def automark(*arguments):
    result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def written(folder, text):
    (folder / "ablation.yaml").write_text(text)
    return folder / "ablation.yaml"


def test_an_interrupted_ablation_resumes_and_shares_replies(tmp_path, monkeypatch):
    monkeypatch.setattr("harness.ablation.run.cache_folder", lambda: tmp_path / "cache")
    config, db, batches = written(tmp_path, TINY), tmp_path / "results.db", []

    def progress(task, done, total):
        if task.startswith("Writing replies") and done == total:
            batches.append(task)
        if (task, done) == ("Ablating: tiny", 3) and first_run:
            raise KeyboardInterrupt

    with Store(db, create=True) as store:
        first_run = True
        with pytest.raises(KeyboardInterrupt):
            Ablation(*read_ablation(config), progress).run(store)
        with store.read() as session:
            partial = report(session, 1).to_json()
        assert (partial["state"], len(partial["studies"][0]["variants"]), len(batches)) == ("stopped", 3, 4)
        first_run = False
        whole = json.loads(json.dumps(Ablation(*read_ablation(config), progress).run(store).to_json()))
    # Four samplers and the model itself write for diversity, and the bank and `kgw` for rates. None did so twice.
    assert (whole["campaign"], whole["state"], len(batches)) == (1, "finished", 7)
    (study,) = whole["studies"]
    assert study["variants"][:3] == partial["studies"][0]["variants"]

    by_name = {variant["name"]: variant for variant in study["variants"]}
    reference, doubled = by_name["reference (token)"], by_name["doubled (token)"]
    assert reference["means"]["evidence"]["clean"] > 2 > reference["means"]["evidence"]["deletion"]
    for condition, p_values in reference["measured"]["p_values"].items():
        assert np.array_equal(doubled["measured"]["p_values"][condition], np.minimum(2 * np.array(p_values), 1))
    assert doubled["difference"]["evidence"]["clean"]["high"] < 0
    assert by_name["gaussian (lexical)"]["against"] == "reference (lexical)"
    assert by_name["gaussian (lexical)"]["components"] == ["gaussian"]
    assert by_name["gaussian (lexical)"]["difference"]["quality"]["perplexity"] == {"value": 0, "low": 0, "high": 0}
    assert by_name["aar"]["measured"]["quality"] != reference["measured"]["quality"]
    assert [name for name, own in by_name.items() if own["measured"]["method"] == "generated"] == ["kgw"]
    assert [row["name"] for row in study["comparisons"]] == ["aar", "lexical units"]

    assert json.loads(automark("ablate", config, "--db", db, "--json")) == whole
    assert {"doubled (lexical)", "no watermark"} <= set(re.split(r"\s{2,}", automark("ablate", config, "--db", db)))


@pytest.mark.parametrize("file", ["kernels.py", "tails.py", "contexts/fixed.py", "data/common-words.json.gz"])
def test_results_are_stale_after_a_change_to_the_library(monkeypatch, tmp_path, file):
    def identity():
        return Ablation(*read_ablation(written(tmp_path, TINY)), silent)._identity

    before, read = identity(), Path.read_bytes
    assert identity() == before
    monkeypatch.setattr(Path, "read_bytes", lambda path: read(path) + b"\n" * path.match(file))
    assert identity() != before


@pytest.mark.parametrize("config", ["shipped", "studies: {all: {}}"])
def test_the_shipped_and_the_default_ablation_cover_every_component(config, tmp_path):
    shipped = [Path(__file__).parents[3] / "configs" / name for name in ("ablation.yaml", "wordmark.yaml")]
    paths = shipped if config == "shipped" else [written(tmp_path, config)]
    variants = [variant for path in paths for study in read_ablation(path)[1] for variant in study.variants]
    covered = {name for variant in variants for name in variant.components(None)}
    assert covered | {"lexical"} == {name for parts in catalogue().values() for name in parts}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "must hold settings"),
        ("studys: {}", "Did you mean 'studies'"),
        ("studies: {a: {changes: {x: {score: spherical}}}}", "studies.a: x: .*gamma cannot read"),
        ("studies: {a: {changes: {}, units: [lexicle]}}", "Did you mean 'lexical'"),
        ("studies: {a: {changes: {aar: {}}, schemes: [aar]}}", "two schemes named 'aar'"),
        ("studies: {a: {changes: {reference: {}}}}", "is taken"),
        ("studies: {a: {changes: {}, schemes: [aar], comparisons: [[aar, referense]]}}", "Did you mean 'reference'"),
        ("studies: {a: {changes: {}, evaluation: {keys: 5}}}", "remove evaluation.keys"),
        ("studies: {a: {changes: {}, schemes: [mine.py]}}", "is code"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, text, reason):
    (tmp_path / "mine.py").touch()
    with pytest.raises(BadInput, match=reason):
        read_ablation(written(tmp_path, text))


def test_plug_ins_and_prompts_are_found_beside_the_file(tmp_path):
    for name in ("typos.py", "mine.txt", "paraphrase"):
        (tmp_path / name).touch()
    text = "prompts: [mine.txt]\nevaluation: {attacks: [paraphrase, typos.py]}\nstudies: {s: {changes: {}}}"
    settings, (study,) = read_ablation(written(tmp_path, text))
    assert settings.prompts == [str(tmp_path / "mine.txt")]
    assert study.protocol.attacks == ("paraphrase", str(tmp_path / "typos.py"))


def test_the_listings_name_every_preset_and_component():
    assert [scheme["name"] for scheme in json.loads(automark("schemes", "--json"))] == preset_names()
    assert {part["number"] for part in json.loads(automark("components", "--json"))} >= set(range(1, 43))
    assert "rotationfirst" in automark("schemes")
    assert "Needs: quantile-race" in automark("components", "Wheel")
    assert len((brief := automark("components")).encode()) < 8_000
    assert all(f"  {name}: " in brief for parts in catalogue().values() for name in parts)
