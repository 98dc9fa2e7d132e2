import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.deployment.cleaning import Cleaner
from tests.harness.deployment.edits import EDITS
from tests.harness.deployment.terminal import MODEL

PROSE = (
    "The harbour was quiet that morning, and only two boats had gone out before the fog lifted. By noon the market "
    "had sold its finest fish, so I walked home past the café and thought about making a soup instead. It's a "
    "well-known dish in London; you can copy it from any book on the shelf."
)
# Model-written.
REAL = {
    "Russian": "Утром в порту было тихо, а к обеду с моря пришёл туман. «Пора домой», — сказал он и взял свой PC.",
    "Greek": "Το πρωί το λιμάνι ήταν ήσυχο, και ο ψαράς είπε ότι η θάλασσα θα είναι καλή. Ἐν ἀρχῇ ἦν ὁ λόγος.",
    "Persian": "ماهی\u200cگیرها صبح زود به دریا می\u200cروند و کتاب\u200cهایشان را در خانه می\u200cگذارند.",
    "Hindi": "सुबह बंदरगाह शांत था, और क्\u200dष की तरह लिखा गया।",
    "Thai": "ตอนเช้า\u200bท่าเรือ\u200bเงียบสงบ",
    "Chinese": "\u3000\u3000早晨的港口很安静，只有两条船（都很小）出海了。他说：“回家吧！”……",
    "emoji": "Fine 👨\u200d👩\u200d👧 ❤\ufe0f 👩🏽\u200d🚀 🏳\ufe0f\u200d🌈.",
    "keycaps and flags": "1\ufe0f\u20e3 🇫🇷 🏴\U000e0067\U000e0062\U000e007f.",
    "Turkish": "Sabah liman sakindi, balıkçı ılık bir çay içti. İşte böyle.",
    "mathematics": "Let α and ρ be angles, and let the area be 3 m² with ν = 0.5.",
    "code": "import os\nimport re\n\nMAX_SIZE  = 10\n\n\ndef f(x):\n\tif x:\n        return getValue(x)  # Why\n",
    "a list": "**Main Causes of Climate Change**\n\n1. **Burning Fuel**: Cars burn it.\n- Farms do too\n- Fires",
}


@pytest.fixture(scope="module")
def clean():
    return Cleaner(MODEL).clean


@pytest.mark.parametrize("edit", EDITS)
def test_each_edit_is_undone(clean, edit):
    edited = EDITS[edit](PROSE)
    assert edited != PROSE
    assert clean(edited).text == PROSE


def test_capitals_are_undone_in_lists_and_code(clean):
    reply = (
        "I've two steps for you:\n\n1. **Load it**: Open the file.\n- Check: Run this.\n\n"
        "```python\nimport json\n\ndef load(path):\n    return json.loads(open(path).read())\n```\n\nThen I've done."
    )
    assert clean(reply.upper()).text == reply


def test_capitals_with_few_spaces_are_undone_up_to_the_next_small_letter(clean):
    lines = "Open(file).read()\n" * 8
    assert clean(f"See:\n{lines.upper()}The end.").text == f"See:\n{lines}The end."


@pytest.mark.parametrize("kind", REAL)
def test_real_text_is_left_alone(clean, kind):
    assert clean(REAL[kind]) is None


def test_latin_look_alikes_in_russian_are_undone(clean):
    russian = REAL["Russian"].partition(" «")[0]
    assert clean(russian.translate(str.maketrans("аеорс", "aeopc"))).text == russian


def test_a_real_russian_word_survives_beside_look_alikes(clean):
    assert clean("Thе wоrd for life is жизнь, as thеy sаy.").text == "The word for life is жизнь, as they say."


def test_it_says_what_it_changed_and_where_the_rest_came_from(clean):
    cleaned = clean("a\u200b\u200bb\xa0ﬁx")
    assert cleaned.text == "ab fix"
    assert cleaned.changes == {"invisible characters": 2, "unusual spaces": 1, "letter forms": 1}
    assert cleaned.origins.tolist() == [0, 3, 4, 5, 5, 6, 7]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.text(max_size=4) | st.sampled_from(["ﬁ", "\u200b", " OF THE ", "ß", "İ", "сat ", "e\u0301", "\n"])))
def test_any_text_keeps_its_places_in_order(clean, pieces):
    text = "".join(pieces)
    if cleaned := clean(text):
        assert len(cleaned.origins) == len(cleaned.text) + 1
        assert np.all(np.diff([0, *cleaned.origins]) >= 0)
        assert cleaned.origins[-1] == len(text)
