"""Long keys: what they are split into, that every keyed value depends on the secret, and that p-values keep it."""

import numpy as np
import pytest
from scipy import stats

import schemes
from schemes import BadInput, Request, Text, prf
from schemes.adapters.watermark import Watermark
from schemes.components.recipes import one_of_each
from schemes.keys import KeyParts, new_key, split_key
from schemes.replies import Replies
from schemes.runner import LocalRunner
from schemes.sampling import Offer
from schemes.siphash import siphash
from schemes.spec import preset_names
from tests.schemes.components import world
from tests.verifier.cheats import RACE
from verifier.stand_in import as_text

LONG = 2**255 + 42
MASK = 2**64 - 1
# From the SipHash paper and its reference code: under the key 00 01 … 0f, the message 00 01 … of each length.
VECTORS = {0: 0x726FDB47DD0E0E31, 7: 0xAB0200F58B01D137, 8: 0x93F5F5799A932462, 15: 0xA129CA6149BE45E5}


def reference_siphash(key, message):
    """For any length, step by step as the paper has it."""
    halves = [int.from_bytes(key[at : at + 8], "little") for at in (0, 8, 0, 8)]
    starts = (0x736F6D6570736575, 0x646F72616E646F6D, 0x6C7967656E657261, 0x7465646279746573)
    v = [half ^ start for half, start in zip(halves, starts, strict=True)]

    def rounds(count):
        for _ in range(count):
            for a, b, bits, swap in ((0, 1, 13, True), (2, 3, 16, False), (0, 3, 21, False), (2, 1, 17, True)):
                v[a] = (v[a] + v[b]) & MASK
                v[b] = (v[b] << bits & MASK | v[b] >> (64 - bits)) ^ v[a]
                v[a] = v[a] << 32 & MASK | v[a] >> 32 if swap else v[a]

    padded = message + bytes(7 - len(message) % 8) + bytes([len(message)])
    for word in np.frombuffer(padded, "<u8").tolist():
        v[3] ^= word
        rounds(2)
        v[0] ^= word
    v[2] ^= 0xFF
    rounds(4)
    return v[0] ^ v[1] ^ v[2] ^ v[3]


def test_siphash_gives_the_published_vectors():
    key, rng = bytes(range(16)), np.random.default_rng(0)
    assert {length: reference_siphash(key, bytes(range(length))) for length in VECTORS} == VECTORS
    assert prf.concealer(key)(np.array([0x0706050403020100], dtype=np.uint64)).item() == VECTORS[8]
    halves, messages = rng.integers(2**64, size=2, dtype=np.uint64), rng.integers(2**64, size=100, dtype=np.uint64)
    expected = [
        reference_siphash(halves.astype("<u8").tobytes(), word.to_bytes(8, "little")) for word in messages.tolist()
    ]
    assert siphash(messages, halves).tolist() == expected


def test_a_long_key_always_splits_the_same_way():
    """Marked text depends on this. Never change it."""
    assert split_key(LONG) == KeyParts(16975366738707350309, bytes.fromhex("55c2d27f09b0ec8dff5fd832a5c343a5"))
    assert split_key(2**64 - 1) == KeyParts(2**64 - 1, b"")
    assert len({split_key(new_key()).secret for _ in range(10)}) == 10


@pytest.mark.parametrize("key", [-1, 2**64, 2**128 - 1, 2**256, 1.0, "1"])
def test_what_is_neither_kind_of_key_is_refused(key):
    with pytest.raises(BadInput, match="A key is"):
        split_key(key)


def written(scheme, key, secret, length=200, seed=0):
    candidates, probs = world.offers(length, seed, scheme.vocabulary)
    replies = Replies(LocalRunner(scheme, secret), prf.as_hashes(key), prf.as_hashes(seed))
    for row in range(length):
        replies.step(np.arange(1), Offer.free(candidates[None, row], probs[None, row]))
    return as_text(replies.finish()[0], with_signals=True)


