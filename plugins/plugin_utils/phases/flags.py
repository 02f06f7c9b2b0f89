"""Stage the flags of etcd and the control plane, and the files that those name."""

from __future__ import annotations

import functools
from typing import Mapping, Sequence

from ...module_utils.config.components import APISERVER, ETCD, ETCDS
from ...module_utils.records import Json
from ..driver.run import Run
from ..driver.steps import Call, Calls, Question, Reports, Work
from ..rollout.pending import STAGED, PendingByHost
from ..settings.flags import ControlPlaneFlags, EtcdFlags

_ETCD_OPTIONS = ("extra_args", "extra_envs", "allow_unsafe_flags", "kubespray")


def stage(
    run: Run, pending: PendingByHost, seen: Reports, is_preview: bool = False, waived: Sequence[str] = ()
) -> None:
    """Stage on each host. `seen` is what cert_renew has said of the hosts' components, if it has been called.

    The API server's flags in `waived` are not refused, since an earlier stage is yet to make them safe.
    """
    pods: dict[str, list[Json]] = {}
    units: dict[str, list[Json]] = {}
    for host, etcd in run.settings(EtcdFlags).items():
        components = seen.get(host, {}).get("components", {})
        for name in (name for name in ETCDS if name in etcd.flags and name in components):
            options = {key: etcd.flags[name][key] for key in _ETCD_OPTIONS}
            if not components[name]["is_pod"]:
                units.setdefault(host, []).append({**options, "unit": name})
            elif name == ETCD:
                pods.setdefault(host, []).append({**options, "component": name})
    for host, control_plane in run.settings(ControlPlaneFlags).items():
        components = seen.get(host, {}).get("components", {})
        pending[host].remove_files = list(control_plane.absent_files)
        for name, wanted in control_plane.flags.items():
            # With no flags asked for, a manifest that is known to be in order needs no call.
            if wanted["asked"] or components.get(name, {}).get("is_amiss", True):
                options = {key: value for key, value in wanted.items() if key != "asked"}
                options["allow_unsafe_flags"] = [*wanted["allow_unsafe_flags"], *(waived if name == APISERVER else ())]
                if control_plane.absent_files:
                    options["controller"] = {"absent_files": control_plane.absent_files}
                pods.setdefault(host, []).append({**options, "component": name})

    reports = _stage(run, pending, "Stage the flags of the static pods", "static_pod_reconcile", pods, is_preview)
    _stage(run, pending, "Stage the flags of each etcd that systemd runs", "etcd_env_reconcile", units, is_preview)
    missing = {
        host: {name: paths for each in report["answers"] for name, paths in each.get("missing_files", {}).items()}
        for host, report in reports.items()
    }
    _bring_from_peers(run, pending, {host: missing[host] for host in run.active(missing) if missing[host]}, is_preview)


def stage_own(run: Run, pending: PendingByHost, component: str, args: Mapping[str, Json]) -> None:
    """Stage flags that a rotation needs, on those hosts that have any in `args`."""
    options = {
        host: [{"component": component, "extra_args": own, "required_flags": False}]
        for host, own in args.items()
        if own
    }
    _stage(run, pending, f"Stage the flags of {component}", "static_pod_reconcile", options, is_preview=False)


def _stage(
    run: Run, pending: PendingByHost, title: str, module: str, options: Mapping[str, list[Json]], is_preview: bool
) -> Reports:
    staging = {"stage": True, "stage_id": run.id}
    work = {
        host: Calls([Call(module, {**each, **staging}, preview=is_preview, shape=STAGED) for each in options[host]])
        for host in run.active(options)
    }
    reports = run.call(title, work)
    for host, report in reports.items():
        for answer in report["answers"]:
            pending[host].note_staged(answer)
    return reports


def _bring_from_peers(run: Run, pending: PendingByHost, missing: Mapping[str, Json], is_preview: bool) -> None:
    """A host that has joined with plain kubeadm has its peers' flags, and not the files that those name.

    The files travel encrypted for that host, so the controller cannot read them.
    """

    def call(step: str, host: str, **more: object) -> Call:
        return Call("peer_files", {"step": step, "missing": missing[host], **more}, preview=is_preview, shape=STAGED)

    keys = run.call("Get a key for the files that a host lacks", {host: call("key", host) for host in missing})
    questions = {
        host: Question(
            [each for each in run.inventory.control_plane if each != host],
            functools.partial(_always, call("offer", host, public_key=answer.get("public_key"))),
        )
        for host, answer in keys.items()
    }
    calls = {}
    for host, report in run.require(run.ask("Ask the other control-plane hosts for their copies", questions)).items():
        offers = {peer: report["answers"].get(peer, {}).get("offer", {}) for peer in questions[host].peers}
        calls[host] = call("stage", host, offers=offers, stage_id=run.id)
    for host, answer in run.call("Stage the copies on which they agree", calls).items():
        pending[host].note_staged(answer)


def _always(work: Work, _: Reports) -> Work:
    return work
