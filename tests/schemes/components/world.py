"""A small language and a model of it, with synonyms, fillers and repeats enough to exercise every component."""

import json
from functools import cache

import numpy as np

from schemes import Request, Text, wordnet
from schemes.loading import instantiate
from schemes.replies import Trace
from schemes.spec import COMPONENT_FILE, SchemeSpec, read_spec
from verifier.stand_in import StandIn, as_text

FILLERS = [" the", " of", ",", ".", " and", " to", " it", "\n", " zq", " 7", " with", " that"]
WORDS = (
    "car auto Car dog dogs river stone bread window garden walk quickly yellow music doctor winter paper mountain "
    "letter candle horse market table cloud forest silver engine school bottle island pencil thunder village wagon "
    "basket mirror"
)
VOCABULARY = FILLERS + [f" {word}" for word in WORDS.split()]
WIDTH = 10


@cache
def large_vocabulary():
    """With few words, a short context would soon have used all its seeds."""
    words = (word for own in f"{WORDS} run make cut break".split() for word in wordnet.synonyms(own))
    return FILLERS * 10 + sorted({f" {word}" for word in words if word.isalpha()})


def token(word):
    return VOCABULARY.index(word if word in VOCABULARY else f" {word}")


def tokens_of(sentence):
    return np.array([token(word) for word in sentence.split()])


def build(scheme, vocabulary=VOCABULARY):
    """From a preset's name or a document."""
    if isinstance(scheme, str):
        return instantiate(read_spec(scheme), vocabulary)
    return instantiate(SchemeSpec("test", {COMPONENT_FILE: json.dumps(scheme).encode()}), vocabulary)


def label(scheme):
    return json.dumps(scheme).replace('"type": ', "").replace('"', "").replace(" ", "")


def keys(count, seed=0):
    return np.random.default_rng(seed).integers(2**64, size=count, dtype=np.uint64)


def offers(length, seed, vocabulary=VOCABULARY):
    rng = np.random.default_rng(seed)
    candidates = rng.permuted(np.tile(np.arange(len(vocabulary)), (length, 1)), axis=1)[:, :WIDTH]
    return candidates, np.sort(rng.dirichlet(np.ones(WIDTH), length))[:, ::-1].copy()


def reply(scheme, key, length, seed=0):
    """A marked text, with the model's signals."""
    candidates, probs = offers(length, seed, scheme.vocabulary)
    request, choices = Request(int(key), np.random.default_rng(seed)), []
    for row, masses in zip(candidates, probs, strict=True):
        choices.append(scheme.sample(request, row, masses))
        request.tokens.append(int(row[choices[-1]]))
    return as_text(Trace(0, 0, candidates, probs, np.array(choices), np.array(request.tokens)), with_signals=True)


def with_signals(tokens, seed=0):
    """As if a model had read it. The same rivals come back after the same token, as they would."""
    tokens = np.array(tokens, dtype=np.int64)
    candidates, probs = (table[np.roll(tokens, 1) % 64] for table in offers(64, seed))
    listed = candidates == tokens[:, None]
    logprobs = np.log(np.where(listed.any(axis=1), (probs * listed).sum(axis=1), 0.15))
    return Text(tokens, logprobs, 1 + probs[:, 0], candidates[:, :8], np.log(probs[:, :8]))


@cache
def stand_in():
    candidates, probs = offers(400, seed=1)
    return StandIn([Trace(0, 0, candidates, probs, np.zeros(400, dtype=np.int64), candidates[:, 0])], [], 48, 48)
