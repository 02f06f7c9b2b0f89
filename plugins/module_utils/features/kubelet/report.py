"""Report on a node's kubelet file. A control-plane host proves the kubelet by it, and records what all share."""

from __future__ import annotations

from typing import Iterable

from ...config import kubelet
from ...config.args import Flags
from ...config.components import KUBELET
from ...errors import Day2Error, FormatError
from ...node import staleness
from ...node.host import Host
from ...node.journal import Journal
from ...node.own_settings import FLAG_HISTORY
from ...node.units import Kubelet
from ...records import Json

# The note of the fields that we have set, and of the values that they replaced.
MEMORY = (FLAG_HISTORY, f"{KUBELET}.json")


def report(host: Host, own: Kubelet, settings: Flags, changing: Iterable[str] = ()) -> Json:
    """Report the settings. `fields` are those that we have set, taken back or are `changing`; `others` are the rest."""
    steps = (step for run in host.state.names("backups") for step in Journal.of_run(host.state, run))
    edited = (name for step in steps for name in step.index.get("edited", {}).get(KUBELET, []))
    ours = dict.fromkeys([*changing, *host.note(*MEMORY), *edited])
    rest = (name for name in settings if name not in ours and not name.startswith(kubelet.URL_HEADERS))
    return {
        "node": host.node_name,
        "fields": {name: settings[name][0] if name in settings else None for name in ours},
        "others": {name: settings[name][0] for name in rest},
        "set": [],
        "serves": False,
        "patches": f"{host.dir}/patches" if is_kubeadms(own) else "",
    }


def of_running(host: Host) -> Json:
    """Report on the file that the kubelet has loaded. Raises if it is not known to run with the one on disk."""
    own = host.kubelet
    if not own or not own.source or not own.process():
        raise Day2Error(f"no kubelet with a --config runs on {host.name}")
    if staleness.has_changed(host, own, own.source):
        raise Day2Error(f"the kubelet on {host.name} has not loaded {own.source}")
    try:
        return report(host, own, kubelet.settings_of(kubelet.load(host.read(own.source) or b"")))
    except FormatError as error:
        raise Day2Error(f"{own.source} on {host.name} cannot be read: {error}") from None


def is_kubeadms(own: Kubelet) -> bool:
    """Return whether kubeadm writes this kubelet's file. Kubespray's kubelets read another."""
    return own.source == kubelet.KUBEADMS_FILE
