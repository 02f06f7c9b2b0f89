"""Find cryptography and PyYAML, or unpack them. This file may use the standard library only."""

from __future__ import annotations

import atexit
import contextlib
import glob
import importlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from typing import Any

PRIVATE = f"/var/lib/day2/lib/{sys.implementation.cache_tag}"
# Set by the controller: the wheels that it has uploaded, whether those may stay, and whether Debian's packages may be
# downloaded for one call.
WHEELS, KEEP, BORROW = "DAY2_WHEELS", "DAY2_KEEP_WHEELS", "DAY2_BORROW_PACKAGES"
_DEBIAN_PACKAGES = ("python3-cryptography", "python3-cffi-backend", "python3-yaml")


def missing() -> list[str]:
    """Put any provided libraries on the import path, and return the names of those that are still missing."""
    wheels = os.environ.get(WHEELS, "").split(os.pathsep) if os.environ.get(WHEELS) else []
    if wheels:
        sys.path.insert(0, _unpack(wheels, keep=bool(os.environ.get(KEEP))))
    elif os.environ.get(BORROW):
        sys.path.insert(0, _borrow())
    elif os.path.isdir(PRIVATE):
        sys.path.insert(0, PRIVATE)
    importlib.invalidate_caches()
    return [name for name, fits in (("cryptography", _has_cryptography), ("PyYAML", _has_yaml)) if not fits()]


def interpreter() -> dict[str, Any]:
    """Describe this Python, so that the controller can choose wheels or packages for it."""
    return {
        "executable": sys.executable,
        "implementation": sys.implementation.name,
        "version": list(sys.version_info[:3]),
        "machine": platform.machine(),
        # Whether the distribution has packages for it: python3-* for its default Python, python3.N-* for another.
        "packaged": sys.prefix == "/usr",
        "default": _default_version() == sys.version_info[:2],
        "glibc": platform.libc_ver()[1],
        "package_manager": next(filter(shutil.which, ("apt-get", "dnf", "yum", "zypper")), ""),
    }


def _default_version() -> tuple[int, ...]:
    """Return the version of the distribution's own Python, or () if unknown. On EL 8, python3 may point anywhere."""
    path = next(filter(os.path.exists, ("/usr/libexec/platform-python", "/usr/bin/python3")), "")
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        printed = subprocess.run([path, "--version"], capture_output=True, text=True, timeout=30, check=True).stdout
        return tuple(int(part) for part in re.findall("[0-9]+", printed)[:2])
    return ()


def _has_cryptography() -> bool:
    try:
        version = importlib.import_module("cryptography").__version__
        importlib.import_module("cryptography.x509")
    except ImportError:
        return False
    return tuple(int(part) for part in version.split(".")[:2]) >= (3, 3)


def _has_yaml() -> bool:
    try:
        return hasattr(importlib.import_module("yaml"), "FullLoader")  # 5.1 or later
    except ImportError:
        return False


def _scratch() -> str:
    """Make a temporary folder on a file system from which shared libraries can be loaded."""
    executable = (
        each for each in (tempfile.gettempdir(), "/var/tmp", "/var/lib") if not os.statvfs(each).f_flag & os.ST_NOEXEC
    )
    folder = tempfile.mkdtemp(prefix="day2-", dir=next(executable, None))
    atexit.register(shutil.rmtree, folder, True)
    return folder


def _unpack(wheels: list[str], keep: bool) -> str:
    if keep:
        os.makedirs(os.path.dirname(os.path.dirname(PRIVATE)), 0o700, exist_ok=True)
    folder = f"{PRIVATE}.{os.getpid()}" if keep else _scratch()
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(folder)
    if not keep:
        return folder
    shutil.rmtree(PRIVATE, ignore_errors=True)
    os.rename(folder, PRIVATE)
    return PRIVATE


def _borrow() -> str:
    """Unpack Debian's packages for this one call, and return their folder. If that fails, `missing` names them."""
    folder = _scratch()
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        subprocess.run(
            ["apt-get", "download", *_DEBIAN_PACKAGES], cwd=folder, capture_output=True, timeout=60, check=True
        )
        for package in glob.glob(f"{folder}/*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, folder], capture_output=True, timeout=60, check=True)
    return f"{folder}/usr/lib/python3/dist-packages"
