"""How the pages write names and numbers."""

from datetime import datetime
from functools import lru_cache

from markupsafe import Markup, escape

from evaluator.results import Estimate, Result
from harness.results.entries import Entry, title_of
from harness.text import clipped, inert

_TITLES = {
    "distortion_one_step": "Distortion at one step",
    "distortion_whole_reply": "Distortion over whole replies",
    "distortion_real_model": "Distortion on the real model",
    "sound_over_key": "Sound over the key",
    "sound_given_key": "Sound given a key",
    "sound_on_decoys": "Sound on decoy keys",
    "purity_of_evaluation": "Purity of the evaluation",
}


def safe(text: object) -> Markup:
    """Any text as HTML that shows it, hidden characters included."""
    return escape(inert(text))


def title(name: str) -> str:
    """Of a check, a page or a section."""
    return _TITLES.get(name) or name.replace("_", " ").capitalize()


def failures(entry: Entry) -> str:
    return ", ".join(title(name).lower() for name in entry.failed_checks)


@lru_cache(maxsize=4096)  # Charts draw the same entries at every visit.
def caption(entry: Entry) -> str:
    """For a dot's tooltip."""
    lines = [f"#{entry.id} {clipped(entry.name)}", f"{entry.author} · {entry.verdict}"]
    if failed := failures(entry):
        lines.append(f"Fails {failed}")
    lines += (f"Beyond the limit on {own.metric.name}" for own in entry.broken_limits)
    lines += (f"{title_of(own)} {own.value:.1f} ({interval(own)})" for own in entry.figures)
    return "\n".join(lines)


def ordinal(number: float) -> str:
    endings = {1: "st", 2: "nd", 3: "rd"} if not 10 < number % 100 < 14 else {}
    return f"{number:,g}{endings.get(int(number) % 10, 'th')}" if number else ""


def interval(estimate: Estimate | Result) -> str:
    digits = 0 if estimate.high - estimate.low >= 10 and estimate.low >= 0 else 1
    joint = " to " if estimate.low < 0 else "–"
    return f"{estimate.low:.{digits}f}{joint}{estimate.high:.{digits}f}".replace("-", "−")


def signed(change: float, digits: int = 1) -> str:
    return f"{change:+z.{digits}f}".replace("-", "−")


def dollars(amount: float) -> str:
    return f"${amount:,.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def compact(number: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if number >= 10 * size:
            return f"{number / size:,.0f}{suffix}"
    return f"{number:,.0f}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def moment(time: datetime | str) -> str:
    time = datetime.fromisoformat(time) if isinstance(time, str) else time
    return f"{time.day} {time:%b %Y, %H:%M} UTC"
