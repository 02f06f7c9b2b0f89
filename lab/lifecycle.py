"""Bring a layout up and take it down. A cluster is built once a day; later starts boot a copy of its disks."""

from __future__ import annotations

import datetime
import os
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

from . import containers, inventory, kubeadm, kubespray, network, production, releases, rootfs, vms
from .settings import HOME, IMAGES, LAYOUTS, RUNNING, SOURCE, LabError, Layout
from .shell import each, on, put, run

MACHINES = vms if os.environ.get("DAY2_LAB_HOSTS") == "vms" else containers
EMULATED = MACHINES is vms and vms.accelerator() == "tcg"
BOOTED = "systemctl is-active --quiet lab-prepare; systemctl is-active --quiet containerd"
API_READY = "curl -ksf -m 2 https://localhost:6443/readyz; curl -ksf https://localhost:10257/healthz https://localhost:10259/healthz"

# A kubelet reports Ready once its runtime has any CNI config.
LOOPBACK_CNI = '{"cniVersion": "1.0.0", "name": "lab", "plugins": [{"type": "loopback"}]}'
# `kubeadm join` would spend 50 s on pulling the pause image that it knows.
NAME_PAUSE = (
    f"ctr -n k8s.io images tag --force {IMAGES}/pause:lab $(kubeadm config images list --image-repository {IMAGES}"
    " --kubernetes-version $(kubeadm version -o short) | grep /pause:)"
)
NODES_READY = f"{production.KUBECTL} wait --timeout 5s --for condition=Ready nodes --all"


def require_machine() -> None:
    if os.geteuid():
        raise LabError("The lab boots hosts in namespaces, which needs root. Use sudo, or run `make test-unit`.")
    if missing := [name for name in MACHINES.PROGRAMS if not shutil.which(name)]:
        raise LabError(f"The lab needs {', '.join(missing)}. Run `sudo make setup`.")
    MACHINES.require_support()


def up(name: str) -> None:
    require_machine()
    layout = LAYOUTS[name]
    down()
    root = MACHINES.prepare(rootfs.build())
    # Certificates age and join tokens expire, so saved disks are good for one day.
    sources = sorted(
        [*SOURCE.glob("kube*.py"), SOURCE / "production.py", SOURCE / "releases.py", *SOURCE.glob("files/*")]
    )
    recipe = rootfs.digest(sources, root.name, repr(layout), str(EMULATED))
    today = datetime.date.today().isoformat()
    for old in HOME.glob("clusters/*"):
        if not old.name.startswith(today):
            run("rm", "-rf", old)
    saved = rootfs.cached(f"clusters/{today}-{name}-{recipe}", lambda folder: _create(layout, root, folder))
    for host in layout.hosts:
        (RUNNING / "hosts" / host).mkdir(parents=True)
    each(lambda host: run("cp", "-a", "--reflink=auto", saved / host, RUNNING / "hosts" / host / "disk"), layout.hosts)
    _boot(layout, root)
    (RUNNING / "layout").write_text(name)
    if not layout.production:
        each(_give_loopback_cni, layout.hosts)
    _wait(layout.control_plane, API_READY)
    each(lambda host: on(host, NAME_PAUSE), layout.control_plane)
    # The kubelet counts the boot as a crash of every container, and would make the next restart wait.
    each(lambda host: on(host, "systemctl restart kubelet"), layout.control_plane)
    _wait(layout.control_plane[:1], production.WORKING if layout.production else NODES_READY)


def destroy(host: str) -> None:
    """Cut a host's power, and throw its disk away."""
    containers.halt(host)
    network.detach(host)
    run("rm", "-rf", "--one-file-system", RUNNING / "hosts" / host)


def reinstall(host: str) -> None:
    """Boot a destroyed host with a new disk. It has its system, its balancers and the images, and has not joined."""
    layout = LAYOUTS[(RUNNING / "layout").read_text()]
    containers.boot(host, rootfs.build(), layout)
    _wait([host], BOOTED)
    if layout.production:
        production.prepare_host(layout, host)
    else:
        _give_loopback_cni(host)
    kubeadm.import_images(host, "*")
    on(host, NAME_PAUSE)


def down() -> None:
    _halt()
    if RUNNING.exists():
        run("rm", "-rf", "--one-file-system", RUNNING)


def _create(layout: Layout, root: Path, saved: Path) -> None:
    _boot(layout, root)
    releases.install(layout)
    if layout.production:
        production.prepare(layout)
    kubeadm.install(layout, kubespray.install(layout) if layout.systemd_etcd else {}, EMULATED)
    _wait(layout.control_plane, API_READY)
    if layout.production:
        production.deploy(layout)
        _wait(layout.control_plane[:1], production.WORKING)
    each(lambda host: on(host, "sync"), layout.hosts)
    _halt()
    saved.mkdir()
    for host in layout.hosts:
        (RUNNING / "hosts" / host / "disk").rename(saved / host)
    down()


def _boot(layout: Layout, root: Path) -> None:
    RUNNING.mkdir(parents=True, exist_ok=True)
    network.up(layout, EMULATED)
    inventory.write(layout, EMULATED)
    each(lambda host: MACHINES.boot(host, root, layout), layout.hosts)
    _wait(layout.hosts, BOOTED)


def _give_loopback_cni(host: str) -> None:
    put(host, "/etc/cni/net.d/lab.conflist", LOOPBACK_CNI)


def _halt() -> None:
    for kind in (containers, vms):
        each(kind.halt, [folder.name for folder in RUNNING.glob("hosts/*")])
    network.down()


def _wait(hosts: Iterable[str], script: str, seconds: int = 900) -> None:
    def one(host: str) -> None:
        deadline = time.monotonic() + seconds
        while True:
            try:
                on(host, script)
                return
            except LabError as error:
                if time.monotonic() > deadline:
                    raise LabError(f"{host} did not come up; see {RUNNING}/hosts/{host}/log. {error}") from None
                time.sleep(15 if EMULATED else 1)

    each(one, hosts)
