"""Reads a file as one text, or as records. Its name gives its format, and may end in ".gz"."""

import csv
import gzip
import logging
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from evaluator.corpora.decoding import decode
from evaluator.corpora.documents import DOCUMENTS, MOST_DOCUMENT_BYTES, read_document
from evaluator.corpora.fields import Fields, NoField
from evaluator.corpora.records import READERS, Record, read_at_most
from schemes.errors import BadInput

# Read as plain text, these would give markup or noise, and then a verdict that means nothing.
_UNREADABLE = {
    ".doc .dot": "it is an old Word file. Save it as .docx.",
    ".rtf": "it is in Rich Text Format. Save it as .docx or plain text.",
    ".odt .fodt .pages .wpd": "it is a word processor's own file. Save it as .docx.",
    ".numbers .fods": "it is a spreadsheet program's own file. Save it as .xlsx or CSV.",
    ".ppt .pptx .odp": "it is a presentation. Export it as PDF.",
    ".epub .mobi .azw3": "it is an e-book. Convert it to .docx or plain text.",
    ".mht .mhtml .webarchive": "it is a web archive. Save the page as HTML.",
    ".eml .msg": "it is an email. Save its body as plain text or HTML.",
    ".gdoc .gsheet": "it is only a link to Google Drive. Download the file as .docx or .xlsx.",
    ".png .jpg .jpeg .gif .webp .bmp .tif .tiff .heic": "it is an image. Run text recognition (OCR) on it first.",
    ".zip .tar .tgz .7z .rar .bz2 .xz .zst": "it is an archive. Unpack it first.",
}
_ADVICE = {suffix: advice for suffixes, advice in _UNREADABLE.items() for suffix in suffixes.split()}
# The same for formats that can pass for plain text under another name, or on standard input.
_ADVICE_BY_START = {b"{\\rtf1": _ADVICE[".rtf"], b"%PDF-1.": "it is a PDF. Give it as a file whose name ends in .pdf."}


def format_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def domain_of(path: Path) -> str:
    return Path(path.stem if path.suffix.lower() == ".gz" else path.name).stem


def is_hidden(name: str) -> bool:
    """Beside each file that is open, Word and Excel keep a hidden one whose name starts with "~$"."""
    return name.startswith((".", "~$"))


def read_records(path: Path, fields: Fields) -> Iterator[Record]:
    """For the formats in `READERS`."""
    with naming(path), _open(path) as file:
        for record in READERS[format_of(path)](file, fields):
            record.text.encode()  # JSON can hold half of a surrogate pair, which no tokenizer takes.
            yield record


def read_whole(path: Path, most_bytes: int) -> str:
    """The text of a document, or of a plain file of up to `most_bytes`."""
    with naming(path), _open(path) as file:
        if (suffix := format_of(path)) not in DOCUMENTS:
            return read_plain(file, most_bytes)
        text, scanned = read_document(read_at_most(file, MOST_DOCUMENT_BYTES), suffix)
    if scanned:
        logging.getLogger(__name__).warning(
            "Warning: these pages of %s are only pictures, and were not read: %s. Run text recognition (OCR) on them.",
            path,
            ", ".join(map(str, scanned)),
        )
    return text


def read_plain(file: IO[bytes], most_bytes: int) -> str:
    content = read_at_most(file, most_bytes)
    for start, advice in _ADVICE_BY_START.items():
        if content.startswith(start):
            raise BadInput(advice)
    return decode(content)


def refuse_unreadable(path: Path) -> None:
    if advice := _ADVICE.get(format_of(path)):
        raise BadInput(f"Cannot read {path}: {advice}")


@contextmanager
def naming(source: Path | str) -> Iterator[None]:
    """Turns a failure to read into an error that names what was being read."""
    try:
        yield
    except UnicodeError as error:
        raise BadInput(f"Cannot read {source}: it holds a broken character ({error}). Save it as UTF-8.") from None
    except (OSError, EOFError, ValueError, RecursionError, csv.Error, zlib.error) as error:
        raise (NoField if isinstance(error, NoField) else BadInput)(f"Cannot read {source}: {error}") from None


def _open(path: Path) -> Any:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")
