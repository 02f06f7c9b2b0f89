"""The trust graph: who presents which certificate to whom, and what that side checks it against."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterable, Sequence

from .certificates import Certificate, chain_to

# The verifier runs here, so its CAs are known. If this edge fails, the certificate is invalid.
NEEDED = "needed"
# The verifier is elsewhere, or its CAs can be mended. One of these must hold, unless something else speaks for it.
PRESUMED = "presumed"
# It may fail. But where it holds, someone may rely on it.
OPTIONAL = "optional"


@dataclass(frozen=True)
class Edge:
    """From a certificate to one that checks it."""

    # For people, such as "etcd's --trusted-ca-file".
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
        """From the presenter's own up to a trusted one. None if the edge fails."""
        return chain_to(self.chain[0], self.chain[1:], self.trusted) if self.chain else None

    @property
    def holds(self) -> bool:
        return self.issuers is not None


def of_weight(links: Iterable[Link], *weights: str) -> list[Link]:
    """A bundle that cannot be read judges nothing: its own entry reports that."""
    return [link for weight in weights for link in links if link.edge.weight == weight and link.trusted]


def signers(links: Sequence[Link]) -> list[Certificate]:
    """For a certificate with no issuer to go back to: the CAs that all needed edges accept, and most of the others."""
    ordered = of_weight(links, NEEDED, PRESUMED, OPTIONAL)
    found = list(ordered[0].trusted) if ordered else []
    for link in ordered[1:]:
        both = [ca for ca in found if ca.pin in {each.pin for each in link.trusted}]
        found = both if both or link.edge.weight == NEEDED else found
    return found


def broken(before: Iterable[Link], after: Iterable[Link]) -> list[Link]:
    """The edges that a change makes fail: those that held, and new ones that matter."""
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
    """What a kubeconfig should trust: what it does, unless that fails the server or is an older edition of a CA.

    `served` is the server's chain, if that is known. None means that nothing here can tell.
    """

    def fits(cas: Sequence[Certificate]) -> bool:
        return bool(cas) and (not served or chain_to(served[0], served[1:], cas) is not None)

    right = next((list(cas) for cas in bundles if fits(cas)), [])
    if not right or (fits(embedded) and set(embedded) & set(right)):
        return list(embedded)
    if not fits(embedded):
        return right
    editions = {ca.pin: ca for ca in right}
    if served or any(ca.pin in editions for ca in embedded):
        return list(dict.fromkeys(editions.get(ca.pin, ca) for ca in embedded))
    return None


def lineage(ca: Certificate, known: Sequence[Certificate]) -> list[Certificate]:
    """A CA and those above it, as far as they are known."""
    found = [ca]
    while True:
        above = [each for each in known if each.pin not in {had.pin for had in found} and found[-1].issued_by(each)]
        if not above:
            return found
        found.append(max(above, key=lambda each: each.not_after))
