"""An agent's commands, in a real sandbox, against a real campaign."""

import json
import threading

from harness.campaign import Operator
from harness.cancellation import Stopped
from tests.harness.scripted import CANARY, history, resume_campaign, run_campaign
from tests.sandbox.processes import eventually

WRITE = "mkdir -p idea && echo '# robustness=64' > idea/scheme.py && echo Why > idea/notes.md"


def test_an_agent_submits_and_reads_results_and_can_touch_nothing_else(tmp_path, backend):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "scheme.py").write_text("# host file")
    ran = {}

    def script(context):
        with context.open_sandbox() as sandbox:
            if context.facts.number == 1:
                commands = {
                    "no argument": f"{WRITE} && automark submit idea",
                    "submit": "automark submit idea --validity 'It is a race.'",
                    "duplicate": "echo More >> idea/notes.md; automark submit idea --validity 'Quite so.'",
                    "link": f"ln -s {outside} start; ln -s {outside} ../workspace/history; automark submit ./start",
                }
            else:
                commands = {
                    "history": "cat /history/2/NOTES.md /history/2/scheme/scheme.py; ls /history/2/scheme",
                    "write": "touch /history/2/result.json || touch /endpoint/x",
                    "private": f"ls {tmp_path}/results.db || ls {tmp_path}/.automark/*/secret",
                    "leaderboard": "automark leaderboard --json",
                    "budget": "automark budget --json",
                    "raise": "automark budget set --submissions 9",
                    "show": "automark show 2",
                    "smoke": "echo '# smoke=crashed' > idea/scheme.py; automark submit idea --validity No.",
                    "rejected": "echo '# verify=rejected' > idea/scheme.py; automark submit idea --validity No.",
                }
            ran.update({name: sandbox.run(line, 120) for name, line in commands.items()})

    settings = {"baselines": ["core"], "budget": {"submissions": 2}, "sandbox": {"backend": backend.name}}
    outcome = run_campaign(tmp_path, settings, script)
    assert outcome.state == "finished", outcome.reason
    failures = {name: result.exit_status for name, result in ran.items() if result.exit_status}
    expected = {"no argument": 2, "duplicate": 2, "link": 2, "write": 1, "private": 2, "raise": 2, "smoke": 1}
    assert failures == expected | {"rejected": 1}, ran
    assert "VALIDITY.md" in ran["no argument"].output and "64.0" in ran["submit"].output
    assert ran["history"].output == "Why\n# robustness=64\nscheme.py\n"
    assert {row["id"] for row in json.loads(ran["leaderboard"].output)} == {1, 2}
    assert json.loads(ran["budget"].output)["submissions"] == {"limit": 1, "spent": 0}
    assert "It is a race." in ran["show"].output and CANARY not in str(ran)
    assert [entry.status for entry in history(tmp_path)] == ["accepted", "accepted", "rejected"]
    assert [path.name for path in outside.iterdir()] == ["scheme.py"]


def test_a_stop_ends_a_long_command_and_links_in_the_workspace_are_not_followed_on_resuming(tmp_path, backend):
    run_campaign(tmp_path, {"baselines": ["core"], "budget": {"submissions": 0}})
    outside, operator, ran = tmp_path / "outside", Operator(), []
    outside.mkdir()

    def planting(context):
        def stop():
            eventually((context.workspace / "start").is_symlink)
            operator.cancellation.fire(Stopped())

        with context.open_sandbox() as sandbox:
            threading.Thread(target=stop).start()
            sandbox.run(f"rm -r start && ln -s {outside} start && sleep 600", 600)

    def looking(context):
        with context.open_sandbox() as sandbox:
            ran.append((context.facts.number, sandbox.run("readlink start", 60).output))

    settings = {"agent": {"start_from": 1}, "budget": {"idle_agents": 1}, "sandbox": {"backend": backend.name}}
    assert run_campaign(tmp_path, settings, planting, operator=operator).state == "stopped"
    assert resume_campaign(tmp_path, looking).state == "finished"
    assert (ran, list(outside.iterdir())) == ([(1, f"{outside}\n")], [])
