"""The flags and files that are wanted for each component."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

from ...module_utils.config.components import APISERVER, ETCDS, LEASE_HOLDERS
from ...module_utils.records import Json
from .base import Settings, Source
from .encryption import require_kubespray_keeps_encryption
from .given_files import absent_files

CONTROL_PLANE = (APISERVER, *LEASE_HOLDERS)


@dataclass(frozen=True)
class EtcdFlags(Settings):
    # By component, as `Wanted.flags` gives them. One for which nothing is wanted is absent.
    flags: dict[str, Json]

    @classmethod
    def read(cls, source: Source) -> EtcdFlags | None:
        return cls(_flags(source, ETCDS)) if source.is_trusted else None


@dataclass(frozen=True)
class ControlPlaneFlags(Settings):
    flags: dict[str, Json]
    # The paths in day2_files: those to install, and those to remove.
    files: list[str]
    absent_files: list[str]

    @classmethod
    def read(cls, source: Source) -> ControlPlaneFlags | None:
        if source.host not in source.inventory.control_plane:
            return None
        flags = _flags(source, CONTROL_PLANE)
        if source.is_kubespray:
            require_kubespray_keeps_encryption(source.wanted)
        return cls(flags, [each["path"] for each in source.wanted.files], absent_files(source.variables))


def _flags(source: Source, components: Sequence[str]) -> dict[str, Json]:
    found = {name: source.wanted.flags(name) for name in components}
    source.secrets.learn(found)
    return {name: each for name, each in found.items() if each}
