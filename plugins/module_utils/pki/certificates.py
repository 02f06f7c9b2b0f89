"""X.509 certificates, the same on every supported version of cryptography."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import logging
import re
import warnings
from datetime import datetime, timezone
from typing import Any, Callable, Iterable, Sequence

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, padding, rsa
from cryptography.hazmat.primitives.serialization import pkcs7
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID, SignatureAlgorithmOID

from ..config.durations import iso
from ..config.text import MAX_BYTES
from ..config.urls import ip_or_none
from ..errors import Day2Error, FormatError
from .keys import pin
from .pem import CERTIFICATE_LABELS, Block, blocks

log = logging.getLogger(__name__)

SERVER, CLIENT = "serverAuth", "clientAuth"
USAGES = {SERVER: ExtendedKeyUsageOID.SERVER_AUTH, CLIENT: ExtendedKeyUsageOID.CLIENT_AUTH}
# A kubelet's user name is NODE followed by its node's name, and its group is NODES.
NODE, NODES = "system:node:", "system:nodes"

POLICIES = x509.CertificatePolicies.oid
# The identifier of that extension in DER, and one of the same length that names nothing.
_POLICIES_DER, _UNASSIGNED_DER = bytes.fromhex("0603551d20"), bytes.fromhex("0603551d7f")
_UNASSIGNED = x509.ObjectIdentifier("2.5.29.127")

_KEY_TYPES = {
    rsa.RSAPublicKey: "RSA",
    ec.EllipticCurvePublicKey: "EC",
    ed25519.Ed25519PublicKey: "Ed25519",
    ed448.Ed448PublicKey: "Ed448",
}
_FIXED_KEY_SIZES = {"Ed25519": 256, "Ed448": 456}
# OpenSSL's names. Those of cryptography are private.
_SIGNATURES = {
    SignatureAlgorithmOID.RSA_WITH_MD5: "md5WithRSAEncryption",
    SignatureAlgorithmOID.RSA_WITH_SHA1: "sha1WithRSAEncryption",
    SignatureAlgorithmOID.RSA_WITH_SHA256: "sha256WithRSAEncryption",
    SignatureAlgorithmOID.RSA_WITH_SHA384: "sha384WithRSAEncryption",
    SignatureAlgorithmOID.RSA_WITH_SHA512: "sha512WithRSAEncryption",
    SignatureAlgorithmOID.RSASSA_PSS: "rsassaPss",
    SignatureAlgorithmOID.ECDSA_WITH_SHA1: "ecdsa-with-SHA1",
    SignatureAlgorithmOID.ECDSA_WITH_SHA256: "ecdsa-with-SHA256",
    SignatureAlgorithmOID.ECDSA_WITH_SHA384: "ecdsa-with-SHA384",
    SignatureAlgorithmOID.ECDSA_WITH_SHA512: "ecdsa-with-SHA512",
    SignatureAlgorithmOID.ED25519: "ED25519",
    SignatureAlgorithmOID.ED448: "ED448",
}


def extensions_in(der: bytes, load: Callable[[bytes], Any]) -> list[Any]:
    """Return the extensions of a certificate or a request, with its policies left unparsed.

    A policy's notice may hold text that Go and OpenSSL accept, and cryptography does not.
    """
    found = load(der.replace(_POLICIES_DER, _UNASSIGNED_DER)).extensions
    return [
        x509.Extension(POLICIES, each.critical, x509.UnrecognizedExtension(POLICIES, each.value.value))
        if each.oid == _UNASSIGNED
        else each
        for each in found
    ]


class Identity:
    """What a certificate or a request says about its owner."""

    def __init__(self, name: x509.Name, extensions: Iterable[Any]) -> None:
        self.name = name
        self.extensions = list(extensions)
        self.subject = name.rfc4514_string()
        self.common_name = "".join(str(each.value) for each in name.get_attributes_for_oid(NameOID.COMMON_NAME)[-1:])
        self.groups = [str(each.value) for each in name.get_attributes_for_oid(NameOID.ORGANIZATION_NAME)]
        names = self.extension(x509.SubjectAlternativeName) or []
        self.sans = [_san_text(each) for each in names]
        # An address that is listed as a DNS name does not count as that address.
        self.typed_sans = {(type(each), _san_text(each).lower()) for each in names}
        self.is_ca = bool(getattr(self.extension(x509.BasicConstraints), "ca", False))
        listed = self.extension(x509.ExtendedKeyUsage)
        anything = listed is None or ExtendedKeyUsageOID.ANY_EXTENDED_KEY_USAGE in listed
        self.usages = [usage for usage, oid in USAGES.items() if anything or oid in listed]

    def extension(self, kind: type) -> Any:
        return next((each.value for each in self.extensions if isinstance(each.value, kind)), None)

    def lacks(self, wanted: Iterable[str]) -> list[str]:
        """List the wanted SANs that this identity does not have."""
        return [
            name
            for name in dict.fromkeys(map(san, wanted))
            if (x509.IPAddress if ip_or_none(name) else x509.DNSName, name) not in self.typed_sans
        ]

    def covers(self, host: str) -> bool:
        """Return whether a SAN matches the host, exactly or by a wildcard."""
        wildcard = "*." + host.lower().partition(".")[2]
        return not self.lacks([host]) or (not ip_or_none(host) and (x509.DNSName, wildcard) in self.typed_sans)


class Certificate(Identity):
    """A parsed certificate. `pin` is the SHA-256 of its public key, and `fingerprint` that of the whole."""

    def __init__(self, der: bytes) -> None:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                self.x509: Any = x509.load_der_x509_certificate(der)
                super().__init__(self.x509.subject, extensions_in(der, x509.load_der_x509_certificate))
                self.issuer: str = self.x509.issuer.rfc4514_string()
                self.serial = f"{self.x509.serial_number:X}"
                self.not_before = self._moment("not_valid_before")
                self.not_after = self._moment("not_valid_after")
                self.public_key: Any = self.x509.public_key()
                self.pin = pin(self.public_key)
        except Exception:  # cryptography's parsers raise many unrelated types
            raise FormatError("a certificate in it is damaged") from None
        self.der = der
        self.fingerprint = hashlib.sha256(der).hexdigest()
        # A cache, by the CA key's pin. A run asks about the same few pairs hundreds of times.
        self._signed_with: dict[str, bool] = {}

    @classmethod
    def of(cls, built: x509.Certificate) -> Certificate:
        return cls(built.public_bytes(serialization.Encoding.DER))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Certificate) and self.der == other.der

    def __hash__(self) -> int:
        return hash(self.der)

    @property
    def pem(self) -> bytes:
        return Block("CERTIFICATE", self.der).pem

    def valid_at(self, now: datetime) -> bool:
        return self.not_before <= now < self.not_after

    def matches(self, key: Any) -> bool:
        return self.pin == pin(key.public_key())

    def issued_by(self, ca: Certificate) -> bool:
        if self.issuer != ca.subject:
            return False
        if ca.pin not in self._signed_with:
            self._signed_with[ca.pin] = self._is_signed_with(ca.public_key)
        return self._signed_with[ca.pin]

    def _is_signed_with(self, key: Any) -> bool:
        try:
            for scheme in self._schemes(key):
                with contextlib.suppress(InvalidSignature):  # another scheme may fit
                    key.verify(self.x509.signature, self.x509.tbs_certificate_bytes, *scheme)
                    return True
        except (UnsupportedAlgorithm, AttributeError, TypeError, ValueError) as error:
            log.debug("the signature of %s cannot be checked, and counts as wrong: %s", self.subject, error)
        return False

    def may_sign(self, cas_below: int = 0) -> bool:
        """Return whether Go accepts this certificate as an issuer, with `cas_below` CAs between it and the leaf."""
        usage = self.extension(x509.KeyUsage)
        limit = getattr(self.extension(x509.BasicConstraints), "path_length", None)
        # Version 1 has no extensions, and old roots are made so.
        is_ca = self.is_ca or (self.x509.version == x509.Version.v1 and self.issuer == self.subject)
        return is_ca and (not usage or usage.key_cert_sign) and (limit is None or cas_below <= limit)

    def fields(self, now: datetime) -> dict[str, Any]:
        key_type = next((name for kind, name in _KEY_TYPES.items() if isinstance(self.public_key, kind)), "other")
        signature = self.x509.signature_algorithm_oid
        return {
            "subject": self.subject,
            "issuer": self.issuer,
            "sans": self.sans,
            "usages": [] if self.is_ca else self.usages,
            "serial": self.serial,
            "is_ca": self.is_ca,
            "not_before": iso(self.not_before),
            "not_after": iso(self.not_after),
            "days_left": (self.not_after - now).days,
            "key_type": key_type,
            "key_size": getattr(self.public_key, "key_size", _FIXED_KEY_SIZES.get(key_type)),
            "signature_algorithm": _SIGNATURES.get(signature, signature.dotted_string),
            "fingerprint_sha256": self.fingerprint,
        }

    def _schemes(self, key: Any) -> list[tuple[Any, ...]]:
        if self.x509.signature_algorithm_oid == SignatureAlgorithmOID.RSASSA_PSS:
            # Older versions of cryptography do not read the parameters. These are the three that Go accepts.
            digests = (hashes.SHA256(), hashes.SHA384(), hashes.SHA512())
            return [(padding.PSS(padding.MGF1(digest), digest.digest_size), digest) for digest in digests]
        if isinstance(key, rsa.RSAPublicKey):
            return [(padding.PKCS1v15(), self.x509.signature_hash_algorithm)]
        return [(ec.ECDSA(self.x509.signature_hash_algorithm),) if isinstance(key, ec.EllipticCurvePublicKey) else ()]

    def _moment(self, name: str) -> datetime:
        return getattr(self.x509, name + "_utc", None) or getattr(self.x509, name).replace(tzinfo=timezone.utc)


def load_certificates(data: bytes | str) -> list[Certificate]:
    """Return every certificate in PEM, DER or PKCS #7 data, each once."""
    if isinstance(data, bytes) and data[:2] in (b"\x30\x80", b"\x30\x81", b"\x30\x82", b"\x30\x83"):
        binary = [data] if len(data) <= MAX_BYTES else []
    else:
        binary = [block.der for block in blocks(data) if block.label in CERTIFICATE_LABELS]
    found = [each for der in binary for each in _unpack(der)]
    if not found:
        raise FormatError("it holds no certificate" if data.strip() else "it is empty")
    return list(dict.fromkeys(found))


