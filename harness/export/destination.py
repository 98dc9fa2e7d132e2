"""Writes a file or a folder whole or not at all, and over nothing unless asked."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from schemes.errors import BadInput

_DATABASE = b"SQLite format 3\0"


@contextmanager
def drafted(target: Path, folder: bool, replace: bool = False) -> Iterator[Path]:
    """Gives a path beside `target`, which takes its place if the block ends well. A full folder is never replaced."""
    target = target.expanduser().resolve()
    try:
        _require_room(target, folder, replace)
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=".export-", dir=target.parent)
    except OSError as error:
        raise BadInput(f"Cannot write {target}: {error.strerror}. Give another path.") from None
    with scratch:
        draft = Path(scratch.name, "draft")
        if folder:
            draft.mkdir()
        yield draft
        if folder and target.is_dir():  # It may be someone's working folder, so it stays the same folder.
            for member in list(draft.iterdir()):
                member.rename(target / member.name)
        else:
            draft.replace(target)


def _require_room(target: Path, folder: bool, replace: bool) -> None:
    if not target.exists():
        return
    if folder:
        if not target.is_dir() or any(target.iterdir()):
            raise BadInput(f"{target} exists already. Give a new or empty folder.")
        return
    if not target.is_file():
        raise BadInput(f"{target} is not an ordinary file. Give a file, or none to print on standard output.")
    with target.open("rb") as file:
        if file.read(len(_DATABASE)) == _DATABASE:
            raise BadInput(f"{target} is a database, and an export never replaces one. Give another path.")
    if not replace:
        raise BadInput(f"{target} exists already. Give another path, or --force to replace it.")
