"""The flame graph of `jobvitals report` and `flame --format html`, in Chromium."""

import random

import jvr
import pytest
from playwright.sync_api import expect
from test_report import HOSTILE, move_to, show  # noqa: F401

pytestmark = pytest.mark.reading

MAIN = ("main", "src/main.c", "solver", 12, 0x1000)


@pytest.fixture
def report(show):  # noqa: F811
    return show


@pytest.fixture
def page(shell, report):
    native = [
        (1.0, 30, ["solver", MAIN, "load"]),
        (3.0, 10, ["solver", MAIN, ("solve", "solve.c", "", 5, 0), "dot"]),
        (7.0, 60, ["solver", MAIN, ("solve", "solve.c", "", 6, 0), "axpy"]),
    ]
    python = jvr.stacks([(2, 20, ["python3", "plot"])], source=1)
    marks = [jvr.mark(0, "read"), jvr.mark(3, "work")]
    jvr.write_profile(shell.folder / "job.jvr", *jvr.stacks(native), *python, *marks)
    return report()


def expect_frames(page, *names):
    expect(page.locator(".d3-flame-graph-label")).to_have_text(["all", *names])


def test_the_graph_and_its_table_follow_the_charts(page):
    expect_frames(page, "solver", "main", "solve", "load", "axpy", "dot")
    expect(page.locator(".jv-facts")).to_contain_text("1 s of system time")
    key = page.locator(".jv-chart").first.get_attribute("data-key")
    move_to(page, key, 0.5)
    page.mouse.down()
    move_to(page, key, 0.9)
    page.mouse.up()
    expect_frames(page, "solver", "main", "solve", "axpy")
    expect(page.locator(".jv-functions tbody tr").first).to_have_text("axpy100.0%0.6 s100.0%0.6 s")
    page.get_by_role("button", name="read", exact=True).click()
    expect_frames(page, "python3", "plot")  # most of this phase, though not of the run
    page.get_by_label("Stacks").select_option("Native")
    expect_frames(page, "solver", "main", "load")
    expect(page.locator(".jv-facts")).to_contain_text("0.3 s of system time")


def test_search_zoom_lines_and_kinds(page):
    search = page.get_by_role("searchbox")
    search.fill("SOLVE.c")
    expect(page.locator(".jv-found")).to_have_text("70.0% match")
    expect(page.locator("g:has(> rect[fill*=match])")).to_have_attribute("name", "solve")
    page.locator("g[name=solve] rect").click()
    expect_frames(page, "solver", "main", "solve", "axpy", "dot")
    search.fill("(")
    expect(page.locator(".jv-found")).to_have_text("0.0% match")
    expect_frames(page, "solver", "main", "solve", "axpy", "dot")
    page.get_by_label("Split by line").check()
    expect_frames(page, "solver", "main:12", "solve:6", "load", "solve:5", "axpy", "dot")
    page.get_by_label("Stacks").select_option("Python, CPU time")
    expect_frames(page, "python3", "plot")


def test_names_stay_text_in_both_pages(shell, report):
    frame = (HOSTILE, HOSTILE, HOSTILE, 1, 0)
    jvr.write_profile(shell.folder / "job.jvr", *jvr.stacks([(1, 9, [HOSTILE, frame])]))
    page = report()
    alone = shell.run("jobvitals", "flame", "--format", "html", "job.jvr").stdout
    for _ in range(2):
        expect_frames(page, HOSTILE, HOSTILE)
        page.locator("g rect").last.hover()
        expect(page.locator(".jv-details")).to_contain_text(f"{HOSTILE} ({HOSTILE}:1, ")
        assert page.locator("img").count() == 0
        shell.write("out.html", alone)
        page.reload()
    assert page.locator(".jv-chart").count() == 0


def test_a_large_profile_is_reduced_to_fit_and_loses_no_sample(shell, report):
    noise = random.Random(1)
    samples = [
        (step / 10, 1, ["solver", "main", f"part{step % 50}", noise.randbytes(500).hex()])
        for step in range(6000)
    ]
    records = [*jvr.stacks(samples[:3000]), *jvr.stacks(samples[3000:], generation=1)]
    jvr.write_profile(shell.folder / "job.jvr", *records, seconds=600)
    page = report()
    assert (shell.folder / "out.html").stat().st_size < 5e6
    expect(page.locator(".jv-facts")).to_contain_text("6000 samples")
    expect(page.locator("g[name='[rare calls]']")).to_have_count(50)
