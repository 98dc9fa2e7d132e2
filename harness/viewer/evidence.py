"""Charts of what a check saw."""

import json
from dataclasses import dataclass
from typing import Any

from harness.viewer.axes import Axis, linear, powers_of_ten
from harness.viewer.charts import Chart
from schemes.proportions import clopper_pearson
from verifier.bad_keys import cutoffs
from verifier.report import Check
from verifier.sizes import BETA, DELTA

Json = dict[str, Any]


@dataclass(frozen=True)
class Figures:
    """What a page shows of one check's evidence, besides the tables."""

    calibration: Chart | None
    keys_by_stratum: list[tuple[Json, list[Chart]]]
    raw: str  # As JSON, if it has no chart or table.


def figures(check: Check) -> Figures:
    """Draw a check's evidence."""
    evidence = check.evidence
    strata = evidence.get("strata") or []
    # The corpus, and the stratum that comes nearest to rejecting the scheme.
    drawn = {row["name"]: row for row in [*strata[:1], *sorted(strata, key=_closeness, reverse=True)[:1]]}
    tabulated = {"calibration", "strata", "features", "parts", "contexts"} & set(evidence)
    return Figures(
        _calibration(evidence["calibration"], evidence["detections"]) if "calibration" in evidence else None,
        [(row, [_keys(row, level, evidence["keys"]) for level in row["levels"]]) for row in drawn.values()],
        json.dumps(evidence, indent=2) if evidence and not tabulated else "",
    )


def _closeness(stratum: Json) -> float:
    return max(level["bad_keys"] / level["rejected_from"] for level in stratum["levels"])


def _calibration(points: list[Json], trials: int) -> Chart:
    x, y = powers_of_ten("α", -6, 0), powers_of_ten("Share of fresh keys with p ≤ α", -6, 0)
    chart = Chart("Calibration of the p-values", x, y, "square")
    chart.line([(1e-6, 1e-6), (1, 1)], "limit", filled=True)
    seen = [(point["alpha"], point["rate"]) for point in points if point["rate"] >= 1e-6]
    for alpha, rate in seen:
        chart.line([(alpha, bound) for bound in clopper_pearson(round(rate * trials), trials)], "s0")
        chart.dot(alpha, rate, "s0", f"α = {alpha:g}\n{rate:.3g} of keys, or {rate / alpha:.2f} α")
    return chart


def _keys(stratum: Json, level: Json, keys: int) -> Chart:
    alpha, rates, texts = level["alpha"], level["rate_percentiles"], max(stratum["texts"], 1)
    looks_bad = cutoffs(texts, keys, alpha, DELTA)[0] / texts
    x = Axis("Keys, by rising rate", [0, 50, 100], "{:g}%".format)
    # The worst few keys can be far out, and would flatten the rest.
    top = max(1.3 * looks_bad, min(rates[-1], 2 * rates[round(100 * (1 - BETA))]))
    y = linear(f"False positives at α = {alpha:g}", [0, min(top, 1)], lambda rate: f"{100 * rate:g}%")
    chart = Chart(f"Each key's false positives at α = {alpha:g}", x, y, "small")
    failed = level["bad_keys"] >= level["rejected_from"]
    chart.line(list(enumerate(rates)), "bad bold" if failed else "s0 bold", filled=True)
    chart.reference(alpha, "α")
    chart.reference(looks_bad, "bad", "invalid", f"A key counts as bad from a rate of {looks_bad:.2%}")
    return chart
