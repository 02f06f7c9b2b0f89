"""The CAs on this host, and the keys that it holds for them."""

from __future__ import annotations

import functools
import logging
import os
import re
from typing import Any, Collection, Iterable, Iterator, Sequence

from ..config.components import CONTROLLER_MANAGER
from ..errors import FormatError, log_and_ignore
from ..pki import kubeconfig
from ..pki.certificates import Certificate, bundle, certificates_in, load_certificates
from ..pki.issue import Authority
from ..pki.keys import load_key, pins_in
from ..pki.rotation import reaches
from ..pki.trust import lineage
from ..records import Json
from .certificate_location import CA, KUBECONFIG, KUBELET_SERVING, is_kubesprays, key_beside
from .component import Component
from .host import Host
from .inventory import locations

log = logging.getLogger(__name__)

# While a CA is being replaced: {family: {"old": PEM, "new": PEM, "signer": "old" or "new", "only": bool}}.
ROTATION = "rotation.json"
SIGNING_FLAG = "cluster-signing-cert-file"
SIGNER_FLAG = re.compile("cluster-signing-.*cert-file")


def trusted_in(host: Host, path: str) -> list[Certificate]:
    """Return a file's certificates, or a kubeconfig's CAs. An unreadable file gives none; its own status says why."""
    with log_and_ignore(log, f"no CA can be read from {path}", FormatError):
        data = (host.read(path) if path else None) or b""
        if b"clusters" not in data.replace(b"\0", b"") or certificates_in(data):
            return load_certificates(data)
        config = kubeconfig.Kubeconfig(data)
        named = config.referenced(kubeconfig.CA)
        named = host.reroot(os.path.join(os.path.dirname(path), named)) if named else ""
        return load_certificates((host.read(named) if named else config.embedded(kubeconfig.CA)) or b"")
    return []


def cas_on(host: Host, families: Collection[str] = ()) -> list[Certificate]:
    """Return the CAs in the folders of this host's certificates. With `families`, leave out other families' CAs."""
    found = [ca for path in _neighbours(host) for ca in trusted_in(host, path) if ca.may_sign()]
    others = of_other_families(host, families) if families else set()
    return [ca for ca in dict.fromkeys(found) if ca not in others]


def of_other_families(host: Host, families: Collection[str]) -> set[Certificate]:
    others = (
        location
        for location in locations(host)
        if location.kind == CA and location.families and not {*families} & {*location.families}
    )
    return {ca for location in others for ca in trusted_in(host, location.path)}


def main_cas(host: Host) -> dict[str, str]:
    """Return the first CA file of each family (ca, etcd-ca, front-proxy-ca), as PEM."""
    known = [location for location in locations(host) if location.kind == CA]
    return {
        family: bundle(trusted_in(host, location.path)).decode()
        for location in reversed(known)
        for family in location.families
    }


def families_of(host: Host, cas: Iterable[Certificate]) -> list[str]:
    """Return the families (ca, etcd-ca, front-proxy-ca) that trust one of these CAs."""
    given = set(cas)
    trusting = (
        location
        for location in locations(host)
        if location.kind == CA and given.intersection(trusted_in(host, location.path))
    )
    return list(dict.fromkeys(family for location in trusting for family in location.families))


def rotation_of(host: Host, families: Collection[str], cas: Sequence[Certificate]) -> Json | None:
    """Return the rotation under way that replaces one of these CAs, if any."""
    rotations = host.note(ROTATION).items()
    return next((each for family, each in rotations if family in families and reaches(each, cas)), None)


def rotation_signer(host: Host, families: Collection[str], cas: Sequence[Certificate]) -> Certificate | None:
    rotation = rotation_of(host, families, cas)
    return load_certificates(rotation[rotation["signer"]])[0] if rotation else None


def rotation_key_path(host: Host, family: str, side: str) -> str:
    return host.state.path("rotation", f"{family}-{side}.key")


def authority(
    host: Host, ca_path: str, acceptable: Sequence[Certificate], known: Sequence[Certificate] = ()
) -> Authority | None:
    """Return an acceptable CA whose key is on this host. Its issuers are sought in `ca_path` and in `known`."""
    for key in _keys(host, ca_path, {ca.pin for ca in acceptable}):
        matching = [ca for ca in acceptable if ca.matches(key)]
        if matching:
            line = lineage(max(matching, key=lambda each: each.not_after), [*trusted_in(host, ca_path), *known])
            return Authority(line[0], key, min(each.not_after for each in line), line[1:])
    return None


def signer_errors(host: Host, component: Component) -> Iterator[str]:
    for flag in filter(SIGNER_FLAG.fullmatch, component.flags):
        count = len(trusted_in(host, component.path(flag)))
        if count > 1:
            yield (
                f"{component.path(flag)} holds {count} certificates, and with more than one in --{flag}, it signs"
                " nothing and exits at its next start. Point that flag at a file with the signing CA alone"
            )


@functools.lru_cache(maxsize=8)
def _signing_key(data: bytes) -> Any:
    """Load a key, with a cache: checking an RSA key takes far longer than signing with it."""
    return load_key(data, signing=True)


def _keys(host: Host, ca_path: str, pins: set[str]) -> Iterator[Any]:
    """Yield the key beside `ca_path`, which must be readable, then other keys whose public key's hash is in `pins`."""
    data = host.read(key_beside(ca_path)) if ca_path else None
    if data is not None:
        yield _signing_key(data)
    for path in (*host.listing(host.state.path("rotation")), *_neighbours(host)):
        with log_and_ignore(log, f"no key can be read from {path}", FormatError):
            data = host.read(path) or b""
            if b"PRIVATE KEY" in data and pins & pins_in(data, only_private=True):
                yield _signing_key(data)


def _neighbours(host: Host) -> list[str]:
    """Return the certificate and key files in the folders of this host's certificates and signing CAs."""
    own = (
        location
        for location in locations(host)
        if location.kind != KUBECONFIG and not location.inline and location.name != KUBELET_SERVING
    )
    paths = [location.path for location in own]
    manager = host.components.get(CONTROLLER_MANAGER)
    paths += [manager.path(flag) for flag in manager.flags if flag.startswith("cluster-signing-")] if manager else []
    return [
        path
        for folder in dict.fromkeys(os.path.dirname(path) for path in paths if path)
        for path in host.listing(folder)
        if path.endswith((".crt", ".pem", ".key")) and not is_kubesprays(path)
    ]
