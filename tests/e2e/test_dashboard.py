"""The dashboards in Chromium, on the recordings of real agents."""

import datetime
import re
import zoneinfo

import jobs
import pytest
from agents import Agent
from dashboards import HOSTILE, PAST, Dashboard, browsing, record_cluster
from playwright.sync_api import expect
from pytest import approx
from servers import TOKEN, Server

pytestmark = pytest.mark.reading

WHOLE_PAST = {"host": "past", "start": PAST, "end": PAST + 600}
CHARTS = [
    *("GPU Utilization", "GPU SM Activity", "CPU Utilization", "Memory Bandwidth"),
    *("L2 Cache Hit Ratio", "L3 Cache Hit Ratio", "Network Bandwidth", "Storage Bandwidth"),
]
COLOURED_PIXELS = """canvas => {
    const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const isBlue = (red, at) => at % 4 == 0 && data[at + 3] > 200 && data[at + 2] - red > 35;
    return data.filter(isBlue).length;
}"""


@pytest.fixture(scope="module")
def job(shared_shell):
    return record_cluster(shared_shell)


@pytest.fixture(scope="module")
def server(shared_shell, job):
    server = Server(shared_shell, "--dir", "store")
    yield server
    assert server.stop().said == ""


def stamp(time):
    return f"{datetime.datetime.fromtimestamp(time, zoneinfo.ZoneInfo('Asia/Tokyo')):%F %T}"


def frames(tab):
    return tab.card("profile").locator(".d3-flame-graph-label")


def test_the_host_view_follows_the_chosen_host_and_gpus(tab):
    page = tab.open(host="gpu-a").page
    titles = [*CHARTS[:2], *CHARTS, "Profile"]
    expect(page.locator(".jv-card h2")).to_have_text(titles)
    tab.expect_score(host="gpu-a")
    expect(tab.card("gpu_sm_activity_score").locator(".jv-part b")).to_have_text(
        ["5", "10", "15", "20"]
    )
    keys = tab.card("gpu_utilization").locator(".jv-legend button")
    expect(keys).to_have_text([f"GPU {n}{n + 1}0%" for n in range(4)])
    assert tab.card("cpu_utilization").locator("canvas").evaluate(COLOURED_PIXELS) > 0

    tab.button("1").click()
    tab.button("3").click()
    tab.expect_score(host="gpu-a", gpu=[1, 3])
    expect(keys).to_have_count(2)
    expect(tab.card("gpu_utilization_score").locator(".jv-part b")).to_have_text(["20", "40"])
    assert tab.state == {"host": "gpu-a", "gpu": "1,3"}

    hosts = page.get_by_role("combobox", name="Host")
    hosts.select_option("gpu-b")
    tab.expect_score(host="gpu-b")
    expect(tab.card("gpu_sm_activity")).to_contain_text("No permission")
    hosts.select_option("plain")
    expect(tab.card("gpu_utilization")).to_contain_text("No such hardware")
    hosts.select_option(HOSTILE)
    expect(tab.score()).to_have_text("10")
    for _ in range(3):
        page.go_back()
    tab.expect_score(host="gpu-a", gpu=[1, 3])
    expect(hosts).to_have_value("gpu-a")
    expect(tab.button("3")).to_have_attribute("aria-pressed", "true")


