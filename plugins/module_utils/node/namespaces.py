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

_libc = ctypes.CDLL(None, use_errno=True)
_unshare, _mount, _prctl, _capget, _capset = _libc.unshare, _libc.mount, _libc.prctl, _libc.capget, _libc.capset
_mount.argtypes = (ctypes.c_char_p, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_ulong, ctypes.c_char_p)
_prctl.argtypes = (ctypes.c_int, *[ctypes.c_ulong] * 4)


def unshare(kinds: int) -> None:
    """Move to new namespaces of these kinds. From then on, no mount of ours reaches the host."""
    _require(_unshare(kinds), "unshare")
    if kinds & MOUNTS:
        # Unmounts on the host still arrive here, so that the sandbox keeps no pod's volume busy.
        _require(_mount(None, b"/", None, _RECURSIVE | _SLAVE, None), "mount /")


def mount_memory(target: str, size: int) -> None:
    options = f"size={size},mode=755".encode()
    _require(_mount(b"tmpfs", os.fsencode(target), b"tmpfs", _NO_SETUID, options), f"mount {target}")


def mount_read_only_proc(target: str) -> None:
    _require(_mount(b"proc", os.fsencode(target), b"proc", _READ_ONLY | _NO_SETUID, None), f"mount {target}")


def bind(source: str, target: str, is_writable: bool = False) -> None:
    """Show a file or folder at `target`, without the mounts below it."""
    _require(_mount(os.fsencode(source), os.fsencode(target), None, _BIND, None), f"mount {source}")
    if not is_writable:
        _require(_mount(None, os.fsencode(target), None, _BIND | _REMOUNT | _READ_ONLY, None), f"mount {source}")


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
        _require(_prctl(_DROP_CAPABILITY, capability, 0, 0, 0), "prctl")
    # Root's next program would get its inheritable capabilities too. The sets are: effective, permitted, inheritable.
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    _require(_capget(header, sets), "capget")
    sets[2] = sets[5] = 0
    _require(_capset(header, sets), "capset")
    _require(_prctl(_SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0), "prctl")


def die_with_parent() -> None:
    """Have the kernel kill this process when the thread that started it ends. A change of user cancels that."""
    _require(_prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0), "prctl")


def _require(result: int, call: str) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), call)
