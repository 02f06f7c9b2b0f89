"""Run molecule scenarios one after another, and sum up. One failure does not hide the rest."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "molecule"
# The scenarios of `make test`. Without their slow tests they run every playbook, in under 20 minutes on two cores.
QUICK = ("tour", "members", "kubespray")
# Molecule finds this file by itself only in a git checkout.
MOLECULE = ("molecule", "--base-config", ".config/molecule/config.yml")


def stories() -> dict[str, str]:
    """Return each scenario's name, with the first comment of its molecule.yml."""
    return {
        path.parent.name: path.read_text().partition("# ")[2].partition("\n")[0]
        for path in sorted(FOLDER.glob("*/molecule.yml"))
    }


def run(names: list[str], slow: bool) -> int:
    """Run these scenarios, and return how many failed."""
    environment = {**os.environ, "DAY2_TESTS": "slow or not slow" if slow else "not slow"}
    outcomes = []
    for name in names:
        began = time.monotonic()
        status = subprocess.run(
            [*MOLECULE, "test", "-s", name], env=environment, stdin=subprocess.DEVNULL, check=False
        ).returncode
        outcomes.append((name, status, time.monotonic() - began))
    for name, status, seconds in outcomes:
        print(f"{name}: {'FAILED' if status else 'passed'} in {seconds:.0f}s")
    failed = sum(bool(status) for _, status, _ in outcomes)
    print(f"{len(outcomes) - failed} passed, {failed} failed in {sum(each[2] for each in outcomes):.0f}s")
    return failed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slow", action="store_true", help="also run the tests marked slow")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("names", nargs="*", default=[], help="folders of molecule/")
    which.add_argument("--quick", action="store_true", help="run the scenarios of `make test`")
    which.add_argument("--all", action="store_true", help="run every scenario")
    which.add_argument("--list", action="store_true", help="print every scenario's name, as JSON")
    args, known = parser.parse_args(), stories()
    if args.list:
        print(json.dumps(list(known)))
        return 0
    names = list(known) if args.all else list(QUICK) if args.quick else args.names
    unknown = [name for name in names if name not in known]
    if unknown or not names:
        problem = f"There is no scenario {', '.join(unknown)}." if unknown else "No scenario was named."
        print(f"{problem} The scenarios are:", file=sys.stderr)
        for name, story in known.items():
            print(f"  {name:<22}{story}", file=sys.stderr)
        return 2
    return 1 if run(names, args.slow) else 0


if __name__ == "__main__":
    sys.exit(main())
