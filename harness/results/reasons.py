"""Why a scheme was rejected and what would mend it, in plain words, for the terminal and the viewer."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from verifier.report import Check

if TYPE_CHECKING:
    from harness.results.stages import StageResult

_DISTORTS = (
    "It is not distortion-free: averaged over keys, {} not follow the model's distribution. "
    "Each keyed value may decide a token only once in a reply, and each token must win with its own probability."
)
_IMPURE = (
    "It is not pure: asked the same thing again in a fresh process, it gave another answer. "
    "It must keep nothing between calls, and draw only from `request.rng`."
)
_REASONS = {
    "runs": "It crashed, so it could not be judged. `automark verify` on its files shows the traceback.",
    "speed": "It is too slow to verify. Doing the key-free work once a text, and all keys at once, usually mends that.",
    "distortion_one_step": _DISTORTS.format("a single token does"),
    "distortion_whole_reply": _DISTORTS.format("its whole replies do"),
    "distortion_real_model": _DISTORTS.format("its replies from the real model do"),
    "sound_over_key": (
        "It is not sound over the key: on some unmarked text, too many keys give a small p-value. "
        "The usual causes are a repeated phrase that is scored twice, and a tail that is only approximate."
    ),
    "sound_on_decoys": (
        "It flags replies under keys that never touched them, so it is not finding the key's mark. "
        "Its p-value must be valid for any text, and that includes the model's own."
    ),
    "purity": _IMPURE,
    "purity_of_evaluation": _IMPURE,
}


def reasons(result: StageResult) -> list[str]:
    """A cause and a remedy for each check that a stage failed."""
    failed = (check for check in result.checks if not check.passed)
    return list(dict.fromkeys(" ".join(_reason(check, result)) for check in failed))


def _reason(check: Check, result: StageResult) -> Iterator[str]:
    if "strata" not in check.evidence:
        yield _REASONS.get(check.name) or f"It fails the check {check.name}. {check.summary}"
        return
    row, level = max(
        ((row, level) for row in check.evidence["strata"] for level in row["levels"]),
        key=lambda pair: pair[1]["bad_keys"] - pair[1]["rejected_from"],
    )
    texts = "human text" if row is check.evidence["strata"][0] else f"unmarked text ({row['name']})"
    yield (
        f"It is not sound given a key: with {level['bad_keys']:,} of {check.evidence['keys']:,} keys it flags too much "
        f"{texts}, and {level['rejected_from'] - 1:,} such keys are allowed."
    )
    if needed := result.recommended_multiplier:
        yield f"A multiplier of {needed:g} on its p-values, in place of {result.multiplier:g}, would mend that."
    else:
        yield "No multiplier can be recommended. A longer context makes common phrases count for less."
