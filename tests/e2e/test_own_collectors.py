"""Users' own collectors in collectors.yaml."""

import json
import subprocess
from pathlib import Path

import pytest
from conftest import wait_for
from exposition import parse, values
from pictures import svg_texts
from pytest import approx

HEALTHY = {"answer": {"command": "echo 42"}}


def configure(shell, collectors):
    text = collectors if isinstance(collectors, bytes) else json.dumps({"collectors": collectors})
    shell.write(".config/jobvitals/collectors.yaml", text)


def record(shell, collectors, until, samples=3, script=""):
    """`until` is a condition, or a column that must have that many values. Returns each column's
    values, without the absent ones."""
    configure(shell, collectors)
    is_enough = until if callable(until) else lambda: len(shell.column(until)) >= samples
    shell.record_until(is_enough, "-i", 0.1, script=script)
    rows = shell.export()
    return {key: [row[key] for row in rows if row[key] is not None] for key in rows[0]}


def complaint(shell, name):
    return shell.summary()["unavailable"].get(f"collector {name}")


def in_turn(shell, name, *steps):
    """A condition that takes the file through (content, condition) pairs, and holds after them."""
    left = list(steps)

    def is_through():
        if left[0][1]():
            left.pop(0)
            if left:
                shell.write("new", left[0][0]).rename(shell.folder / name)
        return not left

    return is_through


def plot(shell, *flags):
    shell.run("jobvitals", "plot", *flags, "-o", "out.svg", "job.jvr")
    return svg_texts(shell.folder / "out.svg")


def has_ended(shell, pid_file):
    return not any(Path("/proc", pid).exists() for pid in pid_file.read_text().split())


def test_a_number_in_a_file_is_followed_from_when_it_appears(shell):
    until = in_turn(
        shell,
        "level",
        (None, lambda: True),
        ("1500\n", lambda: shell.column("heat")),
        ("-2.5e2\n", lambda: shell.column("heat")[-1] < 0),
    )
    columns = record(shell, {"heat": {"file": "level", "scale": 0.001, "unit": "°C"}}, until)
    assert list(dict.fromkeys(columns["heat"])) == [1.5, -0.25]
    assert (shell.export()[0]["heat"], complaint(shell, "heat")) == (None, None)
    assert {"heat", "°C"} <= set(plot(shell))
    shell.write(".config/jobvitals/plots.yaml", "default_subsets: [custom]")
    assert {"heat", "Memory"} & set(plot(shell)) == {"heat"}
    assert "heat -0.25" in shell.run("jobvitals", "watch", "--metrics", "heat", "job.jvr").stdout


@pytest.mark.parametrize(("lines", "end"), [(2, "\r\n"), (2, "\r"), (300_000, "\n")])
def test_a_file_that_is_appended_to_gives_its_last_line(shell, lines, end):
    shell.write("loss", f"0.9375{end}" * lines + f"0.25{end}{end}")
    columns = record(shell, {"loss": {"file": "loss"}}, "loss")
    assert (set(columns["loss"]), complaint(shell, "loss")) == ({0.25}, None)


def test_lines_of_a_file_can_be_devices(shell):
    shell.write("fans", "1\n5\n")
    columns = record(shell, {"fan": {"file": "fans", "handler": "per_device"}}, "fan_avg")
    assert columns["fan_avg"][-1] == 3


def test_files_of_a_pattern_are_devices_in_natural_order(shell):
    for number, value in {1: 10, 2: 20, 10: 60}.items():
        shell.write(f"fan{number}", f"{value}\r\n")
    columns = record(shell, {"fan": {"file": "fan*"}}, "fan_avg")
    last = [columns[f"fan_{end}"][-1] for end in (0, 1, 2, "min", "avg", "max")]
    assert last == [10, 20, 60, 10, 30, 60]


def test_prometheus_text_gives_a_column_for_each_metric_and_device(shell):
    text = '# HELP queue Jobs\nqueue 3 1700000000\nload{port="a b",x="}"} 1\nload{port="c"} 5\n'
    shell.write("text", text + "broken NaN\n")
    columns = record(shell, {"mine": {"command": ["cat", "text"]}}, "queue")
    last = [columns[key][-1] for key in ("queue", "load_0", "load_1", "load_avg")]
    assert (last, "broken" in columns, complaint(shell, "mine")) == ([3, 1, 5, 3], False, None)
    assert "port=a b,x=}" in plot(shell, "--metrics", "custom")
    assert "load_max" in plot(shell, "--metrics", "load_max")


