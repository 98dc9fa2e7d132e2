"""The pages of the manual that agents get. Each is a link into `docs`, and a copy in the wheel."""

import shutil
from pathlib import Path

PAGES = sorted(Path(__file__).parent.glob("*.md"))


def write_manual(folder: Path) -> Path:
    """Copy the pages into `folder`, where a sandbox's user can read them, and return it."""
    folder.mkdir(exist_ok=True)
    folder.chmod(0o755)
    for page in PAGES:
        Path(shutil.copyfile(page, folder / page.name)).chmod(0o644)
    return folder
