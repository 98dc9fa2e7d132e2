"""Caps, and the ledger that keeps spending under them."""

from harness.budget.caps import Cost, Left
from harness.budget.ledger import Account, Reservation

__all__ = ["Account", "Cost", "Left", "Reservation"]
