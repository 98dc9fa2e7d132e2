import re
import signal
import socket
import subprocess
import sys

import pytest
from sqlalchemy import select

from harness.results.rulings import rule
from harness.store import Store
from harness.store.models import Agent, Campaign, Event, Submission
from harness.viewer.address import Address
from harness.viewer.pages import campaigns
from harness.viewer.pages.history import dollars_until
from harness.viewer.rendering import Renderer
from harness.viewer.server import listen
from schemes.errors import BadInput
from tests.harness.store.conftest import postgresql  # noqa: F401
from tests.harness.viewer.example import code, evaluation, small_campaign, submit
from tests.harness.viewer.serving import get, serving


def ranking(url, query=""):
    status, html, _ = get(f"{url}/leaderboard/1{query}")
    assert status == 200
    return [int(id) for id in re.findall(r'<span class="id">#(\d+)</span>', html)]


@pytest.mark.parametrize("host", ["rebound.invalid", "localhost.rebound.invalid", "127.0.0.1.rebound.invalid:80"])
def test_a_foreign_host_header_gets_no_data(shared_url, host):
    for path in ("/", "/submission/3", "/static/base.css"):
        assert get(shared_url + path, headers={"Host": host})[:2] == (400, "Invalid host header")


def test_a_forwarded_port_works_and_pages_carry_their_policy(shared_url):
    status, html, headers = get(shared_url, headers={"Host": "localhost:9000"})
    assert status == 200 and "Campaign 1" in html
    assert "default-src 'none'; script-src 'self';" in headers["Content-Security-Policy"]


def test_the_first_page_does_not_wait_for_a_large_campaign_to_be_read(store, monkeypatch):
    monkeypatch.setattr(campaigns, "_MOST_AWAITED", 1)
    renderer = Renderer(store)
    with store.read() as session:
        with renderer._memory._locks[session.get_one(Campaign, 1).label, "submitted"]:  # As the warm-up holds it.
            early, _ = renderer.page(session, Address())
        late, _ = renderer.page(session, Address())
    assert b"still being read" in early and b"accepted" in early
    assert b"still being read" not in late and b" leads " in late


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
def test_nothing_can_be_written(shared_url, method):
    assert get(f"{shared_url}/submission/3", method=method, data=b"")[0] == 405


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/submission/999", 404, "no submission 999"),
        ("/agent/999", 404, "no agent 999"),
        ("/step/999", 404, "no step 999"),
        ("/history/9", 404, "no campaign 9"),
        ("/leaderbord", 404, "Did you mean"),
        ("/components?component=ladderr", 404, "Did you mean"),
        ("/submission/" + "9" * 30, 400, "bad `id`"),
        ("/leaderboard/1?rates=x", 400, "bad `rates`"),
        ("/history/1?page=0", 400, "bad `page`"),
    ],
)
def test_a_bad_address_is_explained(shared_url, path, status, words):
    answer = get(shared_url + path)
    assert answer[0] == status and words in answer[1]


def test_a_database_with_no_campaign_says_how_to_start_one(tmp_path):
    with Store(tmp_path / "results.db", create=True) as store, serving(store) as url:
        for path in ("/", "/history", "/leaderboard"):
            assert "automark run" in get(url + path)[1]


def test_it_listens_on_loopback_and_names_a_port_in_use():
    with listen(0) as taken:
        host, port = taken.getsockname()
        assert host == "127.0.0.1" and taken.family == socket.AF_INET
        with pytest.raises(BadInput, match=f"port {port}: address already in use"):
            listen(port)


