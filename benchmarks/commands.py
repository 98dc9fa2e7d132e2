"""Each command, start-up included, on a small input and on ten times as much, with the peak memory of its process.

The peer of the larger input is the smaller one: time should grow at most tenfold. Caches are warm.
"""

import json
import os
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

from evaluator.corpora import read_texts
from harness.store import Store
from tests.harness.viewer.example import large_campaign

CHARACTERS = 1_100
# A child's peak memory starts at its parent's, so the command reports its own.
_AUTOMARK = """
import atexit, sys
atexit.register(lambda: print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], file=sys.stderr))
from harness.cli import main
main()
"""
_PROFILE = """
extends: quick
bank_replies: {}
evaluation:
  attacks: [deletion, substitution]
"""
COMMANDS = {
    "--help": "",
    "schemes": "",
    "components": "",
    "doctor": "",
    "init": "",
    "history --db {}.db": "20 submissions",
    "leaderboard --db {}.db": "20 submissions",
    "show 7 --db {}.db": "20 submissions",
    "diff 7 9 --db {}.db": "20 submissions",
    "budget --db {}.db": "20 submissions",
    "export --db {}.db": "20 submissions",
    "report --db {}.db": "20 submissions",
    "compare wordmark default --profile {}.yaml": "32 replies",
    "detect --key-file key {}.jsonl": "500 texts",
    "detect --key-file key {}.txt": "one text of 0.5 MB",
    "audit default --key-file key --corpus {}.jsonl": "500 texts",
    "generate --key-file key --min-tokens 100 --max-tokens 100 --prompts {}-prompts.json": "3 prompts",
    "verify default --corpus {}.jsonl": "500 texts",
}


class Usage(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float
    output: bytes


def automark(*arguments: str | Path) -> Usage:
    began, used = time.perf_counter(), sum(os.times()[2:4])
    done = subprocess.run([sys.executable, "-c", _AUTOMARK, *arguments], capture_output=True, check=True)
    megabytes = int(done.stderr.split()[-1]) / 1024
    return Usage(time.perf_counter() - began, sum(os.times()[2:4]) - used, megabytes, done.stdout)


def passages(count: int) -> list[str]:
    return [text for speech in read_texts("sotu") for text in textwrap.wrap(speech.text, CHARACTERS)][:count]


def write_texts(path: Path, texts: Sequence[str]) -> None:
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))


def main() -> None:
    texts, prompts = passages(5_000), [prompt.text for prompt in read_texts("builtin-prompts")]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        automark("keygen", "--key-file", "key")
        for size in (1, 10):
            write_texts(Path(f"{size}.jsonl"), texts[: 500 * size])
            write_texts(Path(f"{size}-prompts.json"), prompts[: 3 * size])
            Path(f"{size}.txt").write_text(" ".join(texts[: 500 * size]))
            with Store(f"{size}.db", create=True) as store:
                large_campaign(store, 20 * size, 1e5 * size)
            Path(f"{size}.yaml").write_text(_PROFILE.format(32 * size))
        automark("compare", "wordmark", "default", "--profile", "10.yaml")  # Builds the bank.
        for command, small in COMMANDS.items():
            _, one, *ten = (automark(*command.format(size).split()) for size in (1, 1, 10)[: 3 if small else 2])
            line = f"{command.split()[0]:12}{small:20}{one.seconds:6.2f} s{one.megabytes:7,.0f} MB"
            for more in ten:
                line += f"   tenfold:{more.seconds:6.2f} s{more.megabytes:7,.0f} MB{more.seconds / one.seconds:6.1f}×"
            print(line, flush=True)


if __name__ == "__main__":
    main()
