"""A CA's name constraints, as Go applies them to DNS names and addresses."""

from __future__ import annotations

from typing import Any, Iterable

from cryptography import x509

from .certificates import Certificate, Identity


def outside(identity: Identity, cas: Iterable[Certificate]) -> str | None:
    """Say which SAN breaks the name constraints of one of these CAs, or return None."""
    names = [
        each
        for each in identity.extension(x509.SubjectAlternativeName) or []
        if isinstance(each, (x509.DNSName, x509.IPAddress))
    ]
    for ca in cas:
        limits = ca.extension(x509.NameConstraints)
        if not limits:
            continue
        for name in names:
            permitted, excluded = (
                [_within(name, each) for each in subtrees or [] if type(each) is type(name)]
                for subtrees in (limits.permitted_subtrees, limits.excluded_subtrees)
            )
            if any(excluded) or (permitted and not any(permitted)):
                return f"the SAN {name.value} is outside the name constraints of {ca.subject}"
    return None


def _within(name: Any, subtree: Any) -> bool:
    if isinstance(name, x509.IPAddress):
        return name.value in subtree.value
    # With a leading dot, a domain stands only for the names below it.
    domain = subtree.value.lower()
    host = name.value.lower()
    return not domain or host == domain or host.endswith(domain if domain.startswith(".") else f".{domain}")
