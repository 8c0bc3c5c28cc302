"""`jobvitals agent --listen`, with the real Prometheus and with clients that misbehave."""

import contextlib
import gzip
import http.client
import json
import os
import shutil
import socket
import subprocess
import urllib.error
import urllib.parse
from pathlib import Path

from agents import Agent
from conftest import PATIENCE_SECONDS
from exporters import ListeningAgent, get, real_server, reference
from exposition import parse, values

APPLICATION = r"""# TYPE wait_seconds summary
wait_seconds{quantile="0.5",path="a \"b\" \\"} 0.25
wait_seconds_sum 3.5
wait_seconds_count 7
{"dotted.name"} 1
Instructions_Retired_Any{aggregate="system",source="core"} 300
"""


def listening_sockets(pid):
    """As the kernel writes them."""
    own = set()
    for fd in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            own.add(os.readlink(fd))
    tables = Path(f"/proc/{pid}/net").glob("tcp*")
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    return [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in own]


def test_nothing_listens_unless_asked_and_then_on_loopback(shell):
    quiet, listening = Agent(shell, host="quiet"), ListeningAgent(shell)
    assert listening_sockets(quiet.wait_for_samples(1).process.pid) == []
    port = int(listening.address.split(":")[1])
    assert listening_sockets(listening.process.pid) == [f"0100007F:{port:04X}"]
    said = shell.run("jobvitals", "agent", "--dir", "other", "--listen", port, status=1).stderr
    assert f"cannot listen on 127.0.0.1:{port}: Address already in use" in said
    assert "no port" in shell.run("jobvitals", "agent", "--listen", "here", status=2).stderr


def test_prometheus_gets_the_node_its_jobs_and_what_was_scraped(shell, target):
    name = f"nap{os.getpid()}"
    job = shell.start(shutil.copy(shutil.which("sleep"), shell.folder / name), 1000)
    shell.write("config/collectors.yaml", "collectors: {node_counters: false}\n")
    application = target(APPLICATION)
    options = {"jobs": name, "env": shell.fake_gpus("g"), "interval": 0.2}
    agent = ListeningAgent(shell, "--config", "config", scrape=[application], **options)
    scraping = {"job_name": "agent", "static_configs": [{"targets": [agent.address]}]}
    config = {"global": {"scrape_interval": "1s"}, "scrape_configs": [scraping]}
    flags = [f"--config.file={shell.write('prometheus.yml', json.dumps(config))}"]
    with real_server("prometheus", *flags, f"--storage.tsdb.path={shell.folder}/tsdb") as address:

        def ask(query):
            url = f"http://{address}/api/v1/query?query={urllib.parse.quote(query)}"
            with contextlib.suppress(urllib.error.URLError):
                return [float(one["value"][1]) for one in json.loads(get(url))["data"]["result"]]

        def answer(query):
            return agent.wait_for(lambda: ask(query))

        agent.scraped(application)
        agent.wait_for_value("job_processes")
        words = [reference("promtool"), "check", "metrics"]
        text = get(agent.url)
        check = subprocess.run(words, input=text, text=True, capture_output=True, check=False)
        lints = (check.stdout + check.stderr).splitlines()
        assert check.returncode in (0, 3)  # 3 is for style, in which node_exporter's names fail
        assert [line for line in lints if not line.startswith("node_")] == []
        assert "# TYPE cpu_instructions_total counter\n" in text
        assert "jobvitals_reading_time" not in text

        assert answer(f'job_processes{{job_id=~"{name}-{job.pid}-.*"}}') == [1]
        assert answer("gpu_power_watts") == [50]
        labels = rf'exported_instance="{application.instance}",path="a \"b\" \\"'
        assert answer(f"wait_seconds{{{labels}}}") == [0.25]
        assert answer("sum(node_cpu_seconds_total)")[0] > 0
        assert ask('{__name__=~"node_.*|gpu_.*",job_id!=""}') == []

    job.kill()
    job.wait()
    agent.wait_for(lambda: "job_id" not in get(agent.url))


def test_only_metrics_are_served_and_gzipped_on_request(shell):
    agent = ListeningAgent(shell)
    connection = http.client.HTTPConnection(agent.address, timeout=PATIENCE_SECONDS)

    def ask(method, path, encoding="identity"):
        connection.request(method, path, headers={"Accept-Encoding": encoding})
        answer = connection.getresponse()
        return answer.status, answer.headers["Content-Encoding"], answer.read()

    status, encoding, body = ask("GET", "/metrics?a=b", "br, gzip;q=0.5")
    kept_socket = connection.sock
    assert (status, encoding) == (200, "gzip")
    assert values(parse(gzip.decompress(body).decode()), "node_memory_MemTotal_bytes")
    assert ask("GET", "/metrics", "gzip; q=0")[:2] == (200, None)
    assert ask("HEAD", "/metrics") == (200, None, b"")
    assert kept_socket and connection.sock is kept_socket
    assert [ask("GET", path)[0] for path in ("/", "/metrics/x")] == [404, 404]
    assert ask("DELETE", "/metrics")[0] == 405


def test_stalled_clients_hold_up_no_sample_and_others_get_their_turn(shell, target):
    large = target("".join(f'wide{{n="{n:3000}"}} 1\n' for n in range(1500)))
    agent = ListeningAgent(shell, "--scrape-interval", 1000, scrape=[large])
    agent.wait_for(lambda: "\nwide{" in get(agent.url))
    host, port = agent.address.split(":")
    with contextlib.ExitStack() as clients:
        for number in range(40):
            client = clients.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            client.connect((host, int(port)))
            client.sendall(b"GET /metrics HTTP/1.1\r\nHost: a\r\n" + b"\r\n" * (number % 2))
        agent.wait_for_samples(shell.samples(agent.files()[0]) + 10)
        rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        served = [row for row in rows if row[1].endswith(f":{int(port):04X}") and row[3] == "01"]
        assert len({row[9] for row in served} - {"0"}) <= 32  # those not accepted yet have no inode
    assert get(agent.url).count("\nwide{") == 1500
