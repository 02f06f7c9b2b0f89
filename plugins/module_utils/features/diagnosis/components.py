"""Find the components that are down or crashing, and those that will fail at their next start."""

from __future__ import annotations

import time
from typing import Collection, Iterator, Mapping

from ...checks import health
from ...clients import http
from ...cluster.access import Access
from ...config import shutdown
from ...config.components import APISERVER, ETCDS
from ...config.findings import RECONCILE, UNHEALTHY, Finding, finding
from ...node.authorities import signer_errors
from ...node.component import Component
from ...node.host import Host
from ...node.logs import ends_fatally, likely_cause
from ...node.named_files import missing_files
from ...node.static_pod import StaticPod

# A younger process may be between two crashes.
_STABLE_AFTER_SECONDS = 30
_REPAIR = "Repair what its log names. If a certificate has expired, run day2.kubeadm.recover"
_REBUILD = "If its data is lost, run day2.kubeadm.replace_member for this host"


def failing(access: Access) -> dict[str, str]:
    """Return a message for each component that is down or crashing, with its last error and the next step."""
    components = list(access.host.components.values())
    errors = http.in_parallel(lambda each: _error(access, each), components)
    return {each.name: error for each, error in zip(components, errors) if error}


def lacking_files(host: Host, down: Collection[str]) -> dict[str, list[str]]:
    """Return, by component, the files without which it cannot start.

    An empty file counts only if the component is down.
    """
    found = {
        name: [path for path in missing_files(host, name).values() if name in down or not host.exists(path)]
        for name in host.components
    }
    return {name: paths for name, paths in found.items() if paths}


def next_start_findings(host: Host, lacking: Mapping[str, list[str]]) -> Iterator[Finding]:
    for name, component in host.components.items():
        yield from (finding(UNHEALTHY, host.name, f"{name}: {error}.") for error in signer_errors(host, component))
    for name, paths in lacking.items():
        message = (
            f"{name} cannot start without {', '.join(paths)}: missing or empty on this host, as after a plain"
            " `kubeadm join`. Run day2.kubeadm.reconcile, which brings such files from day2_files or from another"
            " control-plane host."
        )
        yield finding(UNHEALTHY, host.name, message, RECONCILE)


def shutdown_lacks(host: Host) -> list[str]:
    """Name the flags and pod settings that this host's API server lacks to stop without losing a request."""
    api = host.components.get(APISERVER)
    if not isinstance(api, StaticPod) or not api.manifest:
        return []
    grace = api.manifest.spec.get(shutdown.POD_GRACE, 30)
    is_short = not isinstance(grace, int) or grace < (shutdown.pod_grace(api.flags) or 0)
    flags = [f"--{name}" for name in shutdown.lacking(api.flags, api.manifest.version)]
    return [*flags, shutdown.POD_GRACE] if is_short else flags


def _error(access: Access, component: Component) -> str:
    is_member, process = component.name in ETCDS, component.process()
    label = (
        f"The {component.name} member {component.flags.get('name', ['default'])[-1]}" if is_member else component.name
    )
    error = health.error_of(access, component)
    # An etcd member that cannot be asked is not known to be down. The fault is then in our client certificates, which
    # are reported separately.
    if error and (error.certain or error.silent or not is_member):
        advice = f"{_REPAIR}. {_REBUILD}" if is_member and not process else _REPAIR
        return f"{label} is down: {error}.{likely_cause(component.log())} {advice}."
    if not process or time.time() - process.started >= _STABLE_AFTER_SECONDS:
        return ""
    kubelet = access.host.kubelet.process() if access.host.kubelet else None
    crash = component.last_crash(process, kubelet) if kubelet else []
    return f"{label} keeps crashing.{likely_cause(crash)} {_REPAIR}." if ends_fatally(crash) else ""
