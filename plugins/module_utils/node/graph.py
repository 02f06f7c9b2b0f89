"""The trust graph on this host: whether a certificate's edges hold, and which CAs a kubeconfig needs."""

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
    """An edge that is needed fails."""


def links_of(host: Host, location: CertificateLocation, chain: Sequence[Certificate]) -> list[Link]:
    return [Link(location.name, edge, chain, trusted_in(host, edge.bundle)) for edge in location.edges]


def issuers_of(
    host: Host,
    location: CertificateLocation,
    links: Sequence[Link],
    chain: Sequence[Certificate],
    accepted: Callable[[], bool | None],
) -> tuple[list[Certificate], list[Certificate]]:
    """Its issuers, and the CAs at which they end. Both are empty if its CA is not on this host.

    Where no presumed edge holds, the other side may be `accepted`. If that cannot tell, a CA on this host must.
    """
    failing = next((link for link in of_weight(links, NEEDED) if not link.holds), None)
    holding = [link for link in of_weight(links, NEEDED)[:1] or of_weight(links, PRESUMED, OPTIONAL) if link.holds]
    if holding and not failing:
        # A kubeconfig may have an older edition of the CA.
        best = max(holding, key=lambda link: min(each.not_after for each in link.issuers or chain))
        return best.issuers or [], list(best.trusted)
    nearby = [] if location.name == KUBELET_SERVING else cas_on(host, location.families)
    issuers = chain_to(chain[0], chain[1:], nearby) or []
    for link in of_weight(links, PRESUMED)[:1] if not failing else ():
        answer = accepted()
        failing = None if answer or (answer is None and issuers) else link
    if failing:
        raise Untrusted(
            f"{location.path} is not signed by the CA in {failing.edge.bundle}, against which {failing.edge.verifier}"
            f" checks it (its issuer is {chain[0].issuer})"
        )
    return issuers, issuers[-1:]


def server_cas(
    host: Host, location: CertificateLocation, embedded: Sequence[Certificate], server: Endpoint | None
) -> list[Certificate]:
    """The CAs that a kubeconfig should have. They are the `embedded` ones, unless it needs mending."""
    edges = [*(location.server.edges if location.server else ()), *location.edges]
    bundles = [trusted_in(host, edge.bundle) for edge in edges if edge.bundle != location.path]
    wanted = cas_to_embed(embedded, leaf_first_in(host, location.server.path) if location.server else [], bundles)
    if wanted is None:
        # Its CA is none that we would give it. That is right for another's file, and where its server has that CA.
        answer = not location.families or (_verifies(server, bundle(embedded)) if server else None)
        is_right = answer or (answer is None and set(embedded) & set(cas_on(host, location.families)))
        wanted = list(embedded) if is_right else next(filter(None, bundles))
    rotation = rotation_of(host, location.families or ["ca"], wanted)
    return trusted_at(rotation, wanted) if rotation else wanted


def leaf_first_in(host: Host, path: str) -> list[Certificate]:
    return sorted(trusted_in(host, path), key=lambda each: each.is_ca)


@functools.lru_cache(maxsize=8)
def is_accepted(servers: tuple[Endpoint, ...], identity: bytes) -> bool | None:
    """Whether one of these takes a client's certificate. None if none can tell."""
    answers = http.in_parallel(functools.partial(http.refusal, http.tls(None, identity)), servers)
    return True if None in answers else False if any(answers) else None


@functools.lru_cache(maxsize=8)
def _verifies(server: Endpoint, cas: bytes) -> bool | None:
    try:
        return bool(http.served(server, http.tls(cas)))
    except http.Unreachable as error:
        return False if isinstance(error, http.Distrusted) and "expired" not in str(error) else None
