"""Prints what `detect` finds, as it comes."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.text import Text

from harness.cli.console import say
from harness.text import inert

if TYPE_CHECKING:
    from harness.deployment import Deployment
    from harness.deployment.detection import Finding

_SHADES = ("", "black on #d9f0d3", "black on #a6dba0", "black on #5aae61", "white on #1b7837")


def print_as_json(deployments: Sequence[Deployment], alpha: float, findings: Iterable[Finding]) -> None:
    """One object, written a text at a time. It is closed even if a later text fails, so the earlier ones are kept."""
    keys = [{"key_file": own.key_file, "scheme": own.spec.name, "tokenizer": own.tokenizer} for own in deployments]
    warnings = [warning for own in deployments for warning in own.warnings]
    heading = {"scheme": keys[0]["scheme"], "tokenizer": keys[0]["tokenizer"], "keys": keys, "alpha": alpha}
    print(json.dumps(heading | {"warnings": warnings}).removesuffix("}") + ', "texts": [', end="")
    doubt = _doubt(deployments)
    try:
        for number, finding in enumerate(findings):
            print(",\n" if number else "\n", json.dumps(_record(finding, alpha, doubt)), end="")
    finally:
        print("\n]}")


def print_as_lines(deployments: Sequence[Deployment], alpha: float, findings: Iterable[Finding], colour: bool) -> None:
    console = Console(force_terminal=True, color_system="256", soft_wrap=True) if colour else None
    verdicts: Counter[str] = Counter()
    doubt = _doubt(deployments)
    for finding in findings:
        verdicts[finding.verdict] += 1
        line = f"{finding.source}: {finding.verdict} ({', '.join(_details(finding, len(deployments) > 1))})"
        print(inert(f"{line}. {doubt}" if doubt and finding.verdict == "not detected" else line, one_line=True))
        if wording := _on_the_wording(finding, alpha):
            print(f"  {wording}")
        for passage in finding.passages if finding.searched else ():
            print(f"  Marked from character {passage.start:,} to {passage.end:,} (p = {passage.p_value:.3g}).")
        if console and finding.evidence is None:
            say("This scheme does not say what each token gave.")
        elif console and finding.evidence:
            console.print(_shaded(finding), end="\n\n")
    if verdicts.total() > 1:
        counts = ", ".join(f"{count:,} {verdict}" for verdict, count in verdicts.most_common())
        say(f"{counts}. Of unmarked texts, up to {100 * alpha:g}% are flagged by chance.")


def _doubt(deployments: Sequence[Deployment]) -> str | None:
    """Why "not detected" may mean little."""
    tried = dict.fromkeys(f"{own.spec.name} for {own.tokenizer}" for own in deployments if not own.is_recorded)
    if not tried:
        return None
    return (
        f"A bare key cannot tell whether the scheme matches, and only {' and '.join(tried)} was tried. "
        "A mark of another scheme or tokenizer would be missed."
    )


def _on_the_wording(finding: Finding, alpha: float) -> str:
    """Which of its two tests a flagged text passes, if the scheme has two."""
    if (strict := finding.strict_p_value) is None or finding.verdict != "watermarked":
        return ""
    if strict < alpha:
        return f"It holds the model's own wording (strict p = {strict:.3g}), though its last sentences may not."
    return (
        f"It derives from marked text, but fails the strict test (p = {strict:.3g}): "
        "it may be reworded or forged, an excerpt, or too short to tell."
    )


def _details(finding: Finding, name_the_key: bool) -> list[str]:
    details = [
        f"p = {finding.p_value:.3g}",
        f"{finding.tokens} tokens" if finding.scored is None else f"{finding.scored} of {finding.tokens} tokens scored",
        *(f"{name} = {value:.6g}" for name, value in finding.statistics.items()),
    ]
    if name_the_key and finding.verdict == "watermarked":
        details.append(f"under {finding.key_file}")
    if finding.cleaned:
        details.append(
            "after cleaning " + " and ".join(f"{kind} ×{count:,}" for kind, count in finding.cleaned.items())
        )
    return details


def _record(finding: Finding, alpha: float, doubt: str | None) -> dict[str, Any]:
    record = {
        "source": finding.source,
        "verdict": finding.verdict,
        "watermarked": finding.verdict == "watermarked",
        "p_value": finding.p_value,
        "strict_p_value": finding.strict_p_value,
        "own_wording": None if finding.strict_p_value is None else finding.strict_p_value < alpha,
        "key_file": finding.key_file,
        "tokens": finding.tokens,
        "scored": finding.scored,
        "statistics": {name: _finite(value) for name, value in finding.statistics.items()},
        "cleaned": finding.cleaned,
        "passages": [asdict(passage) for passage in finding.passages],
    }
    if doubt and finding.verdict == "not detected":
        record["note"] = doubt
    if finding.evidence is not None:
        record["evidence"] = [{"token": piece, "share": _finite(share)} for piece, share in finding.evidence]
    return record


def _shaded(finding: Finding) -> Text:
    """The darker, the nearer to the text's greatest share. In a long text, the marked passages are underlined."""
    evidence = finding.evidence or []
    shares = [max(_finite(share) or 0.0, 0.0) for _, share in evidence]
    greatest, shaded, place = max(shares) or 1.0, Text(), 0
    spans = [(passage.start, passage.end) for passage in reversed(finding.passages) if finding.searched]
    for (piece, _), share in zip(evidence, shares, strict=True):
        while spans and spans[-1][1] <= place:
            spans.pop()
        line = " underline" if spans and spans[-1][0] <= place else ""
        shaded.append(inert(piece), _SHADES[round(share / greatest * (len(_SHADES) - 1))] + line)
        place += len(piece)
    return shaded


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
