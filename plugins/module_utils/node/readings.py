"""Read and judge each certificate of a host."""

from __future__ import annotations

import contextlib
import os
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, Mapping, Sequence

from ..config.components import APISERVER
from ..config.durations import iso
from ..config.listeners import urls
from ..config.urls import Endpoint, endpoint
from ..errors import FormatError
from ..pki import kubeconfig
from ..pki.certificates import NODE, NODES, Certificate, bundle, leaf_first, load_certificates
from ..pki.constraints import outside
from ..pki.keys import key_pem, load_key
from ..pki.kubeconfig import Kubeconfig
from ..pki.status import DUE, EXPIRED, INVALID, MISSING, OK, Needs, Verdict, judge
from ..pki.trust import Link, signers
from . import graph
from .authorities import authority, families_of, rotation_signer
from .host import Host
from .inventory import slots
from .slot import CA, KUBECONFIG, KUBELET_CLIENT, KUBELET_SERVING, Slot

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
class Reading:
    slot: Slot
    needs: Needs
    verdict: Verdict = field(default_factory=lambda: Verdict(OK, ""))
    renewed_by: str = RENEW
    # The file's certificates, its own first; then its issuers, up to one of those trusted.
    chain: list[Certificate] = field(default_factory=list)
    issuers: list[Certificate] | None = None
    # The CAs at which those end. Without any, the CAs that its verifiers would accept.
    trusted: list[Certificate] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    # The slot's, or for an extra those of its CA.
    families: list[str] = field(default_factory=list)
    key: Any = None
    # Empty where a kubeconfig embeds them.
    cert_path: str = ""
    key_path: str = ""
    config: Kubeconfig | None = None
    # What a kubeconfig should check its server against. It may need mending though its certificate is fine.
    server_cas: list[Certificate] = field(default_factory=list)
    old_ca: bool = False
    repoint: bool = False
    # What the certificate alone deserves.
    own_verdict: Verdict | None = None

    @property
    def leaf(self) -> Certificate | None:
        return self.chain[0] if self.chain else None

    @property
    def is_whole(self) -> bool:
        """Whether a process can load it, whoever will or will not accept it."""
        return bool(self.leaf and (self.leaf.matches(self.key) if self.key else not self.key_path))

    @property
    def paths(self) -> list[str]:
        return [path for path in dict.fromkeys((self.slot.path, self.cert_path, self.key_path)) if path]

    @property
    def identity(self) -> bytes | None:
        """Certificate and key for a TLS client, if they are fit for use."""
        usable = self.key and (self.own_verdict or self.verdict).status in (OK, DUE)
        return bundle(self.chain) + key_pem(self.key) if usable else None

    def report(self, now: datetime) -> dict[str, Any]:
        fields: dict[str, Any] = {**_NO_FIELDS, "sans": [], "usages": [], "is_ca": self.slot.kind == CA}
        if self.leaf:
            fields.update(
                self.leaf.fields(now), expires=iso(min(each.not_after for each in (self.leaf, *(self.issuers or []))))
            )
        state = {"status": self.verdict.status, "reason": self.verdict.reason}
        return {
            "name": self.slot.name,
            "path": self.slot.path,
            **fields,
            **state,
            "used_by": self.slot.used_by,
            "renewed_by": self.renewed_by,
        }


class _Fault(Exception):
    pass


