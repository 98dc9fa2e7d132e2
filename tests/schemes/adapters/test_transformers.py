import copy
import gc
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import tokenizers
import torch
import transformers

import schemes
from schemes import BadInput, Text
from schemes.adapters.transformers import WatermarkConfig
from schemes.adapters.watermark import Watermark
from schemes.runner import LocalRunner

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
KEY = 9876543210123
PROMPTS = torch.tensor([[5, 6, 7], [8, 9, 10], [5, 6, 7]])
LONG = {"do_sample": True, "min_new_tokens": 40, "max_new_tokens": 40, "pad_token_id": 0}


@pytest.fixture(scope="module")
def scheme():
    return schemes.load("core")


@pytest.fixture(scope="module")
def config(scheme):
    return WatermarkConfig(Watermark(scheme, KEY))


@pytest.fixture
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


@pytest.fixture(scope="module")
def marked(scheme):
    return lambda replies: all(scheme.explain(Text(reply), KEY).p_value < 1e-9 for reply in replies.tolist())


def test_a_real_model_is_marked_and_detected_from_its_text(device):
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32).to(device)
    scheme = schemes.load("core", tokenizer=MODEL)
    inputs = tokenizer("Once upon a time", return_tensors="pt").to(device)
    transformers.set_seed(0)
    config = WatermarkConfig(Watermark(scheme, KEY))
    output = model.generate(**inputs, do_sample=True, min_new_tokens=50, max_new_tokens=50, watermarking_config=config)
    text = Text(tokenizer.encode(tokenizer.decode(output[0, inputs.input_ids.shape[1] :])))
    assert scheme.explain(text, KEY).p_value < 1e-6 < 1e-3 < scheme.explain(text, KEY + 1).p_value


def test_one_config_serves_many_calls_whose_rows_end_at_different_times(tiny, scheme, config):
    torch.manual_seed(0)
    lengths = set()
    for prompts in (PROMPTS, PROMPTS, PROMPTS[:2, :2]):
        for row in tiny(prompts, watermarking_config=config).tolist():
            reply = row[: row.index(1) + 1] if 1 in row else row
            lengths.add(len(reply))
            assert len(reply) < 12 or scheme.explain(Text(reply), KEY).p_value < 1e-4
    assert len(lengths) > 2


def test_the_config_obeys_generates_own_settings_and_seed(tiny, config):
    def replies(seed):
        transformers.set_seed(seed)
        return tiny(watermarking_config=config, suppress_tokens=list(range(30)))

    assert replies(1).min() >= 30
    assert torch.equal(replies(1), replies(1))
    assert not torch.equal(replies(1), replies(2))
    assert torch.equal(tiny(watermarking_config=config, top_k=1), tiny(do_sample=False))
    assert torch.equal(tiny(watermarking_config=config, temperature=1e-6), tiny(do_sample=False))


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


def test_a_saved_config_does_not_come_back_as_the_public_green_list(tiny, config, tmp_path):
    tiny.model.generation_config.watermarking_config = config
    tiny.model.save_pretrained(tmp_path)
    settings = tiny.model.generation_config
    for load in (
        lambda: transformers.AutoModelForCausalLM.from_pretrained(tmp_path),
        lambda: transformers.GenerationConfig.from_pretrained(tmp_path),
        lambda: tiny(watermarking_config=config.to_dict()),
        lambda: tiny(watermarking_config=dict(config)),
    ):
        with pytest.raises(TypeError, match="key is never saved"):
            load()
    with pytest.raises(BadInput, match="cannot be pickled"):
        pickle.dumps(settings)
    # The weights are safe.
    loaded = transformers.AutoModelForCausalLM.from_pretrained(tmp_path, generation_config=settings)
    assert torch.equal(loaded.lm_head.weight, tiny.model.lm_head.weight)


@pytest.mark.parametrize(
    "options",
    [
        {"num_return_sequences": 2},
        {"cache_implementation": "static"},
        {"use_cache": False},
        {"renormalize_logits": True},
        {"repetition_penalty": 1.2, "top_p": 0.95, "no_repeat_ngram_size": 3},
        {"custom_generate": transformers.GenerationMixin._sample},
    ],
    ids=lambda options: next(iter(options)),
)
def test_ways_of_sampling_that_are_marked(tiny, config, marked, options):
    assert marked(tiny(watermarking_config=config, **LONG, **options))
    assert not marked(tiny(**LONG, **options))


def test_a_config_on_the_model_holds_for_copies_and_other_settings(tiny, config, marked):
    tiny.model.generation_config.watermarking_config = copy.copy(config)
    assert marked(copy.deepcopy(tiny.model).generate(PROMPTS, **LONG)[:, 3:])
    assert marked(tiny.model.generate(PROMPTS, transformers.GenerationConfig(**LONG))[:, 3:])
    assert marked(tiny.model.generate(inputs_embeds=tiny.model.transformer.wte(PROMPTS), **LONG))


