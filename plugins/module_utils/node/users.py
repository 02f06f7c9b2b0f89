"""Find the other users of a renewed file: programs that mount it, and copies of admin.conf in home folders."""

from __future__ import annotations

import base64
import glob
import logging
import os
import pwd
from typing import Iterator, Mapping

from ..config.components import ALL
from ..errors import FormatError, log_and_ignore
from ..pki.kubeconfig import CA, CERT, KEY, Kubeconfig
from . import processes
from .files import Write, write_to
from .host import Host

log = logging.getLogger(__name__)

_CNI_FOLDERS = {"/etc/calico/certs": "calico-node", "/etc/cilium/certs": "cilium"}


def unmanaged_users(host: Host, path: str) -> list[str]:
    """Return the programs that use a file and that we do not restart: by a mount, or a CNI's hard link."""
    real = os.path.realpath(path)
    names = set()
    for folder, name in _CNI_FOLDERS.items():
        with log_and_ignore(log, f"the files in {folder} cannot be compared", OSError):
            if any(os.path.samefile(real, other) for other in glob.glob(f"{folder}/*")):
                names.add(name)
    ours = [each.process() for each in host.consumers.values() if real in each.loads()]
    places = processes.as_mounted([real, os.path.dirname(real)])
    for process in processes.running():
        is_other = process.program not in (*ALL, "pause") and not process.is_native
        if is_other and places & {(each.device, each.source) for each in process.mounts}:
            is_restarted = any(one and process.shares_root_with(one) for one in ours)
            if not is_restarted:
                names.add(process.program)
    return sorted(names)


def kubeconfig_writes(host: Host, path: str, config: Kubeconfig) -> list[Write]:
    before = host.read(path)
    if before and Kubeconfig(before).config == config.config:
        return []
    is_admin = before and path == f"{host.dir}/admin.conf"
    return [
        write_to(path, config.render()),
        *(_follow_admin_conf(host, Kubeconfig(before or b""), config) if is_admin else []),
    ]


def _follow_admin_conf(host: Host, old: Kubeconfig, new: Kubeconfig) -> Iterator[Write]:
    """Update each ~/.kube/config that holds the old certificate and its key, whatever else it has gained."""
    swaps = {field: (old.embedded(field), new.embedded(field)) for field in (CERT, KEY, CA)}
    texts = {
        field: (base64.b64encode(was), base64.b64encode(now)) for field, (was, now) in swaps.items() if was and now
    }
    texts["server"] = old.server.encode(), new.server.encode()
    if host.live and CERT in texts and KEY in texts:
        for path in user_configs():
            yield from _swapped(host, path, texts)


def unreadable_user_configs(host: Host) -> Iterator[str]:
    """Warn of each ~/.kube/config that cannot follow a new admin.conf, because it cannot be read."""
    if not host.live:
        return
    for path in user_configs():
        try:
            host.read(path)
        except FormatError as error:
            yield f"{path} is not updated: {error}. If it is a copy of admin.conf, copy that again."


def user_configs() -> list[str]:
    homes = {user.pw_dir for user in pwd.getpwall()} | {os.path.expanduser(f"~{os.environ.get('SUDO_USER', '')}")}
    return sorted({os.path.realpath(f"{home}/.kube/config") for home in homes})


def _swapped(host: Host, path: str, texts: Mapping[str, tuple[bytes, bytes]]) -> Iterator[Write]:
    try:
        data = host.read(path) or b""
    except FormatError as error:
        log.debug("%s is not updated: %s", path, error)
        return
    if texts[CERT][0] in data and texts[KEY][0] in data and path != os.path.realpath(f"{host.dir}/admin.conf"):
        for was, now in texts.values():
            data = data.replace(was, now)
        yield write_to(path, data)
