import numpy as np
import pytest
from scipy import stats

import schemes
from schemes import NO_SEED, addresses, seed_of, uniform_table, uniforms, window_seeds

MASK = 2**64 - 1


def mix(x):
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & MASK
    x = (x ^ x >> 27) * 0x94D049BB133111EB & MASK
    return x ^ x >> 31


def absorb(state, value):
    return mix(state + (value + 1) * 0x9E3779B97F4A7C15 & MASK)


def plain_uniform(key, context, unit, lane):
    address = 0x243F6A8885A308D3
    for value in [*context, unit]:
        address = absorb(address, value)
    if lane:
        address = absorb(address ^ 0xA4093822299F31D0, lane)
    white = mix(mix(key ^ 0x13198A2E03707344) + 0x9E3779B97F4A7C15 & MASK)
    return ((mix(white ^ address) >> 12) + 0.5) / 2**52


@pytest.mark.parametrize("key", [0, 42, 2**63, MASK])
@pytest.mark.parametrize("lane", [0, 1, 9])
@pytest.mark.parametrize("context", [[], [0], [1, 2, 3, 150_000]])
def test_version_1_bit_for_bit(key, lane, context):
    units = [0, 5, 49_151]
    own = addresses(seed_of(context), units, lane)
    expected = [plain_uniform(key, context, unit, lane) for unit in units]
    assert uniforms(own, key).tolist() == expected
    assert uniform_table(own, [key, 7])[:, 0].tolist() == expected


def independent(first, second):
    cells = np.histogram2d(first, second, bins=16, range=[[0, 1], [0, 1]])[0]
    return stats.chisquare(cells.ravel()).pvalue > 1e-5


def test_related_inputs_give_independent_values():
    units = np.arange(100_000)
    base, keys = addresses(seed_of([1, 2]), units), units.astype(np.uint64)
    u = uniforms(base, 0)
    assert not independent(u, (u + 0.3 * uniforms(base, 1)) % 1)
    assert all(independent(u, uniforms(base, key)) for key in (1, 2, 2**32, 2**63))
    assert independent(u, uniforms(addresses(seed_of([2, 1]), units), 0))
    assert independent(u, uniforms(addresses(seed_of([1, 2]), units, lane=1), 0))
    assert independent(u[::2], u[1::2])
    over_keys = uniform_table(base[:2], keys)
    assert independent(*over_keys)
    assert independent(over_keys[0, ::2], over_keys[0, 1::2])


def test_windows_have_no_seed_until_they_are_full():
    tokens = [0, 7, 0, 7, 3]
    seeds = window_seeds(tokens, 2)
    assert seeds.tolist() == [NO_SEED, NO_SEED, seed_of([0, 7]), seed_of([7, 0]), seed_of([0, 7])]
    assert schemes.first_seen(seeds).tolist() == [False, False, True, True, False]
    assert len(schemes.distinct(addresses(seeds, tokens))) == 3


def test_kernels_refuse_arrays_that_do_not_match():
    with pytest.raises(ValueError, match="2 seeds for 3 units"):
        addresses(window_seeds([1, 2], 1), [1, 2, 3])
    with pytest.raises(ValueError, match="2 uniforms for 3 masses"):
        schemes.race(np.full(2, 0.5), np.full(3, 1 / 3))
