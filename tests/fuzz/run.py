"""Runs the fuzzers one after another. Use `make fuzz`, with these options in FUZZ."""

import argparse
import os
import re
import subprocess
import sys

import seeds

FOLDER = seeds.BUILD / "fuzz"
FUZZER = FOLDER / "tests/fuzz"
SECONDS_FOR_AN_INPUT = 10


def write_dictionary(path):
    """The product's words: keys that are looked up by hash give the fuzzer no hint of their own."""
    sources = (seeds.REPOSITORY / "src").rglob("*.[ch]")
    words = {
        word for file in sources for word in re.findall(r'"([\w:.=-]{2,40})"', file.read_text())
    }
    path.write_text("".join(f'"{word}"\n' for word in sorted(words) if word.isascii()))


def fuzz(target, seconds):
    folder = FOLDER / "targets" / target
    seeds.write(target, folder / "seeds")
    (folder / "corpus").mkdir(exist_ok=True)
    write_dictionary(folder / "words")
    options = {"max_total_time": seconds, "timeout": SECONDS_FOR_AN_INPUT, "print_final_stats": 1}
    options |= {"dict": folder / "words", "artifact_prefix": f"{folder}/", "max_len": 65536}
    options["entropic"] = 0  # that schedule would take half of the time
    flags = [f"-{name}={value}" for name, value in options.items()]
    with (folder / "log").open("w") as log:
        words = [FUZZER, *flags, folder / "corpus", folder / "seeds"]
        status = subprocess.call(words, env=os.environ | {"FUZZ_TARGET": target}, stderr=log)
    said = (folder / "log").read_text(errors="replace")
    if status:
        print(f"{target:14} FAILED; see {folder / 'log'}", flush=True)
    else:
        runs, edges = re.findall(r"#(\d+)\s+DONE\s+cov: (\d+)", said)[-1]
        print(f"{target:14} {int(runs):11,} inputs {int(edges):7,} edges", flush=True)
    return status == 0


def main():
    known = subprocess.check_output([FUZZER], text=True).split()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    parser.add_argument("targets", nargs="*", help=f"the default is all: {' '.join(known)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(known):
        parser.error(f"there is no target {unknown.pop()}")
    passed = [fuzz(target, arguments.seconds) for target in arguments.targets or known]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
