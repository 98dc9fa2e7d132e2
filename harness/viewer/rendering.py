"""Turns an address into HTML."""

from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, get_args

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from sqlalchemy.orm import Session

from harness.results.multipliers import Rule
from harness.results.sentences import breaches, lower
from harness.store import Store
from harness.text import inert
from harness.viewer import evidence, prose, words
from harness.viewer.address import HOME, Address
from harness.viewer.standings import Memory
from harness.viewer.terms import anchor, with_terms
from harness.viewer.visit import Visit
from schemes.errors import unknown

# Each is a module with a function `context`, and a template of the same name.
PAGES = (
    *("campaigns", "report", "history", "leaderboard", "compare", "agents", "components"),
    *("submission", "agent", "step", "glossary"),
)
_FILTERS = ("clipped", "compact", "dollars", "duration", "failures", "interval", "moment", "signed", "title")


def policy(static: bool) -> str:
    """The second line of defence: even markup that escaped could run no script, and reach no other address."""
    own = "'self' file:" if static else "'self'"
    return (
        f"default-src 'none'; script-src {own}; style-src {own}; font-src {own}; img-src {own}; "
        "style-src-attr 'unsafe-inline'; connect-src 'self'; form-action 'self'; base-uri 'none'"
    )


class Renderer:
    """Makes the viewer's pages from a store, for the server or for a `static` site."""

    def __init__(self, store: Store, static: bool = False) -> None:
        self._static = static
        self._memory, self._database = Memory(), store.file.name if store.file else ""
        self._contexts = {name: import_module(f"harness.viewer.pages.{name}").context for name in PAGES}
        self._templates = Environment(
            loader=FileSystemLoader(Path(__file__).parent / "templates"),
            autoescape=True,
            finalize=_shown,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.filters |= {name: getattr(words, name) for name in _FILTERS}
        self._templates.filters |= {"markdown": prose.markdown, "figures": evidence.figures, "anchor": anchor}
        self._templates.filters |= {"lower": lower, "breaches": breaches}
        self._templates.globals |= {
            "static": static,
            "assets": "static" if static else "/static",
            "policy": policy(static),
            "database": self._database or "PostgreSQL",
        }
        for name in self._templates.list_templates():
            self._templates.get_template(name)

    def page(self, session: Session, address: Address) -> tuple[bytes, list[Address]]:
        """The page, and in a static site those that it links to."""
        if address.name not in PAGES:
            raise unknown("page", address.name, PAGES)
        visit = Visit(address, session, self._memory, self._static, self._database)
        context = self._contexts[address.name](visit)
        if "campaign" not in context or context["campaign"].kind != "campaign":  # The one that the menu leads to.
            context["campaign"] = visit.menu_campaign
        is_latest = context["campaign"] is visit.latest_campaign
        aside = partial(visit.link, campaign=None if is_latest else context["campaign"].id)
        links = {"link": visit.link, "relink": visit.relink, "aside": aside}
        terms = partial(with_terms, glossary_address=aside("glossary"))
        return self._render(address.name, **context, **links, address=visit.address, terms=terms), visit.linked

    def warm_up(self, session: Session) -> None:
        """Read the latest campaign's results under every rule, so that no later page has to."""
        visit = Visit(Address(), session, self._memory, self._static, self._database)
        for name in (HOME, "history", "components") if (campaign := visit.latest_campaign) else ():
            self.page(session, Address(name=name))
        for rule in get_args(Rule) if campaign else ():
            self.page(session, Address(name="leaderboard", rates=rule))

    def problem(self, heading: str, message: str) -> bytes:
        return self._render("problem", heading=heading, message=message, campaign=None, address=None)

    def _render(self, name: str, /, **context: Any) -> bytes:
        return self._templates.get_template(f"{name}.jinja").render(context).encode(errors="backslashreplace")


def _shown(value: Any) -> Any:
    """Every string that a template prints passes through here before it is escaped."""
    return inert(value) if type(value) is str else value
