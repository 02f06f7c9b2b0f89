"""Make certificates."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Iterable, Sequence

from cryptography import x509
from cryptography.x509.oid import ExtensionOID, NameOID

from ..config.urls import ip_or_none
from .certificates import USAGES, Certificate, Identity
from .keys import hash_for

# Hosts' clocks differ a little, and a certificate from the future is refused.
BACKDATE = timedelta(minutes=5)
YEAR = timedelta(days=365)
_OF_THE_ISSUER = (ExtensionOID.AUTHORITY_KEY_IDENTIFIER, ExtensionOID.PRECERT_SIGNED_CERTIFICATE_TIMESTAMPS)


@dataclass
class Authority:
    certificate: Certificate
    key: Any
    # When the CA, or one above it, expires.
    ends: datetime

    def sign(self, identity: Identity, public_key: Any, lifetime: timedelta, now: datetime) -> Certificate:
        builder = _builder(identity, public_key, now, min(now + lifetime, self.ends)).issuer_name(self.certificate.name)
        key_id = self.certificate.extension(x509.SubjectKeyIdentifier)
        if key_id:
            builder = builder.add_extension(x509.AuthorityKeyIdentifier(key_id.digest, None, None), False)
        return Certificate.of(builder.sign(self.key, hash_for(self.key)))


def self_sign(identity: Identity, key: Any, lifetime: timedelta, now: datetime) -> Certificate:
    builder = _builder(
        identity,
        key.public_key(),
        now,
        now + lifetime,
        keep_key_id=isinstance(identity, Certificate) and identity.matches(key),
    )
    return Certificate.of(builder.issuer_name(identity.name).sign(key, hash_for(key)))


def lifetime_of(certificate: Certificate) -> timedelta:
    """The lifetime that was asked for, without the issuer's backdating, so that renewals do not drift."""
    length = certificate.not_after - certificate.not_before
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
    """The identity with these SANs and usages as well as its own."""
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


def own_extensions(identity: Identity) -> list[Any]:
    return [each for each in identity.extensions if each.oid not in _OF_THE_ISSUER]


def _builder(identity: Identity, public_key: Any, now: datetime, end: datetime, keep_key_id: bool = False) -> Any:
    builder = (
        x509.CertificateBuilder()
        .subject_name(identity.name)
        .public_key(public_key)
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - BACKDATE)
        .not_valid_after(end)
    )
    for each in own_extensions(identity):
        fresh = isinstance(each.value, x509.SubjectKeyIdentifier) and not keep_key_id
        builder = builder.add_extension(
            x509.SubjectKeyIdentifier.from_public_key(public_key) if fresh else each.value, each.critical
        )
    return builder


def _name(common_name: str, groups: Sequence[str]) -> x509.Name:
    parts = [(NameOID.ORGANIZATION_NAME, group) for group in groups] + [(NameOID.COMMON_NAME, common_name)]
    return x509.Name([x509.NameAttribute(oid, value) for oid, value in parts])


def _extension(value: Any, critical: bool) -> Any:
    return x509.Extension(value.oid, critical, value)


def _key_usage(signs_certificates: bool) -> x509.KeyUsage:
    return x509.KeyUsage(True, False, True, False, False, signs_certificates, False, False, False)
