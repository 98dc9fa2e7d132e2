"""A *seal* is a keyed value for each token that depends on all the text before it, so that any edit breaks the rest."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from schemes import prf
from schemes.arrays import Floats, Hashes, Ints, Keys
from schemes.components.addressing import Evidence
from schemes.components.field import Field
from schemes.components.tiers import tiers
from schemes.components.words import Words, among
from schemes.jit import kernel
from schemes.prf import absorb
from schemes.tails import normal_tail

_START = 0x452821E638D01377
_PART_OF_A_CHARACTER, _FIRST_NON_CHARACTER = 0xFFFD, 0x110000
_TESTED_TOKENS = 128  # More would pass more replies of low entropy, and longer additions to a reply.
# A seal's weight is in proportion to its mean score in marked text, which is most for a word that has no context.
_OTHER_WORD, _MARK = 0.65, 0.42
_IN_THE_MIDDLE_TIER = 0.42  # That tier leaves a clock little room, so the seal seldom decides the race.


class Chain:
    """A running hash of a text's characters, but for white space. So it does not matter how they fall into tokens.

    Only a character that is split among tokens goes by their ids, as the vocabulary does not spell its parts.
    A long key's hashing secret picks its start. Otherwise anyone could search for two texts with the same hash.
    """

    def __init__(self, words: Words) -> None:
        self._characters, self.length = words.characters, 0
        self._state = np.append(prf.concealed(_START), np.uint64(0))

    def follow(self, tokens: list[int] | Ints) -> Hashes:
        """Take in the tokens that are new. Return the seed of each one's position, and of the position after them."""
        new, self.length = np.array(tokens[self.length :], dtype=np.int64), len(tokens)
        return _seeds(self._state, new, *self._characters)


def p_values(evidence: Evidence, fields: Sequence[Field], channels: Ints, keys: Keys) -> Floats:
    """Test the seals of a text's end, which vouch for all before them. `channels` says which field is each key's.

    The statistic is Σ weight·Φ⁻¹(seal). Weights rise towards the end, which the most edits would have broken.
    """
    tokens, words = evidence.text.tokens[-_TESTED_TOKENS:], evidence.words
    rows = evidence.positions - (len(evidence.text) - len(tokens))
    tested = rows >= 0
    by_token = np.where(among(tokens, words.letters), _OTHER_WORD, _MARK)
    by_token[rows[tested & (evidence.seeds == prf.EMPTY_SEED)]] = 1
    weights = np.outer(by_token * np.arange(1, len(tokens) + 1), np.ones(len(keys)))
    merged = type(fields[0]).merged(fields, len(fields) * len(keys))
    uniforms = np.hstack([field.uniforms(evidence.addresses[tested]) for field in merged])
    own_tiers = tiers(uniforms[:, channels * len(keys) + np.arange(len(keys))])
    weights[rows[tested]] *= np.where(own_tiers == 1, _IN_THE_MIDDLE_TIER, 1)
    seeds = Chain(words).follow(evidence.text.tokens)[-len(tokens) - 1 : -1]
    scores = ndtri(prf.uniform_table(prf.addresses(seeds, evidence.trail.scheme_map.of(tokens)), keys))
    return normal_tail((weights * scores).sum(axis=0) / np.sqrt((weights**2).sum(axis=0)))


@kernel
def _seeds(state: Hashes, tokens: Ints, codes: Ints, starts: Ints) -> Hashes:
    """`state` is the hash, and the number of blank tokens since it changed, so that no two positions share a seed."""
    seeds = np.empty(len(tokens) + 1, dtype=np.uint64)
    seeds[0] = absorb(state[0], state[1])
    for position, token in enumerate(tokens):
        if token >= len(starts) - 1:
            state[0], state[1] = absorb(state[0], _FIRST_NON_CHARACTER + token), 0
        else:
            state[1] += np.uint64(1)
            for code in codes[starts[token] : starts[token + 1]]:
                told = _FIRST_NON_CHARACTER + token if code == _PART_OF_A_CHARACTER else code
                state[0], state[1] = absorb(state[0], told), 0
        seeds[position + 1] = absorb(state[0], state[1])
    return seeds
