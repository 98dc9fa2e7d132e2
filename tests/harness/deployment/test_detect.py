import json
import math
import subprocess
import sys
import tracemalloc

import pytest

from harness.deployment import Deployment
from harness.deployment.detection import Finder, Options, find_marks
from harness.deployment.sources import read_sources
from schemes.keyfile import read_key_file
from tests.harness.deployment.terminal import UNMARKED, automark, marked_text

KEY = 11122233344455566677


@pytest.fixture(scope="module")
def marked():
    return marked_text("core", KEY)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "key").write_text(f"{KEY}\n")
    return tmp_path


def detect(*arguments, scheme="core", stdin=""):
    result = automark("detect", "--key-file", "key", "--scheme", scheme, *arguments, stdin=stdin.encode())
    assert str(KEY) not in result.out + result.err
    return result


def test_the_three_verdicts(folder, marked):
    for name, text in {"a": marked, "b": UNMARKED, "c": "Too short.", "d": "", "e": "Again and " * 100}.items():
        (folder / f"{name}.txt").write_text(text)
    result = detect(".")
    verdicts = [line.split(": ")[1].split(" (")[0] for line in result.out.splitlines()]
    assert verdicts == ["watermarked", "not detected", *["too little evidence"] * 3]
    assert "58 of 60 tokens scored" in result.out
    assert result.status == 0


def test_the_green_list_reports_its_count_and_z_score():
    (found,) = detect("--json", scheme="kgw", stdin=marked_text("kgw", KEY)).texts
    green, count = found["statistics"]["green"], found["scored"]
    assert found["statistics"]["z"] == pytest.approx((green - count / 4) / math.sqrt(count * 3 / 16))
    assert f"green = {green}, z = " in detect(scheme="kgw", stdin=marked_text("kgw", KEY)).out


def test_a_vanishing_p_value_is_never_printed_as_zero():
    assert "watermarked (p = 1e-305," in detect(stdin=marked_text("core", KEY, 600)).out


def test_each_tokens_evidence_joins_up_to_the_text_and_cannot_drive_the_terminal(folder, marked):
    text = marked + " 水墨畫 🦜 \x1b]0;title\x07 [red]"
    (folder / "\x1b[2J.txt").write_text(text)
    (found,) = detect(".", "--json", "--colour").texts
    assert "".join(token["token"] for token in found["evidence"]) == text
    assert sum(token["share"] > 0 for token in found["evidence"]) == found["scored"]
    shown = detect(".", "--colour").out
    assert "\x1b[30;48;5;" in shown
    assert not any(control in shown for control in ("\x1b]", "\x07", "\x1b[2J"))


@pytest.mark.parametrize(
    ("arguments", "cause"), [(["nowhere"], "does not exist"), (["."], "no text"), (["--alpha", "5"], "between 0 and 1")]
)
def test_bad_arguments_are_refused(arguments, cause):
    result = detect(*arguments)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err


def test_the_recorded_scheme_is_used_and_any_other_is_reported(folder):
    assert automark("keygen", "--key-file", "made", "--scheme", "core:context.width=1").status == 0
    text = marked_text("core:context.width=1", read_key_file("made").key).encode()
    arguments = ["detect", "--key-file", "made", "--json"]
    result = automark(*arguments, stdin=text)
    assert (result.texts[0]["watermarked"], result.err) == (True, "")
    result = automark(*arguments, "--scheme", "core", "--tokenizer", "google/flan-t5-small", stdin=text)
    scheme, tokenizer = json.loads(result.out)["warnings"]
    assert "scheme core differs" in scheme
    assert "tokenizer google/flan-t5-small differs" in tokenizer
    assert scheme in result.err


def test_no_model_library_is_loaded(marked):
    probe = "import sys, atexit; atexit.register(lambda: print({'torch', 'transformers'} & set(sys.modules)))"
    command = [sys.executable, "-c", f"{probe}; from harness.cli import main; main()", "detect", "--key-file", "key"]
    printed = subprocess.run([*command, "--scheme", "core"], input=marked, capture_output=True, text=True, check=True)
    assert printed.stdout.startswith("standard input: watermarked")
    assert printed.stdout.endswith("set()\n")


def test_memory_does_not_grow_with_the_number_of_texts(folder):
    deployment = Deployment.read("key", "vllm-gumbel")
    runner = deployment.open_runner()

    def peak(count):
        (folder / "a.jsonl").write_text((json.dumps({"text": UNMARKED}) + "\n") * count)
        tracemalloc.start()
        sources = read_sources(["a.jsonl"], [folder / "key"], pytest.fail)
        assert sum(1 for _ in find_marks([Finder(deployment, runner, Options())], sources)) == count
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)  # Compiles.
    assert peak(3000) < 1.5 * peak(600)


def test_a_second_test_says_whether_the_wording_is_the_models(folder):
    scheme = "sealmark"
    # Mostly long words, and few: once every word on offer has been used, using it is no evidence.
    own = marked_text(scheme, KEY, length=100, chosen=[*range(50), *range(2000, 2200)])
    (folder / "a.txt").write_text(own)
    (folder / "b.txt").write_text(" " + " ".join(word for word in sorted(set(own.split())) if len(word) > 3))
    first, wording, second, doubt = detect("a.txt", "b.txt", scheme=scheme).out.splitlines()
    assert first.startswith("a.txt: watermarked") and "the model's own wording" in wording
    assert second.startswith("b.txt: watermarked") and "may be reworded or forged" in doubt
    assert [text["own_wording"] for text in detect(".", "--json", scheme=scheme).texts[:2]] == [True, False]
    assert detect("a.txt", "--json", scheme="wordmark").texts[0]["own_wording"] is None
