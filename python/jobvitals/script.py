"""Writes cells as a script that replays them under the monitor."""

from __future__ import annotations

import ast
import re
import time
from dataclasses import dataclass
from pathlib import Path

from jobvitals import core
from jobvitals.cells import Cell
from jobvitals.messages import naming_os_errors, warn

CONTROL = re.compile(r"^\s*%(start|end)_write_script\b", re.MULTILINE)
FUTURE_IMPORT = re.compile(r"^from __future__ import [\w, ]+$", re.MULTILINE)
HEADER = '#!/usr/bin/env python3\n"""Notebook cells, replayed under jobvitals."""'


@dataclass
class Script:
    path: Path
    first_cell: int
    setup: list[tuple[str, str]]  # the magics that put the monitor as it is now

    @classmethod
    def named(cls, name: str | None, first_cell: int, setup: list[tuple[str, str]]) -> Script:
        name = name or time.strftime("notebook_script_%Y%m%d_%H%M%S.py")
        return cls(core.absolute(name), first_cell, setup)

    def write(self, cells: list[Cell]) -> int:
        """Returns the number of cells."""
        from jobvitals.tables import replacing

        cells = [cell for cell in cells[self.first_cell :] if not CONTROL.search(cell.source)]
        if not cells:
            return 0
        body = "\n".join(map(_replay_cell, cells))
        lines = [
            HEADER,
            *dict.fromkeys(FUTURE_IMPORT.findall(body)),
            "",
            "from jobvitals.replay import Replay",
            "",
            f"_replay = Replay(globals(), {self.path.stem!r}, {self.setup!r})",
            "get_ipython = _replay.get_ipython",
            "",
            FUTURE_IMPORT.sub("", body),
            "_replay.finish()",
            "",
        ]
        with naming_os_errors(f"make {self.path.parent}"):
            self.path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(self.path, 0o777, re.escape(HEADER.encode())) as file:
            file.write("\n".join(lines).encode(errors="replace"))
        return len(cells)


def _replay_cell(cell: Cell) -> str:
    from IPython.core.inputtransformer2 import TransformerManager

    code = TransformerManager().transform_cell(cell.source)
    try:
        compile(ast.parse(code), "", "exec")
    except (SyntaxError, ValueError) as error:
        warn(f"cell {cell.index} will not run as a script: {error}")
    return (
        f"# Cell {cell.index}\n"
        f"_replay.start_cell({cell.source!r}, {cell.magics!r})\n"
        f"{code.rstrip()}\n"
        f"_replay.end_cell()\n"
    )
