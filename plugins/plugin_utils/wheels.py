"""Choose, from a folder of wheels, those that fit a host."""

from __future__ import annotations

import email
import glob
import os
import zipfile
from typing import Any, Mapping

from packaging import tags
from packaging.specifiers import SpecifierSet
from packaging.utils import parse_wheel_filename

from ..module_utils.errors import Day2Error

_LIBRARIES = ("cryptography", "pyyaml", "cffi", "pycparser", "six", "typing-extensions")
_PACKAGES = {"cryptography": "cryptography", "PyYAML": "pyyaml"}


def choose(folder: str, interpreter: Mapping[str, Any], missing: list[str]) -> list[str]:
    """Return the path of the newest fitting wheel of each library, and of the libraries' dependencies."""
    supported, python = _tags(interpreter), ".".join(map(str, interpreter["version"]))
    best: dict[str, Any] = {}
    for path in sorted(glob.glob(f"{glob.escape(folder)}/*.whl")):
        try:
            name, version, _, offered = parse_wheel_filename(os.path.basename(path))
            if name in _LIBRARIES and offered & supported and python in _requires_python(path):
                best[name] = max(best.get(name, (version, path)), (version, path))
        except (ValueError, zipfile.BadZipFile, StopIteration):
            raise Day2Error(f"{path} is not a valid wheel. Remove it from day2_wheelhouse.") from None
    lacking = [name for name in missing if _PACKAGES[name] not in best]
    if lacking:
        raise Day2Error(
            f"{folder} has no wheel of {' or '.join(lacking)} for Python {python} on {interpreter['machine']}. Add"
            f" them: pip download --only-binary=:all: --python-version {python} --platform"
            f" manylinux2014_{interpreter['machine']} cryptography PyYAML"
        )
    return [path for _, path in best.values()]


def _tags(interpreter: Mapping[str, Any]) -> set[tags.Tag]:
    machine, version = interpreter["machine"], tuple(interpreter["version"][:2])
    if interpreter["glibc"]:
        newest = int(interpreter["glibc"].split(".")[1])
        platforms = [f"manylinux_2_{minor}" for minor in range(5, newest + 1)] + [
            "manylinux1",
            "manylinux2010",
            "manylinux2014",
        ]
    else:
        platforms = ["musllinux_1_1", "musllinux_1_2"]
    platforms = [f"{each}_{machine}" for each in (*platforms, "linux")]
    short = f"{version[0]}{version[1]}"
    native = (
        tags.cpython_tags(version, [f"cp{short}"], platforms)
        if interpreter["implementation"] == "cpython"
        else tags.generic_tags(f"pp{short}", [f"pypy{short}_pp73"], platforms)
    )
    return {*native, *tags.compatible_tags(version, None, platforms)}


def _requires_python(path: str) -> SpecifierSet:
    with zipfile.ZipFile(path) as wheel:
        metadata = next(name for name in wheel.namelist() if name.endswith(".dist-info/METADATA"))
        return SpecifierSet(email.message_from_bytes(wheel.read(metadata))["Requires-Python"] or "")
