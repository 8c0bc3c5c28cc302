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
    largest_page_bytes: int  # with which its segments can be mapped
    is_for_aarch64: bool


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def needs_of(path: Path) -> Needs:
    """Without glibc's own libraries."""
    parts = ["--file-header", "--segments", "--dynamic", "--version-info"]
    words = [os.environ.get("READELF", "readelf"), "-W", *parts, str(path)]
    text = subprocess.check_output(words, text=True, env=os.environ | {"LC_ALL": "C"})
    libraries = re.findall(r"\(NEEDED\).*\[(.*)\]", text)
    run_paths = re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", text)
    return Needs(
        [name for name in libraries if not GLIBC.fullmatch(name)],
        [folder for one in run_paths for folder in one.split(":")],
        re.findall(r"Name: (\S+) +Flags", text),
        min(int(alignment, 16) for alignment in re.findall(r"^ +LOAD .* (\S+)$", text, re.M)),
        bool(re.search(r"Machine: +AArch64", text)),
    )
