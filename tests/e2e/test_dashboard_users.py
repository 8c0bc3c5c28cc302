"""The Jobs view in Chromium, behind Debian's nginx with deploy/nginx.conf."""

import base64
import contextlib
import csv
import hashlib
import http.client
import json
import shutil
import socket
import ssl

import pytest
from conftest import PATIENCE_SECONDS, REFERENCES, REPOSITORY, wait_for
from dashboards import Dashboard, browsing
from playwright.sync_api import expect
from servers import Server
from services import reserve_port
from units import verified_unit
from user_world import FORMULA, HEADER, OWN, RANGE, SECRET, SIGN_ON, job, write_store

# As Open OnDemand names a server on a node.
PREFIX = "/rnode/login1/8471/"
PASSWORD = "pass word"
MAIN = """daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    include jobvitals.conf;
}"""


class Portal:
    """Only the example's addresses, folder and prefix are changed."""

    def __init__(self, shell, server, port):
        self.port, self.url = port, f"https://127.0.0.1:{port}{PREFIX}"
        example = (REPOSITORY / "deploy/nginx.conf").read_text()
        changes = {
            "listen 443": f"listen 127.0.0.1:{port}",
            "127.0.0.1:8471": f"127.0.0.1:{server.port}",
            "/etc/nginx": str(shell.folder),
            "location /jobvitals/": f"location {PREFIX}",
        }
        for old, new in changes.items():
            assert old in example
            example = example.replace(old, new)
        shell.write("jobvitals.conf", example)
        shell.write("nginx.conf", MAIN)
        shell.write(
            "jobvitals-token.conf", f'proxy_set_header Authorization "Bearer {server.token}";'
        )
        digest = base64.b64encode(hashlib.sha1(PASSWORD.encode()).digest()).decode()
        shell.write("jobvitals.htpasswd", f"ada:{{SHA}}{digest}\nboss:{{SHA}}{digest}\n")
        shell.bash(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=portal "
            "-addext subjectAltName=IP:127.0.0.1 -keyout portal.key -out portal.crt"
        )
        self.trust = ssl.create_default_context(cafile=shell.folder / "portal.crt")
        shutil.copy(REFERENCES / "nginx", shell.folder)
        with (log := shell.folder / "nginx.log").open("w") as out:
            nginx = shell.start("./nginx", "-p", shell.folder, "-c", "nginx.conf", stderr=out)

        def is_listening():
            assert nginx.poll() is None, log.read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        wait_for(is_listening)

    def ask(self, path, login=None, headers=None):
        signed = (
            {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"} if login else {}
        )
        link = http.client.HTTPSConnection(
            "127.0.0.1", self.port, timeout=PATIENCE_SECONDS, context=self.trust
        )
        link.request("GET", path, headers=signed | (headers or {}))
        reply = link.getresponse()
        return reply.status, reply.headers, reply.read().decode()


@pytest.fixture(scope="module")
def portal(shared_shell):
    if not (REFERENCES / "nginx").exists():
        pytest.skip("scripts/fetch-references has not unpacked nginx")
    folder, _ = write_store(shared_shell)
    long = "a-name-that-is-far-too-long-" * 3
    wide = job(
        "400", long, host=long, name=long, account=long, partition=long, state="OUT_OF_MEMORY"
    )
    wide.write(folder / "wide.jvr")
    server = Server(shared_shell, "--dir", folder, *SIGN_ON)
    with reserve_port() as holder:
        yield Portal(shared_shell, server, holder.getsockname()[1])
    assert server.stop().said == ""


@pytest.fixture
def visit(browser, portal):
    """Opens the portal's address as a user, and then requires that no request left the prefix."""
    addresses = []

    def open_as(user, query=""):
        login = {"username": user, "password": PASSWORD}
        context = stack.enter_context(
            browsing(browser, http_credentials=login, ignore_https_errors=True)
        )
        context.on("request", lambda request: addresses.append(request.url))
        tab = Dashboard(context.new_page(), None)
        tab.page.set_viewport_size({"width": 1280, "height": 800})
        tab.page.goto(portal.url.rstrip("/") + query)
        expect(tab.page.locator(".jv-updated")).to_contain_text("Updated")
        return tab

    with contextlib.ExitStack() as stack:
        yield open_as
    assert all(address.startswith(portal.url.rstrip("/")) for address in addresses)


def expect_rows(tab, texts):
    expect(tab.page.locator("tbody a")).to_have_text(texts)


def export(tab):
    with tab.page.expect_download() as download:
        tab.button("Export CSV").click()
    with open(download.value.path(), encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_the_proxy_names_the_user_whatever_the_browser_says(portal):
    path = f"{PREFIX}api/jobs?from={RANGE['from']}"
    status, _, text = portal.ask(path, f"ada:{PASSWORD}", {HEADER: "boss"})
    assert (status, sorted(one["job"] for one in json.loads(text)["jobs"])) == (200, OWN)
    assert SECRET in portal.ask(path, f"boss:{PASSWORD}")[2]
    assert portal.ask(path, None, {HEADER: "boss"})[0] == portal.ask(path, "boss:wrong")[0] == 401
    assert portal.ask(path, f"ada:{PASSWORD}", {"Origin": "https://other.example"})[0] == 403


def test_a_user_finds_filters_and_exports_their_own_jobs(visit):
    tab = visit("ada")
    page = tab.page
    expect(page.locator("nav a")).to_have_text(["Jobs"])
    expect(page.locator(".jv-user")).to_have_text("ada")
    expect_rows(tab, ["110 (3 tasks)", "101", "120_1", "100"])
    expect(page.get_by_label("User", exact=True)).to_be_hidden()
    assert SECRET not in page.content()
    assert export(tab)[0]["name"] == "'" + FORMULA.replace(";", ";'")

    page.get_by_role("link", name="110 (3 tasks)").click()
    expect_rows(tab, ["110_1", "110_2", "110_3"])
    page.get_by_label("State", exact=True).select_option("failed")
    expect_rows(tab, ["110_3"])
    assert [row["label"] for row in export(tab)] == ["110_3"]
    page.get_by_label("State", exact=True).select_option("completed")
    expect_rows(tab, ["110_1", "110_2"])
    tab.button("Array 110 \N{MULTIPLICATION SIGN}").click()
    expect_rows(tab, ["110 (2 tasks)", "120_1", "100"])

    page.get_by_role("link", name="100", exact=True).click()
    expect(tab.card("profile")).to_contain_text("own_function")
    expect(page.locator(".jv-card[aria-busy=true]")).to_have_count(0)
    expect(page.locator("[role=alert]:visible, .jv-job-head a")).to_have_count(0)
    expect(tab.button("Edit")).to_have_count(0)
    page.goto(page.url.replace("job=100", "job=200"))
    expect(page.get_by_role("alert")).to_contain_text('You have no job "200"')


def test_an_admin_groups_all_jobs_and_saves_a_dashboard(visit):
    tab = visit("boss", "?view=jobs")
    page = tab.page
    expect(page.locator("nav a")).to_have_text(["Host", "Fleet", "Jobs"])
    expect(page.locator("thead th:visible")).to_have_count(9)
    for part in ("html", ".jv-table"):
        assert page.locator(part).evaluate("node => node.scrollWidth <= node.clientWidth"), part
    page.get_by_label("User", exact=True).select_option("ada")
    page.get_by_label("Group by").select_option("Account")
    expect(page.locator("tbody tr", has_text="physics").locator("td").nth(1)).to_have_text("4")
    assert {row["account"]: row["jobs"] for row in export(tab)}["maths"] == "1"
    page.get_by_role("link", name="maths").click()
    expect_rows(tab, ["101"])
    assert tab.state == {"view": "jobs", "user": "ada", "account": "maths"}

    # Its recording also has a neighbour's GPU, which is 7% busy.
    page.goto(page.url.split("?")[0] + "?view=job&job=201")
    expect(tab.score()).to_have_text("90")
    expect(tab.card("profile")).to_be_visible()
    tab.button("Edit").click()
    tab.button("Remove Profile").click()
    tab.button("Save dashboard").click()
    expect(tab.button("Edit")).to_be_enabled()


def test_the_servers_systemd_unit_is_valid(shell):
    text = verified_unit(shell, "jobvitals-serve.service").read_text()
    assert f"--user-header {HEADER} " in text
