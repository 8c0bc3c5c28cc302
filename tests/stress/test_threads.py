"""Each program that has threads, as ThreadSanitizer sees it at work."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import BUILD, until_logged
from exporters import ListeningAgent, get
from servers import Server

COLLECTORS = """collectors:
  all: true
  once: {command: echo 1}
  stream: {command: "while :; do echo n_total $((n += 1)); sleep 0.01; done", long_running: true}
  failing: {command: exit 1, long_running: true}
"""
JOB = "workload forks-copying 32 0.5; jobvitals mark next; /usr/bin/python3 -c 'sum(range(10**8))'"


@pytest.fixture(autouse=True)
def sanitized(shell):
    shutil.copytree(BUILD / "threads/bin", shell.folder / "bin")
    shell.write("config/collectors.yaml", COLLECTORS)
    shell.env |= shell.fake_gpus("gms") | {
        "PATH": f"{shell.folder}/bin:{shell.env['PATH']}",
        "JOBVITALS_CONFIG": "config",
        # Workers are never joined, and helpers are forked beside them.
        "TSAN_OPTIONS": f"log_path={shell.folder}/race die_after_fork=0 report_thread_leaks=0",
    }
    assert b"__tsan_init" in (shell.folder / "bin/jobvitals").read_bytes()
    yield
    assert [path.read_text() for path in shell.folder.glob("race.*")] == []


def test_run_with_stacks(shell):
    summary, _ = shell.record(JOB, "-i", 0.01, "--profile", perf=True)
    assert summary["profile"]["samples"] > 0
    assert len(summary["gpus"]) >= 2


def test_the_helper_of_collectors(shell):
    """Only here is it forked before any thread, which the sanitizer needs to follow it."""
    assert "custom_n_total" in shell.run("jobvitals", "metrics").stdout


def test_record_and_jobstats_with_a_cgroup(shell, group):
    script = f"""jobstats -i 0.05 & jobvitals record -i 0.01 -o job.jvr --pid $$ & monitor=$!
    {until_logged(2)}; {JOB}; kill $monitor; wait; jobstats"""
    shell.bash(script, env={"SLURM_JOB_ID": "7"}, **group[1])
    assert shell.summary()["complete"]
    assert shell.summary("stats.7.jvr")["complete"]


def test_a_notebooks_sampler(python):
    python.script(
        """
        import jobvitals
        from jobvitals import core
        core.PROGRAM = os.path.abspath("bin/jobvitals")
        with jobvitals.monitor(interval=0.01, profile=True):
            burn(1)
        """
    )


def ask_at_once(server):
    def ask(number):
        for route in ("hosts", "jobs", "fleet", "panels/cpu_utilization", "panels/profile"):
            server.get(route)
        assert server.save([f"panel{number}"]).status in (200, 409)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(ask, range(24)))


def test_the_agent_and_servers_of_both_stores(shell, target, old_clickhouse):
    database = old_clickhouse.database()
    shell.bash("cp /bin/sleep threaded")
    agent = ListeningAgent(
        shell,
        *(*database.flags, "--flush", "1s", "--rotate", "1s", "--max-size", "1M"),
        scrape=[target("a_total 1\n"), target("b 2\n")],
        jobs="threaded",
    )
    shell.start("./threaded", 6)
    agent.wait_for(lambda: get(agent.url) and agent.files("job") and len(agent.files()) > 3)
    agent.wait_for(
        lambda: database.has_table("jobs") and database.value("SELECT count() FROM jobs")
    )
    for flags in (("--dir", "store"), database.flags):
        server = Server(shell, *flags)
        ask_at_once(server)
        server.stop()
    agent.stop()
    database.push(shell, *agent.files())
