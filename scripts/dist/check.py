"""check.py GLIBC_VERSION FOLDER BUILD_FOLDER

Fails unless all in FOLDER runs wherever it is moved to, on a machine with only that glibc."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from elf import is_elf, needs_of


def is_newer(version: str, glibc: str) -> bool:
    """GLIBC_PRIVATE and GLIBC_ABI_DT_RELR are."""
    parts = version.removeprefix("GLIBC_").split(".")
    return not parts[0].isdigit() or [*map(int, parts)] > [*map(int, glibc.split("."))]


def faults_of(path: Path, tree: Path, glibc: str) -> Iterator[str]:
    needs = needs_of(path)
    for version in needs.versions:
        if version.startswith("GLIBC_") and is_newer(version, glibc):
            yield f"needs {version}"
    if needs.is_for_aarch64 and needs.largest_page_bytes < 64 * 1024:
        yield "cannot be loaded with pages of 64 KiB"
    folders = []
    for run_path in needs.run_paths:
        folder = Path(run_path.replace("$ORIGIN", str(path.parent))).resolve()
        if run_path.startswith("$ORIGIN") and folder.is_relative_to(tree):
            folders.append(folder)
        else:
            yield f"has the run path {run_path!r}"
    for name in needs.libraries:
        if not any((folder / name).exists() for folder in folders):
            yield f"needs {name}, which is not bundled"


def check(glibc: str, tree: Path, build_folder: str) -> list[str]:
    files = [path for path in sorted(tree.rglob("*")) if path.is_file()]
    programs = [path for path in files if is_elf(path)]
    faults = [f"{path} {fault}" for path in programs for fault in faults_of(path, tree, glibc)]
    trace = os.fsencode(build_folder + "/build/")
    faults += [f"{path} names {build_folder}" for path in files if trace in path.read_bytes()]
    return faults if programs else [f"{tree} has no executable"]


if __name__ == "__main__":
    sys.exit("\n".join(check(sys.argv[1], Path(sys.argv[2]).resolve(), sys.argv[3])) or 0)
