"""Read and judge each certificate of a host."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Mapping, Sequence

from ..config.durations import iso
from ..errors import FormatError
from ..pki import kubeconfig
from ..pki.certificates import Certificate, bundle, chain_to, leaf_first, load_certificates
from ..pki.keys import key_pem, load_key
from ..pki.kubeconfig import Kubeconfig
from ..pki.status import DUE, EXPIRED, INVALID, MISSING, OK, Needs, Verdict, judge
from .authorities import rotation_signer, trusted_in
from .host import Host
from .inventory import CA, KUBECONFIG, KUBELET_CLIENT, KUBELET_SERVING, Slot, slots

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
    trusted: list[Certificate] = field(default_factory=list)
    key: Any = None
    # Empty where a kubeconfig embeds them.
    cert_path: str = ""
    key_path: str = ""
    config: Kubeconfig | None = None
    # A kubeconfig may need mending though its certificate is fine.
    old_ca: bool = False
    repoint: bool = False
    # What the certificate alone deserves.
    own_verdict: Verdict | None = None

    @property
    def leaf(self) -> Certificate | None:
        return self.chain[0] if self.chain else None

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
        reading.trusted = trusted_in(self.host, slot.ca_path)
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
        reading.renewed_by = ROTATE_CA
        reading.chain = everything = sorted(
            self._load(slot.path, load_certificates), key=lambda ca: ca.not_after, reverse=True
        )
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
            if chain_to(reading.chain[0], reading.chain[1:], reading.trusted) is not None:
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
        config = reading.config = self._load(slot.path, Kubeconfig)
        named = [config.referenced(each) for each in (kubeconfig.CERT, kubeconfig.KEY)]
        reading.cert_path, reading.key_path = (
            os.path.join(os.path.dirname(slot.path), path) if path else "" for path in named
        )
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
        shared = set(embedded) & set(reading.trusted)
        rotating = rotation_signer(self.host, reading.slot.family)
        reading.old_ca = bool(embedded) and (not shared or (bool(rotating) and shared != set(reading.trusted)))

    def _store_wins(self, reading: Reading, store: str) -> bool:
        """The kubelet uses its store. But it will not start once the copy in its kubeconfig has expired."""
        stored = Reading(reading.slot, reading.needs, trusted=reading.trusted, cert_path=store, key_path=store)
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
        reading.issuers = chain_to(leaf, reading.chain[1:], reading.trusted) if reading.trusted else []
        if reading.issuers is None:
            raise _Fault(
                INVALID, f"{slot.path} is not signed by the CA in {slot.ca_path} (its issuer is {leaf.issuer})"
            )
        verdict = judge(leaf, reading.issuers, reading.needs, self.renew_before, self.now)
        signer = rotation_signer(self.host, slot.family) if reading.issuers else None
        if signer and verdict.status in (OK, DUE) and signer.pin not in [ca.pin for ca in reading.issuers]:
            verdict = Verdict(DUE, "signed by the CA that is being replaced", True)
        reading.verdict = reading.own_verdict = verdict
        if reading.old_ca and verdict.status == OK:
            reading.verdict = Verdict(DUE, f"embeds another CA than {slot.ca_path}", True)

    def _check_node_identity(self, reading: Reading) -> None:
        leaf = reading.chain[0]
        if not leaf.common_name.startswith("system:node:") or leaf.groups != ["system:nodes"]:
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
