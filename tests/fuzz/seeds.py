"""Each target's first inputs, from the golden files, the docs, the built-in YAML and live runs."""

import json
import re
import shutil
import struct
import subprocess
import tempfile
import zipfile
import zlib
from functools import cache
from pathlib import Path

import jvr
import runtime_seeds

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = REPOSITORY / "build"
GOLDEN = REPOSITORY / "tests/data/format-1"
SEPARATOR = b"\n%%%\n"
USUAL_SCALES = (1e-6, 1e-3, 0.01, 0.1, 1, 512, 1024, 2**20, 2**30)
SLURM = {"SLURM_JOB_ID": "42", "SLURM_JOB_NAME": "train", "SLURM_CPUS_ON_NODE": "8"}
SLURM |= {"SLURM_MEM_PER_NODE": "4096", "SLURM_NTASKS": "1", "SLURM_JOB_NUM_NODES": "2"}
SLURM |= {"SLURM_JOB_START_TIME": "100", "SLURM_JOB_END_TIME": "160", "CUDA_VISIBLE_DEVICES": "0"}
PAGE = r"""# TYPE "a.b" histogram
{"a.b_bucket",le="1",instance="\\\""} 3 17 # {x="1"} 2
# TYPE samples counter
samples_total 12.5 1700000000000
queue_length{name="a"} 3
node_disk_reads_completed_total{device="dm-0"} 4
DCGM_FI_DEV_FB_USED{gpu="0",UUID="GPU-a",GPU_I_ID="1",modelName="A"} 2
DCGM_FI_DEV_FB_FREE{gpu="0",UUID="GPU-a"} 2
DCGM_FI_DEV_FB_USED_BYTES{gpu="0",UUID="GPU-a"} 2097152
DCGM_FI_DEV_CLOCK_THROTTLE_REASONS{gpu="0",UUID="GPU-a"} 4e1
DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION{gpu="0",UUID="GPU-a"} 40
Package_Joules_Consumed{socket="0",source="uncore"} 1.5
"""


def parts(*all_parts):
    return SEPARATOR.join(p.encode() if isinstance(p, str) else p for p in all_parts)


def after_varint(data, at):
    while data[at] & 0x80:
        at += 1
    return at + 1


def unframed(data):
    """A recording as recordings.c takes it, with few samples and no repeats."""
    records, at, samples = {}, len(jvr.HEADER), 0
    while at < len(data):
        kind, start = data[at + 1], after_varint(data, at + 2) + 1
        length = sum((b & 0x7F) << 7 * i for i, b in enumerate(data[at + 2 : start - 1]))
        payload, at = data[start : start + length], start + length + 4
        if kind in (jvr.SERIES, jvr.STACK_TABLE):
            head = after_varint(payload, 0 if kind == jvr.SERIES else after_varint(payload, 1))
            payload = payload[:head] + zlib.decompress(payload[after_varint(payload, head) :])
        if kind == jvr.META_COPY:
            payload = zlib.decompress(payload[after_varint(payload, 0) :])
        samples += kind == jvr.SAMPLE
        if kind == jvr.META:
            payload = json.dumps(json.loads(payload), separators=(",", ":")).encode()
        if kind != jvr.SAMPLE or samples < 12 or len(payload) < 10:
            key = (
                kind if kind in (jvr.META, jvr.META_COPY) else at if kind == jvr.SAMPLE else payload
            )
            records[key] = bytes([kind]) + payload
    return parts(*records.values())


