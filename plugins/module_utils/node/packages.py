"""Fetch, unpack and install Kubernetes' own packages, with apt or dnf."""

from __future__ import annotations

import glob
import logging
import os
import shutil
from typing import Collection, Sequence

from .. import progress
from ..config.releases import Release
from ..errors import Day2Error
from . import processes

log = logging.getLogger(__name__)

_PATIENCE = 900
# With this, systemctl starts and restarts nothing, whatever a package's scripts ask of it.
_QUIETLY = ("env", "SYSTEMD_OFFLINE=1", "DEBIAN_FRONTEND=noninteractive", "NEEDRESTART_SUSPEND=1")
_APT_INSTALL = (
    *("apt-get", "install", "--yes", "--no-remove", "--allow-change-held-packages", "--allow-downgrades"),
    *("-oDPkg::Lock::Timeout=120", "-oDpkg::Options::=--force-confold"),
)
_DNF = ("dnf", "--assumeyes", "--setopt=disable_excludes=*", "--disableplugin=versionlock")


class Apt:
    suffix = ".deb"

    def installed(self, name: str) -> bool:
        return processes.output(["dpkg-query", "--show", "--showformat=${db:Status-Status}", name])[1] == "installed"

    def held(self) -> list[str]:
        return _run(["apt-mark", "showhold"]).split()

    def download(self, names: Sequence[str], version: Release, folder: str) -> None:
        """The repositories' lists are read into the folder too, so that a preview leaves the host's own alone."""
        lists = [f"-oDir::State::Lists={folder}/lists", "-oDir::Cache::pkgcache=", "-oDir::Cache::srcpkgcache="]
        os.makedirs(f"{folder}/lists/partial")
        # Another repository may be broken. That shows below only if it matters.
        update = processes.output(["apt-get", *lists, "update"], _PATIENCE)[1]
        wanted = []
        for name in names:
            offered = [
                line.split("|")[1].strip()
                for line in _run(["apt-cache", *lists, "madison", name]).splitlines()
                if "|" in line
            ]
            fitting = [each for each in offered if f"{each}-".startswith(f"{version}-")]
            if not fitting:
                errors = " ".join(line for line in update.splitlines() if line.startswith("E:"))
                raise Day2Error(_not_offered(name, version, errors))
            wanted.append(f"{name}={fitting[0]}")
        _run(["env", f"--chdir={folder}", "apt-get", *lists, "download", *wanted])
        shutil.rmtree(f"{folder}/lists")

    def unpack(self, package: str, folder: str) -> None:
        _run(["dpkg-deb", "--extract", package, folder])

    def fetch_dependencies(self, packages: Sequence[str]) -> None:
        processes.output(["apt-get", "update"], _PATIENCE)
        _run([*_QUIETLY, *_APT_INSTALL, "--download-only", *packages])

    def install(self, packages: Sequence[str], holds: Collection[str]) -> None:
        # A turn that was cut short may have interrupted dpkg.
        processes.output([*_QUIETLY, "dpkg", "--configure", "--pending"], _PATIENCE)
        try:
            _run([*_QUIETLY, *_APT_INSTALL, "--reinstall", *packages])
        finally:
            if holds:
                _run(["apt-mark", "hold", *holds])


class Dnf:
    """The usual hold is an `exclude` in the repository's file, which stays. A version lock is moved."""

    suffix = ".rpm"

    def installed(self, name: str) -> bool:
        return processes.output(["rpm", "--query", name])[0] == 0

    def held(self) -> list[str]:
        status, text = processes.output(["dnf", "--cacheonly", "versionlock", "list"], 120)
        return [name for name in ("kubeadm", "kubelet", "kubectl") if not status and name in text]

    def download(self, names: Sequence[str], version: Release, folder: str) -> None:
        for name in names:
            status, text = processes.output([*_DNF, "download", f"--destdir={folder}", f"{name}-{version}"], _PATIENCE)
            if status:
                raise Day2Error(_not_offered(name, version, _last_line(text)))

    def unpack(self, package: str, folder: str) -> None:
        os.makedirs(folder, exist_ok=True)
        _run(["sh", "-c", 'rpm2archive - < "$0" | tar -xz -C "$1"', package, folder])

    def fetch_dependencies(self, packages: Sequence[str]) -> None:
        _run([*_DNF, "install", "--downloadonly", *packages])

    def install(self, packages: Sequence[str], holds: Collection[str]) -> None:
        _run([*_QUIETLY, *_DNF, "install", *packages])
        if holds:
            _run(["dnf", "versionlock", "delete", *holds])
            _run([*_DNF[:3], "versionlock", "add", *holds])


def manager() -> Apt | Dnf | None:
    """Return the package manager that has installed the kubelet, if one has."""
    return next((each for each in (Apt(), Dnf()) if each.installed("kubelet")), None)


def available() -> Apt | Dnf | None:
    """Return this host's package manager."""
    kinds: dict[str, Apt | Dnf] = {"apt-get": Apt(), "dnf": Dnf()}
    return next((kind for name, kind in kinds.items() if shutil.which(name, path=processes.PATH)), None)


def usual_holds() -> list[str]:
    """Return what kubeadm's manual holds after a first installation. With dnf, the repository's file does that."""
    return ["kubeadm", "kubectl", "kubelet"] if isinstance(available(), Apt) else []


def files_in(folder: str, kind: Apt | Dnf) -> list[str]:
    return sorted(glob.glob(f"{glob.escape(folder)}/*{kind.suffix}"))


def _run(argv: Sequence[str]) -> str:
    program = next(word for word in argv if word != "env" and "=" not in word)
    progress.waiting_for(program)
    status, text = processes.output(argv, _PATIENCE)
    if status:
        raise Day2Error(f"{program} has failed: {_last_line(text)}")
    return text


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def _not_offered(name: str, version: Release, errors: str) -> str:
    return (
        f"no package repository here has {name} {version}{f' ({errors})' if errors else ''}. Each minor release has a"
        " repository of its own: add that, or set day2_binaries_dir"
    )
