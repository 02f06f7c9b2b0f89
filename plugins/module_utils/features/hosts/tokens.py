"""The bootstrap tokens with which hosts join."""

from __future__ import annotations

import logging
import secrets
from datetime import timedelta

from ... import progress
from ...clients.kube import Api
from ...config.durations import iso, utc_now

log = logging.getLogger(__name__)

# Enough for a host to pull its images. It matters only if the run is killed.
LIFETIME = timedelta(minutes=30)
_SECRETS, _LABEL = "/api/v1/namespaces/kube-system/secrets", "day2.kubeadm/join"


def create(api: Api, node: str) -> str:
    name, secret = secrets.token_hex(3), secrets.token_hex(8)
    log.debug("creating a bootstrap token for %s", node, extra=progress.CHANGE)
    fields = {
        "description": f"With this, day2.kubeadm.join adds {node}.",
        "token-id": name,
        "token-secret": secret,
        "expiration": iso(utc_now() + LIFETIME),
        "usage-bootstrap-authentication": "true",
        "auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
    }
    metadata = {"name": f"bootstrap-token-{name}", "labels": {_LABEL: "true"}}
    api.ask("POST", _SECRETS, {"metadata": metadata, "type": "bootstrap.kubernetes.io/token", "stringData": fields})
    return f"{name}.{secret}"


def names(api: Api) -> list[str]:
    return api.names(f"{_SECRETS}?labelSelector={_LABEL}")


def delete_all(api: Api) -> bool:
    """Delete our tokens, those of killed runs too. Say whether there were any."""
    found = names(api)
    for name in found:
        api.ask("DELETE", f"{_SECRETS}/{name}", also=(404,))
    return bool(found)
