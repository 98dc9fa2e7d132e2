import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluator import Protocol
from evaluator.attacks import build_attack
from evaluator.attacks.base import Attacked, fidelity, words
from evaluator.attacks.pieces import split_pieces
from evaluator.attacks.rewriting import ATTEMPTS, Rewriting
from evaluator.attacks.writers import Remote
from schemes.errors import BadInput
from schemes.secret import Secret
from schemes.wordnet import synonyms
from tests.evaluator.helpers import engine_for

SECRET = Secret.from_seed(0)
STORY = "The old man walked slowly to the market.\n\nHe wanted to buy fresh bread for his family."


def attack(name, texts, rewrite=None):
    return build_attack(name, Protocol(attacker="scripted"), engine_for, rewrite)(texts, SECRET)


def text_of(instruction):
    return instruction.partition("\n\n")[2]


def test_deletion_drops_half_the_words_and_keeps_their_order():
    (text,) = attack("deletion", [" ".join(map(str, range(4_000)))]).texts
    kept = list(map(int, text.split()))
    assert kept == sorted(set(kept)) and 1_870 < len(kept) < 2_130


def test_substitution_replaces_half_the_words_or_all_that_can_be():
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
def test_local_models_change_the_words_and_keep_the_story(name):
    texts = [STORY, "My sister lives in a small house near the sea, where she writes books.", "..."]
    attacked = attack(name, texts)
    assert attacked.texts[2] is None
    assert all(words(new) != words(old) for old, new in zip(texts[:2], attacked.texts, strict=False))
    assert "sister" in attacked.texts[1] and 30 < fidelity(texts, attacked)["words_kept"] < 100


@pytest.mark.parametrize(
    "answer", [None, "", " \n", "I cannot help.", STORY, f"Sure! {STORY.upper()}", "On and on. " * 40, "?" * 80]
)
def test_a_bad_rewrite_is_retried_and_never_stands_in(answer):
    attacked = attack("paraphrase", [STORY], lambda instructions: [answer] * len(instructions))
    assert (attacked.texts, attacked.retries) == ([None], ATTEMPTS - 1)


def test_only_what_failed_is_asked_again_and_french_comes_back():
    calls = []

    def rewrite(instructions):
        calls.append(instructions)
        return [None if len(calls) == 1 and "bread" in one else text_of(one)[::-1] for one in instructions]

    assert attack("back_translation", ["A short text.", STORY], rewrite) == Attacked(["A short text.", STORY], 1)
    assert [(len(call), "French" in call[0]) for call in calls] == [(2, True), (1, True), (2, False)]


def test_a_sentence_that_resists_is_dropped_rather_than_kept():
    class BySentence(Remote):
        longest_piece = 100

    writer = BySentence("", "", lambda asked: [text_of(one)[:: 1 if "man" in one else -1] for one in asked])
    attacked = Rewriting([writer])([STORY], SECRET)
    assert attacked == Attacked([STORY.splitlines()[-1][::-1]], ATTEMPTS - 1, dropped_pieces=1)


def test_fidelity_counts_words_and_failures():
    report = fidelity(["One two, three four.", "Lost."], Attacked(["two one five", None], retries=2))
    assert report == {
        "texts": 2,
        "failed": 1,
        "retries": 2,
        "dropped_pieces": 0,
        "words_kept": 50,
        "length_change": -25,
    }


def test_a_rewrite_callable_needs_a_name_for_the_cache():
    with pytest.raises(BadInput, match="attacker"):
        build_attack("paraphrase", Protocol(), engine_for, list)
