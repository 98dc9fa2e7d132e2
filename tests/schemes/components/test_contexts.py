"""Each context against its definition. Two positions must share an address just when the definition says so."""

import numpy as np
import pytest

from schemes import Request, Text, wordnet
from schemes.components.addressing import Addressing
from schemes.components.registry import build
from schemes.prf import to_lane
from tests.schemes.components import world

WORDS = [word.strip().lower() for word in world.VOCABULARY]
COMMON = {world.token(word) for word in ["the", "of", ",", ".", "and", "to", "it", "\n", "with", "that"]}
CONTENT = set(range(len(world.FILLERS), len(WORDS)))
ELIGIBLE = {token for token, word in enumerate(WORDS) if len(word) >= 3 and wordnet.first_synset(word) is not None}


def last(width, before):
    return tuple(before[len(before) - width :]) if len(before) >= width else None


def occurrences(width, before):
    return sum(last(width, before[:end]) == last(width, before) for end in range(len(before)))


def ladder(before, max_width=4, threshold=3, floor=0):
    if not before:
        return None
    widest = min(max_width, len(before))
    widths = range(min(2, widest) if before[-1] < floor else 1, widest + 1)
    width = next((width for width in widths if occurrences(width, before) < threshold), widest)
    return last(width, before), occurrences(width, before)


def cascade(before):
    used = set()
    for end in range(len(before) + 1):
        suffixes = (last(width, before[:end]) for width in range(1, 5))
        used.add(seed := next((suffix for suffix in suffixes if suffix and suffix not in used), None))
    return seed


def anchor(before):
    return next(((unit,) for unit in before[::-1][:4] if unit in ELIGIBLE), None)


def stream(before, content):
    return last(1 if content else 2, [unit for unit in before if (unit in CONTENT) == content])


def rare_suffix(before, unit, span=6):
    def size(token):
        own = len(world.VOCABULARY[token])
        return span if token in CONTENT and own >= 5 else min(own, span - 1)

    used = set()
    for end, own in enumerate([*before, unit]):
        suffixes = [last(width, before[:end]) for width in range(min(3, end) + 1)]
        fitting = (
            suffix for suffix in suffixes if sum(map(size, (*suffix, own))) >= span and (suffix, own) not in used
        )
        used.add((seed := next(fitting, suffixes[-1]), own))
    return seed


SEEDS = [
    ({"type": "fixed", "width": 0}, lambda before, unit: ()),
    ({"type": "fixed", "width": 3}, lambda before, unit: last(3, before)),
    ({"type": "unordered", "width": 3}, lambda before, unit: last(3, before) and frozenset(before[-3:])),
    ("adaptive", lambda before, unit: last(2 if before and before[-1] in COMMON else 1, before)),
    ("global-local", lambda before, unit: () if unit in ELIGIBLE else last(2, before)),
    ("global-first-use", lambda before, unit: () if unit in ELIGIBLE - set(before) else last(2, before)),
    ("anchored", lambda before, unit: anchor(before)),
    ("cascade", lambda before, unit: cascade(before)),
    ("tally", lambda before, unit: (before[-1], before[:-1].count(before[-1])) if before else None),
    ("ladder", lambda before, unit: ladder(before)),
    ({"type": "ladder", "threshold": 2, "floor": 3}, lambda before, unit: ladder(before, threshold=2, floor=3)),
    ("rare-suffix", rare_suffix),
    ({"type": "rare-suffix", "span": 8}, lambda before, unit: rare_suffix(before, unit, span=8)),
    ("last-important", lambda before, unit: stream(before, True) if unit in CONTENT else None),
    ("interleaved", lambda before, unit: stream(before, unit in CONTENT)),
]
INPUTS = [
    *((context, lambda b, u, seed=seed: None if seed(b, u) is None else (seed(b, u), u)) for context, seed in SEEDS),
    ("pair", lambda before, unit: frozenset([before[-1], unit]) if before else None),
]


def addressing(context, unit="token", **options):
    return Addressing(build("unit", unit), build("context", context), world.VOCABULARY, **options)


def repetitive(length, seed):
    return np.random.default_rng(seed).choice(world.tokens_of("the of zq , car auto dog river"), length)


@pytest.mark.parametrize("unit", ["token", "lexical"])
@pytest.mark.parametrize(("context", "input_of"), INPUTS, ids=[world.label(context) for context, _ in INPUTS])
def test_a_detector_scores_each_distinct_input_once(context, input_of, unit):
    for seed in range(3):
        tokens = repetitive(90, seed)
        units = np.where((tokens == world.token("auto")) & (unit == "lexical"), world.token("car"), tokens).tolist()
        inputs = [input_of(units[:position], own) for position, own in enumerate(units)]
        expected = [place for place, own in enumerate(inputs) if own is not None and own not in inputs[:place]]
        assert addressing(context, unit).evidence(Text(tokens)).positions.tolist() == expected


@pytest.mark.parametrize("context", [context for context, _ in INPUTS], ids=world.label)
def test_generation_reads_the_addresses_that_detection_scores(context):
    """The reply outgrows its first buffers, and many of its tokens are never offered to the scheme."""
    tokens, own = repetitive(700, seed=0), addressing(context, "lexical", skip_repeats=False)
    evidence, request = own.evidence(Text(tokens)), Request(0)
    for position, address in zip(evidence.positions, evidence.addresses, strict=True):
        request.tokens = tokens[:position].tolist()
        lane = own.context.lane(evidence.trail, position)
        assert own.claim(request, own.unit_map.of(tokens[[position]])) == to_lane(np.array([address]), lane)


def claims(own, sentence, candidate):
    request, tokens = Request(0), world.tokens_of(sentence).tolist()
    for position in range(len(tokens) + 1):
        request.tokens = tokens[:position]
        yield own.claim(request, world.tokens_of(candidate)) is not None


def test_an_anchor_gives_a_new_seed_at_each_distance_within_reach():
    marked = claims(addressing("anchored"), "dog of of of of of dog", "of")
    assert list(marked) == [False, True, True, True, True, False, False, False]


def test_a_seed_is_used_only_when_its_stream_has_raced():
    own, request = addressing("interleaved"), Request(0, tokens=world.tokens_of("dog the of").tolist())
    assert own.claim(request, world.tokens_of("the")) is not None
    request.tokens.append(world.token("the"))
    assert own.claim(request, world.tokens_of("car")) is not None
    request.tokens.append(world.token("dog"))
    assert own.claim(request, world.tokens_of("car")) is None


def test_at_the_first_token_only_eligible_units_are_keyed():
    own, units = addressing({"type": "global-first-use", "width": 1}), world.tokens_of("the dog of")
    first, second = (own.claim(Request(0, np.random.default_rng(seed)), units) for seed in (0, 1))
    assert (first == second).tolist() == [False, True, False]
