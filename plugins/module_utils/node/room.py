"""Check that our work leaves a host's disks and memory above the kubelet's eviction thresholds."""

from __future__ import annotations

import logging
import os
import re
import shutil
from typing import Iterator, Sequence

from ..config import eviction
from ..config.args import items
from ..errors import Day2Error, FormatError, log_and_ignore
from . import resources
from .data_folder import HEADROOM
from .host import Host
from .units import Kubelet

log = logging.getLogger(__name__)

# For each runtime: its configuration, the setting that moves its images, and where they are by default.
_IMAGE_STORES = (
    ("/etc/containerd/config.toml", "root", "/var/lib/containerd"),
    ("/etc/containers/storage.conf", "graphroot", "/var/lib/containers/storage"),
    ("/etc/docker/daemon.json", '"data-root"', "/var/lib/docker"),
)
_MEMORY_MARGIN = 128 << 20
_UNITS = {
    "": 1,
    **{unit: 1000**power for power, unit in enumerate("kMGTPE", 1)},
    **{f"{unit}i": 1024**power for power, unit in enumerate("KMGTPE", 1)},
}


def require_room(host: Host, writes: Sequence[tuple[str, int]], may_evict: bool = False) -> list[str]:
    """Raise Day2Error unless each disk has room for `writes`, which are folders with the bytes to be written.

    With `may_evict`, crossing an eviction threshold only returns a warning.
    """
    disks: dict[str, list[int]] = {}
    for folder, size in writes:
        first = next((each for each in disks if _share_a_disk(each, folder)), folder)
        disks.setdefault(first, []).append(size)
    warnings = []
    for folder, sizes in disks.items():
        needed = sum(sizes) + HEADROOM
        usage = shutil.disk_usage(_existing(folder))
        if usage.free < needed:
            raise Day2Error(f"{folder} needs {needed >> 20} MiB free, and has {usage.free >> 20}. Make room")
        thresholds = _thresholds(host, host.kubelet, folder) if host.kubelet else ()
        floor, rule = max(((_bytes(text, usage.total), f"{name}<{text}") for name, text in thresholds), default=(0, ""))
        log.debug("%s has %d bytes free, needs %d, and evicts below %d", folder, usage.free, needed, floor)
        if usage.free < needed + floor:
            evidence = (
                f"{folder} needs {(needed + floor) >> 20} MiB free, and has {usage.free >> 20}: the kubelet on"
                f" {host.name} evicts pods below {floor >> 20} MiB ({rule})"
            )
            if not may_evict:
                raise Day2Error(f"{evidence}. Make room")
            warnings.append(f"{evidence}. Make room soon.")
    return warnings


def spare_memory(host: Host) -> int:
    """Return how many bytes a process may take before the kubelet would evict a pod, less a margin."""
    level, settings = resources.memory(), host.kubelet.effective_settings if host.kubelet else {}
    floors = [0]
    for field in ("evictionHard", "evictionSoft"):
        with log_and_ignore(log, f"{field} has no usable threshold for memory", FormatError):
            floors.append(int(eviction.threshold(settings, f"{field}/{eviction.MEMORY}", level.whole)))
    return level.free - max(floors) - _MEMORY_MARGIN


def _thresholds(host: Host, kubelet: Kubelet, folder: str) -> Iterator[tuple[str, str]]:
    """Yield the signals that watch this disk, with their hard and soft thresholds. A flag wins over the file."""
    folders = {"nodefs.available": [kubelet.root_dir], "imagefs.available": _image_stores(host) or [kubelet.root_dir]}
    for flag, field in (("eviction-hard", "evictionHard"), ("eviction-soft", "evictionSoft")):
        from_flag = dict(each.partition("<")[::2] for each in items(kubelet.flags, flag))
        for signal, watched in folders.items():
            if not any(_share_a_disk(folder, each) for each in watched):
                continue
            values = [from_flag.get(signal, "")] if from_flag else kubelet.settings.get(f"{field}/{signal}", [])
            yield from ((signal, value.strip('" ')) for value in values if value)


def _image_stores(host: Host) -> list[str]:
    folders = []
    for path, setting, default in _IMAGE_STORES:
        try:
            text = (host.read(path) or b"").decode(errors="replace")
        except FormatError as error:
            raise Day2Error(f"{path} cannot be read to find the images' disk: {error}. Repair it") from None
        moved = re.search(rf"""(?m)^[\s{{]*{setting}\s*[=:]\s*["'](/[^"'\0]+)""", text)
        folders.append(moved[1] if moved else default)
    return list(filter(os.path.isdir, folders))


def _bytes(threshold: str, capacity: int) -> int:
    """Return an eviction threshold in bytes. To the kubelet, 100% turns a signal off."""
    found = re.fullmatch(r"\+?((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE]\+?[0-9]{1,2})?)(%|[kMGTPE]|[KMGTPE]i|)", threshold)
    if not found:
        raise Day2Error(f"the kubelet's eviction threshold {threshold!r} is no size or percentage. Correct it")
    if found[2] == "%":
        return 0 if threshold == "100%" else int(capacity * float(found[1]) / 100)
    return int(float(found[1]) * _UNITS[found[2]])


def _share_a_disk(one: str, other: str) -> bool:
    """Return whether two folders use the same disk.

    btrfs subvolumes and overlays are devices of their own, but have the size and free space of what they lie on.
    """
    one, other = _existing(one), _existing(other)
    if os.stat(one).st_dev == os.stat(other).st_dev:
        return True
    first, second = shutil.disk_usage(one), shutil.disk_usage(other)
    return first.total == second.total and abs(first.free - second.free) < HEADROOM


def _existing(folder: str) -> str:
    folder = os.path.abspath(folder)
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    return folder
