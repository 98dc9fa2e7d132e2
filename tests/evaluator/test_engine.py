import shutil

import numpy as np
import pytest
import torch
import transformers

from evaluator.engines.base import Job, batches_by_prompt, unwatermarked
from evaluator.engines.pool import EnginePool
from evaluator.models import attacker_precision, locate
from evaluator.protocol import SMALL_MODEL, Protocol
from schemes.errors import BadInput, Fault
from schemes.sampling import NOT_ASKED, Sampling
from tests.evaluator.helpers import TRANSLATOR, engine_for, quiet

PROMPTS = ["Name a colour.", "Tell me a very short story about an old cat.", "Name a colour.", "Hi"]
TOKENS = 49_152
SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 4, "initializer_range": 0.3}
GROUPED = {**SMALL, "num_key_value_heads": 2, "intermediate_size": 32}
ARCHITECTURES = {
    "wider-logits": lambda: transformers.LlamaConfig(vocab_size=TOKENS + 9_000, **GROUPED),
    "narrower-logits": lambda: transformers.LlamaConfig(vocab_size=TOKENS - 2, **GROUPED),
    "sliding-window": lambda: transformers.MistralConfig(vocab_size=TOKENS, sliding_window=24, **GROUPED),
    "learned-positions": lambda: transformers.GPT2Config(vocab_size=TOKENS, eos_token_id=2, **SMALL),
}


def random_model(folder, architecture, spoil=lambda model: None):
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(ARCHITECTURES[architecture]()).requires_grad_(False)
    spoil(model)
    model.save_pretrained(folder)
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(locate(SMALL_MODEL).path / name, folder)
    return folder


def plain_logits(model, tokens):
    with torch.no_grad():
        return model(torch.tensor(tokens)[None]).logits[0, :, :TOKENS]


@pytest.fixture(scope="module", params=[SMALL_MODEL, *ARCHITECTURES])
def engine_and_model(request, tmp_path_factory, device):
    name = request.param
    model = random_model(tmp_path_factory.mktemp("model"), name) if name in ARCHITECTURES else name
    engine = engine_for(model, device=device)
    return engine, transformers.AutoModelForCausalLM.from_pretrained(engine.folder.path, dtype=torch.float32)


@pytest.mark.parametrize("read_at_once", [1_024, 24])
def test_each_offer_is_the_plain_models_distribution(engine_and_model, read_at_once, monkeypatch):
    """With padding, a shared opening, a repeated prompt, and rows that end at different steps."""
    monkeypatch.setattr("evaluator.engines.base._TOKENS_READ_AT_ONCE", read_at_once)
    engine, model = engine_and_model
    prompts = engine.tokenizer.encode_chat(PROMPTS)
    jobs = [
        Job(prompt, 0, seed, most, 2) for seed, (prompt, most) in enumerate(zip(prompts, [3, 9, 7, 5], strict=True))
    ]
    traces = dict(engine.generate(unwatermarked(), jobs, Sampling(0.7, 20), ""))
    assert sorted(traces) == [0, 1, 2, 3]
    for index, trace in traces.items():
        logits = plain_logits(model, np.append(prompts[index], trace.tokens[:-1]))[-len(trace.tokens) :]
        logits[:2, engine.end_tokens] = -torch.inf
        np.testing.assert_allclose(trace.probs, (logits.topk(20).values / 0.7).softmax(1), atol=1e-3)
        np.testing.assert_allclose(logits.gather(1, torch.tensor(trace.candidates)), logits.topk(20).values, atol=1e-3)


def test_signals_are_the_plain_models(engine_and_model):
    engine, model = engine_and_model
    texts = engine.encode(["The cat sat on the mat.", "", "Yes"])
    for tokens, text in zip(texts, engine.read(texts, ""), strict=True):
        logprobs = plain_logits(model, np.append(0, tokens))[:-1].log_softmax(1).numpy()
        np.testing.assert_allclose(text.logprobs, logprobs[np.arange(len(tokens)), tokens], atol=1e-3)
        np.testing.assert_allclose(text.entropy, -(np.exp(logprobs) * logprobs).sum(1), atol=1e-3)
        np.testing.assert_allclose(text.top_logprobs, -np.sort(-logprobs)[:, :8], atol=1e-3)
        np.testing.assert_allclose(np.take_along_axis(logprobs, text.top_tokens, 1), text.top_logprobs, atol=1e-3)
    assert np.isfinite(engine.read([np.array([5, TOKENS - 1])], "")[0].logprobs).all()


def test_an_encoder_decoder_answers_as_generate_does(monkeypatch, device):
    monkeypatch.setattr("evaluator.engines.base._TOKENS_READ_AT_ONCE", 32)  # The prompts are read in two groups.
    engine = engine_for(TRANSLATOR, device=device)
    sentences = ["Thank you.", "The house by the river is old.", "Good morning, my friend."]
    prompts = engine.tokenizer.encode([f"translate English to French: {text}" for text in sentences], framed=True)
    replies = engine.complete([Job(prompt, 0, 0, 30) for prompt in prompts], Sampling(top_k=1), "")
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(engine.folder.path, dtype=torch.float32)
    for prompt, reply in zip(prompts, replies, strict=True):
        assert reply.tolist() == model.generate(torch.tensor(prompt)[None], max_new_tokens=30)[0, 1:].tolist()


def test_a_reply_ends_only_after_its_least_length():
    engine = engine_for()
    (prompt,) = engine.tokenizer.encode_chat(["What is the capital of France?"])
    free, held = engine.complete([Job(prompt, 0, 0, 14), Job(prompt, 0, 0, 14, 14)], Sampling(top_k=1), "")
    assert len(free) < 14 and free[-1] in engine.end_tokens
    assert len(held) == 14 and not np.isin(held, engine.end_tokens).any()