@cache
def live_files():
    """Of a Slurm job with GPUs, marks and collectors of its own."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "page").write_text(PAGE)
        (folder / "collectors.yaml").write_text("collectors: {own: {file: page}}")
        env = SLURM | {"PATH": f"{BUILD}/bin:{BUILD}/tests:/usr/bin:/bin", "FAKE_NVML": "tm"}
        env["LD_LIBRARY_PATH"] = f"{BUILD}/tests/fake-nvml"
        job = "workload burn 0.2; jobvitals mark solve; workload hold 20 0.5"
        script = f"jobstats -i 1 & jobvitals run -i 0.1 --config . -o job.jvr sh -c '{job}'"
        script += "; sleep 2; jobstats"
        subprocess.run(["bash", "-c", script], cwd=folder, env=env, capture_output=True, check=True)
        return {path.name: path.read_bytes() for path in folder.iterdir()}


def history():
    """The notes of two jobs as history.c takes them, with nothing compressed."""
    with tempfile.TemporaryDirectory() as folder:
        for own in (SLURM, {"LD_LIBRARY_PATH": f"{BUILD}/tests/fake-nvml", "FAKE_NVML": "g"}):
            words = [BUILD / "bin/jobvitals", "run", "-q", "-i", "0.1", "/bin/sleep", "0.3"]
            subprocess.run(words, cwd=folder, env=own | {"XDG_STATE_HOME": folder}, check=True)
        notes = [path.read_bytes() for path in Path(folder).glob("jobvitals/*/notes/*")]
    for data in notes:
        records, at = [], len(jvr.HEADER)
        while at < len(data):
            kind, start = data[at + 1], after_varint(data, at + 2) + 1
            length = sum((b & 0x7F) << 7 * i for i, b in enumerate(data[at + 2 : start - 1]))
            payload, at = data[start : start + length], start + length + 4
            head = after_varint(payload, 8) if kind == 3 else 0
            plain = zlib.decompress(payload[after_varint(payload, head) :]) if payload else b""
            records.append(bytes([kind]) + payload[:head] + plain)
        yield parts(*records)


def recordings():
    files = [path.read_bytes() for path in sorted(GOLDEN.rglob("*.jvr"))]
    files.append(zipfile.ZipFile(GOLDEN / "session.zip").read("recording_1.jvr"))
    files += [content for name, content in live_files().items() if name.endswith(".jvr")]
    with tempfile.NamedTemporaryFile() as file:
        path = Path(file.name)
        jvr.write_job(path, times=range(0, 100, 10), extra=jvr.mark(20, "solve"))
        files.append(path.read_bytes())
        column = jvr.series(
            "jobvitals_column", 0, collector="imported", level="process", column="memory"
        )
        imported = {"mode": "imported", "host": "a", "levels": {"process": {}}}
        jvr.write(path, imported, [column], ((t, [2**62 + t]) for t in range(850)))
        files.append(path.read_bytes())
        calls = [(1, 5, ["sh", "main", "f"]), (2, 7, [("py", "42"), ("g", "a.py", "m", 3, 16)])]
        edges = (
            {"index": 0, "start_us": 10**6, "source": "f()"},
            {"index": 0, "end_us": 3 * 10**6},
        )
        cell = [jvr.record(7, json.dumps(edge).encode()) for edge in edges]
        jvr.write_profile(path, *jvr.stacks(calls), *jvr.stacks(calls, 1), *cell, seconds=4)
        files.append(path.read_bytes())
        held = [*jvr.memory(calls), *jvr.memory([(3, 2, calls[1][2])], generation=1)]
        jvr.write_profile(path, *held, *cell, seconds=4)
        files.append(path.read_bytes())
        threads = [(5, 5, 0), (5, 6, 0, "io"), (7, 0, 1), (0, 0, 1), (5, 0, "launcher")]
        owned = [(*call, whose) for call in calls for whose in threads]
        jvr.write_profile(path, *jvr.stacks_of_threads(owned), *cell, seconds=4)
        files.append(path.read_bytes())
    for seed in map(unframed, files):
        yield seed
        # No mutation finds a scale among the bytes, let alone all of them.
        scales = b"|".join(re.escape(struct.pack("<d", usual)) for usual in USUAL_SCALES)
        for odd in (0, -1, 1e300, 1e-300):
            yield re.sub(scales, lambda _, odd=odd: struct.pack("<d", odd), seed)


def tree(files):
    """Two ticks, with the files written before each."""
    written = [f"{path}\n{content}" for path, content in files.items()]
    return parts(*written, "tick", *written, "tick", "tick")


def of_this_node(*patterns):
    found = (path for pattern in patterns for path in Path("/").glob(pattern))
    return {str(path)[1:]: path.read_text()[:2000] for path in found if path.is_file()}


def below(folder, **files):
    return {f"{folder}/{name.replace('__', '/')}": f"{value}\n" for name, value in files.items()}


def node_files():
    nfs = "device filer:/my\\040home mounted on /home with fstype nfs4 statvers=1.1\n"
    lustre = "read_bytes 3 samples [bytes] 4096 1048576 2101248 99\nopen 7 samples [regs]"
    groups = [
        of_this_node("proc/stat", "proc/loadavg", "proc/sys/fs/file-nr", "proc/pressure/*"),
        of_this_node("proc/meminfo", "proc/vmstat", "sys/devices/system/node/node0/*mastat")
        | of_this_node("sys/devices/system/node/node0/meminfo"),
        of_this_node("proc/diskstats", "proc/self/mountinfo", "proc/cpuinfo"),
        of_this_node("proc/net/dev", "proc/net/snmp*", "proc/net/netstat", "proc/net/sockstat*")
        | below("sys/class/net/lo", operstate="up", mtu=1500, speed=100, carrier=1),
        below("proc/self", mountstats=f"{nfs}\tbytes:\t1 2 3 4 5 6 7 8\n\txprt:\ttcp 0")
        | below("proc/self", mountinfo="30 1 0:50 / /home rw - nfs4 filer:/my\\040home addr=a")
        | below("proc/net/rpc", nfs="net 1 2 3 4\nrpc 5 6 7\nproc3 22 1 2 3\nproc4 60 1 2"),
        below("proc/fs/lustre/llite/my-fs-ffff01", stats=lustre)
        | below("proc/fs/lustre/osc/work-OST0000-osc-ffff01", stats=lustre)
        | below("proc/spl/kstat/zfs", arcstats="6 1\nname type data\nhits 4 10\nsize 4 20"),
        below("sys/class/infiniband/a/ports/1", state="4: ACTIVE", rate="2.5 Gb/sec (1X SDR)")
        | below("sys/class/infiniband/a", fw_ver="1.2", ports__1__counters__port_rcv_data=9)
        | below("sys/class/powercap/intel-rapl:0", name="package-0", energy_uj=5000)
        | below("sys/class/powercap/intel-rapl:0", max_energy_range_uj=262143000000),
        below("sys/class/hwmon/hwmon0", name="k10", temp1_input=4000, temp1_label="Tctl")
        | below("sys/class/thermal/thermal_zone0", type="acpi", temp=3000)
        | below("sys/devices/system/cpu/cpu0/cpufreq", scaling_cur_freq=9, scaling_max_freq=10)
        | below("sys/bus/event_source/devices/imc", type=9, events__reads="event=0x04,edge")
        | below("sys/bus/event_source/devices/imc/format", event="config:0-7,32", edge="config1:8"),
    ]
    return map(tree, groups)


def process(pid, parent, cgroup):
    stat = f"{pid} (app) S {parent} 1 1 0 -1 0 70 9 0 0 25 3 8 1 20 0 2 0 5 0 900 0 0 0 {pid}"
    call = "202 0x1000 0x80 0x2 0x0 0x0 0x0 0x7ffc00000000 0x1"
    thread = below(f"proc/{pid}/task/{pid}", schedstat="70 9 3", syscall=call, wchan="ep_poll")
    return thread | below(
        f"proc/{pid}",
        stat=stat + " 0" * 14,
        status="Uid: 7\nVmHWM: 900 kB\nRssAnon: 500 kB\nRssFile: 9 kB\nRssShmem: 9000 kB\n"
        "VmSwap: 8 kB\nHugetlbPages: 4096 kB\nCpus_allowed_list: 0-3",
        io="rchar: 7\nwchar: 9\nsyscr: 1\nsyscw: 2\nread_bytes: 512\nwrite_bytes: 1024",
        smaps_rollup="Pss: 400 kB\nPss_Anon: 300 kB\nPss_Shmem: 40 kB\nLazyFree: 9 kB",
        maps="10-30 rw-s 0 00:01 7 /memfd:a (deleted)\n40-60 rw-s 10 00:01 7 /memfd:a (deleted)",
        cgroup=cgroup,
        environ=f"SLURM_PROCID=1\0SLURM_STEP_NUM_TASKS=2\0PMI_RANK={pid}\0",
        schedstat="250000000 9000 7",
    )


def job_files():
    v1, v2 = "slurm/uid_7/job_42", "system.slice/slurmstepd.scope/job_42"
    sluid = "batch.slice/slurmstepd.scope/s5K1"
    daemon = {f"c/{sluid}/step_0/slurm/cgroup.procs": "50", "proc/50/cmdline": "slurmstepd: [42.0]"}
    component = {"SLURM_JOB_ID_HET_GROUP_1": "43", "SLURM_MEM_PER_GPU_HET_GROUP_1": "9"}
    members = {"cgroup.procs": "100\n101"}
    new = {"cpu.stat": "usage_usec 75\nsystem_usec 5\nthrottled_usec 3", "cpu.max": "150 100"}
    new |= {"memory.stat": "anon 107\nfile 536\nshmem 214\npgfault 9", "memory.max": 8589934592}
    new |= {"memory.current": 900, "memory.peak": 4096, "memory.events": "oom_kill 1"}
    new |= {"io.stat": "8:0 rbytes=1 wbytes=2", "cpuset.cpus.effective": "2-3,6"}
    old = {"cpuacct.usage": 75, "cpuacct.stat": "system 5", "cpu.cfs_quota_us": 150}
    old |= {"cpu.cfs_period_us": 100, "memory.limit_in_bytes": 99, "memory.usage_in_bytes": 9}
    old |= {"memory.stat": "total_rss 1\ntotal_cache 5\nhierarchical_memory_limit 77"}
    layouts = [
        (f"0::/{v2}/step_0", "cgroup2 none rw", below(f"c/{v2}", **new, **members)),
        (f"0::/{sluid}/step_0", "cgroup2 none rw", below(f"c/{sluid}", **members) | daemon),
        (
            f"3:cpu,cpuacct,memory:/{v1}",
            "cgroup none cpu,cpuacct,memory",
            below(f"c/{v1}", **old, **members),
        ),
        (
            "",
            "tmpfs none rw",
            {"proc/100/task/100/children": "101 ", "proc/50/task/50/children": "100 "},
        ),
    ]
    used = {"cpu_ns": 9, "write_bytes": 512}
    saved = [used | {"pid": pid, "parent": pid - 1, "start_ticks": 5} for pid in (100, 101, 102)]
    checkpoint = {"processes": saved, "settled": used, "pending": used, "peak_bytes": 4096}
    checkpoint["commands"] = [{"name": "app", "cpu_ns": 9, "peak_bytes": 4096}]
    checkpoint["ranks"] = [{"number": 100, "is_running": True, "life_ns": 9, "cpu_ns": 9}]
    for line in ("python3 -W a -um b", "sh -eo a +x b", "java -cp a --x b", "node --eval=a b.js"):
        yield parts(line.replace(" ", "\0") + "\0")
    for cgroup, mount, files in layouts:
        files |= process(50, 1, cgroup) | process(100, 50, cgroup) | process(101, 100, cgroup)
        files |= below("proc/self", mountinfo=f"30 24 0:26 / /c rw - {mount}", io="")
        files |= {"sys/devices/system/cpu/cpu2/topology/thread_siblings_list": "2,6"}
        meminfo = "MemTotal: 67108864 kB\nShmem: 90000 kB\nSwapTotal: 9 kB\nSwapFree: 1 kB"
        files |= below("proc", meminfo=meminfo, stat="cpu0 1 2 3 4 5 6 7 8", vmstat="pglazyfree 9")
        files |= below("proc/sysvipc", shm="0 1 600 8192 100 100 0 7 7 7 7 0 0 0 4096 0")
        files |= below("sys", devices__system__cpu__online="0-7", **{"dev/block/8:0/device": ""})
        variables = "\n".join(f"{name}={value}" for name, value in (SLURM | component).items())
        yield from (parts(variables + "\n" * mode, tree(files)) for mode in range(3))
        yield from (parts(json.dumps(checkpoint) + " " * mode, tree(files)) for mode in range(3))
    nodes = " Nodes=a,r[1-2]n[01,06-10] GRES=gpu:a:3(IDX:0-1,3),nic:1\n Nodes=b GRES="
    yield parts(f"JobId=42\n JobState=RUNNING\n{nodes}", tree(files))
    told = [
        "JobId=42 ArrayJobId=8 ArrayTaskId=3\n Priority=1 Account=a QOS=q\n JobState=TIMEOUT\n"
        " DerivedExitCode=0:9\n RunTime=0 TimeLimit=1-02:03:04\n SubmitTime=1\n"
        " StartTime=900 EndTime=990\n Partition=p\n NumNodes=1 NumTasks=2 CPUs/Task=2\n"
        " ReqTRES=cpu=2,mem=1.50G,gres/gpu=1",
        "42|8_3|CANCELLED by 1|0:15|1|900|990|00:01:30|01:00:00|a|p|cpu=2,mem=1G|name\n"
        "42.0|8_3.0|FAILED|1:0|901|901|950|00:00:49||a|||solver",
    ]
    yield from (parts(f"{reply}\n\nSLURM_JOB_ID=42", tree(files)) for reply in told)
    yield from other_schedulers()


def other_schedulers():
    long_id = "4" * 64
    ad = 'ClusterId = 4\nProcId = 2\nTotalSubmitProcs = 3\nCmd = "/a/b"\nGlobalJobId = "a#4.2#9"'
    told = {".job.ad": ad, ".machine.ad": "Cpus = 2\nMemory = 512", "job_pid": "100"}
    told |= {"environment": "JOB_ID=42\nNSLOTS=2\nNHOSTS=1\nPE=smp", "config": "h_rss=1.5G"}
    names = {"var/lib/docker/containers/42/config.v2.json": '{"ID":"42","Name":"/a"}'}
    names |= {
        "var/log/pods/a_b_42/c": "",
        "proc/self/mountinfo": "3 2 0:2 / /c rw - cgroup2 none rw",
    }
    for daemon, group in (
        ("condor_starter", "htcondor/condor_slot1_1@a"),
        ("sge_shepherd", "apptainer/100"),
        ("pbs_mom", "pbs_jobs.service/jobid/4[2].a"),
        ("conmon", f"machine.slice/libpod-{long_id}.scope"),
        ("app", "kubepods.slice/kubepods-pod4_2.slice"),
    ):
        files = process(50, 1, "0::/") | process(100, 50, f"0::/{group}") | names
        files["proc/50/stat"] = files["proc/50/stat"].replace("app", daemon)
        files |= below("proc/50", status="Uid: 0", cmdline="conmon\0-n\0a\0")
        files |= {f"proc/50/cwd/{name}": content for name, content in told.items()}
        files[f"c/{group}/cgroup.procs"] = "100"
        yield parts("PBS_JOBID=4[2].a\nNCPUS=2\nPBS_JOBNAME=a", tree(files))


def as_loaded(elf):
    """Each segment at its address."""
    image, (offset,), (count,) = bytearray(), struct.unpack_from("<Q", elf, 32), elf[56:57]
    for kind, _, start, address, _, size, _, _ in struct.iter_unpack(
        "<IIQQQQQQ", elf[offset : offset + 56 * count]
    ):
        if kind == 1:
            image = image.ljust(address, b"\0") + elf[start : start + size]
    return bytes(image)


def native_sample(*addresses):
    """Of thread 1, in a library, with a loop of the interpreter for each address."""
    head = b"\5\1\1python\0" + bytes([not addresses, 0]) + b"\1deflate\0\0libz.so\0\0\0"
    return head + b"".join(b"\1\7\1\3" + struct.pack("<Q", address) for address in addresses)


# In the bytecode of tests/fuzz/stacks.c, from 3.11 and before.
SAMPLES = [native_sample(0x10800, 0x10802), native_sample(0x10926), native_sample()]


def python_stacks():
    yield parts(b"\0", as_loaded((BUILD / "tests/libstepped_clock.so").read_bytes()), "")
    for minor in range(9, 16):
        for is_free_threaded in (0, 1):
            # _Py_DebugOffsets, in which neighbours differ.
            offsets = [0x300 + minor << 16, is_free_threaded, *(24 + i % 12 * 8 for i in range(90))]
            offsets[4] = 0x2F0
            table = b"xdebugpy" + struct.pack("<92Q", *offsets) if minor > 12 else b""
            yield parts(bytes([minor - 9, 0, 0, 2, 0, 0]), table, b"\xd9\x01\x02\xe8\x07", *SAMPLES)


def asyncio_tasks():
    for version in range(7):
        yield bytes([version])
        yield bytes([version]) + struct.pack("<HBH", 900, 1, 40) * 3


def native_stacks():
    symbols = "ffffffff81000000 T _stext\nffffffff81000100 t work\t[module]\n"
    sample = struct.pack("<6Q", 1, 2, 3, 1, 0xFFFFFFFF81000104, 2) + bytes(8 * 17)
    sample += struct.pack("<4Q", 16, 0, 0, 16)
    for kind, body in [(9, sample), *((kind, bytes(100)) for kind in (2, 3, 7, 10))]:
        rule = bytes([0x77, 16, 0, 0x06, 0, 0, 0x31, 0, 0, 0x22, 0, 0])
        yield parts(struct.pack("<IHH", kind, 0, 0) + body, rule, symbols)


def sockets():
    connection = bytes([2, 1]) + bytes(70) + struct.pack("<HH", 236, 2) + bytes(range(232))
    bodies = [(20, connection), (20, bytes([1]) + bytes(15)), (3, bytes(4))]
    yield b"".join(struct.pack("<IHH8x", 16 + len(body), kind, 2) + body for kind, body in bodies)


def mapped_code():
    maps = "1000-2000 r-xp 00000000 08:01 12 /lib/libgomp-a34b.so.1 (deleted)\n"
    maps += "3000-4000 r-xp 00000000 00:00 0 [vdso]\n"
    maps += "5000-6000 rw-p 00000000 00:00 0 [heap]\n7000-8000 rw-s 00000000 00:01 7 /memfd:a\n"
    names = b"\0exec_blas\0solve\0"
    symbols = b"".join(struct.pack("<IBBHQQ", at, 0x12, 0, 1, at * 64, 32) for at in (1, 11))
    header = b"\x7fELF\2".ljust(40, b"\0") + struct.pack("<Q12xH2x", 64, 2)
    for kind in (2, 11):
        sections = struct.pack("<4xI16xQQI20x", kind, 192, len(symbols), 1)
        sections += struct.pack("<4xI16xQQI20x", 3, 192 + len(symbols), len(names), 0)
        yield parts(maps, header + sections + symbols + names)


def examples(page):
    return re.findall(r"```yaml\n(.*?)```", (REPOSITORY / "docs" / page).read_text(), re.DOTALL)


def built_in(name):
    return (REPOSITORY / "config" / name).read_text()


def collectors():
    python = {"values": [["queue", "system", "length", 2.5]], "expires": 9, "failures": {"a": "b"}}
    files = [
        built_in("collectors.yaml"),
        *examples("own-collectors.md"),
        *examples("collectors.md"),
    ]
    files.append("x: &x {file: a, scale: 2}\ncollectors: {a: {<<: *x, columns: [b, c]}}")
    return (parts(file, PAGE, "1.5 2\n3", json.dumps(python)) for file in files)


def request(line, body="", more_headers=""):
    headers = (
        f"{more_headers}Host=localhost:1;Origin=http://localhost:1;Content-Type=application/json"
    )
    return f"{line}\n{headers};Authorization=Bearer open-sesame\njobvitals-1=a\n{body}"


def routes():
    span = "from=1798288990&to=1798289020"
    yield from (
        "/?token=open-sesame",
        "/?a=<x>",
        "/start.js",
        "/api/settings",
        "/api/library",
        "/api/hosts?brief=1",
    )
    yield from ("/api/range?from=now-15m&to=now", "/api/job?job=42", "/api/dashboards/host")
    yield from (f"/api/fleet?{span}&price=3", f"/api/jobs?{span}&limit=5")
    yield f"/api/jobs?{span}&user=nobody&state=ended&by=finding&fold=1&choices=1"
    yield from (f"/api/jobs.csv?{span}", f"/api/jobs.csv?{span}&by=account")
    for key in re.findall(r"\w+_\w+|\bprofile\b", built_in("library/dashboards.yaml")):
        yield f"/api/panels/{key}?{span}&host=n1&gpu=0&points=20&fill=1"
        yield f"/api/panels/{key}?{span}&job=42&step=5&limit=2"


def http():
    saved = (REPOSITORY / "tests/data/dashboards-1/host.json").read_text()
    edit = json.dumps({"revision": "default", "panels": ["a", "b"]})
    yield parts(saved, request("PUT /api/dashboards/job", edit))
    for headers in ("", "User=nobody;"):
        yield from (parts(saved, request(f"GET {route}", "", headers)) for route in routes())


def clickhouse():
    def string(text):
        return jvr.unsigned(len(text)) + text.encode()

    job = {"job": "42", "host": "n1", "run": "", "source": "1", "user": "a", "name": "b"}
    job |= {"start": 1, "first": 1, "last": 9, "samples": 9, "ended": True, "exit_code": 0}
    job |= {"cpu_limit": 2, "gpus": 1, "wall_seconds": 8, "cpu_seconds": 4, "gpu_seconds": 8}
    job["findings"] = [{"id": "low-cpu", "severity": "problem", "evidence": "a", "advice": "b"}]
    gpus = json.dumps([{"index": 0, "uuid": "GPU-a", "name": "A"}])
    host = string("n1") + struct.pack("<IIdd", 1, 1798289020, 8, 64) + string(gpus)
    host += string('{"gpu_utilization_ratio": "no driver"}') + string("{}")
    point = struct.pack("<I", 1798288990) + string("n1") + string("0") + struct.pack("<dd", 1, 5)
    stack = string("native") + struct.pack("<Bdd", 1, 2, 0.01) + (b"\1" + string("f")) * 3
    stack += struct.pack("<BIBB", 1, 7, 1, 0)
    schema, job_row = "schema_version\t4\t4\n", string(json.dumps(job))
    level = {"is_recorded": True, "start_time": 1, "samples": 9, "signal_rows": 4, "signal_gpus": 1}
    level |= {"wall_seconds": 20, "running_seconds": 20, "cpu_seconds": 4, "cpu_limit": 2}
    level["time_limit_seconds"] = 10
    stored = {"level": "slurm", "levels": {"slurm": level}, "findings": job["findings"]}
    stored |= {"gpus": [{"uuid": "0", "name": "A", "covered": {"utilization_mean": 20}}]}
    stored |= {"signals": ["cpu_cores"], "gpu_signals": ["gpu_utilization"], "host": "n1"}
    signals = struct.pack(
        "<B28f", 28, *[part for t in (0, 5, 10, 15, 5, 10, 15, 20) for part in (t, 0)], *[0] * 12
    )
    rows = b"".join(
        struct.pack("<Q", n)
        + string("42")
        + string(f"n{n // 2}")
        + struct.pack("<Q", n)
        + string("42")
        + string(json.dumps(stored))
        + signals
        for n in range(3)
    )
    stale = string("42") + struct.pack("<Q", 3) + string("")
    yield parts("totals", struct.pack("<Q", 1), job_row, stale, stale, rows)
    file = string("42") + string("n1") + struct.pack("<Q", 1) + string("42")
    file += string(json.dumps(stored | {"has_profile": True, "phases": [level]})) + signals
    block = struct.pack("<IB", 0, len(jvr.HEADER)) + jvr.HEADER
    yield parts(
        "lookup", schema, stale[:-1], struct.pack("<Q", 1), file, string("42") + job_row, block
    )
    yield parts("", "1800000000\t24.1.2", schema, "samples\tmetric\njobs\tjob\n")
    yield parts("", "1800000000\t18.1", "!Code: 81. DB::Exception: no database (UNKNOWN_DATABASE)")
    yield parts(request("GET /api/job?job=42"), schema, host, job_row + job_row)
    hour, count = struct.pack("<I", 1798286400), struct.pack("<Q", 9)
    marks = hour + string("n1") + (b"\1" + count) * 2
    yield parts("renew", marks, hour + string("n1") + count + b"\1")
    days = ["", "", "", "20261226\n", string("n1") + count]
    yield parts("", "1800000000\t18.1", "schema_version\t3\t3\n", "", "", "", "", *days)
    series = b"".join(
        b"".join(map(string, ("gpu_utilization_ratio", "n1", f'gpu="0",{labels}', job)))
        + struct.pack("<BBB2IB2dB2d", 0, origin, 2, *[1798288990] * 2, 2, 1, 2, 2, 4, 5)
        for labels, job, origin in (
            ('uuid="MIG-\\""', "", 0),
            ('uuid="GPU-a",job_id="42",run="1f"', "42", 0),
            ('uuid="board"', "", 2),
        )
    )
    for route in (route for route in routes() if route.startswith("/api/")):
        for replies in (
            [host],
            [job_row],
            [series],
            [hour + string("n1"), series],
            ["!Code: 62. DB::Exception: no", point],
            [stack],
            [b""],
        ):
            yield parts(request(f"GET {route}"), schema, *replies, host, job_row)


def command_lines():
    lines = [
        "run -qi0.5 -o a.jvr --levels user,system --profile-rate 9 --profile-node=a -- ls -l",
        "flame --from 1 --to 2.5 --cell 1:3 --kind native --format html a.jvr",
        "compare --fail-above wall_seconds=10% --js a.jvr b.jvr",
        "compare a.jvr b.jvr --json --with c.jvr -- -d.jvr",
        "push --clickhouse http://db --retention forever --cluster a --shard http://b a.jvr",
        "grafana export --clickhouse https://db:1/a --gpu-hour-price 2.5 --datasource a out",
        "agent --max-age 7d --max-size 2GiB",
    ]
    return (line.replace(" ", "\n").encode() for line in lines)


OF_TARGET = dict.fromkeys(["summary", "export", "report", "cells", "stores"], recordings) | {
    "history": history,
    "node_files": node_files,
    "job_files": job_files,
    "python_stacks": python_stacks,
    "asyncio_tasks": asyncio_tasks,
    "native_stacks": native_stacks,
    "jit_files": runtime_seeds.jit_files,
    "jit_objects": runtime_seeds.jit_objects,
    "runtimes": runtime_seeds.runtimes,
    "sockets": sockets,
    "mapped_code": mapped_code,
    "plots": lambda: map(
        parts,
        [
            *examples("plots.md"),
            *examples("panels.md")[:1],
            built_in("plots.yaml"),
            built_in("library/jobs.yaml"),
        ],
    ),
    "collectors": collectors,
    "findings": lambda: map(parts, [*examples("findings.md"), built_in("findings.yaml")]),
    "site_store": lambda: map(parts, examples("stores.md")),
    "panels": lambda: map(parts, [*examples("panels.md"), built_in("library/jobs.yaml")]),
    "logs": lambda: (text for name, text in live_files().items() if name.endswith(".log")),
    "other_nodes": lambda: [
        parts(variables, "slurm 22.05.8", "jobvitals-node n2 4a56")
        for variables in (
            "SLURMD_NODENAME=n1\nSLURM_GPUS=a:4,b:2\nSLURM_GPUS_ON_NODE=2\nSLURM_NTASKS=2\n"
            "SLURM_JOB_NODELIST=n1,r[1-2]n[08-10,7]",
            "SLURM_HET_SIZE=2\nSLURM_GPUS_PER_TASK_HET_GROUP_1=2\nSLURM_NTASKS_HET_GROUP_1=2\n"
            "SLURM_JOB_NODELIST_HET_GROUP_0=n1\nSLURM_JOB_NODELIST_HET_GROUP_1=n[2-3]",
        )
    ],
    "folder_index": lambda: [parts("4711\0" * 8 + "\0" * 140, "", "{}" * 200)],
    "marks": lambda: [parts("load", "résoudre" * 30)],
    "options": command_lines,
    "scrape": lambda: [parts("http://a:b@[::1]:9400/metrics#local", PAGE, PAGE)],
    "http": http,
    "clickhouse": clickhouse,
    "cursor": lambda: [b"jobvitals cursor 1 db\n1 0 12 node-1.jvr\n0 1700000000 0 job-2.jvr\n"],
}


def write(target, folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for number, seed in enumerate(OF_TARGET[target]()):
        (folder / str(number)).write_bytes(seed)
