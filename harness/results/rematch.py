"""The rematch that ends a campaign: who takes part, and how its figures are stored. No agent ever sees them.

The best of many measurements is flattered by luck. Figures from fresh prompts and keys are not.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from evaluator.metrics import Method
from evaluator.results import Remeasured
from harness.results.entries import Entry
from harness.results.history import REMATCH
from harness.results.rows import read_results, stored_results
from harness.store.models import Grading, Stage, Submission
from harness.store.states import Role

if TYPE_CHECKING:
    from harness.results.leaderboard import Leaderboard


def contenders(board: Leaderboard, most: int) -> list[Entry]:
    """The leader, the runner-up, the best baseline, then the rest of the front. None if no agent's scheme stands."""
    ranked = board.ranked
    baselines = [entry for entry in ranked if entry.role == Role.BASELINE]
    if len(baselines) == len(ranked):
        return []
    return list(dict.fromkeys([*ranked[:2], *baselines[:1], *board.front]))[:most]


def rematch_row(found: Remeasured, ids: list[int], seconds: float) -> Stage:
    """The row for one contender. `ids` are all who took part."""
    sizes = {name: getattr(found, name) for name in ("replies", "prompts", "fresh_prompts")}
    by_prompt = {name: [own.tolist() for own in result.by_prompt] for name, result in found.results.items()}
    return Stage(
        name=REMATCH,
        outcome="crashed" if found.problem else "passed",
        message=found.problem,
        metrics=stored_results(found.results),
        detail={"contenders": ids, "method": found.method, "sizes": sizes, "by_prompt": by_prompt},
        seconds=seconds,
    )


def latest_rematch(session: Session, campaign_id: int) -> dict[int, Remeasured]:
    """By submission. A campaign that went on after its end has had several, and a campaign cut short has had none."""
    query = select(Submission.id, Stage).join(Submission.gradings).join(Grading.stages).order_by(Stage.id)
    rows = session.execute(query.where(Submission.campaign_id == campaign_id, Stage.name == REMATCH)).all()
    latest = {row.id: row.Stage for row in rows}
    return {id: _read(latest[id]) for id in rows[-1].Stage.detail["contenders"]} if rows else {}


def _read(stage: Stage) -> Remeasured:
    method, by_prompt = Method(stage.detail["method"]), stage.detail["by_prompt"]
    results = {
        name: replace(result, by_prompt=list(map(np.array, by_prompt[name])))
        for name, result in read_results(stage.metrics).items()
    }
    return Remeasured(method, results=results, problem=stage.message, **stage.detail["sizes"])
