"""The one way from an agent's sandbox to the host: HTTP on a unix socket."""

import os

ENDPOINT_VARIABLE = "AUTOMARK_ENDPOINT"  # The socket's path; set only inside an agent's sandbox.


def in_a_sandbox() -> bool:
    """Whether an agent runs this command. Each line that it prints then takes up room in the agent's context."""
    return bool(os.environ.get(ENDPOINT_VARIABLE))
