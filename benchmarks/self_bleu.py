"""Self-BLEU-2 and -3 of 10 × 100 replies of 300 tokens, beside NLTK on one of the ten groups."""

import time

import numpy as np
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

from evaluator.corpora import read_texts
from evaluator.protocol import SMALL_MODEL
from evaluator.self_bleu import self_bleu
from schemes.vocabulary import read_tokenizer

GROUPS, REPLIES, TOKENS = 10, 100, 300


def with_nltk(replies: list[list[int]]) -> list[list[float]]:
    """Both orders in one call, which is NLTK's fastest way."""
    weights, smoothing = [(1 / 2,) * 2, (1 / 3,) * 3], SmoothingFunction().method1
    return [sentence_bleu(replies[:i] + replies[i + 1 :], one, weights, smoothing) for i, one in enumerate(replies)]


def main() -> None:
    prose = " ".join(passage.text for passage in read_texts("sotu")[-60:])
    tokens = np.array(read_tokenizer(SMALL_MODEL).encode(prose).ids)
    groups = tokens[: GROUPS * REPLIES * TOKENS].reshape(GROUPS, REPLIES, TOKENS)

    began = time.process_time()
    scores = [self_bleu(list(group), 3) for group in groups]
    ours = (time.process_time() - began) / GROUPS

    began = time.process_time()
    expected = with_nltk(groups[0].tolist())
    theirs = time.process_time() - began

    np.testing.assert_allclose(scores[0][1:].T, expected, rtol=1e-12)
    print(f"A group takes {1e3 * ours:.1f} ms here and {theirs:.1f} s in NLTK: {theirs / ours:.0f}×, same values.")


if __name__ == "__main__":
    main()
