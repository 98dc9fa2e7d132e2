import pytest
from playwright.sync_api import expect

from harness.export.site import write_site
from harness.store.models import Agent
from tests.harness.viewer.example import RECORDED, take_turn

PAGES = ["", "history/2", "leaderboard/2", "compare/2", "agents/2", "agent/4", "submission/8", "components"]
PAGES += ["report/2"]
expect.set_options(timeout=30_000)  # For a busy machine.
PHONE = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def site(shared_store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    write_site(shared_store, folder, lambda *_: None)
    return folder.as_uri()


@pytest.fixture(params=["served", "static"])
def visit(request, page, shared_url, site):
    def go(path):
        file = f"{path.replace('/', '-') or 'index'}.html"
        page.goto(f"{shared_url}/{path}" if request.param == "served" else f"{site}/{file}")

    return go


def ids(page):
    return page.locator(".board .id")


def test_hostile_pages_load_only_our_files_and_fit_a_phone(page, shared_url):
    loaded = set()
    page.on("request", lambda request: loaded.add(request.url))
    page.set_viewport_size(PHONE)
    for path in PAGES:
        page.goto(f"{shared_url}/{path}")
        assert page.locator("main img, [onerror], [onmouseover], .prose a").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], path
    own = {f"{shared_url}/{path}" for path in PAGES}
    assert all(address.startswith(f"{shared_url}/static/") for address in loaded - own)


def test_the_leaderboard_sorts_and_switches(page, visit):
    visit("leaderboard/1")
    page.get_by_role("link", name="Quality", exact=True).click()
    expect(ids(page)).to_have_text(["#7", "#3", "#1", "#5", "#6", "#2"])
    page.get_by_role("link", name="Quality").click()
    expect(ids(page)).to_have_text(["#2", "#6", "#5", "#1", "#3", "#7"])
    visit("leaderboard/1")
    page.get_by_role("link", name="×20").click()
    expect(ids(page)).to_have_text(["#2", "#3", "#1", "#5", "#6", "#7"])
    page.locator(".dot[data-tip^='#3 ']").hover()
    expect(page.locator(".tip")).to_contain_text("Robustness 60.0")


def test_outward_is_better_on_the_radar(page, visit):
    visit("compare/1")
    for picker, id in zip(page.locator("select").all(), ("3", "6", "0", "0"), strict=True):
        picker.select_option(id)
    radii = "shapes => shapes.map(shape => [...shape.points].map(({x, y}) => Math.hypot(x, y)))"
    better, worse = page.locator(".radar .shape").evaluate_all(radii)  # #3 beats #6 on all seven.
    assert len(better) == 7 and all(one > other for one, other in zip(better, worse, strict=True))
    page.reload()
    expect(page.locator(".compared thead a")).to_have_text(["#3", "#6"])


def test_a_transcript_folds_and_is_searched(page, visit):
    visit("agent/1")
    output = page.get_by_text("90% détecté").last
    expect(output).to_be_hidden()
    expect(page.locator(".gutter b")).to_have_text(["$1.00", "$2.00", "$0.50"])
    page.get_by_role("searchbox").fill("DÉTECTÉ")
    page.keyboard.press("Enter")
    expect(page.locator("output")).to_contain_text("1 matching")
    expect(output).to_be_visible()
    expect(page.get_by_text("One more.")).to_be_hidden()


def test_a_component_shows_its_ablation_with_either_unit(page, visit):
    visit("components")
    page.locator(".part", has_text="gamma").first.click()
    expect(page.locator("#picked h2")).to_have_text("gamma")
    page.locator(".part", has_text="copula").click()
    expect(page.locator("#picked .scheme a")).to_have_text(["reference (token)", "copula 0.9 (token)"])
    page.get_by_role("link", name="Lexical", exact=True).click()
    expect(page.locator("#picked .scheme a")).to_have_text(["reference (lexical)", "copula 0.9 (lexical)"])
    gain = RECORDED["ablation"]["variants"][-1]["detail"]["difference"]["rate"]["robustness"]["value"]
    expect(page.locator("#picked td.main").last).to_contain_text(f"{abs(gain):.1f}")


def test_samples_switch_attack_and_the_theme_is_kept(page, shared_url):
    page.goto(f"{shared_url}/submission/3")
    sample = page.locator(".sample").first
    sample.get_by_role("button", name="Substitution").click()
    expect(sample.locator(".facts b:visible")).to_have_text(["Clean", "Substitution"])
    page.locator(".theme").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 20, 23)")


def test_a_running_agent_is_followed_without_disturbing_the_reader(page, store, url):
    page.goto(f"{url}/agent/3")
    page.locator(".transcript summary").click()
    page.get_by_role("searchbox").fill("half a thou")
    with store.write() as session:
        take_turn(session, session.get(Agent, 3), "A new step.", "ls", "")
    expect(page.get_by_text("A new step.")).to_be_visible()
    expect(page.locator(".transcript .output").first).to_be_visible()
    expect(page.get_by_role("searchbox")).to_have_value("half a thou")
    page.goto("about:blank")  # Before the server stops.
