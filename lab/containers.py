"""Hosts as systemd-nspawn machines."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

from . import network
from .settings import NAMESPACE, RELEASES, RUNNING, SOURCE, LabError, Layout
from .shell import run

PROGRAMS = ("mmdebstrap", "systemd-nspawn", "ip", "nc", "nsenter", "ssh")


def require_support() -> None:
    if "overlay" not in Path("/proc/filesystems").read_text() and not Path("/lib/modules", os.uname().release).exists():
        raise LabError("This kernel has no overlay file system, which the lab's hosts boot from.")
    if not any(os.access(mount, os.W_OK) for mount in _hierarchies()):
        raise LabError("No cgroup hierarchy is writable here. In a container, the lab needs --privileged.")
    if Path("/sys/fs/cgroup/cgroup.controllers").exists() and not Path("/run/systemd/system").exists():
        raise LabError("With cgroup v2 the lab needs systemd, which does not run here. Use a virtual or real machine.")
    try:
        run("unshare", "--net", "--mount", "--pid", "--fork", "ip", "link", "add", "br0", "type", "bridge")
    except LabError as error:
        raise LabError(f"This machine does not allow namespaces with a bridge, which the lab needs. {error}") from None


def prepare(root: Path) -> Path:
    return root


def boot(host: str, rootfs: Path, layout: Layout) -> None:
    folder = RUNNING / "hosts" / host
    root = folder / "root"
    for name in ("disk/upper", "disk/containerd", "disk/kubelet", "work", "root"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    run(
        "mount",
        "-t",
        "overlay",
        "overlay",
        "-o",
        f"lowerdir={rootfs},upperdir={folder}/disk/upper,workdir={folder}/work",
        root,
    )
    (root / "etc/hostname").write_text(host + "\n")
    (root / "etc/hosts").write_text(layout.hosts_file)
    RELEASES.mkdir(exist_ok=True)
    with open(folder / "log", "wb") as log:
        subprocess.Popen(
            [
                str(SOURCE / "files/boot.sh"),
                f"{NAMESPACE}-{host}",
                *map(str, (folder, network.attach(host, layout), RELEASES)),
            ],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def halt(host: str) -> None:
    """Cut a host's power. Its cgroups hold exactly the processes that the lab started for it."""
    groups = cgroups(host)
    for _ in range(100):
        # A process of another PID namespace is listed as 0, which to kill() means our own process group.
        pids = {int(pid) for group in groups for pid in _members(group)} - {0}
        if not pids:
            break
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.1)
    for group in groups:
        for folder, _, _ in os.walk(group, topdown=False):
            with contextlib.suppress(OSError):
                os.rmdir(folder)
    root = RUNNING / "hosts" / host / "root"
    if root.is_mount():
        run("umount", root)


def cgroups(host: str) -> list[Path]:
    """They lie below those of whoever booted the host, which need not be this process's."""
    names = (f"{NAMESPACE}-{host}", f"{NAMESPACE}-{host}.scope")
    return [Path(path) for mount in _hierarchies() for path, _, _ in os.walk(mount) if Path(path).name in names]


def _hierarchies() -> list[Path]:
    mounts = (line.split() for line in Path("/proc/mounts").read_text().splitlines())
    return [Path(fields[1]) for fields in mounts if fields[2] in ("cgroup", "cgroup2")]


def _members(group: Path) -> list[str]:
    pids = []
    for folder, _, _ in os.walk(group):
        with contextlib.suppress(OSError):
            pids += Path(folder, "cgroup.procs").read_text().split()
    return pids
