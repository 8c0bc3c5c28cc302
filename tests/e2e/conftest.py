"""Unless a test says otherwise, it runs the executables as an ordinary user, without perf."""

import contextlib
import csv
import io
import json
import os
import pwd
import re
import shutil
import signal
import site
import subprocess
import tempfile
import time
from pathlib import Path

import clickhouse
import pytest
import sanitizers
from playwright.sync_api import expect, sync_playwright
from skips import pytest_make_collect_report, pytest_runtest_makereport  # noqa: F401

pytest.register_assert_rewrite("kernels")

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("JOBVITALS_TEST_BUILD", REPOSITORY / "build"))
READING_BUILD = sanitizers.BUILD or BUILD
REFERENCES = REPOSITORY / "build/references"
ENVIRONMENT = (BUILD / "python-env").resolve()
IS_ROOT = os.geteuid() == 0
USER = pwd.getpwnam("nobody") if IS_ROOT else pwd.getpwuid(os.geteuid())
AS_USER = {"user": USER.pw_uid, "group": USER.pw_gid, "extra_groups": []} if IS_ROOT else {}
MIB = 2**20
GIB = 2**30
PATIENCE_SECONDS = 120
expect.set_options(timeout=1000 * PATIENCE_SECONDS)

# A shell starts background jobs with SIGINT ignored, which all that we run would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def is_costly(item):
    given = item.callspec.params if hasattr(item, "callspec") else {}
    engines = (f"{given.get('engine')}_clickhouse", *map(str, given.values()))
    return bool({"browser", "new_clickhouse"} & {*item.fixturenames, *engines})


def pytest_collection_modifyitems(items):
    for item in filter(is_costly, items):
        item.add_marker("costly")
    items.sort(key=lambda item: item.get_closest_marker("lengthy") is None)


def wait_for(condition):
    """Asks less and less often, since asking may take the cores from what is awaited."""
    start = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - start
        assert waited < PATIENCE_SECONDS, "the condition never came true"
        time.sleep(min(0.02 + waited / 8, 0.25))
    return result


def until_logged(rows, kind="cpu", pattern="^[0-9]"):
    """A line for a job's script, which waits until jobstats has logged that many such rows."""
    # None of its commands fails, which jobstats would take for the job's failure.
    rows_of = f"-maxdepth 2 -name 'stats_{kind}.*.log' -exec grep -shP '{pattern}' {{}} ';'"
    count = f"find . -ignore_readdir_race {rows_of} | wc -l"
    return f'until [ "$({count})" -ge {rows} ]; do sleep 0.1; done'


def public_folder():
    # /tmp is often in memory, where nothing counts as disk I/O.
    path = Path(tempfile.mkdtemp(prefix="jobvitals-test-", dir="/var/tmp"))
    path.chmod(0o755)
    os.chown(path, USER.pw_uid, -1)
    return path


def kill_processes_in(folder):
    """Returns how many had it as their working directory. Orphans and collectors' commands have
    left the group that a test started, and a later test's agent would take them for its jobs.
    Slurm's lab has a PID namespace of its own, and ends its own processes."""
    count, namespace = 0, os.readlink("/proc/self/ns/pid")
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            is_inside = Path(os.readlink(f"/proc/{pid}/cwd")).is_relative_to(folder)
            if is_inside and os.readlink(f"/proc/{pid}/ns/pid") == namespace:
                os.kill(int(pid), signal.SIGKILL)
                count += 1
    return count


def cached_bytes(report):
    """From `fincore -bno RES`. Some hosts evict page cache within seconds, so a test can count only
    on what was still there at the end."""
    return int(report.read_text())


