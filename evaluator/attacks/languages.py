"""What a word is, and what may replace it, in each language that the attacks know."""

import gzip
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from schemes import wordnet
from schemes.errors import BadInput


@dataclass(frozen=True)
class Language:
    name: str
    split: Callable[[str], list[str]]  # Into words and what lies between them. Joined, they give the text back.
    synonyms: Callable[[str], list[str]]  # Of a lower-case word.
    spaced: bool  # Whether spaces part the words.


def language_named(name: str) -> Language:
    if name == "Chinese":
        return Language(name, _jieba().lcut, _chinese_synonyms, spaced=False)
    return Language(name, re.compile(r"(\w+(?:['’-]\w+)*)").split, _english_synonyms, spaced=True)


_english_synonyms = cache(wordnet.synonyms)


def _chinese_synonyms(word: str) -> list[str]:
    """English words are common in Chinese replies."""
    return _english_synonyms(word) if word.isascii() and word.isalpha() else _chinese_table().get(word, [])


@cache
def _chinese_table() -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for lemmas in json.loads(gzip.decompress((Path(__file__).parent / "chinese-wordnet.json.gz").read_bytes())):
        for lemma in lemmas:
            known = table.setdefault(lemma, [])
            known += [other for other in lemmas if other != lemma and other not in known]
    return table


@cache
def _jieba() -> Any:
    try:
        import jieba
    except ImportError:
        raise BadInput("Chinese words need an extra: pip install 'automark-harness[chinese]'.") from None
    # Left to itself, Jieba loads whatever lies under its cache's name in the shared temporary folder.
    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer
