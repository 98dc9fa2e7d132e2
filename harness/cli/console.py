"""The terminal. Results go to `out`, and everything else to `err`."""

import json
import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from rich.console import Console
from rich.text import Text

from harness.endpoint import in_a_sandbox
from harness.text import inert
from schemes.progress import Progress, silent

LINE_SECONDS = 15  # Between two lines about one task, when there is no terminal to draw bars on.


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit with 1, which means "rejected". And a campaign must outlive whoever was reading its log."""
        self.quiet = True
        discard(self.file)


def discard(stream: IO[str]) -> None:
    """Send whatever else is written nowhere, once the reader has gone."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


# With markup and emoji codes off, no string can style itself. Style through `rich.text.Text`.
out = _Console(markup=False, emoji=False, highlight=False)
err = _Console(markup=False, emoji=False, highlight=False, stderr=True)


def print_json(data: Any) -> None:
    """Strict JSON, in ASCII. It has no NaN or infinity, so those become null."""
    try:
        print(json.dumps(json.loads(json.dumps(data), parse_constant=lambda _: None), indent=2), flush=True)
    except BrokenPipeError:
        out.on_broken_pipe()


def say(message: object, style: str = "") -> None:
    """A line for the operator, on standard error."""
    err.print(Text(inert(message), style), soft_wrap=True)


class Warnings(logging.Handler):
    """Log records can quote an agent or a server, and must not tear the progress bars."""

    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record), "yellow")


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each task, occasional plain lines in a log, or for an agent nothing. Threads may share it."""
    if in_a_sandbox():
        yield silent
        return
    if not err.is_terminal or err.is_dumb_terminal:
        yield _progress_lines()
        return
    from rich import progress as bars

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
    )
    tasks: dict[str, bars.TaskID] = {}
    lock = threading.Lock()
    with bars.Progress(*columns, console=err, transient=True, redirect_stdout=False, refresh_per_second=4) as display:

        def draw(task: str, done: int, total: int) -> None:
            with lock:
                if task not in tasks:
                    tasks[task] = display.add_task(inert(task, one_line=True))
                display.update(tasks[task], completed=done, total=total)
                if done >= total:
                    display.remove_task(tasks.pop(task))

        yield draw


def _progress_lines() -> Progress:
    last_line: dict[str, float] = {}

    def write(task: str, done: int, total: int) -> None:
        if done >= total:
            last_line.pop(task, None)
        elif task not in last_line or time.monotonic() - last_line[task] >= LINE_SECONDS:
            last_line[task] = time.monotonic()
            say(f"  {inert(task, one_line=True)}: {done:,}/{total:,}")

    return write
