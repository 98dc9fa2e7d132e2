"""A key with its scheme and tokenizer. What the user leaves out comes from the key file, and then from the defaults."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from evaluator.protocol import SMALL_MODEL
from harness.lookup import read_scheme
from sandbox import WorkerLimits, Workers, choose_backend
from schemes.adapters.watermark import Watermark
from schemes.keyfile import KeyFile, read_key_file
from schemes.keys import split_key
from schemes.loading import instantiate
from schemes.runner import LocalRunner, Runner
from schemes.spec import SchemeSpec
from schemes.vocabulary import read_vocabulary

_UNRECORDED_SCHEME = "wordmark"  # Not `default`, which may change: text marked under a bare key must stay detectable.
_NO_END = WorkerLimits(total_seconds=1e12)  # A server runs for months. Each call still has its limit.


@dataclass(frozen=True)
class Deployment:
    key: int = field(repr=False)
    spec: SchemeSpec
    tokenizer: str  # A model's hub name or folder.
    warnings: tuple[str, ...] = ()
    key_file: str = ""
    is_recorded: bool = True  # Whether the key file says which scheme and tokenizer it was made for.

    @classmethod
    def read(
        cls,
        key_file: str | os.PathLike[str],
        scheme: str | None = None,
        tokenizer: str | None = None,
        db: str | None = None,
    ) -> Self:
        """`scheme` may be a submission's id in the database `db`."""
        record = read_key_file(key_file)
        # For a key that was made with `default`, that name goes on meaning what it did then.
        recorded = record.spec if not scheme or scheme == record.scheme == "default" else None
        spec = recorded or read_scheme(scheme or record.scheme or _UNRECORDED_SCHEME, db)
        model = tokenizer or record.tokenizer or SMALL_MODEL
        warnings = record.mismatches(spec, model, read_vocabulary(model))
        if not (scheme or record.scheme):
            warnings.append(f"The key file records no scheme, so this uses {spec.name}. Name one to be sure.")
        if not (tokenizer or record.tokenizer):
            warnings.append(f"The key file records no tokenizer, so this uses that of {model}. Name one to be sure.")
        return cls(
            record.key, spec, model, tuple(warnings), os.fspath(key_file), bool(record.scheme and record.tokenizer)
        )

    @property
    def vocabulary(self) -> list[str]:
        return read_vocabulary(self.tokenizer)

    def open_runner(self, trust: bool = False) -> Runner:
        """Python code runs in a sandboxed worker, unless it is trusted. Component files hold none."""
        secret = split_key(self.key).secret
        if trust or not self.spec.has_code:
            return LocalRunner(instantiate(self.spec, self.vocabulary), secret)
        return Workers(choose_backend(), "deployed", _NO_END, secret=secret).open(self.spec, self.vocabulary)

    def watermark(self, trust: bool = False) -> Watermark:
        """For the adapters in `schemes.adapters`. A worker lives as long as this process."""
        return Watermark(self.open_runner(trust), self.key, len(self.vocabulary))


def make_key_file(path: Path, scheme: str, tokenizer: str, db: str | None = None, trust: bool = False) -> Deployment:
    spec = read_scheme(scheme, db)
    # The key file may be used from another folder.
    if spec.has_code and Path(scheme.partition(":")[0]).exists():
        scheme = str(Path(scheme).absolute())
    if Path(tokenizer).is_dir():
        tokenizer = str(Path(tokenizer).resolve())
    record = KeyFile.fresh(scheme, spec, tokenizer, read_vocabulary(tokenizer))
    deployment = Deployment(record.key, spec, tokenizer)
    deployment.open_runner(trust).close()  # A scheme that does not load gets no key.
    record.write(path)
    return deployment
