"""Whatever an agent uploads, the campaign answers with a receipt or the agent's own mistake, and never a fault."""

import json
from collections import Counter
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from harness.endpoint.client import Client
from harness.grading import StageResult
from schemes.components.registry import STAGES, catalogue
from schemes.errors import BadInput
from schemes.loading import from_components
from tests.harness.scripted import ScriptedGrader, history, run_campaign

PARTS = [part for parts in catalogue().values() for part in parts.values()]
NAMES = st.sampled_from(sorted({part.name for part in PARTS} | {"synthid", "green-list"}))
SETTINGS = st.sampled_from([*STAGES, "type", "baseline", "multiplier", "name", "width", "count", "0", ""])
TEXTS = st.text(st.characters(exclude_categories=()), max_size=8)
VALUES = st.recursive(
    NAMES | TEXTS | st.none() | st.booleans() | st.integers() | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(SETTINGS, inner, max_size=3),
    max_leaves=6,
)
OVERRIDES = st.dictionaries(st.lists(SETTINGS, min_size=1, max_size=3).map(".".join), VALUES, max_size=2)
DOCUMENTS = (st.dictionaries(SETTINGS, VALUES, max_size=3) | VALUES).map(lambda value: json.dumps(value).encode())
PATHS = st.lists(st.sampled_from(["..", "", "a", "scheme.py", "scheme.yaml"]) | TEXTS, max_size=3).map("/".join)


@st.composite
def uploads(draw):
    files = {"scheme.yaml": draw(DOCUMENTS | st.binary(max_size=20))}
    files |= draw(st.just({}) | st.dictionaries(PATHS, st.binary(max_size=3), max_size=2))
    header = {"name": draw(TEXTS), "notes": f"n{draw(TEXTS)}", "validity": "v", "overrides": draw(OVERRIDES)}
    header["files"] = {path: len(content) for path, content in files.items()}
    header |= draw(st.just({}) | st.dictionaries(st.sampled_from(sorted(header)), VALUES, max_size=1))
    return b"".join([json.dumps(header).encode(), b"\n", *files.values()])


class LoadingGrader(ScriptedGrader):
    def smoke(self, spec):
        try:
            if not spec.has_code:
                from_components(spec)
        except BadInput as error:
            return StageResult("crashed", str(error))
        return super().smoke(spec)


def test_no_upload_causes_a_fault(tmp_path, caplog):
    outcomes = Counter()

    def script(context):
        @settings(derandomize=True, deadline=None, database=None, max_examples=600)
        @given(uploads())
        def send(upload):
            outcome = "refused"
            with suppress(BadInput):
                outcome = Client(context.endpoint.path).ask("/submit", upload)["outcome"]
            outcomes[outcome] += 1

        if context.facts.number == 1:
            send()

    ended = run_campaign(tmp_path, {"budget": {"submissions": 4}}, script, LoadingGrader)
    assert (ended.state, caplog.text) == ("finished", "")
    assert min(outcomes[name] for name in ("refused", "failed smoke check", "queued")) > 0
    assert len(history(tmp_path)) == outcomes["queued"]
