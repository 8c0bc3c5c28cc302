"""Ties the adapter to IPython: magics, the hooks around each cell, and cells held for a script."""

from __future__ import annotations

import ast
from typing import Any

from jobvitals import arguments, recovery
from jobvitals.adapter import build_perfmonitor_magic_adapter
from jobvitals.magics import PerfmonitorMagics
from jobvitals.messages import only_warns, say

HELD_BACK = "print('[jobvitals] Not run: this cell goes to the script.')\n"


class Extension:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.adapter = build_perfmonitor_magic_adapter(visualizer_backend="plotly")
        self._magics = PerfmonitorMagics(shell, self.adapter)
        shell.register_magics(self._magics)
        shell.events.register("pre_run_cell", self._magics.pre_run_cell)
        shell.events.register("post_run_cell", self._magics.post_run_cell)
        shell.ast_transformers.append(self)

    def visit(self, cell: ast.AST) -> ast.AST:
        """IPython passes each cell through this, after `pre_run_cell`."""
        return ast.parse(HELD_BACK) if self._magics.holds_back else cell

    def close(self) -> None:
        self.shell.events.unregister("pre_run_cell", self._magics.pre_run_cell)
        self.shell.events.unregister("post_run_cell", self._magics.post_run_cell)
        self.shell.ast_transformers.remove(self)
        for magic in arguments.MAGICS:
            self.shell.magics_manager.magics["line"].pop(magic, None)
        if self.adapter.service.monitor.running:
            self.adapter.service.stop_monitoring()


_loaded: dict[object, Extension] = {}


def load(shell: Any) -> None:
    """It may be loaded both under its own name and under JUmPER's."""
    if shell not in _loaded:
        _loaded[shell] = Extension(shell)
        say("Loaded. Start with %perfmonitor_fast_setup; %perfmonitor_help lists the rest.")
        only_warns(recovery.mention_last_crash)()


def unload(shell: Any) -> None:
    if shell in _loaded:
        _loaded.pop(shell).close()
