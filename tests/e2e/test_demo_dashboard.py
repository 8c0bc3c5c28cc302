"""The script behind `make demo-dashboard`."""

import json
import os
import shutil
import signal
from urllib.parse import parse_qs, urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from conftest import PATIENCE_SECONDS, REPOSITORY, wait_for


def test_it_shows_real_jobs_and_leaves_no_process_behind(shell):
    shutil.copy(REPOSITORY / "scripts/demo-dashboard", shell.folder)
    demo = shell.start("./demo-dashboard", "demo", env={"JOBVITALS": "jobvitals"}, perf=True)
    line = next(line for line in demo.stdout if line.startswith("Dashboards: "))
    address = urlsplit(line.split()[1])
    bearer = {"Authorization": f"Bearer {parse_qs(address.query)['token'][0]}"}

    def get(route):
        request = Request(f"http://{address.netloc}/api/{route}", headers=bearer)
        return json.load(build_opener(ProxyHandler({})).open(request))

    wait_for(lambda: len(get("jobs")["jobs"]) >= 2)
    wait_for(lambda: (get("panels/profile")["empty"] or {}).get("cause") != "no_data")
    wait_for(lambda: get("panels/cpu_utilization")["lines"])
    assert len(get("hosts")["hosts"]) == 1
    demo.send_signal(signal.SIGTERM)
    assert demo.wait(PATIENCE_SECONDS) == 0
    with pytest.raises(ProcessLookupError):
        os.killpg(demo.pid, 0)
    assert demo.stderr.read() == ""
    assert not (shell.folder / "demo/numbers").exists()
