"""`detect` on text as it is passed around: edited, inside a document, or under one of several keys."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import schemes
from evaluator.corpora import read_texts
from evaluator.models import ModelFolder
from harness.deployment import Deployment, models, search
from harness.deployment.detection import Finder, Options, find_marks
from harness.deployment.sources import Source
from schemes.keyfile import read_key_file
from schemes.spec import read_spec
from schemes.vocabulary import read_tokenizer, read_vocabulary
from tests.harness.deployment.edits import EDITS
from tests.harness.deployment.terminal import MODEL, UNMARKED, automark
from tests.verifier.cheats import RACE, spec_of

KEY = 2**255 + 7


def marked(scheme, key, length=70, extra=()):
    vocabulary, scheme = read_vocabulary(MODEL), schemes.load(scheme, MODEL)
    long_words = [token for token, text in enumerate(vocabulary) if text[0] == " " and text[1:].islower()]
    words = [token for token in long_words if len(vocabulary[token]) > 7 and vocabulary[token].isascii()][:3000]
    request, rng = schemes.Request(key, np.random.default_rng(0)), np.random.default_rng(length)
    for _ in range(length):
        candidates = np.array([*rng.choice(words, 12, replace=False), *extra])
        probs = np.full(len(candidates), 1 / len(candidates))
        request.tokens.append(int(candidates[scheme.sample(request, candidates, probs)]))
    return read_tokenizer(MODEL).decode(request.tokens)


def prose(words, seed=0):
    prompts = [passage.text for passage in read_texts("builtin-prompts")]
    return " ".join(" ".join(random.Random(seed).choices(prompts, k=words)).split()[:words])


def find(texts, scheme="core", key=KEY, **options):
    deployment = Deployment(key, read_spec(scheme) if isinstance(scheme, str) else scheme, MODEL)
    finder = Finder(deployment, deployment.open_runner(trust=True), Options(**options))
    return list(find_marks([finder], [Source("", text) for text in texts]))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "key").write_text(str(KEY))
    return tmp_path


def detect(*arguments, stdin):
    return automark("detect", "--key-file", "key", *arguments, stdin=stdin.encode())


def plain_p_value(text, scheme="core"):
    tokens = read_tokenizer(MODEL).encode(text, add_special_tokens=False).ids
    return schemes.load(scheme, MODEL).detect(schemes.Text(tokens), [KEY]).item()


def test_edited_text_is_found_and_whole_shows_that_it_would_not_be():
    text = marked("core", KEY)
    edited = [EDITS[name](text) for name in ("no-break spaces", "joiners", "Cyrillic look-alikes", "capitals")]
    assert all(found.p_value < 100 * plain_p_value(text) < 1e-20 and found.cleaned for found in find(edited))
    assert [found.p_value for found in find(edited, whole=True)] == list(map(plain_p_value, edited))
    assert min(map(plain_p_value, edited)) > 1e-6
    assert "after cleaning unusual spaces ×70" in detect("--scheme", "core", stdin=edited[0]).out


def test_a_short_text_that_needs_no_cleaning_has_the_schemes_own_p_value():
    texts = [marked("default", KEY, 256), UNMARKED, UNMARKED + " That’s all."]
    assert [found.p_value for found in find(texts, "default")] == [plain_p_value(text, "default") for text in texts]


def test_characters_that_the_model_wrote_cost_at_most_a_factor_of_two():
    text = marked("core", KEY, extra=[read_vocabulary(MODEL).index(odd) for odd in ("\xa0", "’", "“", "”")])
    (found,) = find([text])
    assert found.cleaned
    assert plain_p_value(text) < found.p_value <= 2 * plain_p_value(text) < 1e-20


@pytest.mark.parametrize("edit", [str, EDITS["four at once"]], ids=["plain", "edited"])
def test_two_passages_in_a_long_document_are_found_where_they_are(edit):
    first, second = (edit(part) for part in (marked("default", KEY, 80), marked("default", KEY, 130)[-800:]))
    text = f"{prose(1500)}{first} 水墨 {prose(1500, 1)} {second} {prose(500, 2)}"
    (found,) = detect("--scheme", "default", "--json", "--colour", stdin=text).texts
    assert found["p_value"] == min(passage["p_value"] for passage in found["passages"]) < 1e-12
    for passage, part in zip(found["passages"], (first, second), strict=True):
        start, end = text.index(part), text.index(part) + len(part)
        overlap = min(end, passage["end"]) - max(start, passage["start"])
        assert overlap > 0.6 * (max(end, passage["end"]) - min(start, passage["start"]))
    assert "".join(token["token"] for token in found["evidence"]) == text
    shown = detect("--scheme", "default", "--colour", stdin=text).out
    assert f"Marked from character {found['passages'][0]['start']:,} to" in shown
    assert "\x1b[4;" in shown
    (whole,) = detect("--scheme", "default", "--json", "--whole", stdin=text).texts
    assert whole["p_value"] == plain_p_value(text, "default")


def test_colour_shows_a_passage_of_a_scheme_that_gives_no_shares():
    text = f"{prose(300)}{marked(str(RACE), KEY)} {prose(300, 1)}"
    assert "\x1b[4m" in detect("--scheme", RACE, "--trust", "--colour", stdin=text).out
    (found,) = detect("--scheme", RACE, "--trust", "--colour", "--json", stdin=text).texts
    assert {token["share"] for token in found["evidence"]} == {None}


def excess_of_false_positives(keys=150, alpha=0.1):
    text = prose(250) + EDITS["joiners"](prose(150, 1))
    flagged = sum(find([text], key=KEY + shift, alpha=alpha)[0].p_value <= alpha for shift in range(keys))
    return stats.binom.sf(flagged - 1, keys, alpha)


def test_the_search_keeps_p_values_valid_and_would_not_without_its_weights(monkeypatch):
    assert excess_of_false_positives() > 1e-6
    monkeypatch.setattr(search, "corrected", lambda windows, p_values: p_values)
    assert excess_of_false_positives() < 1e-6


@pytest.mark.parametrize("words", [1, 100, 190, 400, 3000])
def test_the_weights_sum_to_one_and_the_windows_reach_every_token(words, monkeypatch):
    plans, plan = [], search.plan
    monkeypatch.setattr(search, "plan", lambda *readings: plans.append(plan(*readings)) or plans[-1])
    find([prose(words), prose(words) + EDITS["capitals"](prose(50, 1))])
    for windows in plans:
        assert sum(window.weight for window in windows) == pytest.approx(1)
    shortest = [window.tokens for window in plans[0] if len(window) == min(map(len, plans[0]))]
    assert {place for span in shortest for place in range(span.start, span.stop)} == set(range(len(plans[0][0])))


def test_a_lying_explain_flags_nothing():
    texts = [prose(60, seed) for seed in range(40)]
    liar = spec_of("impure.LiesInExplain")
    honest = [found.p_value for found in find(texts, replace(liar, overrides={"below": 0}))]
    assert [found.p_value for found in find(texts, liar)] == honest
    assert np.median(honest) > 0.1


def test_a_scheme_that_needs_the_model_works_past_its_context(monkeypatch):
    monkeypatch.setattr(ModelFolder, "context_length", 129)
    engine, text = (
        models.open_engine(MODEL, lambda *_: None),
        prose(200) + marked("wordmark-high", KEY) + " " + prose(60),
    )
    (tokens,) = engine.encode([text])
    read, at_once = models.read_any_length(engine, tokens), engine.read([tokens], "")[0]
    assert np.array_equal(read.tokens, tokens)
    assert read.logprobs[:128] == pytest.approx(at_once.logprobs[:128], abs=0.3)
    assert np.corrcoef(read.logprobs[128:], at_once.logprobs[128:])[0, 1] > 0.8
    assert find([text], "wordmark-high")[0].p_value < 1e-12


def test_several_keys_share_alpha_and_each_text_names_its_key(folder):
    assert automark("keygen", "--key-file", "new", "--scheme", "core").status == 0
    (folder / "key").write_text(json.dumps({"key": "42", "scheme": "default", "tokenizer": MODEL}))
    for name, text in {"a": marked("default", 42), "b": marked("core", read_key_file("new").key, 30)}.items():
        (folder / f"{name}.txt").write_text(text)
    both = detect("--key-file", "new", "--json", ".", stdin="")
    assert [(text["key_file"], text["watermarked"]) for text in both.texts] == [("key", True), ("new", True)]
    assert both.texts[0]["p_value"] == 2 * detect("--json", "a.txt", stdin="").texts[0]["p_value"]
    assert "key holds a 64-bit key" in both.err
    assert "new holds" not in both.err
    assert "under new" in detect("--key-file", "new", "b.txt", stdin="").out


def test_not_detected_says_that_a_bare_key_cannot_tell_the_scheme():
    text = marked("core", KEY)
    assert "A bare key cannot tell whether the scheme matches, and only wordmark" in detect(stdin=text).out
    assert "bare key" in detect("--json", stdin=text).texts[0]["note"]
    assert automark("keygen", "--key-file", "made").status == 0
    assert "note" not in automark("detect", "--key-file", "made", "--json", stdin=text.encode()).texts[0]
