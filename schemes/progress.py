"""How long work says how far it has come."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]  # Called with the task's name, how much of it is done, and its size.


def silent(task: str, done: int, total: int) -> None:
    """A `Progress` that shows nothing."""