class Shell:
    """Runs commands in a folder of its own."""

    def __init__(self, programs, folder):
        self.programs = programs
        self.folder = folder
        self.env = {"PATH": f"{programs}:{os.environ['PATH']}", "HOME": str(folder)}
        # Without settings, Slurm's commands would ask the name server where Slurm is.
        self.env["SLURM_CONF"] = os.devnull
        # Beside the folder, so that tests can list what a command has left there.
        self.state = folder.with_suffix(".state")
        self.env["XDG_STATE_HOME"] = str(self.state)
        self.started = []
        self.sanitized = []

    def start(self, *words, env=None, perf=False, as_root=False, **options):
        wrapper = [] if perf else [self.programs / "workload", "without-perf"]
        if is_sanitized := sanitizers.covers(self.programs, words):
            words = (self.programs / "sanitized" / words[0], *words[1:])
            env = sanitizers.environment(self.programs) | (env or {})
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        process = subprocess.Popen(
            [*wrapper, *map(str, words)],
            cwd=self.folder,
            env=self.env | (env or {}),
            text=True,
            start_new_session=True,
            **(streams | ({} if as_root else AS_USER) | options),
        )
        self.started.append(process)
        self.sanitized += [process] * is_sanitized
        return process

    def run(self, *words, status=0, input=None, **options):
        process = self.start(*words, stdin=subprocess.PIPE, **options)
        out, err = process.communicate(input, timeout=PATIENCE_SECONDS)
        assert status in (None, process.returncode), err
        return subprocess.CompletedProcess(words, process.returncode, out, err)

    def old_kernel(self, refused):
        """The environment in which the kernel seems to lack what support/old_kernel.c lists."""
        return {"LD_PRELOAD": str(self.programs / "libold_kernel.so"), "OLD_KERNEL": refused}

    def bash(self, script, **options):
        return self.run("bash", "-c", script, **options)

    def record(self, script, *flags, **options):
        """Records a shell command as job.jvr. Returns its summary and its output."""
        words = ("jobvitals", "run", *flags, "-o", "job.jvr", "--", "bash", "-c", script)
        result = self.run(*words, **options)
        return self.summary(), result.stdout

    def record_until(self, is_enough, *flags, script="", **options):
        """Like `record`, but after the script the job idles until `is_enough()` finds what the test
        needs in the growing job.jvr."""
        path, sizes = self.folder / "job.jvr", {0}
        path.unlink(missing_ok=True)
        words = ("jobvitals", "run", *flags, "-o", path, "--", "bash", "-c", f"{script}\nread")
        monitor = self.start(*words, stdin=subprocess.PIPE, **options)

        def has_grown_enough():
            assert monitor.poll() is None, monitor.stderr.read()
            size = path.stat().st_size if path.exists() else 0
            is_new = size not in sizes
            sizes.add(size)
            return is_new and self.samples() > 2 and is_enough()

        wait_for(has_grown_enough)
        out, err = monitor.communicate("\n", timeout=PATIENCE_SECONDS)
        assert monitor.returncode == 0, err
        return self.summary(), out

    def column(self, name, *flags):
        """The values of a column of job.jvr, without the absent ones."""
        return [row[name] for row in self.export(*flags) if row.get(name) is not None]

    def summary(self, *files):
        return json.loads(
            self.run("jobvitals", "summary", "--json", *(files or ["job.jvr"])).stdout
        )

    def samples(self, file="job.jvr"):
        result = self.run("jobvitals", "summary", "--json", file, status=None)
        return json.loads(result.stdout)["samples"] if result.returncode == 0 else 0

    def export(self, *flags, file="job.jvr"):
        text = self.run("jobvitals", "export", *flags, file).stdout
        return [
            {key: float(value) if value else None for key, value in row.items()}
            for row in csv.DictReader(io.StringIO(text))
        ]

    def series(self, file="job.jvr"):
        """Each value of each series, as `export --series` gives them."""
        words = ("jobvitals", "export", "--series", "--format", "json", file)
        return json.loads(self.run(*words).stdout)

    def write(self, name, content):
        """Writes a file that the user can read, and returns its path."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def fake_gpus(self, node):
        return {"LD_LIBRARY_PATH": str(self.programs / "fake-nvml"), "FAKE_NVML": node}

    def close(self):
        # Leaks are looked for when a process exits, so a killed one would report none.
        for process in self.sanitized:
            process.terminate()
            process.wait(PATIENCE_SECONDS)
        for process in self.started:
            if process.poll() is None:
                os.killpg(process.pid, 9)
                process.wait()
        wait_for(lambda: not kill_processes_in(self.folder))
        shutil.rmtree(self.folder)
        shutil.rmtree(self.state, ignore_errors=True)
        sanitizers.assert_no_report(self.programs)


@pytest.fixture(scope="session")
def programs():
    """A copy of what was built, since the ordinary user may not be able to reach the checkout."""
    folder = public_folder()
    for pattern in ("bin/job*", "tests/workload", "tests/lib*.so"):
        for path in BUILD.glob(pattern):
            shutil.copy(path, folder)
    shutil.copytree(BUILD / "tests/fake-nvml", folder / "fake-nvml")
    for path in folder.rglob("*"):
        path.chmod(0o755)
    if sanitizers.BUILD:
        sanitizers.install(folder, {path.name: path for path in READING_BUILD.glob("bin/job*")})
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(autouse=True)
def no_sanitizer_report(programs):
    """A server that the tests of a file share fails the test that made it report."""
    yield
    sanitizers.assert_no_report(programs)


@pytest.fixture
def shell(programs):
    previous = os.umask(0o022)
    shell = Shell(programs, public_folder())
    yield shell
    shell.close()
    os.umask(previous)


@pytest.fixture
def target():
    """Starts mock exporters."""
    from exporters import Target  # it imports this module

    with contextlib.ExitStack() as targets:
        yield lambda page: targets.enter_context(contextlib.closing(Target(page)))


@pytest.fixture(scope="module")
def shared_shell(programs):
    """One for all the tests of a file."""
    previous = os.umask(0o022)
    shell = Shell(programs, public_folder())
    yield shell
    shell.close()
    os.umask(previous)


def own_v1_cgroup(controller):
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            return Path(f"/sys/fs/cgroup/{controller}{path}")
    return None


def need_exit_statuses():
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 15):
        pytest.skip("a pidfd keeps its process's exit status only from Linux 6.15 on")


def need_v1_cgroups(*controllers):
    if not IS_ROOT:
        pytest.skip("making cgroups needs root")
    for controller in controllers:
        group = own_v1_cgroup(controller)
        if not (group and os.access(group, os.W_OK)):
            pytest.skip(f"this needs a writable cgroup v1 {controller} hierarchy")


def remove_cgroup(path):
    """A monitor's helpers and a job's orphans may take a moment longer to end than it does."""

    def is_removed():
        with contextlib.suppress(OSError):
            path.rmdir()
        return not path.exists()

    wait_for(is_removed)


@pytest.fixture
def group(shell):
    """New cgroups below ours. Gives their folders, and the options that start a command inside."""
    need_v1_cgroups("cpu", "cpuacct", "memory")
    name = shell.folder.name
    outer = {kind: own_v1_cgroup(kind) / name for kind in ("cpu", "cpuacct", "memory")}
    for path in outer.values():
        (path / "inner").mkdir(parents=True, exist_ok=True)

    def enter():
        for path in outer.values():
            (path / "inner/cgroup.procs").write_text("0")
        os.setgroups([])
        os.setgid(AS_USER["group"])
        os.setuid(AS_USER["user"])

    yield outer, {"preexec_fn": enter} | dict.fromkeys(AS_USER)
    for process in shell.started:
        process.kill()
        process.wait()
    for path in outer.values():
        remove_cgroup(path / "inner")
        remove_cgroup(path)


@pytest.fixture(scope="session")
def old_clickhouse():
    if not clickhouse.SERVER.exists():
        pytest.skip("scripts/fetch-references found no package clickhouse-server")
    with clickhouse.Server() as server:
        yield server


@pytest.fixture(scope="session")
def new_clickhouse():
    with clickhouse.Chdb() as server:
        yield server


@pytest.fixture(scope="session", params=["old", "new"])
def engine(request):
    return request.getfixturevalue(f"{request.param}_clickhouse")


@pytest.fixture
def database(engine):
    """One of the test's own, on each engine in turn."""
    return engine.database()


