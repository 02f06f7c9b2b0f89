"""Keep each version's kubeadm, kubelet and kubectl in the state folder, and install them from there."""

from __future__ import annotations

import contextlib
import logging
import os
import shutil
import tempfile
from typing import Collection, Iterator

from .. import progress
from ..config.components import KUBELET
from ..config.releases import Release, release_in
from ..errors import Day2Error, log_and_ignore
from . import files, packages, processes, systemd
from .data_folder import require_room
from .host import Host
from .state_shapes import PROGRAMS

log = logging.getLogger(__name__)

KUBEADM = "kubeadm"
NAMES = (KUBEADM, KUBELET, "kubectl")
_ASK = {KUBEADM: ["version", "--output=short"], "kubectl": ["version", "--client"]}
# Two versions' programs and packages.
_ROOM = 700 << 20
_NEW_PROGRAMS = "/usr/local/bin"


def folder_of(host: Host, version: object) -> str:
    return host.state.path(PROGRAMS, str(version))


def version_of(name: str, path: str) -> Release | None:
    status, text = processes.output([path, *_ASK.get(name, ["--version"])])
    return None if status else release_in(text)


def running_version(host: Host, name: str) -> Release | None:
    process = host.components[name].process()
    return version_of(name, f"/proc/{process.pid}/exe") if process else None


def installed() -> dict[str, str]:
    """Map each program that this host has to its file. The others are looked for beside the unit's kubelet first."""
    argv = systemd.command_line(systemd.show(KUBELET))
    path = ":".join(
        [*([os.path.dirname(argv[0])] if argv and os.path.basename(argv[0]) == KUBELET else []), processes.PATH]
    )
    found = {name: shutil.which(name, path=path) for name in NAMES}
    return {name: os.path.realpath(each) for name, each in found.items() if each}


def installed_versions() -> dict[str, Release | None]:
    return {name: version_of(name, path) for name, path in installed().items()}


def needed() -> list[str]:
    """Return the programs that this host has, with kubeadm. A host without a kubelet needs all."""
    present = installed()
    return list(dict.fromkeys([KUBEADM, *present] if KUBELET in present else NAMES))


def has_all(folder: str) -> bool:
    return all(os.path.isfile(f"{folder}/{name}") for name in needed())


@contextlib.contextmanager
def previewed(host: Host, version: Release, upload_dir: str) -> Iterator[str]:
    """Yield a folder with that version's programs. Unless they are kept already, it is a temporary one."""
    if has_all(folder_of(host, version)):
        yield folder_of(host, version)
        return
    # /tmp may be in memory, or forbid programs.
    with tempfile.TemporaryDirectory(prefix="day2-programs-", dir="/var/lib") as scratch:
        provide(f"{scratch}/new", version, upload_dir)
        yield f"{scratch}/new"


def kubeadm_for(host: Host, version: Release) -> str | None:
    """Return that version's kept kubeadm, or else the installed one or another kept one of its minor release."""
    own, *kept = (f"{folder_of(host, name)}/{KUBEADM}" for name in (version, *reversed(host.state.names(PROGRAMS))))
    candidates = (path for path in (own, installed().get(KUBEADM), *kept) if path and os.path.isfile(path))
    return next((path for path in candidates if (version_of(KUBEADM, path) or ())[:2] == version.series), None)


def provide(folder: str, version: Release, upload_dir: str) -> None:
    """Fill the folder with that version's programs: from the controller, as they are installed, or from packages."""
    if has_all(folder):
        return
    require_room(folder, _ROOM)
    shutil.rmtree(folder, ignore_errors=True)
    os.makedirs(folder, 0o700)
    names, kind = needed(), _manager()
    with tempfile.TemporaryDirectory(dir=folder) as unpacked:
        if upload_dir:
            sources = {name: f"{upload_dir}/{name}" for name in names}
        elif installed_versions() == dict.fromkeys(names, version):
            sources = installed()
        elif kind:
            kind.download(names, version, folder)
            for package in packages.files_in(folder, kind):
                kind.unpack(package, unpacked)
            sources = {name: shutil.which(name, path=_below(unpacked)) or f"{unpacked}/{name}" for name in names}
        else:
            raise Day2Error("its kubelet does not come from apt or dnf. Set day2_binaries_dir")
        for name, source in sources.items():
            _copy(source, f"{folder}/{name}", (name, version))


