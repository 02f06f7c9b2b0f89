"""Other releases of Kubernetes and etcd, for upgrades. Every host sees them below /opt/releases."""

from __future__ import annotations

import re
import shutil
import tempfile
from pathlib import Path

from . import rootfs
from .oci import write_image
from .settings import IMAGES, Layout
from .shell import each, on, run

_SUITES = {"3.4.23-0": "bookworm", "3.5.30-0": "forky"}
# No registry has a CoreDNS that reads kubeadm's Corefile. This stand-in answers its probes, and nothing else.
_COREDNS = 'trap "exit 0" TERM; for port in 8080 8181; do httpd -f -p $port -h /usr/local/bin & done; wait'


def kubernetes(version: str) -> Path:
    """Return a folder with that release's kubeadm, kubelet and kubectl, and the images of its components and addons."""
    return rootfs.cached(f"releases/{version}", lambda folder: _build_kubernetes(version, folder))


def etcd(tag: str) -> Path:
    return rootfs.cached(f"releases/{tag}", lambda folder: _build_etcd(tag, folder))


def load_images(host: str, name: str, pattern: str = "*") -> None:
    on(host, f"for image in /opt/releases/{name}/{pattern}.tar; do ctr -n k8s.io images import $image; done")


def install(layout: Layout) -> None:
    """Give the hosts the layout's releases, in place of those of the root file system."""
    if layout.kubernetes:
        kubernetes(layout.kubernetes)
        nodes = (*layout.control_plane, *layout.workers)
        each(lambda host: on(host, f"cp /opt/releases/{layout.kubernetes}/kube{{adm,let,ctl}} /usr/local/bin"), nodes)
        each(lambda host: load_images(host, layout.kubernetes or ""), layout.control_plane)
        each(lambda host: load_images(host, layout.kubernetes or "", "{kube-proxy,coredns}"), layout.workers)
    if layout.etcd_tag:
        etcd(layout.etcd_tag)
        each(lambda host: load_images(host, layout.etcd_tag or ""), layout.control_plane)


def _build_kubernetes(version: str, folder: Path) -> None:
    root, programs = rootfs.build(), rootfs.programs(version)
    folder.mkdir()
    for name in ("kubeadm", "kubelet", "kubectl"):
        shutil.copy(programs / name, folder)
    # Without /etc/protocols, nft lists tcp as 6. A restarted kube-proxy then deletes its Services' rules as strangers.
    nft = [
        "/usr/sbin/nft",
        "/etc/protocols",
        *re.findall(r"=> (\S+)", run("chroot", root, "ldd", "/usr/sbin/nft").decode()),
    ]
    for name in ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"):
        more = nft if name == "kube-proxy" else []
        write_image(folder / f"{name}.tar", f"{IMAGES}/{name}:v{version}", root, programs / name, more=more)
    listing = ("config", "images", "list", f"--image-repository={IMAGES}", f"--kubernetes-version={version}")
    coredns = next(image for image in run(programs / "kubeadm", *listing).decode().split() if "coredns" in image)
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("sh", "httpd"):
            shutil.copy(root / "usr/bin/busybox", Path(scratch, name))
        for name in ("health", "ready"):
            Path(scratch, name).write_text("OK")
        shell = Path(scratch, "sh")
        write_image(folder / "coredns.tar", coredns, root, shell, "-c", _COREDNS, beside=["httpd", "health", "ready"])


def _build_etcd(tag: str, folder: Path) -> None:
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        # A mirror may be a snapshot, whose lists are signed but out of date.
        options = ("--quiet", "--variant=extract", "--aptopt=Acquire::Check-Valid-Until false")
        run("mmdebstrap", *options, "--include=etcd-server,etcd-client", _SUITES[tag], f"{scratch}/root")
        programs = Path(scratch, "root/usr/bin")
        tools = [name for name in ("etcdutl", "etcdctl") if (programs / name).exists()]
        write_image(folder / "etcd.tar", f"{IMAGES}/etcd:{tag}", rootfs.build(), programs / "etcd", beside=tools)
