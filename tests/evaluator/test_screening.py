"""The bank, replay and the lab, on the real model."""

import json
import textwrap
import tracemalloc

import numpy as np
import pytest

from evaluator.intervals import mean_rate, rate
from evaluator.metrics import CLEAN, Method
from evaluator.paired import difference
from evaluator.pipeline import Evaluator
from evaluator.protocol import Protocol
from evaluator.screening.bank import shard_ranges
from evaluator.screening.lab import Lab
from evaluator.screening.outcomes import Outcomes
from schemes.secret import Secret
from schemes.spec import CODE_FILE, SchemeSpec, read_spec
from tests.evaluator.helpers import TINY_MODEL

PROMPTS = [f"Tell me about {thing}." for thing in ("rivers", "bread", "owls", "glass", "chess", "rain")]
SETTINGS = {"model": TINY_MODEL, "min_tokens": 24, "max_tokens": 28, "batch_size": 8, "attacks": ("deletion",)}
SETTINGS |= {"precision": "float32", "prompts": 2, "diversity_prompts": 2, "null_replies": 1}
RACE = """
import numpy as np
from schemes import Scheme, kernels, prf, tails

class Race(Scheme):
    def sample(self, request, candidates, probs):
        {special}
        return kernels.race(prf.uniforms(prf.addresses(len(request.tokens) + 1, candidates), request.key), probs)

    def detect(self, text, keys):
        addresses = prf.addresses(np.arange(1, len(text) + 1), text.tokens)[:{scored}]
        return tails.gamma_tail(len(addresses), kernels.exponential_sums(addresses, keys))
"""


def race(scored=1000, special="pass"):
    return SchemeSpec("race", {CODE_FILE: textwrap.dedent(RACE).format(scored=scored, special=special).encode()})


class Log(list):
    """The model's batches, as progress reports them."""

    def __call__(self, task, done, total):
        assert 0 <= done <= total
        if task.startswith("Writing") and done == total:
            self.append(task.removeprefix("Writing replies "))


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def written():
    return Log()


def lab_in(cache, progress, prompts=PROMPTS, **settings):
    evaluator = Evaluator(Protocol(**SETTINGS | settings), prompts, Secret.from_seed(0), cache, progress)
    return Lab(evaluator, Secret.from_seed(1), progress, trusts=True)


