import gc

import pytest
import torch
import transformers

import schemes
from schemes import BadInput, Text
from schemes.adapters.transformers import WatermarkConfig, WatermarkProcessor
from schemes.adapters.watermark import Watermark
from schemes.runner import LocalRunner
from schemes.sampling import Sampling

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
KEY = 9876543210123
PROMPTS = torch.tensor([[5, 6, 7], [8, 9, 10], [5, 6, 7]])


@pytest.fixture(scope="module")
def scheme():
    return schemes.load("core")


@pytest.fixture(scope="module")
def tiny():
    """Untrained, so that all 60 tokens are about as likely and replies end at different times."""
    torch.manual_seed(0)
    config = transformers.GPT2Config(vocab_size=60, n_embd=8, n_layer=1, n_head=1, bos_token_id=1, eos_token_id=1)
    model = transformers.GPT2LMHeadModel(config).eval()

    def generate(prompts=PROMPTS, **options):
        options = {"do_sample": True, "max_new_tokens": 40, "pad_token_id": 0, **options}
        return model.generate(prompts, attention_mask=torch.ones_like(prompts), **options)[:, prompts.shape[1] :]

    generate.model = model
    return generate


def test_a_real_model_is_marked_and_detected_from_its_text():
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    scheme, inputs = schemes.load("core", tokenizer=MODEL), tokenizer("Once upon a time", return_tensors="pt")
    transformers.set_seed(0)
    config = WatermarkConfig(Watermark(scheme, KEY))
    output = model.generate(**inputs, do_sample=True, min_new_tokens=50, max_new_tokens=50, watermarking_config=config)
    text = Text(tokenizer.encode(tokenizer.decode(output[0, inputs.input_ids.shape[1] :])))
    assert scheme.explain(text, KEY).p_value < 1e-6 < 1e-3 < scheme.explain(text, KEY + 1).p_value


def test_one_processor_serves_many_calls_whose_rows_end_at_different_times(tiny, scheme):
    torch.manual_seed(0)
    processor, lengths = WatermarkProcessor(Watermark(scheme, KEY), Sampling()), set()
    for prompts in (PROMPTS, PROMPTS, PROMPTS[:2, :2]):
        for row in tiny(prompts, logits_processor=[processor]).tolist():
            reply = row[: row.index(1) + 1] if 1 in row else row
            lengths.add(len(reply))
            assert len(reply) < 12 or scheme.explain(Text(reply), KEY).p_value < 1e-4
    assert len(lengths) > 2


def test_the_config_obeys_generates_own_settings_and_seed(tiny, scheme):
    config = WatermarkConfig(Watermark(scheme, KEY))

    def replies(seed):
        transformers.set_seed(seed)
        return tiny(watermarking_config=config, suppress_tokens=list(range(30)))

    assert replies(1).min() >= 30
    assert torch.equal(replies(1), replies(1))
    assert not torch.equal(replies(1), replies(2))
    assert torch.equal(tiny(watermarking_config=config, top_k=1), tiny(do_sample=False))


def test_a_generation_that_has_ended_is_forgotten(tiny, scheme):
    runner = LocalRunner(scheme)
    watermark = Watermark(runner, KEY)
    tiny(watermarking_config=WatermarkConfig(watermark))
    gc.collect()
    watermark.marker.flush()
    assert not runner._requests


def test_the_key_is_in_no_printed_or_saved_config(scheme):
    config = transformers.GenerationConfig(watermarking_config=WatermarkConfig(Watermark(scheme, KEY)))
    assert str(KEY) not in f"{config} {config.to_json_string()} {config.to_dict()} {config.watermarking_config}"


def test_beam_search_and_assisted_decoding_are_refused(tiny, scheme):
    config = WatermarkConfig(Watermark(scheme, KEY))
    for options in ({"num_beams": 3}, {"assistant_model": tiny.model}):
        torch.manual_seed(0)
        with pytest.raises(BadInput, match="beam search"):
            tiny(PROMPTS[:1], watermarking_config=config, min_new_tokens=0, **options)


def test_the_callers_logits_are_not_written_to_and_a_placeholder_is_an_error(scheme):
    processor, scores = WatermarkProcessor(Watermark(scheme, KEY), Sampling()), torch.zeros(1, 60)
    processor(torch.tensor([[4]]), scores)
    assert not scores.any()
    with pytest.raises(BadInput, match="negative token id"):
        processor(torch.tensor([[4, -1]]), scores)
