"""Find the reasons to refuse a change of flags that depend on this host: its files and addresses."""

from __future__ import annotations

import logging
import os
import posixpath
from typing import Iterator

from ...config import flag_rules, flag_tables
from ...config.args import Flags, Wanted, items, last
from ...config.components import APISERVER, ETCD, ETCDS, KUBELET, LEASE_HOLDERS
from ...config.flag_changes import differences
from ...config.listeners import listeners, secure_endpoint, urls
from ...config.manifest import Manifest
from ...config.urls import WILDCARDS, endpoint, ip_or_none, is_loopback
from ...errors import FormatError
from ...node import processes
from ...node.component import Component
from ...node.host import Host
from ...node.static_pod import StaticPod
from ...pki.kubeconfig import Kubeconfig
from .hazards import hazards

log = logging.getLogger(__name__)


def refusals(host: Host, view: Host, name: str, overrides: list[str]) -> Iterator[str]:
    """Yield each reason not to change a component from its flags on `host` to those in `view`, the host afterwards."""
    old, new = host.components[name], view.components[name]
    changes = differences(old.flags, new.flags)
    known = list(flag_rules.refusal_reasons(name, old.flags, new.flags, changes, overrides))
    yield from known
    if known:
        return
    for flag, reason in hazards(host, view, name, changes):
        log.debug("the change of %s's --%s is hazardous; overridden: %s", name, flag, flag in overrides)
        if flag not in overrides:
            yield f"{reason}. {flag_rules.how_to_override(flag)}"
    if isinstance(new, StaticPod) and new.manifest:
        yield from _pod_refusals(view, new, new.manifest, old.flags, changes)
    if name == ETCD and APISERVER in host.components:
        yield from _api_still_reaches(old, new, host.components[APISERVER])
    if host.live:
        yield from _address_refusals(view, old, new, changes, overrides)
        if name == APISERVER and not {"secure-port", "bind-address"} & set(overrides):
            yield from _local_clients_still_reach(host, old, new)


def _pod_refusals(view: Host, pod: StaticPod, manifest: Manifest, before: Flags, changes: Wanted) -> Iterator[str]:
    if manifest.probes():
        yield from flag_rules.probe_refusal_reasons(pod.name, pod.flags, changes)
    process = pod.process()
    socket = last(pod.flags, flag_tables.EXTERNAL_SIGNER) if flag_tables.EXTERNAL_SIGNER in changes else ""
    if socket.startswith("/") and not manifest.mount_of(socket) and len(manifest.spec["containers"]) == 1:
        yield _not_mounted(flag_tables.EXTERNAL_SIGNER, socket, is_output=False)
    # A file that the pod already reads without a mount is in its image, and so are the others in that folder.
    in_image = {posixpath.dirname(path) for _, path in flag_rules.named_paths(before) if not manifest.mount_of(path)}
    for name, path in flag_rules.named_paths({name: values for name, values in changes.items() if values}):
        mount, is_output = manifest.mount_of(path), name in flag_rules.OUTPUTS
        folder = posixpath.dirname(path)
        if not mount and not (os.path.exists(f"/proc/{process.pid}/root{path}") if process else folder in in_image):
            yield _not_mounted(name, path, is_output)
        elif mount and is_output and mount[1]:
            yield f"--{name} names {path}, which is mounted read-only. Add a writable volume for {folder}"
        elif mount and not is_output and view.live and not view.exists(mount[0]):
            yield f"--{name} names {path}, but {mount[0]} does not exist on this host. Put it there first"


def _not_mounted(flag: str, path: str, is_output: bool) -> str:
    folder = posixpath.dirname(path)
    volume = f"{{name: {flag}, hostPath: {folder}, mountPath: {folder}, readOnly: {str(not is_output).lower()}}}"
    return f"--{flag} names {path}, which the pod cannot see. Add this to its extra volumes: {volume}"


def _api_still_reaches(old: Component, new: Component, api: Component) -> Iterator[str]:
    for url in map(endpoint, items(api.flags, "etcd-servers")):
        was, now = (flag_rules.serves(urls(each.flags, "listen-client-urls"), url) for each in (old, new))
        own = is_loopback(url.host) or url in urls(old.flags, "advertise-client-urls")
        if own and was and not now:
            yield f"the API server reaches etcd at {url}. Keep that in --listen-client-urls"


def _address_refusals(
    view: Host, old: Component, new: Component, changes: Wanted, overrides: list[str]
) -> Iterator[str]:
    before = listeners(old.name, old.flags)
    others = [
        (each.name, url)
        for each in view.components.values()
        if each.name not in (new.name, KUBELET)
        for url in listeners(each.name, each.flags)
    ]
    for url in listeners(new.name, new.flags):
        if url in before:
            continue
        holder = next(
            (
                name
                for name, held in others
                if held.port == url.port
                and (held.host == url.host or {held.host, url.host} & {*WILDCARDS, "localhost"})
            ),
            None,
        )
        if not processes.can_bind(url.host):
            yield f"it would listen on {url.host}, which is not an address of this host. Give each host its own value"
        elif holder or (url.port not in [each.port for each in before] and not processes.can_bind(url.host, url.port)):
            yield f"port {url.port} is held by {holder or 'another process'}. Choose a free one"
    advertised = {
        "advertise-client-urls": [url.host for url in urls(new.flags, "advertise-client-urls")],
        "advertise-address": items(new.flags, "advertise-address"),
    }
    for name, hosts in advertised.items():
        if name not in changes or name in overrides:
            continue
        for host in hosts:
            if ip_or_none(host) and not processes.can_bind(host):
                yield f"--{name} has {host}, which is not an address of this host. {flag_rules.how_to_override(name)}"
    if new.name not in ETCDS:
        return
    for url in urls(new.flags, "advertise-client-urls"):
        was = flag_rules.serves(urls(old.flags, "listen-client-urls"), url)
        if was and not flag_rules.serves(urls(new.flags, "listen-client-urls"), url):
            yield f"its peers and clients reach it at {url}. Keep that in --listen-client-urls"


def _local_clients_still_reach(host: Host, old: Component, new: Component) -> Iterator[str]:
    before, after = secure_endpoint(APISERVER, old.flags), secure_endpoint(APISERVER, new.flags)
    if before == after:
        return
    override = flag_rules.how_to_override("secure-port" if before.port != after.port else "bind-address")
    for path in filter(
        None, (host.components[name].path("kubeconfig") for name in LEASE_HOLDERS if name in host.components)
    ):
        try:
            server = endpoint(Kubeconfig(host.read(path) or b"").server)
        except FormatError as error:
            yield f"{path} cannot be read ({error}), so it is unknown where it reaches the API. Repair it. {override}"
            return
        was_served = processes.can_bind(server.host) and flag_rules.serves([before], server)
        if was_served and not flag_rules.serves([after], server):
            yield f"{path} reaches it at {server}, where it would no longer listen. {override}"
            return
