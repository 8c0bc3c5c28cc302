"""make_fixtures.py OUT: stores what the built jobvitals writes in each of its formats, and what it
reads from them, in the new folder OUT. tests/data/5287dd1/README.md has the whole command.

It runs as root under slurm-lab, in mount and UTS namespaces of its own. All work is done under
/srv, on the hosts n1 and n2, so that the files say nothing of the machine that made them."""

import gzip
import os
import re
import shutil
import site
import socket
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import clickhouse
import released
from agents import Agent
from conftest import BUILD, ENVIRONMENT, USER, Shell, public_folder, until_logged, wait_for
from kernels import Python
from servers import Server

OUT = Path(sys.argv[1]).resolve()
ROOT = Path("/srv")
UNTIL_TOLD = "until [ -e end ]; do sleep 0.2; done"
SPIN = """import time
def assemble():
    while time.process_time() < 0.4: sum(range(9999))
def wait_for_data():
    time.sleep(0.3)
assemble()
wait_for_data()
"""


def make_shell(scratch):
    subprocess.run(["mount", "--bind", scratch, ROOT], check=True)
    for folder in ("bin", "work"):
        (ROOT / folder).mkdir()
    for path in (*BUILD.glob("bin/job*"), BUILD / "tests/workload"):
        shutil.copy(path, ROOT / "bin")
    shutil.copy(BUILD / "tests/profiled_split", ROOT / "bin/solver")
    shutil.copytree(BUILD / "tests/fake-nvml", ROOT / "bin/fake-nvml")
    os.chown(ROOT / "work", USER.pw_uid, -1)
    shell = Shell(ROOT / "bin", ROOT / "work")
    shell.env["SLURM_CONF"] = os.environ["SLURM_CONF"]
    shell.bash("mkdir recordings jobstats notebook")
    # The mounts are the machine's own.
    shell.write(".config/jobvitals/collectors.yaml", "collectors: {filesystem: false}")
    return shell


def submit(shell, script, *flags, env=None):
    words = ("sbatch", "--parsable", "-c1", "--mem=600M", "-o", "/dev/null", *flags)
    return shell.run(*words, input=f"#!/bin/bash\n{script}\n", env=env).stdout.strip()


def finish(shell, job):
    wait_for(lambda: not shell.run("squeue", "-h", "-j", job).stdout)


def record_commands(shell):
    def run(name, script, *flags):
        return (
            "jobvitals",
            "run",
            *flags,
            "-o",
            f"recordings/{name}.jvr",
            "--",
            "sh",
            "-c",
            script,
        )

    shell.write("spin.py", SPIN)
    script = """jobvitals mark load; workload write-file 20 data; workload hold 60 1
        jobvitals mark 'résoudre "it"'; solver phases 300; python3 spin.py; sleep 10"""
    shell.run(*run("profile", script, "--profile"), perf=True)
    shell.run(
        *run("gpus", "workload burn 0.3; sleep 11; exit 3"), env=shell.fake_gpus("gtm"), status=3
    )
    # Perf is denied, two GPUs fail, and nobody waits for the children.
    words = run(
        "unavailable", "workload ignored-children 30 0.05; sleep 1", "--counters", "--profile"
    )
    shell.run(*words, env=shell.fake_gpus("lp"))

    monitor = shell.start(*run("cut-short", "workload hold 30 600", "-i", 0.5))
    wait_for(lambda: shell.samples("recordings/cut-short.jvr") > 5)
    os.killpg(monitor.pid, 9)
    monitor.wait()
    file = shell.folder / "recordings/cut-short.jvr"
    os.truncate(file, file.stat().st_size - 5)


def record_slurm_jobs(shell):
    task = "[ $SLURM_PROCID = 0 ] && workload burn 3; workload write-file 4 data; sleep 11"
    run = f"jobvitals run --per-node -o recordings/slurm-%N.jvr -- bash -c '{task}'"
    finish(shell, submit(shell, f"srun {run}", "-N2", "-J", "two nodes"))
    script = f"""jobstats -i 2 -o jobstats &
        {until_logged(1)}; workload write-file 8 data; srun workload burn 1; workload hold 50 10
        jobstats --status 0"""
    job = submit(shell, script, "-J", "logged", env=shell.fake_gpus("gg"))
    finish(shell, job)
    shell.bash("mv jobstats/*.jvr recordings/jobstats.jvr; rm jobstats/*.png jobstats/*.html")
    return job


def record_notebook(shell):
    subprocess.run(["cp", "-a", ENVIRONMENT, ROOT / "env"], check=True)
    (ROOT / "env/matplotlib").mkdir()
    (ROOT / "env/matplotlib").chmod(0o777)
    site.addsitedir(str(next(ROOT.glob("env/lib/*/site-packages"))))
    cells = ["burn(0.3)", "held = b'x' * (40 * MIB)\ntime.sleep(1)", "-1, 'é;\"'"]
    # The wheel's executables must not displace the others on the first shell's PATH.
    python = Python(Shell(shell.programs, shell.folder), ROOT / "env")
    kernel = python.kernel("%perfmonitor_start 0.5", *cells)
    kernel.run("1 / 0", fails=True)
    kernel.run("%perfmonitor_stop")
    for kind in ("csv", "json"):
        for table in ("perfdata", "cell_history"):
            kernel.unseen(f"%perfmonitor_export_{table} --file notebook/{table}.{kind}")
    kernel.unseen("%export_session notebook/session.zip")
    with zipfile.ZipFile(shell.folder / "notebook/session.zip") as archive:
        shell.write("recordings/notebook.jvr", archive.read("recording_1.jvr"))
    return kernel


