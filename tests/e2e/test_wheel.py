"""The wheel that `make test` has built, in an environment of its own."""

import shutil
import sys

from conftest import BUILD


def test_it_needs_no_compiler_root_or_library_of_the_system(shell):
    wheel = shutil.copy(next((BUILD / "wheels").glob("jobvitals-*.whl")), shell.folder)
    shell.run(sys.executable, "-m", "venv", "--without-pip", "my env")
    python = shell.folder / "my env/bin/python"
    flags = ("--no-deps", "--no-index", "--no-compile", "--disable-pip-version-check")
    shell.run(sys.executable, "-m", "pip", "--python", python, "install", *flags, wheel)
    for program in (*python.parent.glob("job*"), *shell.folder.glob("*/lib/**/bin/jobvitals")):
        assert program.read_bytes().startswith(b"\x7fELF")
        lines = shell.run("ldd", program).stdout.splitlines()
        outside = {line.split()[0] for line in lines if "=>" in line and "my env" not in line}
        assert outside <= {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0"}

    bare = {"env": {"PATH": str(python.parent)}}
    source = "import jobvitals\nwith jobvitals.monitor(output='job.jvr') as m: sum(range(10**6))"
    shell.run("python", "-c", f"{source}\nassert m.summary['cpu_seconds'] > 0", **bare)
    shell.run("jobvitals", "report", "-o", "job.html", "job.jvr", **bare)
    assert "jobvitals.showPage" in (shell.folder / "job.html").read_text()
    assert "Usage" in shell.run("jobstats", "--help", **bare).stdout
