"""One agent's transcript, with the cost of each step."""

from functools import partial
from itertools import accumulate

from sqlalchemy import select

from harness.budget.report import settled_dollars
from harness.results.history import history
from harness.store.models import NANO, Agent, Charge, Submission
from harness.store.queries import state_of
from harness.store.states import ChargeState, State
from harness.viewer import transcript
from harness.viewer.axes import counting, linear
from harness.viewer.charts import Chart
from harness.viewer.marks import colours
from harness.viewer.visit import ROWS_A_PAGE, Context, Page, Visit
from schemes.errors import BadInput

_MOST_POINTS = 400


def context(visit: Visit) -> Context:
    session, address = visit.session, visit.address
    if not (agent := session.get(Agent, address.id or 0)):
        raise BadInput(f"There is no agent {address.id}. A campaign's Agents page lists them.")
    ids = transcript.step_ids(session, agent.id)
    if address.q:
        number = address.page or 1
        skipped = (number - 1) * ROWS_A_PAGE
        found = transcript.search(session, agent.id, address.q, skipped + ROWS_A_PAGE + 1)[skipped:]
        page = Page(found[:ROWS_A_PAGE], number, number + (len(found) > ROWS_A_PAGE), skipped)
    else:
        page = visit.paged(ids, from_the_end=doing(agent) == State.RUNNING)
    steps = transcript.read(session, agent.id, ids, page.items, address.q, whole=visit.static)
    neighbours = select(Agent.number, Agent.id).filter_by(lineup_id=agent.lineup_id)
    colour = colours(agent.lineup.campaign)[agent.lineup.name]
    return {
        "campaign": agent.lineup.campaign,
        "agent": agent,
        "colour": colour,
        "doing": doing(agent),
        "usd": (usd := settled_dollars(session, agent)),
        "held": agent.nano_usd / NANO - usd,
        "neighbours": session.execute(neighbours.where(Agent.number.in_([agent.number - 1, agent.number + 1]))).all(),
        "submitted": history(session, Submission.agent_id == agent.id),
        "spending": _spending(visit, agent, colour) if agent.nano_usd else None,
        "total": len(ids),
        "page": page,
        "place": partial(place_in_transcript, visit, agent.id),
        "steps": steps,
    }


def place_in_transcript(visit: Visit, agent_id: int, number: int) -> str:
    """The address of one step, among those around it."""
    return f"{visit.link('agent', agent_id, page=(number - 1) // ROWS_A_PAGE + 1)}#step-{number}"


def doing(agent: Agent) -> str:
    return agent.ending or state_of(agent.lineup)


def _spending(visit: Visit, agent: Agent, colour: str) -> Chart:
    charges = (
        select(Charge.nano_usd).where(Charge.agent_id == agent.id, Charge.state != ChargeState.OPEN).order_by(Charge.id)
    )
    totals = [0, *accumulate(visit.session.connection().scalars(charges).all())]
    calls = [*range(0, len(totals) - 1, len(totals) // _MOST_POINTS + 1), len(totals) - 1]
    x = counting("Paid calls", calls[-1])
    chart = Chart("Dollars against calls", x, linear("Spent so far", [0, totals[-1] / NANO], "${:,g}".format), "small")
    chart.line([(call, totals[call] / NANO) for call in calls], f"{colour} bold", filled=True)
    return chart
