"""WordMark's detector against its definition, and what reading synonyms may and may not change."""

import pickle

import numpy as np
import pytest
from scipy import stats

from evaluator.attacks.words import Substitution
from evaluator.protocol import SMALL_MODEL
from schemes import Request, Text, prf, tails
from schemes.components.detectors import word_levels
from schemes.vocabulary import read_tokenizer, read_vocabulary
from tests.schemes.components import world

KEY = 7
ONE_CHANNEL = {"context": "rare-suffix", "transform": "residual-race", "detector": "word-levels"}
LITERAL = ONE_CHANNEL | {"detector": {"type": "word-levels", "synonyms": False}}
WORDS = (
    "house child money water doctor street problem answer teacher picture business country student machine message "
    "village student journey mistake present friend garden story danger island winter market animal forest bottle "
    "begin choose remember explain believe happy quickly large important beautiful strange simple famous careful "
    "method result purpose region increase provide require create discover produce protect improve difficult"
)


def real(document):
    return world.build(document, read_vocabulary(SMALL_MODEL))


def encode(text):
    return np.array(read_tokenizer(SMALL_MODEL).encode(text, add_special_tokens=False).ids)


def through_a_thesaurus(text, seed=0):
    return Text(encode(Substitution(0.9).edit(text, np.random.default_rng(seed))))


def test_whole_words_count_double_and_the_first_tokens_less():
    sentence = "Then, at long last, the grey doctor and the gatekeeper saw the doctor"
    contexts_and_weights = {  # By position: how many tokens of context, and the weight in eighths.
        0: (0, 1), 1: (1, 1), 2: (2, 2), 3: (0, 4), 4: (0, 5), 5: (1, 3), 6: (2, 4), 7: (0, 8), 8: (0, 8), 9: (1, 4),
        10: (1, 4), 11: (0, 4), 12: (1, 4), 13: (1, 4), 14: (1, 4), 15: (1, 4),
    }  # fmt: skip
    tokens, total, weights = encode(sentence), 0, []
    assert [read_vocabulary(SMALL_MODEL)[token] for token in tokens[11:13]] == [" gate", "keeper"]
    for position, (width, weight) in contexts_and_weights.items():
        address = prf.addresses(prf.seed_of(tokens[position - width : position]), [tokens[position]])
        total += weight * np.floor(-np.log2(1 - prf.uniforms(address, KEY).item()))
        weights.append(weight)
    expected = tails.level_tail(np.array(weights), np.array([total]))
    assert real(LITERAL).detect(Text(tokens), prf.as_hashes(KEY)) == pytest.approx(expected, rel=1e-9)


def marked_words(scheme, key):
    candidates, request = np.unique(encode(f" {WORDS}")), Request(key, np.random.default_rng(key))
    for _ in range(20):
        offered = np.setdiff1d(candidates, request.tokens)
        request.tokens.append(int(offered[scheme.sample(request, offered, np.full(len(offered), 1 / len(offered)))]))
    return read_tokenizer(SMALL_MODEL).decode(request.tokens)


def test_plain_prose_is_read_literally():
    text = Text(encode("Photosynthesis turns sunlight into sugar. Plants absorb carbon dioxide through their leaves."))
    assert np.array_equal(*(real(document).detect(text, world.keys(50)) for document in (ONE_CHANNEL, LITERAL)))


def test_a_scheme_that_has_read_synonyms_can_go_to_another_process():
    scheme, text, keys = real(ONE_CHANNEL), through_a_thesaurus(WORDS), world.keys(5)
    p_values = scheme.detect(text, keys)
    assert np.array_equal(pickle.loads(pickle.dumps(scheme)).detect(text, keys), p_values)


def test_synonyms_bring_back_evidence_after_a_thesaurus():
    reading, literal, gains = real(ONE_CHANNEL), real(LITERAL), []
    for key in range(40):
        edited = through_a_thesaurus(marked_words(reading, key), key)
        gains.append(np.log10(literal.explain(edited, key).p_value / reading.explain(edited, key).p_value))
    assert stats.ttest_1samp(gains, 0, alternative="greater").pvalue < 1e-4


def test_an_edited_text_keeps_its_p_value():
    """The golden vectors never reach the thesaurus. Like them, this value never changes."""
    text = "The Dr. commence to excuse wherefore the nestling had prefer a grievous journeying through the timberland."
    p_values = [real(document).explain(Text(encode(text)), KEY).p_value for document in (ONE_CHANNEL, LITERAL)]
    assert p_values == pytest.approx([0.3198581772748466, 0.29757240045681405], rel=1e-9)


def excess_of_false_positives():
    """Many of the words have one source, and some of the sources are in the text themselves."""
    text = through_a_thesaurus(f"{WORDS} " * 6)
    scheme, keys = real(ONE_CHANNEL), world.keys(100_000)
    p_values = scheme.detect(text, keys)
    assert not np.array_equal(p_values[:50], real(LITERAL).detect(text, keys[:50]))
    return min(stats.binom.sf((p_values <= alpha).sum() - 1, len(keys), alpha) for alpha in (0.001, 0.01, 0.1))


def test_p_values_stay_valid_when_synonyms_are_read():
    assert excess_of_false_positives() > 1e-6


def test_that_check_sees_an_address_that_is_read_twice(monkeypatch):
    monkeypatch.setattr(word_levels, "first_seen", lambda addresses: np.ones(len(addresses), dtype=bool))
    assert excess_of_false_positives() < 1e-6


def test_the_high_version_marks_alike():
    low, high = (world.build(name).recipe for name in ("wordmark", "wordmark-high"))
    assert high.parts[:-1] == low.parts[:-1]
