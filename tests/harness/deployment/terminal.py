"""Runs `automark` in this process, with its real exit statuses."""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

import schemes
from harness.cli import main
from schemes import Request
from schemes.vocabulary import read_vocabulary

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
UNMARKED = (
    "The harbour was quiet that morning, and only two boats had gone out before the fog lifted. By noon the market "
    "had sold its last mackerel, so the cook walked home along the wall and thought about making a soup instead."
)


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def texts(self):
        return json.loads(self.out)["texts"]


def automark(*arguments, stdin=b""):
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", newline="", write_through=True) for _ in range(2))
    streams = patch.multiple(sys, argv=["automark", *map(str, arguments)], stdin=io.TextIOWrapper(io.BytesIO(stdin)))
    with streams, redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as ending:
            status = ending.code
    return Result(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


def marked_text(scheme, key, length=60, chosen=slice(100)):
    """Whole words and a few line ends, which the tokenizer finds again. It starts with a space."""
    vocabulary, scheme = read_vocabulary(MODEL), schemes.load(scheme, MODEL)
    words = np.array([token for token, text in enumerate(vocabulary) if text[0] == " " and text[1:].isalpha()])[chosen]
    request = Request(key, np.random.default_rng(0))
    for position in range(length):
        word = words[scheme.sample(request, words, np.full(len(words), 1 / len(words)))]
        request.tokens.append(vocabulary.index("\n") if position % 17 == 16 else int(word))
    return "".join(vocabulary[token] for token in request.tokens)
