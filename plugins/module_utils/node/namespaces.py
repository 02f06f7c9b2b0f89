"""The Linux calls that a sandbox is made of. Python 3.8 has no wrappers for them.

A namespace belongs to a thread, so these affect only the calling thread and the processes that it starts.
"""

from __future__ import annotations

import ctypes
import fcntl
import os
import signal
import socket
import struct

MOUNTS, IPC, PROCESSES, NETWORK = 0x20000, 0x8000000, 0x20000000, 0x40000000
_READ_ONLY, _NO_SETUID, _REMOUNT, _BIND, _RECURSIVE, _SLAVE = 0x1, 0x2, 0x20, 0x1000, 0x4000, 0x80000
_SET_PARENT_DEATH_SIGNAL, _DROP_CAPABILITY, _SET_NO_NEW_PRIVILEGES = 1, 24, 38
# Root in a pod may read any file that it sees, and listen on a low port.
_KEPT_CAPABILITIES = (1, 10)
_CAPABILITY_VERSION = 0x20080522
_SET_INTERFACE_FLAGS, _INTERFACE_UP = 0x8914, 0x1

# The controller imports this file too, and may not be Linux. So no function is looked up before its use.
_libc = ctypes.CDLL(None, use_errno=True)


def unshare(kinds: int) -> None:
    """Move to new namespaces of these kinds. From then on, no mount of ours reaches the host."""
    _require(_libc.unshare(kinds), "unshare")
    if kinds & MOUNTS:
        # Unmounts on the host still arrive here, so that the sandbox keeps no pod's volume busy.
        _mount("", "/", "", _RECURSIVE | _SLAVE)


def mount_memory(target: str, size: int) -> None:
    _mount("tmpfs", target, "tmpfs", _NO_SETUID, f"size={size},mode=755")


def mount_read_only_proc(target: str) -> None:
    _mount("proc", target, "proc", _READ_ONLY | _NO_SETUID)


def bind(source: str, target: str, is_writable: bool = False) -> None:
    """Show a file or folder at `target`, without the mounts below it."""
    _mount(source, target, "", _BIND)
    if not is_writable:
        _mount("", target, "", _BIND | _REMOUNT | _READ_ONLY)


def start_loopback() -> None:
    """Bring up the new network's only interface, and let programs listen on addresses that it lacks."""
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _INTERFACE_UP))
    for family in ("ipv4", "ipv6"):
        if os.path.isdir(f"/proc/sys/net/{family}"):
            with open(f"/proc/sys/net/{family}/ip_nonlocal_bind", "w") as setting:
                setting.write("1")


def drop_capabilities() -> None:
    """Keep the next program from getting any privilege with which it could leave the sandbox."""
    with open("/proc/sys/kernel/cap_last_cap") as file:
        last = int(file.read())
    for capability in set(range(last + 1)) - set(_KEPT_CAPABILITIES):
        _prctl(_DROP_CAPABILITY, capability)
    # Root's next program would get its inheritable capabilities too. The sets are: effective, permitted, inheritable.
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    _require(_libc.capget(header, sets), "capget")
    sets[2] = sets[5] = 0
    _require(_libc.capset(header, sets), "capset")
    _prctl(_SET_NO_NEW_PRIVILEGES, 1)


def die_with_parent() -> None:
    """Have the kernel kill this process when the thread that started it ends. A change of user cancels that."""
    _prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)


def _mount(source: str, target: str, kind: str, flags: int, options: str = "") -> None:
    words = map(os.fsencode, (source, target, kind))
    _require(_libc.mount(*words, ctypes.c_ulong(flags), options.encode() or None), f"mount {source or target}")


def _prctl(option: int, value: int) -> None:
    _require(_libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))), "prctl")


def _require(result: int, call: str) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), call)
