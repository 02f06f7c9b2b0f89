"""Ask the operating system whether it needs a reboot, and whether it would come up from one. And reboot it."""

from __future__ import annotations

import logging
import os
import shutil
from typing import Collection, Iterator

from ... import progress
from ...config.components import ETCDS, KUBELET
from ...errors import Day2Error
from ...node import files, processes, systemd
from ...node.units import Kubelet

log = logging.getLogger(__name__)

# Debian's and Ubuntu's packages make the first of these files, and SUSE's the second.
_FLAG_FILES = ("/run/reboot-required", "/run/reboot-needed")
_RPM_QUESTIONS = (["dnf", "needs-restarting", "-r"], ["needs-restarting", "-r"])
_RUNTIMES, _SSH = ("containerd", "crio", "docker", "cri-docker"), ("ssh", "sshd")
# Each of these that runs before a reboot must start after it.
_VITAL_UNITS = (KUBELET, *ETCDS, *_RUNTIMES, *_SSH, "haproxy", "keepalived", "nginx")
_DEVICES = ("/dev/", "UUID=", "LABEL=", "PARTUUID=", "PARTLABEL=")


def reboot_reason(warnings: list[str]) -> str:
    """Say why the system needs a reboot, or return "". If it cannot tell, add to `warnings`."""
    for path in _FLAG_FILES:
        if files.read(path) is not None:
            return f"{path} exists"
    has_rpm_tools = False
    for argv in _RPM_QUESTIONS:
        status, text = processes.output(argv, 120)
        if status == 0 or "Reboot is required" in text:
            return f"`{' '.join(argv)}` says so" if status else ""
        has_rpm_tools |= status > 0
    if has_rpm_tools:
        warnings.append(
            f"It is unknown whether {processes.hostname()} needs a reboot, since `dnf needs-restarting` fails. Install"
            " dnf-plugins-core, or set day2_reboot to always."
        )
    return ""


def vital_units() -> list[str]:
    """Return those that are running."""
    names = [f"{name}.service" for name in _VITAL_UNITS]
    listed = processes.output(["systemctl", "list-units", "--plain", "--no-legend", "--state=active", *names])[1]
    return [name for name in _VITAL_UNITS if f"{name}.service" in listed.split()]


def boot_problems(units: Collection[str], kubelet: Kubelet | None) -> Iterator[str]:
    """Yield each reason why a boot would hang, or would not bring up these units."""
    target = processes.output(["systemctl", "get-default"])[1].strip()
    for unit in units:
        yield from _unit_problems(unit, target)
    for source, point, kind, options in _fstab():
        is_there = _exists(source) if kind == "swap" or source.startswith(_DEVICES) else True
        if kind == "swap" and is_there and kubelet and _fails_with_swap(kubelet, source):
            yield f"/etc/fstab turns on the swap {source}, with which the kubelet does not start. Comment that line out"
        elif kind != "swap" and not is_there and point != "/" and not {"nofail", "_netdev"} & set(options):
            yield f"/etc/fstab mounts {point} from {source}, which does not exist. Correct that line, or give it nofail"


def reboot() -> None:
    """Have systemd reboot in a moment, so that this call's answer still gets out."""
    log.debug("rebooting", extra=progress.CHANGE)
    timer = ["--quiet", "--collect", "--on-active=2", "--timer-property=AccuracySec=100ms"]
    status, text = processes.output(["systemd-run", *timer, "systemctl", "reboot"])
    if status:
        raise Day2Error(f"the reboot cannot be ordered: {text.strip()}")


def _unit_problems(unit: str, target: str) -> Iterator[str]:
    properties = systemd.show(unit)
    state, argv = properties.get("UnitFileState", ""), systemd.command_line(properties)
    is_pulled_in = any(target in _wanted_by(f"{unit}.{kind}") for kind in ("service", "socket"))
    if not argv or not is_pulled_in or state.endswith(("masked", "-runtime", "transient")):
        yield f"nothing starts {unit} at boot (its unit is {state or 'missing'}). Run `systemctl enable {unit}`"
        return
    if not shutil.which(argv[0], path=processes.PATH):
        yield f"{argv[0]}, which the unit {unit} runs, does not exist. Install it again"
        return
    for line in properties.get("EnvironmentFiles", "").splitlines():
        path, _, how = line.rpartition(" (")
        if how == "ignore_errors=no)" and not os.path.exists(path):
            yield f"{path}, which the unit {unit} needs, does not exist. Restore it"
    test = ["sshd", "-t"] if unit in _SSH else [*argv, "config", "dump"] if unit == "containerd" else []
    # Its output is not quoted, since the file may hold a registry's password.
    if test and processes.output(test)[0] > 0:
        yield f"{unit} refuses its configuration. `{' '.join(test)}` says why"


def _wanted_by(unit: str) -> list[str]:
    """Return the units that pull this one in, directly or through others."""
    return processes.output(["systemctl", "list-dependencies", "--reverse", "--all", "--plain", unit])[1].split()


def _fstab() -> Iterator[tuple[str, str, str, list[str]]]:
    """Yield the source, mount point, type and options of what a boot mounts or swaps on."""
    for line in (files.read("/etc/fstab") or b"").decode(errors="replace").splitlines():
        fields = [each.replace("\\040", " ") for each in line.split()]
        options = fields[3].split(",") if len(fields) > 3 else []
        if len(fields) > 2 and not fields[0].startswith("#") and not {"noauto", "x-systemd.automount"} & set(options):
            yield fields[0], fields[1], fields[2], options


def _exists(source: str) -> bool:
    """findfs exits with 1 if no device has that label or UUID."""
    return os.path.exists(source) if source.startswith("/") else processes.output(["findfs", source])[0] != 1


def _fails_with_swap(kubelet: Kubelet, source: str) -> bool:
    """Kubespray masks swap.target. Others mask the swap's own unit, or run swapoff before the kubelet."""
    kind, _, value = source.partition("=")
    path = f"/dev/disk/by-{kind.lower()}/{value}" if value else source
    unit = processes.output(["systemd-escape", "--path", "--suffix=swap", path])[1].strip()
    is_masked = any(systemd.show(each).get("UnitFileState") == "masked" for each in ("swap.target", unit))
    turns_off = "swapoff" in processes.output(["systemctl", "show", "--property=ExecStartPre", KUBELET])[1]
    return kubelet.setting("fail-swap-on", "failSwapOn").lower() != "false" and not is_masked and not turns_off
