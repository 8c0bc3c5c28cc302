"""The wrapper kernel around R, in real JupyterLab in Chromium."""

from conftest import wait_for
from playwright.sync_api import expect
from test_jupyterlab import lab  # noqa: F401

from .test_wrapped_r import shell_with_r  # noqa: F401


def test_in_jupyterlab(lab, shell_with_r):  # noqa: F811
    lab = lab(
        "%list_kernels",
        "%wrap_kernel ir\n%perfmonitor_start --profile\n%perfmonitor_fast_setup",
        "fit <- function(n) lm(y ~ x, data.frame(x = rnorm(n), y = rnorm(n)))\n"
        "while (!file.exists('enough')) model <- fit(5e5)\n"
        "options(repr.plot.height = 3); hist(model$residuals)",
        "%perfmonitor_flame",
        "%perfmonitor_plot --metrics cpu_cores,memory --interactive",
        "cat('Hello,', readline('Name? '))",
        "cat('asleep'); flush.console(); Sys.sleep(600)",
        "cat('model is', exists('model'))",
        "tools::pskill(Sys.getpid(), tools::SIGKILL)",
        "%wrap_kernel python3\nimport ipywidgets\n"
        "button, log = ipywidgets.Button(description='Press'), ipywidgets.Output()\n"
        "button.on_click(log.capture()(lambda _: print('it was', 'pressed')))\n"
        "display(button, log)",
        kernel="jobvitals",
        title="jobvitals",
        as_root=True,
        perf=True,
    )
    page = lab.page
    indicator = page.locator(".jp-Notebook-ExecutionIndicator")
    expect(indicator).to_have_attribute("data-status", "idle")
    expect(lab.finish(0)).to_contain_text("ir R R")
    lab.finish(1)
    cell = lab.run(2)
    expect(cell.locator(".jp-OutputArea")).to_contain_text("Cores")  # the live meter
    lab.photograph(cell, "r-meter")
    shell_with_r.write("enough", "")
    expect(cell.locator(".jobvitals-report")).to_contain_text("Peak memory")
    expect(cell.locator("img")).to_be_visible()
    expect(lab.finish(3).locator("svg").get_by_text("fit").first).to_be_attached()
    expect(lab.finish(4).locator(".jv-chart h3")).to_have_count(2)

    cell = lab.run(5)
    cell.locator(".jp-Stdin-input").fill("Ada")
    page.keyboard.press("Enter")
    expect(cell).to_contain_text("Hello, Ada")
    cell = lab.run(6)
    expect(cell.locator(".jp-OutputArea")).to_contain_text("asleep")
    page.locator("[data-command='notebook:interrupt-kernel']").click()
    expect(cell.locator(".jp-InputPrompt")).to_have_text("[7]:")
    expect(lab.finish(7)).to_contain_text("model is TRUE")
    cell = lab.finish(8)
    expect(cell).to_contain_text("The kernel ir was killed")
    lab.photograph(cell, "r-killed")

    page.keyboard.press("Control+s")
    wait_for(lambda: "was killed" in (shell_with_r.folder / "test.ipynb").read_text())
    url = page.url
    lab.page = page.context.new_page()  # a reload would ask whether to leave
    page.close()
    page = lab.page
    page.goto(url)
    indicator = page.locator(".jp-Notebook-ExecutionIndicator")
    expect(page.locator(".cm-content[data-language='r']").first).to_be_attached()
    expect(page.locator(".jv-chart h3")).to_have_count(2)
    lab.photograph(page, "r")

    page.locator("[data-command='notebook:restart-kernel']").click()
    page.get_by_role("button", name="Confirm Kernel Restart").click()
    wait_for(lambda: "Kernel restarted" in (shell_with_r.folder / "server.log").read_text())
    expect(indicator).to_have_attribute("data-status", "idle")
    expect(lab.run(7)).to_contain_text("model is FALSE")
    cell = lab.run(9)
    cell.get_by_role("button", name="Press").click()
    expect(cell.locator(".widget-output")).to_contain_text("it was pressed")
