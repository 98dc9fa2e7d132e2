"""The three kinds of failure, told apart by whose fault they are."""

from collections.abc import Iterable
from difflib import get_close_matches


class BadInput(ValueError):
    """The user's arguments or files are wrong. The message names the cause and the fix."""


class Fault(RuntimeError):
    """The machine or a service failed. It costs an agent nothing."""


class SchemeFailure(Exception):
    """A scheme crashed, overran a limit or broke the contract.

    The message is in our words and safe to show anyone. `detail` is the scheme's own traceback and output: after
    private input it could carry private text, so only a public check may show or store it.
    """

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.detail = detail


def unknown(what: str, name: object, known: Iterable[str]) -> BadInput:
    """The error for a misspelt name, with the nearest right one."""
    choices = sorted(known)
    nearest = get_close_matches(str(name).lower(), choices, n=1)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(choices) or 'nothing'}."
    return BadInput(f"Unknown {what} {name!r}. {hint}")
