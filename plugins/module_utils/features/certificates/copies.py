"""Keep Kubespray's master copies of etcd's certificates up to date.

The first etcd host stores a copy of every host's etcd certificates, and each Kubespray run overwrites the hosts' own
files with those copies.
"""

from __future__ import annotations

import logging
import os
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Mapping, Sequence

from ...config.durations import utc_now
from ...engine.host_options import HostOptions
from ...errors import Day2Error, FormatError
from ...node import keyring, staleness
from ...node.authorities import authority, rotation_signer, trusted_in
from ...node.certificate_location import key_beside
from ...node.files import Write
from ...node.host import Host
from ...node.inventory import locations
from ...node.journal import install
from ...node.pairs import write_pair
from ...pki.certificates import Certificate, chain_to, load_certificates
from ...pki.copies import summary, supersedes
from ...pki.envelope import seal
from ...pki.issue import lifetime_of
from ...pki.keys import load_key
from ...pki.requests import same_identity
from ...pki.workers import Worker
from ...records import Json
from .etcd_files import describe

log = logging.getLogger(__name__)

STEP = "etcd_copies"


@dataclass(frozen=True)
class Options(HostOptions):
    # On the first etcd host: the host whose certificates these are, and whether the inventory trusts that host with
    # nothing but its own credentials.
    owner: str = ""
    owner_is_worker: bool = True
    # The certificates to store, as PEM by name, and their keys, encrypted for this host.
    certificates: Mapping[str, str] = field(default_factory=dict)
    sealed: Mapping[str, str] = field(default_factory=dict)
    # On the owner: the certificates whose keys to encrypt, and the public key to encrypt them for.
    seal: Sequence[str] = ()
    public_key: str = ""


def run(options: Options) -> Json:
    """On the owner, encrypt the keys.

    On the first etcd host, store the copies, and name in `need_keys` the new keys.
    """
    host = options.host
    if options.seal:
        return {"changed": False, "sealed": _seal(host, options.seal, options.public_key)}
    return _receive(host, options)


def _seal(host: Host, names: Sequence[str], public_key: str) -> dict[str, str]:
    own = describe(host)["own"]
    return {
        name: seal(host.read(f"{host.etcd_cert_dir}/{name}-key.pem") or b"", public_key)
        for name in names
        if name in own
    }


def refresh(host: Host, renew_before: timedelta, now: datetime) -> list[Write]:
    """Return the writes that renew the due master copies.

    The timer calls this, so that Kubespray hands out no old ones.
    """
    ca_path = f"{host.etcd_cert_dir}/ca.pem"
    trusted, found = trusted_in(host, ca_path), describe(host)
    used = {os.path.realpath(location.path) for location in locations(host)}
    signing = rotation_signer(host, ["etcd-ca"], trusted)
    writes = []
    for path in (f"{host.etcd_cert_dir}/{name}.pem" for name in found["held"]):
        old = trusted_in(host, path)[0]
        if os.path.realpath(path) in used or old.not_after - now > renew_before:
            continue
        issuers = chain_to(old, [], trusted)
        signer = authority(host, ca_path, [signing] if signing else issuers[:1]) if issuers else None
        if signer and min(signer.ends, now + lifetime_of(old)) - max(old.not_after, now) > timedelta(days=1):
            log.debug("renewing the master copy %s, which expires on %s", path, old.not_after)
            writes += write_pair(host, path, [signer.sign(old, old.public_key, lifetime_of(old), now)], "", None)
    return writes


def _receive(host: Host, options: Options) -> dict[str, Any]:
    writes, need_keys = _decide(host, options)
    if writes and not options.check_mode:
        staleness.record(host, host.components.values())
        install(host.state, options.run_id, lambda: _decide(host, options)[0])
    public_key = keyring.public_key(host.state) if need_keys and not options.check_mode else ""
    return {
        "changed": bool(writes or need_keys),
        "need_keys": need_keys if public_key else [],
        "public_key": public_key,
    }


def _decide(host: Host, options: Options) -> tuple[list[Write], list[str]]:
    """Return the writes that update the master copies, and the names whose keys the owner must send first."""
    trusted = trusted_in(host, f"{host.etcd_cert_dir}/ca.pem")
    writes: list[Write] = []
    need_keys = []
    for name, pem in options.certificates.items():
        leaf, *rest = load_certificates(str(pem))
        issuers = chain_to(leaf, rest, trusted)
        if not issuers or name not in _names_for(host, options.owner, leaf, options.owner_is_worker):
            raise Day2Error(
                f"{name} is not {options.owner}'s certificate from this cluster's etcd CA, so it was not copied."
            )
        path = f"{host.etcd_cert_dir}/{name}.pem"
        held = trusted_in(host, path)
        if held and chain_to(held[0], held[1:], trusted) and not supersedes(summary(leaf), summary(held[0])):
            log.debug("keeping the master copy %s: the owner's certificate does not supersede it", path)
            continue
        if options.owner_is_worker and not leaf.valid_at(utc_now()):
            log.debug("not copying %s: the worker's certificate is not valid now", name)
            continue
        key = None
        if not _has_key(host, path, leaf):
            if name not in options.sealed:
                need_keys.append(name)
                continue
            key = load_key(keyring.open_envelope(host.state, str(options.sealed[name])))
            if not leaf.matches(key):
                raise Day2Error(f"The key that came for {name} is not its key, so it was not copied.")
        log.debug("replacing the master copy %s with serial %s", path, leaf.serial)
        writes += write_pair(host, path, [leaf, *(ca for ca in issuers if ca in rest)], key_beside(path), key)
    return writes, need_keys


def _names_for(host: Host, owner: str, leaf: Certificate, is_worker: bool) -> list[str]:
    """Return the file names under which `owner` may store this certificate.

    A master copy decides what a worker gets if it loses its certificate, so the copy must be in that worker's name.
    """
    if "/" in owner or owner.endswith("-key"):
        return []
    if is_worker:
        held = trusted_in(host, f"{host.etcd_cert_dir}/node-{owner}.pem")[:1]
        is_its_own = Worker([owner]).is_own_etcd_client(leaf) or any(same_identity(leaf, each) for each in held)
        return [f"node-{owner}"] if is_its_own else []
    return [f"{kind}-{owner}" for kind in ("member", "admin", "node")]


def _has_key(host: Host, path: str, certificate: Certificate) -> bool:
    try:
        return certificate.matches(load_key(host.read(key_beside(path)) or b""))
    except FormatError as error:
        log.debug("%s has no readable key beside it: %s", path, error)
        return False
