"""Ranks come from values that are stored beside the figures, and for older rows from the evidence."""

from dataclasses import replace

import numpy as np
from sqlalchemy import select

from evaluator.screening.outcomes import Outcomes
from harness.results.review import paired_history
from harness.store import Store
from harness.store.models import Stage
from harness.store.queries import seen_by
from tests.harness.viewer.example import code, evaluation, start_campaign, submit


def planted(result, rng):
    tables = {name: (rng.random((30, 4)) ** 9).astype("f4").astype(float) for name in result.measurements.detection}
    return replace(result, measurements=replace(result.measurements, planted=Outcomes(tables, 20, 0.01)))


def described(entry):
    results = [*entry.all_results, *entry.generated.all_results]
    return entry.to_json(), entry.multiplier, [[values.tolist() for values in own.by_prompt] for own in results]


def test_rows_with_and_without_them_read_alike(tmp_path):
    rng = np.random.default_rng(0)
    with Store(tmp_path / "results.db", create=True) as store, store.write() as session:
        campaign = start_campaign(session)
        for number in range(6):
            result = evaluation(10 + 9 * number, 1.0 + number, multiplier=1.0 + number)
            submit(session, campaign, None, code("scheme", number), planted(result, rng) if number % 2 else result)
        before = list(map(described, paired_history(session, seen_by(campaign.id))))
        assert all(all(by_prompt) for _, _, by_prompt in before)

        for number, stage in enumerate(session.scalars(select(Stage).filter_by(name="evaluate"))):
            if number in (1, 4):
                stage.metrics = {name: own for name, own in stage.metrics.items() if name != "/paired"}
            elif number in (0, 5):
                stage.detail = {}
        assert list(map(described, paired_history(session, seen_by(campaign.id)))) == before


def test_a_declaration_may_hold_any_text(tmp_path):
    with Store(tmp_path / "results.db", create=True) as store, store.write() as session:
        campaign = start_campaign(session)
        submit(session, campaign, None, code("scheme", 0), evaluation(50, 1.0))
        stage = session.scalar(select(Stage).filter_by(name="evaluate"))
        clean = stage.metrics["clean"]
        declaration = clean["declaration"] | {"title": "caf\udce9"}
        stage.metrics = stage.metrics | {"clean": clean | {"declaration": declaration}}
        (entry,) = paired_history(session, seen_by(campaign.id))
        assert entry.results["clean"].metric.title == "caf\udce9"
