import json
import pickle
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import schemes
from evaluator.corpora import read_texts
from evaluator.measurements import Measurements
from evaluator.pipeline import Evaluator
from evaluator.protocol import SMALL_MODEL, Protocol
from schemes.documents import validate
from schemes.errors import BadInput, Fault
from schemes.replies import Unwatermarked
from schemes.runner import LocalRunner
from schemes.secret import Secret
from tests.evaluator.helpers import TRANSLATOR, quiet

PROMPTS = [passage.text for passage in read_texts("builtin-prompts")]
PROTOCOL = Protocol(
    chat_template=True, min_tokens=36, max_tokens=40, keys=2, prompts=6, diversity_prompts=2, diversity_replies=2,
    null_replies=10, rewritten_null_replies=4, control_replies=10, decoys=31, samples=1,
    attacks=("deletion", "substitution", "paraphrase"), attacker="reversal",
)  # fmt: skip
PUBLIC_PROMPT = "Describe a quiet street."
MATERIALS, KEYS, NOISE = (Secret.from_seed(name) for name in ("materials", "keys", "noise"))


def reverse(instructions):
    """A scripted attacker. The local models have tests of their own."""
    return [" ".join(one.partition("\n\n")[2].split()[::-1]) for one in instructions]


class Watched(LocalRunner):
    """Records what a scheme could see."""

    def __init__(self, scheme, opened):
        super().__init__(scheme)
        self.started, self.texts, self.closed = [], [], False
        opened.append(self)

    def start(self, ids, keys, seeds, prefix=()):
        self.started += keys.tolist()
        super().start(ids, keys, seeds, prefix)

    def detect(self, texts, keys):
        self.texts += texts
        return super().detect(texts, keys)

    def close(self):
        self.closed = True


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def evaluator(cache):
    return Evaluator(PROTOCOL, PROMPTS, MATERIALS, cache, quiet, reverse, sample_prompts=[PUBLIC_PROMPT])


@pytest.fixture(scope="module")
def runners():
    return []


@pytest.fixture(scope="module")
def generated(evaluator, runners):
    return evaluator.generate(lambda: Watched(schemes.load("aar"), runners), KEYS, NOISE)


@pytest.fixture(scope="module")
def evaluation(evaluator, generated, runners):
    return evaluator.detect(lambda: Watched(schemes.load("aar"), runners), generated, NOISE)


def test_a_watermark_is_found_until_it_is_attacked(evaluation):
    metrics, detail = evaluation.measurements.results, evaluation.measurements.detail()
    assert list(metrics) == [*PROTOCOL.conditions, "perplexity", "self_bleu_2", "self_bleu_3"]
    assert all(0 <= own.low <= own.value <= own.high for own in metrics.values())
    assert metrics["clean"].value > 60 > metrics["paraphrase"].value
    clean = detail["detection"]["clean"]
    assert metrics["clean"].value == pytest.approx(100 * (np.array(clean["p_values"]) < 0.01).mean(axis=1).min())
    assert 2 < clean["median_neg_log10_p"] <= 6 and clean["unwatermarked"]["value"] <= 20
    assert 3 < detail["quality"]["perplexity"]["unwatermarked"] < 40


def test_quality_is_that_of_the_worst_key(evaluator, evaluation):
    class Repeats(Unwatermarked):
        """No watermark, but under one key a prompt always gets the same reply."""

        def sample(self, request, candidates, probs):
            return 0 if request.key == KEYS.keys(2)[1] else super().sample(request, candidates, probs)

    result = evaluator.evaluate(lambda: LocalRunner(Repeats()), KEYS, Secret.from_seed("other"))
    assert [result.measurements.results[name].value for name in PROTOCOL.conditions] == [0] * 4
    bleu, perplexity = (result.measurements.detail()["quality"][name] for name in ("self_bleu_3", "perplexity"))
    assert bleu["by_key"][0] < 50 < bleu["by_key"][1] and perplexity["by_key"][1] < perplexity["unwatermarked"]
    assert result.measurements.results["self_bleu_3"].value == pytest.approx(
        100 * bleu["by_key"][1] / bleu["unwatermarked"] - 100
    )
    assert {trace.key for trace in result.true_traces} == {trace.key for trace in evaluation.true_traces}
    assert not {trace.key for trace in result.control_traces} & {trace.key for trace in evaluation.control_traces}


