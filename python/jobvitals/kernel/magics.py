"""The magics of the wrapper kernel: the extension's, and two of its own."""

from __future__ import annotations

from jobvitals import arguments

# Only the wrapper's process imports this, and there %perfmonitor_help should list these too.
MAGICS = arguments.MAGICS
MAGICS["list_kernels"] = (
    "list the kernels that can be wrapped",
    [("folders", {"metavar": "DIR", "nargs": "*", "help": "a further folder of kernels"})],
)
MAGICS["wrap_kernel"] = (
    "start a kernel, and run the cells that follow in it",
    [
        ("name", {"metavar": "NAME", "help": "as %%list_kernels shows it"}),
        (
            "--save",
            {"metavar": "NEW", "help": "also add a kernel NEW that wraps it from the start"},
        ),
    ],
)
