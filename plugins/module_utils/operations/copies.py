"""Kubespray's master copies. It overwrites each host's etcd certificates with those on the first etcd host."""

from __future__ import annotations

import contextlib
import os
from typing import Any

from ..errors import Day2Error, FormatError
from ..node import keyring, staleness
from ..node.files import Write
from ..node.host import Host
from ..node.inventory import KUBESPRAY_NAME, key_beside
from ..node.journal import install
from ..node.pairs import write_pair
from ..pki.certificates import Certificate, bundle, chain_to, load_certificates
from ..pki.copies import summary, supersedes
from ..pki.envelope import seal
from ..pki.keys import load_key
from .authorities import trusted_in


def describe(host: Host) -> dict[str, Any]:
    """This host's own certificates, and a summary of all that it holds."""
    own, held = {}, {}
    for path in host.listing(host.etcd_cert_dir) if host.live else ():
        name, extension = os.path.splitext(os.path.basename(path))
        parts = KUBESPRAY_NAME.fullmatch(name) if extension == ".pem" and not name.endswith("-key") else None
        chain = trusted_in(host, path) if parts and not os.path.islink(path) else []
        if parts and chain:
            held[name] = summary(chain[0])
            if parts[2] == host.name:
                own[name] = {**held[name], "pem": bundle(chain).decode()}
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
        held = trusted_in(host, path)
        if held and chain_to(held[0], held[1:], trusted) and not supersedes(summary(chain[0]), summary(held[0])):
            continue
        key = None
        if not _has_key(host, path, chain[0]):
            if name not in options["sealed"]:
                need_keys.append(name)
                continue
            key = keyring.open_envelope(host.state, options["sealed"][name])
            if not chain[0].matches(load_key(key)):
                raise Day2Error(f"The key that came for {name} is not its key, so it was not copied.")
        writes += write_pair(host, path, chain, key_beside(path), key and load_key(key))
    if writes and not check_mode:
        staleness.record(host, host.components.values())
        install(host.state, options["run_id"], writes)
    address = keyring.address(host.state) if need_keys and not check_mode else ""
    return {"changed": bool(writes or need_keys), "need_keys": need_keys if address else [], "address": address}


def _has_key(host: Host, path: str, certificate: Certificate) -> bool:
    with contextlib.suppress(FormatError):
        return certificate.matches(load_key(host.read(key_beside(path)) or b""))
    return False
