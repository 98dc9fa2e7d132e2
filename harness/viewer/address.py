"""Names a page, as a URL on the server and as a file in a static site."""

from typing import Annotated, Literal
from urllib.parse import urlencode

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from harness.results.multipliers import Rule
from harness.store.queries import LARGEST_ID

Number = Annotated[int, Field(ge=1, le=LARGEST_ID)]
Word = Annotated[str, Field(pattern=r"^[\w.-]{1,100}$")]
Typed = Annotated[str, Field(max_length=200), AfterValidator(str.strip)]
HOME = "campaigns"


def _tidy_ids(text: str) -> str:
    ids = text.replace(",", " ").replace("#", " ").split()
    if len(ids) > 4 or not all(id.isascii() and id.isdecimal() and len(id) < 10 for id in ids):
        raise ValueError("Give up to four submissions' ids, as in 3,5")
    return ",".join(ids)


class Address(BaseModel):
    """`id` is that of a campaign, a submission, an agent or a step, as suits the page."""

    model_config = ConfigDict(frozen=True)

    name: Word = HOME
    id: Number | None = None
    rates: Rule = "submitted"
    component: Word | None = None
    unit: Literal["token", "lexical"] = "token"
    campaign: Number | None = None  # For the menu of a page that belongs to none.
    ids: Annotated[str, AfterValidator(_tidy_ids)] = ""  # To compare.
    # A static site's script sorts and searches in the browser, so its files never differ in these.
    page: Number | None = None
    sort: Annotated[str, Field(max_length=100)] = ""
    reverse: bool = False
    q: Typed = ""
    against: Typed = ""

    @property
    def url(self) -> str:
        options = self.model_dump(exclude_defaults=True, exclude={"name", "id"})
        path = "/" if self.name == HOME else f"/{self.name}" + (f"/{self.id}" if self.id else "")
        return f"{path}?{urlencode(options, safe=',')}" if options else path

    @property
    def file(self) -> str:
        parts = self.model_dump(exclude_defaults=True, include={"name", "id", "rates", "component", "unit"}).values()
        more = f"-in-{self.campaign}" * bool(self.campaign) + f"-of-{self.ids.replace(',', '-')}" * bool(self.ids)
        return f"{'-'.join(map(str, parts)) or 'index'}{more}.html"
