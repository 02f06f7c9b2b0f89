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
class Finding:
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

    def all(self) -> list[Finding]:
        found = (self.one(slot) for slot in slots(self.host))
        return [each for each in found if each]

    def one(self, slot: Slot) -> Finding | None:
        """None for a kubeconfig that does without a certificate."""
        keys = {slot.name, slot.job, "etcd" if slot.job in ("etcd-server", "etcd-peer") else ""}
        finding = Finding(slot, Needs([name for key in sorted(keys) for name in self.sans.get(key, [])], slot.usages))
        finding.trusted = trusted_in(self.host, slot.ca_path)
        try:
            if slot.kind == CA:
                self._ca(finding)
            elif slot.kind != KUBECONFIG:
                self._pair(finding)
            elif not self._kubeconfig(finding):
                return None
        except _Fault as fault:
            finding.verdict, finding.own_verdict = Verdict(fault.args[0], fault.args[1], True), None
        return finding

    def _ca(self, finding: Finding) -> None:
        slot = finding.slot
        finding.renewed_by = ROTATE_CA
        finding.chain = everything = sorted(
            self._load(slot.path, load_certificates), key=lambda ca: ca.not_after, reverse=True
        )
        if slot.key_path and self.host.exists(slot.key_path):
            finding.key = self._load(slot.key_path, load_key)
            finding.chain = [ca for ca in everything if ca.matches(finding.key)] or everything
            if not finding.chain[0].matches(finding.key):
                raise _Fault(INVALID, f"{slot.key_path} is not the key of {slot.path}")
        ca = finding.chain[0]
        finding.issuers = [other for other in everything if other.pin != ca.pin and ca.issued_by(other)][:1]
        finding.verdict = judge(ca, finding.issuers, Needs(), self.renew_before, self.now)

    def _pair(self, finding: Finding) -> None:
        finding.cert_path, finding.key_path = finding.slot.path, finding.slot.key_path
        if finding.slot.name == KUBELET_SERVING:
            own = os.path.basename(finding.cert_path)
            finding.renewed_by = {"kubelet.crt": OPT_IN, "kubelet-server-current.pem": KUBELET}.get(own, OWNER)
        self._read_pair(finding)
        if finding.slot.name == KUBELET_SERVING:
            if chain_to(finding.chain[0], finding.chain[1:], finding.trusted) is not None:
                finding.renewed_by = KUBELET if finding.renewed_by == KUBELET else RENEW
            else:
                finding.trusted = []
                if finding.renewed_by == OPT_IN and "-ca@" not in finding.chain[0].issuer:
                    finding.renewed_by = OWNER
        self._judge(finding)
        if finding.renewed_by == OPT_IN:
            finding.verdict = finding.verdict._replace(reason=f"self-signed; {finding.verdict.reason}")

    def _kubeconfig(self, finding: Finding) -> bool:
        slot, kubelet = finding.slot, self.host.kubelet if finding.slot.name == KUBELET_CLIENT else None
        if kubelet and kubelet.rotates:
            finding.renewed_by = KUBELET
        config = finding.config = self._load(slot.path, Kubeconfig)
        named = [config.referenced(each) for each in (kubeconfig.CERT, kubeconfig.KEY)]
        finding.cert_path, finding.key_path = (
            os.path.join(os.path.dirname(slot.path), path) if path else "" for path in named
        )
        if not (finding.cert_path or config.user.get(f"{kubeconfig.CERT}-data")):
            return False
        self._judge_embedded_ca(finding, config)
        if kubelet and finding.cert_path != kubelet.client_store:
            finding.renewed_by = RENEW
            if kubelet.rotates and self._store_wins(finding, kubelet.client_store):
                return True
        self._read_pair(finding)
        self._judge(finding)
        return True

    def _judge_embedded_ca(self, finding: Finding, config: Kubeconfig) -> None:
        path = finding.slot.path
        data = self._parse(f"{path}", lambda _: config.embedded(kubeconfig.CA), b"")
        embedded = self._parse(f"the CA in {path}", load_certificates, data) if data else []
        finding.trusted = finding.trusted or embedded
        shared = set(embedded) & set(finding.trusted)
        rotating = rotation_signer(self.host, finding.slot.family)
        finding.old_ca = bool(embedded) and (not shared or (bool(rotating) and shared != set(finding.trusted)))

    def _store_wins(self, finding: Finding, store: str) -> bool:
        """The kubelet uses its store. But it will not start once the copy in its kubeconfig has expired."""
        stored = Finding(finding.slot, finding.needs, trusted=finding.trusted, cert_path=store, key_path=store)
        try:
            self._read_pair(stored)
            self._judge(stored)
        except _Fault:
            return False
        if stored.verdict.status == EXPIRED and stored.verdict.faulty:
            return False
        self._read_pair(finding)
        own = finding.chain[0]
        self._check_node_identity(finding)
        finding.repoint = (
            own.not_after - self.now <= self.renew_before
            or stored.verdict.faulty
            or own.issuer != stored.chain[0].issuer
        )
        finding.chain, finding.key, finding.cert_path, finding.key_path = stored.chain, stored.key, store, store
        finding.renewed_by = RENEW if finding.repoint else KUBELET
        self._judge(finding)
        if finding.repoint and finding.verdict.status == OK:
            reason = (
                f"the kubelet uses {store}, but cannot start after the copy in its kubeconfig ends on"
                f" {own.not_after:%Y-%m-%d}"
            )
            finding.verdict = Verdict(DUE, reason, True)
        return True

    def _read_pair(self, finding: Finding) -> None:
        """Read both halves, so that either can help to rebuild the other."""
        faults = []
        for path, what, parse, attribute in (
            (finding.cert_path, kubeconfig.CERT, lambda data: leaf_first(load_certificates(data)), "chain"),
            (finding.key_path, kubeconfig.KEY, load_key, "key"),
        ):
            try:
                if path:
                    setattr(finding, attribute, self._load(path, parse))
                elif finding.config:
                    label = f"the {what} in {finding.slot.path}"
                    setattr(
                        finding,
                        attribute,
                        self._parse(label, parse, self._parse(label, finding.config.embedded, what) or b""),
                    )
            except _Fault as fault:
                faults.append(fault)
        if faults:
            raise min(faults, key=lambda fault: fault.args[0] != INVALID)
        if finding.key and not finding.chain[0].matches(finding.key):
            raise _Fault(
                INVALID, f"{finding.key_path or 'its key'} is not the key of {finding.cert_path or finding.slot.path}"
            )

    def _judge(self, finding: Finding) -> None:
        leaf, slot = finding.chain[0], finding.slot
        if slot.name == KUBELET_CLIENT:
            self._check_node_identity(finding)
        finding.issuers = chain_to(leaf, finding.chain[1:], finding.trusted) if finding.trusted else []
        if finding.issuers is None:
            raise _Fault(
                INVALID, f"{slot.path} is not signed by the CA in {slot.ca_path} (its issuer is {leaf.issuer})"
            )
        verdict = judge(leaf, finding.issuers, finding.needs, self.renew_before, self.now)
        signer = rotation_signer(self.host, slot.family) if finding.issuers else None
        if signer and verdict.status in (OK, DUE) and signer.pin not in [ca.pin for ca in finding.issuers]:
            verdict = Verdict(DUE, "signed by the CA that is being replaced", True)
        finding.verdict = finding.own_verdict = verdict
        if finding.old_ca and verdict.status == OK:
            finding.verdict = Verdict(DUE, f"embeds another CA than {slot.ca_path}", True)

    def _check_node_identity(self, finding: Finding) -> None:
        leaf = finding.chain[0]
        if not leaf.common_name.startswith("system:node:") or leaf.groups != ["system:nodes"]:
            finding.renewed_by = OWNER
            raise _Fault(INVALID, f"{finding.slot.path} holds {leaf.subject}, which is not a node's identity")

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
