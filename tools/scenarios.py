"""Run molecule scenarios one after another, and sum up. One failure does not hide the rest."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import time

# Molecule finds this file by itself only in a git checkout.
MOLECULE = ("molecule", "--base-config", ".config/molecule/config.yml")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slow", action="store_true", help="also run the tests marked slow")
    parser.add_argument("scenarios", nargs="+")
    args = parser.parse_args()
    environment = {**os.environ, **({"DAY2_TESTS": "slow or not slow"} if args.slow else {})}
    outcomes = []
    for name in args.scenarios:
        began = time.monotonic()
        status = subprocess.run(
            [*MOLECULE, "test", "-s", name], env=environment, stdin=subprocess.DEVNULL, check=False
        ).returncode
        outcomes.append((name, status, time.monotonic() - began))
    for name, status, seconds in outcomes:
        print(f"{name}: {'FAILED' if status else 'passed'} in {seconds:.0f}s")
    failed = sum(bool(status) for _, status, _ in outcomes)
    print(f"{len(outcomes) - failed} passed, {failed} failed in {sum(each[2] for each in outcomes):.0f}s")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
