"""Find flag changes with which a component becomes ready, but clients, tokens or stored data stop working.

Each reason ends with the safe way to make the change.
"""

from __future__ import annotations

import ipaddress
import json
import logging
from typing import Iterator, Tuple

from ...clients import http
from ...clients.kube import address_of, kubelet_of
from ...cluster.access import Access
from ...config.args import Flags, Wanted, items, last
from ...config.components import APISERVER, CONTROLLER_MANAGER
from ...config.flag_tables import EXTERNAL_SIGNER
from ...errors import Day2Error, FormatError
from ...node.authorities import trusted_in
from ...node.component import Component
from ...node.host import Host
from ...node.static_pod import StaticPod
from ...node.token_keys import keys_in
from ...pki.certificates import bundle

log = logging.getLogger(__name__)

# Each is the flag that overrides the refusal if day2_allow_unsafe_flags lists it, and the reason.
Hazards = Iterator[Tuple[str, str]]
_ISSUER, _VERIFYING, _SIGNING = "service-account-issuer", "service-account-key-file", "service-account-signing-key-file"
_CONTROLLER_MANAGER_KEY = "service-account-private-key-file"
_SERVICE_RANGE = "service-cluster-ip-range"
_WHERE_DATA_IS = {"etcd-prefix": "/registry", "etcd-servers-overrides": "", "storage-backend": "etcd3"}
_KUBELETS_ASKED = 200


def hazards(host: Host, view: Host, name: str, changes: Wanted) -> Hazards:
    old, new = host.components[name], view.components[name]
    if name == APISERVER:
        yield from _issuers(host, old.flags, new.flags)
        if {_VERIFYING, _SIGNING} & set(changes):
            yield from _token_keys(host, view, old, new)
        yield from _data(old.flags, new.flags)
        if _is_mount(new, "audit-log-path") and not _is_mount(old, "audit-log-path"):
            yield "audit-log-path", "the audit log's own file is the mount, so it cannot be rotated. Mount its folder"
        if changes.get("kubelet-certificate-authority") and host.live:
            yield from _kubelets(host, view, new)
    if name == CONTROLLER_MANAGER and _CONTROLLER_MANAGER_KEY in changes and APISERVER in view.components:
        yield from _controller_manager_key(view, new)
    if name in (APISERVER, CONTROLLER_MANAGER) and _SERVICE_RANGE in changes:
        yield from _service_range(old.flags, new.flags)


def _issuers(host: Host, before: Flags, after: Flags) -> Hazards:
    old, new = before.get(_ISSUER, []), after.get(_ISSUER, [])
    both, swapped = (json.dumps(list(dict.fromkeys(each))) for each in ([*old, *new], [*new, *old]))
    steps = f"Keep both: apply {_ISSUER}: {both}, and then, in a second run, {swapped}"
    dropped = [issuer for issuer in old if issuer not in new]
    audiences = [items(flags, "api-audiences") or flags.get(_ISSUER, []) for flags in (before, after)]
    dropped_audiences = [audience for audience in audiences[0] if audience not in audiences[1]]
    if dropped:
        keep = steps if set(new) - set(old) else "Keep it until they have been replaced"
        yield _ISSUER, f"without the issuer {dropped[0]}, every token that it has issued gets 401. {keep}"
    elif old and new[0] not in old and _has_peers(host):
        yield _ISSUER, f"the other API servers would refuse its tokens from {new[0]}. {steps}"
    elif dropped_audiences:
        listed = ",".join(dict.fromkeys([*audiences[0], *audiences[1]]))
        yield (
            "api-audiences",
            f"every token for the audience {dropped_audiences[0]} gets 401. Keep it: api-audiences: {listed}",
        )


def _token_keys(host: Host, view: Host, old: Component, new: Component) -> Hazards:
    # Only an external signer knows its keys. The turn's smoke tests with old and new tokens show whether they fit.
    if EXTERNAL_SIGNER in old.flags or EXTERNAL_SIGNER in new.flags:
        return
    try:
        before, after, signing = _pins(host, old, _VERIFYING), _pins(view, new, _VERIFYING), _pins(view, new, _SIGNING)
    except FormatError as error:
        yield _VERIFYING, f"{error}, so it is unknown which tokens would stay valid. Repair it"
        return
    steps = f"First list the old and the new key in --{_VERIFYING} on every host; sign with the new one in a second run"
    if before - after:
        yield _VERIFYING, f"it would lose a key that verifies service-account tokens, so those get 401. {steps}"
    elif signing - after or (signing - before and _has_peers(host)):
        yield _SIGNING, f"not every API server would accept the tokens that it signs. {steps}"