def certificates_in(data: bytes | str | None) -> list[Certificate]:
    """Return the certificates in data that is only compared. Data that cannot be read gives an empty list."""
    try:
        return load_certificates(data or b"")
    except FormatError as error:
        # Callers also pass keys and other files, which are not meant to hold one.
        if data and b"CERTIFICATE" in (data.encode() if isinstance(data, str) else data):
            log.debug("a damaged certificate is ignored: %s", error)
        return []


def leaf_first(found: Sequence[Certificate]) -> list[Certificate]:
    leaves = [
        each for each in found if not each.is_ca and not any(other.issued_by(each) for other in found if other != each)
    ]
    if len(leaves) > 1:
        raise FormatError(f"it holds {len(leaves)} end certificates, so it is not clear which is meant")
    return [*leaves, *(each for each in found if each not in leaves)]


def bundle(found: Iterable[Certificate]) -> bytes:
    return b"".join(each.pem for each in found)


def chain_to(
    leaf: Certificate, extra: Sequence[Certificate], trusted: Sequence[Certificate]
) -> list[Certificate] | None:
    """Return the issuers from the leaf's own up to a trusted one, or None. Of equal issuers, the last to expire."""
    if leaf in trusted:
        return []
    chain = [leaf]
    while len(chain) < 10:
        candidates = (ca for ca in (*trusted, *extra) if ca not in chain and ca.may_sign(len(chain) - 1))
        issuers = [ca for ca in candidates if chain[-1].issued_by(ca)]
        if not issuers:
            break
        chain.append(max(issuers, key=lambda ca: (ca in trusted, ca.not_after)))
        if chain[-1] in trusted:
            return chain[1:]
    return None


