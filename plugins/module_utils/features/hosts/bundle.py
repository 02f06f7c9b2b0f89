"""What a joining host gets from a control-plane host. It travels sealed. A worker's has only its token."""

from __future__ import annotations

import base64
import json
import os
from dataclasses import asdict, dataclass, field
from typing import Iterator, Mapping, Sequence

from ...clients import http
from ...clients.etcd import Etcd
from ...cluster.access import Access
from ...config.components import STATIC_PODS
from ...config.consumers import KUBE_VIP
from ...config.urls import endpoint
from ...node import files, keyring
from ...node.certificate_location import CA
from ...node.files import Write
from ...node.host import Host
from ...node.inventory import locations
from ...node.kubeadm import NodeIdentity, cluster_configuration, local_etcd
from ...node.named_files import manifest_of
from ...node.own_settings import FLAG_HISTORY
from ...node.state import State
from ...node.static_pod import manifests_in
from ...pki.envelope import seal
from ...records import Json, record

# What later runs must know of the settings and keys that the new host shares with its peers.
_NOTES = (
    *((FLAG_HISTORY, f"{name}.json") for name in STATIC_PODS),
    *((f"{name}.json",) for name in ("secret_flags", "recorded", "endpoint")),
    *((f"{name}.json",) for name in ("rotated", "key_rotation", "key_records", "restored_keys")),
)


@dataclass(frozen=True)
class Bundle:
    token: str
    # The ClusterConfiguration's version, in which the JoinConfiguration is written too.
    api_version: str
    # The fields of the sender's `NodeIdentity`.
    peer: Sequence[object]
    configuration: Json = field(default_factory=dict)
    # By path, each file's mode and its content in base64. By their path in the state folder, our notes.
    shared_files: Mapping[str, Json] = field(default_factory=dict)
    notes: Mapping[str, Json] = field(default_factory=dict)
    # By pod, the text of the sender's manifest.
    manifests: Mapping[str, str] = field(default_factory=dict)
    # For the lock and the gate, before the host has certificates of its own: etcd's URLs, its CA and a client's pair.
    etcd_urls: Sequence[str] = ()
    etcd_credentials: Sequence[str] = ()

    @classmethod
    def opened(cls, state: State, sealed: str) -> Bundle:
        return record(cls, json.loads(keyring.open_envelope(state, sealed)))

    @property
    def sender(self) -> NodeIdentity:
        return NodeIdentity._make(self.peer)

    @property
    def writes(self) -> list[Write]:
        return [Write(path, base64.b64decode(each["data"]), each["mode"]) for path, each in self.shared_files.items()]

    def etcd(self) -> Etcd | None:
        context = http.tls(*(each.encode() or None for each in self.etcd_credentials))
        return Etcd([endpoint(url) for url in self.etcd_urls], context) if self.etcd_urls else None


def sealed_for(access: Access, token: str, public_key: str, is_trusted: bool) -> str:
    host, configuration = access.host, cluster_configuration(access.ready_api())
    content = asdict(Bundle(token, configuration["apiVersion"], NodeIdentity.of(host)))
    if is_trusted:
        content.update(_for_control_plane(access, configuration))
    return seal(json.dumps(content).encode(), public_key)


def _for_control_plane(access: Access, configuration: Json) -> Json:
    host, etcd = access.host, access.etcd()
    sources = manifests_in(host.manifest_dir, host.read, (*STATIC_PODS, KUBE_VIP))
    notes = {"/".join(parts): host.state.load(*parts) for parts in _NOTES}
    voters = [each for each in etcd.members() if not each.learner] if etcd else []
    return {
        "configuration": configuration,
        "shared_files": {
            path: {"mode": files.mode_of(path), "data": base64.b64encode(host.read(path) or b"").decode()}
            for path in _shared_paths(host, is_stacked=local_etcd(configuration) is not None)
        },
        "notes": {name: note for name, note in notes.items() if note},
        "manifests": {name: (host.read(paths[0]) or b"").decode() for name, paths in sources.items()},
        "etcd_urls": [str(url) for each in voters if etcd for url in etcd.client_urls(each)],
        "etcd_credentials": [(each or b"").decode() for each in etcd.context.credentials] if etcd else [],
    }


def _shared_paths(host: Host, is_stacked: bool) -> list[str]:
    """Return the CAs, patches, a rotation's keys and what the pods load, but not what kubeadm makes for each host."""
    found = locations(host)
    per_host = (each for each in found if each.job and each.kind != CA)
    own = {
        os.path.realpath(path)
        for each in per_host
        if is_stacked or each.job != "apiserver-etcd-client"
        for path in (each.path, each.key_path)
    }
    cas = (path for each in found if each.kind == CA and not each.inline for path in (each.path, each.key_path))
    paths = {*cas, *_loaded(host), *host.listing(f"{host.dir}/patches"), *host.listing(host.state.path("rotation"))}
    return sorted(path for path in paths if os.path.isfile(path) and os.path.realpath(path) not in own)


def _loaded(host: Host) -> Iterator[str]:
    for name, pod in host.components.items():
        if pod.is_pod:
            yield from (*map(pod.host_path, pod.inputs()), *(each.path for each in pod.references()), *pod.loads())
        manifest = manifest_of(host, name)
        yield from (each["hostPath"] for each in (manifest.host_volumes if manifest else ()) if each.get("readOnly"))
