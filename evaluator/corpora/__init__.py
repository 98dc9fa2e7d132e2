"""Human texts and prompts, from files, folders and named sources."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from evaluator.corpora.documents import DOCUMENTS, SPREADSHEETS
from evaluator.corpora.files import domain_of, format_of, is_hidden, read_records, read_whole, refuse_unreadable
from evaluator.corpora.named import NAMED
from evaluator.corpora.records import MOST_HELD_BYTES, READERS
from schemes.errors import BadInput, unknown

__all__ = ["Passage", "read_texts"]

TEXT_FIELDS = ("text", "prompt", "question", "instruction", "content", "body", "answer", "passage")
SUFFIXES = (".txt", *READERS, *DOCUMENTS)


class Passage(NamedTuple):
    text: str
    domain: str


def read_texts(source: str | os.PathLike[str]) -> list[Passage]:
    """The distinct texts of a source, in order, with plain line ends and no space around them."""
    domains: dict[str, str] = {}
    for text, domain in _passages(os.fspath(source)):
        if plain := text.replace("\r\n", "\n").strip():
            domains.setdefault(plain, domain)
    if not domains:
        raise BadInput(f"{source} holds no text. Give a file, or a folder of files, ending in {', '.join(SUFFIXES)}.")
    return [Passage(text, domain) for text, domain in domains.items()]


def _passages(source: str) -> Iterator[tuple[str, str]]:
    path = Path(source).expanduser()
    if source.lower() in NAMED:
        yield from NAMED[source.lower()]()
    elif source and os.path.exists(path):  # noqa: PTH110  # Unlike `Path.exists`, it takes any string.
        for file in _members(path) if path.is_dir() else [path]:
            domain = domain_of(file)
            yield from ((text, domain) for text in _texts(file))
    elif path.suffix or "/" in source:
        raise BadInput(f"{source} does not exist.")
    else:
        raise unknown("corpus", source, NAMED)


def _texts(file: Path) -> Iterable[str]:
    refuse_unreadable(file)
    if (suffix := format_of(file)) not in SUFFIXES:
        raise BadInput(f"Cannot tell the format of {file}. Its name must end in one of {', '.join(SUFFIXES)}.")
    if suffix in READERS:
        return (record.text for record in read_records(file, TEXT_FIELDS))
    content = read_whole(file, MOST_HELD_BYTES).strip()
    if suffix == ".pdf":  # Its lines end where the page is full, and it marks no paragraphs.
        return [content]
    paragraphs = re.split(r"\n\s*\n", content)
    return paragraphs if len(paragraphs) > 1 else content.split("\n")


def _members(folder: Path) -> list[Path]:
    """Hidden files and files of other kinds, such as a README.md, are no part of a corpus.

    Nor are documents and spreadsheets that lie beside data files, since they usually describe the data.
    """
    files = (file for file in folder.rglob("*") if file.is_file() and format_of(file) in SUFFIXES)
    shown = sorted(file for file in files if not any(map(is_hidden, file.relative_to(folder).parts)))
    return [file for file in shown if format_of(file) not in (*DOCUMENTS, *SPREADSHEETS)] or shown
