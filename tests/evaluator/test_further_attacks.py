import re

import numpy as np
import pytest

from evaluator.attacks.local import local_paraphraser
from evaluator.attacks.masked import MaskedSubstitution
from evaluator.attacks.mixing import Dilution
from evaluator.attacks.rewriting import Rewriting
from evaluator.engines.masked import MaskedModel
from evaluator.forgery.learning import Scores, features_of
from evaluator.forgery.removal import guided, writer_to_guide
from evaluator.models import locate
from evaluator.protocol import Protocol
from harness.deployment import search
from schemes import Text
from schemes.errors import BadInput
from schemes.secret import Secret
from schemes.windows import searched, windows
from tests.evaluator.helpers import TINY_MODEL, engine_for, quiet

TEXT = "One of the best things about the city is that it has a xylophone, and that is why we go there.\n1. It's [MASK]!"
SECRET = Secret.from_seed(0)


@pytest.fixture(scope="module")
def model():
    return MaskedModel(locate(Protocol().masked_model), quiet)


def replaced(old, new):
    before, after = (re.split(r"([A-Za-z']+)", own) for own in (old, new))
    assert before[::2] == after[::2]  # Spacing, numbers and punctuation stay.
    return [first for first, second in zip(before[1::2], after[1::2], strict=True) if first != second]


def test_half_of_the_words_are_replaced_however_long_the_text(model):
    short, long, empty = MaskedSubstitution(model, 0.5)([TEXT, TEXT * 7, "12"], SECRET).texts
    assert (len(replaced(TEXT, short)), len(replaced(TEXT * 7, long)), empty) == (12, 80, "12")


def test_the_targeted_attack_takes_the_surprising_words(model):
    (text,) = MaskedSubstitution(model, 0.25, engine_for(TINY_MODEL))([TEXT], SECRET).texts
    gone = replaced(TEXT, text)
    assert len(gone) == 6 and "xylophone" in gone and "of" not in gone


def test_a_model_that_fills_no_gaps_is_refused():
    with pytest.raises(BadInput, match="fills no gaps"):
        MaskedSubstitution(MaskedModel(locate(TINY_MODEL), quiet), 0.5)([TEXT], SECRET)


def test_a_guided_paraphrase_avoids_each_texts_own_stolen_words():
    engine, text = engine_for(), "The old dog walked slowly across the road to the house."
    writer = writer_to_guide(Rewriting([local_paraphraser(engine, "English")]), engine)
    words = np.concatenate(engine.encode(["The", " the", " The", " dog"]))
    hated = Scores(0, np.sort(features_of(words, words, 0, 0)), np.full(len(words), 20.0))
    nothing = Scores(0, np.zeros(0, np.uint64), np.zeros(0))  # As for a reply that is alone in its cluster.
    texts = [text, text.replace("old", "young")]
    steered, plain = guided(writer, texts, [[nothing], [hated]], [1, 0])(texts, SECRET).texts
    assert "dog" in plain.split() and "dog" not in steered.split()
    assert writer_to_guide(Rewriting([writer]), engine_for(TINY_MODEL)) is None


def test_dilution_keeps_the_reply_whole_among_human_words():
    (text,) = Dilution(["some human words"])([TEXT], SECRET).texts
    assert TEXT in text and len(text.split()) == 300 + len(TEXT.split())


@pytest.mark.parametrize("length", [0, 80, 257, 2_000])
def test_an_evaluation_searches_as_detect_does(length):
    text = Text(np.arange(length))

    def detect(parts):
        return [np.array([1e-6 if len(part) < 100 and 200 in part.tokens else 0.3]) for part in parts]

    planned = search.plan(type("Reading", (), {"text": text, "__len__": lambda self: length})(), None)
    expected = search.corrected(planned, np.concatenate(detect([window.text for window in planned]))).min()
    assert searched(text, detect) == expected and sum(weight for _, weight in windows(length)) == pytest.approx(1)
