"""Hosts as QEMU machines, each with a kernel of its own and cgroup v2."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import time
from pathlib import Path

from . import network, rootfs
from .settings import NAMESPACE, RUNNING, LabError, Layout, address
from .shell import run

PROGRAMS = ("mmdebstrap", "qemu-system-x86_64", "qemu-img", "mke2fs", "ip", "nc", "nsenter", "ssh")
# An emulated processor is spared vector extensions, and kernel hardening that a throwaway guest does not need.
# Each switch between processes empties the emulator's caches, so timers are coarse and preemption is rare.
# The API server exits unless it starts within a minute. So the guest is told that its counter runs at 8 GHz, which
# makes its clock some three or four times slower than the real one.
EMULATED_CPU = "Westmere"
EMULATED_KERNEL = "mitigations=off tsc=reliable init_on_alloc=0 highres=off preempt=none tsc_early_khz=8000000"


def require_support() -> None:
    if os.uname().machine != "x86_64" or not Path("/dev/net/tun").exists():
        raise LabError("The lab's virtual machines need an x86-64 machine with /dev/net/tun.")


def prepare(root: Path) -> Path:
    """The same root file system as a disk image, with Debian's kernel beside it."""
    kernel = rootfs.cached("kernel", lambda folder: rootfs.debian(folder, "linux-image-cloud-amd64,udev"))

    def build(folder: Path) -> None:
        folder.mkdir()
        run("cp", "-a", root, folder / "root")
        run("cp", "-a", kernel / "usr/lib/modules", folder / "root/usr/lib")
        for name in ("vmlinuz", "initrd.img"):
            shutil.copy(next(kernel.glob(f"boot/{name}-*")), folder / name)
        run("mke2fs", "-q", "-t", "ext4", "-d", folder / "root", folder / "disk.raw", "12G")
        shutil.rmtree(folder / "root")

    return rootfs.cached(f"vm-{root.name}", build)


def boot(host: str, image: Path, layout: Layout) -> None:
    if layout.ipv6:
        raise LabError("The lab's virtual machines have IPv4 only. Use containers for this layout.")
    folder = RUNNING / "hosts" / host
    disk = folder / "disk/disk.qcow2"
    if not disk.exists():
        disk.parent.mkdir(parents=True)
        run("qemu-img", "create", "-q", "-f", "qcow2", "-F", "raw", "-b", image / "disk.raw", disk)
    mac = f"52:54:00:00:00:{int(address(host).rpartition('.')[2]):02x}"
    cpu, tuning = (EMULATED_CPU, EMULATED_KERNEL) if accelerator() == "tcg" else ("max", "")
    options = {
        "-accel": accelerator(),
        "-cpu": cpu,
        "-smp": 2 if host.startswith("cp") else 1,
        "-m": "3G" if host.startswith("cp") else "1G",
        "-kernel": image / "vmlinuz",
        "-initrd": image / "initrd.img",
        "-append": (
            f"root=/dev/vda rw console=ttyS0 quiet net.ifnames=0 systemd.hostname={host} lab_address={address(host)}"
            f" {tuning}"
        ),
        "-drive": f"file={disk},if=virtio,cache=unsafe",
        "-nic": f"tap,ifname={network.tap(host)},script=no,downscript=no,model=virtio-net-pci,mac={mac}",
        "-display": "none",
        "-serial": f"file:{folder}/log",
        "-pidfile": folder / "pid",
    }
    words = [word for pair in options.items() for word in pair]
    run("nsenter", f"--net={network.namespace_path(NAMESPACE)}", "qemu-system-x86_64", "-daemonize", *words)


def accelerator() -> str:
    return os.environ.get("DAY2_LAB_ACCEL") or ("kvm" if _has_kvm() else "tcg")


def _has_kvm() -> bool:
    """Some virtual machines offer /dev/kvm without the processor's support. A guest then hangs."""
    return os.access("/dev/kvm", os.W_OK) and bool({"vmx", "svm"} & set(Path("/proc/cpuinfo").read_text().split()))


def halt(host: str) -> None:
    folder = RUNNING / "hosts" / host
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        pid = int((folder / "pid").read_text())
        # After a reboot of this machine, that id may be another process's.
        while str(folder) in Path(f"/proc/{pid}/cmdline").read_text():
            os.kill(pid, signal.SIGTERM)
            time.sleep(0.2)
