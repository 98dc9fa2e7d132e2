"""The viewer as files that open from a disk, with no server."""

import shutil
from collections import deque
from pathlib import Path

from harness.store import Store
from harness.viewer.address import Address
from harness.viewer.charts import STATIC
from harness.viewer.rendering import Renderer
from schemes.progress import Progress


def write_site(store: Store, folder: Path, progress: Progress) -> int:
    """Write every page that can be reached from the first, all from one moment. Returns their number."""
    renderer = Renderer(store, static=True)
    shutil.copytree(STATIC, folder / "static", copy_function=shutil.copyfile)
    waiting, known = deque([Address()]), {Address().file}
    with store.read() as session:
        while waiting:
            address = waiting.popleft()
            html, linked = renderer.page(session, address)
            (folder / address.file).write_bytes(html)
            for target in linked:
                if (file := target.file) not in known:
                    known.add(file)
                    waiting.append(target)
            progress("Writing pages", len(known) - len(waiting), len(known))
    return len(known)
