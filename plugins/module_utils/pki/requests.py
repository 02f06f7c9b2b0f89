"""Certificate requests: making them, deciding on them, and checking the answer."""

from __future__ import annotations

import hashlib
import logging
import warnings
from datetime import datetime
from typing import Any, Sequence

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.x509.oid import SignatureAlgorithmOID

from ..errors import FormatError
from .certificates import CLIENT, POLICIES, Certificate, Identity, chain_to, extensions_in
from .constraints import outside
from .issue import leaf_identity, own_extensions, signed
from .keys import pin
from .pem import Block, blocks

log = logging.getLogger(__name__)

_SHA1 = (SignatureAlgorithmOID.RSA_WITH_SHA1, SignatureAlgorithmOID.ECDSA_WITH_SHA1)


class Request(Identity):
    """A parsed certificate request whose signature has been verified."""

    def __init__(self, data: bytes | str) -> None:
        found = [block for block in blocks(data) if block.label.endswith("CERTIFICATE REQUEST")]
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                csr = x509.load_der_x509_csr(found[0].der)
                super().__init__(csr.subject, extensions_in(found[0].der, x509.load_der_x509_csr))
            self.public_key = csr.public_key()
            self.pin = pin(self.public_key)
            self.pem = Block("CERTIFICATE REQUEST", found[0].der).pem
            self.digest = hashlib.sha256(found[0].der).hexdigest()
            genuine = csr.is_signature_valid
        except Exception:  # cryptography's parsers raise many unrelated types
            raise FormatError("it is not a certificate request in PEM form") from None
        if not genuine:
            raise FormatError("it is not signed by its own key")


def make_request(identity: Identity, key: Any) -> str:
    builder = x509.CertificateSigningRequestBuilder().subject_name(identity.name)
    for each in own_extensions(identity, key.public_key()):
        builder = builder.add_extension(each.value, each.critical)
    return signed(builder, key).public_bytes(serialization.Encoding.PEM).decode()


def same_identity(one: Identity, other: Identity) -> bool:
    return (one.subject, one.typed_sans, one.usages) == (other.subject, other.typed_sans, other.usages)


def make_proof(key: Any, about: str, challenge: str) -> str:
    """Return a proof of holding a key: a request that is signed with the key.

    Its common name is a digest of `about` and the run's `challenge`, so it cannot be used for anything else.
    """
    return make_request(leaf_identity(_statement(about, challenge), [], [], [CLIENT]), key)


def proves(proof: object, certificate: Certificate, about: str, challenge: str) -> bool:
    """Return whether `proof` comes from `make_proof` with the certificate's key and the same statement."""
    try:
        found = Request(proof if isinstance(proof, str) else "")
    except FormatError as error:
        log.debug("the proof of holding the key of %s is not accepted: %s", certificate.subject, error)
        return False
    return found.pin == certificate.pin and found.common_name == _statement(about, challenge)


def _statement(about: str, challenge: str) -> str:
    return hashlib.sha256(f"day2.kubeadm proof\n{about}\n{challenge}".encode()).hexdigest()


def answer_refusal_reason(
    answer: Sequence[Certificate], asked: Identity, key: Any, trusted: Sequence[Certificate], now: datetime
) -> str | None:
    """Say why a certificate that a signer has returned must not be installed, or return None."""
    leaf = answer[0]
    chain = chain_to(leaf, answer[1:], trusted)
    lost_sans = sorted(name for _, name in asked.typed_sans - leaf.typed_sans)
    lost_usages = [usage for usage in asked.usages if usage not in leaf.usages]
    if not leaf.matches(key):
        return "it is for another key than the request's"
    if chain is None:
        return (
            f"it does not chain to the CA that this host trusts (its issuer is {leaf.issuer}; append any intermediates)"
        )
    if leaf.is_ca:
        return "it is a CA certificate"
    if (leaf.common_name, sorted(leaf.groups)) != (asked.common_name, sorted(asked.groups)):
        return f"its subject is {leaf.subject}, not {asked.subject}"
    if lost_sans or lost_usages:
        return f"it lacks {', '.join(lost_sans + lost_usages)}"
    for each in (leaf, *chain):
        if not each.valid_at(now):
            period = f"{each.not_before:%Y-%m-%d %H:%M} to {each.not_after:%Y-%m-%d %H:%M} UTC"
            return f"{each.subject} is valid only from {period}"
    for each in (leaf, *chain[:-1]):
        if each.x509.signature_algorithm_oid in _SHA1:
            return f"{each.subject} is signed with SHA-1, which Kubernetes refuses"
    for extension in leaf.extensions:
        if extension.critical and extension.oid != POLICIES and isinstance(extension.value, x509.UnrecognizedExtension):
            return f"it has the critical extension {extension.oid.dotted_string}, which Kubernetes does not know"
    return outside(leaf, chain)
