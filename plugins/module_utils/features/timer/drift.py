"""Find how an installed timer differs from the one that the playbook would install now."""

from __future__ import annotations

import hashlib
from typing import Any, Iterator

from ...config.findings import DRIFT, INSTALL_TIMER, Finding, finding
from ...errors import Day2Error
from ...node import files, timer_files
from ...node.host import Host
from ...node.timer_files import SETTINGS
from ...records import Json
from . import units
from .options import PROGRAM, Options

_AGAIN = "Run day2.kubeadm.timer"
# For each stored setting, by its path: the variable or group that it comes from.
_SOURCES = {
    "renew_before": "day2_renew_before",
    "validity": "day2_validity",
    "names": "day2_cert_names",
    "rotate_keys": "day2_rotate_keys",
    "kubelet_serving": "day2_renew_kubelet_serving",
    "sans.apiserver": "day2_apiserver_sans",
    "sans.etcd": "day2_etcd_sans",
    "timeout": "day2_restart_timeout",
    "drain_grace": "day2_drain_grace",
    "allow_downtime": "day2_allow_downtime",
    "allow_unsafe_flags": "day2_allow_unsafe_flags",
    "restart_policy": "day2_restart_policy",
    "fence": "day2_fence",
    "turn_pause": "day2_turn_pause",
    "restart_consumers": "day2_restart_consumers",
    "textfile": "day2_timer_textfile",
    "backup.folder": "day2_timer_backup_dir",
    "backup.recipients": "day2_backup_recipients",
    "backup.keep": "day2_backup_keep",
    "cluster_name": "day2_cluster_name",
    "etcd_cert_dir": "etcd_cert_dir",
    "host_name": "this host's inventory name",
    "first_etcd": "the group etcd",
    "inventory_hosts.etcd": "the group etcd",
    "inventory_hosts.control_plane": "the group kube_control_plane",
}


def is_installed(host: Host) -> bool:
    return bool({PROGRAM, SETTINGS} & set(host.state.names("timer")))


def findings(options: Options) -> list[Finding]:
    return [finding(DRIFT, options.host.name, each, INSTALL_TIMER) for each in _differences(options)]


def changed_sources(stored: Json, wanted: Json) -> list[str]:
    """Name the variables whose values differ. The values stay out, since some are secret."""
    paths = list(_SOURCES)
    if "inventory_hosts" not in stored:  # as of release 1.1
        paths = [path for path in paths if not path.startswith("inventory_hosts.")]
    if not stored.get("backup"):
        paths = [path for path in paths if path not in ("backup.recipients", "backup.keep")]
    if not wanted.get("cluster_name"):  # the stored one is then the cluster's own
        paths.remove("cluster_name")
    return list(dict.fromkeys(_SOURCES[path] for path in paths if _value(stored, path) != _value(wanted, path)))


def _differences(options: Options) -> Iterator[str]:
    state = options.host.state
    if options.state == "absent":
        yield f"The timer is installed, but day2_timer_state is absent. {_AGAIN}."
        return
    if not units.is_running():
        yield f"{units.TIMER} is installed, but not enabled and active, so it renews nothing. {_AGAIN}."
    if _digest(state.path("timer", PROGRAM)) != options.program_digest:
        yield f"The timer runs the code of another release of this collection. {_AGAIN}."
    stored = state.load("timer", SETTINGS)
    changed = changed_sources(stored, options.own_settings())
    calendar, delay = timer_files.schedule()
    if calendar != options.calendar:
        changed.append("day2_timer_calendar")
    if delay != options.random_delay:
        changed.append("day2_timer_random_delay")
    if options.take_over and units.kubespray_timer_is_on():
        changed.append("day2_timer_take_over")
    try:
        if options.kubelet_names() != stored.get("kubelet_names"):
            changed.append("day2_kubelet_serving or the nodes' names")
    except Day2Error as error:
        yield f"The kubelets' names that the timer approves cannot be compared ({error}). Check again."
    if changed:
        yield (
            f"The timer was installed with other values of {', '.join(changed)}, and goes on using those. Put into the"
            f" inventory what was given with -e. {_AGAIN}."
        )


def _value(settings: Json, path: str) -> Any:
    """Return a setting in a form to compare: a list's order says nothing, and all that is empty is alike."""
    found: Any = settings
    for key in path.split("."):
        found = found.get(key) if isinstance(found, dict) else None
    if isinstance(found, list):
        found = sorted(repr(sorted(each.items()) if isinstance(each, dict) else each) for each in found)
    return found or None


def _digest(path: str) -> str:
    digest = hashlib.sha256()
    if files.exists(path):
        for chunk in files.chunks_of(path):
            digest.update(chunk)
    return digest.hexdigest()