@pytest.mark.parametrize(
    "how",
    [
        {"command": "echo ms $(date +%s%3N)", "handler": "cumulative_rate", "column": "pace"},
        {"command": "echo ms_total $(date +%s%3N)", "column": "pace"},
        {"command": "echo '# TYPE a summary'; echo a_sum $(date +%s%3N)", "column": "pace"},
        {"command": "echo '# TYPE pace counter'; echo pace $(date +%s%3N)"},
        {
            "command": "date +%s%3N",
            "handler": {"_target_": "a.b.CumulativeRateHandler", "columns": ["pace"]},
        },
        {
            "command": "while sleep 0.33; do echo ms_total $(date +%s%3N); done",
            "long_running": True,
            "column": "pace",
        },
    ],
    ids=["named", "suffix", "summary", "declared", "jumper", "stream"],
)
def test_a_counter_becomes_a_rate(shell, how):
    rates = sorted(record(shell, {"clock": how}, "pace", samples=13)["pace"])
    assert rates[len(rates) // 2] == approx(1000, rel=0.2)
    assert rates[-1] < 2000


def test_a_counter_that_starts_again_makes_no_spike(shell):
    def readings():
        return [row["value"] for row in shell.series() if row["metric"].startswith("custom_count")]

    shell.write("count", "1000000\n")
    until = in_turn(
        shell,
        "count",
        (None, lambda: shell.column("count")),
        ("0\n", lambda: readings().count(0) >= 3),
    )
    collectors = {"count": {"file": "count", "handler": "cumulative_rate"}}
    assert set(record(shell, collectors, until)["count"]) == {0}


def test_metrics_are_chosen_and_each_has_its_handler(shell):
    shell.write("text", 'a{x="1"} 1\na{x="2"} 2\nb{x="1"} 4\nb{x="2"} 8\nc 9\n')
    metrics = {"a": {"handler": "scalar", "column": "sum"}, "b": {"prefix": "p_"}, "d": None}
    columns = record(shell, {"mine": {"file": "text", "metrics": metrics}}, "sum")
    assert (columns["sum"][-1], columns["p_max"][-1], "c" in columns) == (3, 8, False)
    assert "never gave d" in complaint(shell, "mine")


def test_a_name_that_is_taken_or_is_a_formula_does_no_harm(shell):
    collectors = {"db": {"command": "echo memory 7"}, "x": {"command": "echo 1", "column": '=A,"'}}
    columns = record(shell, collectors, lambda: all(map(shell.column, ("db_memory", "'=A,\""))))
    assert (columns["db_memory"][-1], columns["'=A,\""][-1]) == (7, 1)
    assert 0 < max(columns["memory"]) < 0.1


def test_a_stream_runs_once_and_ends_with_the_job(shell):
    stream = "echo $$ >>pids; n=0; while :; do echo n $((n+=1)); sleep 0.1; done"
    collectors = {"mine": {"command": stream, "long_running": True}}
    counts = record(shell, collectors, lambda: len(set(shell.column("n"))) > 3)["n"]
    assert (counts == sorted(counts), counts[-1] > counts[0]) == (True, True)
    assert len((shell.folder / "pids").read_text().split()) == 1
    wait_for(lambda: has_ended(shell, shell.folder / "pids"))


def test_a_killed_monitor_leaves_no_command_behind(shell):
    configure(shell, {"mine": {"command": "sleep 600 & echo $$ $! >pids; wait", "timeout": 600}})
    monitor = shell.start("jobvitals", "run", "cat", stdin=subprocess.PIPE)
    pids = shell.folder / "pids"
    wait_for(lambda: pids.exists() and pids.read_text())
    monitor.kill()
    wait_for(lambda: has_ended(shell, pids))
    monitor.stdin.close()


@pytest.mark.parametrize(
    ("how", "reason"),
    [
        ({"command": "sleep 600 & echo $! >>children; wait", "timeout": 0.2}, "timeout of 0.2 s"),
        ({"command": "sleep 600", "long_running": True, "timeout": 0.2}, "0.2 s"),
        (
            {
                "command": "timeout 600 sh -c 'echo $$ >>children; exec sleep 600'; true",
                "timeout": 0.3,
            },
            "timeout of 0.3 s",
        ),
        ({"command": "setsid sleep 600 & echo $! >>children; sleep 0.1; exit 2"}, "status 2"),
        ({"command": "kill -SEGV $$"}, "signal 11"),
        ({"command": "echo no licence >&2; exit 4"}, "status 4: no licence"),
        ({"command": "echo 1", "long_running": True}, "ended"),
        ({"command": "yes a 1"}, "1048576 bytes"),
        ({"command": "yes a 1", "long_running": True}, "1048576 bytes"),
        ({"command": "yes >&2"}, "1048576 bytes"),
        ({"command": "seq -f 'a{n=\"%g\"} 1' 5000"}, "1000 different values"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_collector_is_cut_off_backed_off_and_reported(shell, how, reason):
    bad = how | {"command": f"echo $$ >>pids; {how['command']}"}

    def is_enough():
        return len(shell.column("answer")) > 15 and complaint(shell, "bad")

    columns = record(shell, {"bad": bad} | HEALTHY, is_enough)
    assert reason in complaint(shell, "bad")
    assert len(columns["answer"]) > len(columns["time"]) / 2 > 5
    starts = len((shell.folder / "pids").read_text().split())
    assert 1 <= starts <= 1 + shell.summary()["wall_seconds"]
    for name in {"pids", "children"} & {path.name for path in shell.folder.iterdir()}:
        wait_for(lambda name=name: has_ended(shell, shell.folder / name))


def test_a_collector_that_recovers_is_read_again(shell):
    until = in_turn(
        shell,
        "value",
        (None, lambda: complaint(shell, "late")),
        ("5\n", lambda: shell.column("late")),
    )
    columns = record(shell, {"late": {"command": "cat value"}}, until)
    assert columns["late"][-1] == 5


@pytest.mark.parametrize(
    ("how", "reason"),
    [
        ({"file": "nowhere"}, "cannot read nowhere"),
        ({"file": "/dev/zero"}, "1048576 bytes"),
        ({"command": ["no-such-program"]}, "cannot run no-such-program"),
        ({"command": "echo 1,5"}, 'line 1: expected a number like 1.5, not "1,5"'),
        ({"command": "echo 5 | iconv -t UTF-16"}, "ASCII or UTF-8"),
    ],
)
def test_the_summary_and_doctor_name_the_cause(shell, how, reason):
    # A file may yet appear, so its absence is only told at the end.
    record(shell, {"bad": how}, lambda: complaint(shell, "bad") or shell.samples() > 20)
    assert reason in " ".join(shell.run("jobvitals", "summary", "job.jvr").stdout.split())
    sources = json.loads(shell.run("jobvitals", "doctor", "--json").stdout)["sources"]
    (bad,) = [source for source in sources if source["name"] == "bad"]
    assert (bad["works"], reason in bad["problems"][0]["reason"]) == ("no", True)


def test_a_command_is_no_part_of_the_job_but_can_find_it(shell):
    busy = "(workload burn 0.05 >/dev/null &); workload burn 0.05 >&2; echo $JOBVITALS_PID"
    columns = record(shell, {"pid": {"command": busy}}, "pid", samples=12, script="echo $$ >job")
    assert set(columns["pid"]) == {int((shell.folder / "job").read_text())}
    assert shell.summary()["cpu_seconds"] < 0.05


def test_a_collector_has_its_own_interval_and_can_be_turned_off(shell):
    slow = {"command": "echo >>runs; echo 1", "interval": 600}
    off = {"command": "touch ran", "enabled": False}
    columns = record(shell, {"slow": slow, "off": off}, "slow", samples=6)
    assert len((shell.folder / "runs").read_text()) <= 2 < len(columns["slow"])
    assert not (shell.folder / "ran").exists()


def test_metrics_prints_them_too(shell):
    configure(shell, HEALTHY)
    assert values(parse(shell.run("jobvitals", "metrics").stdout), "custom_answer") == [42]


SAVED = """\
shared: &shared {unit: "°C", scale: 2}
collectors:
  température:
    <<: *shared
    command: |
      echo 21
"""


@pytest.mark.parametrize(
    "saved",
    [SAVED.encode(), SAVED.replace("\n", "\r\n").encode("utf-8-sig"), SAVED.encode("utf-16")],
)
def test_the_file_loads_however_it_was_saved(shell, saved):
    assert record(shell, saved, "température")["température"][-1] == 42


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{comand: ls}", "did you mean command?"),
        ("{command: ls, handler: scaler}", "did you mean scalar?"),
        ("{command: ls, file: a}", "either a file or a command"),
        ("{file: a, timeout: 3}", "only for a command"),
        ("{file: a, columns: [b, b]}", "given twice"),
        ("{file: a, handler: per_device, column: b}", "prefix"),
        ("{file: a, handler: {_target_: Other, metrics: [a]}}", "handler must be scalar"),
        ("{command: []}", "command is empty"),
    ],
)
def test_a_mistake_names_the_file_the_line_and_the_cause(shell, entry, message):
    configure(shell, f"collectors:\n  mine: {entry}".encode())
    error = shell.run("jobvitals", "doctor", status=1).stderr
    assert message in error.partition("collectors.yaml:2: ")[2]


def test_aliases_cannot_expand_without_bound(shell):
    levels = [f"k{n + 1}: &a{n + 1} {{<<: [{', '.join([f'*a{n}'] * 9)}]}}" for n in range(20)]
    configure(shell, "\n".join(["k0: &a0 {load: on}", *levels, "collectors: *a20"]).encode())
    assert "alias" in shell.run("jobvitals", "doctor", status=1).stderr
