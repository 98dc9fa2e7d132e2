import json
from pathlib import Path

import pytest

from schemes.keyfile import read_key_file
from tests.harness.deployment.terminal import MODEL, automark

PROMPT = "Tell me a story about a lighthouse."
LENGTH = ["--min-tokens", 40, "--max-tokens", 40, "--seed", 0]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AUTOMARK_KEY_FILE", "key")


def test_keygen_records_the_defaults_and_neither_shows_nor_replaces_a_key():
    made = automark("keygen")
    record = read_key_file("key")
    again = automark("keygen")
    assert (made.status, again.status) == (0, 2)
    assert (record.scheme, record.tokenizer) == ("default", MODEL)
    assert read_key_file("key") == record
    assert str(record.key) not in str([made, again])


@pytest.mark.parametrize("arguments", [["--scheme", "cor"], ["--scheme", "core:context.width=-1"], ["--model", "."]])
def test_no_key_is_written_for_what_does_not_load(arguments):
    assert automark("keygen", "--scheme", "core", *arguments).status == 2
    assert not Path("key").exists()


def test_a_real_reply_is_detected_after_saving_and_its_prompt_is_left_out():
    Path("key").write_text("0")
    reply = automark("generate", *LENGTH, stdin=PROMPT.encode())
    assert PROMPT not in reply.out
    Path("reply.txt").write_bytes(("\ufeff" + reply.out.replace("\n", "\r\n")).encode())
    (found,) = automark("detect", "reply.txt", "--json").texts
    assert found["watermarked"]
    assert found["scored"] <= found["tokens"] <= 42  # A text can split into tokens otherwise than it was written.
    Path("key").write_text("1")
    assert not automark("detect", "reply.txt", "--json").texts[0]["watermarked"]


def test_a_file_of_prompts_under_a_scheme_that_needs_the_model():
    Path("key").write_text("0")
    Path("prompts.txt").write_text(f"{PROMPT}\nIt was a dark night, and\n")
    replies = automark("generate", "--prompts", "prompts.txt", "--scheme", "textseal-high", "--raw", *LENGTH).out
    assert json.loads(replies)[0]["prompt"] == PROMPT
    Path("replies.json").write_text(replies)
    found = automark("detect", "replies.json", "--scheme", "textseal-high", "--json").texts
    assert [text["watermarked"] for text in found] == [True, True]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([" "], "empty"),
        (["Hi", "--prompts", "key"], "not both"),
        (["Hi", "--temperature", 0], "temperature above 0"),
        (["Hi", "--min-tokens", 400], "--max-tokens"),
        (["Hi", "--model", "google/flan-t5-small"], "encoder-decoder"),
    ],
)
def test_bad_arguments_are_refused(arguments, cause):
    Path("key").write_text("0")
    result = automark("generate", "--scheme", "core", *arguments)
    assert result.status == 2
    assert cause in result.err
