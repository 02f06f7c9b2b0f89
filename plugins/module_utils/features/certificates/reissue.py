"""Decide whether one certificate needs renewal, and issue the new one or a signing request for it."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Mapping, Sequence

from ...config.durations import span
from ...errors import Day2Error, FormatError
from ...node.authorities import authority, of_other_families, rotation_signer
from ...node.certificate_location import KUBELET_CLIENT
from ...node.certificate_status import KUBELET, OPT_IN, OWNER, CertificateStatus
from ...node.files import Write
from ...node.host import Host
from ...pki import issue
from ...pki.certificates import Certificate, Identity, bundle, chain_to, leaf_first, load_certificates
from ...pki.constraints import outside
from ...pki.keys import key_pem, load_key, new_key_like, pin
from ...pki.requests import answer_refusal_reason, make_proof, make_request
from ...pki.status import DUE, EXPIRED, INVALID, MISSING, NOT_YET_VALID, OK
from . import rebuild
from .key_uses import other_use
from .placement import writes_for

# The lifetimes that were asked for where a CA's end cut them short, by certificate.
LIFETIMES = "lifetimes.json"


@dataclass
class Policy:
    """The user's settings for a renewal."""

    renew_before: timedelta
    validity: timedelta | None = None
    force: bool = False
    rotate_keys: bool = False
    kubelet_serving: bool = False
    # Certificates that a CA elsewhere has signed for this host's requests, as PEM by name.
    signed: Mapping[str, str] = field(default_factory=dict)
    # A random value of this run. A request signs it with the old key, so that the signature cannot be replayed.
    challenge: str = ""


@dataclass
class Outcome:
    """The decision on one certificate: new files, a signing request, or neither."""

    reason: str
    writes: list[Write] = field(default_factory=list)
    new: Certificate | None = None
    request: dict[str, Any] | None = None
    # A new key that stays on this host until the signed certificate comes back.
    waiting_key: Write | None = None
    warning: str = ""


def renewal_reason(status: CertificateStatus, policy: Policy) -> str | None:
    """Say why a certificate needs renewal, or return None. Raise if the operator must repair something first."""
    state, reason, faulty = status.own_verdict or status.verdict
    if status.renewed_by == OWNER and state == INVALID and status.location.name == KUBELET_CLIENT:
        raise Day2Error(
            f"{reason}. Give the kubelet its own credentials: move that file away and run again, or join the node anew"
        )
    if status.renewed_by == OWNER or (status.renewed_by == OPT_IN and not policy.kubelet_serving):
        return None
    if status.renewed_by == KUBELET and not status.config:
        return None
    if state == INVALID:
        whole = status.key and status.is_whole
        if whole and (policy.force or status.old_ca):
            return reason
        remedy = "force its renewal to have an accepted CA sign it" if whole else "delete it to have it rebuilt"
        raise Day2Error(f"{reason}. Restore the right file, or {remedy}")
    if state == NOT_YET_VALID and not policy.force:
        raise Day2Error(f"{status.location.path} is {reason}. If the clock is right, force its renewal")
    if status.renewed_by == KUBELET:
        return reason if faulty else None
    return reason if state in (DUE, EXPIRED, MISSING) else "forced" if policy.force else None


