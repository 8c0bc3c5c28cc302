"""Editing dashboards in Chromium."""

import json
import time

import pytest
from agents import Agent
from dashboards import HOSTILE, Dashboard, browsing
from playwright.sync_api import expect
from servers import Server
from services import reserve_port

pytestmark = pytest.mark.reading

SAVED = ["gpu_utilization_score", "cpu_utilization", "from_elsewhere"]
PANELS = f"""
subsets:
  Ours:
    ours:
      type: single_series
      title: {json.dumps(HOSTILE)}
      unit: "<b>"
      metric: node_load1
      description: {json.dumps(HOSTILE)}
    twins:
      type: composite_series
      title: {"W" * 128}
      unit: s
      series: [{{metric: gpu_up, scale: 0.002}}, {{metric: gpu_up, scale: 0.00003}}]
"""


@pytest.fixture(scope="module")
def flags(shared_shell):
    agent = Agent(shared_shell, env=shared_shell.fake_gpus("g"))
    agent.wait_for_samples(8)
    agent.wait_for(
        lambda: any(r["metric"] == "gpu_up" for r in shared_shell.series(*agent.files()))
    )
    agent.stop()
    shared_shell.write("config/panels.yaml", PANELS)
    return ("--dir", "store", "--config", "config", "--dashboards", "saved")


@pytest.fixture(scope="module")
def server(shared_shell, flags):
    return Server(shared_shell, *flags)


@pytest.fixture
def tab(browser, server):
    assert server.save(SAVED).status == 200
    with browsing(browser) as context:
        tab = Dashboard(context.new_page(), server).open()
        tab.button("Edit").click()
        yield tab


def save(tab):
    tab.button("Save dashboard").click()
    expect(tab.button("Edit")).to_be_enabled()
    return tab.server.get("dashboards/host")["panels"]


def test_panels_are_found_added_moved_removed_and_saved(tab):
    page = tab.page
    expect(tab.card("from_elsewhere")).to_contain_text("Not in this library")
    tab.button("Add panel").click()
    search, found = page.get_by_label("Search the library"), page.locator(".jv-shelves button")
    assert found.count() > 120
    search.fill("no such words")
    expect(found).to_have_count(0)
    search.fill("MODE cpu time")
    search.press("Enter")
    search.fill("onerror")
    expect(found).to_contain_text([HOSTILE])
    found.click()
    tab.button("Done").click()
    expect(tab.card("ours").locator("h2")).to_have_text(HOSTILE)
    expect(tab.card("cpu_modes").locator(".jv-legend")).to_contain_text("Kernel")

    tab.button("Remove CPU Utilization").click()
    tab.card("ours").locator(".jv-grip button").focus()
    page.keyboard.press("ArrowUp")
    page.keyboard.press("ArrowLeft")
    tab.expect_panels(["gpu_utilization_score", "ours", "from_elsewhere", "cpu_modes"])
    tab.button("Move GPU Utilization later").click()
    tab.card("cpu_modes").locator(".jv-grip").drag_to(tab.card("ours"))
    edited = ["cpu_modes", "ours", "gpu_utilization_score", "from_elsewhere"]
    tab.button("Refresh now").click()
    tab.expect_panels(edited)
    assert tab.server.get("dashboards/host")["panels"] == SAVED
    assert save(tab) == edited
    expect(tab.button("Remove GPU Utilization")).to_be_hidden()

    page.reload()
    tab.expect_panels(edited)


def test_an_edit_outlasts_a_restart_of_the_server_and_so_does_what_was_saved(
    shared_shell, flags, browser
):
    holder = reserve_port()
    first = Server(shared_shell, *flags, listen=holder.getsockname()[1])
    first.save(["load", "twins"])
    with browsing(browser) as context:
        tab = Dashboard(context.new_page(), first).open(
            "now-1h", int(time.time()) + 60, refresh="off", gpu=0
        )
        keys = tab.card("twins").locator(".jv-legend button")
        expect(keys).to_have_text(["gpu_up2 ms", "gpu_up (2)30 µs"])
        assert tab.card("twins").locator(".jv-card-head").bounding_box()["height"] < 50
        expect(tab.button("0")).to_have_attribute("aria-pressed", "true")
        tab.button("Edit").click()
        tab.button("Remove Load Average").click()
        tab.server = Server(shared_shell, *flags, listen=first.stop().port)
        holder.close()
        assert tab.server.get("dashboards/host")["panels"] == ["load", "twins"]
        tab.button("Save dashboard").click()
        tab.page.get_by_label("Token").fill(first.token)
        tab.page.keyboard.press("Enter")
        expect(tab.button("Edit")).to_be_enabled()
        assert tab.server.get("dashboards/host")["panels"] == ["twins"]