def test_a_pipeline_is_marked(tiny, config, marked):
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({f"w{number}": number for number in range(60)}, "w0"))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words)

    def reply(pipeline, **options):
        return torch.tensor([pipeline("w5", return_tensors=True, **LONG, **options)[0]["generated_token_ids"][1:]])

    def pipeline(**options):
        return transformers.pipeline("text-generation", model=tiny.model, tokenizer=tokenizer, **options)

    assert not marked(reply(pipeline()))
    assert marked(reply(pipeline(), watermarking_config=config))
    assert marked(reply(pipeline(watermarking_config=config)))
    tiny.model.generation_config.watermarking_config = config
    assert marked(reply(pipeline()))


def test_two_threads_share_a_config(tiny, config, marked):
    barrier = threading.Barrier(2, timeout=60)

    def in_turn(ids, scores):
        barrier.wait()
        return scores

    with ThreadPoolExecutor(2) as threads:
        calls = [threads.submit(tiny, watermarking_config=config, logits_processor=[in_turn], **LONG) for _ in range(2)]
    assert all(marked(call.result()) for call in calls)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"do_sample": False}, "do_sample=True"),
        ({"num_beams": 3}, "beam search"),
        ({"num_beams": 3, "do_sample": False, "max_new_tokens": 1}, "beam search"),
        ({"prompt_lookup_num_tokens": 3}, "prompt lookup"),
        ({"cache_implementation": "paged"}, "Continuous batching"),
        ({"renormalize_logits": True, "output_scores": True, "return_dict_in_generate": True}, "renormalize_logits"),
    ],
)
def test_what_cannot_be_marked_is_refused_and_the_model_still_works(tiny, config, marked, options, cause):
    with pytest.raises(BadInput, match=cause):
        tiny(PROMPTS[:1], watermarking_config=config, **options)
    assert marked(tiny(watermarking_config=config, **LONG))


def test_an_assistant_model_is_refused(tiny, config):
    with pytest.raises(BadInput, match="assisted decoding"):
        tiny(PROMPTS[:1], watermarking_config=config, assistant_model=tiny.model)


def test_continuous_batching_is_refused_wherever_the_config_stands(tiny, config):
    model, prompts = tiny.model, PROMPTS.tolist()
    with pytest.raises(BadInput, match="Continuous batching"):
        model.generate_batch(prompts, watermarking_config=config)
    with pytest.raises(BadInput, match="Continuous batching"):
        model.generate_batch(prompts, transformers.GenerationConfig(watermarking_config=config))
    assert model.generate_batch([]) == {}
    model.generation_config.watermarking_config = config
    with pytest.raises(BadInput, match="Continuous batching"):
        model.init_continuous_batching(transformers.GenerationConfig())


def test_a_custom_loop_that_takes_other_tokens_is_refused(tiny, config):
    def wilful(model, input_ids, logits_processor, **_):
        for token in range(2, 10):
            logits_processor(input_ids, torch.zeros(1, 60))
            input_ids = torch.cat([input_ids, torch.tensor([[token]])], dim=1)
        return input_ids

    with pytest.raises(BadInput, match="any other way of decoding"):
        tiny(PROMPTS[:1], watermarking_config=config, custom_generate=wilful)


def test_scores_are_the_models_own_and_asking_for_them_changes_no_token(tiny, config):
    options = {"watermarking_config": config, "temperature": 0.1, "top_k": 20, "do_sample": True, "pad_token_id": 0}
    records = {"output_scores": True, "output_logits": True, "return_dict_in_generate": True}
    transformers.set_seed(0)
    output = tiny.model.generate(PROMPTS, max_new_tokens=40, **options, **records)
    transformers.set_seed(0)
    assert torch.equal(output.sequences[:, 3:], tiny(**options))
    expected = [transformers.TopKLogitsWarper(20)(None, logits / 0.1) for logits in output.logits]
    assert all(type(scores) is torch.Tensor for scores in output.scores)
    assert torch.equal(torch.stack(output.scores), torch.stack(expected))
    assert tiny.model.compute_transition_scores(output.sequences, output.scores, normalize_logits=True).max() < -0.1


def test_the_callers_logits_are_not_written_to_and_a_placeholder_is_an_error(config):
    processor, scores = config.construct_processor(60), torch.zeros(1, 60)
    processor(torch.tensor([[4]]), scores)
    assert not scores.any()
    with pytest.raises(BadInput, match="negative token id"):
        processor(torch.tensor([[4, -1]]), scores)
