"""A campaign's conclusion as one page of Markdown. It is built from the records, with no model call."""

import re
import shlex
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from evaluator.metrics import REPETITION
from harness.budget.report import campaign_report
from harness.lookup import DEFAULT_DB
from harness.results.conclusion import conclude
from harness.results.entries import Entry, aims_of
from harness.results.leaderboard import Leaderboard
from harness.results.lineage import Idea, ideas
from harness.results.rematch import latest_rematch
from harness.results.sentences import lower
from harness.store.directions import Direction, directions
from harness.store.models import Agent, Campaign, Event
from harness.store.states import Role
from harness.text import inert
from harness.viewer import words

PICTURE = "{{picture}}"  # Stands alone on a line. In text, braces are escaped.
MOST_IDEAS, MOST_AGENTS, MOST_QUOTED = 200, 40, 20_000
# All that can start markup, a formula or a link, in CommonMark or on GitHub.
_ACTIVE = re.compile(r"[\\`*_\[\]<>|~&$@{}]|:(?=//)|(?<=www)\.|^[#+=-](?!\d)|(?<=\d)[.)](?= )", re.IGNORECASE)


class _Written(str):
    """Markdown of ours, which needs no escaping."""


@dataclass(frozen=True)
class Sayings:
    """What was said in one line-up."""

    lineup: str
    directions: list[Direction]
    closing_reports: dict[int, str]  # By agent number, for the latest agents.
    journal: str  # As the latest agent left it.


def write_report(session: Session, campaign: Campaign, entries: list[Entry], board: Leaderboard, db: str) -> str:
    """The page, with `PICTURE` where the front's picture belongs. `db` is the database's file name, if it has one."""
    submitted = [entry for entry in entries if entry.role == Role.SUBMISSION]
    chosen = [*(entry for entry in board.front if entry.role == Role.SUBMISSION), *submitted[::-1]]
    listed: list[Idea] = ideas(
        session,
        sorted(list(dict.fromkeys(chosen))[:MOST_IDEAS], key=lambda own: own.id),
        {entry.id: entry for entry in entries},
    )
    return _template().render(
        campaign=campaign,
        conclusion=conclude(board, latest_rematch(session, campaign.id)),
        ranked_by=board.ranked_by,
        aims=aims_of(board.entries),
        front=board.places(board.front),
        picture=_Written(PICTURE),
        ideas=listed,
        unlisted=len(submitted) - len(listed),
        sayings=list(_sayings(session, campaign)),
        spending=campaign_report(session, campaign),
        db_option=_Written("" if db in ("", DEFAULT_DB) else f" --db {shlex.quote(inert(db, one_line=True))}"),
    )


def _sayings(session: Session, campaign: Campaign) -> Iterator[Sayings]:
    for lineup in campaign.lineups:
        ended = select(Agent.id).where(Agent.lineup_id == lineup.id, Agent.ending.is_not(None))
        # The search's replies are its submissions' notes.
        most = 0 if lineup.settings.get("api") == "search" else MOST_AGENTS
        agents = session.scalars(ended.order_by(Agent.number.desc()).limit(most)).all()
        reports = _last(session, "reply", Agent.id.in_(agents), Agent.number)
        journal = _last(session, "journal", Agent.lineup_id == lineup.id, Agent.lineup_id).get(lineup.id, "")
        said = Sayings(lineup.name, directions(lineup), reports, journal)
        if said.directions or said.closing_reports or journal:
            yield said


def _last(session: Session, kind: str, whose: Any, each: Any) -> dict[int, str]:
    """For each value of the column `each`, in order, the text of the last event of a kind, unless that is blank."""
    latest = select(func.max(Event.id)).join(Agent).where(whose, Event.kind == kind, Event.text != "").group_by(each)
    found = select(each, Event.text).select_from(Event).join(Agent).where(Event.id.in_(latest.correlate(None)))
    return {number: text.strip() for number, text in session.execute(found.order_by(each)) if text.strip()}


def _as_text(value: Any) -> Any:
    """Every string that the template prints passes through here."""
    if not isinstance(value, str) or isinstance(value, _Written):
        return value
    return _ACTIVE.sub(r"\\\g<0>", inert(value, one_line=True))


def _quoted(text: str) -> _Written:
    """A fenced block that nothing inside can close."""
    text = inert(text if len(text) <= MOST_QUOTED else f"… {text[-MOST_QUOTED:]}")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    lines = (part for line in text.split("\n") for part in textwrap.wrap(line, 110) or [""])
    return _Written("\n".join([fence, *lines, fence]))


@cache
def _template() -> Template:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {name: getattr(words, name) for name in ("clipped", "dollars", "duration", "failures")}
    templates.filters |= {"quoted": _quoted, "moment": words.moment, "interval": words.interval, "signed": words.signed}
    templates.globals |= {"repetition": REPETITION.name}
    templates.filters |= {"lower": lower}
    return templates.get_template("report.md.jinja")
