"""Looks at the host's processes, among which are those of every sandbox."""

import subprocess
import time


def running(marker):
    listing = subprocess.run(["ps", "-A", "-ww", "-o", "args="], capture_output=True, errors="replace", check=True)
    return sum(marker in line for line in listing.stdout.splitlines())


def eventually(condition, patience=60):
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.05)
