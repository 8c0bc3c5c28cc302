"""Copies the libraries that the executables load from a conda environment, with their licences."""

import argparse
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from elf import is_elf, needs_of

LOADED_ON_DEMAND = ["libdw.so.1"]
GNUPLOT_FILES = ["gnuplot/gnuplot.bin", "gnuplot/DejaVuSans.ttf"]
HEADING = """These files are not jobvitals' own, and have the licences in the folders here. Each is
conda-forge's build less its debug information, or was built from the named source, unchanged.
The sources are at conda-forge.org and sources.debian.org."""
# Its licence asks for this.
FREETYPE_CREDIT = "\nThis gnuplot is based in part on the work of the FreeType Team, freetype.org."
# These packages leave their licence to another of the same project.
LICENCE_HOLDERS = {"libfreetype6": "freetype"}


@dataclass
class Package:
    name: str
    description: str
    licences: Path
    files: list[Path]


def conda_packages(environment: Path) -> Iterator[Package]:
    for path in environment.glob("conda-meta/*.json"):
        package = json.loads(path.read_text())
        unpacked = Path(package["extracted_package_dir"])
        # GCC's packages have theirs among their files.
        place = "info" if (unpacked / "info/licenses").exists() else "share"
        home = json.loads((unpacked / "info/about.json").read_text()).get("home")
        description = "{name} {version} ({build}), {license}, ".format_map(package) + str(home)
        files = [environment / file for file in package["files"]]
        yield Package(package["name"], description, unpacked / place / "licenses", files)


def built_packages(environment: Path) -> Iterator[Package]:
    """From the notes that from-source.bash leaves."""
    for notes in environment.glob("from-source/*"):
        files = [environment / file for file in (notes / "files").read_text().splitlines()]
        yield Package(notes.name, (notes / "about").read_text().strip(), notes / "licences", files)


def find_libraries(environment: Path, executables: list[Path]) -> set[str]:
    waiting = LOADED_ON_DEMAND + [name for one in executables for name in needs_of(one).libraries]
    found = set()
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += needs_of(environment / "lib" / name).libraries
    return found


def copy(source: Path, target: Path) -> None:
    if is_elf(source):
        strip = os.environ.get("STRIP", "strip")
        subprocess.run([strip, "--strip-debug", source, "-o", target], check=True)
    else:
        shutil.copy(source, target)


def bundle(environment: Path, folder: Path, executables: list[Path], has_gnuplot: bool) -> None:
    packages = [*conda_packages(environment), *built_packages(environment)]
    owners = {file: package.name for package in packages for file in package.files}
    folder.mkdir(parents=True)
    if has_gnuplot:
        shutil.copytree(Path(__file__).with_name("gnuplot"), folder / "gnuplot")
        executables = [*executables, environment / "lib" / GNUPLOT_FILES[0]]
    contents: dict[str, list[str]] = {}
    for name in sorted(find_libraries(environment, executables)) + GNUPLOT_FILES * has_gnuplot:
        source = (environment / "lib" / name).resolve()
        copy(source, folder / name)
        contents.setdefault(owners[source], []).append(name)

    lines = [HEADING + FREETYPE_CREDIT * has_gnuplot]
    by_name = {package.name: package for package in packages}
    for package in sorted(packages, key=lambda one: one.name):
        if names := contents.get(package.name):
            holder = by_name[LICENCE_HOLDERS.get(package.name, package.name)]
            shutil.copytree(holder.licences, folder / "licences" / package.name)
            lines += ["", package.description, "    " + " ".join(names)]
    (folder / "licences/README").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environment", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("executables", type=Path, nargs="+")
    parser.add_argument("--gnuplot", action="store_true", help="add gnuplot and its font")
    given = parser.parse_args()
    bundle(given.environment.resolve(), given.folder, given.executables, given.gnuplot)
