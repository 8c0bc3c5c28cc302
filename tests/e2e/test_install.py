"""What `make install` leaves, used from outside the checkout after a move."""

import ctypes
import re
import shlex
import subprocess

import pytest
from conftest import BUILD
from helps import CALLS, SPELLING, options_in, spellings_in


@pytest.fixture(scope="module")
def prefix(shared_shell):
    first = shared_shell.folder / "first"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", first], check=True)
    return first.rename(shared_shell.folder / "my prefix")


def test_the_executables_need_no_other_file(shared_shell, prefix):
    shared_shell.run(prefix / "bin/jobvitals", "run", "-o", "job.jvr", "true")
    shared_shell.run(prefix / "bin/jobvitals", "plot", "-o", "out.png", "job.jvr")
    assert "jobvitals" in shared_shell.run(prefix / "bin/jobstats", "--version").stdout


def test_the_c_example_marks_its_phases(shared_shell, prefix):
    shell = shared_shell
    env = {"PKG_CONFIG_PATH": str(next(prefix.glob("lib*/**/pkgconfig")))}
    flags = shlex.split(shell.run("pkg-config", "--cflags", "--libs", "jobvitals", env=env).stdout)
    shell.run("cc", prefix / "share/doc/jobvitals/examples/phases.c", "-o", "phases", *flags)
    summary, out = shell.record("./phases")
    assert [phase["name"] for phase in summary["phases"]][-2:] == ["fill", "sort"]
    release = shell.run("pkg-config", "--modversion", "jobvitals", env=env).stdout
    assert out == f"median 500000, with jobvitals {release}"


def test_the_library_brings_nothing_else_into_a_program(shared_shell, prefix):
    library = next(prefix.glob("lib*/**/libjobvitals.so"))
    assert not re.search("jansson|yaml|libz", shared_shell.run("ldd", library).stdout)
    symbols = shared_shell.run("nm", "-D", "--defined-only", library).stdout
    assert re.findall(r" T ([a-z]\w+)", symbols) == ["jobvitals_mark", "jobvitals_version"]


@pytest.mark.parametrize("name", [None, b"", b"x" * 201])
def test_the_library_refuses_a_bad_name_within_the_room_given(prefix, name):
    mark = ctypes.CDLL(next(prefix.glob("lib*/**/libjobvitals.so"))).jobvitals_mark
    why = ctypes.create_string_buffer(b"." * 20)
    assert mark(name, why, ctypes.c_size_t(15)) == mark(name, None, ctypes.c_size_t(15)) == -1
    assert why.raw == b"a phase's name\0.....\0"


def in_program(shell, prefix, code, *before):
    library = next(prefix.glob("lib*/**/libjobvitals.so"))
    start = "import ctypes, os, resource, signal, sys, time\n"
    start += "mark = lambda: ctypes.CDLL(sys.argv[1]).jobvitals_mark(b'a', None, None)\n"
    return shell.run(*before, "/usr/bin/python3", "-c", start + code, library).stdout


def test_a_mark_is_not_upset_by_the_programs_signals(shared_shell, prefix):
    code = """signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 2e-4, 2e-4)
print({mark() for _ in range(100)})
signal.setitimer(signal.ITIMER_REAL, 0)"""
    assert in_program(shared_shell, prefix, code, "jobvitals", "run", "-o", "job.jvr") == "{0}\n"


def test_a_worker_does_not_wait_for_its_fellows_to_become_monitors(shared_shell, prefix):
    code = """time.sleep(2.1)  # by when no ancestor's sibling counts as starting
if not (idle := os.fork()):
    signal.pause()
if not os.fork():
    print(mark(), resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw, flush=True)
    os._exit(0)
os.wait()
os.kill(idle, signal.SIGKILL)"""
    result, sleeps = map(int, in_program(shared_shell, prefix, code).split())
    assert (result, sleeps < 50) == (-1, True)


@pytest.mark.parametrize("call", CALLS)
def test_a_man_page_renders_cleanly_with_all_of_the_help(shared_shell, prefix, call):
    program, *command = call.split()
    page = prefix / f"share/man/man1/{program}.1"
    shown = shared_shell.run("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=2000n", page)
    assert shown.stderr == ""
    if command:
        text = re.search(rf"^   {command[0]}\n(.*?)^ {{0,3}}\S", shown.stdout, re.M | re.S)[1]
    else:
        text = re.search(r"^SYNOPSIS(.*)^EXIT STATUS", shown.stdout, re.M | re.S)[1]
    told = shared_shell.run(*call.split(), "--help").stdout.removeprefix("Usage:")
    assert re.sub(r"(?m)^[A-Z]+$", "", text).split() == told.replace("`", "").split()
    assert shared_shell.run("groff", "-man", "-ww", "-z", "-Tutf8", page).stderr == ""


