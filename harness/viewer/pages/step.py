"""The whole of a step that is too long for its transcript's page."""

from sqlalchemy import select

from harness.store.models import Agent, Event
from harness.viewer.visit import Context, Visit
from schemes.errors import BadInput

_CHARACTERS_A_PAGE = 500_000


def context(visit: Visit) -> Context:
    query = select(Agent, Event.kind, Event.text).join(Agent).where(Event.id == (visit.address.id or 0))
    if not (found := visit.session.execute(query).first()):
        raise BadInput(f"There is no step {visit.address.id}.")
    agent, kind, text = found
    page = visit.paged(range(len(text) // _CHARACTERS_A_PAGE + 1), size=1)
    start = page.skipped * _CHARACTERS_A_PAGE
    shown = text[start : start + _CHARACTERS_A_PAGE]
    return {"campaign": agent.lineup.campaign, "agent": agent, "kind": kind, "text": shown, "page": page}
