"""The manual's examples, taken from its pages. Commands that need hours, a GPU or an API key are only parsed."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import typer
import yaml

import schemes
from evaluator.protocol import SMALL_MODEL
from harness.ablation.config import read_ablation
from harness.cli import build_app
from harness.config.campaign import read_config
from harness.grading import load_profile
from schemes.compose import compose
from tests.harness.deployment.terminal import UNMARKED, automark

ROOT = Path(__file__).parents[1]
PAGES = {page.stem: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(), flags=re.DOTALL | re.MULTILINE)


def everywhere(language):
    return [(page, example) for page in PAGES for example in examples(page, language)]


def run(example, **names):
    exec(example, names)
    return names


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text()):
        linked = PAGES[page].parent / target if target else PAGES[page]
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), flags=re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    "line", [line for _, example in everywhere("sh") for line in example.splitlines() if line.startswith("automark ")]
)
def test_a_command_has_those_options(line):
    command, words = typer.main.get_command(build_app()), shlex.split(line.partition(" > ")[0], comments=True)[1:]
    while words and words[0] in getattr(command, "commands", ()):
        command = command.commands[words.pop(0)]
    assert command.make_context(command.name, words).args == []
    assert all((ROOT / word).exists() for word in words if word.startswith("configs/"))


@pytest.mark.parametrize(("page", "example"), everywhere("yaml"), ids=lambda value: value[:20])
def test_a_settings_file_loads(page, example, tmp_path):
    (file := tmp_path / "example.yaml").write_text(example)
    if "detector" in (settings := yaml.safe_load(example)):
        assert schemes.load(file, SMALL_MODEL).explain(schemes.Text(np.arange(300, 340)), 0).scored
    elif "studies" in settings:
        assert read_ablation(file)[1]
    elif "extends" in settings:
        assert load_profile(str(file), {}).evaluation.prompts == settings["evaluation"]["prompts"]
    else:
        assert read_config(file).model_fields_set >= set(settings)


def test_marking_with_the_library(monkeypatch):
    monkeypatch.chdir(ROOT)
    (example,) = examples("schemes", "python")
    assert run(example.replace("Request(key=42)", "Request(42, np.random.default_rng(0))"))["right"] < 1e-6


def test_the_new_component_composes():
    scheme = compose({"score": [run(*examples("components", "python"))["EveryOther"]()]})
    assert [scheme.recipe.score[0].abstains(schemes.Request(0, tokens=[5] * n), None) for n in (2, 3)] == [False, True]


def test_the_attack_and_the_metric():
    attack, metric = (run(example) for example in examples("evaluation", "python"))
    assert 0.9 < len(attack["attack"](UNMARKED * 5, np.random.default_rng(0))) / len(UNMARKED * 5) < 1
    assert metric["measure"]("two words") == 2


def test_deploying_from_the_shell_and_from_transformers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The example leaves the length to the model, and a reply of a few words would be too short to detect.
    commands = examples("deployment", "sh")[0].replace("generate", "generate --min-tokens 150 --max-tokens 150")
    shell = f'set -e; automark() {{ "$0" -m harness.cli "$@"; }}\n{commands}'
    printed = subprocess.run(["bash", "-c", shell, sys.executable], capture_output=True, text=True, check=True).stdout
    assert printed.startswith("story.txt: watermarked")

    story = run(*examples("serving", "python"))["story"]
    found = automark("detect", "--key-file", "mark.key", "--json", stdin=story.encode())
    assert found.texts[0]["watermarked"]
