import numpy as np

from verifier.audit import audit


def test_the_threshold_holds_alpha_for_a_key_that_flags_three_times_too_much():
    rng = np.random.default_rng(0)
    audits = [audit(rng.random(2000) / 3, [0.01])[0] for _ in range(400)]
    true_rates = 3 * np.array([found.threshold for found in audits])
    assert 0.92 <= np.mean(true_rates <= 0.01) < 1
    assert true_rates.mean() > 0.005
    assert all(found.exceeds_alpha for found in audits)
    assert np.mean([found.low <= 0.03 <= found.high for found in audits]) > 0.93


def test_too_few_texts_give_no_threshold():
    few, enough = (audit(np.linspace(0.5, 1, texts), [0.01])[0] for texts in (298, 299))
    assert (few.threshold, few.texts_needed, enough.threshold) == (None, 299, 0.01)
