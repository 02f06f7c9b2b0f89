"""Make the next CA, or take the user's, on one host that holds the present one's key."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from typing import Any

from ...config.durations import duration, utc_now
from ...errors import Day2Error, FormatError
from ...node.authorities import rotation_key_path, trusted_in
from ...node.certificate_status import CertificateStatus
from ...node.files import Write
from ...node.host import Host
from ...pki import issue
from ...pki.certificates import Certificate, bundle, load_certificates
from ...pki.envelope import seal
from ...pki.keys import key_pem, load_key, new_key_like
from ...pki.requests import proves
from ...records import Json
from .observe import family_statuses, present_ca
from .options import Options


def create(host: Host, options: Options) -> Json:
    """A CA made for an interrupted run is used again. Its key leaves only encrypted, once for each receiver."""
    family, now = options.family, utc_now()
    old = present_ca(family_statuses(host, family))
    for name, offer in options.receivers.items():
        if not proves(offer["proof"], old.chain[0], offer["public_key"], options.challenge):
            raise Day2Error(
                f"{name} does not prove that it holds the key of {old.location.path} on {host.name}, so it cannot"
                f" have the new one. Nothing was changed. Restore the cluster's CA on {name}."
            )
    key_path = rotation_key_path(host, family, "new")
    cert_path = key_path.replace(".key", ".crt")
    # Two runs at once must come to the same CA.
    with host.state.locked(600):
        chain = trusted_in(host, cert_path)
        if not chain or (options.cert_file and not options.under_way):
            chain, key = _users(host, options, old, now) if options.cert_file else _new(old, options, now)
            if key:
                host.state.put(Write(key_path, key_pem(key)))
            host.state.put(Write(cert_path, bundle(chain)))
        secret = host.read(key_path)
    sealed = {name: seal(secret, offer["public_key"]) for name, offer in options.receivers.items()} if secret else {}
    return {"changed": False, "new": bundle(chain).decode(), "sealed": sealed}


def extend(host: Host, options: Options) -> Json:
    """The same key and subject with new dates, so that every leaf stays valid."""
    old, now = present_ca(family_statuses(host, options.family)), utc_now()
    ca = old.chain[0]
    if options.cert_file:
        chain = _read(host, options.cert_file, load_certificates)
        if (chain[0].pin, chain[0].subject) != (ca.pin, ca.subject) or not chain[0].is_ca or not chain[0].valid_at(now):
            raise Day2Error(
                f"{options.cert_file} is not a valid CA with the key and subject of {old.location.path}. Nothing was"
                " changed."
            )
        return {"changed": False, "new": bundle(chain).decode()}
    if not old.key or not ca.issued_by(ca):
        raise Day2Error(
            f"{old.location.path} is signed by another CA, or has no key here. Have its issuer extend it, and give"
            " that as day2_new_ca_cert."
        )
    lifetime = _lifetime(ca, options)
    gains = now + lifetime - ca.not_after > min(timedelta(days=30), lifetime / 10)
    return {"changed": False, "new": (issue.self_sign(ca, old.key, lifetime, now) if gains else ca).pem.decode()}


def _new(old: CertificateStatus, options: Options, now: datetime) -> tuple[list[Certificate], Any]:
    if not old.key:
        raise Day2Error(
            f"No host has the key of {old.location.path}, so its successor must come from outside too. Give it as"
            " day2_new_ca_cert."
        )
    # Some clients pick an issuer by its name alone, so the two CAs must not share one.
    name = re.sub(r"-[0-9]{14}$", "", old.chain[0].common_name)[:48]
    key = new_key_like(old.chain[0].public_key)
    return [
        issue.self_sign(issue.ca_identity(f"{name}-{now:%Y%m%d%H%M%S}"), key, _lifetime(old.chain[0], options), now)
    ], key


def _users(host: Host, options: Options, old: CertificateStatus, now: datetime) -> tuple[list[Certificate], Any]:
    path, chain = options.cert_file, _read(host, options.cert_file, load_certificates)
    key = _read(host, options.key_file, load_key) if options.key_file else None
    problems = (
        (not chain[0].is_ca, "it is not a CA"),
        (not chain[0].valid_at(now), "it is not valid now"),
        (chain[0].pin == old.chain[0].pin, "it has the present CA's key; use day2_ca_stage=extend"),
        (key and not chain[0].matches(key), f"{options.key_file} is not its key"),
        (old.key and not key, "the cluster signs certificates itself, so day2_new_ca_key is needed too"),
    )
    for found, problem in problems:
        if found:
            raise Day2Error(f"{path} cannot be the new CA: {problem}. Nothing was changed.")
    return chain, key


def _lifetime(ca: Certificate, options: Options) -> timedelta:
    return duration(options.validity, "day2_ca_validity") if options.validity else issue.lifetime_of(ca)


def _read(host: Host, path: str, parse: Any) -> Any:
    try:
        if not host.exists(path):
            raise FormatError("it does not exist")
        return parse(host.read(path))
    except FormatError as error:
        raise Day2Error(
            f"{path} on {host.name} cannot be read: {error}. Nothing was changed. Put it on that host."
        ) from None