def record_agent_with_stacks(shell, database):
    """It samples one cgroup, in which a job outside Slurm runs, and stops in good order."""
    (ROOT / "cgroups").mkdir()
    subprocess.run(["mount", "-t", "cgroup2", "cgroup2", ROOT / "cgroups"], check=True)
    group = ROOT / f"cgroups/fixtures-{time.time_ns()}"
    group.mkdir()
    shutil.copy("/bin/bash", ROOT / "bin/train")
    flags = (*database.flags, f"--profile-node={group}")
    agent = Agent(
        shell, *flags, host="n2", store="agent", interval=1, jobs="train", perf=True, as_root=True
    )
    agent.wait_for(agent.files)
    as_user = f"setpriv --reuid {USER.pw_uid} --regid {USER.pw_gid} --clear-groups"
    job = "train -c 'sleep 3; solver phases 900; sleep 9; :'"
    shell.bash(f"echo $$ >{group}/cgroup.procs; exec {as_user} {job}", as_root=True)
    time.sleep(3)
    agent.stop()
    group.rmdir()
    subprocess.run(["umount", ROOT / "cgroups"], check=True)
    shell.bash(f"chown -R {USER.pw_uid} agent", as_root=True)


def record_agent_with_rotation(shell, database):
    """It is killed with samples that it has not sent, after a Slurm job of several files."""
    flags = (*database.flags, "--max-age", "120s", "--flush", "4s")
    agent = Agent(shell, *flags, store="agent", interval=1, env=shell.fake_gpus("gg"))
    script = f"workload write-file 20 data; workload burn 1; workload hold 80 600 & {UNTIL_TOLD}"
    job = submit(shell, script, "-J", "rotated", "--export=ALL,SLURM_JOB_GPUS=0")
    agent.wait_for(lambda: len(agent.files("job")) == 3)
    shell.write("end", "")
    ended = f"SELECT count() FROM jobs WHERE job = '{job}' AND ended"
    agent.wait_for(lambda: database.value(ended))
    agent.wait_for_samples(sum(map(shell.samples, agent.files())) + 2).kill()


def write_tables(database):
    statements = [database.value(f"SHOW CREATE TABLE {table}") for table in released.TABLES]
    text = "".join(f"{statement};\n" for statement in statements)
    file = OUT / "clickhouse" / released.tables_file(database.engine)
    file.write_text(re.sub(rf"\b{database.name}\.", "", text))


def main(shell, old_engine, new_engine):
    start = int(time.time()) // 60 * 60
    socket.sethostname("login1")
    record_commands(shell)
    kernel = record_notebook(shell)
    socket.sethostname("n1")
    logged_job = record_slurm_jobs(shell)

    database, modern = old_engine.database("jobvitals"), new_engine.database("jobvitals")
    for each in (database, modern):
        each.push(shell, "--setup", "--retention", 10000)
    record_agent_with_stacks(shell, database)
    record_agent_with_rotation(shell, database)
    recordings = sorted(path.relative_to(shell.folder) for path in ROOT.glob("work/recordings/*"))
    database.push(shell, *recordings)
    server = Server(shell, *database.flags, "--dashboards", "dashboards")
    assert server.save(["cpu_modes", "gpu_utilization_score", "profile"]).status == 200
    assert server.save(["job_memory", "job_cpu"], name="job").status == 200
    span = {"start": start, "end": int(time.time()) // 60 * 60 + 60}

    for name in ("recordings", "jobstats", "notebook", "agent", "dashboards"):
        shutil.copytree(shell.folder / name, OUT / name, copy_function=shutil.copyfile)
    (OUT / "clickhouse").mkdir()
    write_tables(database)
    write_tables(modern)
    for table in released.TABLES:
        rows = database.engine.send(
            f"SELECT * FROM {table} FORMAT RowBinary", database=database.name
        )
        (OUT / f"clickhouse/{table}.rowbinary.gz").write_bytes(gzip.compress(rows, mtime=0))

    rotated = sorted(path.relative_to(shell.folder) for path in ROOT.glob("work/agent/*/*.jvr"))
    nodes = [file for file in recordings if file.name.startswith("slurm-")]
    answers = {
        "recordings": {
            str(file): released.read_recording(shell, file) for file in recordings + rotated
        },
        "nodes": released.read_nodes(shell, nodes),
        "jobstats": {logged_job: released.read_logs(shell, "jobstats", logged_job)},
        "notebook": released.read_notebook(kernel, "notebook"),
        "span": span,
        "clickhouse": released.read_store(server, **span),
        "dashboards": released.read_dashboards(server),
    }
    for name in ("agent", "recordings"):
        answers[f"folder-{name}"] = released.read_store(Server(shell, "--dir", name), **span)
    (OUT / "answers").mkdir()
    for name, answer in answers.items():
        released.write_answers(OUT / f"answers/{name}.json", answer)


os.umask(0o022)
os.environ["PATH"] = "/usr/sbin:/usr/bin:/sbin:/bin"
scratch = public_folder()
try:
    with clickhouse.Server() as old, clickhouse.Chdb() as new:
        main(make_shell(scratch), old, new)
finally:
    subprocess.run(["umount", "--lazy", ROOT], check=False)
    shutil.rmtree(scratch)
