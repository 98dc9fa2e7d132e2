import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

from evaluator.self_bleu import self_bleu


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.sampled_from([0, 1, 2, 3, 150_000]), max_size=12), min_size=2, max_size=6))
def test_values_are_those_of_nltk(replies):
    expected = [
        [
            sentence_bleu(replies[:i] + replies[i + 1 :], reply, [1 / order] * order, SmoothingFunction().method1)
            for i, reply in enumerate(replies)
        ]
        for order in (1, 2, 3)
    ]
    np.testing.assert_allclose(self_bleu([np.array(reply, dtype=np.int64) for reply in replies], 3), expected, 1e-12)
