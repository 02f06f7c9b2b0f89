"""Report a host's certificates and pending restarts."""

from __future__ import annotations

import functools
import logging
import os
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Mapping, Sequence

from ...cluster.access import Access
from ...config.components import APISERVER, CA_NAMES
from ...config.durations import duration, utc_now
from ...config.flag_tables import loopback_life
from ...engine.host_options import HostOptions
from ...errors import Day2Error, FormatError
from ...node import history, staleness
from ...node.authorities import ROTATION
from ...node.certificate_location import KUBECONFIG, PAIR, CertificateLocation
from ...node.certificate_status import OWNER, CertificateStatus, Inspector
from ...node.host import Host
from ...node.inventory import locations
from ...node.static_pod import StaticPod
from ...pki.certificates import load_certificates, san
from ...records import Json
from . import etcd_files

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options(HostOptions):
    renew_before: str = "30d"
    sans: Any = None
    paths: Sequence[str] | None = None

    @functools.cached_property
    def inspector(self) -> Inspector:
        renew_before = duration(self.renew_before, "renew_before")
        return Inspector(self.host, utc_now(), renew_before, wanted_sans(self.sans, []))

    @functools.cached_property
    def access(self) -> Access:
        return Access(self.host, on_disk=self.inspector.all())


def run(options: Options) -> Json:
    host, now, only = options.host, options.inspector.now, options.paths
    statuses = options.access.on_disk if only is None else _statuses_of_paths(options.inspector, only)
    reasons = staleness.pending_restarts(host) if only is None else {}
    rotations = host.note(ROTATION)
    return {
        "changed": False,
        "certificates": [status.report(now) for status in statuses],
        "pending_restarts": list(reasons),
        "restart_reasons": reasons,
        "rotations": {
            name: "issue" if rotations[family]["signer"] == "new" else "trust"
            for name, family in CA_NAMES.items()
            if family in rotations
        },
        "runs": history.runs(host.state),
        "etcd_files": etcd_files.describe(host) if only is None else {"own": {}, "held": {}},
        "notes": [f"{each.problem}." for each in host.components.values() if each.problem] + _loopback_notes(host, now),
    }


def wanted_sans(given: Any, names: Sequence[str]) -> dict[str, list[str]]:
    """Return the SANs that each certificate needs. A plain list applies to `names`, or else to the API server's."""
    by_name = given if isinstance(given, Mapping) else dict.fromkeys(names or ["apiserver"], given or [])
    if not all(isinstance(each, list) for each in by_name.values()):
        raise Day2Error("sans must be a list, or a map from a certificate's name to a list.")
    return {name: [san(each) for each in listed] for name, listed in by_name.items()}


def loopback_note(age: timedelta, version: tuple[int, int] | None) -> str | None:
    """Return a warning if an API server of this age is within 30 days of its loopback certificate's expiry."""
    limit = loopback_life(version)
    if limit - age > timedelta(days=30):
        return None
    return (
        f"{APISERVER} has run for {age.days} days, and its in-memory loopback certificate lasts {limit.days}. "
        "Run day2.kubeadm.renew with day2_force_restart=true."
    )


def _loopback_notes(host: Host, now: datetime) -> list[str]:
    api = host.components.get(APISERVER)
    process = api.process() if api else None
    if not (process and isinstance(api, StaticPod) and api.manifest):
        return []
    note = loopback_note(timedelta(seconds=now.timestamp() - process.started), api.manifest.version)
    return [note] if note else []


def _statuses_of_paths(inspector: Inspector, paths: Sequence[str]) -> list[CertificateStatus]:
    known = {os.path.realpath(location.path): location for location in locations(inspector.host)}
    statuses = []
    for path in dict.fromkeys(paths):
        location = known.get(os.path.realpath(path))
        status = inspector.one(location or _guess_location(inspector.host, path))
        if status:
            status.renewed_by = status.renewed_by if location else OWNER
            statuses.append(status)
    return statuses


def _guess_location(host: Host, path: str) -> CertificateLocation:
    """Guess the kind of a file that no component on this host uses. Its key and CA are unknown."""
    name = os.path.basename(path)
    data = b""
    try:
        data = host.read(path) or b""
        first = load_certificates(data)[0]
    except FormatError as error:
        log.debug("%s is no PEM certificate, so it may be a kubeconfig: %s", path, error)
        is_config = b"clusters" in data.replace(b"\0", b"")
        return (
            CertificateLocation(name, KUBECONFIG, path)
            if is_config
            else CertificateLocation(os.path.splitext(name)[0], PAIR, path)
        )
    return CertificateLocation(os.path.splitext(name)[0], "ca" if first.is_ca else PAIR, path)
