"""Up to four schemes side by side. The page's script draws them, so that a static site can offer any four."""

from harness.results.leaderboard import ATTACKS, DISTANCES, Entry
from harness.store.states import Role
from harness.text import inert
from harness.viewer.visit import Context, Visit
from harness.viewer.words import author, clipped, interval, title, verdict

MOST_COMPARED = 4
_SHORTLIST = 300


def context(visit: Visit) -> Context:
    campaign = visit.campaign()
    board = visit.standings(campaign).board()
    asked = [int(id) for id in visit.address.ids.split(",") if id]
    offered = [
        row
        for place, row in enumerate(board)
        if visit.static or place < _SHORTLIST or row["front"] or row["role"] == Role.BASELINE or row["id"] in asked
    ]
    front = [row["id"] for row in board if row["front"]]
    baselines = [row["id"] for row in board if row["role"] == Role.BASELINE]
    suggested = dict.fromkeys([*front[:1], *front[-1:], *baselines[:1], *(row["id"] for row in board[:3])])
    axes = [name for name in (*ATTACKS, *DISTANCES) if board and name in board[0]["metrics"]]
    return {
        "campaign": campaign,
        "slots": MOST_COMPARED,
        "left_out": len(board) - len(offered),
        "data": {
            "axes": [{"title": title(name), "distance": name in DISTANCES} for name in axes],
            "schemes": [_scheme(visit, row, axes) for row in offered],
            "suggested": list(suggested)[:3],
        },
    }


def _scheme(visit: Visit, row: Entry, axes: list[str]) -> Context:
    return {
        "id": row["id"],
        "name": inert(f"#{row['id']} {clipped(row['name'], 40)}"),
        "about": inert(author(row) + ("" if row["rank"] else f" · {verdict(row)}")),
        "link": visit.link("submission", row["id"]),
        "values": [round(row["metrics"][name]["value"], 3) for name in axes],
        "intervals": [interval(row["metrics"][name]) for name in axes],
    }
