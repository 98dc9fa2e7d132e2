import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.results.differences import MOST_COMPARED_LINES, differences
from harness.viewer.axes import linear
from harness.viewer.charts import Chart
from harness.viewer.prose import MOST_STYLED, code_lines, markdown
from schemes.spec import SchemeSpec
from tests.harness.viewer.example import RECORDED, recorded

quick = settings(derandomize=True, deadline=None, max_examples=150, database=None)
lines = st.lists(st.sampled_from(["a", "b", "c", "", "+d", "@@"]), max_size=30)


def spec(lines):
    return SchemeSpec("s", {"scheme.py": "".join(f"{line}\n" for line in lines).encode()})


def patched(old, diff):
    new, place = [], 0
    for line in diff:
        if header := re.fullmatch(r"@@ -(\d+),(\d+) \+\d+,\d+ @@", line):
            start = int(header[1]) - bool(int(header[2]))
            new, place = new + old[place:start], start
            continue
        if line[0] != "+":
            assert old[place] == line[1:]
            place += 1
        if line[0] != "-":
            new.append(line[1:])
    return new + old[place:]


@quick
@given(lines, lines, lines, lines)
def test_a_diff_turns_the_old_file_into_the_new(head, old, new, tail):
    old, new = head + old + tail, head + new + tail
    assert patched(old, [line for change in differences(spec(old), spec(new)) for line in change.lines]) == new


def test_long_files_are_compared_too():
    old = [str(number) for number in range(3 * MOST_COMPARED_LINES)]
    (near,) = differences(spec(old), spec([*old[:3000], "new", *old[3000:]]))
    (far,) = differences(spec(old), spec(["new", *old, "new"]))
    assert len(near.lines) == 8 and patched(old, far.lines) == ["new", *old, "new"]


def test_recounting_the_stored_p_values_gives_the_evaluators_figures():
    recounted = recorded("evaluate").measurements.times(1).results
    assert len(recounted) == 8
    for name, figures in RECORDED["evaluate"]["metrics"].items():
        assert recounted[name].estimate == pytest.approx(tuple(figures.values()))


@quick
@given(st.lists(st.floats(0, 1e6).map(lambda value: round(value, 4)), min_size=1), st.booleans())
def test_an_axis_spans_its_values_with_few_ticks(values, whole):
    ticks = linear("", values, whole=whole).ticks
    assert 2 <= len(set(ticks)) == len(ticks) <= 8
    assert ticks[0] <= min(values) + 1e-3 and max(values) - 1e-3 <= ticks[-1]


def test_thinning_a_crowd_keeps_its_outlier():
    chart = Chart("", linear("", [0, 100]), linear("", [0, 100]))
    crowd = [(x, y, "crowd") for x, y in np.random.default_rng(0).normal(30, 3, (5000, 2))]
    kept = chart.thinned([(90, 90, "outlier"), *crowd])
    assert (90, 90, "outlier") in kept and len(kept) < 200


@quick
@given(st.text(st.sampled_from("<>[]()!&:/\"'`*#|-\\ \nabimg")))
def test_markdown_makes_no_tag_with_an_address(text):
    assert not re.search(r"<(a|img|script)\b|<\w+ (?!start=|style=\"text-align)", markdown(text))


def test_text_too_long_to_style_is_still_shown_whole():
    text = "*a <b>\n" * MOST_STYLED
    assert markdown(text).count("&lt;b&gt;") == len(code_lines("scheme.py", text)) == MOST_STYLED


def test_code_after_a_carriage_return_is_not_shown_as_a_comment():
    assert "t-kn" in code_lines("scheme.py", "# Harmless.\rimport os\n")[1]
