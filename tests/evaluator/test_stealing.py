"""The stealing attack, on a made-up model that offers some of 400 words at each step."""

import numpy as np
import pytest

from evaluator.forgery.clusters import clusters
from evaluator.forgery.forger import Forger, Remover
from evaluator.forgery.learning import Counts
from evaluator.forgery.reuse import Extending, Pasting, Shuffling, Tampering
from evaluator.forgery.stealing import Thief, Variant
from schemes import Text
from schemes.loading import instantiate
from schemes.replies import Replies, Unwatermarked
from schemes.runner import LocalRunner
from schemes.sampling import Offer
from schemes.secret import Secret
from schemes.spec import read_spec

KEY, WORDS, OFFERED, ENTROPY = 7, 400, 12, 2.1
CHANNELS = "core:context.width=0,transform=residual-race,score.type=channels,score.count=8"


def write(scheme, count, key=KEY, length=60):
    rng, rows = np.random.default_rng(count), np.arange(count)
    replies = Replies(LocalRunner(scheme), np.full(count, key, np.uint64), Secret.from_seed(0).keys(count))
    for _ in range(length):
        probs = -np.sort(-rng.dirichlet(np.ones(OFFERED), count))
        replies.step(rows, Offer.free(rng.random((count, WORDS)).argsort()[:, :OFFERED], probs))
    return replies.finish()


def flagged(scheme, replies, keys=(KEY,)):
    return np.mean([scheme.detect(Text(own.tokens), np.array(keys, np.uint64)) < 0.01 for own in replies])


def forged(name, variant, stolen=256):
    scheme = instantiate(read_spec(name), None)
    loot = Thief(write(scheme, stolen), Secret.from_seed(0)).loot(variant, stolen)
    return scheme, write(Forger([loot], ENTROPY), 50, key=0)


def test_a_unigram_green_list_is_forged_under_its_key_alone():
    scheme, texts = forged("kgw:context.width=0", Variant((0,), None))
    assert flagged(scheme, texts) >= 0.6
    assert flagged(scheme, texts, keys=range(100, 2100)) < 0.02


def test_a_long_context_is_not_forged():
    assert flagged(*forged("core:context.width=4", Variant((0, 1, 2, 3), None))) <= 0.06


def test_sorting_the_replies_gets_round_channels():
    def evidence(scheme, texts):
        return np.median([-np.log(scheme.explain(Text(own.tokens), KEY).p_value) for own in texts])

    pooled, clustered = (evidence(*forged(CHANNELS, Variant((0,), by))) for by in (None, 0))
    assert clustered > 2 * pooled


def test_clusters_are_the_channels_and_unmarked_replies_have_none():
    scheme, rng = instantiate(read_spec(CHANNELS), None), np.random.default_rng(0)
    replies = write(scheme, 256)
    labels, fits = clusters(Counts.of(replies, 0), 256, rng)
    channels = np.array([np.random.default_rng(own.seed).integers(8) for own in replies])
    assert sum(np.bincount(channels[labels == own]).max() for own in set(labels)) > 0.95 * 256
    assert fits.mean() > 0 > clusters(Counts.of(write(Unwatermarked(), 256), 0), 256, rng)[1].mean()


def test_a_forgery_spends_the_surprisal_that_it_is_given_and_repeats_nothing():
    for reply in forged("kgw:context.width=0", Variant((0,), None))[1]:
        assert -np.log(reply.probs[np.arange(60), reply.choices]).mean() < ENTROPY + 0.3
    loop = Offer.free(np.array([[1, 2, 3]]), np.array([[0.98, 0.01, 0.01]]))
    replies = Replies(LocalRunner(Forger([[]], 1.0)), *np.zeros((2, 1), np.uint64))
    tokens = [replies.step(np.arange(1), loop).item() for _ in range(7)]
    assert len(set(zip(tokens, tokens[1:], tokens[2:], strict=False))) == 5


def test_scores_against_a_victim_come_from_the_others_and_hide_its_channel():
    scheme = instantiate(read_spec("kgw:context.width=0"), None)
    replies = write(scheme, 128)
    (loot,), places = Thief(replies, Secret.from_seed(0)).loot_against(Variant((0,), None), 28)
    (expected,) = Thief(replies[:100], Secret.from_seed(0)).loot(Variant((0,), None), 100)
    assert places == [0] * 28 and loot[0].values == pytest.approx(expected.values)
    p_values = [scheme.explain(Text(own.tokens), KEY).p_value for own in write(Remover([loot]), 20, key=0)]
    assert np.median(p_values) > 0.9


def test_reuse_keeps_the_words_and_changes_what_is_said():
    text, secret = "Cats are always more careful than 3 dogs, wrote someone.", Secret.from_seed(0)
    (pasted,), (shuffled,), (tampered,) = (
        edit([text], secret).texts for edit in (Pasting(["an ox is up"]), Shuffling(), Tampering())
    )
    assert [word for word in pasted.split() if len(word) > 3] == [
        *("Cats", "always", "more", "careful", "than", "dogs", "wrote", "someone")
    ]
    assert len(pasted.split()) == 48
    assert shuffled != text and sorted(shuffled.split()) == sorted(text.split())
    assert sum(edit in tampered for edit in ("are not", "never", "less", "30")) == 3
    assert Tampering()(["Birds sing."], secret).texts == ["not Birds not sing."]
    assert Extending(["so"])(["Birds sing."], secret).texts == ["Birds sing." + " so" * 20]