@pytest.fixture(scope="module")
def browser():
    # The shell has no windows to draw, and opens a page in under half the time.
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if not program:
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def tab(browser, server):
    """In a fresh profile, for the `server` of the test's file."""
    from dashboards import Dashboard, browsing  # it imports this module

    with browsing(browser) as context:
        yield Dashboard(context.new_page(), server)


@pytest.fixture(scope="session")
def python_environment():
    """A copy, since the ordinary user may not be able to reach the checkout."""
    if not (ENVIRONMENT / "bin/jobvitals").exists():
        pytest.fail("run scripts/make-python-env first, as `make test` does")
    site.addsitedir(str(next(ENVIRONMENT.glob("lib/*/site-packages"))))
    folder = public_folder()
    can_link = folder.stat().st_dev == ENVIRONMENT.stat().st_dev
    subprocess.run(["cp", "-al" if can_link else "-a", ENVIRONMENT, folder / "env"], check=True)
    (folder / "env/matplotlib").mkdir()
    (folder / "env/matplotlib").chmod(0o777)
    yield folder / "env"
    shutil.rmtree(folder)


@pytest.fixture
def python(shell, python_environment):
    from kernels import Python, samplers_in  # it imports this module

    python = Python(shell, python_environment)
    yield python
    for kernel in python.kernels:
        kernel.client.stop_channels()
        kernel.process.kill()
        kernel.process.wait()
    wait_for(lambda: not samplers_in(shell.folder))