def test_the_command_serves_until_interrupted_and_leaves_the_database_alone(store):
    store.close()
    before = store.file.read_bytes()
    command = [sys.executable, "-m", "harness.cli", "view", "--port", "0", "--db", store.file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as viewer:
        try:
            assert ranking(re.search(r"http://[\d.:]+", viewer.stdout.readline())[0])
            viewer.send_signal(signal.SIGINT)
            assert viewer.communicate(timeout=60) == ("", "")
        finally:
            viewer.kill()
    assert viewer.returncode == 0 and store.file.read_bytes() == before


def test_postgresql_gives_the_same_pages(postgresql):  # noqa: F811
    with Store(postgresql(), create=True) as store:
        small_campaign(store)
        with serving(store) as url:
            assert ranking(url, "?rates=guaranteed") == [2, 3, 1, 5, 6, 7]
            assert get(f"{url}/agent/1?q=HISTORY")[1].count('<li id="step-') == 2
            assert all(get(f"{url}/{path}")[0] == 200 for path in ("", "history/1", "agents/1", "submission/5"))


def test_the_multiplier_switch_changes_the_ranking(shared_url):
    assert ranking(shared_url) == [2, 5, 3, 1, 6, 7]
    # 55 of #5's 90 detections are narrow.
    assert ranking(shared_url, "?rates=guaranteed") == [2, 3, 1, 5, 6, 7]
    assert ranking(shared_url, "?sort=quality") == [7, 3, 1, 5, 6, 2]
    assert ranking(shared_url, "?sort=perplexity&reverse=true") == [2, 6, 5, 1, 3, 7]
    assert "fails sound given a key" in get(f"{shared_url}/leaderboard/1")[1]


def test_pages_follow_new_results_and_rulings(store, url):
    assert ranking(url)[:2] == [2, 5]
    with store.write() as session:
        campaign, agent = session.get(Campaign, 1), session.get(Agent, 3)
        submit(session, campaign, agent, code("new", 9), evaluation(99, 1.0), "evaluating")
    assert 8 not in ranking(url)
    with store.write() as session:
        session.get(Submission, 8).status = "accepted"
    assert ranking(url)[0] == 8 and "#8 (new) leads #5" in get(url)[1]
    with store.write() as session:
        rule(session.get(Submission, 8), "A hidden classifier.")
    assert "#5 (fragile) leads #3" in get(url)[1]
    assert "A hidden classifier." in get(f"{url}/submission/8")[1]


def test_a_result_costs_what_its_line_up_had_spent_by_then(shared_store):
    with shared_store.read() as session:
        assert [dollars_until(session, id) for id in (3, 5, 6, 7)] == [1.0, 3.0, 7.5, 0.25]


def test_a_submission_shows_all_its_evidence(shared_url):
    html = get(f"{shared_url}/submission/5")[1]
    for part in (
        "<strong>ladder</strong>",
        '<span class="t-k">class</span>',
        '<span data-sign="-">-WIDTH = 1',
        "Calibration of the p-values",
        "false positives at α = 0.01",
        "Words kept",
        'class="d6"',
    ):
        assert part in html
    assert "-WIDTH = 3" in get(f"{shared_url}/submission/5?against=3")[1]
    assert "max_width=4" in get(f"{shared_url}/submission/6")[1]


@pytest.mark.parametrize(
    ("words", "steps"),
    [("HISTORY", 2), ("%C3%A9T%C3%89%3A", 1), ("90%25", 1), ("n2", 0), ("%25", 1), ("_", 0), ("/h", 1), ("u00e9", 0)],
)
def test_search_takes_words_literally_in_any_case(shared_url, words, steps):
    assert get(f"{shared_url}/agent/1?q={words}")[1].count('<li id="step-') == steps


def test_every_step_of_a_long_transcript_can_be_reached(store, url):
    with store.write() as session:
        session.add_all(Event(agent_id=3, kind="note", text=f"line {number}.") for number in range(250))
        session.add(Event(agent_id=3, kind="note", text="x" * 600_000 + " the very end"))
        last = session.scalar(select(Event.id).order_by(Event.id.desc()))
    for query in ("", "&q=line"):
        pages = "".join(get(f"{url}/agent/3?page={number}{query}")[1] for number in (1, 2, 3))
        assert re.findall(r"<(?:span|pre)>line (\d+)\.", pages) == [str(n) for n in range(250)]
    assert "line 249." in get(f"{url}/agent/3")[1]  # A working agent opens at its latest steps.
    assert "the very end" in get(f"{url}/agent/3?q=very")[1]
    assert "the very end" in get(f"{url}/step/{last}?page=2")[1]
