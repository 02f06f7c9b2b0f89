"""The certificates in Kubespray's etcd folder, for comparing them with its master copies."""

from __future__ import annotations

import os

from ...node.authorities import trusted_in
from ...node.certificate_location import KUBESPRAY_NAME
from ...node.host import Host
from ...pki.certificates import bundle
from ...pki.copies import summary
from ...records import Json


def describe(host: Host) -> Json:
    """Summarize each certificate in the folder under `held`. `own` has this host's own ones, with their PEM."""
    if not host.live:
        return {"own": {}, "held": {}}
    own, held = {}, {}
    for path in host.listing(host.etcd_cert_dir):
        name, extension = os.path.splitext(os.path.basename(path))
        parts = KUBESPRAY_NAME.fullmatch(name) if extension == ".pem" and not name.endswith("-key") else None
        chain = trusted_in(host, path) if parts and not os.path.islink(path) else []
        if parts and chain:
            held[name] = summary(chain[0])
            if parts[2] == host.name:
                own[name] = {**held[name], "pem": bundle(chain).decode()}
    return {"own": own, "held": held}
