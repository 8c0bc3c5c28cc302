"""A made-up fleet in Chromium: its odd GPUs and hosts, moving in time, and what people type."""

import datetime
import re
import time
import zoneinfo

import jobs
import pytest
from dashboards import PAST
from playwright.sync_api import expect
from pytest import approx
from servers import Server
from stores import Recording, Series

pytestmark = pytest.mark.reading

HOUR = {"start": PAST, "end": PAST + 3600, "refresh": "off"}


def write_host(path, number):
    """GPU 5 of n17 is the idlest. GPU 1 of n0 is lost half-way, and its GPU 2 gives no load."""

    def load(gpu):
        def at(now):
            is_absent = (number, gpu) == (0, 2) or ((number, gpu) == (0, 1) and now >= PAST + 1800)
            return None if is_absent else 3 if (number, gpu) == (17, 5) else 40 + number + gpu

        return at

    series = [Series("gpu_utilization_ratio", load(gpu), {"gpu": gpu}, 0.01) for gpu in range(8)]
    for gpu in range(8):
        is_lost = (number, gpu) == (0, 1)
        up = lambda now, is_lost=is_lost: int(not is_lost or now < PAST + 1800)  # noqa: E731
        series.append(Series("gpu_up", up, {"gpu": gpu}))
    meta = {"gpus": [{"index": gpu, "name": "Model"} for gpu in range(8)]}
    times = list(range(PAST, PAST + 3600, 60))
    Recording(f"n{number}", series, times, 60, agent={}, meta=meta).write(path)


@pytest.fixture(scope="module")
def server(shared_shell):
    for number in range(32):
        write_host(shared_shell.folder / f"{number}.jvr", number)
    jobs.write(shared_shell.folder / "job.jvr", slurm={"job_id": "7"}, epoch_us=PAST * 10**6)
    server = Server(shared_shell, "--dir", ".")
    server.save(["gpu_utilization_score", "gpu_utilization"])
    yield server
    assert server.stop().said == ""


def range_of(tab):
    return int(tab.state["from"]), int(tab.state["to"])


def test_the_idlest_gpu_leads_to_its_host_where_what_is_amiss_is_marked(tab):
    page = tab.open(view="fleet", **HOUR).page
    expect(page.locator(".jv-tile").first).to_contain_text("33 silent")
    expect(page.locator("tbody tr").first).to_contain_text("Silent since")
    expect(page.locator(".jv-tile").first).to_contain_text("256 GPUs, 1 lost")
    expect(page.locator("tbody tr", has_text="1 of 8 lost").locator("a")).to_have_text(["n0"])
    idlest = page.locator(".jv-idlest span")
    expect(idlest).to_contain_text(["n17 GPU 5: 3%", "n0 GPU 0: 40%"])
    idlest.first.get_by_role("link").click()
    expect(tab.score()).to_have_text("3")
    expect(page.locator(".jv-caveat")).to_have_count(0)
    page.get_by_role("combobox", name="Host").select_option("n0")
    expect(page.locator(".jv-caveat")).to_have_text(
        "The score is of only 7 of 8 GPUs. GPU 1 of n0 was lost for 50% of the time."
    )
    expect(page.locator(".jv-part", has_text="lost").locator("span").first).to_have_text("GPU 1")
    values = tab.card("gpu_utilization").locator(".jv-legend b")
    page.mouse.move(0, 0)
    expect(values).to_have_text(["40%", "stopped", "43%", "44%", "45%", "46%", "47%"])
    expect(page.locator(".jv-controls")).to_contain_text("Silent since")


def test_a_hosts_facts_take_no_line_of_the_toolbar(tab):
    tab.page.set_viewport_size({"width": 1440, "height": 700})
    page = tab.open(host="n1", **HOUR).page
    facts, toolbar = page.locator(".jv-host-facts"), page.locator(".jv-controls")
    expect(facts).to_contain_text("8 \N{MULTIPLICATION SIGN} Model")
    height = toolbar.bounding_box()["height"]
    facts.evaluate("node => node.textContent = node.textContent.repeat(20)")
    assert toolbar.bounding_box()["height"] == height


