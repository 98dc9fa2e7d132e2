"""`view`."""

from contextlib import suppress
from typing import Annotated

import typer

from harness.cli.common import Db
from harness.lookup import open_store
from harness.text import inert


def view(
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1. With 0, any that is free.")] = 8765,
    db: Db = None,
) -> None:
    """Serve the results to a browser on this machine, and follow a running campaign."""
    with open_store(db) as store, suppress(KeyboardInterrupt):
        from harness.viewer.server import serve

        serve(store, port, lambda url: print(f"Viewing {inert(store.name)} at {url} (Ctrl-C stops)", flush=True))
