"""The command that installs cryptography and PyYAML for the Python that Ansible uses on a host."""

from __future__ import annotations

from typing import Any, Mapping

_APT = "export DEBIAN_FRONTEND=noninteractive; apt-get -q update; apt-get -qy -o DPkg::Lock::Timeout=120 install"


def install_command(interpreter: Mapping[str, Any]) -> str | None:
    """None if the distribution has no packages for that Python."""
    manager, minor = interpreter["package_manager"], int(interpreter["version"][1])
    if not interpreter["packaged"]:
        return None
    if manager == "apt-get" and interpreter["default"]:
        return f"{_APT} --no-install-recommends python3-cryptography python3-yaml"
    if manager == "zypper":
        python = "python3" if interpreter["default"] else f"python3{minor}"
        return f"zypper -nq install {python}-cryptography {python}-PyYAML"
    if manager in ("dnf", "yum"):
        python = "python3" if interpreter["default"] else f"python3{'.' if minor > 9 else ''}{minor}"
        return f"{manager} -qy install {python}-cryptography {python}-pyyaml"
    return None
