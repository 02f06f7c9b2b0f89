"""Find the cluster's newest archive among all that are known, and judge its age."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Collection, Mapping

from ...module_utils.config import archive
from ...module_utils.config.durations import duration, iso, span
from ...module_utils.config.findings import BACK_UP, UNHEALTHY, Finding, finding
from ...module_utils.errors import describe
from ...module_utils.node import archive_folder
from ...module_utils.records import Json, fits

_BACKUPS = {"name?": str, "uid?": str, "error?": str}
_ADVICE = "Run day2.kubeadm.backup"


@dataclass
class Archives:
    # When the newest archive in each place was made.
    times: dict[str, datetime] = field(default_factory=dict)
    # Why some places could not be searched.
    errors: list[str] = field(default_factory=list)
    # Whether day2_backup_dir or a timer says that there should be archives, and the hosts with such a timer.
    are_expected: bool = False
    timers: list[str] = field(default_factory=list)


def find(results: Mapping[str, Json], folder: str) -> Archives:
    """Search the results of cert_check from etcd and control-plane hosts, and this folder on the controller."""
    found, uids = Archives(), set()
    for host, result in results.items():
        if result.get("last_backup") is not None:
            found.timers.append(host)
        if result.get("last_backup"):
            found.times[f"by the timer on {host}"] = datetime.fromtimestamp(result["last_backup"], timezone.utc)
        own = result["backups"] if fits(result.get("backups"), _BACKUPS) else {}
        made = archive.time_in(own.get("name", ""))
        if made:
            found.times[f"fetched from {host}"] = made
        found.errors += [f"{host}: {own['error']}"] if "error" in own else []
        uids.add(own.get("uid", "")[:8])
    if folder:
        _search(folder, uids - {""} or _etcd_tags(results), found)
    found.are_expected = bool(folder or found.timers)
    return found


def newest(found: Archives, now: datetime) -> Json:
    """Describe the newest archive for the report. The result is empty if none is known."""
    if not found.times:
        return {}
    where = max(found.times, key=found.times.__getitem__)
    age = max(int((now - found.times[where]).total_seconds()), 0)
    return {"created": iso(found.times[where]), "age_seconds": age, "where": where}


def judge(found: Archives, max_age: str | None, now: datetime, host: str) -> list[Finding]:
    limit = duration(max_age or "0s", "day2_backup_max_age")
    age = now - max(found.times.values()) if found.times else None
    if not limit or (age is not None and age <= limit):
        return []
    if found.errors:
        message = f"The age of the last backup is unknown: {found.errors[0].rstrip('.')}. Then check again."
        return [finding(UNHEALTHY, host, message)]
    if age is None and not found.are_expected:
        return []
    state = (
        "No backup of this cluster is known"
        if age is None
        else f"The last backup is {span(age)} old, and day2_backup_max_age is {max_age}"
    )
    timers = f" `journalctl -u day2-renew` on {found.timers[0]} says what its timer has done." if found.timers else ""
    return [finding(UNHEALTHY, host, f"{state}.{timers} {_ADVICE}.", BACK_UP)]


def _etcd_tags(results: Mapping[str, Json]) -> set[str]:
    """Where the cluster's uid cannot be read, an archive's name begins with etcd's cluster id."""
    ids = (result.get("etcd", {}).get("etcd", {}).get("cluster_id", "") for result in results.values())
    return {f"{int(each):016x}"[:8] for each in ids if each.isdecimal()}


def _search(folder: str, tags: Collection[str], found: Archives) -> None:
    try:
        names = [name for name in os.listdir(folder) if archive.NAME.fullmatch(name)] if os.path.lexists(folder) else []
        ours = [name for name in names if name[:8] in tags and archive_folder.is_readable(os.path.join(folder, name))]
    except OSError as error:
        found.errors.append(f"day2_backup_dir cannot be read ({describe(error)}). Correct that")
        return
    times = [made for made in map(archive.time_in, ours) if made]
    if times:
        found.times[f"in {folder}"] = max(times)
    if names and not tags:
        found.errors.append(f"no host can tell which archives in {folder} are this cluster's. Repair etcd")
