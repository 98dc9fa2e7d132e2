"""A deployed watermark's key, stored with the scheme and tokenizer that it was made for.

No message here quotes a file's content, since any part of it could be the key.
"""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_serializer, field_validator, model_validator

from schemes.errors import BadInput
from schemes.keys import is_long, new_key, split_key
from schemes.loading import document_of
from schemes.spec import COMPONENT_FILE, SchemeSpec

MOST_BYTES = 1 << 20
_WORDS_ONLY = ("name", "description")  # They change no mark and no p-value.


class KeyFile(BaseModel):
    """Format 1 holds a short key, and format 2 a long one. Every later release must still read both.

    A file that holds only a number records nothing else.
    """

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    format: int = Field(1, ge=1, le=2)
    key: int = Field(repr=False)
    scheme: str | None = None  # As the command line takes it.
    scheme_hash: str | None = None
    definition: dict[str, Any] | None = None  # A component file, whole: a preset can change with a release.
    tokenizer: str | None = None
    vocabulary_hash: str | None = None

    @classmethod
    def fresh(cls, scheme: str, spec: SchemeSpec, tokenizer: str, vocabulary: Sequence[str]) -> KeyFile:
        key = new_key(long=not uses_philox(spec))
        return cls(
            format=_format_of(key),
            key=key,
            scheme=scheme,
            scheme_hash=_scheme_hash(spec),
            definition=None if spec.has_code else document_of(spec),
            tokenizer=tokenizer,
            vocabulary_hash=_hash(list(vocabulary)),
        )

    @property
    def spec(self) -> SchemeSpec | None:
        """The recorded scheme, if it is one that the file holds whole."""
        if self.definition is None:
            return None
        return SchemeSpec(self.scheme or "recorded", {COMPONENT_FILE: yaml.safe_dump(self.definition).encode()})

    def mismatches(self, spec: SchemeSpec, tokenizer: str, vocabulary: Sequence[str]) -> list[str]:
        """A warning for each thing in use that differs, by content, from the one recorded."""
        compared = [
            ("scheme", spec.name, _scheme_hash(spec), self.scheme, self.scheme_hash),
            ("tokenizer", tokenizer, _hash(list(vocabulary)), self.tokenizer, self.vocabulary_hash),
        ]
        return [
            f"The {kind} {name} differs from the one recorded with the key ({recorded}, as it was then). "
            "Text that is marked with one may go undetected with the other."
            for kind, name, digest, recorded, recorded_digest in compared
            if recorded_digest not in (None, digest)
        ]

    def write(self, path: Path) -> None:
        """Create an owner-only file. An existing one is never replaced: its text could not be detected again."""
        try:
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        except FileExistsError:
            raise BadInput(f"{path} exists already, and a key is never overwritten. Choose another name.") from None
        except OSError as error:
            raise BadInput(f"Cannot write the key file {path}: {error.strerror}.") from None
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(self.model_dump_json(indent=2, exclude_none=True) + "\n")
            file.flush()
            os.fsync(descriptor)

    @field_validator("key", mode="before")
    @classmethod
    def _from_digits(cls, key: Any) -> Any:
        return str(key)  # So that `true`, or a number that some tool has rounded, is refused.

    @model_validator(mode="after")
    def _key_fits_format(self) -> Self:
        split_key(self.key)
        if self.format != _format_of(self.key):
            raise ValueError("The key is not of this format.")
        return self

    @field_serializer("key")
    def _as_digits(self, key: int) -> str:
        return str(key)  # Many JSON readers round a number above 2**53.


def read_key_file(path: str | os.PathLike[str]) -> KeyFile:
    """Read a key with its scheme and model, as `automark keygen` wrote them."""
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        # Someone who passes the key itself in place of its file must not find it in a log.
        name = "" if os.fspath(path).strip().isdigit() else f" {path}"
        raise BadInput(
            f"Cannot read the key file{name}: {error.strerror}. Give a file's path; `automark keygen` makes one."
        ) from None
    try:
        text = content.decode("utf-8-sig").strip() if len(content) <= MOST_BYTES else ""
        if re.fullmatch("[0-9]+", text):
            return KeyFile(format=_format_of(int(text)), key=int(text))
        return KeyFile.model_validate_json(text)
    except ValueError as error:
        problems = error.errors() if isinstance(error, ValidationError) else []
        if any((problem["loc"], problem["type"]) == (("format",), "less_than_equal") for problem in problems):
            raise BadInput(f"{path} is in a newer format of key file. Upgrade automark-harness.") from None
        raise BadInput(
            f"{path} is not a key file. It must be UTF-8, and either come from `automark keygen` "
            "or hold only a key, as a decimal number: one from `keygen`, or one below 2^64."
        ) from None


def uses_philox(spec: SchemeSpec) -> bool:
    """Whether this is one of vLLM's own watermarks. They take a short key, as a stock server does."""
    return not spec.has_code and document_of(spec).get("baseline") == "vllm"


def _format_of(key: int) -> int:
    return 2 if is_long(key) else 1


def _scheme_hash(spec: SchemeSpec) -> str:
    if spec.has_code:
        return spec.hash
    return _hash({name: value for name, value in document_of(spec).items() if name not in _WORDS_ONLY})


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