def test_a_click_on_the_heat_map_opens_its_time_and_a_double_click_only_unzooms(tab):
    page = tab.page
    page.clock.install()
    tab.open(view="fleet", **HOUR)
    heat_map = page.locator(".jv-plot")
    tab.drag(heat_map, 0.2, 0.6)
    expect(page.locator(".jv-stack[aria-busy=false]")).to_have_count(1)
    assert range_of(tab) != (PAST, PAST + 3600)
    # So that the two clicks are no time apart, however slow the machine is.
    page.clock.pause_at(time.time() + 3600)
    page.mouse.down(), page.mouse.up(), page.mouse.down(click_count=2), page.mouse.up(click_count=2)
    page.clock.run_for(2000)
    page.clock.resume()
    assert (tab.state["view"], range_of(tab)) == ("fleet", (PAST, PAST + 3600))
    expect(page.locator(".jv-stack[aria-busy=false]")).to_have_count(1)
    tab.point(heat_map, 0.25)
    page.mouse.down(), page.mouse.up()
    page.wait_for_url(re.compile("gpu="))
    assert [end - PAST for end in range_of(tab)] == approx([450, 1350], abs=10)


def test_a_range_is_kept_in_order_and_out_of_the_future(tab):
    page = tab.open("now-1h", "now-3h", host="n1", refresh="off").page
    expect(tab.card("gpu_utilization_score").locator(".jv-part")).to_have_count(8)
    label = page.locator(".jv-range-menu summary")
    for name in ("Zoom out", "Zoom out", "Later"):
        tab.button(name).click()
    expect(label).to_have_text("Last 8 hours")
    for start, shown in {"now": "Last minute", "1": "Last 3600 days"}.items():
        tab.open(start, "now", view="fleet", refresh="off")
        expect(label).to_have_text(shown)
    tab.button("Zoom out").click()
    assert tab.state["from"] == "now-3600d"

    label.click()
    page.get_by_label("From", exact=True).fill("now")
    page.get_by_label("To", exact=True).fill("now-2h")
    tab.button("Apply").click()
    expect(page.locator(".jv-mistake")).to_have_text("From must be before To.")
    page.get_by_label("From", exact=True).fill("2024-12-30 2:22")
    page.get_by_label("To", exact=True).fill("2025-1-2  3:04:5")
    tab.button("Apply").click()
    zone = zoneinfo.ZoneInfo("Asia/Tokyo")
    ends = (2024, 12, 30, 2, 22), (2025, 1, 2, 3, 4, 5)
    assert range_of(tab) == tuple(datetime.datetime(*end, tzinfo=zone).timestamp() for end in ends)


def test_a_token_may_have_blanks_beside_it_and_a_price_a_comma(tab, server):
    page = tab.page
    page.goto(f"{server.url}/?view=fleet&refresh=off")
    page.get_by_label("Token").fill(f" {server.token} ")
    page.keyboard.press("Enter")
    price = page.get_by_label("Price of a GPU-hour")
    expect(price).to_have_value("2")
    price.fill("2,50")
    price.press("Enter")
    expect(page.locator(".jv-tile").last).to_contain_text("At $2.50 a GPU-hour")
    for refused in ("1,250", "-1", "2 euros"):
        price.fill(refused)
        price.press("Enter")
        assert "such as 2.50" in price.evaluate("input => input.validationMessage")
        assert tab.state["price"] == "2.50"


def test_a_job_without_gpus_shows_their_panels_only_to_an_editor(tab):
    page = tab.open(view="job", job="7", refresh="off").page
    shown = page.locator(".jv-board h2:visible", has_text="GPU")
    expect(tab.card("job_cpu")).to_be_visible()
    expect(shown).to_have_count(0)
    tab.button("Edit").click()
    expect(shown).to_have_count(6)
    tab.button("Add panel").click()
    for word, key in {
        "flame": "profile",
        "vram": "job_gpus_memory",
        "cpu usage": "cpu_utilization",
        "gpu watts": "gpu_power",
    }.items():
        page.get_by_label("Search the library").fill(word)
        expect(page.locator(f".jv-shelves [data-key={key}]")).to_be_visible()
