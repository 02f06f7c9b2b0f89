"""Kubespray's master copies. It overwrites each host's etcd certificates with those on the first etcd host."""

from __future__ import annotations

import contextlib
import glob
import os
from typing import Any

from ..config.durations import utc_now
from ..errors import Day2Error, FormatError
from ..node import keyring, staleness
from ..node.files import Write, write_to
from ..node.host import Host
from ..node.inventory import KUBESPRAY_NAME, key_beside
from ..node.journal import DONE, Journal
from ..pki.certificates import Certificate, bundle, chain_to, load_certificates
from ..pki.envelope import seal
from ..pki.keys import load_key
from .authorities import trusted_in


def describe(host: Host) -> dict[str, Any]:
    """This host's own certificates; and on a host with the CA's key, the fingerprints of its copies of others'."""
    own, held = {}, {}
    for path in glob.glob(f"{glob.escape(host.etcd_cert_dir)}/*.pem") if host.live else ():
        name = os.path.basename(path)[: -len(".pem")]
        parts = KUBESPRAY_NAME.fullmatch(name)
        chain = trusted_in(host, path) if parts and not os.path.islink(path) else []
        if parts and chain:
            held[name] = chain[0].fingerprint
            if parts[2] == host.name:
                own[name] = {"pem": bundle(chain).decode(), "fingerprint": chain[0].fingerprint}
    return {"own": own, "held": held}


def run(options: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    host = Host.from_options(options)
    if options.get("seal"):
        return {"changed": False, "sealed": _seal(host, options["seal"], options["address"])}
    return _receive(host, options, check_mode)


def _seal(host: Host, names: list[str], address: str) -> dict[str, str]:
    own = describe(host)["own"]
    return {
        name: seal(host.read(f"{host.etcd_cert_dir}/{name}-key.pem") or b"", address) for name in names if name in own
    }


def _receive(host: Host, options: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    trusted = trusted_in(host, f"{host.etcd_cert_dir}/ca.pem")
    writes: list[Write] = []
    need_keys = []
    for name, pem in options["certificates"].items():
        parts, chain = KUBESPRAY_NAME.fullmatch(name), load_certificates(pem)
        if (
            not parts
            or "/" in name
            or name.endswith("-key")
            or parts[2] != options["owner"]
            or chain_to(chain[0], chain[1:], trusted) is None
        ):
            raise Day2Error(
                f"{name} is not {options['owner']}'s certificate from this cluster's etcd CA, so it was not copied."
            )
        path = f"{host.etcd_cert_dir}/{name}.pem"
        if not _supersedes(chain[0], trusted_in(host, path), trusted):
            continue
        if not _has_key(host, path, chain[0]):
            if name not in options["sealed"]:
                need_keys.append(name)
                continue
            key = keyring.open_envelope(host.state, options["sealed"][name])
            if not chain[0].matches(load_key(key)):
                raise Day2Error(f"The key that came for {name} is not its key, so it was not copied.")
            writes.append(write_to(key_beside(path), key))
        writes.append(write_to(path, bundle(chain), 0o644))
    if writes and not check_mode:
        with host.state.locked(600):
            staleness.record(host, host.components.values())
            journal = Journal(host.state, options["run_id"])
            journal.apply(writes)
            journal.close(DONE)
    address = keyring.address(host.state) if need_keys and not check_mode else ""
    return {"changed": bool(writes or need_keys), "need_keys": need_keys if address else [], "address": address}


def _supersedes(offered: Certificate, held: list[Certificate], trusted: list[Certificate]) -> bool:
    """A newer master copy is one that Kubespray has yet to hand out."""
    if not held or not held[0].valid_at(utc_now()) or chain_to(held[0], held[1:], trusted) is None:
        return True
    return offered != held[0] and (offered.not_before >= held[0].not_before or offered.pin == held[0].pin)


def _has_key(host: Host, path: str, certificate: Certificate) -> bool:
    with contextlib.suppress(FormatError):
        return certificate.matches(load_key(host.read(key_beside(path)) or b""))
    return False
