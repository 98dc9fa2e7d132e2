"""What a researcher tells a line-up's agents while a campaign runs. Each direction stays on the record."""

from dataclasses import dataclass

from harness.store.columns import now
from harness.store.models import Lineup
from schemes.errors import BadInput

LONGEST_DIRECTION = 8_000  # Every later agent reads all of them.
MOST_DIRECTIONS = 200


@dataclass(frozen=True)
class Direction:
    """One use of `automark steer`."""

    at: str  # In ISO 8601.
    text: str


def direct(lineup: Lineup, text: str) -> None:
    """Add a direction, within the caller's transaction."""
    text, earlier = text.strip(), directions(lineup)
    if not text:
        raise BadInput("Say what the agents should do, as in: automark steer 'Try contexts that survive deletion.'")
    if len(text) > LONGEST_DIRECTION:
        raise BadInput(f"The direction has {len(text):,} characters. Shorten it to {LONGEST_DIRECTION:,}.")
    if len(earlier) >= MOST_DIRECTIONS:
        raise BadInput(f"The line-up {lineup.name} has had {MOST_DIRECTIONS} directions, which is the limit.")
    added = Direction(now().isoformat(timespec="seconds"), text)
    lineup.settings = lineup.settings | {"directions": [vars(each) for each in (*earlier, added)]}


def directions(lineup: Lineup) -> list[Direction]:
    """All that the line-up has been told, oldest first."""
    return [Direction(**stored) for stored in lineup.settings.get("directions", [])]
