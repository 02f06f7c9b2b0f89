"""Delete a host's keys, etcd's data and our state, once it has left the cluster. Archives stay."""

from __future__ import annotations

import glob
import logging
import os
import signal
from typing import Iterable, Iterator

from ... import clock, progress
from ...config.components import ETCDS, KUBELET
from ...engine.locking import on_this_host
from ...errors import Day2Error, FormatError, log_and_ignore
from ...node import kube_programs, kubeadm, processes, systemd, users
from ...node.data_folder import DataFolder
from ...node.host import Host
from ...node.inventory import locations
from ...pki.kubeconfig import CA, Kubeconfig
from ...records import Json
from . import kubeadm_join
from .note import FILE, LEFT, Note
from .options import Options

log = logging.getLogger(__name__)

_ARCHIVE = ".tar.age"


def paths_of(host: Host) -> list[str]:
    """Return the files and folders that hold this host's keys and data."""
    # The certificates of other static pods are not the cluster's.
    own = (each for each in locations(host) if each.job or each.families or set(each.used_by) & set(host.components))
    named = [path for each in own if not each.inline for path in (each.path, each.key_path)]
    named += [path for each in host.components.values() for path in each.loads()]
    named += [*host.listing(host.etcd_cert_dir), *(host.listing(host.kubelet.cert_dir) if host.kubelet else ())]
    folders = (DataFolder(host.components[name]) for name in ETCDS if name in host.components)
    data = [
        path
        for each in folders
        if each.path
        for path in (each.live, *glob.glob(f"{glob.escape(each.path)}/day2-*"), each.member.path("wal-dir"))
    ]
    secrets = (path for path in named if os.path.isfile(path) and not _is_only_certificates(host, path))
    return sorted(filter(None, {*secrets, *data, *_copies_of_admin_conf(host)}))


def end_kubeadm(host: Host) -> None:
    """End the `kubeadm join` of a run that was killed."""
    for process in processes.running([kube_programs.KUBEADM]):
        if f"--config={host.state.path(kubeadm_join.FOLDER, 'config')}" in process.argv:
            process.signal(signal.SIGKILL)
            clock.until(lambda gone=process: not gone.alive, 10)  # type: ignore[misc]


def wipe(options: Options) -> Json:
    host, warnings = options.host, []
    with on_this_host(options):
        note = Note.load(host.state)
        if note.phase != LEFT:
            raise Day2Error("It has not left the cluster, so it is not wiped. Run again")
        log.debug("wiping this host", extra=progress.CHANGE)
        folder = options.archives_dir
        # Without its manifests and kubeconfigs, neither the kubelet nor kubeadm can reach the cluster.
        archives = [*_delete([*note.paths, *host.listing(host.dir)])]
        os.makedirs(host.manifest_dir, exist_ok=True)
        warnings += _end_containers(host) if KUBELET in note.units else []
        for unit in note.units:
            systemd.retire(unit)
        last = host.state.path(FILE), host.state.path("logs")
        archives += _delete(path for path in host.listing(host.state.folder) if path not in last)
        host.state.save(None, FILE)
    archives += [path for path in (host.listing(folder) if folder else ()) if path.endswith(_ARCHIVE)]
    kept = sorted({os.path.dirname(path) for path in archives})
    text = f". Its archives stay in {' and '.join(kept)}" if kept else ""
    return {"changed": True, "warnings": warnings, "msg": f"wiped{text}"}


def _delete(paths: Iterable[str]) -> Iterator[str]:
    """Delete these files and folders, and follow no link. Yield the archives among them, which stay."""
    for path in paths:
        if _ARCHIVE in os.path.basename(path):
            yield path
        elif os.path.isdir(path) and not os.path.islink(path):
            yield from _delete([os.path.join(path, name) for name in os.listdir(path)])
            if not os.listdir(path) and not os.path.ismount(path):
                os.rmdir(path)
        elif os.path.lexists(path):
            os.unlink(path)


def _end_containers(host: Host) -> list[str]:
    """kubeadm also unmounts the pods' volumes before it deletes the kubelet's folder."""
    program = kube_programs.installed().get(kube_programs.KUBEADM, kube_programs.KUBEADM)
    socket = [f"--cri-socket={host.kubelet.runtime}"] if host.kubelet else []
    try:
        kubeadm.run(program, ["reset", "phase", "cleanup-node", *socket])
    except Day2Error as error:
        return [f"{host.name} may still have containers and their Secrets: {error}. Reboot it."]
    return []


def _is_only_certificates(host: Host, path: str) -> bool:
    """Those are public, and other programs may need them."""
    with log_and_ignore(log, f"{path} is taken for a secret", FormatError):
        data = host.read(path) or b""
        return b"-----BEGIN CERTIFICATE" in data and b"PRIVATE KEY" not in data
    return False


def _copies_of_admin_conf(host: Host) -> Iterator[str]:
    """Yield each ~/.kube/config that has nothing but this cluster and its admin."""
    for path in users.user_configs():
        with log_and_ignore(log, f"{path} is no copy of admin.conf", FormatError):
            own, theirs = (Kubeconfig(host.read(each) or b"") for each in (f"{host.dir}/admin.conf", path))
            names = [[user.get("name") for user in each.config.get("users") or []] for each in (own, theirs)]
            if len(theirs.config["clusters"]) == 1 and own.embedded(CA) == theirs.embedded(CA) and names[0] == names[1]:
                yield path
