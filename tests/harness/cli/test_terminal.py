"""Narrow terminals, closed pipes, archived databases and the examples."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from harness.cli import console
from harness.cli.results import read_leaderboard
from harness.cli.tables import show_leaderboard
from harness.store import Store
from sandbox.access import NOBODY
from tests.harness.viewer.example import small_campaign

CONFIGS = Path(__file__).parents[3] / "configs"


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    with Store(file := tmp_path_factory.mktemp("small") / "results.db", create=True) as store:
        small_campaign(store)
    return file


@pytest.mark.parametrize("width", [120, 80, 60, 50, 40])
def test_a_narrow_terminal_loses_columns_and_no_digits(db, width, monkeypatch):
    monkeypatch.setattr(console.out, "width", width)
    with console.out.capture() as captured:
        show_leaderboard(read_leaderboard(str(db), None))
    shown = captured.get()
    assert max(map(len, shown.splitlines())) <= width and "…" not in shown
    assert re.search(r" 6 +concordmark-low +30\.0", shown)
    assert set(re.search(r" 3 +steady (.*)", shown)[1].split()) <= {"60.0", "60", "4.0"}
    assert ("A wider terminal" in shown) == (width < 80)


@pytest.mark.parametrize("words", ["leaderboard", "leaderboard --json", "export"])
def test_a_closed_pipe_is_no_rejection(db, words):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "harness.cli", *words.split(), "--db", db]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(("folder_mode", "file_mode"), [(0o555, 0o444), (0o555, 0o666), (0o777, 0o444)])
def test_an_archive_is_read_and_nothing_is_left(automark, db, folder_mode, file_mode):
    assert automark("export", "--db", db)[0] == 0  # Imports all that is needed, which another user might not see.
    with tempfile.TemporaryDirectory() as folder:
        Path(file := shutil.copy(db, folder)).chmod(file_mode)
        Path(folder).chmod(folder_mode)
        if is_root := os.getuid() == 0:
            os.setresuid(NOBODY, NOBODY, 0)
        try:
            read, write = automark("export", "--db", file), automark("disqualify", 3, "--reason", "No.", "--db", file)
        finally:
            if is_root:
                os.setresuid(0, 0, 0)
        assert read[0] == 0 and "steady" in read[1], read
        assert write[0] == 2 and "read-only" in write[2]
        assert [own.name for own in Path(folder).iterdir()] == ["results.db"]
        Path(folder).chmod(0o755)


def test_init_lists_every_example_and_replaces_nothing_unasked(automark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert set(re.findall(r"^\S+\.yaml", automark("init")[1], re.MULTILINE)) == {
        file.name for file in CONFIGS.glob("*.yaml")
    }
    assert automark("init", "Claude")[0] == 0
    assert Path("claude.yaml").read_text() == (CONFIGS / "claude.yaml").read_text()
    assert [automark("init", *words)[0] for words in (["claude.yaml"], ["claude.yaml", "--force"], ["cloud"])] == [
        2,
        0,
        2,
    ]
