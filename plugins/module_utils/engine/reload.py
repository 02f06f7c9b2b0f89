"""Let etcd and the API server load new files, such as renewed leaf certificates, by themselves, with no restart."""

from __future__ import annotations

import os
from datetime import datetime, timedelta, timezone
from typing import Collection, Sequence

from .. import clock, progress
from ..checks import health
from ..clients import http
from ..cluster import stopping
from ..cluster.access import Access
from ..config.components import APISERVER, ETCDS
from ..config.durations import utc_now
from ..config.flag_rules import named_paths
from ..config.flag_tables import loopback_life
from ..config.listeners import secure_endpoint, urls
from ..config.urls import Endpoint
from ..errors import Day2Error
from ..node import files, staleness
from ..node.authorities import trusted_in
from ..node.component import Component
from ..node.host import Host
from ..node.processes import Process
from ..node.static_pod import StaticPod
from .change import Feature
from .host_plan import HostPlan

RELOAD = "reload"
# The oldest version for which this is known, and the flags. etcd reads its files at each handshake, and so does
# the API server's client for etcd. The API server watches its serving and front-proxy pairs, and polls the kubelet's.
_ETCD = (3, 5), ("cert-file", "key-file", "peer-cert-file", "peer-key-file")
_API = (
    (1, 25),
    (
        *("tls-cert-file", "tls-private-key-file", "etcd-certfile", "etcd-keyfile"),
        *("proxy-client-cert-file", "proxy-client-key-file", "kubelet-client-certificate", "kubelet-client-key"),
    ),
)
# The API server reads its client pair for kubelets every five minutes.
_POLLED, _LEAST_LEFT = 330, timedelta(minutes=10)
# The API server polls its files once a minute, where it gets no file event.
_PATIENCE = 65
_RENEWED_EARLY = timedelta(days=30)


def choose(access: Access, plan: HostPlan, features: Sequence[Feature]) -> None:
    """Move the components that need no restart to the plan's reloads. For each other one, add why it needs one."""
    view = access.host.as_it_will_be(plan.writes)
    for name in (*ETCDS, APISERVER):
        if name not in plan.to_load:
            continue
        more = [flag for feature in features for flag in feature.reloadable_flags(access.host, name)]
        why = _refusal_reason(access, view, name, plan.to_load[name], more)
        if why:
            plan.restarts[name] = f"{why}, and {plan.restarts[name]}"
        else:
            plan.reloads[name] = plan.restarts.pop(name)


def is_proved(access: Access, name: str, features: Sequence[Feature]) -> bool:
    """Wait until the process shows that it has the files on disk. Say whether it does, and record the reload."""
    component = access.host.components[name]
    process = component.process()

    def has_loaded() -> bool:
        return _serves_new_certificates(access, component) and all(each.has_reloaded(access, name) for each in features)

    progress.waiting_for(f"{name} to load its new files")
    if not process or not clock.until(lambda: has_loaded() or not process.alive, _PATIENCE, pause=0.5):
        return False
    if not process.alive or health.error_of(access, component):
        return False
    staleness.record(access.host, [component], reloaded=True)
    return True


def _refusal_reason(
    access: Access, view: Host, name: str, paths: Collection[str], more_flags: Collection[str]
) -> str | None:
    """Say why the component cannot load these files without a restart, or return None."""
    component = access.host.components[name]
    process = component.process()
    if not process or component.drift(process):
        return "it does not run with its present settings"
    since, flags = _ETCD if name in ETCDS else _API
    version = _version(component, process)
    if not version or version < since:
        return f"only {since[0]}.{since[1]} and later are known to reload"
    fixed = sorted(set(paths) - _named_only_by(component, [*flags, *more_flags]))
    if fixed:
        return f"it reads {', '.join(fixed)} only when it starts"
    if any(_is_mounted_alone(component, path) for path in paths):
        return "its pod mounts single files, and so keeps the old ones"
    error = health.error_of(access, component)
    if error:
        return f"it is unhealthy ({error})"
    return _api_refusal_reason(access.host, view, process, version, paths) if name == APISERVER else None


def _version(component: Component, process: Process) -> tuple[int, int] | None:
    if component.name in ETCDS:
        found = stopping.version_of(process)
        return (found[0], found[1]) if found else None
    return component.manifest.version if isinstance(component, StaticPod) and component.manifest else None


def _named_only_by(component: Component, flags: Collection[str]) -> set[str]:
    """Return the files that only these flags name. A file that is also a CA or a token key is read only at start."""
    named = [(flag, os.path.realpath(component.host_path(path))) for flag, path in named_paths(component.flags)]
    return {path for flag, path in named if flag in flags} - {path for flag, path in named if flag not in flags}


def _is_mounted_alone(component: Component, path: str) -> bool:
    mounts = component.manifest.mount_paths if isinstance(component, StaticPod) and component.manifest else []
    return any(os.path.realpath(component.host_path(each)) == path for each in mounts)


def _api_refusal_reason(
    host: Host, view: Host, process: Process, version: tuple[int, int], paths: Collection[str]
) -> str | None:
    api, now = host.components[APISERVER], utc_now()
    client = os.path.realpath(api.path("kubelet-client-certificate"))
    stale = staleness.changed_files(host, api, process)
    ours = [path for path in paths if host.read(path) != view.read(path)]
    if client in stale and client not in ours:
        # It has been replaced already, so how long the old one lasts is unknown.
        if now.timestamp() - files.changed_at(client) < _POLLED:
            return "it may not have taken up its client certificate for kubelets yet"
    elif client in paths and any(old.not_after - now < _LEAST_LEFT for old in trusted_in(host, client)[:1]):
        return "its client certificate for kubelets would expire before it takes up the new one"
    ends = [each.not_after for path in (*ours, *stale) for each in trusted_in(view, path)[:1]]
    next_renewal = min([*ends, now + timedelta(days=365)]) - _RENEWED_EARLY
    if datetime.fromtimestamp(process.started, timezone.utc) + loopback_life(version) < next_renewal:
        return "its loopback certificate would expire before the next renewal"
    return None


def _serves_new_certificates(access: Access, component: Component) -> bool:
    try:
        if component.name == APISERVER:
            ports = [(secure_endpoint(APISERVER, component.flags), "tls-cert-file", http.tls())]
        else:
            etcd = access.etcd(component.name)
            peer: Endpoint = urls(component.flags, "listen-peer-urls")[0]
            client = health.client_endpoint(component)
            ports = [(client, "cert-file", etcd.context), (peer, "peer-cert-file", etcd.peer_context)] if etcd else []
        return bool(ports) and all(
            http.served(port.dialable, context) in [each.der for each in trusted_in(access.host, component.path(flag))]
            for port, flag, context in ports
            if port.scheme == "https" and component.path(flag)
        )
    except Day2Error as error:
        progress.waiting_for(f"{component.name} to serve its new certificates: {error}")
        return False
