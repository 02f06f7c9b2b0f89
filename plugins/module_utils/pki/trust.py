"""The trust graph: who presents which certificate to whom, and what that side checks it against."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterable, Sequence

from .certificates import Certificate, chain_to

# An edge's weight says how much the edge matters.
# The verifier runs on this host, so its CAs are known. If this edge fails, the certificate is invalid.
NEEDED = "needed"
# The verifier is elsewhere, or its CAs can be corrected. One such edge must hold, unless other evidence suffices.
PRESUMED = "presumed"
# The edge may fail. But where it holds, someone may rely on it.
OPTIONAL = "optional"


@dataclass(frozen=True)
class Edge:
    """An edge from a certificate to a program that verifies it."""

    # The verifier's name in messages, such as "etcd's --trusted-ca-file".
    verifier: str
    # A file of CAs, or a kubeconfig.
    bundle: str
    weight: str = NEEDED
    # The flag that names the bundle.
    flag: str = ""


@dataclass(frozen=True)
class Link:
    """An edge, with the certificates that are at its two ends now."""

    presenter: str
    edge: Edge
    chain: Sequence[Certificate]
    trusted: Sequence[Certificate]

    @property
    def issuers(self) -> list[Certificate] | None:
        """The issuers from the certificate's own up to a trusted one. None if the verifier would reject it."""
        return chain_to(self.chain[0], self.chain[1:], self.trusted) if self.chain else None

    @property
    def holds(self) -> bool:
        return self.issuers is not None


def of_weight(links: Iterable[Link], *weights: str) -> list[Link]:
    """Return the links of these weights, in that order. An unreadable bundle is left out: it is reported elsewhere."""
    return [link for weight in weights for link in links if link.edge.weight == weight and link.trusted]


def signers(links: Sequence[Link]) -> list[Certificate]:
    """List the CAs that could sign a certificate whose issuer is unknown.

    All NEEDED edges accept these CAs, and as many of the other edges as possible.
    """
    ordered = of_weight(links, NEEDED, PRESUMED, OPTIONAL)
    found = list(ordered[0].trusted) if ordered else []
    for link in ordered[1:]:
        both = [ca for ca in found if ca.pin in {each.pin for each in link.trusted}]
        found = both if both or link.edge.weight == NEEDED else found
    return found


def broken(before: Iterable[Link], after: Iterable[Link]) -> list[Link]:
    """List the edges that a change makes fail: those that held before, and new ones that are not optional."""
    held = {(link.presenter, link.edge.verifier): link.holds for link in before}
    return [
        link
        for link in after
        if link.chain and held.get((link.presenter, link.edge.verifier), link.edge.weight != OPTIONAL)
        if not link.holds
    ]


def cas_to_embed(
    embedded: Sequence[Certificate], served: Sequence[Certificate], bundles: Iterable[Sequence[Certificate]]
) -> list[Certificate] | None:
    """Return the CAs that a kubeconfig should trust, or None if this host cannot tell.

    The embedded CAs stay, unless they reject the server or one of `bundles` has a reissued certificate for the same
    key. `served` is the server's chain, if that is known.
    """

    def fits(cas: Sequence[Certificate]) -> bool:
        return bool(cas) and (not served or chain_to(served[0], served[1:], cas) is not None)

    right = next((list(cas) for cas in bundles if fits(cas)), [])
    if not right or (fits(embedded) and set(embedded) & set(right)):
        return list(embedded)
    if not fits(embedded):
        return right
    current_by_pin = {ca.pin: ca for ca in right}
    if served or any(ca.pin in current_by_pin for ca in embedded):
        return list(dict.fromkeys(current_by_pin.get(ca.pin, ca) for ca in embedded))
    return None


def lineage(ca: Certificate, known: Sequence[Certificate]) -> list[Certificate]:
    """Return a CA and the CAs above it, as far as they are known."""
    found = [ca]
    while True:
        above = [each for each in known if each.pin not in {had.pin for had in found} and found[-1].issued_by(each)]
        if not above:
            return found
        found.append(max(above, key=lambda each: each.not_after))
