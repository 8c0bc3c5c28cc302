"""The widgets and the live meter, in real JupyterLab in Chromium; and the example notebook."""

import json
import os
import re
import secrets
import shutil

import pytest
from conftest import BUILD, PATIENCE_SECONDS, REPOSITORY, wait_for
from playwright.sync_api import expect
from wrappers import write_notebook

pytestmark = pytest.mark.lengthy

HOSTILE = "# <img src=x onerror=alert(1)>"


class Lab:
    def __init__(self, page):
        self.page = page

    def run(self, number):
        cell = self.page.locator(".jp-CodeCell").nth(number)
        cell.locator(".cm-content").click()
        self.page.keyboard.press("Control+Enter")
        return cell

    def finish(self, number):
        cell = self.run(number)
        expect(cell.locator(".jp-InputPrompt")).to_have_text(re.compile(r"\[\d+\]"))
        return cell

    def command(self, name):
        self.page.evaluate("name => jupyterapp.commands.execute(name)", name)

    def photograph(self, part, name):
        (BUILD / "screenshots").mkdir(exist_ok=True)
        # A screenshot of the part itself would wait until it stands still.
        clip = None if part is self.page else part.bounding_box()
        self.page.screenshot(path=BUILD / f"screenshots/{name}.png", clip=clip)


@pytest.fixture
def lab(python, browser):
    shell, token = python.shell, secrets.token_hex()
    context = browser.new_context(viewport={"width": 1300, "height": 2400})
    trouble = []

    def open_notebook(*sources, kernel="python3", title="Python 3", **options):
        write_notebook(shell, kernel, *sources, title=title)
        settings = ".jupyter/lab/user-settings/@jupyterlab/apputils-extension"
        quiet = json.dumps({"fetchNews": "false"})
        shell.bash(
            f"mkdir -p {settings}; cat >{settings}/notification.jupyterlab-settings", input=quiet
        )
        flags = [
            "--no-browser",
            "--allow-root",
            "--ip=127.0.0.1",
            "--port=0",
            "--KernelManager.transport=ipc",
            "--LabApp.news_url=None",
            "--LabApp.expose_app_in_browser=True",
            "--LabApp.extension_manager=readonly",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        ]
        with (shell.folder / "server.log").open("w") as log:
            env = {"JUPYTER_TOKEN": token, "JUPYTER_RUNTIME_DIR": str(shell.folder)}
            servers.append(
                shell.start("python", "-m", "jupyterlab", *flags, env=env, stderr=log, **options)
            )
        found = wait_for(
            lambda: re.search(
                r"http://127.0.0.1:[1-9]\d*", (shell.folder / "server.log").read_text()
            )
        )
        page = context.new_page()
        page.set_default_timeout(1000 * PATIENCE_SECONDS)
        page.on(
            "dialog",
            lambda what: what.accept() if what.type == "beforeunload" else trouble.append(what),
        )
        page.on("pageerror", lambda what: "blob:" in (what.stack or "") and trouble.append(what))
        page.on(
            "request",
            lambda sent: sent.url.startswith((found[0], "blob:", "data:")) or trouble.append(sent),
        )
        page.goto(f"{found[0]}/doc/tree/test.ipynb?token={token}")
        expect(page.locator(".jp-Toolbar-kernelName")).to_contain_text(title)
        expect(page.locator(".jp-Notebook-ExecutionIndicator")).to_have_attribute(
            "data-status", "idle"
        )
        return Lab(page)

    servers = []
    yield open_notebook
    context.close()
    for server in servers:
        server.terminate()
        server.wait()
    assert trouble == []