class Reissue:
    """The renewal of one certificate. It returns the writes, and makes none itself."""

    def __init__(self, host: Host, status: CertificateStatus, policy: Policy, now: datetime) -> None:
        self.host, self.status, self.policy, self.now = host, status, policy, now
        self.name = status.location.name
        self._waiting_path = host.state.path("requests", f"{self.name}.key")

    def outcome(self) -> Outcome:
        outcome = self._outcome()
        if self.policy.rotate_keys and (outcome.new or outcome.request) and self._reason_to_keep_key:
            kept = f"The key of {self.status.location.path} is not replaced: {self._reason_to_keep_key}."
            outcome.warning = f"{outcome.warning} {kept}".strip()
            outcome.reason += f"; its key stays: {self._reason_to_keep_key}"
        elif self.policy.rotate_keys and outcome.new and self.status.location.job.endswith("admin.conf"):
            outcome.warning = f"{outcome.warning} {self._no_revocation_warning()}".strip()
        return outcome

    def _no_revocation_warning(self) -> str:
        old = self.status.leaf
        if not old or not old.valid_at(self.now):
            return ""
        by_rbac = "" if "system:masters" in old.groups else ", or give its RBAC bindings to another user and group"
        return (
            f"The old certificate and key of {self.status.location.path} still work until {old.not_after:%Y-%m-%d},"
            " since Kubernetes has no revocation. If they have leaked, replace the CA with"
            f" day2.kubeadm.rotate_ca{by_rbac}."
        )

    @functools.cached_property
    def _reason_to_keep_key(self) -> str | None:
        return other_use(self.host, self.status)

    @property
    def _wants_new_key(self) -> bool:
        if not self.status.key and self._reason_to_keep_key:
            raise Day2Error(f"{self.status.key_path} cannot be made anew: {self._reason_to_keep_key}. Restore it")
        return not self.status.key or (self.policy.rotate_keys and not self._reason_to_keep_key)

    def _outcome(self) -> Outcome:
        status = self.status
        reason, answer = renewal_reason(status, self.policy), self._signed_chain()
        if not reason and not answer:
            left_alone = status.verdict.status != OK and status.renewed_by in (OPT_IN, OWNER)
            advice = (
                "Set day2_renew_kubelet_serving to remake it."
                if status.renewed_by == OPT_IN
                else "It is not ours to renew."
            )
            return self._repair_kubeconfig_only(
                status.verdict.reason,
                f"{status.location.path}: {status.verdict.reason}. {advice}" if left_alone else "",
            )
        identity, lifetime = self._template()
        reason = reason or "signed on request"
        if answer:
            return self._accept(answer, identity, reason)
        if status.renewed_by == OPT_IN:
            return self._self_sign(identity, lifetime, reason)
        return self._renew(identity, lifetime, reason)

    def _renew(self, identity: Identity, lifetime: timedelta, reason: str) -> Outcome:
        location = self.status.location
        acceptable = self._acceptable_issuers()
        if not acceptable and self.status.issuers == [] and all(link.trusted for link in self.status.links):
            # The CA is on another host, or external. The signer finds the CA from the present certificate's issuer.
            return self._request(identity, lifetime, [], reason)
        if not acceptable:
            bundles = " and ".join(dict.fromkeys(link.edge.bundle for link in self.status.links))
            raise Day2Error(f"{location.path} needs a new certificate, but no CA for it is in {bundles}. Restore that")
        signer = authority(self.host, location.ca_path, acceptable, [*self.status.trusted, *self.status.chain[1:]])
        ends = signer.ends if signer else max(ca.not_after for ca in acceptable)
        if ends <= self.now:
            raise Day2Error(
                f"The CA of {location.path}, {location.ca_path}, expired on {ends:%Y-%m-%d}. Run"
                " day2.kubeadm.rotate_ca with day2_ca_stage=extend"
            )
        pointless = self._why_pointless(lifetime, ends)
        if pointless:
            return self._repair_kubeconfig_only(pointless, f"{location.path} is not renewed: {pointless}.")
        if not signer:
            return self._request(identity, lifetime, acceptable, reason)
        key = self._key()
        new = signer.sign(identity, key.public_key(), lifetime, self.now)
        return self._outcome_with([new, *self._intermediates_for(new)], key, lifetime, reason)

    def _acceptable_issuers(self) -> list[Certificate]:
        """Return the CAs that may sign the new certificate.

        During a rotation, that is the CA which signs now. Otherwise it is the old certificate's issuer, or else the CAs
        that the certificate's verifiers trust.
        """
        status, trusted = self.status, self.status.trusted
        issuers = status.issuers or (status.leaf and chain_to(status.leaf, status.chain[1:], trusted)) or []
        signer = rotation_signer(self.host, status.families, issuers or trusted)
        if signer:
            return [signer]
        others = set() if issuers else of_other_families(self.host, status.families)
        return issuers[:1] or [ca for ca in trusted if ca not in others] or trusted

    def _why_pointless(self, lifetime: timedelta, ca_ends: datetime) -> str | None:
        """Say why a new certificate would last no longer than the present one, or return None."""
        leaf = self.status.leaf
        if not leaf or self.policy.force or (self.status.own_verdict or self.status.verdict).faulty:
            return None
        if ca_ends <= leaf.not_after:
            return (
                f"its CA ends first, on {ca_ends:%Y-%m-%d}, so a new one would last no longer. Run"
                " day2.kubeadm.rotate_ca"
            )
        if self.now + lifetime - leaf.not_after < min(timedelta(days=1), lifetime / 10):
            return (
                f"it is as good as new, and lasts only {span(lifetime)}. Set a longer validity or a shorter"
                " renew_before"
            )
        return None

    def _template(self) -> tuple[Identity, timedelta]:
        leaf, needs = self.status.leaf, self.status.needs
        issuer = next(iter(self.status.issuers or []), None)
        identity, lifetime = (
            (leaf, issue.lifetime_of(leaf, issuer)) if leaf else rebuild.template(self.host, self.status)
        )
        note = self.host.note(LIFETIMES).get(self.name, {})
        if leaf and note.get("serial") == leaf.serial:
            lifetime = timedelta(seconds=note["seconds"])
        return issue.amended(identity, needs.sans, needs.usages), self.policy.validity or lifetime

    def _key(self) -> Any:
        status = self.status
        if not self._wants_new_key:
            return status.key
        model = status.leaf or next(iter(status.trusted), None)
        return new_key_like(model.public_key if model else None)

    def _intermediates_for(self, new: Certificate) -> list[Certificate]:
        rest = self.status.chain[1:]
        return rest if any(new.issued_by(each) for each in rest) else []

    def _outcome_with(self, chain: Sequence[Certificate], key: Any, lifetime: timedelta | None, reason: str) -> Outcome:
        new = chain[0]
        outcome = Outcome(reason, writes_for(self.host, self.status, chain, key, self.now), new)
        capped = any(new.not_after == ca.not_after for ca in self.status.trusted)
        # Kubespray's etcd certificates last a century, like their CA, so every renewal is capped a little. That
        # deserves no warning.
        if lifetime and capped and new.not_after - self.now < min(lifetime, 10 * issue.YEAR):
            outcome.warning = (
                f"{self.status.location.path} is capped at its CA's expiry, {new.not_after:%Y-%m-%d}. Run"
                " day2.kubeadm.rotate_ca before then."
            )
            note = {"serial": new.serial, "seconds": lifetime.total_seconds()}
            outcome.writes.append(self.host.state.write({**self.host.note(LIFETIMES), self.name: note}, LIFETIMES))
        if self.host.exists(self._waiting_path):
            outcome.writes.append(Write(self._waiting_path, None))
        return outcome

    def _repair_kubeconfig_only(self, reason: str, warning: str) -> Outcome:
        needs_repair = self.status.old_ca or self.status.repoint
        return Outcome(
            reason, writes_for(self.host, self.status, [], None, self.now) if needs_repair else [], warning=warning
        )

    def _self_sign(self, identity: Identity, lifetime: timedelta, reason: str) -> Outcome:
        """Sign the kubelet's serving certificate as the kubelet does: with a new CA whose key is thrown away."""
        pointless = self._why_pointless(lifetime, self.now + 2 * lifetime + issue.YEAR * 100)
        if pointless:
            return Outcome(pointless)
        key = self._key()
        ca_key = new_key_like(key.public_key())
        ca = issue.self_sign(
            issue.ca_identity(f"{self.host.node_name[:48]}-ca@{self.now.timestamp():.0f}"), ca_key, lifetime, self.now
        )
        new = issue.Authority(ca, ca_key, ca.not_after).sign(identity, key.public_key(), lifetime, self.now)
        return self._outcome_with([new, ca], key, None, reason)

    def _request(self, identity: Identity, lifetime: timedelta, issuers: Sequence[Certificate], reason: str) -> Outcome:
        status, forbidden = self.status, outside(identity, self.status.issuers or issuers)
        if forbidden:
            raise Day2Error(f"No client would accept {identity.subject}: {forbidden}. Do without that SAN")
        waiting = self._waiting_key()
        key = waiting if waiting and self._wants_new_key else self._key()
        request = {
            "name": self.name,
            "path": status.location.path,
            "csr": make_request(identity, key),
            "validity": f"{lifetime.total_seconds():.0f}s",
            "ca_path": status.location.ca_path,
            "issuer": issuers[0].subject if issuers else status.chain[0].issuer,
            "ca_pins": [ca.pin for ca in issuers],
            # These show a signer that the host had this identity before.
            "previous": bundle(status.chain).decode(),
            "proof": make_proof(status.key, pin(key.public_key()), self.policy.challenge) if status.key else "",
        }
        fresh = key is not status.key and key is not waiting
        return Outcome(reason, request=request, waiting_key=Write(self._waiting_path, key_pem(key)) if fresh else None)

    def _waiting_key(self) -> Any:
        data = self.host.read(self._waiting_path)
        return load_key(data) if data else None

    def _signed_chain(self) -> list[Certificate]:
        """Return the chain that the caller gave for this certificate, unless it is installed already or is older."""
        if self.name not in self.policy.signed:
            return []
        try:
            answer = leaf_first(load_certificates(self.policy.signed[self.name]))
        except FormatError as error:
            raise Day2Error(f"The certificate handed in for {self.name} cannot be read: {error}. Replace it") from None
        new, old = answer[0], self.status.leaf
        same_name = (
            old and new.subject == old.subject and new.not_before < old.not_before and new.not_after < old.not_after
        )
        return [] if new == old or same_name else answer

    def _accept(self, answer: list[Certificate], identity: Identity, reason: str) -> Outcome:
        """Check a chain that was signed elsewhere against the request, and return its writes."""
        status, waiting = self.status, self._waiting_key()
        key = waiting if waiting and (answer[0].matches(waiting) or not status.key) else status.key
        offered = [*answer, *status.chain[1:]]
        trusted = status.trusted or [ca for ca in answer[1:] if status.leaf and status.leaf.issued_by(ca)]
        refusal = (
            answer_refusal_reason(offered, identity, key, trusted, self.now) if key else "no request was made for it"
        )
        if refusal:
            raise Day2Error(
                f"The certificate handed in for {self.name} is refused: {refusal}. Have its request signed again"
            )
        issuers = chain_to(answer[0], offered[1:], trusted) or []
        return self._outcome_with(
            [answer[0], *(ca for ca in issuers if ca not in trusted or ca in status.chain)],
            key,
            self._template()[1],
            reason,
        )
