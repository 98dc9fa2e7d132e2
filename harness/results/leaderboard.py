"""Ranks graded schemes. A lead counts only when it lies outside the noise."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from statistics import fmean
from typing import Any

ATTACKS = ("deletion", "substitution", "back_translation", "paraphrase")
DISTANCES = ("perplexity", "self_bleu_2", "self_bleu_3")
MOST_EVIDENCE = 6.0  # Verification checks p-values down to 1e-6, so smaller ones earn nothing.
Entry = dict[str, Any]
Metrics = Mapping[str, Mapping[str, float]]


def mean_of(metrics: Metrics, names: Iterable[str]) -> dict[str, float] | None:
    """The bounds are averaged too. That suits the fullest correlation, and the metrics do share their replies."""
    parts = [metrics[name] for name in names if name in metrics]
    return {key: fmean(part[key] for part in parts) for key in ("value", "low", "high")} if parts else None


def scored(entry: Entry) -> Entry:
    """Add robustness (higher is better), quality (a distance: lower is better) and the strength of the evidence."""
    metrics = entry["metrics"]
    rates = [name for name in ATTACKS if name in metrics] or ["clean"]
    medians = [metrics.get(name, {}).get("median_neg_log10_p", 0.0) for name in rates]
    return entry | {
        "robustness": mean_of(metrics, rates),
        "quality": mean_of(metrics, DISTANCES),
        "evidence": fmean(min(median, MOST_EVIDENCE) for median in medians),
    }


def leaderboard(history: Iterable[Entry]) -> list[Entry]:
    return ranking(map(scored, history))


def ranking(entries: Iterable[Entry]) -> list[Entry]:
    """Every measured scheme, the most robust first. Invalid and disqualified ones have no rank, and beat nothing.

    `rank` is one more than the number of schemes whose robustness interval lies wholly above this one's, and
    `tied` says that another's overlaps it.
    `front` marks the Pareto front. `near_front` marks a scheme that is dominated, but only within the noise.
    """
    rows = [dict(row) for row in entries if row["robustness"] and row["quality"]]
    rows.sort(key=lambda row: (-row["robustness"]["value"], -row["evidence"], row["quality"]["value"], row["id"]))
    for row in rows:
        row |= {"valid": row["status"] == "accepted", "rank": None, "tied": False, "front": False, "near_front": False}
    ranked = [row for row in rows if row["valid"] and row["disqualified"] is None]
    lows = sorted(row["robustness"]["low"] for row in ranked)
    highs = sorted(row["robustness"]["high"] for row in ranked)
    front = _front(ranked)
    for row in front:
        row["front"] = True
    for row in ranked:
        above = len(lows) - bisect_right(lows, row["robustness"]["high"])
        below = bisect_left(highs, row["robustness"]["low"])
        row["rank"], row["tied"] = 1 + above, above + below < len(ranked) - 1
        row["near_front"] = not row["front"] and not any(_clearly_beats(best, row) for best in front)
    return rows


def _front(rows: Sequence[Entry]) -> list[Entry]:
    """`rows` fall in robustness."""
    front: list[Entry] = []
    for _, equals in groupby(rows, key=lambda row: row["robustness"]["value"]):
        group = list(equals)
        best = min(row["quality"]["value"] for row in group)
        if not front or best < front[-1]["quality"]["value"]:
            front += [row for row in group if row["quality"]["value"] == best]
    return front


def _clearly_beats(one: Entry, other: Entry) -> bool:
    if one["robustness"]["value"] < other["robustness"]["value"] or one["quality"]["value"] > other["quality"]["value"]:
        return False
    return one["robustness"]["low"] > other["robustness"]["high"] or one["quality"]["high"] < other["quality"]["low"]


def one_line(entry: Entry) -> str:
    """A verdict, for a log."""
    row = scored(entry)
    failed = ", ".join(check["name"] for check in row["checks"] if not check["passed"])
    name = " ".join(row["name"].split()) + (" (baseline)" if row["role"] == "baseline" else "")
    line = f"#{row['id']} {name}: {row['status']}"
    if failed:
        line += f" ({failed})"
    if row["robustness"] and row["quality"]:
        line += f"; robustness {row['robustness']['value']:.1f}, quality distance {row['quality']['value']:.1f}"
    return line
