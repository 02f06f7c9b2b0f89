"""The files on this host that a control-plane pod's flags lead to, and which of them are missing."""

from __future__ import annotations

import os
from typing import Iterable

from ..config.components import APISERVER, LEASE_HOLDERS
from ..config.flag_rules import OUTPUTS, named_paths
from ..config.flag_tables import kubeadm_default
from ..config.kubeadm import is_our_volume
from ..config.manifest import Manifest
from .host import Host
from .references import follow
from .static_pod import StaticPod


def manifest_of(host: Host, component: str) -> Manifest | None:
    pod = host.components.get(component)
    return pod.manifest if isinstance(pod, StaticPod) and component in (APISERVER, *LEASE_HOLDERS) else None


def reached_from(host: Host, manifest: Manifest, paths: Iterable[str]) -> dict[str, str]:
    """Follow `paths` through the files that name others. Map each mounted path in the pod to the host's."""
    reached = {}

    def to_host(path: str) -> str:
        mount = manifest.mount_of(path)
        if mount:
            reached[path] = os.path.realpath(host.reroot(mount[0]))
        return reached.get(path, "")

    follow(paths, to_host, host.read)
    return reached


def missing_files(host: Host, component: str) -> dict[str, str]:
    """Map the pod's paths of the absent or empty files to the host's.

    kubeadm's own certificates and kubeconfigs are left out: each host has different ones, which renewal rebuilds.
    """
    manifest = manifest_of(host, component)
    if not manifest:
        return {}
    flags = manifest.flags
    named = [path for flag, path in _inputs(manifest) if not kubeadm_default(component, flag, flags)]
    mounted = [each["mountPath"] for each in _our_mounts(manifest)]
    reached = reached_from(host, manifest, [*named, *mounted])
    return {path: reached[path] for path in (*named, *mounted) if path in reached and is_absent(host, reached[path])}


def unused_mounts(host: Host, manifest: Manifest) -> list[str]:
    """Return the names of our mounts to which no flag leads. The pod would not start once such a file is deleted."""
    named = [path for _, path in _inputs(manifest)]
    reached = reached_from(host, manifest, named)
    ours = _our_mounts(manifest)
    # Nothing is known of what a missing file would name.
    if any(is_absent(host, reached[path]) for path in named if path in reached):
        return []
    return [each["name"] for each in ours if each["mountPath"] not in reached]


def is_absent(host: Host, path: str) -> bool:
    """Return whether a file is missing or empty. The kubelet creates an empty one for a FileOrCreate mount."""
    if not host.exists(path):
        return True
    return os.path.isfile(path) and not os.path.getsize(path) and not host.read(path)


def _inputs(manifest: Manifest) -> list[tuple[str, str]]:
    return [(flag, path) for flag, path in named_paths(manifest.flags) if flag not in OUTPUTS]


def _our_mounts(manifest: Manifest) -> list[dict[str, str]]:
    return [each for each in manifest.host_volumes if is_our_volume(each)]
