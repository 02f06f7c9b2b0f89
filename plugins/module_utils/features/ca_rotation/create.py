"""Create the new CA, or read the one that the user gives, on one host that holds the present CA's key."""

from __future__ import annotations

import logging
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

log = logging.getLogger(__name__)


def create(host: Host, options: Options) -> Json:
    """Return the new CA, and its key encrypted for each receiver. A CA that an interrupted run made is used again."""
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
    # The lock makes two runs at once arrive at the same CA.
    with host.state.locked(600):
        chain = trusted_in(host, cert_path)
        if not chain or (options.cert_path and not options.under_way):
            chain, key = _given_ca(host, options, old, now) if options.cert_path else _generated_ca(old, options, now)
            log.debug("the new CA for %s is %s, %s", family, chain[0].subject, chain[0].pin)
            if key:
                host.state.put(Write(key_path, key_pem(key)))
            host.state.put(Write(cert_path, bundle(chain)))
        secret = host.read(key_path)
    sealed = {name: seal(secret, offer["public_key"]) for name, offer in options.receivers.items()} if secret else {}
    return {"changed": False, "new": bundle(chain).decode(), "sealed": sealed}


def extend(host: Host, options: Options) -> Json:
    """Return the CA with the same key and subject but new dates, so that all it has signed stays valid."""
    old, now = present_ca(family_statuses(host, options.family)), utc_now()
    ca = old.chain[0]
    if options.cert_path:
        chain = _read(host, options.cert_path, load_certificates)
        if (chain[0].pin, chain[0].subject) != (ca.pin, ca.subject) or not chain[0].is_ca or not chain[0].valid_at(now):
            raise Day2Error(
                f"{options.cert_path} is not a valid CA with the key and subject of {old.location.path}. Nothing was"
                " changed."
            )
        return {"changed": False, "new": bundle(chain).decode()}
    if not old.key or not ca.issued_by(ca):
        raise Day2Error(
            f"{old.location.path} is signed by another CA, or has no key here. Have its issuer extend it, and give"
            " that as day2_new_ca_cert."
        )
    lifetime = _lifetime(ca, options)
    is_worth_it = now + lifetime - ca.not_after > min(timedelta(days=30), lifetime / 10)
    log.debug("%s expires on %s; extending it: %s", old.location.path, ca.not_after, is_worth_it)
    return {"changed": False, "new": (issue.self_sign(ca, old.key, lifetime, now) if is_worth_it else ca).pem.decode()}


def _generated_ca(old: CertificateStatus, options: Options, now: datetime) -> tuple[list[Certificate], Any]:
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


def _given_ca(host: Host, options: Options, old: CertificateStatus, now: datetime) -> tuple[list[Certificate], Any]:
    path, chain = options.cert_path, _read(host, options.cert_path, load_certificates)
    key = _read(host, options.key_path, load_key) if options.key_path else None
    problems = (
        (not chain[0].is_ca, "it is not a CA"),
        (not chain[0].valid_at(now), "it is not valid now"),
        (chain[0].pin == old.chain[0].pin, "it has the present CA's key; use day2_ca_stage=extend"),
        (key and not chain[0].matches(key), f"{options.key_path} is not its key"),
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
