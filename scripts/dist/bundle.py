"""bundle.py ENVIRONMENT FOLDER EXECUTABLE...

Copies the libraries that the executables load from a conda environment, with their licences."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from elf import needs_of

LOADED_ON_DEMAND = ["libdw.so.1"]


def find_libraries(environment: Path, executables: list[Path]) -> set[str]:
    waiting = LOADED_ON_DEMAND + [name for one in executables for name in needs_of(one).libraries]
    found = set()
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += needs_of(environment / "lib" / name).libraries
    return found


def copy_licence(package: dict[str, Any], licences: Path) -> str:
    """Returns its line for the list."""
    unpacked = Path(package["extracted_package_dir"])
    # GCC's packages have theirs among their files.
    place = "info" if (unpacked / "info/licenses").exists() else "share"
    shutil.copytree(unpacked / place / "licenses", licences / package["name"])
    home = json.loads((unpacked / "info/about.json").read_text())["home"]
    return "{name} {version} ({build}), {license}, ".format_map(package) + str(home)


def bundle(environment: Path, folder: Path, executables: list[Path]) -> None:
    packages = [json.loads(path.read_text()) for path in environment.glob("conda-meta/*.json")]
    owners = {environment / file: package for package in packages for file in package["files"]}
    contents: dict[str, list[str]] = {}
    strip = os.environ.get("STRIP", "strip")
    folder.mkdir(parents=True)
    for name in sorted(find_libraries(environment, executables)):
        source = (environment / "lib" / name).resolve()
        subprocess.run([strip, "--strip-debug", source, "-o", folder / name], check=True)
        contents.setdefault(owners[source]["name"], []).append(name)

    lines = ["These libraries are conda-forge's builds, less their debug information."]
    for package in sorted(packages, key=lambda one: one["name"]):
        if names := contents.get(package["name"]):
            lines += ["", copy_licence(package, folder / "licences"), "    " + " ".join(names)]
    (folder / "licences/README").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    environment, folder, *executables = (Path(word).resolve() for word in sys.argv[1:])
    bundle(environment, folder, executables)
