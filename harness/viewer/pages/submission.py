"""All that is known of one submission."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from sqlalchemy import select

from evaluator.measurements import Measurements
from evaluator.metrics import ROBUSTNESS
from evaluator.results import summarise
from harness.results.differences import differences, text_of
from harness.results.entries import Entry
from harness.results.lineage import Idea, ideas
from harness.results.reasons import reasons
from harness.results.review import StoredStage, review
from harness.results.rulings import rulings
from harness.results.sentences import on_a_further_evaluation, on_a_place
from harness.results.stages import StageResult
from harness.store.models import Campaign, Submission
from harness.store.queries import find_submission
from harness.store.specs import stored_spec
from harness.viewer import samples
from harness.viewer.marks import colour_of, colours
from harness.viewer.pages.agent import place_in_transcript
from harness.viewer.parts import parts_of
from harness.viewer.prose import MOST_STYLED, code_lines
from harness.viewer.standings import Standings
from harness.viewer.transcript import number_at
from harness.viewer.visit import Context, Visit
from schemes.spec import CODE_FILE, COMPONENT_FILE, SchemeSpec
from verifier.report import Check

MOST_SHOWN_BYTES = 300_000  # Of all its files.
MOST_SHOWN_LINES = 5_000  # Of one file, and of the difference.


@dataclass(frozen=True)
class ShownGrading:
    """A submission's stages under one protocol. A fault's traceback may quote private data, so it is only counted."""

    profile: str
    protocol: str
    seconds: float
    faults: int
    verification: StageResult | None
    multiplier: float | None
    measurements: Measurements | None
    checks: list[Check]  # Those that failed come first.
    reasons: list[str]  # Why they did.


def context(visit: Visit) -> Context:
    session, rule = visit.session, visit.address.rates
    submission = find_submission(session, visit.address.id or 0)
    campaign, spec = session.get_one(Campaign, submission.campaign_id), stored_spec(submission)
    found = review(session, submission)
    entry = submitted = found.description.entry
    gradings = {protocol: _grading(list(own)) for protocol, own in groupby(found.stages, lambda stage: stage.protocol)}
    grading, place, conclusion, factor = gradings.pop(campaign.protocol_hash, None), None, "", 1.0
    standings = visit.standings(campaign, rule) if campaign.kind == "campaign" else Standings()
    if (listed := standings.entries.get(entry.id)) and listed.figures and grading and grading.measurements:
        entry, (place,) = listed, standings.board.places([listed])
        conclusion = on_a_place(place, len(standings.board.ranked)) if entry.counts else ""
        if rule != "submitted" and entry.multiplier and grading.multiplier:
            grading = replace(
                grading, measurements=grading.measurements.times(factor := entry.multiplier / grading.multiplier)
            )
    (idea,) = ideas(session, [entry], standings.entries)
    earlier, mistyped = _earlier(visit, submission, idea)
    rival = standings.entries.get(earlier.id) if earlier else None
    measured = grading and grading.measurements
    return {
        "campaign": campaign,
        "description": found.description,
        "entry": entry,
        "conclusion": conclusion,
        "recounted": entry is listed and rule != "submitted",
        "colour": colour_of(entry, colours(campaign)),
        "transcript": _transcript(visit, submission),
        "place": place,
        "compared": f"{rival.id},{entry.id}"
        if rival and rival.figures and not visit.address.against
        else str(entry.id),
        "parents": idea.parents,
        "rulings": rulings(submission),
        "grading": grading,
        "other_gradings": [(own, _on_holding_up(submitted, own)) for own in gradings.values()],
        "samples": samples.coloured(measured, factor) if measured else [],
        "alpha": samples.alpha_of(measured) if measured and measured.samples else None,
        "parts": parts_of(spec),
        "files": list(_files(spec)),
        "earlier": earlier,
        "mistyped": mistyped,
        "changes": differences(stored_spec(earlier), spec, MOST_SHOWN_LINES) if earlier else [],
    }


def _transcript(visit: Visit, submission: Submission) -> str | None:
    if not (agent := submission.agent_id):
        return None
    return place_in_transcript(visit, agent, number_at(visit.session, agent, submission.created_at))


def _earlier(visit: Visit, submission: Submission, idea: Idea) -> tuple[Submission | None, bool]:
    """The one asked for, else its parent, else the one before in its line-up; and whether the first does not exist."""
    session, asked = visit.session, visit.address.against.removeprefix("#")
    if asked.isascii() and asked.isdecimal() and len(asked) < 10 and (found := session.get(Submission, int(asked))):
        return found, False
    before = select(Submission).where(Submission.lineup_id == submission.lineup_id, Submission.id < submission.id)
    if idea.parents:
        return session.get(Submission, idea.parents[0].id), bool(asked)
    return session.scalar(before.order_by(Submission.id.desc()).limit(1)) if submission.lineup_id else None, bool(asked)


def _on_holding_up(entry: Entry, further: ShownGrading) -> str:
    if further.reasons:
        return " ".join(further.reasons)
    results = further.measurements.results.values() if further.measurements else ()
    return on_a_further_evaluation(entry.generated.robustness, summarise(ROBUSTNESS, results))


def _grading(stages: list[StoredStage]) -> ShownGrading:
    finished = {stage.name: stage.result for stage in stages if stage.outcome != "fault"}
    verification, evaluation = finished.get("verify"), finished.get("evaluate")
    results = list(filter(None, (verification, evaluation)))
    return ShownGrading(
        stages[0].profile,
        stages[0].protocol,
        seconds=sum(stage.seconds for stage in stages),
        faults=sum(stage.outcome == "fault" for stage in stages),
        verification=verification,
        multiplier=results[-1].multiplier if results else None,
        measurements=evaluation.measurements if evaluation else None,
        checks=sorted((check for result in results for check in result.checks), key=lambda check: check.passed),
        reasons=[reason for result in results for reason in reasons(result)],
    )


def _files(spec: SchemeSpec) -> Iterator[dict[str, Any]]:
    """The entry file comes first, so that no other can use up its room."""
    room, styled_room = MOST_SHOWN_BYTES, MOST_STYLED
    for path in sorted(
        spec.files, key=lambda path: (path not in (CODE_FILE, COMPONENT_FILE), not path.endswith(".py"))
    ):
        content = spec.files[path]
        text = text_of(content[:room], even_if_binary=path.endswith(".py")) if room else None
        lines = code_lines(path if len(content) <= styled_room else "", text) if text else []
        cut = text is not None and (len(content) > room or len(lines) > MOST_SHOWN_LINES)
        yield {"path": path, "bytes": len(content), "lines": lines[:MOST_SHOWN_LINES], "cut": cut}
        if text:
            room, styled_room = max(room - len(content), 0), styled_room - len(content)
