"""Campaigns: agents, budgets, grading, the store and the command line."""
