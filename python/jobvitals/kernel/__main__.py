"""`python -m jobvitals.kernel`: installs the kernel, and is what Jupyter starts."""

from __future__ import annotations

import argparse
import sys

from jobvitals.kernel import specs
from jobvitals.messages import Error


def _make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m jobvitals.kernel",
        description="A Jupyter kernel that measures the cells of another, such as R's or Julia's.",
    )
    commands = parser.add_subparsers(dest="command", required=True)
    install = commands.add_parser("install", help=f"add the kernel {specs.NAME} to Jupyter")
    place = install.add_mutually_exclusive_group()
    place.add_argument("--user", action="store_true", help="for you alone (the default)")
    place.add_argument(
        "--sys-prefix",
        action="store_const",
        const=sys.prefix,
        dest="prefix",
        help="for everyone who uses this Python environment",
    )
    place.add_argument("--prefix", metavar="DIR", help="in DIR/share/jupyter")
    run = commands.add_parser("run", help="be the kernel; Jupyter does this", allow_abbrev=False)
    run.add_argument("--wrap", metavar="NAME", help="wrap this kernel from the start")
    run.add_argument("--kernel-dir", metavar="DIR", help="a further folder in which to look for it")
    return parser


def main() -> None:
    parser = _make_parser()
    given, for_ipykernel = parser.parse_known_args()
    if given.command == "run":
        from jobvitals.kernel import app

        app.run(given.wrap and specs.Choice(given.wrap, given.kernel_dir), for_ipykernel)
        return
    parser.parse_args()  # only `run` takes words that we do not know
    try:
        print(f"Installed the kernel {specs.NAME} in {specs.install(given.prefix)}")
    except Error as error:
        sys.exit(f"jobvitals: {error}")


if __name__ == "__main__":
    main()
