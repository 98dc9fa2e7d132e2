"""An agent's append-only record, from which it is also resumed."""

from typing import Any, NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from harness.store.database import Store
from harness.store.models import NANO, Charge, Event


class Transcript:
    """One agent's record, to add to and read back."""

    def __init__(self, store: Store, agent_id: int) -> None:
        self._store = store
        self._agent_id = agent_id

    def append(self, kind: str, text: str = "", data: Any = None, charge: int | None = None) -> None:
        """Record a step durably. Any string survives, so bytes do too if decoded with `surrogateescape`.

        People read `text`, under its `kind`: prompt, reply, command, output or note. `data` is any JSON that the agent
        needs to go on. `charge` is the id of the reservation that paid for the step.
        """
        with self._store.write() as session:
            session.add(Event(agent_id=self._agent_id, kind=kind, text=text, data=data, charge_id=charge))

    def read(self) -> list[Event]:
        """Every step so far, oldest first."""
        with self._store.read() as session:
            return list(session.scalars(select(Event).where(Event.agent_id == self._agent_id).order_by(Event.id)))


class Step(NamedTuple):
    """One step of a transcript, as people read it."""

    kind: str
    text: str
    usd: float | None  # If it was paid for.


def read_steps(session: Session, agent_id: int) -> list[Step]:
    """An agent's whole transcript, oldest step first."""
    events = select(Event.kind, Event.text, Charge.nano_usd).outerjoin(Charge).where(Event.agent_id == agent_id)
    rows = session.execute(events.order_by(Event.id))
    return [Step(kind, text, nano_usd and nano_usd / NANO) for kind, text, nano_usd in rows]
