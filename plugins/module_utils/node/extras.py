"""The certificates that a standard cluster lacks: whatever else a flag, a config file or another static pod names."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from typing import Callable, Collection, Iterator, Sequence

from ..config.components import KUBELET, STATIC_PODS
from ..config.flag_rules import named_paths
from ..config.manifest import Manifest
from ..errors import FormatError
from ..pki import kubeconfig
from ..pki.certificates import Certificate, bundle, certificates_in
from ..pki.keys import pins_in
from .host import Host
from .references import Reference, follow, texts_in
from .slot import CA, KUBECONFIG, KUBESPRAY_NAME, PAIR, Slot, key_beside

# In a mounted folder only these count, and only if it is small. Others are backups, or the system's trust store.
_IN_FOLDER = re.compile(r"[^.].*\.(conf|kubeconfig|crt|pem|ya?ml)|(kube)?config")
_SMALL_FOLDER = 50


def extras(host: Host, known: Collection[str]) -> Iterator[Slot]:
    """`known` are the real paths of the certificates that have a slot already."""
    for name, component in host.components.items():
        if name != KUBELET:
            yield from _slots(host, name, component.references(), component.host_path, known)
    own = {os.path.realpath(each.source) for each in host.components.values() if each.source}
    for path in (path for path in host.listing(host.manifest_dir) if path not in own):
        with contextlib.suppress(FormatError):
            pod = Manifest(b"" if os.path.basename(path).startswith(".") else host.read(path) or b"")
            for container in pod.of_each_container() if pod.name not in STATIC_PODS else ():
                yield from _of_other_pod(host, container, known)


def _of_other_pod(host: Host, pod: Manifest, known: Collection[str]) -> Iterator[Slot]:
    to_host = functools.partial(_mounted, host, pod)
    named = [path for _, path in named_paths(pod.flags)] + [each for each in pod.env.values() if each.startswith("/")]
    yield from _slots(host, pod.name, follow([*pod.mount_paths, *named], to_host, host.read), to_host, known)
    for folder in filter(to_host, pod.mount_paths):
        names = [os.path.basename(path) for path in host.listing(to_host(folder))]
        paths = [
            f"{folder}/{name}"
            for name in names
            if len(names) <= _SMALL_FOLDER and _IN_FOLDER.fullmatch(name) and not KUBESPRAY_NAME.fullmatch(name)
        ]
        found = _slots(host, pod.name, follow(paths, to_host, host.read), to_host, known)
        # That it can see one of the cluster's own files does not mean that it uses it.
        yield from (slot for slot in found if slot.kind != CA and os.path.realpath(slot.path) not in known)


def _mounted(host: Host, pod: Manifest, path: str) -> str:
    mount = pod.mount_of(path)
    return host.reroot(mount[0]) if mount else ""


def _slots(
    host: Host, user: str, references: Sequence[Reference], to_host: Callable[[str], str], known: Collection[str]
) -> Iterator[Slot]:
    configs = [
        Slot(os.path.basename(each.path), KUBECONFIG, each.path, used_by=[user], to_host=to_host)
        for each in references
        if each.is_kubeconfig
    ]
    yield from configs
    theirs = {os.path.realpath(path) for slot in configs for path in _client_files(host, slot)}
    for reference in references:
        name, real = os.path.splitext(os.path.basename(reference.path))[0], os.path.realpath(reference.path)
        found = [] if reference.document or real in theirs else certificates_in(reference.data)
        leaf = next((each for each in found if not each.may_sign()), None)
        if found:
            key = _key_of(host, leaf, reference, references) if leaf and real not in known else ""
            yield Slot(name, PAIR if leaf else CA, reference.path, key, used_by=[user])
        for chain in _inline(reference):
            yield Slot(f"{name}-ca", CA, reference.path, used_by=[user], inline=bundle(chain))


def _client_files(host: Host, slot: Slot) -> list[str]:
    with contextlib.suppress(FormatError):
        return [slot.named(kubeconfig.Kubeconfig(host.read(slot.path) or b"").referenced(kubeconfig.CERT))]
    return []


def _key_of(host: Host, leaf: Certificate, own: Reference, references: Sequence[Reference]) -> str:
    """By content, since no rule says which flag or field goes with which."""
    for path in (own.path, *(each.path for each in references if b"PRIVATE KEY" in each.data), key_beside(own.path)):
        with contextlib.suppress(FormatError):
            data = host.read(path) or b""
            if b"PRIVATE KEY" in data and leaf.pin in pins_in(data, only_private=True):
                return path
    return ""


def _inline(reference: Reference) -> Iterator[list[Certificate]]:
    for key, text in texts_in(reference.document):
        if key == f"{kubeconfig.CA}-data" or "-----BEGIN CERTIFICATE" in text:
            with contextlib.suppress(FormatError):
                data = text.encode() if "-----" in text else kubeconfig.decoded(text, key)
                yield from filter(None, [certificates_in(data)])
