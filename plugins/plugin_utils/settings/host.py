"""The settings that every call on a host needs."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils.config import consumers
from ...module_utils.records import Json
from .base import Settings, Source, derived, variable
from .variables import Variables


def _restart_consumers(source: Source) -> list[Json]:
    name = "day2_restart_consumers"
    given = source.variables.raw(name)
    listed = given if isinstance(given, list) else source.variables.names(name)
    return [each._asdict() for each in consumers.wanted(listed, name)]


def _folders(source: Source) -> dict[str, str]:
    default = source.variables.text("etcd_config_dir", "/etc/ssl/etcd") + "/ssl"
    return {**source.folders, "etcd_cert_dir": source.variables.text("etcd_cert_dir", default)}


@dataclass(frozen=True)
class HostSettings(Settings):
    install_requirements: bool = variable("day2_install_requirements", Variables.flag, True)
    wheelhouse: str = variable("day2_wheelhouse", Variables.input_path)
    restart_consumers: list[Json] = derived(_restart_consumers)
    folders: dict[str, str] = derived(_folders)
