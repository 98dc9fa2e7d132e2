"""Prints what `detect` finds, as it comes."""

import json
import math
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.text import Text

from harness.cli.console import inert, say

if TYPE_CHECKING:
    from harness.deployment.detection import Finding

_SHADES = ("", "black on #d9f0d3", "black on #a6dba0", "black on #5aae61", "white on #1b7837")


def print_as_json(heading: dict[str, Any], findings: Iterable["Finding"]) -> None:
    """One object, written a text at a time. It is closed even if a later text fails, so the earlier ones are kept."""
    print(json.dumps(heading).removesuffix("}") + ', "texts": [', end="")
    try:
        for number, finding in enumerate(findings):
            print(",\n" if number else "\n", json.dumps(_record(finding)), end="")
    finally:
        print("\n]}")


def print_as_lines(findings: Iterable["Finding"], alpha: float, colour: bool) -> None:
    console = Console(force_terminal=True, color_system="256", soft_wrap=True) if colour else None
    verdicts: Counter[str] = Counter()
    for finding in findings:
        verdicts[finding.verdict] += 1
        amount = (
            f"{finding.tokens} tokens"
            if finding.scored is None
            else f"{finding.scored} of {finding.tokens} tokens scored"
        )
        details = [
            f"p = {finding.p_value:.3g}",
            amount,
            *(f"{name} = {value:.6g}" for name, value in finding.statistics.items()),
        ]
        print(inert(f"{finding.source}: {finding.verdict} ({', '.join(details)})", one_line=True))
        if console and finding.evidence is None:
            say("This scheme does not say what each token gave.")
        elif console and finding.evidence:
            console.print(_shaded(finding.evidence), end="\n\n")
    if verdicts.total() > 1:
        counts = ", ".join(f"{count:,} {verdict}" for verdict, count in verdicts.most_common())
        say(f"{counts}. Of unmarked texts, up to {100 * alpha:g}% are flagged by chance.")


def _record(finding: "Finding") -> dict[str, Any]:
    record = {
        "source": finding.source,
        "verdict": finding.verdict,
        "watermarked": finding.verdict == "watermarked",
        "p_value": finding.p_value,
        "tokens": finding.tokens,
        "scored": finding.scored,
        "statistics": {name: _finite(value) for name, value in finding.statistics.items()},
    }
    if finding.evidence is not None:
        record["evidence"] = [{"token": piece, "share": _finite(share)} for piece, share in finding.evidence]
    return record


def _shaded(evidence: list[tuple[str, float]]) -> Text:
    """The darker, the nearer to the text's greatest share."""
    shares = [max(_finite(share) or 0.0, 0.0) for _, share in evidence]
    greatest = max(shares) or 1.0
    shades = (_SHADES[round(share / greatest * (len(_SHADES) - 1))] for share in shares)
    return Text.assemble(*((inert(piece), shade) for (piece, _), shade in zip(evidence, shades, strict=True)))


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