def test_a_concurrent_edit_is_refused_and_not_lost(tab):
    for choice, result in {
        "Combine both": ["from_elsewhere", "cpu_modes"],
        "Replace theirs": ["gpu_utilization_score", "from_elsewhere"],
        "Discard mine": ["cpu_utilization", "from_elsewhere", "cpu_modes"],
    }.items():
        tab.button("Remove CPU Utilization").click()
        theirs = tab.server.save(["cpu_utilization", "from_elsewhere", "cpu_modes"]).json
        with tab.page.expect_response("**/api/panels/*"):
            tab.button("Refresh now").click()
        tab.button("Save dashboard").click()
        expect(tab.page.get_by_role("alert")).to_contain_text(
            "someone else has added CPU Time by Mode and removed GPU Utilization"
        )
        tab.expect_panels(["gpu_utilization_score", "from_elsewhere"])
        assert tab.server.get("dashboards/host") == theirs
        tab.button(choice).click()
        if choice == "Combine both":
            tab.button("Save dashboard").click()
        expect(tab.button("Edit")).to_be_enabled()
        tab.expect_panels(result)
        assert tab.server.get("dashboards/host")["panels"] == result

        tab.server.save(SAVED)
        tab.button("Refresh now").click()
        tab.expect_panels(SAVED)
        tab.button("Edit").click()


def test_an_edit_goes_when_it_is_cancelled_but_not_when_saving_fails(shared_shell, tab):
    tab.button("Use the default").click()
    tab.expect_panels(tab.server.get("dashboards/host")["default_panels"])
    tab.button("Cancel").click()
    tab.expect_panels(SAVED)
    tab.button("Edit").click()
    file = shared_shell.folder / "saved/host.json"
    good = file.read_text()
    file.write_text('{"format": 9}')
    tab.button("Remove CPU Utilization").click()
    tab.button("Save dashboard").click()
    expect(tab.page.get_by_role("alert")).to_contain_text("from a newer jobvitals")
    file.write_text(good)
    assert save(tab) == ["gpu_utilization_score", "from_elsewhere"]


def test_combining_keeps_the_order_of_whoever_changed_it(tab):
    score, cpu, other = SAVED
    tab.button("Remove GPU Utilization").click()
    tab.server.save([other, "load", score, cpu])
    tab.button("Save dashboard").click()
    tab.button("Combine both").click()
    tab.expect_panels([other, "load", cpu])

    tab.button("Move CPU Utilization earlier").click()
    tab.server.save(["cpu_modes", other, "load", score, cpu])
    tab.button("Save dashboard").click()
    tab.button("Combine both").click()
    assert save(tab) == ["cpu_modes", other, cpu, "load"]


@pytest.mark.parametrize("begins_anew", [False, True])
def test_a_save_whose_reply_was_lost_is_not_taken_for_someone_elses(tab, begins_anew):
    def lose_reply(route):
        if route.request.method != "PUT":
            return route.continue_()
        assert tab.server.save(route.request.post_data_json["panels"]).status == 200
        return route.abort()

    tab.page.get_by_label("Refresh every").select_option("off")
    tab.page.route("**/api/dashboards/host", lose_reply)
    tab.button("Remove CPU Utilization").click()
    tab.button("Save dashboard").click()
    expect(tab.page.get_by_role("alert")).to_contain_text("It may not be saved")
    tab.page.unroute_all(behavior="wait")
    if begins_anew:
        tab.button("Cancel").click()
        tab.button("Edit").click()
        tab.button("Remove CPU Utilization").click()
    tab.button("Remove GPU Utilization").click()
    assert save(tab) == ["from_elsewhere"]