def test_a_sample_shows_each_tokens_evidence(evaluator, generated, evaluation):
    (sample,) = evaluation.measurements.detail()["samples"]
    assert (sample["prompt"], tuple(sample["conditions"])) == (PUBLIC_PROMPT, PROTOCOL.conditions)
    clean, deleted = ("".join(sample["conditions"][name]["tokens"]) for name in ("clean", "deletion"))
    assert [clean] == evaluator.engine.decode([generated.samples[0].tokens["clean"]])
    assert set(deleted.split()) < set(clean.split())
    assert all(len(shown["token_evidence"]) == len(shown["tokens"]) for shown in sample["conditions"].values())
    assert sample["conditions"]["clean"]["p_value"] < 0.05


def test_an_attack_and_a_metric_are_one_file_each(tmp_path):
    (tmp_path / "halve.py").write_text("def attack(text, rng):\n    return text[: len(text) // 2]")
    (metric := tmp_path / "size.py").write_text("def measure(text):\n    return len(text)")
    sizes = dict.fromkeys(["min_tokens", "max_tokens", "prompts", "null_replies", "control_replies"], 4)
    files = {"attacks": (str(tmp_path / "halve.py"),), "metrics": (str(metric),)}

    def build():
        return Evaluator(PROTOCOL.model_copy(update=sizes | files), PROMPTS, MATERIALS, tmp_path, quiet)

    result = (first := build()).evaluate(lambda: LocalRunner(Unwatermarked()), KEYS, NOISE)
    assert list(result.measurements.results) == ["clean", "halve", "perplexity", "self_bleu_2", "self_bleu_3", "size"]
    assert 4 < result.measurements.detail()["quality"]["size"]["unwatermarked"] < 40
    assert result.measurements.detail()["attacks"]["halve"]["length_change"] < -20
    metric.write_text("def measure(text):\n    return 1")
    assert build().identity != first.identity


def test_controls_hide_among_the_marked_replies(evaluation, generated, runners):
    true_keys = set(KEYS.keys(2).tolist())
    fresh = {trace.key for trace in evaluation.control_traces}
    assert len(fresh) == 10 and not fresh & true_keys
    sample = generated.samples[0].key
    assert Counter(runners[0].started) == dict.fromkeys([*fresh, sample], 1) | dict.fromkeys(true_keys, 10)
    assert np.count_nonzero(np.diff([key in fresh for key in runners[0].started])) > 4
    assert len({trace.seed for trace in evaluation.control_traces + evaluation.true_traces}) == 30


def test_each_text_has_its_own_decoys_around_the_true_key(evaluation):
    scored = evaluation.scored
    assert Counter((item.condition, item.marked) for item in scored) == {
        **{(name, marked): 12 if marked else 10 for name in PROTOCOL.conditions for marked in (True, False)},
        ("paraphrase", False): 4,
    }
    assert all(item.keys[item.true_index] == KEYS.keys(2)[item.key_number] for item in scored)
    assert len({item.true_index for item in scored}) > 20
    decoys = np.concatenate([np.delete(item.keys, item.true_index) for item in scored])
    assert len(set(decoys.tolist())) == 31 * len(scored)
    assert np.count_nonzero(np.diff([item.marked for item in scored if item.condition == "clean"])) > 4


def test_each_stage_has_its_own_runner_and_no_signals_unasked(evaluation, runners):
    assert [(bool(runner.started), bool(runner.texts)) for runner in runners] == [(True, False)] + [
        (False, True)
    ] * 5  # Four conditions, and the samples.
    assert all(runner.closed for runner in runners)
    assert all(text.logprobs is None for runner in runners for text in runner.texts)


def test_another_detector_reuses_the_replies_and_gets_signals(evaluator, generated):
    class Reader(Unwatermarked):
        needs_model = True

        def detect(self, text, keys):
            assert text.top_tokens.shape == (len(text), 8) and text.entropy.shape == (len(text),)
            return np.zeros(len(keys))

    for _ in ("computed", "cached"):
        detail = evaluator.detect(lambda: LocalRunner(Reader()), generated, NOISE).measurements.detail()["detection"][
            "deletion"
        ]
        assert (detail["unwatermarked"]["value"], detail["median_neg_log10_p"]) == (100, 6)


