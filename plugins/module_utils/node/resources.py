"""Measure this node's eviction signals, as its kubelet does."""

from __future__ import annotations

import os

from ..clients import cri
from ..config import allocatable
from ..config.eviction import MEMORY, PIDS, PODS_MEMORY, Level
from ..config.kubelet import value_in
from .units import Kubelet

PROC, CGROUPS = "/proc", "/sys/fs/cgroup"
# The kubelet counts all as used but the file cache that is inactive.
_WORKING_SET = ("Active(anon):", "Inactive(anon):", "Active(file):", "Unevictable:")
# For cgroup v2 and v1: the hierarchy, the file with the usage, and the inactive file cache in memory.stat.
_MEMORY_CGROUPS = (("", "memory.current", "inactive_file"), ("/memory", "memory.usage_in_bytes", "total_inactive_file"))


def level(kubelet: Kubelet, signal: str) -> Level:
    """Measure one signal, under that kubelet's settings. Raises Day2Error or OSError if that cannot be done."""
    if signal == MEMORY:
        return memory()
    if signal == PODS_MEMORY:
        return _pods_memory(kubelet)
    if signal == PIDS:
        most = min(int(_text(f"{PROC}/sys/kernel/{name}")) for name in ("pid_max", "threads-max"))
        return Level(most - int(_text(f"{PROC}/loadavg").split()[3].partition("/")[2]), most)
    disk = os.statvfs(_folder(kubelet, signal.partition(".")[0]))
    if signal.endswith("inodesFree"):
        return Level(disk.f_ffree, disk.f_files)
    return Level(disk.f_bavail * disk.f_frsize, disk.f_blocks * disk.f_frsize)


def memory() -> Level:
    sizes = _numbers(f"{PROC}/meminfo")
    return Level((sizes["MemTotal:"] - sum(sizes[name] for name in _WORKING_SET)) << 10, sizes["MemTotal:"] << 10)


def _pods_memory(kubelet: Kubelet) -> Level:
    """Measure the memory left for pods. If their cgroup is not found, all that the node uses counts as theirs."""
    node, settings = memory(), kubelet.effective_settings
    limit, used = node.whole - int(allocatable.reserved(settings, allocatable.MEMORY)), node.whole - node.free
    root = value_in(settings, "cgroupRoot").strip("/")
    above = root.rpartition(".slice")[0] or root
    names = (f"{root}/kubepods", f"{above}.slice/{above}-kubepods.slice" if root else "kubepods.slice")
    for hierarchy, usage, inactive in _MEMORY_CGROUPS:
        for folder in (f"{CGROUPS}{hierarchy}/{name}" for name in names):
            if os.path.isfile(f"{folder}/{usage}"):
                used = int(_text(f"{folder}/{usage}")) - _numbers(f"{folder}/memory.stat").get(inactive, 0)
    return Level(limit - used, limit)


def _folder(kubelet: Kubelet, file_system: str) -> str:
    if file_system == "nodefs":
        return kubelet.root_dir
    images, containers = cri.storage_folders(
        kubelet.setting("image-service-endpoint", "imageServiceEndpoint") or kubelet.runtime
    )
    return images if file_system == "imagefs" else containers


def _numbers(path: str) -> dict[str, int]:
    return {words[0]: int(words[1]) for words in map(str.split, _text(path).splitlines())}


def _text(path: str) -> str:
    with open(path) as file:
        return file.read()
