"""Sign other hosts' requests, on a host that holds the CA's key."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Iterator, Sequence

from ...config.durations import duration, utc_now
from ...config.urls import is_loopback
from ...engine import staging
from ...engine.change import writes_of
from ...engine.host_options import HostOptions
from ...errors import Day2Error, FormatError
from ...node.authorities import ROTATION, authority, cas_on, trusted_in
from ...node.certificate_location import CA, KUBELET_CLIENT, CertificateLocation
from ...node.certificate_status import Inspector
from ...node.host import Host
from ...node.inventory import locations
from ...pki.certificates import Certificate, Identity, bundle, certificates_in, chain_to
from ...pki.issue import YEAR, lifetime_of
from ...pki.keys import pins_in
from ...pki.requests import Request
from ...pki.rotation import reaches
from ...pki.workers import Worker, allowed_identity, proved_earlier
from ...records import Json

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options(HostOptions):
    requests: Sequence[Json] = ()
    validity: str = ""
    # Set for a worker's requests: the worker's own names, and the names of other hosts, which it must not get.
    only_for: Sequence[str] | None = None
    others: Sequence[str] = ()
    # The host whose etcd certificate, as Kubespray stores it here, may show the identity of one that was lost.
    master_copy_of: str = ""
    # Whether an expired certificate still proves the worker's identity.
    after_expiry: bool = False


def run(options: Options) -> Json:
    host = options.host
    if options.stage_id:
        host = host.after(writes_of(staging.load(host.state, options.stage_name).values()))
    signer = _Signer(host, options, utc_now())
    certificates, unsigned = {}, []
    for entry in options.requests:
        name = entry.get("name")
        try:
            if not _is_request(entry):
                raise Day2Error("a request needs `name`, `csr`, and `ca` or `ca_pins`")
            signed = signer.sign(entry)
        except Day2Error as error:
            raise Day2Error(f"Not signing {name} on {host.name}: {error}. Nothing was signed.") from None
        if signed:
            log.debug("signed %s: serial %s, until %s", name, signed[0].serial, signed[0].not_after)
            certificates[name] = "" if options.check_mode else bundle(signed).decode()
        else:
            log.debug("not signing %s: this host has no key of its CA", name)
            unsigned.append(name)
    result = {"certificates": certificates, "unsigned": unsigned, "vetted": signer.vetted, "limits": signer.limits}
    return {"changed": bool(certificates), **result}


def _is_request(entry: dict[str, Any]) -> bool:
    texts = all(isinstance(entry.get(key) or "", str) for key in ("name", "csr", "previous", "proof"))
    names_a_ca = entry.get("ca") or entry.get("ca_pins") or entry.get("previous")
    return bool(texts and entry.get("name") and entry.get("csr") and names_a_ca)


class _Signer:
    def __init__(self, host: Host, options: Options, now: datetime) -> None:
        self.host, self.options, self.now = host, options, now
        self.worker = None if options.only_for is None else self._worker()
        # The digests of a worker's requests that ask only for its own identity. Only these may go to an external CA.
        self.vetted: list[str] = []
        # By digest: which CAs may sign each such request, and for how long.
        self.limits: dict[str, Json] = {}

    def sign(self, entry: dict[str, Any]) -> list[Certificate]:
        """Return the new certificate, followed by its CA if the request names none.

        Return an empty list if this host does not have the CA's key.
        """
        request, previous = Request(entry["csr"]), certificates_in(entry.get("previous"))[:1]
        if request.is_ca:
            raise Day2Error("it asks to be a CA")
        pins, by_name = str(entry.get("ca_pins") or ""), entry.get("ca")
        for location, cas in self._cas():
            wanted = [ca for ca in cas if ca.pin in pins or location.name == by_name]
            wanted = wanted if pins or by_name else [ca for ca in cas if any(each.issued_by(ca) for each in previous)]
            if not wanted:
                continue
            identity: Identity = request
            lifetime = duration(entry.get("validity") or "365d", "validity")
            if self.worker:
                identity, lifetime = self._for_worker(self.worker, request, entry, location, lifetime)
                wanted = [ca for ca in wanted if self._may_sign_for_worker(ca, location, identity)]
                limit = {"ca_pins": [ca.pin for ca in wanted], "validity": f"{lifetime.total_seconds():.0f}s"}
                self.limits[request.digest] = limit
            try:
                signer = authority(self.host, location.path, wanted)
            except FormatError as error:
                raise Day2Error(f"{location.key_path} cannot be read: {error}. Restore it") from None
            if signer and signer.ends <= self.now:
                raise Day2Error(
                    f"{location.path} expired on {signer.ends:%Y-%m-%d}. Run day2.kubeadm.rotate_ca with"
                    " day2_ca_stage=extend"
                )
            if signer:
                signed = signer.sign(identity, request.public_key, lifetime, self.now)
                return [signed] if pins or by_name else [signed, signer.certificate]
        return []

    def _cas(self) -> Iterator[tuple[CertificateLocation, list[Certificate]]]:
        for location in locations(self.host):
            if location.kind == CA and location.families:
                yield location, trusted_in(self.host, location.path)
        if not self.worker:
            yield CertificateLocation("", CA, ""), cas_on(self.host)

    def _may_sign_for_worker(self, ca: Certificate, location: CertificateLocation, identity: Identity) -> bool:
        """Say whether this CA may sign for a worker.

        A bundle may also hold a CA that gives wider access, such as etcd's or the front proxy's.
        """
        model = identity if isinstance(identity, Certificate) else self._own_kubelets
        rotation = self.host.note(ROTATION).get(location.families[0])
        if (model and model.issued_by(ca)) or (rotation and reaches(rotation, [ca])):
            return True
        try:
            return ca.pin in pins_in(self.host.read(location.key_path) or b"")
        except FormatError as error:
            log.debug("%s does not sign for workers, since %s is unreadable: %s", ca.subject, location.key_path, error)
            return False

    def _for_worker(
        self, worker: Worker, request: Request, entry: dict[str, Any], ca: CertificateLocation, asked: timedelta
    ) -> tuple[Identity, timedelta]:
        """Return the identity and lifetime that a worker may have. Raise if the request asks for another's identity."""
        trusted = trusted_in(self.host, ca.path)
        previous = certificates_in(entry.get("previous"))
        # The certificates after the first are intermediates. They count only if they chain to a trusted CA.
        issuers = (chain_to(previous[0], previous[1:], trusted) or []) if previous else []
        earlier = proved_earlier(
            request, next(iter(previous), None), entry.get("proof") or "", [*trusted, *issuers], worker.challenge
        )
        identity = allowed_identity(request, worker, ca.families[0], earlier, self._master_copy(trusted), self.now)
        self.vetted.append(request.digest)
        if self.options.validity:
            return identity, duration(self.options.validity, "validity")
        had = lifetime_of(identity) if isinstance(identity, Certificate) else YEAR
        is_master = isinstance(identity, Certificate) and identity is not earlier
        return identity, had if is_master else min(asked, max(had, YEAR))

    def _master_copy(self, trusted: list[Certificate]) -> Certificate | None:
        owner = self.options.master_copy_of
        held = trusted_in(self.host, f"{self.host.etcd_cert_dir}/node-{owner}.pem") if owner else []
        return held[0] if held and chain_to(held[0], held[1:], trusted) else None

    def _worker(self) -> Worker:
        found = [each for each in Inspector(self.host, self.now).all() if each.leaf and each.location.kind != CA]
        self._own_kubelets = next((each.leaf for each in found if each.location.name == KUBELET_CLIENT), None)
        served = [name for each in found if each.leaf and each.location.job == "apiserver" for name in each.leaf.sans]
        return Worker(
            self.options.only_for or [],
            [name for name in (*(self.options.others), *served) if not is_loopback(name)],
            [each.leaf for each in found if each.leaf],
            self.options.challenge,
            self.options.after_expiry,
        )
