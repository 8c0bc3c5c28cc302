"""`%start_write_script` and `%end_write_script`: a plain script of the wrapped kernel's code."""

from __future__ import annotations

import time
from pathlib import Path

from jobvitals import core
from jobvitals.messages import Error, naming_os_errors, say


class ScriptWriter:
    def __init__(self) -> None:
        self.path: Path | None = None
        self._parts: list[str] = []

    def start(self, name: str, ending: str) -> None:
        """A second start only renames it, so that no collected cell is lost."""
        path = core.absolute(name or time.strftime("notebook_script_%Y%m%d_%H%M%S") + ending)
        if path.exists():
            raise Error(f"{path} is there already; use another name")
        self.path = path
        say(f"Cells now go to {path} instead of running, until %end_write_script.")

    def add(self, code: str) -> None:
        self._parts.append(code.strip("\n") + "\n")
        say("Not run: this cell goes to the script.")

    def end(self) -> None:
        if not self.path:
            raise Error("no script is being written; use %start_write_script")
        if not self._parts:
            say("No cell was collected.")
        else:
            self._write(self.path)
            say(f"Wrote {self.path}. To measure it, put `jobvitals run --` before its command.")
        self.path, self._parts = None, []

    def _write(self, path: Path) -> None:
        try:
            with naming_os_errors(f"write {path}"):
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("xb") as file:
                    file.write("\n".join(self._parts).encode(errors="replace"))
        except Error as error:
            raise Error(
                f"{error}. The cells are kept; give %start_write_script another name"
            ) from None
