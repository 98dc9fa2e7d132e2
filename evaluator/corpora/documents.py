"""Reads Word, PDF, HTML and spreadsheets, each in a process of its own with limits on time and memory.

A small file can ask a library for any amount of both. A sheet with one stray cell in its far corner is enough, and
these libraries abort the process when memory runs out.
"""

import io
import json
import subprocess
import sys
import zipfile
from collections.abc import Sequence
from typing import Any, NamedTuple

from evaluator.corpora import extract
from evaluator.corpora.decoding import decode
from schemes.errors import BadInput

MOST_DOCUMENT_BYTES = 128 << 20  # Both as saved and unpacked.
MOST_MEMORY = 2 << 30
MOST_SECONDS = 60

# The function of `extract.py` for each suffix.
DOCUMENTS = {".docx": "word", ".docm": "word", ".pdf": "pdf", ".html": "html", ".htm": "html", ".xhtml": "html"}
SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class Document(NamedTuple):
    text: str
    scanned_pages: Sequence[int] = ()  # They are only pictures, so the text lacks them.


def read_document(content: bytes, suffix: str) -> Document:
    reader = DOCUMENTS[suffix]
    extracted = _extract(reader, decode(content).encode() if reader == "html" else content)
    return Document(*extracted) if reader == "pdf" else Document(extracted)


def spreadsheet_rows(content: bytes) -> dict[str, dict[str, list[str]]]:
    """The rows that are not empty, by sheet and row number."""
    return dict(_extract("sheets", content))


def _extract(reader: str, content: bytes) -> Any:
    if _unpacked_size(content) > MOST_DOCUMENT_BYTES:
        raise BadInput(f"it unpacks to more than the limit of {MOST_DOCUMENT_BYTES >> 20} MiB. Split it.")
    command = [sys.executable, "-P", extract.__file__, reader, str(MOST_MEMORY)]
    try:
        done = subprocess.run(command, input=content, capture_output=True, timeout=MOST_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise BadInput(f"it takes longer than the limit of {MOST_SECONDS} seconds. Split it.") from None
    if done.returncode == 1:
        raise BadInput(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    if done.returncode:
        fix = "Delete any cells far from the table, or save it as CSV" if reader == "sheets" else "Split it"
        raise BadInput(f"it needs more than the limit of {MOST_MEMORY >> 20:,} MiB of memory, or is damaged. {fix}.")
    return json.loads(done.stdout)


def _unpacked_size(content: bytes) -> int:
    try:
        return sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
    except zipfile.BadZipFile, NotImplementedError:
        return len(content)
