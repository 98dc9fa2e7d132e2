"""A real database holding one campaign, line-up and agent."""

import secrets

from harness.budget import Account
from harness.budget.caps import set_caps
from harness.cancellation import Cancellation
from harness.store.models import Agent, Campaign, Lineup


def open_account(store, wait_at_cap=False, **caps):
    """An agent's account under the campaign's `caps`, such as usd=1 or agent_tokens=500."""
    with store.write() as session:
        campaign = Campaign(label=secrets.token_hex(4), config={}, protocol_hash="p", secret_fingerprint="s")
        agent = Agent(lineup=Lineup(campaign=campaign, name="main"), number=1)
        session.add(agent)
        session.flush()
        set_caps(session, campaign.id, None, caps, "configuration")
    return Account(store, Cancellation(), campaign.id, agent.lineup_id, agent.id, wait_at_cap=wait_at_cap)
