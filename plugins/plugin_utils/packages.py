"""The commands that install what a host lacks."""

from __future__ import annotations

from typing import Any, Mapping

INSTALL = {
    "apt-get": "export DEBIAN_FRONTEND=noninteractive; apt-get -q update;"
    " apt-get -qy -o DPkg::Lock::Timeout=120 install --no-install-recommends",
    "zypper": "zypper -nq install",
    "dnf": "dnf -qy install",
    "yum": "yum -qy install",
}


def install_command(interpreter: Mapping[str, Any]) -> str | None:
    """Return the command that installs cryptography and PyYAML, or None if that Python has no such packages."""
    manager, minor = interpreter["package_manager"], int(interpreter["version"][1])
    if not interpreter["packaged"]:
        return None
    if manager == "apt-get" and interpreter["default"]:
        return f"{INSTALL[manager]} python3-cryptography python3-yaml"
    if manager == "zypper":
        python = "python3" if interpreter["default"] else f"python3{minor}"
        return f"{INSTALL[manager]} {python}-cryptography {python}-PyYAML"
    if manager in ("dnf", "yum"):
        python = "python3" if interpreter["default"] else f"python3{'.' if minor > 9 else ''}{minor}"
        return f"{INSTALL[manager]} {python}-cryptography {python}-pyyaml"
    return None
