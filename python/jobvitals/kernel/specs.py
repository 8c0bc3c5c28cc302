"""Jupyter's kernel specifications: finds the others, and writes ours."""

from __future__ import annotations

import json
import os
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ipykernel.kernelapp import IPKernelApp
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager, NoSuchKernel

from jobvitals import core, output
from jobvitals.messages import Error, naming_os_errors, say

NAME = "jobvitals"
MODULE = "jobvitals.kernel"


@dataclass(frozen=True)
class Choice:
    """A kernel to wrap, with its folder of kernels if Jupyter does not look there by itself."""

    name: str
    folder: str | None = None


def _is_ours(spec: KernelSpec) -> bool:
    return MODULE in spec.argv


def _write(name: str, title: str, language: str, flags: list[str], prefix: str | None) -> str:
    # -P keeps a notebook's own random.py, for example, from hiding Python's.
    python = [sys.executable, *["-P"] * (sys.version_info >= (3, 11))]
    encryptions = ["curve"] if hasattr(IPKernelApp, "curve_secretkey") else []
    spec = {
        "argv": [*python, "-m", MODULE, "run", *flags, "-f", "{connection_file}"],
        "display_name": title,
        "language": language,
        "metadata": {"debugger": False, "supported_encryption": encryptions},
    }
    with naming_os_errors(f"install the kernel {name}"), tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)  # the copy gets this mode, and others may have to read it
        Path(folder, "kernel.json").write_text(json.dumps(spec, indent=1))
        return KernelSpecManager().install_kernel_spec(folder, name, not prefix, prefix=prefix)


def install(prefix: str | None) -> str:
    """Returns the new folder. Without a prefix, it is the user's own."""
    return _write(NAME, "jobvitals (any language)", "text", [], prefix)


class Catalog:
    """The kernels that can be wrapped."""

    def __init__(self) -> None:
        self.manager = KernelSpecManager()
        self._usual_folders = list(self.manager.kernel_dirs)

    def add_folder(self, name: str) -> None:
        folder = str(core.absolute(os.path.expandvars(name)))
        if not os.path.isdir(folder):
            raise Error(f"there is no folder {folder}")
        with naming_os_errors(f"read {folder}"):
            os.listdir(folder)
        if folder not in self.manager.kernel_dirs:
            self.manager.kernel_dirs.append(folder)

    def all(self) -> dict[str, KernelSpec]:
        found = self.manager.get_all_specs()
        specs = {name: KernelSpec(**found[name]["spec"]) for name in sorted(found)}
        return {name: spec for name, spec in specs.items() if not _is_ours(spec)}

    def find(self, choice: Choice) -> KernelSpec:
        if choice.folder and os.path.isdir(choice.folder):
            self.add_folder(choice.folder)
        try:
            spec = self.manager.get_kernel_spec(choice.name)
        except NoSuchKernel:
            known = ", ".join(self.all())
            raise Error(f'there is no kernel "{choice.name}"; Jupyter has {known}') from None
        except Exception as error:  # whatever JSON's parser or traitlets makes of the file
            raise Error(f"cannot read the kernel.json of {choice.name}: {error}") from None
        if _is_ours(spec):
            raise Error(f"{choice.name} is jobvitals' own kernel; %list_kernels shows the others")
        if not spec.argv:
            raise Error(f'the kernel.json of {choice.name} has no "argv"')
        return spec

    def choose(self, name: str) -> Choice:
        folder = os.path.dirname(self.find(Choice(name)).resource_dir)
        is_usual = folder in self._usual_folders or folder not in self.manager.kernel_dirs
        return Choice(name.lower(), None if is_usual else folder)

    def show(self, wrapped: Choice | None) -> None:
        rows = [("Name", "Language", "Title")]
        for name, spec in self.all().items():
            mark = ", wrapped now" if wrapped and wrapped.name == name else ""
            rows.append((name, spec.language, spec.display_name + mark))
        widths = [max(len(row[at]) for row in rows) for at in (0, 1)]
        say("Kernels that %wrap_kernel NAME can wrap:")
        for name, language, title in rows:
            print(output.printable(f"  {name:<{widths[0]}}  {language:<{widths[1]}}  {title}"))

    def check_new_name(self, name: str) -> None:
        if not re.fullmatch(r"[a-z0-9][a-z0-9._-]*", name, re.ASCII | re.IGNORECASE):
            raise Error(f'"{name}" cannot name a kernel; use letters, digits, ".", "_" and "-"')
        is_taken = name.lower() in self.manager.find_kernel_specs()
        if name.lower() == NAME or (is_taken and not self._is_saved(name)):
            raise Error(f"there is a kernel {name} already; use another name")

    def _is_saved(self, name: str) -> bool:
        found = self.manager.get_all_specs().get(name.lower())
        return found is not None and _is_ours(KernelSpec(**found["spec"]))

    def save(self, choice: Choice, name: str) -> None:
        """Adds a kernel that wraps the chosen one from its start."""
        spec = self.find(choice)
        flags = [f"--wrap={choice.name}", *[f"--kernel-dir={choice.folder}"] * bool(choice.folder)]
        title = f"{spec.display_name} with jobvitals ({name})"
        folder = _write(name, title, spec.language, flags, None)
        say(f'Saved the kernel "{title}" in {folder}')