def test_the_widget_and_the_live_plot(lab, python):
    python.shell.write(
        ".config/jobvitals/plots.yaml",
        "subsets: {mine: {busy: {type: single_series, column: threads, title: My <b>own</b>}}}",
    )
    lab = lab(
        "%load_ext jobvitals\n%perfmonitor_start 0.1 --profile\n"
        "%perfmonitor_enable_perfreports\nimport os, time",
        f"{HOSTILE}\nx = b'x' * 2**28; sum(range(10**7)); time.sleep(0.5); del x",
        "time.sleep(0.5)",
        "%perfmonitor_plot --cell 0:1 --metrics cpu_cores,memory --interactive",
        "%perfmonitor_plot --live 0.2 30 --metrics cpu_cores,mine",
        "def toil(): sum(range(10**6))\n"
        "while not os.path.exists('enough'): toil(); time.sleep(0.01)",
        "%perfmonitor_stop",
        "%perfmonitor_flame --cell 4",
        "%perfmonitor_fast_setup\n%perfmonitor_plot --live 0.5 --metrics mem",
        "import ctypes; ctypes.PyDLL(None).sleep(600)  # it holds the GIL",
    )
    lab.finish(0)
    report = lab.finish(1).locator(".jobvitals-report")
    expect(report).to_contain_text("Peak memory")
    lab.photograph(report, "report")
    lab.page.wait_for_timeout(1000)
    lab.finish(2)

    widget = lab.finish(3).locator(".jv-widget")
    titles = widget.locator(".jv-chart h3")
    expect(titles).to_have_text(["CPU cores in use", "Memory"])
    lab.photograph(widget, "widget")

    def length():
        expect(widget.locator(".jv-status")).to_have_text("")
        return float(widget.locator(".jv-range").inner_text().split()[-2])

    with_idle = length()
    widget.get_by_label("Hide idle time").check()
    both = length()
    assert 1 <= both < with_idle - 0.9
    widget.get_by_label("From cell").select_option(index=1)
    assert 0.5 <= length() < both - 0.45
    widget.get_by_label("To cell").select_option(label=f"0 (In [2]): {HOSTILE}")
    expect(widget.get_by_label("From cell")).to_have_value(f"0 (In [2]): {HOSTILE}")
    expect(widget.locator(".jv-status")).to_have_text("")
    widget.get_by_label("Level").select_option("system")
    widget.get_by_text("Metrics", exact=True).click()
    widget.get_by_label("My <b>own</b>").check()
    widget.get_by_label("Network bytes sent").check()
    expect(titles).to_have_text(
        ["CPU cores in use", "Memory", "Network bytes sent", "My <b>own</b>"]
    )
    widget.get_by_role("button", name="None").click()
    menu, whole = widget.locator(".jv-sheet").bounding_box(), widget.bounding_box()
    assert menu["y"] + menu["height"] <= whole["y"] + whole["height"]
    lab.photograph(widget, "menu")
    lab.page.keyboard.press("Escape")

    live = lab.finish(4).locator(".jv-widget")
    expect(live.locator(".jv-chart h3")).to_have_text(["CPU cores in use", "My <b>own</b>"])
    running = lab.run(5).locator(".jp-InputPrompt")
    expect(running).to_have_text("[*]:")
    reached = float(live.get_attribute("data-until"))
    wait_for(lambda: float(live.get_attribute("data-until")) > reached + 2)
    expect(running).to_have_text("[*]:")
    expect(lab.page.locator(".jobvitals-meter")).to_contain_text("Cores")
    lab.page.evaluate("document.body.dataset.jpThemeLight = 'false'")
    expect(live).to_have_class(re.compile("jv-dark"))
    lab.photograph(live, "live")
    python.shell.write("enough", "")
    lab.finish(6)
    expect(live.locator(".jv-status")).to_have_text("No longer live")

    lab.page.evaluate("document.body.dataset.jpThemeLight = 'true'")
    lab.page.set_viewport_size({"width": 1300, "height": 4500})  # so that every cell is drawn
    flame = lab.finish(7).locator(".jv-widget")
    expect(flame.locator("svg").get_by_text("toil").first).to_be_attached()
    lab.photograph(flame, "flame")

    live = lab.finish(8).locator(".jv-widget .jv-status")
    meter = lab.run(9).locator(".jobvitals-meter")
    expect(meter).to_contain_text("Memory")
    for _ in range(2):
        expect(meter).not_to_have_text(meter.text_content())
    expect(live).to_contain_text("Paused")
    lab.photograph(meter, "meter")
    pictures = lab.page.locator(".jp-OutputArea img:visible")
    expect(pictures).to_have_count(0)
    lab.command("docmanager:save")
    wait_for(lambda: "jobvitals-meter" in (python.shell.folder / "test.ipynb").read_text())
    lab.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    expect(live).to_have_text("The kernel has ended")
    expect(widget.get_by_label("From cell")).to_be_disabled()

    saved = (python.shell.folder / "test.ipynb").read_text()
    assert saved.count("jobvitals-meter") == 1
    lab.page.reload()
    expect(pictures).to_have_count(4)
    expect(meter).to_be_visible()
    notebook = lab.page.locator(".jp-Notebook")
    expect(notebook).not_to_contain_text(re.compile("(Loading|displaying) widget|Live"))
    lab.photograph(notebook, "reloaded")


def test_the_example_runs_and_its_plot_shows_without_a_kernel(python):
    shell = python.shell
    os.chmod(shutil.copy(REPOSITORY / "docs/example.ipynb", shell.folder), 0o644)
    flags = ("--to", "notebook", "--execute", "--output", "done", "--KernelManager.transport=ipc")
    shell.run("python", "-m", "nbconvert", *flags, "example.ipynb")
    cells = json.loads((shell.folder / "done.ipynb").read_text())["cells"]
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    assert not [output for output in outputs if output.get("name") == "stderr"]
    kinds = [kind for output in outputs for kind in output.get("data", {})]
    assert set(kinds) == {"image/png", "text/html", "text/plain"}
    assert kinds.count("image/png") == 2
    assert "jobvitals-meter" not in str(outputs)