def test_a_failed_attack_counts_as_a_miss(evaluator, generated, evaluation):
    survivors = {number: tokens for number, tokens in generated.tokens["clean"].items() if number >= 4}
    failing = replace(generated, tokens={**generated.tokens, "paraphrase": survivors})
    result = evaluator.detect(lambda: LocalRunner(schemes.load("aar")), failing, NOISE)
    assert result.measurements.results["paraphrase"].value <= 100 * 2 / 6
    clean = evaluation.measurements.detail()["detection"]["clean"]["p_values"]
    assert result.measurements.detail()["detection"]["paraphrase"]["p_values"] == [[None] * 4 + clean[0][4:], clean[1]]


def test_a_broken_attacker_is_our_fault(evaluator, cache):
    evaluator.unmarked()
    protocol = PROTOCOL.model_copy(update={"attacker": "silent"})
    with pytest.raises(Fault, match="failed on 4 of 4"):
        Evaluator(protocol, PROMPTS, MATERIALS, cache, quiet, lambda asked: [None] * len(asked)).unmarked()


def test_the_detail_holds_no_key_and_no_text(evaluation, generated):
    def leaves(value):
        if isinstance(value, dict | list):
            return [leaf for item in (value.values() if isinstance(value, dict) else value) for leaf in leaves(item)]
        return [value]

    detail = json.loads(json.dumps(evaluation.measurements.detail(), allow_nan=False))
    assert Measurements.from_detail(evaluation.measurements.results, detail).detail() == detail
    del detail["samples"]
    assert all(abs(leaf) < 1e6 for leaf in leaves(detail))
    assert str(KEYS.keys(1)[0]) not in repr([evaluation, generated, evaluation.scored, evaluation.true_traces])


def test_cached_replies_need_no_torch(evaluator, cache):
    written = evaluator.unmarked()
    script = (
        "import pickle, sys, evaluator.pipeline\n"
        "again = evaluator.pipeline.Evaluator(*pickle.load(sys.stdin.buffer), progress=None, rewrite=len)\n"
        "again.check(); pickle.dump(again.unmarked(), sys.stdout.buffer)\n"
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    arguments = pickle.dumps((PROTOCOL, PROMPTS[::-1], MATERIALS, cache))
    cached = pickle.loads(subprocess.check_output([sys.executable, "-c", script], input=arguments))
    np.testing.assert_equal(cached.tokens, written.tokens)
    np.testing.assert_equal(list(map(vars, cached.traces)), list(map(vars, written.traces)))


def test_identity_follows_the_settings_but_not_where_models_lie(tmp_path):
    def build(secret=MATERIALS, **settings):
        return Evaluator(Protocol(**settings), PROMPTS, secret, tmp_path, quiet)

    folders = build().model_folders()
    assert set(folders) == {SMALL_MODEL, TRANSLATOR}
    assert build(model=str(folders[SMALL_MODEL].path)).identity == build().identity
    others = [build(), build(NOISE), build(top_k=40), build(attacks=["deletion"]), build(alpha=0.05)]
    assert len({json.dumps(other.identity) for other in others}) == len(others)


@pytest.mark.parametrize(
    ("settings", "options", "cause"),
    [
        ({"prompts": 5_000}, {}, "needs 5,010 distinct prompts, and has 1,920"),
        ({"min_tokens": 301}, {}, "must not be above"),
        ({"temperature": 0}, {}, "temperature above 0"),
        ({"attacks": ["paraphrasing"]}, {}, "Did you mean 'paraphrase'"),
        ({"model": TRANSLATOR}, {}, "causal"),
        ({"language": "Chinese", "attacks": ["back_translation"]}, {}, "cannot read Chinese"),
        ({"paraphraser": TRANSLATOR}, {}, "no chat template"),
        ({"attacks": ["missing.py"]}, {}, "Cannot read the plug-in"),
        ({"metrics": ["perplexity.py"]}, {}, "has that name"),
        ({"metrics": ["quality.py"]}, {}, "has that name"),
        ({"metrics": ["My Metric.py"]}, {}, "lower-case letters"),
        ({"metrics": ["perplexity"]}, {}, "lists Python files"),
        ({}, {"gpus": [99]}, "no GPU 99"),
    ],
)
def test_mistakes_show_before_anything_runs(tmp_path, settings, options, cause):
    with pytest.raises(BadInput, match=cause):
        Evaluator(validate(Protocol, settings, "test"), PROMPTS, MATERIALS, tmp_path, quiet, **options).check()