def test_a_bank_survives_an_interruption_and_grows(tmp_path, written):
    def fail_in_the_second_shard(task, done, total):
        if task.endswith("9 to 16"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lab_in(tmp_path, fail_in_the_second_shard).prepare(16)
    lab = lab_in(tmp_path, written)
    (small,), (large,) = (lab.plant([read_spec("core")], count) for count in (5, 12))
    assert written == ["9 to 16"]
    assert np.array_equal(small.p_values[CLEAN], large.p_values[CLEAN][:5])
    assert len(large.results(lab.evaluator.metrics)[CLEAN].by_prompt[0]) == len(PROMPTS)


def test_a_bank_is_cached_by_all_that_it_depends_on(cache, written):
    def first_tokens(**changes):
        return next(lab_in(cache, written, **changes).bank.unwatermarked(1)).tokens

    usual = first_tokens()
    written.clear()
    more_deleted = first_tokens(edited_share=0.9)
    assert not written
    assert sum(map(len, more_deleted["deletion"].values())) < sum(map(len, usual["deletion"].values())) / 2
    first_tokens(temperature=0.5), first_tokens(prompts=PROMPTS[1:])
    assert len(written) == 2


def test_memory_does_not_grow_with_the_traces_of_a_bank(cache):
    lab, spec = lab_in(cache, Log()), read_spec("core")

    def peak(replies):
        lab.plant([spec], replies)
        tracemalloc.start()
        lab.plant([spec], replies)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    traces_of_a_shard = 8 * 24 * 50 * 16
    assert peak(48) - peak(16) < traces_of_a_shard


def test_shards_do_not_depend_on_the_count():
    assert shard_ranges(1000, 128)[:5] == shard_ranges(300, 128)
    assert [len(own) for own in shard_ranges(300, 128)] == [32, 32, 64, 128, 128]
    assert [len(own) for own in shard_ranges(300, 128, size=300)] == [128, 128, 44]


def test_planted_rates_agree_with_generated_ones_on_the_model(cache):
    lab = lab_in(cache, Log())

    def evidence(outcomes):
        return np.log10(1 / outcomes.p_values[CLEAN]).mean(axis=1)

    real = evidence(lab.generate(read_spec("core"), 48))
    planted, weaker = map(evidence, lab.plant([read_spec("core"), read_spec("core:transform=moment-bridge")], 48))
    # The six prompts' keys are luck that all of a prompt's replies share.
    noise = np.hypot(real.reshape(-1, 6).mean(axis=0).std(ddof=1) / 6**0.5, planted.std() / 48**0.5)
    assert abs(real.mean() - planted.mean()) < 4 * noise < real.mean() - weaker.mean()


def test_replies_are_reused_only_by_a_scheme_that_replays_them(tmp_path, written):
    lab = lab_in(tmp_path, written)
    whole, short = lab.generate(race(), 8), lab.generate(race(scored=4), 8)
    assert written == ["1 to 8"]
    assert np.median(whole.p_values[CLEAN]) < np.median(short.p_values[CLEAN]) / 100
    # The fingerprint's offers are narrower than the model's, so only the replay can tell this one apart.
    rare = race(special="if len(probs) > 8 and len(request.tokens) == 20: return 9")
    assert not np.array_equal(lab.generate(rare, 8).p_values[CLEAN], whole.p_values[CLEAN])
    lab.generate(rare, 8), lab.generate(race(), 8)
    assert written == ["1 to 8"] * 2
    assert (whole.method, whole.false_alarms.low < 1) == (Method.GENERATED, True)


@pytest.mark.parametrize(
    ("scheme", "reason"), [("kgw", "distorts"), ("core:context=pair", "pair reuses its seeds"), (None, "Python code")]
)
def test_the_lab_says_why_it_will_not_plant(cache, scheme, reason):
    lab = lab_in(cache, Log())
    assert reason in lab.obstacle(read_spec(scheme) if scheme else race())
    assert lab.obstacle(read_spec("core:context=pair,transform=residual-race")) is None


def test_the_estimate_of_repetition_orders_samplers_and_ignores_detectors(cache):
    repetition = lab_in(cache, Log(), batch_size=128).repetition
    schemes = ["core:score.type=channels,score.count=64", "core:score=channels", "core", "core:detector=gaussian"]
    many, few, one, other = (repetition.estimate(read_spec(scheme)).mean() for scheme in schemes)
    assert -3 < many < few < one == other
    assert repetition.measure(read_spec("core:context.width=0,transform=residual-race"), 2, 4).min() > 0


def test_outcomes_are_stored_without_loss_and_pair_by_prompt(cache):
    lab = lab_in(cache, Log())
    first, second = lab.plant([read_spec("core"), read_spec("core:multiplier=2")], 48)
    again, metrics = Outcomes.from_json(json.loads(json.dumps(first.to_json()))), lab.evaluator.metrics
    assert again.results(metrics) == first.results(metrics)
    assert again.times(2).results(metrics)["robustness"].value == second.results(metrics)["robustness"].value
    assert difference(*(own.results(metrics)["robustness"] for own in (first, second))).value > 0


def test_the_interval_of_a_mean_rate_covers_and_is_exact_for_single_trials():
    assert mean_rate(np.repeat([0.0, 100.0], [30, 10])) == pytest.approx(rate(10, 40))
    rng = np.random.default_rng(0)
    for a, b in [(2, 2), (0.2, 5), (9, 0.5)]:
        found = np.array([mean_rate(100 * rng.binomial(8, rng.beta(a, b, 64)) / 8) for _ in range(1000)])
        truth, (value, low, high) = 100 * a / (a + b), found.T
        assert np.mean((low <= truth) & (truth <= high)) > 0.93
        assert np.mean(abs(value - truth) < (high - low) / 6) < 0.93  # A third as wide would not cover.
