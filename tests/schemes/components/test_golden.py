"""Text marked today must stay detectable. Never change a stored vector: only add one for a new preset or component.

To add those that are missing: python -m tests.schemes.components.test_golden
"""

import json
from pathlib import Path

import numpy as np
import pytest

from schemes import Request, Text
from schemes.components.recipes import one_of_each
from schemes.spec import preset_names
from tests.schemes.components import world

FILE = Path(__file__).with_name("golden.jsonl")
KEY = 2**63 + 42
# `default` names whatever we recommend now, and vLLM's presets are checked against vLLM.
PINNED = [name for name in preset_names() if name != "default" and not name.startswith("vllm")] + one_of_each()
SPACING = 20  # Spreads the ids, so that some lie on each side of ConcordMark's floor.
VOCABULARY = [word for word in world.VOCABULARY for word in [word, *["§"] * (SPACING - 1)]]
RANKS = np.arange(8)
PROBS = np.array([0.25, 0.2, 0.15, 0.12, 0.1, 0.08, 0.06, 0.04])


def candidates(position):
    return (position * 7 + RANKS * 5) % len(world.VOCABULARY) * SPACING


def p_value(scheme, choices):
    """The text and its signals come from arithmetic alone, so they do not depend on NumPy's generators."""
    ranks, positions = np.array(list(choices), dtype=int), np.arange(len(choices))
    top = np.array([candidates(position) for position in positions])
    signals = np.log(PROBS[ranks]), 1 + positions % 5 / 4, top, np.tile(np.log(PROBS), (len(ranks), 1))
    return world.build(scheme, VOCABULARY).explain(Text(top[positions, ranks], *signals), KEY).p_value


def marked(scheme):
    scheme, request = world.build(scheme, VOCABULARY), Request(KEY, np.random.default_rng(0))
    for position in range(120):
        choice = scheme.sample(request, candidates(position), PROBS)
        request.tokens.append(int(candidates(position)[choice]))
        yield str(choice)


def stored():
    return [json.loads(line) for line in FILE.read_text().splitlines()]


def test_every_preset_and_component_has_a_vector():
    known = [vector["scheme"] for vector in stored()]
    assert [scheme for scheme in PINNED if scheme not in known] == []


@pytest.mark.parametrize("vector", stored(), ids=lambda vector: world.label(vector["scheme"]))
def test_marked_text_keeps_its_p_value(vector):
    assert p_value(vector["scheme"], vector["choices"]) == pytest.approx(vector["p_value"], rel=1e-4, abs=0)


if __name__ == "__main__":
    known = [vector["scheme"] for vector in stored()]
    with FILE.open("a") as file:
        for scheme in (scheme for scheme in PINNED if scheme not in known):
            choices = "".join(marked(scheme))
            print(json.dumps({"scheme": scheme, "p_value": p_value(scheme, choices), "choices": choices}), file=file)