@pytest.mark.parametrize(
    "scheme", [*(name for name in preset_names() if "vllm" not in name), *one_of_each(), str(RACE)], ids=world.label
)
def test_the_short_key_finds_nothing_without_the_secret(scheme):
    scheme, keys, secret = world.build(scheme, world.large_vocabulary()), world.keys(2), split_key(LONG).secret
    texts = [written(scheme, key, secret, seed=seed) for seed, key in enumerate(keys)]

    def pooled(own):
        p_values = np.concatenate(LocalRunner(scheme, own).detect(texts, list(keys[:, None])))
        return stats.gamma.sf(-np.log(p_values).sum(), len(texts))

    assert pooled(secret) < 1e-4
    assert min(pooled(b""), pooled(secret[::-1])) > 1e-6


def test_every_helper_reads_its_values_at_the_concealed_address():
    own, keys, secret = schemes.addresses(1, np.arange(50)), world.keys(3), bytes(range(16))
    helpers = [
        lambda addresses: schemes.uniforms(addresses, 7),
        lambda addresses: schemes.uniform_table(addresses, keys),
        lambda addresses: schemes.exponential_sums(addresses, keys),
        lambda addresses: schemes.exponential_sums(addresses, keys, np.arange(50)),
        lambda addresses: schemes.excess_sums(addresses, keys),
        lambda addresses: schemes.counts_below(addresses, keys, 0.5),
    ]
    for helper in helpers:
        with prf.concealing(prf.concealer(secret)):
            found = helper(own)
        assert np.array_equal(found, helper(prf.concealer(secret)(own)))
        assert not np.array_equal(found, helper(own))


def keys_behind(p_value, address):
    """Invert the mixer at a text with one score, whose p-value is 1 − U. Its low 12 bits are guessed."""
    bits = (np.uint64(int((1 - p_value) * 2**52)) << np.uint64(12)) + np.arange(4096, dtype=np.uint64)
    near = np.concatenate([bits + np.uint64(shift * 4096 % 2**64) for shift in range(-8, 9)])
    for shift, factor in ((31, 0x94D049BB133111EB), (27, 0xBF58476D1CE4E5B9), (30, 1)):
        near = (near ^ near >> np.uint64(shift) ^ near >> np.uint64(2 * shift)) * np.uint64(pow(factor, -1, 2**64))
    return set((near ^ address).tolist())


@pytest.mark.parametrize(("key", "leaks"), [(12345678901234567890, True), (LONG, False)])
def test_two_p_values_give_a_short_key_away_and_not_a_long_one(key, leaks):
    scheme, texts = schemes.load("core"), ([5, 6, 7], [8, 9, 10])
    first, second = (
        keys_behind(scheme.detect(Text(text), [key]).item(), schemes.addresses(schemes.seed_of(text[:2]), text[2:]))
        for text in texts
    )
    whitened = prf.whitened(prf.as_hashes(split_key(key).short)).item()
    assert first & second == ({whitened} if leaks else set())


def test_a_loaded_scheme_takes_a_long_key_as_a_runner_takes_its_parts():
    scheme, parts, request = schemes.load(f"{RACE}:multiplier=2"), split_key(LONG), Request(LONG)
    for _ in range(40):
        request.tokens.append(scheme.sample(request, np.arange(50), np.full(50, 0.02)))
    text = Text(request.tokens)
    right, other, short = scheme.detect(text, [LONG, LONG + 1, parts.short])
    assert (
        right
        == scheme.explain(text, LONG).p_value
        == LocalRunner(scheme, parts.secret).explain(text, parts.short).p_value
    )
    assert right < 1e-12 < 1e-6 < min(other, short)


def test_a_runner_for_another_key_cannot_mark():
    with pytest.raises(BadInput, match="another key"):
        Watermark(LocalRunner(schemes.load("core")), LONG)
