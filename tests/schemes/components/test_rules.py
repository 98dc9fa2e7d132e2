"""What combines, what is refused and why, and the tables and files that components read."""

import json
import sys

import numpy as np
import pytest

from schemes import BadInput, Text
from schemes.components import registry, rules, scores
from schemes.components.listing import listing
from schemes.components.words import Words, among
from schemes.compose import compose
from schemes.loading import instantiate
from schemes.spec import read_spec
from tests.schemes.components import world

REFUSED = [
    ({"context": "last-important"}, "needs a gate to a race of content words.*Use it with content-gate"),
    ({"context": "interleaved", "transform": "content-gate"}, "Use it with interleaved-gate"),
    ({"transform": "interleaved-gate"}, "Use it with interleaved"),
    ({"score": "spherical"}, "gamma cannot read. Use caps or resultant or anchor-distance or predictive-gamma"),
    ({"score": {"type": "spherical", "shape": "axis"}, "detector": "caps"}, "Use predictive-gamma"),
    ({"score": {"type": "gaussian-direction", "dimension": 3}, "detector": "circle-search"}, "Use chi-squared"),
    ({"detector": "predictive-gamma"}, "Use it with spherical"),
    ({"transform": "quantile-race"}, "Use quantile or quantile-wheel"),
    ({"score": "wheel", "transform": "quantile-race", "detector": "quantile"}, "does not know the reply's angle"),
    ({"context": "pair", "transform": "quantile-race", "detector": "quantile"}, "one seed that all candidates share"),
    ({"score": ["channels", "latin-channels"]}, "a larger count"),
    ({"score": "copula", "transform": "transport-race"}, "no Ũ to blur"),
    ({"context": "anchored", "score": "spherical", "detector": "caps"}, "no detector reads both"),
    ({"context": "anchored", "detector": "position-evidence"}, "position-evidence cannot read"),
    ({"score": {"type": "antithetic-channels", "count": 3}}, "multiple of 2"),
    ({"score": {"type": "spherical", "shap": "axis"}}, "Did you mean 'shape'"),
    ({"transform": "residual"}, "Did you mean 'residual-race'"),
    ({"baseline": "synthid", "context": "anchored"}, "which a baseline lacks"),
]


@pytest.mark.parametrize(("document", "reason"), REFUSED, ids=[world.label(document) for document, _ in REFUSED])
def test_an_illegal_scheme_is_refused_with_the_reason(document, reason):
    with pytest.raises(BadInput, match=reason):
        world.build(document)


@pytest.mark.parametrize("document", [{"context": "adaptive"}, {"score": {"type": "copula", "filter": True}}])
def test_a_missing_tokenizer_shows_on_loading(document):
    with pytest.raises(BadInput, match="Name a tokenizer"):
        world.build(document, vocabulary=None)


def test_the_listing_says_what_combines():
    parts = {part["name"]: part for part in json.loads(json.dumps(listing()))}
    assert parts["wheel"]["needs"] == [["quantile-race"], ["quantile-wheel"]]
    assert parts["copula"]["parameters"] == {"rho": 0.9, "filter": False}
    assert "transport-race" in parts["copula"]["excludes"]
    assert parts["prelude"]["excludes"] == []


def test_a_component_is_added_in_one_file(tmp_path, monkeypatch, request):
    (tmp_path / "every_other.py").write_text(
        "from schemes.components.scores import Score\n"
        "class EveryOther(Score):\n"
        "    name = 'every-other'\n"
        "    def abstains(self, request, probs):\n"
        "        return len(request.tokens) % 2 == 1\n"
    )
    monkeypatch.setattr(scores, "__path__", [*scores.__path__, str(tmp_path)])
    request.addfinalizer(lambda: sys.modules.pop(f"{scores.__name__}.every_other"))
    for cached in (registry.components_of, rules.variants):
        cached.cache_clear()
        request.addfinalizer(cached.cache_clear)
    scheme = world.build({"score": ["every-other", "channels"]})
    evidence = scheme.explain(world.reply(scheme, 3, 400), 3).token_evidence
    assert evidence[0::2].mean() > 1.5 * evidence[1::2].mean()
    assert "every-other" in [part["name"] for part in listing()]


def test_words_are_told_apart_by_spelling():
    words = Words([" The", "\n", " river", "RIVER", " ox", "汽车", ",", " 42", " of"])
    assert among(np.arange(10), words.common).nonzero()[0].tolist() == [0, 1, 6, 8]
    assert among(np.arange(10), words.content).nonzero()[0].tolist() == [2, 3, 5]
    assert words.in_common_pair(8, np.array([0, 2, 5, 99])).tolist() == [True, False, False, False]
    assert not words.in_common_pair(99, np.arange(10)).any()


def test_a_synonym_keeps_the_evidence_of_lexical_units():
    one, other = Text(world.tokens_of("the car of dog river")), Text(world.tokens_of("the auto of dogs river"))
    for unit, same in [("lexical", True), ("token", False), ({"type": "lexical", "max_members": 2}, False)]:
        scheme = world.build({"unit": unit})
        assert (scheme.explain(one, 0).p_value == scheme.explain(other, 0).p_value) == same


def load_with_lexicon(folder, content, name="cmn.tab"):
    (folder / "scheme.yaml").write_text(f"unit: {{type: lexical, lexicon: {name}}}\ncontext: global-local")
    (folder / "cmn.tab").write_bytes(content)
    return instantiate(read_spec(folder), ["汽车", "轿车", "河", "的"])


@pytest.mark.parametrize(
    "content",
    [
        "# Title\tcmn\n02958343-n\tcmn:lemma\t汽车\n02958343-n\tcmn:lemma\t轿车\n09411430-n\tcmn:lemma\t河\n"
        "09411430-n\tcmn:lemma\t汽车\n09411430-n\tcmn:def\t的\n",
        '\ufeffMy lexicon\r\nSynset;Word\r\n\r\nCAR;汽车\r\ncar;"轿车"\r\nriver;河\r\n',
    ],
)
def test_a_lexicon_gives_chinese_words_classes(tmp_path, content):
    scheme = load_with_lexicon(tmp_path, content.encode())
    assert scheme.explain(Text([0]), 0).p_value == scheme.explain(Text([1]), 0).p_value
    assert scheme.explain(Text([0]), 0).p_value != scheme.explain(Text([2]), 0).p_value
    assert [scheme.explain(Text([token]), 0).scored for token in range(4)] == [1, 1, 1, 0]


@pytest.mark.parametrize(
    ("content", "name", "reason"),
    [
        (b"", "missing.tab", "not in the scheme's folder"),
        (b"", __file__, "not in the scheme's folder"),
        (b"car,auto", "cmn.tab", "has no words"),
        ("car,汽车".encode("gbk"), "cmn.tab", "not UTF-8"),
    ],
)
def test_a_bad_lexicon_is_refused(tmp_path, content, name, reason):
    with pytest.raises(BadInput, match=reason):
        load_with_lexicon(tmp_path, content, name)


def test_a_stage_left_out_is_that_of_core():
    assert compose({}).recipe.parts == world.build("core").recipe.parts
