"""Run the timer's renewal, with the usual gate and lock but no controller. Output goes to the systemd journal."""

from __future__ import annotations

import logging
import os
from dataclasses import replace
from typing import Callable

from . import checkup, debug_log
from .cluster import serving
from .config.components import ALL
from .config.durations import utc_now
from .config.metrics import metrics
from .engine import staging
from .engine.host_options import HostOptions
from .engine.host_plan import TurnRequest
from .engine.rollout_options import RolloutOptions
from .engine.turn import Turn
from .errors import Day2Error, describe, describe_unexpected, log_and_ignore
from .features.backup import steps as backup
from .features.certificates import copies, renew
from .node import files
from .node.journal import install, new_run_id
from .node.state import State
from .outgoing import outgoing
from .records import Json, record
from .turns import FEATURES

log = logging.getLogger(__name__)

STAGE = "timer"
# The prefixes that give a line its priority in the systemd journal.
ERROR, WARNING = "<3>", "<4>"


def main(options_path: str) -> int:
    state = State(os.path.dirname(os.path.dirname(options_path)))
    try:
        options = state.decode(files.read(options_path) or b"", "timer", "options.json")
    except Day2Error as error:
        print(f"{ERROR}{error}")
        return 1
    options["run_id"] = new_run_id()
    host_options, status = record(HostOptions, options), 0
    with debug_log.capture("the timer's run") as run_log:
        with log_and_ignore(log, "no debug log is kept", Day2Error, OSError):
            run_log.store_in(host_options.host, host_options.run, host_options.hidden)
        for step in (_renew, _refresh_copies, _approve, _back_up, _write_textfile):
            log.debug("step %s", step.__name__.lstrip("_"))
            # Every run rewrites the metrics, and the logs of idle runs would displace the useful ones.
            run_log.notices_changes = step is not _write_textfile
            failure = _error_of(step, options)
            if failure:
                _print(options, ERROR, *filter(None, (failure, run_log.failed(failure))))
                status = 1
    return status


def _error_of(step: Callable[[Json], None], options: Json) -> str:
    """Run a step. Return why it failed, or ""."""
    try:
        step(options)
    except (Day2Error, OSError) as error:
        return describe(error)
    except Exception as error:
        log.debug("unexpected error", exc_info=True)
        return describe_unexpected(error)
    return ""


def _print(options: Json, level: str, *lines: str) -> None:
    """Print lines for the systemd journal, with secrets masked."""
    if lines:
        for line in outgoing(record(HostOptions, options), {"warnings": list(lines)})["warnings"]:
            print(f"{level}{line}")


def _renew(options: Json) -> None:
    due = renew.run(replace(record(renew.Options, options), stage=True, stage_id=STAGE))
    unsigned = [
        f"{request['name']} is due, but this host cannot sign it: it has no key for {request['ca_path']}. Run"
        " day2.kubeadm.renew."
        for request in due["csrs"]
    ]
    _print(options, WARNING, *unsigned, *due["warnings"])
    if not due["staged"] and not due["interrupted"]:
        print("Nothing to renew on this host.")
        return
    rollout = replace(record(RolloutOptions, options), require_lock=True)
    done = Turn(rollout, TurnRequest(ALL, stages=[staging.SHARED, STAGE]), FEATURES).run()
    _print(options, WARNING, *done.warnings)
    print(f"Renewed {', '.join(done.installed) or 'nothing'}: {done.msg}.")
    copied = [name for name in done.installed if name in due["etcd_files"]["own"]]
    if copied and options.get("first_etcd") != options["host_name"]:
        print(
            f"{WARNING}Kubespray's next run replaces {', '.join(copied)} with the master copies on the first etcd host."
            " Run day2.kubeadm.renew before it, to bring those in step."
        )


def _refresh_copies(options: Json) -> None:
    renewal = record(renew.Options, options)
    host, renew_before = renewal.host, renew.policy_of(renewal).renew_before
    writes = copies.refresh(host, renew_before, utc_now())
    if writes:
        install(host.state, None, lambda: copies.refresh(host, renew_before, utc_now()))
        print(f"Renewed the copies that Kubespray keeps here: {', '.join(write.path for write in writes)}.")


def _approve(options: Json) -> None:
    """Approve kubelets' serving certificates, but only for the names recorded when the timer was installed."""
    if options.get("kubelet_names"):
        api = record(HostOptions, options).access.ready_api()
        verdicts = serving.approve(api, api.serving_requests(), options["kubelet_names"])
        _print(options, WARNING, *verdicts.refused)
        if verdicts.approved:
            print(f"Approved the serving certificates of {', '.join(sorted(set(verdicts.approved)))}.")


def _back_up(options: Json) -> None:
    if options.get("backup"):
        made = backup.into_own_folder(record(backup.Options, {**options, **options["backup"]}))
        _print(options, WARNING, *made["warnings"])
        print(f"Made the archive {made['name']}. It lacks {', '.join(made['lacks']) or 'nothing'}.")


def _write_textfile(options: Json) -> None:
    if options.get("textfile"):
        text = metrics({options["host_name"]: checkup.run(record(checkup.Options, options))}, utc_now())
        files.place(files.write_to(options["textfile"], text.encode(), 0o644))
