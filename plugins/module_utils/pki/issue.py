"""Make certificates."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Iterable, Sequence

from cryptography import x509
from cryptography.x509.oid import ExtensionOID, NameOID

from ..config.urls import ip_or_none
from ..errors import Day2Error
from .certificates import USAGES, Certificate, Identity
from .constraints import outside
from .keys import hash_for, pin

# Hosts' clocks differ a little, and a certificate from the future is refused.
BACKDATE = timedelta(minutes=5)
YEAR = timedelta(days=365)
_OF_THE_ISSUER = (ExtensionOID.AUTHORITY_KEY_IDENTIFIER, ExtensionOID.PRECERT_SIGNED_CERTIFICATE_TIMESTAMPS)


@dataclass
class Authority:
    """A CA that can sign: its certificate, its key, and the CAs above it."""

    certificate: Certificate
    key: Any
    # When the CA, or one above it, expires.
    ends: datetime
    above: Sequence[Certificate] = ()

    def sign(self, identity: Identity, public_key: Any, lifetime: timedelta, now: datetime) -> Certificate:
        if not self.certificate.matches(self.key):
            raise Day2Error(f"The key does not belong to the CA {self.certificate.subject}. Restore the right key.")
        if self.ends <= now:
            raise Day2Error(f"The CA {self.certificate.subject} expired on {self.ends:%Y-%m-%d}. Replace it first.")
        forbidden = outside(identity, [self.certificate, *self.above])
        if forbidden:
            raise Day2Error(f"No client would accept {identity.subject}: {forbidden}. Do without that SAN")
        builder = _builder(identity, public_key, now, min(now + lifetime, self.ends)).issuer_name(self.certificate.name)
        key_id = self.certificate.extension(x509.SubjectKeyIdentifier)
        if key_id:
            builder = builder.add_extension(x509.AuthorityKeyIdentifier(key_id.digest, None, None), False)
        return Certificate.of(signed(builder, self.key))


def self_sign(identity: Identity, key: Any, lifetime: timedelta, now: datetime) -> Certificate:
    builder = _builder(identity, key.public_key(), now, now + lifetime)
    return Certificate.of(signed(builder.issuer_name(identity.name), key))


def signed(builder: Any, key: Any) -> Any:
    try:
        return builder.sign(key, hash_for(key))
    except (NotImplementedError, TypeError, ValueError) as error:
        raise Day2Error(f"This host's cryptography library cannot sign that ({error}). Upgrade it.") from None


def lifetime_of(certificate: Certificate, issuer: Certificate | None = None) -> timedelta:
    """Return the lifetime that was asked for, without the issuer's backdating, so that renewals do not drift."""
    length = certificate.not_after - certificate.not_before
    if length <= BACKDATE:  # nobody asked for that: its dates are wrong
        return YEAR
    # Older releases of kubeadm issue for a year, but date the start back to the CA's own.
    if issuer and issuer.not_before == certificate.not_before and length % timedelta(days=1) > BACKDATE:
        length = min(length, YEAR)
    if length >= timedelta(days=1):
        return timedelta(hours=length // timedelta(hours=1))
    return max(length - BACKDATE, BACKDATE)


def leaf_identity(common_name: str, groups: Sequence[str], sans: Iterable[str], usages: Iterable[str]) -> Identity:
    extensions = [
        _extension(_key_usage(signs_certificates=False), True),
        _extension(x509.ExtendedKeyUsage([USAGES[usage] for usage in usages]), False),
        _extension(x509.BasicConstraints(False, None), True),
    ]
    return amended(Identity(_name(common_name, groups), extensions), sans)


def ca_identity(common_name: str) -> Identity:
    extensions = [
        _extension(_key_usage(signs_certificates=True), True),
        _extension(x509.BasicConstraints(True, None), True),
        _extension(x509.SubjectKeyIdentifier(b"replaced when signed"), False),
    ]
    return Identity(_name(common_name, []), extensions)


def renamed(identity: Identity, common_name: str) -> Identity:
    return Identity(_name(common_name, identity.groups), identity.extensions)


def amended(identity: Identity, sans: Iterable[str] = (), usages: Iterable[str] = ()) -> Identity:
    """Return the identity with these SANs and usages added."""
    extensions = {each.oid: each for each in identity.extensions}

    def extend(kind: Any, members: list[Any]) -> None:
        if members:
            critical = kind.oid in extensions and extensions[kind.oid].critical
            extensions[kind.oid] = _extension(kind([*(identity.extension(kind) or []), *members]), critical)

    addresses = {name: ip_or_none(name) for name in identity.lacks(sans)}
    extend(
        x509.SubjectAlternativeName,
        [x509.IPAddress(ip) if ip else x509.DNSName(name) for name, ip in addresses.items()],
    )
    extend(x509.ExtendedKeyUsage, [USAGES[usage] for usage in usages if usage not in identity.usages])
    return Identity(identity.name, extensions.values())


def own_extensions(identity: Identity, public_key: Any = None) -> list[Any]:
    """Return the extensions to copy into a new certificate. With a new public key, the key id is that key's."""
    found = {each.oid: each for each in identity.extensions if each.oid not in _OF_THE_ISSUER}
    kept = public_key is None or (isinstance(identity, Certificate) and identity.pin == pin(public_key))
    if x509.SubjectKeyIdentifier.oid in found and not kept:
        found[x509.SubjectKeyIdentifier.oid] = _extension(x509.SubjectKeyIdentifier.from_public_key(public_key), False)
    return list(found.values())


def _builder(identity: Identity, public_key: Any, now: datetime, end: datetime) -> Any:
    builder = (
        x509.CertificateBuilder()
        .subject_name(identity.name)
        .public_key(public_key)
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - BACKDATE)
        .not_valid_after(end)
    )
    for each in own_extensions(identity, public_key):
        builder = builder.add_extension(each.value, each.critical)
    return builder


def _name(common_name: str, groups: Sequence[str]) -> x509.Name:
    parts = [(NameOID.ORGANIZATION_NAME, group) for group in groups] + [(NameOID.COMMON_NAME, common_name)]
    return x509.Name([_attribute(oid, value) for oid, value in parts])


def _attribute(oid: Any, value: str) -> Any:
    try:
        return x509.NameAttribute(oid, value)
    except ValueError:
        # Newer versions hold a CN to 64 bytes. Kubernetes does not, and system:node:NAME is often longer.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return x509.NameAttribute(oid, value, _validate=False)


def _extension(value: Any, critical: bool) -> Any:
    return x509.Extension(value.oid, critical, value)


def _key_usage(signs_certificates: bool) -> x509.KeyUsage:
    return x509.KeyUsage(True, False, True, False, False, signs_certificates, False, False, False)