def bash_offers(shell, prefix, line):
    """`default`, `dirnames` and `plusdirs` leave it to bash to offer files and folders."""
    words = line.split(" ")
    script = f"""source {shlex.quote(str(prefix))}/share/bash-completion/completions/{words[0]}
        compopt() {{ echo "${{@/#-o}}"; }}
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        $(complete -p {words[0]} | cut -d' ' -f3)
        echo "${{COMPREPLY[@]}}" """
    done = shell.bash(script)
    assert done.stderr == ""
    return set(done.stdout.split())


@pytest.mark.parametrize("call", CALLS)
def test_each_shell_knows_the_options_of_the_help(shared_shell, prefix, call):
    """tests/dist/test_shells.py runs zsh and fish."""
    program = call.split()[0]
    told = shared_shell.run(*call.split(), "--help").stdout
    pages = [call, *re.findall(rf"^(?:Usage:)? +({call} [a-z]+) ", told, re.M)]
    zsh = (prefix / f"share/zsh/site-functions/_{program}").read_text()
    fish = (prefix / f"share/fish/vendor_completions.d/{program}.fish").read_text()
    known = {"bash": set(), "zsh": set(), "fish": set()}
    for page in pages:
        name = page.replace(" ", "_")
        known["bash"] |= bash_offers(shared_shell, prefix, f"{page} -")
        function = zsh.split(f"\n__{name}() {{")[1].split("\n}")[0]
        known["zsh"] |= set(re.findall(rf"^ +'(?:\*|\(.*?\))({SPELLING})", function, re.M))
        for letter, long in re.findall(rf"_at {name} \S+'(?: -s (\w))?(?: -l (\S+))?", fish):
            known["fish"] |= {f"-{letter}", f"--{long}"} - {"-", "--"}
    assert known == dict.fromkeys(known, spellings_in(told) | {"--help"})
    for option in options_in(told):
        line = f"{call} {option.spellings[-1]} "
        words = [*line.split(), *(["?"] if option.takes_value else []), "--help"]
        refusal = shared_shell.run(*words, status=None).stderr
        if choices := re.search(r"is unknown; use (.*)", refusal):
            # The other levels need no asking for.
            useful = "user" if option.spellings == ["--levels"] else choices[1]
            assert bash_offers(shared_shell, prefix, line) == set(re.split(", | or ", useful))
            assert f":value:({re.sub(',| or', '', useful)})" in zsh
            assert f" -a '{re.sub(',| or', '', useful)}'" in fish


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("jobvitals re", "record report"),
        ("jobvitals run --profile-", "--profile-node --profile-rate --profile-stack"),
        ("jobvitals export --level s", "slurm system"),
        ("jobvitals flame --format = sp", "speedscope"),
        ("jobvitals grafana ", "export install"),
        ("jobvitals grafana export ", "dirnames"),
        ("jobvitals grafana --config a install --f", "--folder"),
        ("jobvitals grafana export --f", ""),
        ("jobvitals summary --json a", "a.jvr default filenames plusdirs"),
        ("jobvitals plot -o a", "a.pdf a.svg default filenames plusdirs"),
        ("jobvitals push --clickhouse-ca ", "default"),
        ("jobvitals push --retention f", "forever"),
        ("jobvitals run --profile-node = ", "dirnames"),
        ("jobvitals run --profile-node --per", "--per-node"),
        ("jobvitals run --profile-node ls --per", "default"),
        ("jobvitals agent --listen a : 1 --dir ", "dirnames"),
        ("jobvitals run -i ", ""),
        ("jobvitals run -i 1 -- jobst", "default jobstats"),
        ("jobvitals run ls --prof", "default"),
        ("jobvitals unknown -", ""),
        ("jobstats --s", "--status"),
    ],
)
def test_bash_completes(shared_shell, prefix, line, offers):
    shared_shell.run("touch", "a.jvr", "a.pdf", "a.svg", "a.txt")
    assert bash_offers(shared_shell, prefix, line) == set(offers.split())