def test_dragging_zooms_every_panel_the_scores_and_the_flame_graph(tab):
    page = tab.open(**WHOLE_PAST, refresh="off").page
    expect(tab.score()).to_have_text("50")
    expect(frames(tab)).to_have_text(["all", "solver", "solve", "load", HOSTILE])
    asked = []
    page.on("request", lambda sent: "/panels/" in sent.url and asked.append(sent.url))
    tab.drag(tab.card("gpu_utilization"), 0.6, 0.9)
    expect(tab.score()).to_have_text("80")
    expect(frames(tab)).to_have_text(["all", "solver", "solve", HOSTILE])
    zoomed = tab.state
    assert [int(zoomed[end]) - PAST for end in ("from", "to")] == approx([360, 540], abs=4)
    assert len({url.split("?")[0] for url in asked}) == 11
    assert all(f"from={zoomed['from']}&to={zoomed['to']}" in url for url in asked)
    page.go_back()
    expect(tab.score()).to_have_text("50")

    chart = tab.card("gpu_utilization")
    tab.point(chart, 0.25)
    expect(chart.locator(".jv-tip")).to_have_text(re.compile(f"{stamp(PAST + 150)[:-3]}.*20%"))
    chart.locator(".jv-plot").focus()
    for key in ("Home", "+", "Home", "+"):
        tab.page.keyboard.press(key)
    expect(tab.score()).to_have_text("20")
    chart.locator(".u-over").dblclick()
    expect(tab.score()).to_have_text("50")

    expect(frames(tab)).to_have_count(5)
    tab.card("profile").locator("g[name=load]").click()
    expect(frames(tab)).to_have_text(["all", "solver", "load"])
    graph = tab.card("profile").locator(".d3-flame-graph").element_handle()
    tab.button("Zoom out").click()
    graph.wait_for_element_state("hidden")
    expect(frames(tab)).to_have_text(["all", "solver", "load"])


def test_jobs_are_sorted_by_waste_and_lead_to_their_pages(tab, job):
    page = tab.open(view="jobs").page
    links = page.locator("tbody a")
    expect(links).to_have_text([re.compile("img"), job])
    page.get_by_role("link", name=job).click()
    expect(page.locator("h1")).to_have_text(f"Job {job}")
    tab.expect_score(job=job)
    expect(tab.card("job_memory").locator("canvas")).to_be_visible()
    page.get_by_role("link", name="All jobs").click()
    links.first.click()
    expect(page.locator(".jv-findings")).to_contain_text("The GPU waited for the rest")
    expect(page.locator(".jv-job-head")).to_contain_text(HOSTILE)
    expect(tab.card("job_cpu").locator(".jv-legend b").first).to_have_text(re.compile(r"^1\b"))
    expect(frames(tab)).to_contain_text(["solve"])

    tab.page.locator(".jv-findings button").first.click()
    tab.page.wait_for_url(re.compile("from="))
    assert PAST <= int(tab.state["from"]) < int(tab.state["to"]) <= PAST + 601
    tab.page.get_by_role("link", name="past").click()
    expect(tab.page.get_by_role("combobox", name="Host")).to_have_value("past")


def test_a_requeued_jobs_finding_shows_its_last_attempt(shell, browser):
    for count, (cores, status) in enumerate([(3.6, 1), (0.1, 0)]):
        jobs.write(
            shell.folder / f"{count}.jvr",
            cores=cores,
            slurm={"job_id": "7", "restart_count": count},
            epoch_us=(PAST + 600 * count) * 10**6,
            end={"exit_code": status},
        )
    server = Server(shell, "--dir", ".")
    with browsing(browser) as context:
        tab = Dashboard(context.new_page(), server).open(view="job", job="7")
        expect(tab.page.locator(".jv-job-head")).to_contain_text("2 attempts")
        expect(tab.page.locator(".jv-job-head .jv-pill")).to_have_text("Completed")
        tab.page.locator(".jv-findings button").first.click()
        tab.page.wait_for_url(re.compile("from="))
        assert (int(tab.state["from"]), int(tab.state["to"])) == (PAST + 600, PAST + 660)
    assert server.stop().said == ""


def test_the_fleet_has_costs_a_heat_map_and_a_table(tab):
    page = tab.open(view="fleet", start=PAST, end=PAST + 600).page
    tiles = page.locator(".jv-tile strong")
    expect(tiles).to_have_text(["5", "50%", "0.083", "$0.17"])
    page.get_by_label("Price of a GPU-hour").fill("120")
    page.keyboard.press("Enter")
    expect(tiles.last).to_have_text("$10.00")
    assert tab.state["price"] == "120"
    tab.drag(page.locator("main"), 0.55, 0.95)
    expect(tiles.nth(1)).to_have_text("80%")

    # The agents' data is in the middle of this range.
    [recorded] = [
        host["last"] for host in tab.server.get("hosts")["hosts"] if host["host"] == "gpu-a"
    ]
    page = tab.open(view="fleet", start=recorded - 1800, end=recorded + 1800).page
    heat_map = page.locator(".jv-plot")
    tab.button("GPU use").click()
    hosts = page.locator("tbody a")
    expect(hosts).to_have_text(["gpu-a", "gpu-b", HOSTILE, "past", "plain"])
    page.get_by_label("Search hosts").fill("gpu-")
    page.reload()
    expect(hosts).to_have_text(["gpu-a", "gpu-b"])
    assert heat_map.locator("canvas").evaluate(COLOURED_PIXELS) > 0
    tab.point(heat_map, 0.5, 4.5 / 7)
    expect(page.locator(".jv-tip")).to_contain_text("gpu-a GPU 3")
    page.mouse.down()
    page.mouse.up()
    expect(tab.score()).to_have_text("40")


