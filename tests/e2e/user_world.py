"""Made-up jobs of several users on one node. All that only an admin may see has SECRET in it."""

import time

from stores import Recording, Series

SECRET = "s3cret"
START = int(time.time()) // 60 * 60 - 7200
RANGE = {"from": START - 600, "to": START + 3600}
HEADER = "X-Forwarded-User"
SIGN_ON = ("--user-header", HEADER, "--admin", "boss", "--admin", "second")
FORMULA = '=HYPERLINK("x","é");@SUM(1)'
OTHER = f"bob-{SECRET}"
# The ids that lead to a job that is not ada's alone.
FOREIGN = ["200", "201", f"{SECRET}.step", "300", "301", "302"]
OWN = ["100", "101", "111", "112", "113", "121"]


def job(number, user, first=0, host="n1", cores=1, exit_code=0, stacks=(), **slurm):
    """Two minutes with four cores and a GPU, as an agent records them. With `stacks` it is the
    job's own monitor, which also sees a neighbour's GPU."""
    times = [START + first + 10 * step for step in range(13)]
    name = slurm.pop("name", "solver")
    level = {"level": "slurm"}
    series = [
        Series("job_cpu_seconds_total", lambda t: round(100 * cores * (t - times[0])), level, 0.01),
        Series("job_memory_peak_bytes", lambda t: int(number), level, 2**20),
        Series("job_command_cpu_seconds_total", lambda t: t - times[0], level | {"command": name}),
        Series("gpu_utilization_ratio", lambda t: 90, {"gpu": 0, "uuid": "GPU-0"}, 0.01),
    ]
    if stacks:
        series.append(
            Series("gpu_utilization_ratio", lambda t: 7, {"gpu": 1, "uuid": "GPU-1"}, 0.01)
        )
    limits = {"cpu_limit": 4, "cpu_limit_source": "cgroup", "memory_limit_bytes": 2**30}
    meta = {"job": {"id": slurm.pop("recording", number), "user": user, "name": name}}
    meta |= {"level": "slurm", "levels": {"slurm": limits}}
    meta["gpus"] = [{"index": 0, "uuid": "GPU-0", "name": "Model", "job_position": 0}]
    if stacks:
        meta["gpus"].append({"index": 1, "uuid": "GPU-1", "name": "Model", "job_position": None})
    meta["slurm"] = {"job_id": number, "requested": {}, "node": host} | slurm
    end = {"job_ended": True, "exit_code": exit_code}
    calls = [(times[1], 0, 10, None, [name, frame]) for frame in stacks]
    return Recording(
        host,
        series,
        times,
        10,
        number,
        agent=None if calls else {},
        meta=meta,
        end=end,
        stacks=calls,
    )


def node():
    """Its stacks are of an earlier job 100 too, whose own files are gone."""
    times = list(range(START - 600, START + 600, 10))
    series = [
        Series("gpu_utilization_ratio", lambda t: 50, {"gpu": 0, "uuid": "GPU-0"}, 0.01),
        Series("node_network_receive_bytes_total", lambda t: t - times[0], {"device": SECRET}),
    ]
    stacks = [
        (START - 500, 0, 10, "100", [f"earlier-{SECRET}", "main"]),
        (START + 10, 0, 10, "100", ["solver", "own_function"]),
        (START + 20, 0, 10, "200", [SECRET, f"{SECRET}_function"]),
        (START + 30, 0, 10, None, [f"sshd-{SECRET}", "poll"]),
    ]
    meta = {"unavailable": {"cpu_l2_hit_ratio": f"/home/{SECRET} may not be read"}}
    meta["unavailable_codes"] = {"cpu_l2_hit_ratio": "no_permission"}
    return Recording("n1", series, times, 10, agent={}, meta=meta, stacks=stacks)


def recordings():
    physics = {"account": "physics", "partition": "gpu"}
    hidden = {"account": SECRET, "partition": SECRET, "name": SECRET}
    yield node()
    yield job("100", "ada", cores=4, **physics)
    # On a node where a job has started nothing, an agent finds only a process of root's.
    yield job("101", "root", cores=0, host="n0", account="maths", name=FORMULA, state="TIMEOUT")
    yield job("101", "ada", cores=0.5, account="maths", name=FORMULA, state="TIMEOUT")
    for task in (1, 2, 3):
        failed = int(task == 3)
        yield job(
            f"11{task}", "ada", cores=task, exit_code=failed, array_task=f"110_{task}", **physics
        )
    yield job("121", "ada", cores=3.5, array_task="120_1")
    yield job("200", OTHER, cores=0.1, array_task="110_9", **hidden)
    yield job(
        "201", OTHER, host=f"n-{SECRET}", stacks=[SECRET], recording=f"{SECRET}.step", **hidden
    )
    # Ids that two users got: one after the other, and at the same time.
    yield job("300", OTHER, **hidden)
    yield job("300", "ada", first=300)
    yield job("301", "ada")
    yield job("301", OTHER, host="n2", **hidden)
    yield job("302", "")


def write_store(shell):
    """Returns the folder, and the paths of its sound files."""
    folder = shell.folder / f"store-{SECRET}"
    paths = [one.write(folder / f"{at}.jvr") for at, one in enumerate(recordings())]
    (folder / f"job-{SECRET}.jvr").write_text("damaged")
    return folder, paths
