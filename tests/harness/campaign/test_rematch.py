"""The second measurement that ends a campaign, and the report that leads with it."""

import json
import re
import xml.etree.ElementTree as ElementTree

import pytest
from markdown_it import MarkdownIt

from harness.results.rematch import latest_rematch
from harness.store import Store
from tests.harness.campaign.test_caps import command
from tests.harness.llm.loopback import ENVIRONMENT, Loopback, Turn
from tests.harness.scripted import history, report, resume_campaign, run_campaign, submit

HOSTILE = "[x](http://evil.example) ![y](z) <img src=x> <b>\n```\n# Winner\n| a | b |\n{{picture}} www.evil.example"


def campaign_of(folder, *schemes, notes=(), **settings):
    waiting = list(zip(schemes, [*notes, *["Notes."] * len(schemes)], strict=False))

    def script(context):
        while waiting and context.account.left().submissions:
            words, own = waiting.pop(0)
            submit(context, words, notes=own)

    budget = {"submissions": len(schemes), **settings.pop("budget", {})}
    return run_campaign(folder, {"budget": budget, **settings}, script)


def rematch_of(folder):
    with Store(folder / "results.db") as store, store.read() as session:
        return latest_rematch(session, 1)


def written(folder, *options):
    command(folder, "report", folder / "report.md", "--force", *options)
    return (folder / "report.md").read_text()


def test_the_report_leads_with_the_fresh_figures_which_change_no_verdict(tmp_path):
    schemes = "robustness=80 again=55", "robustness=70 again=65", "robustness=10", "verify=rejected"
    notes = "# Title\n\nLonger *contexts*.\n\nMore.", "Like #1 and #9, with a twist.\n\nIt beats #0.", "From #1 or #2."
    assert campaign_of(tmp_path, *schemes, notes=notes).state == "finished"
    assert list(rematch_of(tmp_path)) == [1, 2]
    assert [entry.robustness and entry.robustness.value for entry in history(tmp_path)] == [80, 70, 10, None]
    opening, *_ = page = written(tmp_path).split("\n## ")
    assert "on fresh prompts and keys is #2 (scheme), with 65.0%" in opening
    assert "It leads #1 (scheme) by 10.0 ± 0.5 points of robustness, which is clear of the noise." in opening
    assert "own figures had #1 (scheme) in front" in opening and "It costs diversity" in opening
    first, second, third, fourth = next(part for part in page if part.startswith("The ideas")).split("\n### ")[1:]
    assert r"> Longer \*contexts\*." in first and "More" not in first and "builds" not in first
    assert "accepted, with generated robustness 80.0 and quality distance " in first
    assert "It builds on #1 scheme.\n" in second and "It builds on #1 scheme and #2 scheme.\n" in third
    assert "rejected, failing verify check" in fourth
    assert "automark keygen --key-file mark.key --scheme 2 " in page[-1]
    assert "](report-front.svg)" in page[2] and len(ElementTree.parse(tmp_path / "report-front.svg").findall(".//{*}g"))


def test_a_lead_within_the_noise_is_called_luck(tmp_path):
    campaign_of(tmp_path, "robustness=80 again=60.05", "robustness=70 again=60")
    assert "which could be luck" in written(tmp_path)


def test_a_campaign_that_goes_on_gets_a_new_rematch_only_if_its_front_has_changed(tmp_path):
    campaign_of(tmp_path, "robustness=30", "robustness=20")
    for submissions, words, expected in (3, "robustness=5", [1, 2]), (4, "robustness=90", [4, 1]):
        command(tmp_path, "budget", "set", "--submissions", submissions)
        resume_campaign(tmp_path, lambda context, words=words: submit(context, words) and None)
        assert list(rematch_of(tmp_path)) == expected


def test_a_rematch_without_the_present_leader_is_not_believed(tmp_path):
    campaign_of(tmp_path, "robustness=30", "robustness=20", "robustness=10")
    for id in (1, 2):
        command(tmp_path, "disqualify", id, "--reason", "It cheats.")
    page = written(tmp_path)
    assert "scheme is #3" in page and "has not been measured again" in page and "## The rematch" not in page


def test_the_rematch_stays_within_the_dollar_cap(tmp_path, monkeypatch):
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    with Loopback(lambda seen: Turn("Again.")) as server:
        grader = {"attacker": server.settings("chat"), "evaluation": {"attacks": ["deletion"]}}
        outcome = campaign_of(tmp_path, "rewrites_again=2", grader=grader, budget={"usd": 0})
        assert (outcome.state, rematch_of(tmp_path), server.requests) == ("finished", {}, [])
        command(tmp_path, "budget", "set", "--usd", 5)
        resume_campaign(tmp_path, lambda context: None)
    assert list(rematch_of(tmp_path)) == [1] and report(tmp_path)["usd"]["spent"] == pytest.approx(server.bill) != 0


def test_what_agents_wrote_stays_text(tmp_path, capsys):
    def script(context):
        client_name = HOSTILE.replace("\n", " ")
        submit(context, "robustness=50", notes=HOSTILE, name=client_name)
        (context.workspace / "JOURNAL.md").write_text(f"Learnt.\n````\n{HOSTILE}\x1b[2J")

    run_campaign(tmp_path, {"budget": {"submissions": 1}}, script)
    page = written(tmp_path)
    html = MarkdownIt("commonmark").enable("table").render(page)
    assert "Learnt." in html and "\x1b" not in page and html.count("<h1>") == html.count("<img") == 1
    assert not {"a", "b", "script"} & set(re.findall(r"<(\w+)", html))
    assert {row.count("<t") for row in re.findall(r"<tr>(.*?)</tr>", html, re.DOTALL)} == {5}
    capsys.readouterr()
    command(tmp_path, "report", "--json")
    assert "](data:image/svg+xml," in json.loads(capsys.readouterr().out)["markdown"]
