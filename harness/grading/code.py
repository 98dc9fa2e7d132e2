"""Names this installation's code, so that results of two versions are never mixed."""

import hashlib
from pathlib import Path

_ROOT = Path(__file__).parents[2]


def code_digest(*packages: str) -> str:
    """A hash of the Python files in these folders of the project, and of the tables that ship with them."""
    patterns = ("**/*.py", "data/*")
    files = sorted(path for package in packages for pattern in patterns for path in (_ROOT / package).glob(pattern))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
