"""Give a new host's manifests what its peer's have beyond kubeadm's own. No function here does I/O."""

from __future__ import annotations

import json
import re

from ...config.args import Wanted
from ...config.manifest import Manifest
from ...config.merge import upgrade_manifest
from ...records import Json


def with_address(text: str, old: str, new: str) -> str:
    part = r"[\w.:]" if ":" in old else r"[\w.]"
    return re.sub(f"(?<!{part}){re.escape(old)}(?!{part})", new, text)


def patch_for(peers: str, rendered: tuple[Json, Json], addresses: tuple[str, str], flags: Wanted) -> list[Json]:
    """Return a JSON patch that gives kubeadm's pod the peer's hand edits, and then these `flags`.

    `peers` is the peer's manifest. `rendered` and `addresses` are first for the peer, and then for the new host.
    """
    live = Manifest(with_address(peers, *addresses))
    theirs = json.loads(with_address(json.dumps(rendered[0]), *addresses))
    own = Manifest(json.dumps(upgrade_manifest(live, theirs, rendered[1])[0]))
    own.set_flags(flags)
    return [{"op": "replace", "path": f"/{key}", "value": own.pod[key]} for key in ("metadata", "spec")]


def kube_vip_for(peers: str, addresses: tuple[str, str]) -> str:
    """Only the host that founded the cluster has super-admin.conf."""
    return with_address(peers, *addresses).replace("super-admin.conf", "admin.conf")
