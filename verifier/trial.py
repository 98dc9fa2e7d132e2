"""A short timed trial, so that a scheme that is too slow hears so in seconds."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter

from schemes.runner import Runner
from schemes.secret import Secret
from verifier.materials import Materials
from verifier.report import Check
from verifier.sizes import Sizes

_LONG_ENOUGH = 0.1  # Seconds. A trial grows until it takes this long.
_REPLY_TOKENS = 48
_OTHER_TEXTS, _CUT_STRATA, _CUT_SHARE = 200, 6, 0.4  # Roughly what the checks add to the paper's two.


@dataclass(frozen=True)
class Pace:
    """Seconds for each piece of work."""

    token: float
    text: float
    key: float  # On a passage of full length.

    def seconds(self, sizes: Sizes, passages: int) -> float:
        """The scheme's share of a whole verification."""
        whole, cut = min(sizes.given_key_texts, passages), _CUT_STRATA * min(sizes.cut_texts, passages)
        over_key = (sizes.over_key_texts + _CUT_SHARE * _OTHER_TEXTS) * sizes.over_key_keys
        given_key = (whole + _CUT_SHARE * cut) * sizes.given_key_keys
        return (
            sizes.replies * sizes.reply_tokens * self.token
            + (passages + cut) * self.text
            + (over_key + given_key) * self.key
        )


def time_sampling(runner: Runner, materials: Materials, secret: Secret) -> float:
    def generate(replies: int) -> int:
        keys, seeds = secret.child(replies).keys(2 * replies).reshape(2, -1)
        return sum(
            len(trace.tokens) for trace in materials.stand_in.generate(runner, keys, seeds, _REPLY_TOKENS, secret.rng())
        )

    return _seconds_each(generate, most=64)


def time_detection(runner: Runner, materials: Materials, secret: Secret) -> tuple[float, float]:
    text = max((materials.corpus[int(row)] for row in secret.rng().integers(len(materials.corpus), size=3)), key=len)

    def detect(keys: int) -> int:
        runner.detect([text], [secret.child(keys).keys(keys)])
        return keys

    for_a_text = _seconds_each(detect, most=1)
    return for_a_text, _seconds_each(detect, most=4096, fixed=for_a_text)


def _seconds_each(work: Callable[[int], int], most: int, fixed: float = 0.0) -> float:
    """The best of three runs: the first may compile, and any may meet a busy machine."""
    size = 1
    while True:
        runs = []
        for _ in range(3):
            start = perf_counter()
            pieces = work(size)
            runs.append(max(perf_counter() - start - fixed, 0.0))
        if size >= most or min(runs) > _LONG_ENOUGH:
            return min(runs) / pieces
        size *= 8


def judge(pace: Pace, sizes: Sizes, passages: int) -> Check:
    seconds = pace.seconds(sizes, passages)
    facts = (
        f"{pace.token * 1e6:,.0f} µs a token to sample; "
        f"{pace.text * 1e3:,.1f} ms a text and {pace.key * 1e6:,.1f} µs a key to detect"
    )
    summary = (
        f"Fast enough: {facts}."
        if seconds <= sizes.seconds
        else f"Too slow for this profile: {facts}. Verification would take about {seconds / 60:,.0f} minutes of "
        f"one core, and the limit is {sizes.seconds / 60:,.0f}. Score all keys at once, "
        "with `schemes.exponential_sums` or a `schemes.kernel`."
    )
    return Check("speed", seconds <= sizes.seconds, summary, evidence={"seconds": seconds, **vars(pace)})
