"""Human texts and prompts, from files, folders and named sources."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from evaluator.corpora.files import SUFFIXES, domain_of, format_of, read_file
from evaluator.corpora.named import NAMED
from schemes.errors import BadInput, unknown

__all__ = ["Passage", "read_texts"]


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
            yield from ((text, domain) for text in read_file(file))
    elif path.suffix or "/" in source:
        raise BadInput(f"{source} does not exist.")
    else:
        raise unknown("corpus", source, NAMED)


def _members(folder: Path) -> list[Path]:
    """Hidden files and files of other kinds, such as a README.md, are no part of a corpus."""
    files = (file for file in folder.rglob("*") if file.is_file() and format_of(file) in SUFFIXES)
    return sorted(file for file in files if not any(part.startswith(".") for part in file.relative_to(folder).parts))
