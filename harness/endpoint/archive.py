"""What `submit` uploads: one line of JSON that lists the files, and then their bytes.

Unlike tar or zip, the format has no links, devices, holes or compression, so there are none to defend against.
"""

import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, JsonValue

from schemes.documents import validate
from schemes.errors import BadInput
from schemes.spec import MOST_BYTES, MOST_FILES, SchemeSpec, read_spec

NOTES, VALIDITY = "NOTES.md", "VALIDITY.md"
MOST_PROSE = 100_000  # Characters, in each of the notes and the validity argument.
MOST_HEADER_BYTES = 4 << 20
MOST_OVERRIDE_BYTES = 10_000


@dataclass(frozen=True)
class Upload:
    """A submission as an agent sends it: a scheme, notes on it, and an argument that it is valid."""

    spec: SchemeSpec  # Without the notes, so that new notes do not make a new scheme.
    notes: str
    validity: str


class _Header(BaseModel, strict=True, extra="forbid", defer_build=True):
    name: str
    overrides: dict[str, JsonValue]
    notes: str
    validity: str
    files: dict[str, Annotated[int, Field(ge=0, le=MOST_BYTES)]] = Field(max_length=MOST_FILES)


def gather(path: str, notes: str | None = None, validity: str | None = None) -> Upload:
    """Read a submission on the agent's side. The two texts default to files in its folder, or beside its file."""
    spec = read_spec(path)
    place = next((place for place in (Path(path), Path(path.rpartition(":")[0] or path)) if place.exists()), Path())
    folder = place if place.is_dir() else place.parent
    return Upload(spec, _prose(notes, folder, NOTES), _prose(validity, folder, VALIDITY))


def _prose(given: str | None, folder: Path, default: str) -> str:
    if given is None:
        file = next((file for file in folder.iterdir() if file.name.lower() == default.lower()), None)
    elif len(given.split()) == 1 and given.lower().endswith((".md", ".txt")):
        file = Path(given)
    else:
        return given
    try:
        return file.read_text("utf-8-sig", "replace") if file else ""
    except OSError as error:
        raise BadInput(f"Cannot read {file}: {error.strerror}.") from None


def pack(upload: Upload) -> bytes:
    """Turn an upload into the bytes that are sent."""
    spec = upload.spec
    _check_prose(upload.notes, upload.validity)
    sizes = {path: len(content) for path, content in spec.files.items()}
    header = {"name": spec.name, "overrides": dict(spec.overrides), "notes": upload.notes, "validity": upload.validity}
    return b"".join([json.dumps(header | {"files": sizes}).encode(), b"\n", *spec.files.values()])


def unpack(archive: bytes) -> Upload:
    """Read an upload from an agent's bytes, refusing anything malformed or too large."""
    stream = io.BytesIO(archive)
    try:
        data = json.loads(stream.readline(MOST_HEADER_BYTES))
    except ValueError, RecursionError:
        raise BadInput("The upload is not a submission. Send it with `automark submit PATH`.") from None
    header = validate(_Header, data, "The upload")
    if stream.tell() + sum(header.files.values()) != len(archive):
        raise BadInput("The upload's files do not have the sizes that it lists.")
    if len(json.dumps(header.overrides)) > MOST_OVERRIDE_BYTES:
        raise BadInput(f"The overrides pass the limit of {MOST_OVERRIDE_BYTES:,} bytes. Put such data in a file.")
    _check_prose(header.notes, header.validity)
    files = {path: stream.read(size) for path, size in header.files.items()}
    for path in files:
        # Python would run cached bytecode in place of the source that reviewers read.
        if any(part.startswith(".") or part.lower() == "__pycache__" for part in path.split("/")):
            raise BadInput(f"{path[:300]!r} is hidden or lies outside the scheme's folder. Leave it out.")
    scheme = {path: content for path, content in files.items() if path.lower() not in (NOTES.lower(), VALIDITY.lower())}
    return Upload(SchemeSpec(header.name[:200] or "unnamed", scheme, header.overrides), header.notes, header.validity)


def _check_prose(notes: str, validity: str) -> None:
    for text, what, file, option in (
        (notes, "notes on what it is and why", NOTES, "--notes"),
        (validity, "an argument that it is distortion-free and sound", VALIDITY, "--validity"),
    ):
        if not text.strip():
            raise BadInput(f"A submission needs {what}. Write {file} beside the scheme, or give {option}.")
        if len(text) > MOST_PROSE:
            raise BadInput(f"{file} passes the limit of {MOST_PROSE:,} characters.")