def _controller_manager_key(view: Host, manager: Component) -> Hazards:
    api = view.components[APISERVER]
    try:
        unaccepted = _pins(view, manager, _CONTROLLER_MANAGER_KEY) - _pins(view, api, _VERIFYING)
    except FormatError as error:
        yield (
            _CONTROLLER_MANAGER_KEY,
            f"{error}, so it is unknown whether the API server would accept its tokens. Repair it",
        )
        return
    if unaccepted and EXTERNAL_SIGNER not in api.flags:
        yield (
            _CONTROLLER_MANAGER_KEY,
            f"the API server would refuse its tokens. Add its key to --{_VERIFYING} first",
        )


def _pins(host: Host, component: Component, flag: str) -> set[str]:
    """Return the digests of the public keys in the files that a flag names."""
    found: set[str] = set()
    for path in map(component.host_path, items(component.flags, flag)):
        found |= keys_in(host, path)
    return found


def _data(before: Flags, after: Flags) -> Hazards:
    for flag, default in _WHERE_DATA_IS.items():
        given = (items(flags, flag) or [default] for flags in (before, after))
        old, new = ({each.partition("#")[0].strip("/") for each in listed} for listed in given)
        # Events expire within hours, and moving them to an etcd of their own is routine.
        if (old ^ new) - {"", "events"}:
            yield flag, f"with another --{flag}, it would not find the objects that etcd holds. Copy them there first"


def _service_range(before: Flags, after: Flags) -> Hazards:
    flag = _SERVICE_RANGE
    try:
        old, new = ([ipaddress.ip_network(each, False) for each in items(flags, flag)] for flags in (before, after))
    except ValueError:
        yield flag, f"the old or the new --{flag} is no list of networks, so the two cannot be compared"
        return
    for index, was in enumerate(old):
        now = new[index] if index < len(new) else None
        if not now or now.network_address != was.network_address or now.prefixlen > was.prefixlen:
            yield (
                flag,
                f"Services have addresses in {was}, and pods and certificates know the API by the first of them, so"
                f" a new --{flag} is unsafe. Only widen it from the same address, or add a ServiceCIDR object",
            )


def _kubelets(host: Host, view: Host, api: Component) -> Hazards:
    """Try the new --kubelet-certificate-authority on the certificates that the kubelets serve."""
    flag = "kubelet-certificate-authority"
    cas = trusted_in(view, api.path(flag))
    try:
        nodes = Access(host).ready_api().ask("GET", f"/api/v1/nodes?limit={_KUBELETS_ASKED}", timeout=30).json["items"]
    except Day2Error as error:
        cause = str(error).rstrip(".")
        yield (
            flag,
            f"the nodes cannot be listed ({cause}), so --{flag} cannot be tried on their kubelets. Repair the API",
        )
        return
    by_address = last(api.flags, "kubelet-preferred-address-types").startswith("InternalIP")
    context = http.tls(bundle(cas), check_name=by_address)

    def refuses(node: dict) -> bool:
        try:
            return bool(address_of(node)) and not http.served(kubelet_of(node), context)
        except http.Unreachable as error:
            log.debug("the certificate of the kubelet on %s is not verified: %s", node["metadata"]["name"], error)
            return isinstance(error, http.Distrusted)

    names = [node["metadata"]["name"] for node, bad in zip(nodes, http.in_parallel(refuses, nodes)) if bad]
    if names:
        yield (
            flag,
            f"{api.path(flag)} does not vouch for the kubelet on {', '.join(names[:10])}, so logs and exec would fail."
            " First give the kubelets certificates from that CA: run day2.kubeadm.kubelet with"
            " day2_kubelet_serving: cluster",
        )


def _is_mount(pod: Component, flag: str) -> bool:
    return isinstance(pod, StaticPod) and bool(pod.manifest and last(pod.flags, flag) in pod.manifest.mount_paths)


def _has_peers(host: Host) -> bool:
    return host.live and bool(Access(host).other_api_servers())
