"""Picks a back end, and never falls back from one that was asked for by name."""

from sandbox.backend import Backend
from schemes.errors import BadInput, unknown

BACKENDS = ("docker", "bubblewrap")  # In order of preference.


def choose_backend(name: str = "auto") -> Backend | None:
    """Return the back end of that name. `auto` takes the first that works, and gives None if neither does."""
    if name == "auto":
        return next((_backend_type(each)() for each in BACKENDS if why_unavailable(each) is None), None)
    if problem := why_unavailable(name):
        raise BadInput(problem)
    return _backend_type(name)()


def why_unavailable(name: str) -> str | None:
    """Say why the back end `name` cannot work on this machine, and how to fix that. None if it works."""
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
