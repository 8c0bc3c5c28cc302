"""What the scripts of %end_write_script run on."""

from __future__ import annotations

import atexit
import importlib
import os
from typing import Any

from jobvitals.adapter import build_perfmonitor_magic_adapter
from jobvitals.arguments import MAGICS
from jobvitals.cells import is_only_magics


def _display(*things: object, **_how: object) -> None:
    print(*things, sep="\n")


class Replay:
    """Stands in for IPython. The real one is started only for magics that are not ours."""

    def __init__(self, names: dict[str, Any], stem: str, setup: list[tuple[str, str]]) -> None:
        self._names, self._stem = names, stem
        self._adapter = build_perfmonitor_magic_adapter()
        # A worker that multiprocessing spawns runs the script again, under another name.
        self._pid = os.getpid() if names["__name__"] == "__main__" else None
        names.setdefault("display", _display)
        for magic, line in setup:
            self.run_line_magic(magic, line)
        # pandas needs it, and it cannot be imported once Python is exiting.
        importlib.import_module("concurrent.futures.thread")
        atexit.register(self.finish)

    def get_ipython(self) -> Replay:
        return self

    def start_cell(self, source: str, magics: list[str]) -> None:
        self._adapter.on_pre_run_cell(source, magics, is_only_magics(source))

    def end_cell(self) -> None:
        self._adapter.on_post_run_cell(None)

    def run_line_magic(self, magic: str, line: str) -> object:
        if magic == "perfmonitor_start":
            self._adapter.close()  # the cell's settings take the place of ours
        if magic in MAGICS and self._pid:
            self._names.update(getattr(self._adapter, magic)(line) or {})
        if magic in MAGICS or magic == "matplotlib":
            return None
        if magic.endswith("load_ext") and line.strip() in ("jobvitals", "jumper_extension"):
            return None
        return self._shell().run_line_magic(magic, line, _stack_depth=2)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._shell(), name)

    def _shell(self) -> Any:
        from IPython.core.interactiveshell import InteractiveShell
        from traitlets.config import Config

        settings = Config({"HistoryManager": {"enabled": False}})
        shell = InteractiveShell.instance(user_ns=self._names, config=settings)
        self._names["get_ipython"] = self.get_ipython
        return shell

    def finish(self) -> None:
        """Also after an exception, since the figures up to it are worth having."""
        if self._pid != os.getpid():
            return
        self._pid = None
        self.end_cell()
        service = self._adapter.service
        service.close()
        service.export_perfdata(f"{self._stem}_perfdata.csv", service.settings.perfreports.level)
        service.export_cell_history(f"{self._stem}_cell_history.csv")
