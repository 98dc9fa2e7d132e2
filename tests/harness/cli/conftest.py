import sys

import pytest

from harness import cli
from harness.cli import console


@pytest.fixture
def automark(monkeypatch, capsys):
    """Runs a command in this process. Gives its exit status, standard output and standard error."""

    def run(*words):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["automark", *map(str, words)])
        monkeypatch.setattr(console.out, "width", 80)
        with pytest.raises(SystemExit) as exit:
            cli.main()
        return exit.value.code, *capsys.readouterr()

    return run
