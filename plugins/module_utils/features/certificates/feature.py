"""Keep an undo from replacing a working certificate with one that is expired or invalid, or lacks the endpoint."""

from __future__ import annotations

import os
from typing import Mapping, Sequence

from ...config.durations import utc_now
from ...config.urls import endpoint
from ...engine.change import Feature
from ...node.authorities import trusted_in
from ...node.certificate_location import key_beside
from ...node.certificate_status import CertificateStatus, Inspector
from ...node.files import Write
from ...node.host import Host
from ...pki.status import DUE, OK


class Certificates(Feature):
    name = "certificates"

    def keeps(self, host: Host, undo: Sequence[Write]) -> dict[str, str]:
        """Return the paths that `undo` must leave alone. A certificate maps to the reason, and its key to ""."""
        if not undo:
            return {}
        now, paths = utc_now(), {write.path for write in undo}
        current = {each.location.path: each for each in Inspector(host, now).all() if not each.location.inline}
        kept: dict[str, str] = {}
        before = host.after(undo)
        for old in Inspector(before, now).all():
            new = current.get(old.location.path)
            if (
                new
                and not old.location.inline
                and old.verdict.status not in (OK, DUE)
                and new.verdict.status in (OK, DUE)
            ):
                own = {each for path in new.paths for each in (path, os.path.realpath(path))}
                copies = (
                    {path for path in paths if path.endswith("/.kube/config")}
                    if old.location.name == "admin.conf"
                    else set()
                )
                kept.update(dict.fromkeys((own | copies) & paths, ""))
                kept[os.path.realpath(old.location.path)] = (
                    f"its old certificate is {old.verdict.status.replace('_', ' ')}"
                )
            if new and old.location.job == "apiserver" and _loses_endpoint(old, new, current):
                kept.update(dict.fromkeys(set(map(os.path.realpath, new.paths)) & paths, ""))
                kept[os.path.realpath(new.location.path)] = (
                    "the old one lacks the endpoint, which clients may still use"
                )
        # This host does not use Kubespray's master copies, but Kubespray's next run hands them out.
        for path in paths.intersection(host.listing(host.etcd_cert_dir)).difference(kept):
            was, present = trusted_in(before, path), trusted_in(host, path)
            if was and present and present[0].valid_at(now) and was[0].not_after <= now:
                kept.update({key_beside(path): "", path: "its old certificate is expired"})
        return kept


def _loses_endpoint(old: CertificateStatus, new: CertificateStatus, current: Mapping[str, CertificateStatus]) -> bool:
    """Say whether only the new serving certificate has the name at which admin.conf reaches the API."""
    admins = (each.config for each in current.values() if each.location.job == "admin.conf" and each.config)
    names = [endpoint(config.server).host for config in admins]
    return any(new.leaf and old.leaf and new.leaf.covers(name) and not old.leaf.covers(name) for name in names)
