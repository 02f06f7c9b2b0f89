"""What the controller refuses or warns of before a roll, from what all hosts have staged."""

from __future__ import annotations

from typing import Mapping

from ...module_utils.config import documents
from ...module_utils.config.components import APISERVER, ETCD
from ...module_utils.config.consumers import KUBE_VIP
from ...module_utils.config.kubeadm import is_our_volume
from ..driver.run import Run
from ..driver.steps import Controller
from ..host_facts import HostFacts
from ..settings.flags import ControlPlaneFlags
from ..settings.host import HostSettings
from ..settings.kubelet import Kubelet
from ..settings.kubespray import EtcdRefresh, KubesprayAdvice
from ..settings.wanted import NAMES
from . import shared
from .pending import Pending

_VOLUME = ("name", "hostPath", "mountPath", "readOnly")
# New certificates are backdated by five minutes.
MAX_SKEW = 240


def check(run: Run, pending: Mapping[str, Pending], against_controller: bool) -> None:
    """With `against_controller`, the hosts' clocks must agree with the controller's, and not only with each other."""
    trusted = shared.clock_skews(run, pending)
    errors = {}
    for host, own in pending.items():
        skews = trusted if own.clock_skew is None else {**trusted, host: own.clock_skew}
        error = clock_error(skews, against_controller) if own.staged or against_controller else None
        if error:
            errors[host] = error
    run.fail(errors)
    warnings = [*_kubespray_warnings(run, pending), *((each, "") for each in _idle_files(run, pending))]
    for message, verbatim in dict.fromkeys(warnings):
        run.warn(message, verbatim)
    asked = {each["name"] for settings in run.settings(HostSettings).values() for each in settings.restart_consumers}
    run.once(_name_idle_consumers, asked - {KUBE_VIP})


def clock_error(skews: Mapping[str, int], against_controller: bool) -> str | None:
    spread = [*skews.values(), *([0] if against_controller or not skews else [])]
    if max(spread) - min(spread) <= MAX_SKEW:
        return None
    off = ", ".join(f"{host} by {skew:+d}s" for host, skew in skews.items() if abs(skew) > MAX_SKEW / 2)
    return (
        f"Clocks differ from the controller's ({off}), so new certificates would be refused. Nothing was changed. Set"
        " the clocks, then run again."
    )


def _kubespray_warnings(run: Run, pending: Mapping[str, Pending]) -> list[tuple[str, str]]:
    """Return what Kubespray's next run would undo, each with the lines for its inventory that prevent that."""
    found = []
    for host, advice in {**run.settings(KubesprayAdvice), **run.settings(EtcdRefresh)}.items():
        own = pending.get(host, Pending())
        about = [name for name in advice.about if name in own.flags or (name == "SANs" and own.staged)]
        if about:
            text = f"Kubespray will undo the change to {', '.join(about)}, unless its inventory has:"
            found.append((text, advice.text))
        for name in own.flags:
            variable = NAMES.get(name, NAMES[ETCD]).volumes
            mounts = [each for each in own.lasting.get(name, {}).get("volumes", []) if is_our_volume(each)]
            if advice.is_kubespray and variable and mounts:
                lines = documents.dump([{key: each[key] for key in _VOLUME} for each in mounts])
                found.append((f"Kubespray will drop the mounts for day2_files, unless {variable} has:", lines))
        if own.etcd_files.get("own") and advice.refreshes_etcd_certs:
            text = (
                "Kubespray's next cluster.yml will replace all of etcd's certificates, and not restart etcd. Set"
                " `force_etcd_cert_refresh: false` in the inventory."
            )
            found.append((text, ""))
    return found


def _idle_files(run: Run, pending: Mapping[str, Pending]) -> list[str]:
    """Name the entries of day2_files that nothing loads."""
    kubelets, found = run.settings(Kubelet), []
    for host, flags in run.settings(ControlPlaneFlags).items():
        lasting = pending.get(host, Pending()).lasting
        loaded = {path for each in lasting.values() for path in each.get("loads", [])}
        if host in kubelets:
            loaded |= {each["path"] for each in kubelets[host].desired["files"]}
        if APISERVER in lasting:
            found += [
                f"{path} in day2_files is not installed on {host}, since no flag of the API server, controller-manager"
                " or scheduler, and no field of the kubelet, leads to it."
                for path in flags.files
                if path not in loaded
            ]
    return found


def _name_idle_consumers(controller: Controller, asked: set[str]) -> None:
    if not asked:
        return
    known = [controller.state.read(HostFacts, host).consumers for host in controller.inventory.cluster]
    if None in known:
        # A host that has not said which it has may have any of them.
        return
    for name in sorted(asked - {name for names in known for name in names or []}):
        controller.warn(
            f"No host has a static pod or unit {name} that names a certificate or kubeconfig. In"
            " day2_restart_consumers, correct the name or give its files."
        )
