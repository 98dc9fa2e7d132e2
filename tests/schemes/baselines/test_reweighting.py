"""DiPMark and MCMark, on worked examples of their formulas. The component suite samples and plants them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import schemes


def test_dipmark_cuts_the_start_of_its_order_and_doubles_the_end():
    # In the order 2, 0, 1 the masses add up to 0.3, 0.5 and 1, which become 0, 0.05 and 1.
    (own, _) = schemes.load("dipmark").reweighted(np.array([0.6, 0.1, 0.9]), np.array([0.2, 0.5, 0.3]))
    assert own == pytest.approx([0.05, 0.95, 0])


def test_mcmark_fills_the_green_part_and_shares_the_rest_by_surplus():
    # The parts have masses 0.1, 0.5, 0.4 and 0. The first gets 0.4, and the next two share 0.6 as 1 to 0.6.
    values, probs = np.array([0.1, 0.3, 0.4, 0.6]), np.array([0.1, 0.4, 0.1, 0.4])
    own, second, *_ = schemes.load("mcmark:parts=4").reweighted(values, probs)
    assert own == pytest.approx([0.4, 0.3, 0.075, 0.225]) and second == pytest.approx([0, 0.8, 0.2, 0])


@pytest.mark.parametrize("name", ["dipmark", "dipmark:a=0.5", "mcmark", "mcmark:parts=2"])
@settings(derandomize=True, deadline=None, max_examples=40)
@given(size=st.integers(1, 60))
def test_the_turns_average_to_the_model_and_each_is_that_of_its_uniforms(name, size):
    scheme, rng = schemes.load(name), np.random.default_rng(size)
    values, probs = rng.random(size), rng.dirichlet(np.full(size, 0.3))
    tables = scheme.reweighted(values, probs)
    assert tables.mean(axis=0) == pytest.approx(probs, abs=1e-12)
    for turn, table in enumerate(tables):
        assert scheme.reweighted(scheme.turned(values, np.array(turn)), probs)[0] == pytest.approx(table, abs=1e-12)
