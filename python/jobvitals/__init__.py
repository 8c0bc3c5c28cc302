"""What a notebook or a script does with its CPUs, memory, GPUs and disks.

In IPython: `%load_ext jobvitals`. Elsewhere: `with jobvitals.monitor() as m: ...`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from jobvitals.adapter import build_perfmonitor_magic_adapter
from jobvitals.measurement import Measurement, monitor, open_recording
from jobvitals.messages import Error
from jobvitals.service import build_perfmonitor_service

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

__all__ = [
    "Error",
    "Measurement",
    "build_perfmonitor_magic_adapter",
    "build_perfmonitor_service",
    "monitor",
    "open_recording",
]


def load_ipython_extension(shell: InteractiveShell) -> None:
    from jobvitals import extension

    extension.load(shell)


def unload_ipython_extension(shell: InteractiveShell) -> None:
    from jobvitals import extension

    extension.unload(shell)
