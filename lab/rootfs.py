"""Build, once, the root file system that all hosts share."""

from __future__ import annotations

import asyncio
import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from .oci import write_image
from .settings import DEBIAN, HOME, IMAGES, KUBERNETES, LAYOUTS, SOURCE, USER, address
from .shell import run

PACKAGES = (
    "systemd,systemd-sysv,dbus,python3,python3-cryptography,python3-yaml,openssh-server,sudo,containerd,runc,"
    "etcd-server,etcd-client,iproute2,iptables,nftables,procps,openssl,curl,busybox-static,ca-certificates,mount,"
    "util-linux,gzip,kmod,conntrack,containernetworking-plugins,haproxy,keepalived,nginx,libnginx-mod-stream,"
    "python3-apt"
)
# Kept as files, for the tests in which a host lacks them.
LIBRARIES = "python3-cryptography python3-cffi-backend python3-yaml age"
# Like the real one, it exits on -v and on SIGTERM. A host's shutdown would otherwise wait 90 s for it.
PAUSE = '[ "$0" = -v ] && exit 0; trap "exit 0" TERM; sleep 2147483647 & wait'
ETCD_TAG = "3.5.16-0"


def digest(paths: Iterable[Path], *words: str) -> str:
    total = hashlib.sha256(" ".join(words).encode())
    for path in paths:
        if path.is_file():
            total.update(path.read_bytes())
    return total.hexdigest()[:12]


def cached(name: str, build: Callable[[Path], object]) -> Path:
    """Build a folder unless an earlier build of it ran to its end."""
    folder, stamp = HOME / name, HOME / f"{name}.done"
    if not stamp.exists():
        print(f"lab: building {name}", flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.parent.mkdir(parents=True, exist_ok=True)
        build(folder)
        stamp.touch()
    return folder


def conda(folder: Path, *specs: str) -> None:
    from rattler import VirtualPackage, install, solve

    async def fetch() -> None:
        records = await solve(["conda-forge"], list(specs), virtual_packages=VirtualPackage.detect())
        await install(records, target_prefix=folder, cache_dir=HOME / "conda", show_progress=False)

    asyncio.run(fetch())


def programs(version: str) -> Path:
    specs = [f"kubernetes-{part}={version}" for part in ("server", "node", "client")]
    return cached(f"kubernetes-{version}", lambda folder: conda(folder, *specs)) / "bin"


def ssh_key() -> Path:
    key = HOME / "id"
    if not key.exists():
        HOME.mkdir(parents=True, exist_ok=True)
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", key)
    return key


def debian(folder: Path, packages: str = PACKAGES) -> None:
    keep = (
        'mkdir "$1/opt/packages" && cd "$1/opt/packages" && APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get download'
        f" {LIBRARIES}"
    )
    run(
        "mmdebstrap",
        "--quiet",
        "--variant=minbase",
        f"--include={packages}",
        f"--customize-hook={keep}",
        DEBIAN,
        folder,
    )


def build() -> Path:
    inputs = [
        *sorted((SOURCE / "host").rglob("*")),
        SOURCE / "rootfs.py",
        SOURCE / "oci.py",
        SOURCE / "files/customise.sh",
        ssh_key().with_suffix(".pub"),
    ]
    return cached(f"rootfs-{KUBERNETES}-{digest(inputs)}", _assemble)


def _assemble(root: Path) -> None:
    folder = programs(KUBERNETES)
    run("cp", "-a", cached(f"debian-{digest([], DEBIAN, PACKAGES, LIBRARIES)}", debian), root)
    shutil.copytree(SOURCE / "host", root, dirs_exist_ok=True)
    run(
        "chroot",
        root,
        "sh",
        "-es",
        USER,
        ssh_key().with_suffix(".pub").read_text(),
        stdin=(SOURCE / "files/customise.sh").read_bytes(),
    )
    names = {*(host for layout in LAYOUTS.values() for host in layout.hosts)}
    (root / "etc/hosts").write_text(
        "127.0.0.1 localhost\n" + "".join(f"{address(host)} {host}\n" for host in sorted(names))
    )
    for name in ("kubeadm", "kubelet", "kubectl", "kube-proxy"):
        shutil.copy(folder / name, root / "usr/local/bin")

    images = root / "opt/images"
    images.mkdir()
    for name in ("kube-apiserver", "kube-controller-manager", "kube-scheduler"):
        write_image(images / f"{name}.tar", f"{IMAGES}/{name}:v{KUBERNETES}", root, folder / name)
    write_image(images / "etcd.tar", f"{IMAGES}/etcd:{ETCD_TAG}", root, root / "usr/bin/etcd", beside=["etcdutl"])
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("sh", "sleep"):
            shutil.copy(root / "usr/bin/busybox", Path(scratch, name))
        write_image(
            images / "pause.tar", f"{IMAGES}/pause:lab", root, Path(scratch, "sh"), "-c", PAUSE, beside=["sleep"]
        )
