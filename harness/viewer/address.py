"""Names a page, as a URL on the server and as a file in a static site."""

from typing import Annotated, Literal
from urllib.parse import urlencode

from pydantic import BaseModel, ConfigDict, Field

from harness.results.multipliers import Rule
from harness.store.queries import LARGEST_ID

Number = Annotated[int, Field(ge=1, le=LARGEST_ID)]
Word = Annotated[str, Field(pattern=r"^[\w.-]{1,100}$")]
HOME = "campaigns"


class Address(BaseModel):
    """`id` is that of a campaign, a submission, an agent or a step, as suits the page."""

    model_config = ConfigDict(frozen=True)

    name: Word = HOME
    id: Number | None = None
    rates: Rule = "submitted"
    component: Word | None = None
    unit: Literal["token", "lexical"] = "token"
    ids: Annotated[str, Field(pattern=r"^(\d{1,9}(,\d{1,9}){0,3})?$")] = ""  # To compare.
    # A static site's script sorts and searches in the browser, so its files never differ in these.
    page: Number | None = None
    sort: Annotated[str, Field(max_length=100)] = ""
    reverse: bool = False
    q: Annotated[str, Field(max_length=200)] = ""
    against: Number | None = None

    @property
    def url(self) -> str:
        options = self.model_dump(exclude_defaults=True, exclude={"name", "id"})
        path = "/" if self.name == HOME else f"/{self.name}" + (f"/{self.id}" if self.id else "")
        return f"{path}?{urlencode(options)}" if options else path

    @property
    def file(self) -> str:
        parts = self.model_dump(exclude_defaults=True, include={"name", "id", "rates", "component", "unit"}).values()
        return f"{'-'.join(map(str, parts)) or 'index'}.html"
