"""All that is known of one submission."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import select

from harness.results.differences import differences, text_of
from harness.results.disqualification import rulings
from harness.results.leaderboard import scored
from harness.store.models import Campaign, Grading, Submission
from harness.store.queries import describe, find_submission
from harness.viewer import evidence, samples
from harness.viewer.marks import colours, rates_among
from harness.viewer.parts import parts_of
from harness.viewer.prose import MOST_STYLED, code_lines
from harness.viewer.visit import Context, Visit
from schemes.spec import CODE_FILE, COMPONENT_FILE, SchemeSpec

MOST_SHOWN_BYTES = 300_000  # Of all its files.
MOST_SHOWN_LINES = 5_000  # Of one file, and of the difference.


def context(visit: Visit) -> Context:
    session = visit.session
    submission = find_submission(session, visit.address.id or 0)
    campaign, spec = session.get_one(Campaign, submission.campaign_id), _spec(submission)
    gradings = {grading.protocol_hash: _grading(grading) for grading in submission.gradings}
    own = gradings.pop(campaign.protocol_hash, None)
    board = visit.standings(campaign).board() if campaign.kind == "campaign" else []
    earlier = _earlier(visit, submission)
    return {
        "campaign": campaign,
        "entry": scored(describe(session, submission)),
        "colour": colours(campaign).get(submission.lineup.name) if submission.lineup else "neutral",
        "agent_id": submission.agent_id,
        "row": next((row for row in board if row["id"] == submission.id), None),
        "rulings": rulings(submission),
        "grading": own,
        "other_gradings": list(gradings.values()),
        "samples": samples.coloured(own["evaluation"].get("samples", [])) if own else [],
        "parts": parts_of(spec),
        "files": list(_files(spec)),
        "earlier": earlier,
        "changes": differences(_spec(earlier), spec, MOST_SHOWN_LINES) if earlier else [],
    }


def _spec(submission: Submission) -> SchemeSpec:
    snapshot = submission.snapshot
    return SchemeSpec(submission.name, {file.path: file.content for file in snapshot.files}, snapshot.overrides)


def _earlier(visit: Visit, submission: Submission) -> Submission | None:
    """The one asked for, else the one before in its line-up."""
    if visit.address.against:
        return find_submission(visit.session, visit.address.against)
    if not submission.lineup_id:
        return None
    before = select(Submission).where(Submission.lineup_id == submission.lineup_id, Submission.id < submission.id)
    return visit.session.scalar(before.order_by(Submission.id.desc()).limit(1))


def _grading(grading: Grading) -> Context:
    """A fault's traceback may quote private data, so only its occurrence is shown."""
    stages = {stage.name: stage for stage in grading.stages if stage.outcome != "fault"}
    verification = stages["verify"].detail if "verify" in stages else {}
    measuring = next((stage for stage in reversed(stages.values()) if stage.metrics), stages.get("evaluate"))
    evaluation = measuring.detail if measuring else {}
    metrics = measuring.metrics if measuring else {}
    return {
        "profile": grading.profile,
        "protocol": grading.protocol_hash,
        "seconds": sum(stage.seconds for stage in grading.stages),
        "faults": sum(stage.outcome == "fault" for stage in grading.stages),
        "metrics": metrics,
        "rates": rates_among(metrics),
        "evaluation": evaluation,
        "multiplier": verification.get("multiplier"),
        "recommended": verification.get("recommended_multiplier"),
        "checks": [evidence.shown(check) for part in (verification, evaluation) for check in part.get("checks", [])],
    }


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
