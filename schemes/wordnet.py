"""Word senses and synonyms from WordNet 3.0. Marked text depends on `first_synset`, so its values never change."""

import gzip
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

# WordNet's rules of detachment, as (ending, replacement). Parts of speech are tried in this order.
_RULES = {
    "noun": [
        ("s", ""), ("ses", "s"), ("xes", "x"), ("zes", "z"), ("ches", "ch"), ("shes", "sh"), ("men", "man"),
        ("ies", "y"),
    ],
    "verb": [("s", ""), ("ies", "y"), ("es", "e"), ("es", ""), ("ed", "e"), ("ed", ""), ("ing", "e"), ("ing", "")],
    "adj": [("er", ""), ("est", ""), ("er", "e"), ("est", "e")],
    "adv": [],
}  # fmt: skip
_ENDINGS = {part: tuple(ending for ending, _ in rules) for part, rules in _RULES.items()}


def first_synset(word: str) -> int | None:
    """The number of a lower-case word's first sense, or None if WordNet does not know the word."""
    for _, senses in _entries(word):
        return int(senses.partition(" ")[0])
    return None


def synonyms(word: str) -> list[str]:
    """The other lemmas of all a lower-case word's senses, commonest sense first. Some are phrases."""
    entries = dict.fromkeys(_entries(word))
    own = {word, *(base for base, _ in entries)}
    lemmas = (lemma for _, senses in entries for sense in senses.split() for lemma in _table("synsets")[int(sense)])
    return [lemma for lemma in dict.fromkeys(lemmas) if lemma.lower() not in own]


def _entries(word: str) -> Iterator[tuple[str, str]]:
    """Each base form of the word that WordNet lists, with its senses."""
    for part, index in _table("index").items():
        senses = index["senses"]
        if word in senses:
            yield word, senses[word]
        if word in index["exceptions"]:
            bases = index["exceptions"][word]
        elif word.endswith(_ENDINGS[part]) and not (part == "noun" and (word.endswith("ss") or len(word) <= 2)):
            bases = [word[: -len(ending)] + stem for ending, stem in _RULES[part] if word.endswith(ending)]
        else:
            continue
        for base in bases:
            if base in senses:
                yield base, senses[base]


@cache
def _table(name: str) -> Any:
    return json.loads(gzip.decompress((Path(__file__).parent / "data" / f"wordnet-{name}.json.gz").read_bytes()))
