"""The tarball of `make dist`, on glibc 2.28."""

import json
import os
import re
import shlex
import shutil
import ssl
import subprocess
import sys
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from conftest import ARCH, DIST, HOME, PATIENCE_SECONDS, REPOSITORY, TOOLS

UNINSTALLED = DIST / "work" / ARCH / "tarball/bin/jobvitals"
JOB = """
import time
def spin():
    while time.process_time() < 1: sum(range(10**4))
held = b"x" * 100_000_000
spin()
"""


def test_the_node_has_the_oldest_glibc_and_we_are_not_root(node):
    source = "import os; print(os.confstr('CS_GNU_LIBC_VERSION'), os.geteuid() != 0)"
    assert node.run(f'python -c "{source}"') == "glibc 2.28 True\n"


def test_a_job_is_recorded_summed_up_and_reported(node):
    node.run(f"jobvitals run -o job.jvr -- python -c '{JOB}'; jobvitals report -o job.html job.jvr")
    summary = node.summary("job.jvr")
    assert summary["complete"] and 1 <= summary["cpu_seconds"] < 2
    assert 100e6 < summary["memory_peak_bytes"] < 150e6
    assert "jobvitals.showPage" in (node.home / "job.html").read_text()


def test_stacks_are_unwound_with_the_bundled_libdw(node):
    node.run(f"jobvitals run --profile -o job.jvr -- python -c '{JOB}'")
    assert ";spin " in node.run("jobvitals flame --kind python-cpu job.jvr")
    denial = node.summary("job.jvr")["unavailable"].get("native_stacks", "")
    if "perf_event" in denial:
        pytest.skip(denial)
    native = node.run("jobvitals flame --kind native job.jvr")
    assert re.search(r"__libc_start_main.*;Py_BytesMain.*;_PyEval_EvalFrameDefault", native)


def test_jobstats_logs_and_reports(node):
    node.run(f"export SLURM_JOB_ID=7\njobstats -i 1 &\nwait\npython -c '{JOB}'\njobstats")
    assert node.summary("stats.7.jvr")["cpu_seconds"] >= 1
    assert (node.home / "stats_cpu.7.log").exists() and (node.home / "stats.7.html").exists()


def test_the_libraries_of_a_module_do_not_displace_ours(node):
    (node.home / "module").mkdir()
    for library in node.prefix.glob("lib/jobvitals/*.so*"):
        (node.home / "module" / library.name).write_text("not a library" * 100)
    assert "Usage" in node.run("LD_LIBRARY_PATH=$HOME/module jobvitals agent --help")


def test_the_dashboards_show_what_the_agent_records(node):
    node.start("exec jobvitals agent --dir store --host old-node -i 0.2 --jobs ''")
    node.run("until jobvitals summary store/old-node/node-*.jvr 2>&1; do sleep 0.2; done")
    server = node.start(
        "JOBVITALS_TOKEN=word exec jobvitals serve --dir store --listen 127.0.0.1:0"
    )
    url = re.search(r"http://[^/]+", server.stdout.readline())[0]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    opener.addheaders = [("Authorization", "Bearer word")]
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not json.load(opener.open(f"{url}/api/panels/cpu_modes?host=old-node"))["lines"]:
        assert time.monotonic() < deadline
        time.sleep(0.2)
    assert "<script" in opener.open(url).read().decode()


class Refusal(BaseHTTPRequestHandler):
    def do_POST(self):
        self.send_error(403)


@pytest.fixture
def tls_server(node):
    """Its certificate is its own authority."""
    node.run(
        "openssl req -config /dev/null -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out authority.pem"
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(node.home / "authority.pem", node.home / "key.pem")
    with HTTPServer(("127.0.0.1", 0), Refusal) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("place", "flags", "outcome"),
    [
        ("/etc/pki/tls/certs/ca-bundle.crt", "", "403"),
        ("/etc/ssl/certs/ca-certificates.crt", "", "403"),
        ("/etc/ssl/ca-bundle.pem", "", "403"),
        ("/etc/elsewhere.pem", "--clickhouse-ca /etc/elsewhere.pem", "403"),
        ("/etc/elsewhere.pem", "", "--clickhouse-ca"),
    ],
)
def test_the_machines_authorities_are_trusted_and_no_others(
    node, tls_server, place, flags, outcome
):
    script = f"! jobvitals push --setup --clickhouse {tls_server} {flags} 2>&1"
    assert outcome in node.run(script, mounts=[(node.home / "authority.pem", place)])


def test_the_c_example_builds_against_it(node):
    tools = TOOLS / "bin"
    env = os.environ | {"PKG_CONFIG_PATH": str(node.prefix / "lib/pkgconfig")}
    words = [tools / "pkg-config", "--cflags", "--libs", "jobvitals"]
    flags = shlex.split(subprocess.check_output(words, env=env, text=True))
    source = node.prefix / "share/doc/jobvitals/examples/phases.c"
    compiler = next(tools.glob("*-linux-gnu-gcc"))
    subprocess.run([compiler, source, "-o", node.home / "phases", *flags], check=True)
    node.run(f"LD_LIBRARY_PATH='{HOME}/moved here/lib' jobvitals run -o job.jvr -- ./phases")
    assert [phase["name"] for phase in node.summary("job.jvr")["phases"]][-2:] == ["fill", "sort"]


def test_each_library_has_its_licence(node):
    folder = node.prefix / "lib/jobvitals"
    listed = re.findall(r"^(\S+) .*\n    (.*)", (folder / "licences/README").read_text(), re.M)
    named = {name for _, names in listed for name in names.split()}
    shipped = {str(path.relative_to(folder)) for path in folder.glob("*.so*")}
    assert shipped > {"libdw.so.1", "libcurl.so.4"}
    assert named == shipped | {"gnuplot/gnuplot.bin", "gnuplot/DejaVuSans.ttf"}
    assert all(any((folder / "licences" / package).iterdir()) for package, _ in listed)


def test_no_library_is_only_under_the_gpl(node):
    """Its terms would cover our executables, and gnuplot's licence does not go with them."""
    listing = (node.prefix / "lib/jobvitals/licences/README").read_text()
    licences = re.findall(r"\), ([^,]+), ", listing)
    assert {"Gnuplot", "MIT"} < set(licences)
    assert not [one for one in licences if "GPL" in one and not re.search("LGPL|WITH|MPL|FTL", one)]


@pytest.mark.parametrize(
    ("glibc", "spoil", "fault"),
    [
        ("2.17", lambda lib: None, "needs GLIBC_2.2"),
        ("2.28", lambda lib: (lib / "libz.so.1").unlink(), "libz.so.1, which is not bundled"),
        ("2.28", lambda lib: shutil.copy(UNINSTALLED, lib), "run path '/"),
        ("2.28", lambda lib: (lib / "note").write_text(f"{DIST}"), "note names"),
    ],
)
def test_the_check_finds_what_would_not_run_elsewhere(node, glibc, spoil, fault):
    spoil(node.prefix / "lib/jobvitals")
    words = [sys.executable, REPOSITORY / "scripts/dist/check.py", glibc, node.prefix, REPOSITORY]
    env = {"READELF": str(next(TOOLS.glob("bin/*-readelf")))}
    done = subprocess.run(words, env=env, capture_output=True, text=True)
    assert done.returncode == 1 and fault in done.stderr
