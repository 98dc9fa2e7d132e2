"""Runs a campaign: baselines first, then each line-up's agents in turn, around one grading queue."""

from harness.campaign.lifecycle import Outcome, check, resume, start
from harness.campaign.plan import Plan, make_plan
from harness.campaign.run import Operator

__all__ = ["Operator", "Outcome", "Plan", "check", "make_plan", "resume", "start"]