def test_an_empty_heat_map_says_why(tab):
    page = tab.open(view="fleet", start=PAST - 600, end=PAST - 300).page
    expect(page.locator(".jv-blank")).to_contain_text("nothing was recorded then")


def test_the_same_pages_work_on_clickhouse(shared_shell, browser, job, old_clickhouse):
    database = old_clickhouse.database()
    database.push(shared_shell, *(shared_shell.folder / "store").rglob("*.jvr"))
    server = Server(shared_shell, *database.flags, "--dashboards", "few")
    server.save(["gpu_utilization_score", "gpu_sm_activity", "profile"])
    server.save(["job_cpu", "profile"], name="job")
    with browsing(browser) as context:
        tab = Dashboard(context.new_page(), server)
        page = tab.open(host="gpu-b", gpu=1).page
        expect(tab.score()).to_have_text("20")
        expect(tab.card("gpu_sm_activity")).to_contain_text("No permission")
        page.get_by_role("link", name="Fleet").click()
        expect(page.locator("tbody tr").filter(has_text=HOSTILE)).to_contain_text("10%")
        page.get_by_role("link", name="Jobs").click()
        expect(page.locator("tbody a")).to_have_text([re.compile("img"), job])
        page.get_by_role("link", name="img").click()
        expect(page.locator(".jv-findings")).to_contain_text("The GPU waited for the rest")
        expect(frames(tab)).to_have_count(5)
        tab.drag(tab.card("job_cpu"), 0.05, 0.4)
        expect(frames(tab)).to_have_text(["all", "solver", "load"])
    assert server.stop().said == ""


def test_an_agents_stacks_are_the_hosts_flame_graph(tab, server):
    if (server.get("panels/profile", host="plain")["empty"] or {}).get("cause") == "no_permission":
        pytest.skip("sampling a whole node's stacks needs root, and perf events")
    tab.open(host="plain").page.get_by_label("Search functions and files").fill("burn")
    expect(tab.card("profile").locator(".jv-found")).to_have_text(re.compile(r"[1-9].*% match"))


def test_ranges_are_relative_or_absolute_in_the_browsers_time(tab):
    page = tab.open(host="past").page
    picker = page.locator(".jv-range-menu summary")
    expect(picker).to_contain_text(stamp(PAST))
    picker.click()
    tab.button("Last 5 minutes").click()
    expect(tab.card("gpu_utilization")).to_contain_text("No data in this range")
    assert tab.state == {"host": "past", "from": "now-5m", "to": "now"}
    tab.button("Show it").click()
    expect(tab.score()).to_have_text("50")

    picker.click()
    page.get_by_label("From", exact=True).fill("2026-02-30")
    tab.button("Apply").click()
    expect(page.locator(".jv-mistake")).to_contain_text("Write From as")
    page.get_by_label("From", exact=True).fill(stamp(PAST))
    page.get_by_label("To", exact=True).fill(stamp(PAST + 300))
    tab.button("Apply").click()
    expect(tab.score()).to_have_text("20")
    tab.button("Later").click()
    expect(tab.score()).to_have_text("50")
    assert (tab.state["from"], tab.state["to"]) == (str(PAST + 150), str(PAST + 450))


