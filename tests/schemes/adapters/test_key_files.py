"""From `keygen`, through each adapter, to `detect`."""

import pytest
import torch
import transformers

from harness.deployment import Deployment
from schemes.adapters.transformers import WatermarkConfig
from schemes.keys import is_long, split_key
from schemes.vocabulary import read_vocabulary
from tests.harness.deployment.terminal import MODEL, automark
from tests.schemes.adapters.engines import ADAPTERS


@pytest.fixture(scope="module")
def key_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("keys") / "mark.key"
    assert automark("keygen", "--key-file", path, "--model", MODEL).status == 0
    assert is_long(Deployment.read(path).key)
    return path


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_marked_text_is_found_with_the_long_key_and_not_with_its_short_part(adapter, key_file, tmp_path):
    deployment, vocabulary = Deployment.read(key_file), read_vocabulary(MODEL)
    # Whole words, which the tokenizer finds again.
    logits = torch.tensor([0 if text[0] == " " and text[1:].isalpha() else -torch.inf for text in vocabulary[:600]])
    tokens = ADAPTERS[adapter](deployment.watermark(), logits, 60, 1.0, 200, [3, 4])
    text = "".join(vocabulary[token] for token in tokens).encode()
    (short := tmp_path / "short.key").write_text(str(split_key(deployment.key).short))
    own, other = (automark("detect", "--key-file", file, "--json", stdin=text).texts[0] for file in (key_file, short))
    assert own["p_value"] < 1e-12
    assert other["p_value"] > 1e-6


def test_no_part_of_the_key_is_printed_or_saved_with_a_model(key_file, tmp_path):
    deployment = Deployment.read(key_file)
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(n_embd=2, n_layer=1, n_head=1, n_positions=8))
    model.generation_config.watermarking_config = config = WatermarkConfig(watermark := deployment.watermark())
    model.save_pretrained(tmp_path)
    assert "watermarking_config" in (tmp_path / "generation_config.json").read_text()
    printed = f"{model.generation_config} {model.generation_config.to_dict()} {config} {watermark.seeds}"
    shown = b" ".join([printed.encode(), *(file.read_bytes() for file in tmp_path.iterdir())])
    parts = split_key(deployment.key)
    for number in (deployment.key, parts.short, int.from_bytes(parts.secret)):
        raw = number.to_bytes((number.bit_length() + 7) // 8)
        forms = [str(number).encode(), f"{number:x}".encode(), raw, raw[::-1], repr(raw)[2:-1].encode()]
        assert not any(form in shown for form in forms)