def keep_present(host: Host, target: Release) -> list[str]:
    """Keep the programs and manifests that the host has now, for an undo, and drop older ones. Return warnings."""
    process = host.components[KUBELET].process()
    sources = [*installed().items(), *([(KUBELET, f"/proc/{process.pid}/exe")] if process else [])]
    versions = {str(target), host.note(PROGRAMS, f"{KUBELET}.json").get("previous")}
    for name, source in sources:
        version = version_of(name, source)
        versions.add(str(version))
        if version and not os.path.isfile(f"{folder_of(host, version)}/{name}"):
            _copy(source, f"{folder_of(host, version)}/{name}")
    for name in host.state.names(PROGRAMS):
        if name not in versions and os.path.isdir(folder_of(host, name)):
            shutil.rmtree(folder_of(host, name))
    present = running_version(host, KUBELET)
    if not present or present == target:
        return []
    if os.path.isdir(host.manifest_dir) and not os.path.isdir(f"{folder_of(host, present)}/manifests"):
        shutil.copytree(host.manifest_dir, f"{folder_of(host, present)}/manifests")
    return list(_keep_packages(host, present, target))


def holds() -> list[str]:
    kind = packages.manager()
    return kind.held() if kind else []


def install(host: Host, version: str, held: Collection[str]) -> None:
    """Install a kept version: its packages if there are any, or else the bare programs. That restarts nothing."""
    folder, kind = folder_of(host, version), _manager()
    if not os.path.isfile(f"{folder}/{KUBELET}"):
        raise Day2Error(f"{folder} no longer has the kubelet {version}. Put it back there")
    log.debug("installing the programs of %s", version, extra=progress.CHANGE)
    if kind and packages.files_in(folder, kind):
        kind.install(packages.files_in(folder, kind), held)
        systemd.control("daemon-reload")
    for name, path in {**{name: f"{_NEW_PROGRAMS}/{name}" for name in needed()}, **installed()}.items():
        if os.path.isfile(f"{folder}/{name}") and str(version_of(name, path)) != version:
            _copy(f"{folder}/{name}", path)


def _manager() -> packages.Apt | packages.Dnf | None:
    """Return the package manager that has installed the kubelet, or that would on a host without one."""
    return packages.manager() if KUBELET in installed() else packages.available()


def _keep_packages(host: Host, present: Release, target: Release) -> Iterator[str]:
    """If the upgrade installs packages, have what those need, and the present ones, at hand."""
    kind, folder = packages.manager(), folder_of(host, present)
    new = packages.files_in(folder_of(host, target), kind) if kind else []
    if not kind or not new:
        return
    kind.fetch_dependencies(new)
    with log_and_ignore(log, "the present packages are not kept", Day2Error):
        if not packages.files_in(folder, kind):
            shutil.rmtree(f"{folder}/lists", ignore_errors=True)
            kind.download(list(installed()), present, folder)
        return
    yield (
        f"No repository of {host.name} has the packages of {present} any more. An undo would put back their programs"
        " alone, and the package manager would still list the new ones."
    )


def _copy(source: str, path: str, expected: tuple[str, Release] | None = None) -> None:
    """Replace a program whole or not at all. With `expected`, it must be that program and version."""
    scratch = f"{os.path.dirname(path)}/.day2-{os.path.basename(path)}"
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    try:
        shutil.copyfile(source, scratch)
        os.chmod(scratch, 0o755)
        found = version_of(expected[0], scratch) if expected else None
        if expected and found != expected[1]:
            state = f"is {found}" if found else "does not run here"
            raise Day2Error(f"the new {expected[0]} {state}. Give that of {expected[1]}, for this host's architecture")
        files.make_durable(scratch)
        files.move(scratch, path)
    finally:
        files.place(files.Write(scratch, None))


def _below(root: str) -> str:
    return ":".join(root + each for each in processes.PATH.split(":"))
