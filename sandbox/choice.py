"""Picks a back end, and never falls back from one that was asked for by name."""

from sandbox.backend import Backend
from schemes.errors import BadInput, unknown

BACKENDS = ("docker", "bubblewrap")  # In order of preference.


def choose_backend(name: str = "auto") -> Backend | None:
    """Return None only for `auto` on a machine with neither."""
    if name == "auto":
        return next((_backend_type(each)() for each in BACKENDS if why_unavailable(each) is None), None)
    if problem := why_unavailable(name):
        raise BadInput(problem)
    return _backend_type(name)()


def why_unavailable(name: str) -> str | None:
    """The cause and the fix, or None if this back end works here."""
    return _backend_type(name).why_unavailable()


def _backend_type(name: str) -> type[Backend]:
    # Imported on demand: workers load this package too, and have no Docker SDK.
    if name == "docker":
        from sandbox.docker import Docker

        return Docker
    if name == "bubblewrap":
        from sandbox.bubblewrap import Bubblewrap

        return Bubblewrap
    raise unknown("sandbox back end", name, ["auto", *BACKENDS])