class Inspector:
    def __init__(
        self,
        host: Host,
        now: datetime,
        renew_before: timedelta = timedelta(),
        sans: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.host, self.now, self.renew_before, self.sans = host, now, renew_before, sans or {}

    def all(self) -> list[Reading]:
        found = (self.one(slot) for slot in slots(self.host))
        return [each for each in found if each]

    def one(self, slot: Slot) -> Reading | None:
        """None for a kubeconfig that does without a certificate."""
        keys = {slot.name, slot.job, "etcd" if slot.job in ("etcd-server", "etcd-peer") else ""}
        reading = Reading(slot, Needs([name for key in sorted(keys) for name in self.sans.get(key, [])], slot.usages))
        reading.links, reading.families = graph.links_of(self.host, slot, []), slot.families
        reading.trusted = signers(reading.links)
        reading.renewed_by = RENEW if slot.families else OWNER
        try:
            if slot.kind == CA:
                self._ca(reading)
            elif slot.kind != KUBECONFIG:
                self._pair(reading)
            elif not self._kubeconfig(reading):
                return None
        except _Fault as fault:
            reading.verdict, reading.own_verdict = Verdict(fault.args[0], fault.args[1], True), None
        return reading

    def _ca(self, reading: Reading) -> None:
        slot = reading.slot
        reading.renewed_by = ROTATE_CA if slot.families else OWNER
        listed = load_certificates(slot.inline) if slot.inline else self._load(slot.path, load_certificates)
        reading.chain = everything = sorted(listed, key=lambda ca: ca.not_after, reverse=True)
        if slot.key_path and self.host.exists(slot.key_path):
            reading.key = self._load(slot.key_path, load_key)
            reading.chain = [ca for ca in everything if ca.matches(reading.key)] or everything
            if not reading.chain[0].matches(reading.key):
                raise _Fault(INVALID, f"{slot.key_path} is not the key of {slot.path}")
        ca = reading.chain[0]
        reading.issuers = [other for other in everything if other.pin != ca.pin and ca.issued_by(other)][:1]
        reading.verdict = judge(ca, reading.issuers, Needs(), self.renew_before, self.now)

    def _pair(self, reading: Reading) -> None:
        reading.cert_path, reading.key_path = reading.slot.path, reading.slot.key_path
        if reading.slot.name == KUBELET_SERVING:
            own = os.path.basename(reading.cert_path)
            reading.renewed_by = {"kubelet.crt": OPT_IN, "kubelet-server-current.pem": KUBELET}.get(own, OWNER)
        self._read_pair(reading)
        if reading.slot.name == KUBELET_SERVING:
            if graph.links_of(self.host, reading.slot, reading.chain)[0].holds:
                reading.renewed_by = KUBELET if reading.renewed_by == KUBELET else RENEW
            else:
                reading.trusted = []
                if reading.renewed_by == OPT_IN and "-ca@" not in reading.chain[0].issuer:
                    reading.renewed_by = OWNER
        self._judge(reading)
        if reading.renewed_by == OPT_IN:
            reading.verdict = reading.verdict._replace(reason=f"self-signed; {reading.verdict.reason}")

    def _kubeconfig(self, reading: Reading) -> bool:
        slot, kubelet = reading.slot, self.host.kubelet if reading.slot.name == KUBELET_CLIENT else None
        if kubelet and kubelet.rotates:
            reading.renewed_by = KUBELET
        reading.server_cas = graph.server_cas(self.host, slot, [], None) if not self.host.exists(slot.path) else []
        config = reading.config = self._load(slot.path, Kubeconfig)
        named = (slot.named(config.referenced(each)) for each in (kubeconfig.CERT, kubeconfig.KEY))
        reading.cert_path, reading.key_path = named
        if not (reading.cert_path or config.user.get(f"{kubeconfig.CERT}-data")):
            return False
        self._judge_embedded_ca(reading, config)
        if kubelet and reading.cert_path != kubelet.client_store:
            reading.renewed_by = RENEW
            if kubelet.rotates and self._store_wins(reading, kubelet.client_store):
                return True
        self._read_pair(reading)
        self._judge(reading)
        return True

    def _judge_embedded_ca(self, reading: Reading, config: Kubeconfig) -> None:
        path = reading.slot.path
        data = self._parse(f"{path}", lambda _: config.embedded(kubeconfig.CA), b"")
        embedded = self._parse(f"the CA in {path}", load_certificates, data) if data else []
        reading.trusted = reading.trusted or embedded
        reading.server_cas = graph.server_cas(self.host, reading.slot, embedded, next(iter(self._peers(reading)), None))
        reading.old_ca = bool(embedded) and set(embedded) != set(reading.server_cas)

    def _peers(self, reading: Reading) -> tuple[Endpoint, ...]:
        """The servers to which a client shows it, where they can be asked."""
        api = self.host.components.get(APISERVER)
        with contextlib.suppress(FormatError):
            if self.host.live and reading.config:
                return (endpoint(reading.config.server),)
            if self.host.live and api and reading.slot.path == api.path("etcd-certfile"):
                return tuple(urls(api.flags, "etcd-servers"))
        return ()

    def _store_wins(self, reading: Reading, store: str) -> bool:
        """The kubelet uses its store. But it will not start once the copy in its kubeconfig has expired."""
        stored = replace(reading, cert_path=store, key_path=store, old_ca=False)
        try:
            self._read_pair(stored)
            self._judge(stored)
        except _Fault:
            return False
        if stored.verdict.status == EXPIRED and stored.verdict.faulty:
            return False
        self._read_pair(reading)
        own = reading.chain[0]
        self._check_node_identity(reading)
        reading.repoint = (
            own.not_after - self.now <= self.renew_before
            or stored.verdict.faulty
            or own.issuer != stored.chain[0].issuer
        )
        reading.chain, reading.key, reading.cert_path, reading.key_path = stored.chain, stored.key, store, store
        reading.renewed_by = RENEW if reading.repoint else KUBELET
        self._judge(reading)
        if reading.repoint and reading.verdict.status == OK:
            reason = (
                f"the kubelet uses {store}, but cannot start after the copy in its kubeconfig ends on"
                f" {own.not_after:%Y-%m-%d}"
            )
            reading.verdict = Verdict(DUE, reason, True)
        return True

    def _read_pair(self, reading: Reading) -> None:
        """Read both halves, so that either can help to rebuild the other."""
        faults = []
        for path, what, parse, attribute in (
            (reading.cert_path, kubeconfig.CERT, lambda data: leaf_first(load_certificates(data)), "chain"),
            (reading.key_path, kubeconfig.KEY, load_key, "key"),
        ):
            try:
                if path:
                    setattr(reading, attribute, self._load(path, parse))
                elif reading.config:
                    label = f"the {what} in {reading.slot.path}"
                    setattr(
                        reading,
                        attribute,
                        self._parse(label, parse, self._parse(label, reading.config.embedded, what) or b""),
                    )
            except _Fault as fault:
                faults.append(fault)
        if faults:
            raise min(faults, key=lambda fault: fault.args[0] != INVALID)
        if reading.key and not reading.chain[0].matches(reading.key):
            raise _Fault(
                INVALID, f"{reading.key_path or 'its key'} is not the key of {reading.cert_path or reading.slot.path}"
            )

    def _judge(self, reading: Reading) -> None:
        leaf, slot = reading.chain[0], reading.slot
        if slot.name == KUBELET_CLIENT:
            self._check_node_identity(reading)
        self._follow_edges(reading)
        issuers = reading.issuers or []
        forbidden = outside(leaf, issuers)
        if forbidden:
            raise _Fault(INVALID, f"no client accepts {slot.path}: {forbidden}")
        if not slot.families and issuers:
            reading.families = families_of(self.host, issuers)
            is_ours = reading.key and authority(self.host, "", issuers[:1])
            reading.renewed_by = RENEW if is_ours else OWNER
        verdict = judge(leaf, issuers, reading.needs, self.renew_before, self.now)
        signer = rotation_signer(self.host, reading.families, issuers)
        if signer and verdict.status in (OK, DUE) and signer.pin not in [ca.pin for ca in issuers]:
            verdict = Verdict(DUE, "signed by the CA that is being replaced", True)
        reading.verdict = reading.own_verdict = verdict
        if reading.old_ca and verdict.status == OK:
            reading.verdict = Verdict(DUE, "embeds another CA than its server's", True)

    def _follow_edges(self, reading: Reading) -> None:
        def accepted() -> bool | None:
            peers = self._peers(reading) if reading.key else ()
            return graph.is_accepted(peers, bundle(reading.chain) + key_pem(reading.key)) if peers else None

        reading.links = graph.links_of(self.host, reading.slot, reading.chain)
        try:
            reading.issuers, trusted = graph.issuers_of(self.host, reading.slot, reading.links, reading.chain, accepted)
        except graph.Untrusted as error:
            raise _Fault(INVALID, str(error)) from None
        reading.trusted = trusted

    def _check_node_identity(self, reading: Reading) -> None:
        leaf = reading.chain[0]
        if not leaf.common_name.startswith(NODE) or leaf.groups != [NODES]:
            reading.renewed_by = OWNER
            raise _Fault(INVALID, f"{reading.slot.path} holds {leaf.subject}, which is not a node's identity")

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
