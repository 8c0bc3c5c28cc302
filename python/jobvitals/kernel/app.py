"""Starts the wrapper kernel, without the parts of IPython that are for running Python cells."""

from __future__ import annotations

from ipykernel.kernelapp import IPKernelApp

from jobvitals.kernel.process import Privacy
from jobvitals.kernel.specs import Choice

SETTINGS = [
    "--IPKernelApp.kernel_class=jobvitals.kernel.wrapper.WrapperKernel",
    "--HistoryManager.enabled=False",
    # What the wrapped kernel writes to these descriptors belongs in Jupyter's log, as usual.
    "--IPKernelApp.capture_fd_output=False",
]


class WrapperApp(IPKernelApp):
    def init_path(self) -> None:
        """The notebook's own modules must not hide those that we import."""

    def init_gui_pylab(self) -> None:
        """It would set MPLBACKEND, which the wrapped kernel would inherit."""

    def init_extensions(self) -> None:
        """The user's extensions are for Python kernels."""

    def init_code(self) -> None:
        """So are the user's startup files."""


def run(choice: Choice | None, words: list[str]) -> None:
    app: IPKernelApp = WrapperApp.instance()
    app.initialize([*words, *SETTINGS])
    is_encrypted = getattr(app, "curve_secretkey", None) is not None
    app.kernel.set_up(choice, Privacy(app.abs_connection_file, str(app.transport), is_encrypted))
    app.start()
