"""Every campaign: its state, its spending against each cap, and what it is doing now."""

from collections import Counter

from sqlalchemy import select

from harness.budget.report import campaign_report
from harness.results.sentences import on_the_ranking
from harness.store.models import Agent, Campaign, Lineup, Submission
from harness.store.states import PENDING, Role, State
from harness.viewer.marks import colours
from harness.viewer.visit import Context, Visit

_MOST_PENDING = 6
_CARDS_A_PAGE = 12


def context(visit: Visit) -> Context:
    every = visit.session.scalars(select(Campaign).order_by(Campaign.id.desc())).all()
    page = visit.paged([campaign for campaign in every if campaign.kind == "campaign"], size=_CARDS_A_PAGE)
    return {
        "page": page,
        "cards": [_card(visit, campaign) for campaign in page.items],
        "ablations": [campaign for campaign in every if campaign.kind == "ablation"],
    }


def _card(visit: Visit, campaign: Campaign) -> Context:
    session, report = visit.session, campaign_report(visit.session, campaign)
    own = Submission.campaign_id == campaign.id
    standings = visit.standings(campaign)
    verdicts = Counter(entry.verdict for entry in standings.entries.values() if entry.role != Role.BASELINE)
    pending = select(Submission).where(own, Submission.status.in_(PENDING)).order_by(Submission.id)
    working = select(Agent).join(Lineup).where(Lineup.campaign_id == campaign.id, Lineup.state == State.RUNNING)
    live = report["state"] in (State.RUNNING, State.PAUSED)
    return {
        "campaign": campaign,
        "report": report,
        "colours": colours(campaign),
        "counts": sorted(verdicts.items()),
        "pending": session.scalars(pending.limit(_MOST_PENDING)).all() if live else [],
        "working": session.scalars(working.where(Agent.ending.is_(None))).all() if live else [],
        "conclusion": " ".join(on_the_ranking(standings.board.top())),
    }
