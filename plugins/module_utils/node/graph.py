"""The trust graph on this host: whether a certificate's verifiers trust it, and which CAs a kubeconfig needs.

An edge (pki/trust.py) joins a certificate to a program that verifies it against a CA file. The edge holds if a CA in
that file has signed the certificate.
"""

from __future__ import annotations

import functools
from typing import Callable, Sequence

from ..clients import http
from ..config.urls import Endpoint
from ..errors import Day2Error
from ..pki.certificates import Certificate, bundle, chain_to
from ..pki.rotation import trusted_at
from ..pki.trust import NEEDED, OPTIONAL, PRESUMED, Link, cas_to_embed, of_weight
from .authorities import cas_on, rotation_of, trusted_in
from .certificate_location import KUBELET_SERVING, CertificateLocation
from .host import Host


class Untrusted(Day2Error):
    """A program that must accept a certificate does not trust its CA."""


def links_of(host: Host, location: CertificateLocation, chain: Sequence[Certificate]) -> list[Link]:
    return [Link(location.name, edge, chain, trusted_in(host, edge.bundle)) for edge in location.edges]


def issuers_of(
    host: Host,
    location: CertificateLocation,
    links: Sequence[Link],
    chain: Sequence[Certificate],
    accepted: Callable[[], bool | None],
) -> tuple[list[Certificate], list[Certificate]]:
    """Return a certificate's issuers, and the CAs at which they end. Both are empty if its CA is not on this host.

    If no presumed edge holds, `accepted` asks the remote verifier. Without an answer, the issuer must be on this host.
    """
    failing = next((link for link in of_weight(links, NEEDED) if not link.holds), None)
    holding = [link for link in of_weight(links, NEEDED)[:1] or of_weight(links, PRESUMED, OPTIONAL) if link.holds]
    if holding and not failing:
        # A kubeconfig may have an older edition of the CA.
        best = max(holding, key=lambda link: min(each.not_after for each in link.issuers or chain))
        return best.issuers or [], list(best.trusted)
    nearby = [] if location.name == KUBELET_SERVING else cas_on(host, location.families)
    issuers = chain_to(chain[0], chain[1:], nearby) or []
    presumed = of_weight(links, PRESUMED)
    if presumed and not failing:
        answer = accepted()
        failing = None if answer or (answer is None and issuers) else presumed[0]
    if failing:
        raise Untrusted(
            f"{location.path} is not signed by the CA in {failing.edge.bundle}, against which {failing.edge.verifier}"
            f" checks it (its issuer is {chain[0].issuer})"
        )
    return issuers, issuers[-1:]


def server_cas(
    host: Host, location: CertificateLocation, embedded: Sequence[Certificate], server: Endpoint | None
) -> list[Certificate]:
    """Return the CAs that a kubeconfig should have: the `embedded` ones, unless those are wrong."""
    edges = [*(location.server.edges if location.server else ()), *location.edges]
    bundles = [trusted_in(host, edge.bundle) for edge in edges if edge.bundle != location.path]
    wanted = cas_to_embed(embedded, leaf_first_in(host, location.server.path) if location.server else [], bundles)
    if wanted is None:
        # We would not embed this CA. It is still right in another program's kubeconfig, or if the server uses it.
        answer = not location.families or (_verifies(server, bundle(embedded)) if server else None)
        is_right = answer or (answer is None and set(embedded) & set(cas_on(host, location.families)))
        wanted = list(embedded) if is_right else next(filter(None, bundles))
    rotation = rotation_of(host, location.families or ["ca"], wanted)
    return trusted_at(rotation, wanted) if rotation else wanted


def leaf_first_in(host: Host, path: str) -> list[Certificate]:
    return sorted(trusted_in(host, path), key=lambda each: each.is_ca)


@functools.lru_cache(maxsize=8)
def is_accepted(servers: tuple[Endpoint, ...], identity: bytes) -> bool | None:
    """Return whether one of these servers accepts a client certificate, or None if none of them can tell."""
    answers = http.in_parallel(functools.partial(http.refusal, http.tls(None, identity)), servers)
    return True if None in answers else False if any(answers) else None


@functools.lru_cache(maxsize=8)
def _verifies(server: Endpoint, cas: bytes) -> bool | None:
    try:
        return bool(http.served(server, http.tls(cas)))
    except http.Unreachable as error:
        return False if isinstance(error, http.Distrusted) and "expired" not in str(error) else None
