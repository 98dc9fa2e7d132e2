"""Finds the field of a record, or the column of a table, that holds the text."""

from collections.abc import Iterable, Iterator, Sequence

from schemes.errors import BadInput

ROWS_TO_HEADER = 20
_MOST_LISTED = 30

Fields = Sequence[str]  # Names for the field that holds the text, best first.
Row = Sequence[str]


class NoField(BadInput):
    """No field has a name that was looked for. A caller that lets its user choose the field adds how."""


def no_field(problem: str, names: Iterable[str], fields: Fields) -> NoField:
    found = [repr(name.strip()[:40]) for name in dict.fromkeys(names) if name.strip()]
    listed = ", ".join(found[:_MOST_LISTED]) + (f" and {len(found[_MOST_LISTED:])} more" * (len(found) > _MOST_LISTED))
    return NoField(f"{problem}. Found: {listed or 'nothing'}. Expected one of: {', '.join(fields)}.")


def known_field(names: Iterable[str], fields: Fields) -> str | None:
    spelt = {name.strip().lower(): name for name in names}
    return next((spelt[name] for field in fields for name in (field, f"{field}s") if name in spelt), None)


def text_field(names: Iterable[str], fields: Fields, place: str) -> str:
    if (field := known_field(names, fields)) is None:
        raise no_field(f"{place} has no text field", names, fields)
    return field


def find_header(rows: Sequence[Row], fields: Fields) -> int | None:
    """The first row that names a text column, unless it is a title, like "Responses", above a wider one that does."""
    named = [number for number, row in enumerate(rows[:ROWS_TO_HEADER]) if known_field(row, fields)]
    if not named:
        return None
    wide = next((number for number in range(named[0], named[-1] + 1) if width(rows[number]) > 1), None)
    return wide if wide in named else named[0]


def no_header(tables: Iterable[Sequence[Row]], fields: Fields) -> NoField:
    """Lists the likeliest header of each table, which is its first row of the greatest width."""
    names = (name for rows in tables for name in max(rows[:ROWS_TO_HEADER], key=width, default=()))
    return no_field("no header names a text column", names, fields)


def text_column(header: Row, rows: Iterable[Row], fields: Fields) -> Iterator[tuple[int, str]]:
    """Each row's distance from the header, and its text. Empty rows and repeats of the header are passed over."""
    column = header.index(text_field(header, fields, "the header"))
    for distance, row in enumerate(rows, 1):
        if row != header and width(row):
            yield distance, "".join(row[column : column + 1])


def width(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())
