"""A campaign's files beside the database: its secret, its lock, and each line-up's workspace."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from harness.store.database import Store
from schemes.errors import BadInput
from schemes.secret import Secret

# A socket's path holds about 100 bytes, and macOS's own temporary folder takes half of them.
_SOCKETS = Path("/tmp")


@contextmanager
def socket_place(label: str) -> Iterator[Path]:
    """A place for a socket, alone in a folder that can be mounted, inside one that only we can enter."""
    with tempfile.TemporaryDirectory(prefix=f"automark-{label}-", dir=_SOCKETS) as private:
        shared = Path(private, "endpoint")
        shared.mkdir()
        shared.chmod(0o755)
        yield shared / "socket"


class Folder:
    """One campaign's private files. Only `public`, a line-up's folders and a socket's folder are ever mounted."""

    def __init__(self, store: Store, label: str) -> None:
        self.label = label
        self.path = store.folder / label
        self.public = self.path / "public"
        self._secret = self.path / "secret"

    def create(self, secret: Secret) -> None:
        """Make the folder, for its owner alone, and put the secret in it."""
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        (self.path.parent / ".gitignore").write_text("*\n")  # The working folder may be anyone's repository.
        self.path.mkdir(mode=0o700)
        with open(self._secret, "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(secret.value.hex())
            file.flush()
            os.fsync(file.fileno())

    def read_secret(self, fingerprint: str) -> Secret:
        """The campaign's secret, which must be the one that the database names."""
        with suppress(FileNotFoundError, ValueError):
            secret = Secret(bytes.fromhex(self._secret.read_text()))
            if secret.fingerprint == fingerprint:
                return secret
        raise BadInput(
            f"The campaign's secret, {self._secret}, is missing or changed, and its keys derive from it. "
            "Bring the .automark folder along with the database, or start a new campaign."
        )

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Claim the campaign for this process. The system releases it when the process dies, however that happens."""
        lock = FileLock(self.path / "lock")
        try:
            lock.acquire(timeout=0.5)  # Long enough to outlast another command's `is_live`.
        except Timeout:
            raise BadInput("Another process is running this campaign. `automark stop` ends it.") from None
        try:
            yield
        finally:
            lock.release()

    def is_live(self) -> bool:
        """Whether a process is running the campaign now."""
        if not self.path.is_dir():
            return False
        try:
            with FileLock(self.path / "lock", timeout=0):
                return False
        except Timeout:
            return True

    def verification(self, submission_id: int) -> Path:
        """Where a submission's verification is kept, with its private part, until the evaluation has used it."""
        return self.path / f"verified-{submission_id}.pickle"

    def workspace(self, lineup_id: int) -> Path:
        return self.path / f"lineup-{lineup_id}" / "workspace"

    def history(self, lineup_id: int) -> Path:
        return self.path / f"lineup-{lineup_id}" / "history"

    def manual(self, lineup_id: int) -> Path:
        return self.path / f"lineup-{lineup_id}" / "manual"

    def remove_old_sockets(self) -> None:
        for folder in _SOCKETS.glob(f"automark-{self.label}-*"):
            shutil.rmtree(folder, ignore_errors=True)
