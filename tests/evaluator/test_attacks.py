from itertools import combinations
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluator.attacks import build_attack
from evaluator.attacks.base import Attacked, fidelity, words
from evaluator.attacks.local import local_translator
from evaluator.attacks.pieces import split_pieces
from evaluator.attacks.rewriting import ATTEMPTS, Rewriting
from evaluator.attacks.writers import Remote
from evaluator.cache import Cache
from evaluator.protocol import SMALL_MODEL, Protocol
from schemes.errors import BadInput
from schemes.secret import Secret
from schemes.wordnet import synonyms
from tests.evaluator.helpers import engine_for

SECRET = Secret.from_seed(0)
STORY = "The old man walked slowly to the market.\n\nHe wanted to buy fresh bread for his family."


@pytest.fixture
def attack(tmp_path):
    def run(name, texts, rewrite=None, **settings):
        protocol = Protocol(**{"attacker": "scripted", **settings})
        engines = SimpleNamespace(attacker=engine_for)
        return build_attack(name, protocol, engines, rewrite, Cache(tmp_path), list)(texts, SECRET)

    return run


def text_of(instruction):
    return instruction.partition("\n\n")[2]


def test_deletion_drops_half_the_words_and_keeps_their_order(attack):
    (text,) = attack("deletion", [" ".join(map(str, range(4_000)))]).texts
    kept = list(map(int, text.split()))
    assert kept == sorted(set(kept)) and 1_870 < len(kept) < 2_130


def test_substitution_replaces_half_the_words_or_all_that_can_be(attack):
    half, few, none, empty = attack("substitution", ["car, " * 100, "The Car of the, the!", "of the", ""]).texts
    assert half.split(", ").count("car") == 50
    assert set(half.split(", ")) <= {"car", "", *synonyms("car")}
    assert few in {f"The {word[0].upper()}{word[1:]} of the, the!" for word in synonyms("car")}
    assert (none, empty) == ("of the", "")


@settings(deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["word ", "Mr. ", "end.\n\n", "a, ", "中文", "。", "x" * 70, " "]), max_size=80))
def test_pieces_are_short_and_lose_nothing(parts):
    pieces = split_pieces("".join(parts), 60)
    assert "".join(pieces) == "".join(parts) and max(map(len, pieces)) <= 60


@pytest.mark.parametrize("name", ["back_translation", "paraphrase"])
def test_local_models_change_the_words_and_keep_the_story(attack, name):
    texts = [STORY, "My sister lives in a small house near the sea, where she writes books.", "..."]
    attacked = attack(name, texts)
    assert attacked.texts[2] is None
    assert all(words(new) != words(old) for old, new in zip(texts[:2], attacked.texts, strict=False))
    for own, other in ((0, 1), (1, 0)):
        new = set(words(attacked.texts[own]))
        assert len(new & set(words(texts[own]))) > 2 * len(new & set(words(texts[other])))
    assert 30 < fidelity(texts, attacked).words_kept < 100


@pytest.mark.parametrize(
    "answer", [None, "", " \n", "I cannot help.", STORY, f"Sure! {STORY.upper()}", "On and on. " * 40, "?" * 80]
)
def test_a_bad_rewrite_is_retried_and_never_stands_in(attack, answer):
    attacked = attack("paraphrase", [STORY], lambda instructions: [answer] * len(instructions))
    assert (attacked.texts, attacked.retries) == ([None], ATTEMPTS - 1)


def test_only_what_failed_is_asked_again_and_french_comes_back(attack):
    calls = []

    def rewrite(instructions):
        calls.append(instructions)
        return [None if len(calls) == 1 and "bread" in one else text_of(one)[::-1] for one in instructions]

    assert attack("back_translation", ["A short text.", STORY], rewrite) == Attacked(["A short text.", STORY], 1)
    assert [(len(call), "French" in call[0]) for call in calls] == [(2, True), (1, True), (2, False)]


def test_a_sentence_that_resists_is_dropped_rather_than_kept(tmp_path):
    class BySentence(Remote):
        longest_piece = 100

    writer = BySentence(
        "", "", lambda asked: [text_of(one)[:: 1 if "man" in one else -1] for one in asked], Cache(tmp_path)
    )
    attacked = Rewriting([writer])([STORY], SECRET)
    assert attacked == Attacked([STORY.splitlines()[-1][::-1]], ATTEMPTS - 1, dropped_pieces=1)


def test_fidelity_counts_words_and_failures():
    report = fidelity(["One two, three four.", "Lost."], Attacked(["two one five", None], retries=2))
    assert vars(report) == {
        "texts": 2,
        "failed": 1,
        "retries": 2,
        "dropped_pieces": 0,
        "words_kept": 50,
        "length_change": -25,
    }


def test_paid_answers_are_cached_by_attacker_but_an_outage_is_not(attack):
    assert attack("paraphrase", [STORY], lambda asked: [None]).texts == [None]
    assert attack("paraphrase", [STORY], lambda asked: [STORY[::-1]]).texts == [STORY[::-1]]
    assert attack("paraphrase", [STORY], lambda asked: [None]).texts == [STORY[::-1]]
    assert attack("paraphrase", [STORY], lambda asked: [None], attacker="another").texts == [None]
    with pytest.raises(BadInput, match="attacker"):
        attack("paraphrase", [STORY], list, attacker=None)


def test_exact_deletion_leaves_exactly_half(attack):
    texts = attack("deletion", ["a b c d e f g h i j"] * 20, exact_deletion=True).texts
    assert {len(text.split()) for text in texts} == {5} and len(set(texts)) > 10


def test_chinese_is_edited_by_its_words(attack):
    parts = ["我们", "喜欢", "美丽", "城市"]
    deleted = attack("deletion", ["".join(parts)] * 40, language="Chinese", exact_deletion=True).texts
    assert set(deleted) == {"".join(pair) for pair in combinations(parts, 2)}
    (text,) = attack("substitution", ["美丽，" * 20], language="Chinese").texts
    assert text.split("，").count("美丽") == 10 and not any(map(str.isascii, text.split("，")[:-1]))
    assert fidelity(["我们喜欢"], Attacked(["我们"])).words_kept == 50


def test_chinese_comes_back_as_chinese_and_is_refused_by_t5(attack):
    answers = {"French": "Nous aimons la ville.", "Chinese": "我们热爱这座城市。"}

    def rewrite(asked):
        return [answer for target, answer in answers.items() if f"into {target}" in asked[0]]

    assert attack("back_translation", ["我们喜欢这个城市。"], rewrite, language="Chinese").texts == [answers["Chinese"]]
    with pytest.raises(BadInput, match="cannot read Chinese"):
        attack("back_translation", [], language="Chinese")


def test_a_chat_model_can_be_the_translator():
    writer = local_translator(engine_for(SMALL_MODEL), "French", "English")
    (answer,) = writer.write(["Le vieux chat est dans la maison."], 0, SECRET)
    assert "old" in words(answer)