def san(name: object) -> str:
    """Validate a DNS name or an address, and return it in the form that a certificate holds."""
    text = "" if name is None or isinstance(name, bool) else str(name)
    text = re.sub(r"^(?:dns|ip(?: address)?): *", "", text.strip().lower()).strip("[]")
    address = ip_or_none(text)
    if address and "%" not in text:
        return str(address)
    try:
        text = text.rstrip(".").encode("idna").decode()
    except UnicodeError:
        text = ""
    if not re.fullmatch(r"(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*", text) or re.fullmatch("[0-9.]+", text):
        raise Day2Error(f"{name!r} cannot be a SAN. Give a DNS name or an IP address, without scheme or port.")
    return text


def _san_text(name: Any) -> str:
    return name.value.hex() if isinstance(name.value, bytes) else str(name.value)


@functools.lru_cache(maxsize=64)
def _unpack(der: bytes) -> list[Certificate]:
    # OpenSSL's TRUSTED CERTIFICATE has more data after the certificate.
    if der[:2] == b"\x30\x82":
        der = der[: 4 + int.from_bytes(der[2:4], "big")]
    first_tag = der[2 + (der[1] & 0x7F if der[1:2] > b"\x80" else 0) :][:1]
    if first_tag == b"\x02":
        raise FormatError("it is a PKCS #12 archive or a binary key. Export the certificate as PEM")
    if first_tag != b"\x06":
        return [Certificate(der)]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about BER
            return [Certificate.of(each) for each in pkcs7.load_der_pkcs7_certificates(der)]
    except Exception:  # as for a certificate
        raise FormatError(
            "its PKCS #7 data is damaged, or in an encoding that cryptography does not read. Convert it with"
            " `openssl pkcs7 -print_certs`"
        ) from None
