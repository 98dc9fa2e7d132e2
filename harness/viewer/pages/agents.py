"""A campaign's agents, the latest first."""

from collections import defaultdict

from sqlalchemy import select

from harness.budget.report import settled_dollars
from harness.store.models import NANO, Agent, Lineup
from harness.store.states import State
from harness.viewer.marks import colours
from harness.viewer.pages.agent import doing
from harness.viewer.pages.history import best_of
from harness.viewer.visit import Context, Visit


def context(visit: Visit) -> Context:
    campaign = visit.campaign()
    ids = select(Agent.id).join(Lineup).where(Lineup.campaign_id == campaign.id).order_by(Agent.id.desc())
    page = visit.paged(every := visit.session.scalars(ids).all())
    submitted = defaultdict(list)
    for entry in visit.standings(campaign).entries.values():
        submitted[entry.lineup, entry.agent].append(entry)
    agents = [visit.session.get_one(Agent, id) for id in page.items]
    rows = [
        {
            "agent": agent,
            "doing": doing(agent),
            "usd": settled_dollars(visit.session, agent)
            if doing(agent) in (State.RUNNING, State.PAUSED)
            else agent.nano_usd / NANO,
            "submitted": submitted[agent.lineup.name, agent.number],
        }
        for agent in agents
    ]
    best = best_of(entry for own in submitted.values() for entry in own if entry.agent)
    return {
        "campaign": campaign,
        "colours": colours(campaign),
        "page": page,
        "rows": rows,
        "best": best,
        "count": len(every),
    }
