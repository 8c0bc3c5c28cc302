"""`jobs`, and --job in place of a file."""

import json
import time

import jobs
import pytest
from pictures import png_size
from pytest import approx
from servers import Server

pytestmark = [pytest.mark.reading, pytest.mark.quick]

START_US = int(time.time() - 7200) * 10**6
DAY_US = 86400 * 10**6


def write(shell, name, job, days_ago=0, user="ann", slurm=None, **course):
    path = shell.folder / "store" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    slurm = {"job_id": str(job), "job_name": "solve", "account": "physics", "requested": {}} | (
        slurm or {}
    )
    epoch_us = START_US - days_ago * DAY_US + job
    course = {"seconds": 3600, "step": 600, "epoch_us": epoch_us} | course
    jobs.write(path, slurm=slurm, user=user, **course)
    return path


@pytest.fixture(scope="module")
def shell(shared_shell):
    shell = shared_shell
    for node, cores in (("n1", 1), ("n2", 2)):
        nodes = {"node": node, "request": {"nodes": 2}}
        write(shell, f"{node}/a.jvr", 10, days_ago=9, slurm=nodes, host=node, cores=cores)
    for job, task in ((21, 1), (20, 2)):
        array = {"array_task": f"20_{task}", "array_tasks": 2, "job_name": "a\x1b[0m" + "b" * 90}
        write(
            shell, f"n1/task{task}.jvr", job, 2, slurm=array, cores=4, end={"exit_code": task - 1}
        )
    other = {"component": "30+1", "account": "chemistry", "state": "TIMEOUT"}
    write(shell, "gpu.jvr", 31, user="bob", slurm=other, gpus=1, util=0.25, cores=4)
    write(shell, "secret.jvr", 40).chmod(0)
    write(shell, "locked/b.jvr", 41).parent.chmod(0)
    (shell.folder / "store/link.jvr").symlink_to(write(shell, "../outside.jvr", 42))
    yield shell
    (shell.folder / "store/locked").chmod(0o755)


def table(shell, *flags, **options):
    result = shell.run("jobvitals", "jobs", "--dir", "store", *flags, **options)
    assert result.stderr == ""
    return result.stdout.splitlines()


def listed(shell, *flags):
    return json.loads("".join(table(shell, "--json", *flags)))


def by_id(shell, command, job, *flags, **options):
    return shell.run("jobvitals", command, "--dir", "store", "--job", job, *flags, **options)


def test_the_table_has_a_line_for_each_readable_job_with_the_latest_last(shell):
    heading, *lines = map(str.split, table(shell))
    assert " ".join(heading) == "JOB USER NAME STATE ELAPSED CPU MEM GPU WASTE FINDING"
    assert [line[0] for line in lines] == ["10", "20_2", "20_1", "30+1"]
    assert " ".join(lines[0][1:-1]) == "ann solve exit 0 1:00:00 38% 60% - 5.00h"
    assert lines[1][3:5] == ["exit", "1"]
    assert " ".join(lines[3][1:-1]) == "bob solve TIMEOUT 1:00:00 100% 60% 25% 24.0h"
    assert lines[3][-1] == shell.summary("store/gpu.jvr")["findings"][0]["id"]
    assert "USER" not in table(shell, "--user", "ann")[0]


def test_a_tiny_upper_bound_is_not_rounded_to_nothing(shell):
    (shell.folder / "brief").mkdir()
    bounds = {"cpu_seconds": "children escape"}
    jobs.write(shell.folder / "brief/job.jvr", seconds=3, cores=3, bounds=bounds)
    assert "<0.01h" in shell.run("jobvitals", "jobs", "--dir", "brief").stdout.split()


@pytest.mark.parametrize("width", [80, 120])
def test_the_table_fits_the_width_and_names_stay_text(shell, width):
    lines = table(shell, env={"COLUMNS": str(width)})
    assert width - 12 <= max(map(len, lines)) <= width
    assert lines[2].split()[2].startswith("a?[0mb") and lines[2].split()[2].endswith("+")


@pytest.mark.parametrize("flags", [[], ["--by", "name"]])
@pytest.mark.parametrize("width", [30, 50, 64])
def test_a_narrow_terminal_gets_fewer_columns(shell, width, flags):
    lines = table(shell, *flags, env={"COLUMNS": str(width)})
    assert max(map(len, lines)) <= width
    assert {"CPU", "MEM"} <= set(lines[0].split())
    assert not any(line.endswith(" ") for line in lines)


def test_json_is_what_the_api_answers(shell):
    server = Server(shell, "--dir", "store")
    answered = server.get("jobs", start="now-30d")
    printed = listed(shell, "--since", "30d")
    assert printed.keys() == answered.keys() and len(printed["jobs"]) == 4
    assert printed["jobs"] == answered["jobs"]


@pytest.mark.parametrize(
    ("flags", "labels"),
    [
        ("--user bob", ["30+1"]),
        ("--account physics --since 3d", ["20_1", "20_2"]),
        ("--since now-1d", ["30+1"]),
        (f"--since {int(time.time()) - 86400}", ["30+1"]),
        (
            time.strftime("--since %F", time.localtime(time.time() - 5 * 86400)),
            ["20_1", "20_2", "30+1"],
        ),
        ("--user nobody-at-all", []),
    ],
    ids=["user", "account", "age", "epoch", "date", "none"],
)
def test_filters(shell, flags, labels):
    assert sorted(job["label"] for job in listed(shell, *flags.split())["jobs"]) == labels


@pytest.mark.parametrize("value", ["7", "yesterday", "2025-02-31", "2025-03-01T25:00", ""])
def test_a_time_that_is_none_is_refused(shell, value):
    said = shell.run("jobvitals", "jobs", "--since", value, status=2).stderr
    assert f'--since: "{value}" is not an age such as 12h' in said


