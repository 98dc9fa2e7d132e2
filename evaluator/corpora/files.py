"""Reads the texts of one file, in order, with "" for a record that has none. The file's name gives its format."""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from schemes.errors import BadInput

# Of what is held at once: a line of JSON Lines, some rows of Parquet, or the whole of any other file.
MOST_CHARACTERS = 1 << 29
TEXT_FIELDS = ("text", "prompt", "question", "instruction", "content", "body", "answer", "passage")
_ROWS_ABOVE_HEADER = 20

Fields = Sequence[str]  # Names for the field that holds the text, best first.


def format_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def domain_of(path: Path) -> str:
    return Path(path.stem if path.suffix.lower() == ".gz" else path.name).stem


def read_file(path: Path, fields: Fields = TEXT_FIELDS) -> Iterator[str]:
    if format_of(path) not in SUFFIXES:
        raise BadInput(f"Cannot tell the format of {path}. Its name must end in one of {', '.join(SUFFIXES)}.")
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            for text in _PARSERS[format_of(path)](file, fields):
                text.encode()  # JSON can hold half of a surrogate pair, which no tokenizer takes.
                yield text
    except UnicodeError as error:
        raise BadInput(f"{path} is not valid UTF-8 ({error}). Save it as UTF-8.") from None
    except (OSError, EOFError, ValueError, RecursionError, csv.Error, zlib.error) as error:
        raise BadInput(f"Cannot read {path}: {error}") from None


def _plain(file: TextIO, fields: Fields) -> list[str]:
    """Paragraphs if blank lines part them, and otherwise lines."""
    content = _bounded(file.read).strip()
    paragraphs = re.split(r"\n\s*\n", content)
    return paragraphs if len(paragraphs) > 1 else content.split("\n")


def _json_lines(file: TextIO, fields: Fields) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: _bounded(file.readline), ""), 1):
        if line.strip():
            try:
                record = json.loads(line)
            except json.JSONDecodeError as error:
                raise BadInput(
                    f"line {number} is not JSON ({error.msg}). Put one record on each line, or a list in a .json file."
                ) from None
            yield _record_text(record, fields, f"line {number}")


def _json(file: TextIO, fields: Fields) -> Iterable[str]:
    """A list of records, alone or as the only list in an object. Many tools also give JSON Lines this suffix."""
    try:
        records = json.loads(content := _bounded(file.read))
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise BadInput(f"it is not valid JSON. {error}.") from None
        return _json_lines(io.StringIO(content), fields)
    if isinstance(records, dict):
        lists = [value for value in records.values() if isinstance(value, list)]
        if (field := _known_field(records, fields)) is not None:
            records = records[field]
        elif len(lists) == 1:
            records = lists[0]
    listed = records if isinstance(records, list) else [records]
    return (_record_text(record, fields, f"record {number}") for number, record in enumerate(listed, 1))


def _table(file: TextIO, fields: Fields) -> Iterator[str]:
    """The header is the first row that names a text column, and it shows which separator is in use."""
    csv.field_size_limit(MOST_CHARACTERS)
    lines = io.StringIO(_bounded(file.read)).readlines()
    headers = [
        (number, -len(row), "\t,;|".index(separator), separator)
        for separator in "\t,;|"
        for number, line in enumerate(lines[:_ROWS_ABOVE_HEADER])
        if _known_field(row := next(csv.reader([line], delimiter=separator, skipinitialspace=True)), fields)
    ]
    if not headers:
        raise BadInput(f"no header names a text column. Add a first row, and call it one of {', '.join(fields)}.")
    skipped, _, _, separator = min(headers)
    rows = csv.reader(islice(lines, skipped, None), delimiter=separator, skipinitialspace=True, strict=True)
    header = next(rows)
    column = header.index(_field(header, fields, "the header"))
    for row in rows:
        if any(map(str.strip, row[len(header) :])):
            line = skipped + rows.line_num
            raise BadInput(f"line {line} has more cells than the header. Put texts with a {separator!r} in quotes.")
        if row != header and any(map(str.strip, row)):
            yield "".join(row[column : column + 1])


def _parquet(file: TextIO, fields: Fields) -> Iterator[str]:
    import pyarrow.parquet

    table = pyarrow.parquet.ParquetFile(file.buffer)
    for batch in table.iter_batches(256, columns=[_field(table.schema_arrow.names, fields, "the table")]):
        _check_size(batch.nbytes)
        yield from (_record_text(record, fields, "a row") for record in batch.to_pylist())


def _record_text(record: Any, fields: Fields, place: str) -> str:
    text = record[_field(record, fields, place)] if isinstance(record, dict) else record
    if not isinstance(text, str | None):
        raise BadInput(f"{place} holds {type(text).__name__} where a text should be.")
    return text or ""


def _known_field(names: Iterable[str], fields: Fields) -> str | None:
    spelt = {name.strip().lower(): name for name in names}
    return next((spelt[name] for field in fields for name in (field, f"{field}s") if name in spelt), None)


def _field(names: Iterable[str], fields: Fields, place: str) -> str:
    if (field := _known_field(names, fields)) is None:
        raise BadInput(f"{place} has no text field. Call it one of {', '.join(fields)}.")
    return field


def _bounded(read: Callable[[int], str]) -> str:
    _check_size(len(content := read(MOST_CHARACTERS + 1)))
    if "\0" in content:
        raise BadInput("it holds NUL characters, as UTF-16 and binary files do. Save it as UTF-8.")
    return content


def _check_size(size: int) -> None:
    if size > MOST_CHARACTERS:
        raise BadInput(f"it needs over {MOST_CHARACTERS:,} characters in memory at once. Save it as JSON Lines.")


_PARSERS: dict[str, Callable[[TextIO, Fields], Iterable[str]]] = {
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".json": _json,
    ".csv": _table,
    ".tsv": _table,
    ".txt": _plain,
    ".parquet": _parquet,
}
SUFFIXES = tuple(_PARSERS)
