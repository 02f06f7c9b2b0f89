"""Decide which certificate a worker may have signed. A worker is not trusted, so its request alone allows nothing."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Collection, Sequence

from cryptography import x509

from ..errors import Day2Error
from .certificates import CLIENT, NODE, NODES, SERVER, Certificate, Identity, chain_to
from .issue import leaf_identity
from .requests import Request, proves

# Kubespray's and kubeadm's names for etcd's members, tools and other hosts' clients; and etcd's superuser.
_NOT_A_WORKERS = re.compile("etcd-(member|admin|node)-.*|kube-etcd-healthcheck-client|root")
_API_NAMES = ("kubernetes", "kubernetes.default", "kubernetes.default.svc")


@dataclass
class Worker:
    """What is known of the host that asks, from sources other than that host."""

    names: Sequence[str]
    # The names and addresses of other hosts and of the API.
    others: Collection[str] = ()
    # The certificates that the signing host itself uses.
    signers_own: Sequence[Certificate] = ()
    challenge: str = ""
    # Whether an expired certificate may show a name that the inventory does not give.
    after_expiry: bool = False
    short_names: set[str] = field(init=False)

    def __post_init__(self) -> None:
        self.names = [name.lower() for name in self.names]
        self.others = {name.lower() for name in self.others} - set(self.names)
        self.short_names = {name.partition(".")[0] for name in self.names}

    def is_anothers(self, name: str) -> bool:
        return name.lower() in self.others

    def is_own_etcd_client(self, identity: Identity) -> bool:
        return identity.common_name.lower() in {f"etcd-node-{name}" for name in self.short_names}


def proved_earlier(
    request: Request, previous: Certificate | None, proof: str, trusted: Sequence[Certificate], challenge: str
) -> Certificate | None:
    """Return the worker's previous certificate, if a trusted CA issued it and the worker holds its key."""
    if not previous or previous.is_ca or not chain_to(previous, [], trusted):
        return None
    return previous if previous.pin == request.pin or proves(proof, previous, request.pin, challenge) else None


def allowed_identity(
    request: Request,
    worker: Worker,
    family: str,
    earlier: Certificate | None,
    master: Certificate | None,
    now: datetime,
) -> Identity:
    """Return the identity to sign, or raise. `master` is the first etcd host's copy of the worker's certificate."""
    if request.is_ca:
        raise Day2Error("it asks for a CA certificate")
    if earlier and not _excess(request, earlier) and not refusal_reason(earlier, worker, family, now):
        return earlier
    if master and not _excess(request, master) and worker.is_own_etcd_client(master):
        return master
    node = request.common_name[len(NODE) :] if request.common_name.startswith(NODE) else None
    if family == "ca" and node in worker.names:
        kubelet = leaf_identity(request.common_name, [NODES], [], [CLIENT])
        if _excess(request, kubelet):
            raise Day2Error(f"it asks for more than a kubelet's client certificate ({_excess(request, kubelet)})")
        return kubelet
    if earlier:
        excess = _excess(request, earlier)
        raise Day2Error(refusal_reason(earlier, worker, family, now) or f"it asks for more than it had ({excess})")
    if family == "etcd-ca":
        raise Day2Error(
            f"it asks for {request.subject}, which opens all of etcd, and shows no earlier certificate for it. Nor does"
            " the first etcd host hold a master copy for that host. Restore the certificate"
        )
    raise Day2Error(
        f"it asks for {request.subject}, which is not that host's own name, and shows no earlier certificate for it"
        + (f". {_naming_advice(node)}" if node and not worker.is_anothers(node) else "")
    )


def refusal_reason(had: Certificate, worker: Worker, family: str, now: datetime) -> str | None:
    """Say why a certificate that a worker holds is not its own, or return None. It may have been stolen."""
    not_its_own = f"{had.subject} is not one of that worker's own identities"
    if worker.is_own_etcd_client(had) and not had.groups:
        return None
    if any(had.pin == own.pin for own in worker.signers_own):
        return not_its_own
    name = had.common_name[len(NODE) :] if had.common_name.startswith(NODE) else had.common_name
    if family == "etcd-ca":
        fits = had.usages == [CLIENT] and not _NOT_A_WORKERS.fullmatch(had.common_name)
    else:
        is_node = had.common_name.startswith(NODE) and had.groups == [NODES]
        # Without the client usage, the subject means nothing to the API.
        fits = family == "ca" and (is_node or had.usages == [SERVER] or (name in worker.names and not had.groups))
        fits = fits and not (SERVER in had.usages and _names_another_host(had, worker))
    if not fits or worker.is_anothers(name):
        return not_its_own
    named = name.lower() in worker.names or (had.usages == [SERVER] and any(map(had.covers, worker.names)))
    if had.not_after <= now and not named and not worker.after_expiry:
        return (
            f"its certificate for {had.subject} has expired, and the inventory does not give that host this name."
            f" {_naming_advice(name) if family == 'ca' else 'Restore it'}, or run day2.kubeadm.recover on all hosts"
        )
    return None


def _naming_advice(node: str) -> str:
    return f"If that is its node's name, write `kube_override_hostname: {node}` for it, without facts"


def _names_another_host(had: Certificate, worker: Worker) -> bool:
    return any(name.startswith("*") or name in _API_NAMES or worker.is_anothers(name) for name in had.sans)


def _excess(request: Request, allowed: Identity) -> str:
    """Describe all that a request asks for beyond an identity, since an outside CA may copy all of it."""
    if sorted(map(repr, request.name)) != sorted(map(repr, allowed.name)):
        return f"the subject {request.subject}"
    names = sorted(name for _, name in request.typed_sans - allowed.typed_sans)
    usages = [usage for usage in request.usages if usage not in allowed.usages]
    given = [each.value for each in allowed.extensions]
    others = [
        f"the extension {each.oid.dotted_string}"
        for each in request.extensions
        if each.value not in given and not _is_harmless(each.value, allowed)
    ]
    return ", ".join([*names, *usages, *others])


def _is_harmless(extension: object, allowed: Identity) -> bool:
    if isinstance(extension, x509.KeyUsage):
        return not extension.key_cert_sign and not extension.crl_sign
    if isinstance(extension, x509.ExtendedKeyUsage):
        return set(extension) <= set(allowed.extension(x509.ExtendedKeyUsage) or extension)
    return isinstance(extension, (x509.BasicConstraints, x509.SubjectKeyIdentifier, x509.SubjectAlternativeName))