def test_totals_weigh_each_job_by_what_it_held(shell):
    bob, ann = listed(shell, "--by", "user")["groups"]
    assert (ann["user"], ann["jobs"], ann["gpu_seconds"] or 0) == ("ann", 3, 0)
    assert (ann["cpu_seconds"], ann["waste"]) == approx((11 * 3600, 5), rel=1e-3)
    assert ann["core_efficiency"] == approx(11 / 16, rel=1e-3)
    assert (bob["gpu_utilization"], ann["gpu_utilization"]) == (approx(0.25), None)
    lines = list(map(str.split, table(shell, "--by", "account")))
    assert [line[:2] for line in lines] == [
        ["ACCOUNT", "JOBS"],
        ["chemistry", "1"],
        ["physics", "3"],
    ]


@pytest.mark.parametrize(
    ("job", "files"),
    [
        ("10", ["n1/a.jvr", "n2/a.jvr"]),
        ("20", ["n1/task2.jvr", "n1/task1.jvr"]),
        ("20_2", ["n1/task2.jvr"]),
        ("21", ["n1/task1.jvr"]),
        ("30+1", ["gpu.jvr"]),
        ("30", ["gpu.jvr"]),
    ],
)
def test_an_id_stands_for_the_files_of_its_job(shell, job, files):
    result = by_id(shell, "summary", job, "--json")
    assert json.loads(result.stdout) == shell.summary(*(f"store/{name}" for name in files))
    assert result.stderr == ""


@pytest.mark.parametrize("job", ["1", "40", "41", "42", "20_3", "30+0"])
def test_an_unknown_id_says_where_it_was_looked_for(shell, job):
    said = by_id(shell, "summary", job, status=1).stderr
    assert said.startswith(f"jobvitals: found no job {job} in the folder store;")


def test_the_commands_of_one_recording_choose_it_by_node(shell):
    def export(node):
        return shell.run("jobvitals", "export", f"store/{node}/a.jvr").stdout

    first, second = by_id(shell, "export", "10"), by_id(shell, "export", "10", "--node", "n2")
    assert (first.stdout, second.stdout) == (export("n1"), export("n2"))
    assert "one of the job's 2 recordings: store/n1/a.jvr" in first.stderr and not second.stderr
    assert "no recording of the node n3" in by_id(shell, "export", 10, "--node=n3", status=1).stderr
    assert "such as --job 20_2" in by_id(shell, "watch", "20", status=1).stderr


def test_each_reading_command_takes_an_id(shell):
    assert "solve" in by_id(shell, "watch", "30+1", "--once").stdout
    assert "(solve) on 2 nodes: exit status 0" in by_id(shell, "watch", "10").stdout
    by_id(shell, "plot", "30+1", "--metrics", "memory", "-o", "job.png")
    assert png_size(shell.folder / "job.png")[0] > 100
    assert "n2" in by_id(shell, "report", "10", "-o", "-").stdout
    assert "--profile" in by_id(shell, "flame", "30+1", status=1).stderr


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("summary --job 1 a.jvr", 2, "not both"),
        ("summary --dir store", 2, "with --job ID"),
        ("export --node n1 a.jvr", 2, "with --job ID"),
        ("summary --job=", 2, "the job's id is empty"),
        ("jobs 12", 2, "summary --job ID"),
        ("jobs --dir none", 1, "cannot read the folder none: No such file"),
        ("summary --job 1 --dir none", 1, "cannot read the folder none: No such file"),
    ],
)
def test_a_mistake_is_named(shell, line, status, cause):
    assert cause in shell.run("jobvitals", *line.split(), status=status).stderr


def test_without_a_store_it_names_the_history(shell):
    for words, status in (
        ("jobvitals summary --job 5", 1),
        ("jobstats 5", 1),
        ("jobvitals jobs", 0),
    ):
        said = shell.run(*words.split(), status=status).stderr
        assert f"in your history ({shell.state}/jobvitals/history-1)" in said


def test_a_heterogeneous_jobs_id_means_all_its_components(shell):
    for job, node, state in ((80, "n2", "COMPLETED"), (81, "n1", "NODE_FAIL")):
        slurm = {"component": f"80+{job - 80}", "state": state, "node": node}
        write(shell, f"../parts/{job}.jvr", job, slurm=slurm, host=node)
    text = shell.run("jobstats", "-o", "parts", "80").stdout
    assert text.startswith("Verdict: It ended as NODE_FAIL")
    assert all(part in text for part in ("80 [80+0]", "81 [80+1]", "2 components of job 80"))
    assert "80+1" not in shell.run("jobstats", "-o", "parts", "80+0").stdout
    export = ("jobvitals", "export", "--dir", "parts", "--job", 80)
    for flags, job in (([], 80), (["--node", "n1"], 81)):
        alone = shell.run("jobvitals", "export", f"parts/{job}.jvr")
        assert shell.run(*export, *flags).stdout == alone.stdout


def test_jobstats_summarises_all_tasks_of_an_array(shell):
    for job, task in ((71, 1), (70, 2)):
        write(shell, f"../logs/stats.{job}.jvr", job, slurm={"array_task": f"70_{task}"})
    (shell.folder / "logs").chmod(0o777)
    summary = shell.run("jobstats", "-o", "logs", "70").stdout
    assert summary == shell.run("jobvitals", "summary", "--dir", "logs", "--job", "70").stdout
    drawn = shell.run("jobstats", "-o", "logs", "-j", "70").stdout
    assert all("70_1" in text and "70_2" in text for text in (summary, drawn))
    assert drawn.splitlines()[0] == summary.splitlines()[0]
    assert "70_1" in (shell.folder / "logs/stats.70_all.html").read_text()
