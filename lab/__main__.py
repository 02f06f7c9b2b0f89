"""Real kubeadm clusters on one Linux machine. See docs/contributing.md."""

from __future__ import annotations

import argparse
import os
import shlex
import sys

from . import lifecycle
from .settings import INVENTORY, LAYOUTS, LabError
from .shell import ssh


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m lab", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("up", help="boot a fresh cluster").add_argument("layout", choices=LAYOUTS)
    commands.add_parser("down", help="remove the running cluster")
    commands.add_parser("doctor", help="say whether this machine can run the lab")
    shell = commands.add_parser("sh", help="run a command, or a shell, as root on a host")
    shell.add_argument("host")
    shell.add_argument("words", nargs=argparse.REMAINDER)
    args = parser.parse_args()

    if args.command == "up":
        lifecycle.up(args.layout)
        print(INVENTORY)
    elif args.command == "down":
        lifecycle.down()
    elif args.command == "doctor":
        lifecycle.require_machine()
    elif args.words:
        os.execvp("ssh", [*ssh(args.host), "sudo bash -c " + shlex.quote(" ".join(args.words))])
    else:
        os.execvp("ssh", [*ssh(args.host), "-t", "sudo -i"])


if __name__ == "__main__":
    try:
        main()
    except LabError as error:
        sys.exit(f"lab: {error}")
