"""Schemes in the database. A snapshot never changes, and equal ones are stored once."""

import hashlib
import json
from contextlib import suppress

from sqlalchemy.orm import Session

from harness.store.database import Store
from harness.store.models import Snapshot, SnapshotFile, Submission
from harness.store.queries import find_submission
from schemes.documents import parse_yaml
from schemes.errors import BadInput
from schemes.overrides import overridden
from schemes.spec import COMPONENT_FILE, SchemeSpec


def spec_of(store: Store, submission_id: int) -> SchemeSpec:
    """The scheme that was submitted under that id."""
    with store.read() as session:
        return stored_spec(find_submission(session, submission_id))


def stored_spec(submission: Submission) -> SchemeSpec:
    snapshot = submission.snapshot
    return SchemeSpec(submission.name, {file.path: file.content for file in snapshot.files}, snapshot.overrides)


def add_submission(session: Session, spec: SchemeSpec, **columns: object) -> Submission:
    """Record a scheme as a new submission, with the given `columns`."""
    snapshot = session.get(Snapshot, spec.hash) or Snapshot(
        hash=spec.hash,
        overrides=dict(spec.overrides),
        files=[SnapshotFile(path=path, content=content) for path, content in spec.files.items()],
    )
    submission = Submission(name=spec.name, snapshot=snapshot, identity=identity_of(spec), **columns)
    session.add(submission)
    session.flush()
    return submission


def identity_of(spec: SchemeSpec) -> str:
    """A hash that duplicates share. A component file stays the same under another name, layout or comment."""
    if not spec.has_code:
        with suppress(BadInput, TypeError, ValueError):  # The smoke check will say what is wrong with it.
            document = overridden({**parse_yaml(spec.files[COMPONENT_FILE], spec.name)}, spec.overrides)
            stages = {key: value for key, value in document.items() if key not in ("name", "description")}
            return hashlib.sha256(json.dumps(stages, sort_keys=True).encode()).hexdigest()
    return spec.hash
