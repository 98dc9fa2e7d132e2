"""The whole of a step that is too long for its transcript's page."""

from sqlalchemy import select

from harness.store.models import Agent, Event
from harness.viewer import transcript
from harness.viewer.pages.agent import place_in_transcript
from harness.viewer.visit import Context, Visit
from schemes.errors import BadInput

_CHARACTERS_A_PAGE = 500_000


def context(visit: Visit) -> Context:
    session, id = visit.session, visit.address.id or 0
    if not (agent := session.scalar(select(Agent).join(Event).where(Event.id == id))):
        raise BadInput(f"There is no step {visit.address.id}.")
    kind, text = session.execute(select(Event.kind, Event.text).where(Event.id == id)).one()
    text, ids = transcript.readable(text) if kind == "command" else text, transcript.step_ids(session, agent.id)
    (step,), number = transcript.read(session, agent.id, ids, [id], "", whole=False), ids.index(id) + 1
    page = visit.paged(range(len(text) // _CHARACTERS_A_PAGE + 1), size=1)
    start = page.skipped * _CHARACTERS_A_PAGE
    shown = text[start : start + _CHARACTERS_A_PAGE]
    return {
        "campaign": agent.lineup.campaign,
        "agent": agent,
        "kind": kind,
        "text": shown,
        "page": page,
        "step": step,
        "number": number,
        "place": place_in_transcript(visit, agent.id, number),
    }