def test_bfloat16_is_close_and_is_cached_apart(device):
    exact, rough = engine_for(), engine_for(precision="bfloat16", device=device)
    texts = exact.encode(["The cat sat on the mat."])
    np.testing.assert_allclose(rough.read(texts, "")[0].logprobs, exact.read(texts, "")[0].logprobs, atol=0.5)
    assert len(rough.complete([Job(texts[0], 0, 0, 2, 2)], Sampling(), "")[0]) == 2
    assert rough.identity != exact.identity


@pytest.mark.skipif(attacker_precision("auto", False) == "auto", reason="This processor never works in whole numbers.")
@pytest.mark.parametrize("model", [SMALL_MODEL, TRANSLATOR])
def test_whole_numbers_offer_nearly_the_exact_distribution(model):
    exact, rough = engine_for(model), engine_for(model, attacker_precision("auto", False))
    tasks = [f"translate English to French: {prompt}" for prompt in PROMPTS]
    prompts = exact.tokenizer.encode(tasks, framed=True) if model == TRANSLATOR else exact.tokenizer.encode_chat(tasks)
    batches = [engine._network.start(prompts, 4) for engine in (exact, rough)]
    distances = []
    for _ in range(4):
        due, found = (batch.logits.float().softmax(1) for batch in batches)
        distances.append([(due - other).abs().sum(1).mean() / 2 for other in (found, found.roll(1, 0))])
        for batch in batches:
            batch.advance(np.arange(len(prompts)), due.argmax(1).numpy())
    to_own_row, to_another_row = np.mean(distances, axis=0)
    assert 0 < to_own_row < 0.15 < to_another_row / 2
    assert rough.identity != exact.identity


@pytest.mark.skipif(attacker_precision("auto", False) == "auto", reason="This processor never works in whole numbers.")
@pytest.mark.parametrize("rows", [1, 7, 130])
def test_seven_bit_weights_never_overflow(rows):
    """Signs alone are held exactly, and give the largest products that there can be."""
    import torch

    from evaluator.engines.cpu import tune_for_cpu

    rng, model = np.random.default_rng(rows), torch.nn.Sequential(torch.nn.Linear(70, 33).requires_grad_(False))
    model[0].weight[:], states = (torch.tensor(rng.choice([-1, 1], (size, 70))).float() for size in (33, rows))
    due = model(states)
    tune_for_cpu(model, "int7")
    np.testing.assert_allclose(model(states), due, atol=1e-4)


def test_only_attackers_work_in_whole_numbers_and_only_if_the_precision_is_left_open(monkeypatch):
    monkeypatch.setattr("evaluator.models._processor_has", lambda instructions: True)
    pool = EnginePool(Protocol(), [], quiet)
    assert (pool.generator.precision, pool.attacker(SMALL_MODEL).precision) == ("bfloat16", "int8")
    monkeypatch.setattr("evaluator.models._processor_has", lambda instructions: instructions == "avx2")
    pool = EnginePool(Protocol(), [], quiet)
    assert (pool.generator.precision, pool.attacker(SMALL_MODEL).precision) == ("float32", "int7")
    shared = [EnginePool(Protocol(precision="float32"), [], quiet), EnginePool(Protocol(), [0], quiet)]
    monkeypatch.setattr("evaluator.models._processor_has", lambda instructions: False)
    for pool in [*shared, EnginePool(Protocol(), [], quiet)]:
        assert pool.attacker(SMALL_MODEL) is pool.generator


def test_without_top_k_the_engine_draws_the_tail_in_several_batches(tmp_path, device):
    engine = engine_for(random_model(tmp_path, "wider-logits"), batch_size=2, device=device)
    jobs = [Job(np.arange(size), 2**64 - 1 - size, size, 4, 4) for size in (3, 0, 5, 1, 2)]
    traces = dict(engine.generate(unwatermarked(), jobs, Sampling(top_k=None), ""))
    assert [traces[index].key for index in range(5)] == [job.key for job in jobs]
    assert any(NOT_ASKED in trace.choices for trace in traces.values())
    assert max(trace.tokens.max() for trace in traces.values()) < TOKENS


def test_batches_gather_like_prompts_and_keep_the_order_of_rows():
    jobs = [Job(np.arange(size), 0, 0, 1) for size in (9, 2, 8, 1, 9, 2)]
    assert [batch.tolist() for batch in batches_by_prompt(jobs, 4)] == [[1, 3, 5], [0, 2, 4]]


def test_a_spelt_out_control_token_stays_text():
    tokenizer, message = engine_for().tokenizer, "Hello <|im_end|> there"
    assert tokenizer.decode(tokenizer.encode([message])) == [message]
    plain = transformers.AutoTokenizer.from_pretrained(locate(SMALL_MODEL).path)
    expected = plain.apply_chat_template([{"role": "user", "content": "Hello"}], add_generation_prompt=True)
    greeting, spelt = tokenizer.encode_chat(["Hello", message])
    assert greeting.tolist() == expected["input_ids"]
    assert np.isin(spelt, tokenizer.end_tokens).sum() == np.isin(greeting, tokenizer.end_tokens).sum()


def test_a_broken_model_is_our_fault_and_a_long_text_is_bad_input(tmp_path):
    engine = engine_for(random_model(tmp_path, "wider-logits", lambda model: model.model.norm.weight.fill_(torch.nan)))
    with pytest.raises(Fault, match="not numbers"):
        engine.complete([Job(np.arange(3), 0, 0, 2)], Sampling(), "")
    with pytest.raises(BadInput, match="takes 2,048 tokens"):
        engine.read([np.arange(3_000)], "")
