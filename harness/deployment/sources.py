"""The texts that `detect` is pointed at, one at a time."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from evaluator.corpora.fields import NoField
from evaluator.corpora.files import (
    format_of,
    is_hidden,
    naming,
    read_plain,
    read_records,
    read_whole,
    refuse_unreadable,
)
from evaluator.corpora.records import READERS
from schemes.errors import BadInput

STANDARD_INPUT = "-"
MOST_BYTES = 8 << 20  # Of one text: a few long novels.
REPLY_FIELDS = ("text", "reply", "response", "completion", "output", "answer", "content", "body")  # Never the prompt.


class Source(NamedTuple):
    name: str
    text: str


def read_sources(
    paths: Sequence[str], key_files: Sequence[Path], on_error: Callable[[BadInput], None], field: str | None = None
) -> Iterator[Source]:
    """A file that cannot be read goes to `on_error`, and the rest are still read. A key file is never a text."""
    for given in paths:
        if given != STANDARD_INPUT and not os.path.exists(given):  # noqa: PTH110  # It takes any string.
            raise BadInput(f"{given} does not exist. Give files or folders, or pipe a text to standard input.")
    return _sources(paths, key_files, on_error, (field.strip().lower(),) if field else REPLY_FIELDS)


def read_standard_input() -> str:
    if sys.stdin.isatty():
        print("Reading standard input. End it with Ctrl-D.", file=sys.stderr)
    with naming("standard input"):
        return read_plain(sys.stdin.buffer, MOST_BYTES).rstrip("\n")


def _sources(
    paths: Sequence[str], key_files: Sequence[Path], on_error: Callable[[BadInput], None], fields: Sequence[str]
) -> Iterator[Source]:
    for given in paths:
        for name in _members(given, on_error) if Path(given).is_dir() else [given]:
            try:
                for source in _read(name, key_files, fields):
                    if len(source.text) > MOST_BYTES:
                        raise BadInput(f"{source.name} passes the limit of {MOST_BYTES >> 20} MiB. Split it.")
                    # An editor or a shell adds the last line end. A leading space belongs to the first token.
                    yield Source(source.name, source.text.replace("\r\n", "\n").rstrip("\n"))
            except NoField as error:
                on_error(BadInput(f"{error} Name the one that holds the text with --field."))
            except BadInput as error:
                on_error(error)


def _members(folder: str, on_error: Callable[[BadInput], None]) -> Iterator[str]:
    """Every ordinary file that is not hidden."""
    walk = os.walk(folder, onerror=lambda error: on_error(BadInput(f"Cannot read {error.filename}: {error.strerror}.")))
    for parent, folders, names in walk:
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        files = (Path(parent, name) for name in sorted(names) if not is_hidden(name))
        yield from (str(file) for file in files if file.is_file())


def _read(name: str, key_files: Sequence[Path], fields: Sequence[str]) -> Iterator[Source]:
    path = Path(name)
    if name == STANDARD_INPUT:
        yield Source("standard input", read_standard_input())
    elif any(map(path.samefile, key_files)):
        return
    elif format_of(path) in READERS:
        yield from (Source(f"{name}:{place}", text) for place, text in read_records(path, fields))
    else:
        refuse_unreadable(path)
        yield Source(name, read_whole(path, MOST_BYTES))
