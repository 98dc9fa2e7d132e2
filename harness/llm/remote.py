"""The paid attacker as seen from an agent's sandbox, which holds no key."""

from collections.abc import Sequence

from harness.endpoint.client import Client
from harness.llm.formats import encode
from schemes.errors import BadInput

ROUTE = "/llm/rewrite"
MOST_INSTRUCTIONS = 1_000  # In one request.


def rewrite_through_host(instructions: Sequence[str]) -> list[str | None]:
    """Have the campaign's paid attacker answer each instruction, at this agent's cost."""
    client = Client.from_environment()
    if client is None:
        raise BadInput("This attacker is served by a campaign, and only inside an agent's sandbox.")
    batches = (instructions[at : at + MOST_INSTRUCTIONS] for at in range(0, len(instructions), MOST_INSTRUCTIONS))
    return [text for batch in batches for text in client.ask(ROUTE, encode(list(batch)))]
