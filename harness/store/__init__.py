"""The results database."""

from harness.store.database import Store

__all__ = ["Store"]
