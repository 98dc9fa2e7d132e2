"""A key file marks and detects bit for bit as it did when it was made. Never change a stored record.

Those of format 1 were written by release 0.1.0. To add one for a new format or preset:
python -m tests.harness.deployment.test_stored_keys PRESET...
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

from harness.deployment import Deployment
from schemes.adapters.marker import Reply
from schemes.sampling import Offer
from tests.harness.deployment.terminal import MODEL, automark

FILE = Path(__file__).with_name("stored_keys.jsonl")


def marked_text(key_file):
    """Of words that come back, short and long. Their choice comes from arithmetic alone."""
    deployment = Deployment.read(key_file)
    vocabulary, watermark = deployment.vocabulary, deployment.watermark()
    words = np.flatnonzero([text[0] == " " and text[1:].isalpha() for text in vocabulary[:2000]])[::5]
    reply, probs = Reply(watermark.key, 0), np.arange(8, 0, -1) / 36
    for position in range(50):
        candidates = words[(position * 23 + np.arange(8) * 17) % len(words)]
        watermark.step([reply], [reply.tokens], Offer.free(candidates[None], probs[None]))
    return "".join(vocabulary[token] for token in reply.tokens)


def p_value(key_file, text, *options):
    return automark("detect", "--key-file", key_file, "--json", *options, stdin=text.encode()).texts[0]["p_value"]


@pytest.mark.parametrize(
    "record",
    [json.loads(line) for line in FILE.read_text().splitlines()],
    ids=lambda record: "{scheme}-format-{format}".format(**record["key_file"]),
)
def test_a_stored_key_file_gives_the_same_text_and_p_value(record, tmp_path):
    (key_file := tmp_path / "mark.key").write_text(json.dumps(record["key_file"]))
    assert Deployment.read(key_file).warnings == ()
    assert marked_text(key_file) == record["text"]
    # The last digits of a tail differ between processors.
    assert p_value(key_file, record["text"]) == pytest.approx(record["p_value"], rel=1e-9, abs=0)


def test_text_that_the_first_default_marked_is_found_though_default_has_changed(tmp_path):
    records = map(json.loads, FILE.read_text().splitlines())
    record = next(own for own in records if own["key_file"]["scheme"] == "default")
    (whole := tmp_path / "whole.key").write_text(json.dumps(record["key_file"]))
    (bare := tmp_path / "bare.key").write_text(record["key_file"]["key"])
    assert p_value(bare, record["text"], "--model", MODEL) == pytest.approx(record["p_value"], rel=1e-9, abs=0)
    assert p_value(whole, record["text"], "--scheme", "default") == pytest.approx(record["p_value"], rel=1e-9, abs=0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, FILE.open("a") as file:
        for preset in sys.argv[1:]:
            automark("keygen", "--key-file", key_file := Path(folder, preset), "--scheme", preset, "--model", MODEL)
            text, stored = marked_text(key_file), json.loads(key_file.read_text())
            print(json.dumps({"key_file": stored, "text": text, "p_value": p_value(key_file, text)}), file=file)
