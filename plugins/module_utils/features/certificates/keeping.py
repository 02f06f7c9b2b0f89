"""What of an earlier run may be undone."""

from __future__ import annotations

import os

from ...config.durations import utc_now
from ...errors import Day2Error
from ...node.authorities import ROTATION, trusted_in
from ...node.files import Write
from ...node.findings import Inspector
from ...node.host import Host
from ...node.inventory import key_beside
from ...node.journal import UNDONE, Journal
from ...node.state import plain_names
from ...pki.status import DUE, OK


def steps_of(host: Host, runs: str) -> list[Journal]:
    """Of one run, or of several with commas between them, oldest first."""
    return [step for run in plain_names(runs, "undo_run") for step in _steps_of_one(host, run)]


def _steps_of_one(host: Host, run: str) -> list[Journal]:
    steps = [step for step in Journal.of_run(host.state, run) if step.index["outcome"] != UNDONE]
    if any(entry["path"] == host.state.path(ROTATION) for step in steps for entry in step.index["entries"]):
        raise Day2Error(
            f"Run {run} was a stage of a CA's rotation. Go back with day2.kubeadm.rotate_ca and day2_ca_stage=abort"
        )
    return steps


def better_than_before(host: Host, writes: list[Write]) -> dict[str, str]:
    """The files to keep, with the reason at each certificate's own path."""
    now, paths = utc_now(), {write.path for write in writes}
    current = {each.slot.path: each for each in Inspector(host, now).all()}
    kept: dict[str, str] = {}
    before = host.after(writes)
    for old in Inspector(before, now).all() if writes else ():
        new = current.get(old.slot.path)
        if new and old.verdict.status not in (OK, DUE) and new.verdict.status in (OK, DUE):
            own = {each for path in new.paths for each in (path, os.path.realpath(path))}
            copies = (
                {path for path in paths if path.endswith("/.kube/config")} if old.slot.name == "admin.conf" else set()
            )
            kept.update(dict.fromkeys((own | copies) & paths, ""))
            kept[os.path.realpath(old.slot.path)] = f"is {old.verdict.status.replace('_', ' ')}"
    # Kubespray's master copies are not in this host's use, but its next run hands them out.
    for path in paths.intersection(host.listing(host.etcd_cert_dir)).difference(kept):
        was, present = trusted_in(before, path), trusted_in(host, path)
        if was and present and present[0].valid_at(now) and was[0].not_after <= now:
            kept.update({key_beside(path): "", path: "is expired"})
    return kept
