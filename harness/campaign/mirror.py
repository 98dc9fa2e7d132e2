"""Copies a line-up's history from the database to the folder that its agents see, read-only, at /history."""

import json
import shutil
import threading
from contextlib import suppress
from pathlib import Path

from sqlalchemy import select

from harness.endpoint.archive import NOTES, VALIDITY
from harness.results.entries import Description
from harness.results.history import describe
from harness.store.database import Store
from harness.store.models import Submission
from harness.store.queries import seen_by
from harness.store.specs import spec_of
from harness.store.states import PENDING


class Mirror:
    """No sandbox can write in the folder, so it holds no links but ours, and we make none."""

    def __init__(self, store: Store, folder: Path) -> None:
        self._store = store
        self.folder = folder
        self._lock = threading.Lock()
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o755)

    def refresh(self, campaign_id: int, lineup_id: int) -> None:
        with self._store.read() as session:
            graded = select(Submission).where(seen_by(campaign_id, lineup_id), Submission.status.not_in(PENDING))
            for submission in session.scalars(graded):
                self.add(describe(session, submission))

    def add(self, description: Description) -> None:
        """Each change is a rename, so neither a reader nor a crash meets half of one."""
        place, draft = self.folder / str(description.entry.id), self.folder.with_name("draft")
        result = {key: value for key, value in description.to_json().items() if key not in ("notes", "validity")}
        with self._lock:
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            (draft / "result.json").write_text(json.dumps(result, indent=2))
            if not place.exists():
                (draft / NOTES).write_text(description.notes, "utf-8", "backslashreplace")
                (draft / VALIDITY).write_text(description.validity, "utf-8", "backslashreplace")
                with suppress(
                    FileExistsError, IsADirectoryError, NotADirectoryError
                ):  # Names that differ only in case.
                    spec_of(self._store, description.entry.id).write(draft / "scheme")
            for path in (draft, *draft.rglob("*")):  # The sandbox may be another user, and the umask strict.
                path.chmod(0o755 if path.is_dir() else 0o644)
            if place.exists():
                (draft / "result.json").replace(place / "result.json")
            else:
                draft.rename(place)
