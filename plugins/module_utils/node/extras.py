"""The certificates that a standard cluster lacks: whatever else a flag, a config file or another static pod names."""

from __future__ import annotations

import functools
import logging
import os
from typing import Callable, Collection, Iterator, Sequence

from ..config.args import last
from ..config.components import KUBELET, STATIC_PODS
from ..config.manifest import Manifest
from ..errors import FormatError, log_and_ignore
from ..pki import kubeconfig
from ..pki.certificates import Certificate, bundle, certificates_in
from ..pki.keys import pins_in
from ..pki.trust import lineage
from .certificate_location import CA, KUBECONFIG, PAIR, CertificateLocation, key_beside
from .component import Component
from .host import Host
from .references import Reference, follow, in_folder, is_config, paths_in, texts_in

log = logging.getLogger(__name__)


def extras(host: Host, known: Collection[str]) -> Iterator[CertificateLocation]:
    """Yield the extra certificates. `known` are the real paths of the certificates that are listed already."""
    for name, component in host.components.items():
        if name != KUBELET:
            yield from _served(component)
            yield from _locations(host, name, component.references(), component.host_path, known)
    for pod in other_pods(host)[0]:
        yield from _of_other_pod(host, pod, known)


def other_pods(host: Host) -> tuple[list[Manifest], dict[str, str]]:
    """Return each container of the static pods that are not ours, and by path why a manifest cannot be read."""
    own = {os.path.realpath(each.source) for each in host.components.values() if each.source}
    pods: list[Manifest] = []
    broken = {}
    for path in host.listing(host.manifest_dir):
        if os.path.realpath(path) in own or os.path.basename(path).startswith(".") or os.path.isdir(path):
            continue
        data = b""
        try:
            data = host.read(path) or b""
            pod = Manifest(data) if data.strip() else None
            if pod and pod.name not in STATIC_PODS:
                pods += pod.of_each_container()
        except FormatError as error:
            if is_config(path, data):
                broken[path] = str(error)
    return pods, broken


def references_of(host: Host, pod: Manifest, known: Collection[str]) -> list[list[Reference]]:
    """Return the files that another pod names or mounts singly, and then those in each folder that it mounts."""
    to_host = functools.partial(_mounted, host, pod)
    # That it can see the cluster's own folders does not mean that it uses what lies there.
    shared = {os.path.realpath(host.dir), *map(os.path.dirname, known)}
    folders = (each for each in pod.mount_paths if to_host(each) and os.path.realpath(to_host(each)) not in shared)
    listed = (in_folder(folder, host.listing(to_host(folder))) for folder in folders)
    return [follow(paths, to_host, host.read) for paths in ([*pod.mount_paths, *paths_in(pod.flags, pod.env)], *listed)]


def _served(component: Component) -> Iterator[CertificateLocation]:
    """Yield a component's serving certificates. Its flags pair each with a key, and a wrong pair stops its start."""
    pairs = [each.partition(":")[0].split(",") for each in component.flags.get("tls-sni-cert-key", [])]
    pairs.append([last(component.flags, flag) for flag in ("tls-cert-file", "tls-private-key-file")])
    for pair in pairs:
        if len(pair) == 2 and all(each.strip().startswith("/") for each in pair):
            cert, key = (component.host_path(each.strip()) for each in pair)
            yield CertificateLocation(_stem(cert), PAIR, cert, key, used_by=[component.name])


def _of_other_pod(host: Host, pod: Manifest, known: Collection[str]) -> Iterator[CertificateLocation]:
    to_host = functools.partial(_mounted, host, pod)
    named, *in_folders = references_of(host, pod, known)
    yield from _locations(host, pod.name, named, to_host, known)
    for references in in_folders:
        yield from (
            location for location in _locations(host, pod.name, references, to_host, known) if location.kind != CA
        )


def _mounted(host: Host, pod: Manifest, path: str) -> str:
    mount = pod.mount_of(path)
    return host.reroot(mount[0]) if mount else ""


def _locations(
    host: Host, user: str, references: Sequence[Reference], to_host: Callable[[str], str], known: Collection[str]
) -> Iterator[CertificateLocation]:
    configs = {each.path: config for each in references for config in _as_kubeconfig(each)}
    theirs = set()
    for path, config in configs.items():
        location = CertificateLocation(os.path.basename(path), KUBECONFIG, path, used_by=[user], to_host=to_host)
        with log_and_ignore(log, f"the certificate that {path} names is unknown", FormatError):
            theirs.add(os.path.realpath(location.named(config.referenced(kubeconfig.CERT))))
        yield location
    for reference in references:
        name, real = _stem(reference.path), os.path.realpath(reference.path)
        found = [] if reference.document or real in theirs else certificates_in(reference.data)
        leaves = [each for each in found if not each.may_sign()]
        # A file of trusted certificates may pin single ones too.
        if len(leaves) == 1 and real not in known:
            key = _key_of(host, leaves[0], reference, references)
            is_pair = key or len(lineage(leaves[0], found)) == len(found)
            yield CertificateLocation(name, PAIR if is_pair else CA, reference.path, key, used_by=[user])
        elif found:
            yield CertificateLocation(name, CA, reference.path, used_by=[user])
        for kind, chain in _inline(reference, configs.get(reference.path)):
            yield CertificateLocation(f"{name}-{kind}", CA, reference.path, used_by=[user], inline=bundle(chain))


def _as_kubeconfig(reference: Reference) -> list[kubeconfig.Kubeconfig]:
    """Return the parsed kubeconfig, or none. One with no clear cluster and user, like a webhook's, does not count."""
    with log_and_ignore(log, f"{reference.path} counts as a config file, not a kubeconfig", FormatError):
        return [kubeconfig.Kubeconfig(reference.data)] if reference.is_kubeconfig else []
    return []


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _key_of(host: Host, leaf: Certificate, own: Reference, references: Sequence[Reference]) -> str:
    """Find a certificate's key file by content, since no rule says which flag or field goes with which."""
    for path in (own.path, *(each.path for each in references if b"PRIVATE KEY" in each.data), key_beside(own.path)):
        with log_and_ignore(log, f"no key can be read from {path}", FormatError):
            data = host.read(path) or b""
            if b"PRIVATE KEY" in data and leaf.pin in pins_in(data, only_private=True):
                return path
    return ""


def _inline(reference: Reference, config: kubeconfig.Kubeconfig | None) -> Iterator[tuple[str, list[Certificate]]]:
    """Yield the certificates embedded in a config file, apart from that of a kubeconfig's own user."""
    client = f"{kubeconfig.CERT}-data"
    for key, text in texts_in(reference.document):
        is_own = config and config.user.get(client) == text
        if not is_own and (key in (client, f"{kubeconfig.CA}-data") or "-----BEGIN CERTIFICATE" in text):
            with log_and_ignore(log, f"{key} in {reference.path} cannot be read", FormatError):
                found = certificates_in(text.encode() if "-----" in text else kubeconfig.decoded(text, key))
                if found:
                    yield ("client", found[:1]) if key == client else ("ca", found)
