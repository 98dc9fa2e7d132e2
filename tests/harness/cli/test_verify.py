import json

import pytest

from evaluator.corpora import read_texts
from tests.verifier.cheats import PROFILE, RACE

NAMES = ["speed", "distortion_one_step", "distortion_whole_reply", "sound_over_key", "sound_given_key", "purity"]


@pytest.mark.parametrize(
    ("scheme", "failing"),
    [("kgw", "distortion_whole_reply"), ("core:context.width=1", "sound_given_key"), ("core:context.width=4", None)],
)
def test_the_known_verdicts(automark, tmp_path, scheme, failing):
    sizes = "replies: 128, one_step_keys: 512, over_key_keys: 1000, given_key_keys: 300"  # Both faults are gross.
    (tmp_path / "p.yaml").write_text(f"extends: {PROFILE}\nverification: {{{sizes}}}")
    status, out, _ = automark("verify", scheme, "--profile", tmp_path / "p.yaml", "--seed", 0, "--json")
    report = json.loads(out)
    verdicts = {check["name"]: check["passed"] for check in report["checks"]}
    assert list(verdicts) == NAMES
    assert (status, report["valid"]) == ((1, False) if failing else (0, True))
    assert verdicts[failing] is False if failing else all(verdicts.values())


def test_a_bug_shows_at_once_with_its_traceback(automark, bubblewrap, tmp_path):
    (tmp_path / "mine.py").write_text(
        RACE.read_text().replace("scored = distinct", "text.tokens[0]; scored = distinct")
    )
    status, out, _ = automark("verify", tmp_path / "mine.py", "--profile", PROFILE, "--sandbox", "bubblewrap")
    assert status == 1
    assert "IndexError" in out


def test_too_little_text_is_refused(automark, tmp_path):
    (tmp_path / "few.txt").write_text("One short text.")
    status, _, err = automark("verify", "core", "--corpus", tmp_path / "few.txt")
    assert status == 2
    assert "at least 20" in err


def test_audit_finds_a_bad_key_and_a_threshold_that_holds(automark, tmp_path):
    """Under the unigram scheme, a key that happens to favour common words flags much of any corpus."""
    words = " ".join(speech.text for speech in read_texts("sotu")[:40]).split()
    corpus, key_file = tmp_path / "speeches.jsonl", tmp_path / "key"
    corpus.write_text("".join(json.dumps({"text": " ".join(words[n : n + 80])}) + "\n" for n in range(0, 80_000, 80)))

    def audit(key, alpha):
        key_file.write_text(str(key))
        options = "--key-file", key_file, "--corpus", corpus, "--alpha", alpha, "--json"
        (level,) = json.loads(automark("audit", "core:context.width=0", *options)[1])["levels"]
        return level

    levels = {key: audit(key, 0.05) for key in range(12)}
    key = max(levels, key=lambda key: levels[key]["rate"])
    assert levels[key]["exceeds_alpha"] and levels[key]["low"] < levels[key]["rate"] < levels[key]["high"]
    assert 0.03 < audit(key, levels[key]["threshold"])["rate"] < 0.05
