"""Every campaign: its state, its spending against each cap, and what it is doing now."""

from sqlalchemy import case, func, select

from harness.budget.report import campaign_report
from harness.results.sentences import on_the_ranking
from harness.store.models import Agent, Campaign, Lineup, Submission
from harness.store.states import PENDING, Role, State
from harness.viewer.marks import colours
from harness.viewer.visit import Context, Visit

_MOST_PENDING = 6
_CARDS_A_PAGE = 12
_MOST_AWAITED = 500  # Submissions, which take under a second to read.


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
    verdict = case((Submission.disqualified_for.is_(None), Submission.status), else_="disqualified").label("verdict")
    counted = select(verdict, func.count()).where(own, Submission.role != Role.BASELINE).group_by("verdict")
    counts = sorted(map(tuple, session.execute(counted)))
    pending = select(Submission).where(own, Submission.status.in_(PENDING)).order_by(Submission.id)
    working = select(Agent).join(Lineup).where(Lineup.campaign_id == campaign.id, Lineup.state == State.RUNNING)
    live = report["state"] in (State.RUNNING, State.PAUSED)
    return {
        "campaign": campaign,
        "report": report,
        "colours": colours(campaign),
        "counts": counts,
        "pending": session.scalars(pending.limit(_MOST_PENDING)).all() if live else [],
        "working": session.scalars(working.where(Agent.ending.is_(None))).all() if live else [],
        "conclusion": _conclusion(visit, campaign, sum(count for _, count in counts)),
    }


def _conclusion(visit: Visit, campaign: Campaign, submissions: int) -> str:
    """The first page does not wait for thousands of results. It follows the server, and so mends itself."""
    if submissions > _MOST_AWAITED and visit.memory.is_being_read(campaign):
        return "The results are still being read. Who leads will appear here in a few seconds."
    return " ".join(on_the_ranking(visit.standings(campaign).board.top()))
