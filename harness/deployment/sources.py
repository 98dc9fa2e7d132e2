"""The texts that `detect` is pointed at, one at a time."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from evaluator.corpora.files import SUFFIXES, format_of, read_file
from schemes.errors import BadInput

STANDARD_INPUT = "-"
MOST_BYTES = 8 << 20  # Of one text: a few long novels.
REPLY_FIELDS = ("text", "reply", "response", "completion", "output", "answer", "content", "body")  # Never the prompt.


class Source(NamedTuple):
    name: str
    text: str


def read_sources(
    paths: Sequence[str], key_file: Path, on_error: Callable[[BadInput], None], field: str | None = None
) -> Iterator[Source]:
    """A file that cannot be read goes to `on_error`, and the rest are still read. The key file is never a text."""
    for given in paths:
        if given != STANDARD_INPUT and not os.path.exists(given):  # noqa: PTH110  # It takes any string.
            raise BadInput(f"{given} does not exist. Give files or folders, or pipe a text to standard input.")
    return _sources(paths, key_file, on_error, (field.strip().lower(),) if field else REPLY_FIELDS)


def read_standard_input() -> str:
    if sys.stdin.isatty():
        print("Reading standard input. End it with Ctrl-D.", file=sys.stderr)
    return _whole(sys.stdin.buffer, "Standard input").rstrip("\n")


def _sources(
    paths: Sequence[str], key_file: Path, on_error: Callable[[BadInput], None], fields: Sequence[str]
) -> Iterator[Source]:
    for given in paths:
        for name in _members(given, on_error) if Path(given).is_dir() else [given]:
            try:
                for source in _read(name, key_file, fields):
                    _check_size(source.name, len(source.text))
                    # An editor or a shell adds the last line end. A leading space belongs to the first token.
                    yield Source(source.name, source.text.replace("\r\n", "\n").rstrip("\n"))
            except BadInput as error:
                on_error(error)


def _members(folder: str, on_error: Callable[[BadInput], None]) -> Iterator[str]:
    """Every ordinary file that is not hidden."""
    walk = os.walk(folder, onerror=lambda error: on_error(BadInput(f"Cannot read {error.filename}: {error.strerror}.")))
    for parent, folders, names in walk:
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from (str(file) for file in files if file.is_file())


def _read(name: str, key_file: Path, fields: Sequence[str]) -> Iterator[Source]:
    path = Path(name)
    if name == STANDARD_INPUT:
        yield Source("standard input", read_standard_input())
    elif path.samefile(key_file):
        return
    elif format_of(path) in SUFFIXES and format_of(path) != ".txt":
        yield from (Source(f"{name}:{number}", text) for number, text in enumerate(read_file(path, fields), 1))
    else:
        try:
            with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
                yield Source(name, _whole(file, name))
        except (OSError, EOFError, zlib.error) as error:
            raise BadInput(f"Cannot read {name}: {error}") from None


def _whole(file: IO[bytes] | gzip.GzipFile, name: str) -> str:
    _check_size(name, len(content := file.read(MOST_BYTES + 1)))
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise BadInput(f"{name} is not UTF-8 text. Save it as plain text in UTF-8.")
    return text


def _check_size(name: str, size: int) -> None:
    if size > MOST_BYTES:
        raise BadInput(f"{name} passes the limit of {MOST_BYTES >> 20} MiB for one text. Split it.")
