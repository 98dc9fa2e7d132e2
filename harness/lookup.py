"""Finds the database or the scheme that a user names. It imports what is slow only when it needs it."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.endpoint.client import Client
    from harness.store import Store
    from schemes.spec import SchemeSpec

DEFAULT_DB = "results.db"


def open_store(db: str | None) -> Store:
    """Open the database that `--db` names, or the default one. It is never created."""
    from harness.store import Store

    return Store(db or DEFAULT_DB)


def endpoint(db: str | None = None) -> Client | None:
    """The campaign's endpoint, in an agent's sandbox and unless a database is named."""
    from harness.endpoint.client import Client

    return None if db else Client.from_environment()


def submission_id(scheme: str) -> int | None:
    """Read `scheme` as a submission's id, or give None. A file named 7 comes first, unless it is written as #7."""
    id = scheme.removeprefix("#")
    is_number = id.isascii() and id.isdecimal() and len(id) < 20
    return int(id) if is_number and (id != scheme or not os.path.exists(id)) else None  # noqa: PTH110


def read_scheme(scheme: str, db: str | None = None) -> SchemeSpec:
    """Read the scheme that a user names: a preset, a file, a folder or a submission's id, with any overrides."""
    from schemes.spec import preset_names, read_spec

    name, colon, overrides = scheme.partition(":")
    if (id := submission_id(name)) is None:
        return read_spec(scheme)
    if client := endpoint(db):
        spec = client.scheme(id)
    else:
        from harness.store.specs import spec_of

        with open_store(db) as store:
            spec = spec_of(store, id)
    # Overrides read the same whatever they follow.
    more = read_spec(f"{preset_names()[0]}:{overrides}").overrides if colon else {}
    return replace(spec, name=spec.name + colon + overrides, overrides={**spec.overrides, **more})
