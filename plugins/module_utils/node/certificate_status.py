"""Read and judge each certificate of a host."""

from __future__ import annotations

import logging
import os
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, Mapping, Sequence

from ..config.components import APISERVER
from ..config.durations import iso
from ..config.listeners import urls
from ..config.urls import Endpoint, endpoint
from ..errors import FormatError, log_and_ignore
from ..pki import kubeconfig
from ..pki.certificates import NODE, NODES, Certificate, bundle, leaf_first, load_certificates
from ..pki.constraints import outside
from ..pki.keys import key_pem, load_key
from ..pki.kubeconfig import Kubeconfig
from ..pki.status import DUE, EXPIRED, INVALID, MISSING, OK, Needs, Verdict, judge
from ..pki.trust import Link, signers
from . import graph
from .authorities import authority, families_of, rotation_signer
from .certificate_location import CA, KUBECONFIG, KUBELET_CLIENT, KUBELET_SERVING, CertificateLocation
from .host import Host
from .inventory import locations

log = logging.getLogger(__name__)

# Who renews a certificate.
RENEW, KUBELET, OPT_IN, ROTATE_CA, OWNER = "renew", "kubelet", "opt_in", "rotate_ca", "owner"
_NO_FIELDS = dict.fromkeys(
    (
        "subject",
        "issuer",
        "serial",
        "not_before",
        "not_after",
        "days_left",
        "expires",
        "key_type",
        "key_size",
        "signature_algorithm",
        "fingerprint_sha256",
    )
)


@dataclass
class CertificateStatus:
    location: CertificateLocation
    needs: Needs
    verdict: Verdict = field(default_factory=lambda: Verdict(OK, ""))
    renewed_by: str = RENEW
    # The file's certificates, its own first; then its issuers, up to one of those trusted.
    chain: list[Certificate] = field(default_factory=list)
    issuers: list[Certificate] | None = None
    # The CAs at which `issuers` end. Without issuers, the CAs that the certificate's verifiers would accept.
    trusted: list[Certificate] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    # The location's families. A certificate that a standard cluster lacks has those of its CA.
    families: list[str] = field(default_factory=list)
    key: Any = None
    # Empty where a kubeconfig embeds them.
    cert_path: str = ""
    key_path: str = ""
    config: Kubeconfig | None = None
    # What a kubeconfig should check its server against. The embedded CA may be wrong though the rest is fine.
    server_cas: list[Certificate] = field(default_factory=list)
    # Whether a kubeconfig embeds other CAs than `server_cas`.
    old_ca: bool = False
    # Whether kubelet.conf must be changed to name the kubelet's rotating certificate file.
    repoint: bool = False
    # The verdict on the certificate alone, whatever CA its kubeconfig embeds.
    own_verdict: Verdict | None = None

    @property
    def leaf(self) -> Certificate | None:
        return self.chain[0] if self.chain else None

    @property
    def is_whole(self) -> bool:
        """Whether a process can load the certificate and its key, trusted or not."""
        return bool(self.leaf and (self.leaf.matches(self.key) if self.key else not self.key_path))

    @property
    def paths(self) -> list[str]:
        return [path for path in dict.fromkeys((self.location.path, self.cert_path, self.key_path)) if path]

    @property
    def identity(self) -> bytes | None:
        """Certificate and key for a TLS client, if they are fit for use."""
        usable = self.key and (self.own_verdict or self.verdict).status in (OK, DUE)
        return bundle(self.chain) + key_pem(self.key) if usable else None

    def report(self, now: datetime) -> dict[str, Any]:
        fields: dict[str, Any] = {**_NO_FIELDS, "sans": [], "usages": [], "is_ca": self.location.kind == CA}
        if self.leaf:
            fields.update(
                self.leaf.fields(now), expires=iso(min(each.not_after for each in (self.leaf, *(self.issuers or []))))
            )
        state = {"status": self.verdict.status, "reason": self.verdict.reason}
        return {
            "name": self.location.name,
            "path": self.location.path,
            **fields,
            **state,
            "used_by": self.location.used_by,
            "renewed_by": self.renewed_by,
        }


class _Fault(Exception):
    """A certificate is missing or invalid. The arguments are that status and the reason."""


