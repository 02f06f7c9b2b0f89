"""Certificate requests: making them, deciding on them, and checking the answer."""

from __future__ import annotations

import warnings
from datetime import datetime
from typing import Any, Sequence

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.x509.oid import SignatureAlgorithmOID

from ..errors import FormatError
from .certificates import POLICIES, Certificate, Identity, chain_to, extensions_in
from .issue import own_extensions, signed
from .keys import pin
from .pem import blocks

_SHA1 = (SignatureAlgorithmOID.RSA_WITH_SHA1, SignatureAlgorithmOID.ECDSA_WITH_SHA1)


class Request(Identity):
    def __init__(self, data: bytes | str) -> None:
        found = [block for block in blocks(data) if block.label.endswith("CERTIFICATE REQUEST")]
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                csr = x509.load_der_x509_csr(found[0].der)
                super().__init__(csr.subject, extensions_in(found[0].der, x509.load_der_x509_csr))
            self.public_key = csr.public_key()
            self.pin = pin(self.public_key)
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


def worker_objection(
    request: Request,
    names: Sequence[str],
    previous: Certificate | None,
    proof: Request | None,
    trusted: Sequence[Certificate],
) -> str | None:
    """Why a host that we do not trust with the cluster may not have this. It may have what it had, or its own name."""
    if request.is_ca:
        return "it asks for a CA certificate"
    if (
        previous
        and previous.pin == (proof or request).pin
        and chain_to(previous, [], trusted)
        and same_identity(previous, request)
    ):
        return None
    if request.common_name not in names:
        return (
            f"it asks for {request.subject}, which is not that host's own name, and shows no earlier certificate for it"
        )
    if request.common_name.startswith("system:node:"):
        plain = request.groups == ["system:nodes"] and request.usages == ["clientAuth"] and not request.sans
        return None if plain else "it asks for more than a kubelet's client certificate"
    if request.groups or any(ca.common_name == "kubernetes" for ca in trusted):
        return f"it asks for {request.subject} from a CA that grants more than access to etcd"
    return None


def answer_objection(
    answer: Sequence[Certificate], asked: Identity, key: Any, trusted: Sequence[Certificate], now: datetime
) -> str | None:
    """Why a certificate that came back may not be installed."""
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
    return None
