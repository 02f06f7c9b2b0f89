"""Keep the Node's annotation of its runtime's socket, which kubeadm 1.34 takes off in some of its phases.

An older kubeadm fails without it, and so do the new one's other phases until the kubelet has its new files.
"""

from __future__ import annotations

import contextlib
from typing import Iterator

from ...clients.kube import NODES
from ...cluster.access import Access
from ...node.state_shapes import PROGRAMS

_ANNOTATION, _SAVED = "kubeadm.alpha.kubernetes.io/cri-socket", (PROGRAMS, "cri_socket.json")


@contextlib.contextmanager
def kept(access: Access) -> Iterator[None]:
    """Put the annotation back after the block. If this is killed, the next call does that first."""
    api, node = access.as_node()
    state, path = access.host.state, f"{NODES}/{node}"
    present = (api.get(path) or {}).get("metadata", {}).get("annotations", {}).get(_ANNOTATION)
    saved = {"socket": present} if present else state.load(*_SAVED)

    def put_back() -> None:
        if saved:
            patch = {"metadata": {"annotations": {_ANNOTATION: saved["socket"]}}}
            api.ask("PATCH", path, patch, headers={"Content-Type": "application/merge-patch+json"})

    state.save(saved or None, *_SAVED)
    put_back()
    try:
        yield
    finally:
        put_back()
        state.save(None, *_SAVED)
