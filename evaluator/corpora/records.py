"""Reads the files that hold many texts, one to a record. A record without a text gives ""."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, NamedTuple

from evaluator.corpora.decoding import HOLDS_NUL, decode, decode_stream
from evaluator.corpora.documents import MOST_DOCUMENT_BYTES, SPREADSHEETS, spreadsheet_rows
from evaluator.corpora.fields import (
    ROWS_TO_HEADER,
    Fields,
    Row,
    find_header,
    known_field,
    no_header,
    text_column,
    text_field,
    width,
)
from schemes.errors import BadInput

# Of what is held at once: a line of JSON Lines, some rows of Parquet, or the whole of any other data file.
MOST_HELD_BYTES = 512 << 20
_SEPARATORS = "\t,;|"


class Record(NamedTuple):
    place: str  # Its number, from 1. In a spreadsheet, its sheet and row, as in "Replies:7".
    text: str


def read_at_most(file: IO[bytes], most: int) -> bytes:
    if len(content := file.read(most + 1)) > most:
        raise BadInput(f"it passes the limit of {most >> 20} MiB. Split it.")
    return content


def _json_lines(file: IO[bytes], fields: Fields) -> Iterator[Record]:
    return _numbered(_line_texts(decode_stream(file), fields))


def _line_texts(lines: IO[str], fields: Fields) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: lines.readline(MOST_HELD_BYTES + 1), ""), 1):
        _check_size(len(line), f"line {number}")
        if "\0" in line:
            raise BadInput(HOLDS_NUL)
        if line.strip():
            try:
                record = json.loads(line)
            except json.JSONDecodeError as error:
                raise BadInput(
                    f"line {number} is not JSON ({error.msg}). Put one record on each line, or a list in a .json file."
                ) from None
            yield _record_text(record, fields, f"line {number}")


def _json(file: IO[bytes], fields: Fields) -> Iterator[Record]:
    """A list of records, alone or as the only list in an object. Many tools also give JSON Lines this suffix."""
    try:
        records = json.loads(content := decode(read_at_most(file, MOST_HELD_BYTES)))
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise BadInput(f"it is not valid JSON. {error}.") from None
        return _numbered(_line_texts(io.StringIO(content), fields))
    if isinstance(records, dict):
        lists = [value for value in records.values() if isinstance(value, list)]
        if (field := known_field(records, fields)) is not None:
            records = records[field]
        elif len(lists) == 1:
            records = lists[0]
    listed = records if isinstance(records, list) else [records]
    return _numbered(_record_text(record, fields, f"record {number}") for number, record in enumerate(listed, 1))


def _csv(file: IO[bytes], fields: Fields) -> Iterator[Record]:
    """The header shows which separator is in use."""
    csv.field_size_limit(MOST_HELD_BYTES)
    lines = io.StringIO(decode(read_at_most(file, MOST_HELD_BYTES))).readlines()
    tops = {
        separator: [next(_csv_reader([line], separator, strict=False)) for line in lines[:ROWS_TO_HEADER]]
        for separator in _SEPARATORS
    }
    headers = [
        (width(top[above]) == 1, above, -len(top[above]), _SEPARATORS.index(separator), separator)
        for separator, top in tops.items()
        if (above := find_header(top, fields)) is not None
    ]
    if not headers:
        # Prose is full of commas, so the true separator is the one that splits the most lines.
        raise no_header([max(tops.values(), key=lambda top: sum(width(row) > 1 for row in top))], fields)
    _, above, _, _, separator = min(headers)
    rows = _csv_reader(lines[above:], separator, strict=True)
    header = next(rows)

    def checked(row: Row) -> Row:
        if width(row[len(header) :]):
            line = above + rows.line_num
            raise BadInput(f"line {line} has more cells than the header. Put texts with a {separator!r} in quotes.")
        return row

    return _numbered(text for _, text in text_column(header, map(checked, rows), fields))


def _csv_reader(lines: list[str], separator: str, strict: bool) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _spreadsheet(file: IO[bytes], fields: Fields) -> Iterator[Record]:
    """Every sheet that has a text column. The others are taken for notes or sums."""
    sheets = spreadsheet_rows(read_at_most(file, MOST_DOCUMENT_BYTES))
    tables = {name: list(rows.values()) for name, rows in sheets.items()}
    headers = {name: above for name, rows in tables.items() if (above := find_header(rows, fields)) is not None}
    if not headers:
        raise no_header(tables.values(), fields)
    for name, above in headers.items():
        numbers, (header, *rows) = list(sheets[name])[above:], tables[name][above:]
        for distance, text in text_column(header, rows, fields):
            yield Record(f"{name}:{numbers[distance]}", text)


def _parquet(file: IO[bytes], fields: Fields) -> Iterator[Record]:
    import pyarrow.parquet

    def texts() -> Iterator[str]:
        table = pyarrow.parquet.ParquetFile(file)
        for batch in table.iter_batches(256, columns=[text_field(table.schema_arrow.names, fields, "the table")]):
            _check_size(batch.nbytes, "a batch of 256 rows")
            yield from (_record_text(record, fields, "a row") for record in batch.to_pylist())

    return _numbered(texts())


def _record_text(record: Any, fields: Fields, place: str) -> str:
    text = record[text_field(record, fields, place)] if isinstance(record, dict) else record
    if not isinstance(text, str | None):
        raise BadInput(f"{place} holds {type(text).__name__} where a text should be.")
    return text or ""


def _numbered(texts: Iterable[str]) -> Iterator[Record]:
    return (Record(str(number), text) for number, text in enumerate(texts, 1))


def _check_size(size: int, what: str) -> None:
    if size > MOST_HELD_BYTES:
        raise BadInput(f"{what} passes the limit of {MOST_HELD_BYTES >> 20} MiB. Split it.")


READERS: dict[str, Callable[[IO[bytes], Fields], Iterator[Record]]] = {
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".json": _json,
    ".csv": _csv,
    ".tsv": _csv,
    ".parquet": _parquet,
    **dict.fromkeys(SPREADSHEETS, _spreadsheet),
}
