"""Reads the texts of one file. Its name gives its format."""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from schemes.errors import BadInput

MOST_BYTES = 1 << 30  # Once unpacked.
TEXT_FIELDS = ("text", "prompt", "question", "instruction", "content", "body", "answer", "passage")
_ROWS_ABOVE_HEADER = 20


def format_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def domain_of(path: Path) -> str:
    return Path(path.stem if path.suffix.lower() == ".gz" else path.name).stem


def read_file(path: Path) -> list[str]:
    if format_of(path) not in SUFFIXES:
        raise BadInput(f"Cannot tell the format of {path}. Its name must end in one of {', '.join(SUFFIXES)}.")
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        _check_size(len(content))
        texts = list(_parquet(content) if format_of(path) == ".parquet" else _PARSERS[format_of(path)](_text(content)))
        "".join(texts).encode()  # JSON can hold half of a surrogate pair, which no tokenizer takes.
    except UnicodeError as error:
        raise BadInput(f"{path} is not valid UTF-8 ({error}). Save it as UTF-8.") from None
    except (OSError, EOFError, ValueError, RecursionError, csv.Error, zlib.error) as error:
        raise BadInput(f"Cannot read {path}: {error}") from None
    return texts


def _text(content: bytes) -> str:
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    if "\0" in text:
        raise BadInput("it holds NUL characters, as UTF-16 and binary files do. Save it as UTF-8.")
    return text


def _plain(content: str) -> list[str]:
    """Paragraphs if blank lines part them, and otherwise lines."""
    paragraphs = re.split(r"\n\s*\n", content.strip())
    return paragraphs if len(paragraphs) > 1 else content.split("\n")


def _json_lines(content: str) -> Iterator[str]:
    for number, line in enumerate(content.split("\n"), 1):
        if line.strip():
            try:
                record = json.loads(line)
            except json.JSONDecodeError as error:
                raise BadInput(f"line {number} is not JSON ({error.msg}). Each line must be one record.") from None
            yield _record_text(record, f"line {number}")


def _json(content: str) -> Iterable[str]:
    """A list of records, alone or as the only list in an object. Many tools also give JSON Lines this suffix."""
    try:
        records = json.loads(content)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
        return _json_lines(content)
    if isinstance(records, dict) and not _known_field(records):
        lists = [value for value in records.values() if isinstance(value, list)]
        records = lists[0] if len(lists) == 1 else records
    listed = records if isinstance(records, list) else [records]
    return (_record_text(record, f"record {number}") for number, record in enumerate(listed, 1))


def _table(content: str) -> Iterator[str]:
    """The header is the first row that names a text column, and it shows which separator is in use."""
    csv.field_size_limit(MOST_BYTES)
    headers = [
        (line, -len(row), separator)
        for separator in ",;\t|"
        for line, text in enumerate(islice(io.StringIO(content), _ROWS_ABOVE_HEADER))
        if _known_field(row := next(csv.reader([text], delimiter=separator, skipinitialspace=True)))
    ]
    if not headers:
        raise BadInput(f"no header names a text column. Add a first row, and call it one of {', '.join(TEXT_FIELDS)}.")
    skipped, _, separator = min(headers)
    lines = islice(io.StringIO(content), skipped, None)
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    header = next(rows)
    column = header.index(_field(header, "the header"))
    for row in rows:
        if any(map(str.strip, row[len(header) :])):
            line = skipped + rows.line_num
            raise BadInput(f"line {line} has more cells than the header. Put texts with a {separator!r} in quotes.")
        if row != header:
            yield from row[column : column + 1]


def _parquet(content: bytes) -> Iterator[str]:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
    field, size = _field(file.schema_arrow.names, "the table"), 0
    for batch in file.iter_batches(256, columns=[field]):
        _check_size(size := size + batch.nbytes)
        yield from (_record_text(record, "a row") for record in batch.to_pylist())


def _record_text(record: Any, place: str) -> str:
    text = record[_field(record, place)] if isinstance(record, dict) else record
    if not isinstance(text, str | None):
        raise BadInput(f"{place} holds {type(text).__name__} where a text should be.")
    return text or ""


def _known_field(names: Iterable[str]) -> str | None:
    spelt = {name.strip().lower(): name for name in names}
    return next((spelt[name] for field in TEXT_FIELDS for name in (field, f"{field}s") if name in spelt), None)


def _field(names: Iterable[str], place: str) -> str:
    if (field := _known_field(names)) is None:
        raise BadInput(f"{place} has no text field. Call it one of {', '.join(TEXT_FIELDS)}.")
    return field


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise BadInput(f"it passes the limit of {MOST_BYTES >> 20:,} MiB for one file. Give a sample of it.")


_PARSERS: dict[str, Callable[[str], Iterable[str]]] = {
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".json": _json,
    ".csv": _table,
    ".tsv": _table,
    ".txt": _plain,
}
SUFFIXES = (*_PARSERS, ".parquet")
