"""One run of the timer: the same renewal, gate and lock, with no controller. What it prints goes to the journal."""

from __future__ import annotations

import json
from typing import Any

from ..config.components import ALL
from ..config.durations import utc_now
from ..config.metrics import metrics
from ..errors import Day2Error, describe
from ..node import files
from . import check, renew, turn


def main(options_path: str) -> int:
    with open(options_path) as file:
        options = json.load(file)
    status = 0
    for step in (_renew, _write_textfile):
        try:
            step(options)
        except (Day2Error, OSError) as error:
            print(f"<3>{describe(error)}")
            status = 1
    return status


def _renew(options: dict[str, Any]) -> None:
    options = {**options, "stage": True, "stage_id": "timer"}
    due = renew.run(options, False)
    for request in due["csrs"]:
        print(
            f"<4>{request['name']} is due, but this host cannot sign it: it has no key for {request['ca_path']}. Run"
            " day2.kubeadm.renew."
        )
    for warning in due["warnings"]:
        print(f"<4>{warning}")
    if not due["staged"] and not due["interrupted"]:
        print("Nothing to renew on this host.")
        return
    # With nobody watching, a lock on this host alone is not enough.
    done = turn.run({**options, "components": [], "dependents": list(ALL), "require_lock": True}, False)
    for warning in done["warnings"]:
        print(f"<4>{warning}")
    print(f"Renewed {', '.join(done['installed']) or 'nothing'}: {done['msg']}.")


def _write_textfile(options: dict[str, Any]) -> None:
    if options.get("textfile"):
        text = metrics({options["host_name"]: check.run(options)}, utc_now())
        files.place(files.write_to(options["textfile"], text.encode(), 0o644))
