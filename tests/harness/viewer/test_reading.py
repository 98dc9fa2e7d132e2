"""What a reviewer is told, and that they keep their place."""

import json
import re
import shutil
from html.parser import HTMLParser
from urllib.parse import urljoin, urlsplit

import pytest
from playwright.sync_api import expect

from harness.export.site import write_site
from harness.results.confirmation import record
from harness.results.rulings import rule
from harness.store import Store
from harness.store.models import Agent, Campaign, Charge, Event, Submission
from harness.viewer.samples import _reply
from harness.viewer.transcript import readable
from tests.harness.ablation import test_ablation as ablation
from tests.harness.viewer.example import code, evaluation, pay, start_campaign, submit, take_turn
from tests.harness.viewer.serving import get

expect.set_options(timeout=30_000)


def text_of(url):
    return " ".join(re.sub(r"<[^>]*>", "", get(url)[1]).split())


class Links(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.targets, self.ids = set(), set()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.ids.add(attributes.get("id"))
        self.targets |= {attributes.get("href") or attributes.get("action")} - {None} if tag in ("a", "form") else set()


@pytest.mark.parametrize("static", [False, True])
def test_every_link_and_anchor_leads_somewhere(store, url, tmp_path, static):
    if static:
        (tmp_path / "site").mkdir()
        write_site(store, tmp_path / "site", lambda *_: None)
    pages, waiting = {}, ["/index.html" if static else "/", *(["/agent/1?q=true"] * (not static))]
    while waiting:
        address, _, anchor = waiting.pop().partition("#")
        # Sorting and choosing a component multiply the pages, and add no other kind of link.
        kind = re.sub(r"(sort|component)=[\w-]+", "", address)
        if kind not in pages:
            status, html = (200, (tmp_path / f"site{address}").read_text()) if static else get(url + address)[:2]
            assert status == 200, address
            pages[kind] = Links(html)
            assert not any(urlsplit(target).netloc for target in pages[kind].targets)
            waiting += (urljoin(address, target) for target in pages[kind].targets)
        assert not anchor or anchor in pages[kind].ids, (address, anchor)
    assert len(pages) > 30


def test_each_page_opens_with_its_conclusion(shared_url):
    lead = r"#5 \(fragile\) leads #3 \(steady\) by 30.0 ± 1\d.\d points of robustness, which is clear of the noise."
    assert re.search(lead, text_of(f"{shared_url}/leaderboard/1")) and re.search(lead, text_of(shared_url))
    assert "It is valid, with 60.0% robustness" in text_of(f"{shared_url}/submission/3")
    rejected = text_of(f"{shared_url}/submission/4")
    assert re.search(r"with \d+ of 200 keys it flags too much .* \d+ such keys are allowed\. A multiplier of", rejected)
    assert re.search(r"no violation was found\. fail Sound given a key", rejected)


def test_figures_keep_their_meaning(store, url):
    with store.write() as session:
        rule(session.get(Submission, 6), "A lucky key.")
        session.get(Charge, pay(session, session.get(Agent, 3), 5.0)).state = "open"
    record(store, 3, "other", "held-out", evaluation(3, 4.0), 1)
    home = text_of(url)
    assert "3 accepted, 1 disqualified, 1 rejected" in home and "$7.75 of $600.00 $5.00 more is held" in home
    assert "$0.25and $5.00 held" in text_of(f"{url}/agent/3")
    assert "disqualified: A lucky key." in text_of(f"{url}/leaderboard/1")
    assert "It did not hold up: robustness fell from 60% in its campaign to 3%." in text_of(f"{url}/submission/3")
    assert "/submission/5?rates=guaranteed" in get(f"{url}/leaderboard/1?rates=guaranteed")[1]
    assert "with 35.0% robustness" in text_of(f"{url}/submission/5?rates=guaranteed")


def test_mistyped_ids_are_named_on_the_page(shared_url):
    assert "There is no submission 3x" in text_of(f"{shared_url}/submission/5?against=3x")
    page = text_of(f"{shared_url}/compare/1?ids=3,99,5,")
    assert "no measured submission 99" in page and "Robustness +30.0" in page and "-WIDTH = 3 +WIDTH = 2" in page


def test_a_replaced_database_is_read_anew(store, url, tmp_path):
    assert "fragile" in text_of(f"{url}/leaderboard/1")
    with Store(tmp_path / "other.db", create=True) as other, other.write() as session:
        submit(session, start_campaign(session, label="other"), None, code("newcomer"), evaluation(40, 6.0))
    shutil.move(tmp_path / "other.db", store.file)
    assert "#1 (newcomer) is the only scheme" in text_of(f"{url}/leaderboard/1")


def test_a_sample_is_coloured_by_its_evidence_and_shows_its_side_of_alpha():
    def reply(p_value):
        return _reply({"tokens": ["a"] * 90, "token_evidence": [0.2, 1, 2] * 30, "p_value": p_value}, 0.01, 1)

    assert {shade for *_, shade in reply(1.0).pieces} == {0} and max(shade for *_, shade in reply(1e-30).pieces) == 6
    assert [(own.p_value, own.detected) for own in map(reply, (0.010016, 0.0099997, 0.01))] == [
        *(("0.01002", False), ("0.0099997", True), ("0.01", False))
    ]


def test_a_programs_tool_call_reads_as_a_command():
    assert readable('Bash {"command":"ls\\npwd","timeout":5}') == "ls\npwd\n# Bash\ntimeout: 5"
    assert readable('echo {"broken') == 'echo {"broken'


def test_a_found_command_has_its_cost_and_output(shared_url):
    page = text_of(f"{shared_url}/agent/1?q=fragile.py+")
    assert "90% détecté" in page and "1 matching" in page
    assert "/agent/1?page=1#step-5" in get(f"{shared_url}/submission/5")[1]


def test_an_open_transcript_keeps_its_place_past_step_100_and_the_agents_end(page, store, url):
    with store.write() as session:
        session.add_all(Event(agent_id=3, kind="note", text=f"line {number}.") for number in range(95))
    page.goto(f"{url}/agent/3")
    with store.write() as session:  # Steps 99 to 104, of which the 100th is a command.
        for word in ("first", "second"):
            take_turn(session, session.get(Agent, 3), "Then.", f"echo {word}", f"{word} output")
    expect(page.get_by_text("Page 1 of 2").first).to_be_visible()
    expect(page.get_by_text("first output")).to_have_count(1)
    page.get_by_role("link", name="Next →").first.click()
    with store.write() as session:
        session.get(Agent, 3).ending = "finished"
    expect(page.locator("h1 .badge")).to_have_text("finished")
    expect(page.get_by_text("Page 2 of 2").first).to_be_visible()
    page.goto("about:blank")


def test_open_pages_follow_a_campaign_and_keep_their_choices(page, store, url):
    page.goto(f"{url}/compare")
    expect(page).to_have_url(f"{url}/compare/1?ids=5,7,1")
    with store.write() as session:
        submit(session, session.get(Campaign, 1), session.get(Agent, 3), code("best", 9), evaluation(99, 0.5))
    expect(page.locator("select").first).to_contain_text("#8 best")
    expect(page.locator(".compared thead a")).to_have_text(["#5", "#7", "#1"])
    page.locator("select").nth(1).select_option("8")
    expect(page.get_by_role("heading", name="from #5 to #8")).to_be_visible()
    page.goto(f"{url}/leaderboard/1")
    page.evaluate(
        "for (const name of ['sort=quality', 'guaranteed']) document.querySelector(`a[href*='${name}']`).click()"
    )
    expect(page).to_have_url(f"{url}/leaderboard/1?rates=guaranteed&sort=quality")
    page.go_back()
    expect(page.locator(".switch [aria-current]")).to_have_text("As submitted")
    page.goto("about:blank")


def test_the_menu_stays_with_its_campaign(shared_url):
    assert 'href="/components?campaign=1"' in get(f"{shared_url}/leaderboard/1")[1]
    page = get(f"{shared_url}/components?campaign=1&component=ladder")[1]
    assert 'href="/leaderboard/1"' in page and 'href="/submission/6"' in page


def test_components_show_the_shipped_ablation_until_one_has_really_run(page, url, store, tmp_path):
    page.goto(f"{url}/components?component=gaussian")
    expect(page.locator("main")).to_contain_text("comes with automark")
    expect(page.locator("#picked .scheme").last).to_contain_text("gaussian detector")

    found = json.loads(
        ablation.automark("ablate", ablation.written(tmp_path, ablation.TINY), "--db", store.file, "--json")
    )
    (variant,) = (own for own in found["studies"][0]["variants"] if own["name"] == "gaussian (token)")
    page.reload()
    expect(page.locator("#picked .scheme a")).to_have_text(["reference (token)", "gaussian (token)"])
    gain = variant["difference"]["rate"]["robustness"]["value"]
    expect(page.locator("#picked td.main").last).to_contain_text(f"{abs(gain):.1f}")