def test_refreshing_brings_new_data_and_keeps_what_the_user_picked(shell, browser):
    shell.run("mkdir", "live")
    server = Server(shell, "--dir", "live")
    with browsing(browser) as context:
        tab = Dashboard(context.new_page(), server).open(start="now-1m", end="now")
        expect(tab.page.locator("main")).to_contain_text("Nothing is recorded yet")
        tab.page.get_by_role("combobox", name="Refresh every").select_option("1s")
        Agent(shell, host="new", store="live", env=shell.fake_gpus("gg"))
        expect(tab.card("gpu_utilization_score").locator(".jv-part b")).to_have_text(["10", "20"])
        assert tab.state == {"host": "new", "from": "now-1m", "to": "now", "refresh": "1s"}
        keys = tab.card("gpu_utilization").locator(".jv-legend button")
        expect(keys).to_have_count(2)
        keys.last.click()
        updated = tab.page.locator(".jv-updated")
        expect(updated).not_to_have_text(updated.inner_text())
        expect(keys.first).to_have_attribute("aria-pressed", "false")
        expect(keys.last).to_be_focused()


def test_a_late_reply_never_replaces_a_newer_one(tab):
    page, held = tab.open(host="past").page, []
    # The reply then still arrives, as one does that is already under way.
    page.evaluate("() => { const ask = fetch; fetch = (url, o) => ask(url, {...o, signal: null}) }")
    page.route(re.compile("gpu_utilization_score.*host=gpu-b"), lambda route: held.append(route))
    hosts = page.get_by_role("combobox", name="Host")
    hosts.select_option("gpu-b")
    expect(tab.card("gpu_sm_activity")).to_contain_text("No permission")
    expect(tab.card("gpu_utilization_score")).to_have_attribute("aria-busy", "true")
    hosts.select_option("gpu-a")
    tab.expect_score(host="gpu-a")
    with page.expect_request_finished(lambda sent: "host=gpu-b" in sent.url):
        held[0].continue_()
    page.evaluate("fetch('start.js').then(reply => reply.text())")
    assert tab.card("gpu_utilization_score").locator(".jv-part").count() == 4


def test_errors_are_shown_and_pass(tab):
    page = tab.open(host="gpu-a").page
    page.route("**/panels/cpu_*", lambda route: route.fulfill(status=502, json={"error": HOSTILE}))
    tab.button("Refresh now").click()
    expect(tab.card("cpu_utilization").get_by_role("alert")).to_contain_text(HOSTILE)
    tab.expect_score(host="gpu-a")
    page.route("**/api/**", lambda route: route.abort())
    tab.button("Refresh now").click()
    expect(page.locator(".jv-notice")).to_contain_text("out of date. The server does not answer")
    page.get_by_role("combobox", name="Host").select_option("gpu-b")
    expect(tab.score()).to_be_hidden()
    page.unroute_all()
    tab.button("Try again").click()
    tab.expect_score(host="gpu-b")
    expect(page.locator("main").get_by_role("alert")).to_have_count(0)
    page.goto(f"{tab.server.url}/?view=job&job=<b>7")
    expect(page.get_by_role("alert")).to_contain_text('There is no job "<b>7"')


def test_signing_in_keeps_the_link_and_leaves_no_token_behind(tab, server):
    page = tab.page
    page.goto(f"{server.url}/?host=gpu-a&gpu=3")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(tab.score()).to_have_text("40")
    assert page.url == f"{server.url}/?host=gpu-a&gpu=3"
    assert TOKEN not in page.evaluate("JSON.stringify(localStorage) + document.cookie")
    page.get_by_role("combobox", name="Theme").select_option("Dark")
    page.reload()
    expect(tab.score()).to_have_text("40")
    expect(page.locator("body")).to_have_class(re.compile("jv-dark"))
    page.context.clear_cookies()
    tab.button("Refresh now").click()
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("That token is wrong")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Token")).to_have_count(0)
    expect(tab.score()).to_have_text("40")


def test_no_view_is_wider_than_a_phone(tab):
    page = tab.page
    page.set_viewport_size({"width": 390, "height": 800})
    tab.open(view="fleet")
    for name, shown in (
        ("Host", ".jv-legend"),
        ("Jobs", "tbody"),
        ("img", "h1"),
        ("Fleet", "tbody"),
    ):
        page.get_by_role("link", name=name).click()
        expect(page.locator(shown).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 390, name
