"""A short timed trial, so that a scheme that is too slow hears so in seconds."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter, thread_time

from schemes.runner import Runner
from schemes.secret import Secret
from verifier.materials import Materials
from verifier.report import Check
from verifier.sizes import Sizes

_LONG_ENOUGH = 0.5  # Seconds. A trial grows until it takes this long.
_SPIN = 0.05
_REPLY_TOKENS = 48
_OTHER_TEXTS, _CUT_STRATA, _CUT_SHARE = 300, 6, 0.4  # Roughly what the checks add to the paper's two.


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

    return _fit(generate, most=64)[1]


def time_detection(runner: Runner, materials: Materials, secret: Secret) -> tuple[float, float]:
    text = max((materials.corpus[int(row)] for row in secret.rng().integers(len(materials.corpus), size=3)), key=len)

    def detect(keys: int) -> int:
        runner.detect([text], [secret.child(keys).keys(keys)])
        return keys

    return _fit(detect, most=4096)


def _fit(work: Callable[[int], int], most: int) -> tuple[float, float]:
    """The seconds that a call takes, and those for each piece of work in it, as on an idle machine."""
    size, (least_seconds, least_pieces) = 1, _best_of_three(work, 1)
    seconds, pieces = least_seconds, least_pieces
    while size < most and seconds < _LONG_ENOUGH:
        size *= 8
        seconds, pieces = _best_of_three(work, size)
    # The slope leaves out the wait for each round trip, which a busy machine stretches far more than the work.
    each = max(seconds - least_seconds, 0) / (pieces - least_pieces) if pieces > least_pieces else seconds / pieces
    share = _share_of_a_core()
    return least_seconds * share, each * share


def _best_of_three(work: Callable[[int], int], size: int) -> tuple[float, int]:
    """The first run may compile."""
    runs = []
    for _ in range(3):
        start = perf_counter()
        pieces = work(size)
        runs.append((perf_counter() - start, pieces))
    return min(runs)


def _share_of_a_core() -> float:
    """What a busy thread gets now. A worker's own account of its processor time could not be trusted."""
    start, used = perf_counter(), thread_time()
    while perf_counter() - start < _SPIN:
        pass
    return min((thread_time() - used) / (perf_counter() - start), 1.0)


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
