"""Reads and searches a transcript a page at a time. `Event.data`, the agent's own state, is never read."""

import json
import re
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from sqlalchemy import Text, func, select, type_coerce
from sqlalchemy.orm import Session

from harness.store.models import NANO, Charge, Event
from harness.store.states import ChargeState

MOST_SHOWN = 20_000  # Characters of one step.
_AROUND_A_MATCH = 600
_REACH = 3  # So many steps on either side decide what a step is paired with.


@dataclass
class Step:
    id: int
    numbers: list[int]  # From 1. A command has several if it took in the reply before it, or its output.
    kind: str
    at: datetime
    text: str
    length: int  # Of the whole, of which `text` may be a part.
    usd: float | None
    tokens: int | None
    settled: bool
    output: Step | None = None


def step_ids(session: Session, agent_id: int) -> Sequence[int]:
    return session.connection().scalars(select(Event.id).filter_by(agent_id=agent_id).order_by(Event.id)).all()


def number_at(session: Session, agent_id: int, moment: datetime) -> int:
    """That of the last command that the agent had given by then, or else 1."""
    own = Event.agent_id == agent_id
    last = select(func.max(Event.id)).where(own, Event.kind == "command", Event.created_at <= moment)
    return session.scalar(select(func.count()).where(own, Event.id <= (session.scalar(last) or 0))) or 1


def read(
    session: Session, agent_id: int, ids: Sequence[int], wanted: Sequence[int], words: str, whole: bool
) -> list[Step]:
    """The `wanted` of all the agent's `ids`, each command with its cost and output. `words` are those searched for."""
    numbers = {bisect_left(ids, id) + 1 for id in wanted}
    nearby = {id for number in numbers for id in ids[max(number - 1 - _REACH, 0) : number + _REACH]}
    columns = Event.id, Event.kind, Event.created_at, Event.text, Charge.nano_usd, Charge.tokens, Charge.state
    query = select(*columns).outerjoin(Charge).where(Event.agent_id == agent_id).order_by(Event.id)
    steps = []
    for id, kind, at, stored, nano_usd, tokens, state in session.execute(
        query if whole else query.where(Event.id.in_(nearby))
    ):
        text = readable(stored) if kind == "command" else stored
        shown = text if whole else _around(text, words) if words else text[:MOST_SHOWN]
        usd, number = None if nano_usd is None else nano_usd / NANO, bisect_left(ids, id) + 1
        steps.append(Step(id, [number], kind, at, shown, len(text), usd, tokens, state == ChargeState.SETTLED))
    return [step for step in _paired(steps) if not numbers.isdisjoint(step.numbers)]


def readable(command: str) -> str:
    """Claude Code and Codex call tools by name, with JSON. Each argument then gets lines of its own."""
    name, _, rest = command.partition(" ")
    with suppress(ValueError, RecursionError):
        if name.isidentifier() and rest.startswith('{"'):
            arguments = json.loads(rest)
            lines = [arguments.pop(key) for key in ("command", "cmd") if isinstance(arguments.get(key), str)]
            rows = (f"{key}: {own if isinstance(own, str) else json.dumps(own)}" for key, own in arguments.items())
            return "\n".join([*lines, f"# {name}", *rows] if arguments or not lines else lines)
    return command


def search(session: Session, agent_id: int, words: str, most: int) -> list[int]:
    """The first steps that hold `words`, in any letter case.

    The database holds text as JSON in ASCII, where "no" also matches a new line before "o". So it only narrows the
    search, and each candidate is checked here.
    """
    stored, pattern = type_coerce(Event.text, Text), f"%{''.join(map(_stored_form, words))}%"
    like = stored.like if session.get_bind().dialect.name == "sqlite" else stored.ilike  # SQLite's ignores case.
    query = select(Event.id, Event.text).where(Event.agent_id == agent_id, like(pattern, escape="/"))
    with session.execute(query.order_by(Event.id).execution_options(yield_per=most)) as candidates:
        return list(islice((id for id, text in candidates if words.lower() in text.lower()), most))


def _paired(steps: Sequence[Step]) -> list[Step]:
    """A lone command takes the output that follows it. After several at once, nothing says whose an output is.

    A reply that only made a call gives its cost to that call's command.
    """
    kept: list[Step] = []
    for index, step in enumerate(steps):
        before = [earlier.kind for earlier in steps[max(index - 2, 0) : index]]
        if step.kind == "output" and before[-1:] == ["command"] and before != ["command", "command"]:
            kept[-1].output = step
            kept[-1].numbers += step.numbers
        elif step.kind == "command" and before[-1:] == ["reply"] and not kept[-1].text.strip():
            kept[-1] = replace(kept[-1], id=step.id, kind=step.kind, text=step.text, length=step.length)
            kept[-1].numbers += step.numbers
        else:
            kept.append(step)
    return kept


def _stored_form(character: str) -> str:
    """As a LIKE pattern. Beyond ASCII the database knows no letter case, so a cased letter stands for any."""
    if not character.isascii() and character.lower() != character.upper():
        return "%"
    return re.sub(r"[/%_]", r"/\g<0>", json.dumps(character)[1:-1])


def _around(text: str, words: str) -> str:
    start = max(text.lower().find(words.lower()) - _AROUND_A_MATCH, 0)
    return text[start : start + 2 * _AROUND_A_MATCH + len(words)]
