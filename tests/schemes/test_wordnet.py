import gzip
import hashlib
import json
from pathlib import Path

import pytest

from schemes import wordnet
from schemes.wordnet import first_synset, synonyms
from scripts.build_wordnet import build

DATA = Path(wordnet.__file__).parent / "data"
DEBIAN = Path("/usr/share/wordnet")


@pytest.mark.parametrize(
    ("form", "base"),
    [("cars", "automobile"), ("geese", "goose"), ("churches", "church"), ("ponies", "pony"), ("firemen", "fireman"),
     ("wrote", "write"), ("explored", "explore"), ("happier", "happy"), ("loudest", "loud"), ("rapidly", "quickly")],
)  # fmt: skip
def test_forms_and_synonyms_share_a_first_sense(form, base):
    assert first_synset(form) == first_synset(base) is not None


def test_unknown_words_have_no_sense():
    assert [first_synset(word) for word in ("the", "", "qqqs", "Dog")] == [None] * 4
    assert synonyms("the") == []


def test_synonyms_leave_out_the_word_and_its_base():
    assert {"auto", "railway car"} <= set(synonyms("cars"))
    assert not {"car", "cars"} & set(synonyms("cars"))


def test_senses_never_change():
    index = json.loads(gzip.decompress((DATA / "wordnet-index.json.gz").read_bytes()))
    stems = sorted({word for part in index.values() for table in part.values() for word in table})[::7]
    senses = [
        first_synset(stem + ending) for stem in stems for ending in ("", "s", "es", "d", "ed", "ing", "er", "est")
    ]
    assert hashlib.sha256(json.dumps(senses).encode()).hexdigest()[:16] == "41db225d2c7ac93f"


@pytest.mark.skipif(not DEBIAN.is_dir(), reason="Debian's wordnet-base is not installed")
def test_the_script_rebuilds_the_tables(tmp_path):
    build(DEBIAN, tmp_path)
    for name in ("wordnet-index.json.gz", "wordnet-synsets.json.gz"):
        assert gzip.decompress((tmp_path / name).read_bytes()) == gzip.decompress((DATA / name).read_bytes())
