"""What a page is given to work with."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from harness.results.multipliers import Rule
from harness.store.models import Campaign
from harness.store.queries import find_campaign
from harness.viewer.address import Address
from harness.viewer.standings import Memory, Standings
from schemes.errors import BadInput

ROWS_A_PAGE = 100
Context = dict[str, Any]


@dataclass(frozen=True)
class Page[Item]:
    items: Sequence[Item]
    number: int
    count: int
    skipped: int


@dataclass
class Visit:
    address: Address
    session: Session
    memory: Memory
    static: bool  # A static page holds all its rows, and links to files.
    database: str  # The name of its file, if it is one.
    linked: list[Address] = field(default_factory=list)

    def campaign(self) -> Campaign:
        found = find_campaign(self.session, self.address.id)
        if found.kind != "campaign":
            raise BadInput(f"Number {found.id} is an {found.kind}, not a campaign.")
        self.pin(id=found.id)
        return found

    @cached_property
    def latest_campaign(self) -> Campaign | None:
        return self.session.scalar(select(Campaign).filter_by(kind="campaign").order_by(Campaign.id.desc()).limit(1))

    @cached_property
    def menu_campaign(self) -> Campaign | None:
        """The one that the reader came from, or else the latest."""
        asked = select(Campaign).filter_by(kind="campaign", id=self.address.campaign)
        return self.session.scalar(asked) or self.latest_campaign

    def pin(self, **choices: Any) -> None:
        """Put into the address what was chosen for the reader, so that an open page keeps showing it."""
        self.address = self.address.model_copy(update=choices)

    def standings(self, campaign: Campaign, rule: Rule = "submitted") -> Standings:
        return self.memory.standings(self.session, campaign, rule)

    def link(self, name: str, id: int | None = None, **options: Any) -> str:
        if not self.static:
            return _url(name, id, **options)
        self.linked.append(address := Address(name=name, id=id, **options))
        return address.file

    def relink(self, **changes: Any) -> str:
        """This page with other options, from its first rows."""
        return self.link(**self.address.model_dump(exclude={"page"}) | changes)

    def paged[Item](self, items: Sequence[Item], from_the_end: bool = False, size: int = ROWS_A_PAGE) -> Page[Item]:
        size = max(len(items), 1) if self.static else size
        count = max(-(-len(items) // size), 1)
        number = min(self.address.page or (count if from_the_end else 1), count)
        if from_the_end:
            self.pin(page=number)
        return Page(items[(number - 1) * size : number * size], number, count, (number - 1) * size)


@lru_cache(maxsize=8192)  # Charts link to the same thousands of pages at every visit.
def _url(name: str, id: int | None, **options: Any) -> str:
    return Address(name=name, id=id, **options).url
