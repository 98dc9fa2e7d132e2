"""Gives torch only the cores that nothing else is using.

Its threads wait for one another at every operation, so a thread that has to share its core holds up all the rest.
"""

import os
import time
from functools import cache
from pathlib import Path

import torch

_STATISTICS = Path("/proc/stat")
_SECONDS_BETWEEN_LOOKS = 0.3


class _Governor:
    def __init__(self) -> None:
        self._most = torch.get_num_threads()
        self._last = time.monotonic(), _seconds_on_offer()

    def __call__(self, *_: object) -> None:
        then, offered = self._last
        if time.monotonic() - then >= _SECONDS_BETWEEN_LOOKS:
            self._last = time.monotonic(), _seconds_on_offer()
            cores = (self._last[1] - offered) / (self._last[0] - then)
            torch.set_num_threads(max(1, min(self._most, int(cores + 0.3))))


def share_cores(model: torch.nn.Module) -> None:
    if _STATISTICS.is_file():
        model.register_forward_pre_hook(_governor())


_governor = cache(_Governor)


def _seconds_on_offer() -> float:
    """Processor time so far that this process had, or that nobody wanted."""
    own = {f"cpu{core}" for core in os.sched_getaffinity(0)}
    rows = (line.split() for line in _STATISTICS.read_text().splitlines())
    idle = sum(int(row[4]) + int(row[5]) for row in rows if row[0] in own)
    return time.process_time() + idle / os.sysconf("SC_CLK_TCK")
