"""A stand-in for an old cluster's node: glibc 2.28 and its loader, and no other library, font
or gnuplot. The kernel and the network are this machine's. An ordinary user runs the commands."""

import json
import os
import platform
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
DIST = REPOSITORY / "build/dist"
ARCH = platform.machine()
TOOLS = DIST / "conda" / ARCH / "tools"
NOBODY = pwd.getpwnam("nobody")
IS_ROOT = os.geteuid() == 0
AS_USER = {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": []} if IS_ROOT else {}
PATIENCE_SECONDS = 120
HOME = "/home/user"


class Node:
    def __init__(self, system, home):
        self.system, self.home = system, home
        self.started = []

    def start(self, script, mounts=(), **options):
        userland = self.system / "userland"
        words = [userland / "bin/bwrap", "--die-with-parent", "--unshare-pid"]
        words += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
        words += ["--bind", self.home, HOME, "--chdir", HOME]
        glibc = self.system / "glibc"
        shown = [(glibc, "/lib64"), (glibc, "/lib"), (userland, "/opt/userland"), ("/sys", "/sys")]
        for source, place in [*shown, (userland / "bin", "/bin"), *mounts]:
            words += ["--ro-bind", source, place]
        process = subprocess.Popen(
            [*words, "/opt/userland/bin/bash", "-ec", script],
            env={"PATH": f"{HOME}/moved here/bin:/opt/userland/bin", "HOME": HOME},
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            start_new_session=True,
            **AS_USER | options,
        )
        self.started.append(process)
        return process

    def run(self, script, **options):
        process = self.start(script, **options)
        out, _ = process.communicate(timeout=PATIENCE_SECONDS)
        assert process.returncode == 0, out
        return out

    def summary(self, file, program="jobvitals"):
        return json.loads(self.run(f"{program} summary --json {file}"))

    def close(self):
        for process in self.started:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()


@pytest.fixture(scope="session")
def public():
    """The ordinary user may not be able to reach the checkout."""
    with tempfile.TemporaryDirectory(prefix="jobvitals-test-", dir="/var/tmp") as name:
        os.chmod(name, 0o755)
        os.umask(0o022)
        yield Path(name)


@pytest.fixture(scope="session")
def system(public):
    subprocess.run(["cp", "-a", DIST / "conda/userland", public], check=True)
    (public / "userland/bin/sh").symlink_to("/opt/userland/bin/bash")
    (public / "glibc").mkdir()
    libraries = next(TOOLS.glob("*/sysroot/lib64"))
    for name in "ld-linux*", "libc", "libm", "libdl", "libpthread", "librt", "libresolv", "libutil":
        shutil.copy(next(libraries.glob(f"{name}.so.[0-9]")), public / "glibc")
    return public


@pytest.fixture
def bare_node(system):
    home = Path(tempfile.mkdtemp(dir=system))
    os.chown(home, AS_USER.get("user", -1), -1)
    node = Node(system, home)
    yield node
    node.close()


@pytest.fixture
def node(bare_node):
    """With the tarball unpacked, moved, and on the PATH."""
    tarball = next(DIST.glob(f"jobvitals-*-{ARCH}.tar.gz"))
    subprocess.run(["tar", "-C", bare_node.home, "-xf", tarball], check=True)
    bare_node.prefix = next(bare_node.home.iterdir()).rename(bare_node.home / "moved here")
    return bare_node