class Inspector:
    """Finds the status of a host's certificates at the time `now`."""

    def __init__(
        self,
        host: Host,
        now: datetime,
        renew_before: timedelta = timedelta(),
        sans: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.host, self.now, self.renew_before, self.sans = host, now, renew_before, sans or {}

    def all(self) -> list[CertificateStatus]:
        found = (self.one(location) for location in locations(self.host))
        return [each for each in found if each]

    def one(self, location: CertificateLocation) -> CertificateStatus | None:
        """Return one certificate's status, or None for a kubeconfig that has no client certificate."""
        keys = {location.name, location.job, "etcd" if location.job in ("etcd-server", "etcd-peer") else ""}
        status = CertificateStatus(
            location, Needs([name for key in sorted(keys) for name in self.sans.get(key, [])], location.usages)
        )
        status.links, status.families = graph.links_of(self.host, location, []), location.families
        status.trusted = signers(status.links)
        status.renewed_by = RENEW if location.families else OWNER
        try:
            if location.kind == CA:
                self._ca(status)
            elif location.kind != KUBECONFIG:
                self._pair(status)
            elif not self._kubeconfig(status):
                return None
        except _Fault as fault:
            status.verdict, status.own_verdict = Verdict(fault.args[0], fault.args[1], True), None
        if status.verdict.status != OK:
            log.debug("%s (%s) is %s: %s", location.name, location.path, status.verdict.status, status.verdict.reason)
        return status

    def _ca(self, status: CertificateStatus) -> None:
        location = status.location
        status.renewed_by = ROTATE_CA if location.families else OWNER
        listed = load_certificates(location.inline) if location.inline else self._load(location.path, load_certificates)
        status.chain = everything = sorted(listed, key=lambda ca: ca.not_after, reverse=True)
        if location.key_path and self.host.exists(location.key_path):
            status.key = self._load(location.key_path, load_key)
            status.chain = [ca for ca in everything if ca.matches(status.key)] or everything
            if not status.chain[0].matches(status.key):
                raise _Fault(INVALID, f"{location.key_path} is not the key of {location.path}")
        ca = status.chain[0]
        status.issuers = [other for other in everything if other.pin != ca.pin and ca.issued_by(other)][:1]
        status.verdict = judge(ca, status.issuers, Needs(), self.renew_before, self.now)

    def _pair(self, status: CertificateStatus) -> None:
        status.cert_path, status.key_path = status.location.path, status.location.key_path
        if status.location.name == KUBELET_SERVING:
            own = os.path.basename(status.cert_path)
            status.renewed_by = {"kubelet.crt": OPT_IN, "kubelet-server-current.pem": KUBELET}.get(own, OWNER)
        self._read_pair(status)
        if status.location.name == KUBELET_SERVING:
            if graph.links_of(self.host, status.location, status.chain)[0].holds:
                status.renewed_by = KUBELET if status.renewed_by == KUBELET else RENEW
            else:
                status.trusted = []
                if status.renewed_by == OPT_IN and "-ca@" not in status.chain[0].issuer:
                    status.renewed_by = OWNER
        self._judge(status)
        if status.renewed_by == OPT_IN:
            status.verdict = status.verdict._replace(reason=f"self-signed; {status.verdict.reason}")

    def _kubeconfig(self, status: CertificateStatus) -> bool:
        location, kubelet = status.location, self.host.kubelet if status.location.name == KUBELET_CLIENT else None
        if kubelet and kubelet.rotates:
            status.renewed_by = KUBELET
        status.server_cas = (
            graph.server_cas(self.host, location, [], None) if not self.host.exists(location.path) else []
        )
        config = status.config = self._load(location.path, Kubeconfig)
        named = (location.named(config.referenced(each)) for each in (kubeconfig.CERT, kubeconfig.KEY))
        status.cert_path, status.key_path = named
        if not (status.cert_path or config.user.get(f"{kubeconfig.CERT}-data")):
            return False
        self._judge_embedded_ca(status, config)
        if kubelet and status.cert_path != kubelet.client_store:
            status.renewed_by = RENEW
            if kubelet.rotates and self._judge_kubelet_store(status, kubelet.client_store):
                return True
        self._read_pair(status)
        self._judge(status)
        return True

    def _judge_embedded_ca(self, status: CertificateStatus, config: Kubeconfig) -> None:
        path = status.location.path
        data = self._parse(f"{path}", lambda _: config.embedded(kubeconfig.CA), b"")
        embedded = self._parse(f"the CA in {path}", load_certificates, data) if data else []
        status.trusted = status.trusted or embedded
        status.server_cas = graph.server_cas(
            self.host, status.location, embedded, next(iter(self._peers(status)), None)
        )
        status.old_ca = bool(embedded) and set(embedded) != set(status.server_cas)

    def _peers(self, status: CertificateStatus) -> tuple[Endpoint, ...]:
        """Return the servers to which this client certificate is presented, if they can be asked from here."""
        api = self.host.components.get(APISERVER)
        with log_and_ignore(log, f"the server of {status.location.path} is unknown", FormatError):
            if self.host.live and status.config:
                return (endpoint(status.config.server),)
            if self.host.live and api and status.location.path == api.path("etcd-certfile"):
                return tuple(urls(api.flags, "etcd-servers"))
        return ()

    def _judge_kubelet_store(self, status: CertificateStatus, store: str) -> bool:
        """Judge the kubelet's rotating certificate file, `store`. Return False if the kubelet cannot use that file.

        The kubelet prefers it to the copy in its kubeconfig, but will not start once that copy has expired.
        """
        stored = replace(status, cert_path=store, key_path=store, old_ca=False)
        try:
            self._read_pair(stored)
            self._judge(stored)
        except _Fault as fault:
            log.debug("the kubelet cannot use %s: %s", store, fault.args[1])
            return False
        if stored.verdict.status == EXPIRED and stored.verdict.faulty:
            return False
        self._read_pair(status)
        own = status.chain[0]
        self._check_node_identity(status)
        status.repoint = (
            own.not_after - self.now <= self.renew_before
            or stored.verdict.faulty
            or own.issuer != stored.chain[0].issuer
        )
        status.chain, status.key, status.cert_path, status.key_path = stored.chain, stored.key, store, store
        status.renewed_by = RENEW if status.repoint else KUBELET
        self._judge(status)
        if status.repoint and status.verdict.status == OK:
            reason = (
                f"the kubelet uses {store}, but cannot start after the copy in its kubeconfig ends on"
                f" {own.not_after:%Y-%m-%d}"
            )
            status.verdict = Verdict(DUE, reason, True)
        return True

    def _read_pair(self, status: CertificateStatus) -> None:
        """Read both the certificate and the key, even if one is broken: either can help to rebuild the other."""
        faults = []
        for path, what, parse, attribute in (
            (status.cert_path, kubeconfig.CERT, lambda data: leaf_first(load_certificates(data)), "chain"),
            (status.key_path, kubeconfig.KEY, load_key, "key"),
        ):
            try:
                if path:
                    setattr(status, attribute, self._load(path, parse))
                elif status.config:
                    label = f"the {what} in {status.location.path}"
                    setattr(
                        status,
                        attribute,
                        self._parse(label, parse, self._parse(label, status.config.embedded, what) or b""),
                    )
            except _Fault as fault:
                faults.append(fault)
        if faults:
            raise min(faults, key=lambda fault: fault.args[0] != INVALID)
        if status.key and not status.chain[0].matches(status.key):
            raise _Fault(
                INVALID, f"{status.key_path or 'its key'} is not the key of {status.cert_path or status.location.path}"
            )

    def _judge(self, status: CertificateStatus) -> None:
        leaf, location = status.chain[0], status.location
        if location.name == KUBELET_CLIENT:
            self._check_node_identity(status)
        self._follow_edges(status)
        issuers = status.issuers or []
        forbidden = outside(leaf, issuers)
        if forbidden:
            raise _Fault(INVALID, f"no client accepts {location.path}: {forbidden}")
        if not location.families and issuers:
            status.families = families_of(self.host, issuers)
            is_ours = status.key and authority(self.host, "", issuers[:1])
            status.renewed_by = RENEW if is_ours else OWNER
        verdict = judge(leaf, issuers, status.needs, self.renew_before, self.now)
        signer = rotation_signer(self.host, status.families, issuers)
        if signer and verdict.status in (OK, DUE) and signer.pin not in [ca.pin for ca in issuers]:
            verdict = Verdict(DUE, "signed by the CA that is being replaced", True)
        status.verdict = status.own_verdict = verdict
        if status.old_ca and verdict.status == OK:
            status.verdict = Verdict(DUE, "embeds another CA than its server's", True)

    def _follow_edges(self, status: CertificateStatus) -> None:
        def accepted() -> bool | None:
            peers = self._peers(status) if status.key else ()
            return graph.is_accepted(peers, bundle(status.chain) + key_pem(status.key)) if peers else None

        status.links = graph.links_of(self.host, status.location, status.chain)
        try:
            status.issuers, trusted = graph.issuers_of(self.host, status.location, status.links, status.chain, accepted)
        except graph.Untrusted as error:
            raise _Fault(INVALID, str(error)) from None
        status.trusted = trusted

    def _check_node_identity(self, status: CertificateStatus) -> None:
        leaf = status.chain[0]
        if not leaf.common_name.startswith(NODE) or leaf.groups != [NODES]:
            status.renewed_by = OWNER
            raise _Fault(INVALID, f"{status.location.path} holds {leaf.subject}, which is not a node's identity")

    def _load(self, path: str, parse: Any) -> Any:
        data = self._parse(path, self.host.read, path)
        if data is None:
            raise _Fault(MISSING, f"{path} does not exist")
        return self._parse(path, parse, data)

    @staticmethod
    def _parse(label: str, parse: Any, given: Any) -> Any:
        try:
            return parse(given)
        except FormatError as error:
            raise _Fault(INVALID, f"{label} cannot be read: {error}") from None
