"""Each submission's idea, and the submissions that it came from. Authors name those in their notes' first paragraph."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from harness.results.entries import Entry
from harness.store.models import Submission

_HEADING = re.compile(r"^#+ .*$", re.MULTILINE)
_MENTION = re.compile(r"(?<![\w&])#([0-9]{1,9})\b")


@dataclass(frozen=True)
class Idea:
    """What a submission's author said that it is."""

    entry: Entry
    summary: str
    parents: list[Entry]  # Only earlier ones that its author could see.


def ideas(session: Session, entries: Sequence[Entry], known: Mapping[int, Entry]) -> list[Idea]:
    """The ideas of some of a campaign's entries, which are all `known` by id."""
    wanted = select(Submission.id, Submission.notes).where(Submission.id.in_([entry.id for entry in entries]))
    notes, found = dict(session.execute(wanted).all()), []
    for entry in entries:
        paragraphs = re.split(r"\n\s*\n", _HEADING.sub("", notes[entry.id]).strip() or notes[entry.id], maxsplit=1)
        named = (known[id] for id in dict.fromkeys(map(int, _MENTION.findall(paragraphs[0]))) if id in known)
        parents = [own for own in named if own.id < entry.id and own.lineup in (None, entry.lineup)]
        found.append(Idea(entry, paragraphs[0], parents))
    return found
