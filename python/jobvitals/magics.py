"""The magics as IPython registers them, with the hooks around each cell, under JUmPER's names."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from IPython.core.magic import Magics

from jobvitals import arguments, script
from jobvitals.adapter import PerfmonitorMagicAdapter
from jobvitals.cells import is_only_magics
from jobvitals.messages import warn

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult

LINE_MAGIC = re.compile(r"^[ \t]*%((\w+).*?)\s*$", re.MULTILINE)


class PerfmonitorMagics(Magics):
    """It has a method for each magic."""

    shell: Any
    registered = True
    magics: Any = {"line": {magic: magic for magic in arguments.MAGICS}, "cell": {}}  # noqa: RUF012

    def __init__(self, shell: Any, magic_adapter: PerfmonitorMagicAdapter) -> None:
        super().__init__(shell)
        self.magic_adapter = magic_adapter
        self.holds_back = False  # the running cell goes to a script
        self._outermost: ExecutionInfo | None = None

    def pre_run_cell(self, info: ExecutionInfo) -> None:
        # %%capture and %run start cells of their own, which are kept out of the history.
        if self._outermost and not info.store_history:
            return
        self._outermost = info
        source, known = info.raw_cell or "", self.shell.magics_manager.magics["line"]
        magics = [line for line, name in LINE_MAGIC.findall(source) if name in known]
        is_control = bool(script.CONTROL.search(source))
        if is_control and not is_only_magics(source):
            warn("the code beside a script's magic runs now, and is not in the script")
        writes_script = bool(self.magic_adapter.service.script)
        self.holds_back = writes_script and not is_control
        self.magic_adapter.on_pre_run_cell(source, magics, writes_script or is_only_magics(source))

    def post_run_cell(self, result: ExecutionResult | None) -> None:
        # A script that calls the hooks itself may give any object with the attribute `result`.
        info = getattr(result, "info", self._outermost)
        if info is not self._outermost:
            return
        self._outermost, self.holds_back = None, False
        error = getattr(result, "error_before_exec", None) or getattr(result, "error_in_exec", None)
        has_prompt = getattr(info, "store_history", False)
        self.magic_adapter.on_post_run_cell(
            error, getattr(result, "execution_count", None) if has_prompt else None
        )


def _method_for(magic: str) -> Callable[[PerfmonitorMagics, str], None]:
    def run(self: PerfmonitorMagics, line: str = "") -> None:
        self.shell.push(getattr(self.magic_adapter, magic)(line) or {})

    run.__name__ = magic
    run.__doc__ = f"%{magic}: {arguments.MAGICS[magic][0]}. See %{magic} --help."
    return run


for _magic in arguments.MAGICS:
    setattr(PerfmonitorMagics, _magic, _method_for(_magic))
