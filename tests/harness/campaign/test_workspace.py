"""A workspace's quota and journal, and what else a sandbox is given."""

import os

import pytest

from harness.campaign.workspace import MOST_JOURNAL_BYTES, read_journal
from tests.harness.scripted import history, resume_campaign, run_campaign

QUOTA = 16 / 1024  # In GiB.


def test_a_runaway_file_is_cut_off_and_many_files_halt_the_lineup_until_there_is_room(tmp_path, backend):
    ran = []

    def filling(context):
        with context.open_sandbox() as sandbox:
            ran.append(sandbox.run("yes > log; stat -c %s log", 60).output)
            sandbox.run("for n in 1 2 3; do cp log log$n; done; sleep 100", 120)

    def settings(quota):
        return {"sandbox": {"backend": backend.name, "workspace_gib": quota}, "budget": {"idle_agents": 1}}

    def opening(context):
        with context.open_sandbox():
            ran.append(context.facts.number)

    for outcome in run_campaign(tmp_path, settings(QUOTA), filling), resume_campaign(tmp_path, opening):
        assert outcome.state == "failed" and "sandbox.workspace_gib" in str(outcome.reason)
    assert resume_campaign(tmp_path, opening, changes=settings(1)).state == "finished"
    assert ran[0].endswith(f"{8 << 20}\n") and ran[1:] == [1]


@pytest.mark.parametrize("plant", [lambda path: path.symlink_to("../secret"), os.mkfifo, os.mkdir, lambda path: None])
def test_only_an_ordinary_file_is_a_journal(tmp_path, plant):
    (tmp_path / "secret").write_text("private")
    (tmp_path / "workspace").mkdir()
    plant(tmp_path / "workspace" / "JOURNAL.md")
    assert read_journal(tmp_path / "workspace") == ""


def test_a_long_journal_keeps_its_end(tmp_path):
    (tmp_path / "JOURNAL.md").write_text("x" * MOST_JOURNAL_BYTES + "The latest.")
    assert (journal := read_journal(tmp_path)).endswith("The latest.") and len(journal) == MOST_JOURNAL_BYTES


def test_the_sandbox_has_the_manual_the_baselines_notes_and_only_an_agents_commands(tmp_path, backend):
    commands = "head -1 /manual/wordmark.md", "cat /history/*/NOTES.md", "automark --help"
    ran = []

    def script(context):
        with context.open_sandbox() as sandbox:
            ran.extend(sandbox.run(command, 60).output for command in commands)
            ran.extend(sandbox.run(f"cat /history/{id}/VALIDITY.md", 60).output for id in (1, 2))
            ran.append(sandbox.run("python -c 'import sklearn, matplotlib.pyplot as p; p.savefig(\"a.png\")'", 120))

    settings = {"baselines": ["synthid", "kgw"], "budget": {"idle_agents": 1}, "sandbox": {"backend": backend.name}}
    run_campaign(tmp_path, settings, script)
    manual, notes, help, synthid, kgw, plotted = ran
    assert manual.startswith("# WordMark") and "tournament" in notes and "green" in notes
    assert "compare" in help and "submit" in help and "doctor" not in help and "disqualify" not in help
    assert "**Distortion-free.**" in synthid and "**Not distortion-free.**" in kgw
    assert (plotted.exit_status, plotted.output, len(history(tmp_path))) == (0, "", 2)
