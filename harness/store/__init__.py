"""The results database."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.store.database import Store

__all__ = ["Store"]


def __getattr__(name: str) -> Any:
    """SQLAlchemy loads on first use: commands in an agent's sandbox never need it."""
    if name != "Store":
        raise AttributeError(name)
    from harness.store.database import Store

    return Store
