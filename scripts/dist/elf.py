"""What an executable or a library asks of the loader."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

# These must be the machine's own.
GLIBC = re.compile(r"(ld-linux-[\w-]+|lib(c|m|dl|pthread|rt|resolv|util))\.so\.\d")


@dataclass
class Needs:
    libraries: list[str]
    run_paths: list[str]
    versions: list[str]


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def needs_of(path: Path) -> Needs:
    """Without glibc's own libraries."""
    words = [os.environ.get("READELF", "readelf"), "-W", "--dynamic", "--version-info", str(path)]
    text = subprocess.check_output(words, text=True, env=os.environ | {"LC_ALL": "C"})
    libraries = re.findall(r"\(NEEDED\).*\[(.*)\]", text)
    run_paths = re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", text)
    return Needs(
        [name for name in libraries if not GLIBC.fullmatch(name)],
        [folder for one in run_paths for folder in one.split(":")],
        re.findall(r"Name: (\S+) +Flags", text),
    )
