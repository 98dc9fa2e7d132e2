"""Writes CSV whose text stays text in a spreadsheet."""

import csv
from collections.abc import Callable, Iterable
from typing import TextIO

from harness.text import inert

_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def csv_writer(file: TextIO) -> Callable[[Iterable[object]], object]:
    """A function that writes one row."""
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)  # Quoted, so that a ";" splits no cell in any locale.
    return lambda cells: writer.writerow(map(_cell, cells))


def _cell(value: object) -> object:
    """A leading apostrophe makes a spreadsheet take a formula for text."""
    if not isinstance(value, str):
        return value
    text = inert(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) or text[:1] == "\t" else text
