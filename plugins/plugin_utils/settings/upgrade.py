"""The version to upgrade to, and where its programs come from."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from ...module_utils.errors import Day2Error
from ...module_utils.node.kube_programs import NAMES
from .archives import Backup
from .base import Settings, Source, derived, variable
from .rollout import Drain
from .variables import Variables

VERSION = "day2_kubernetes_version"


def _version(variables: Variables, name: str) -> str:
    text = variables.text(name).strip().lstrip("vV")
    if not re.fullmatch(r"1\.[0-9]{1,3}\.[0-9]{1,3}", text):
        raise Day2Error(f"{name} is {variables.raw(name)!r}. Give a whole version, such as 1.34.3.")
    return ".".join(str(int(each)) for each in text.split("."))


def _etcd_tag(variables: Variables, name: str) -> str:
    text = variables.text(name).strip()
    if text and not re.fullmatch(r"v?3\.[0-9]{1,3}\.[0-9]{1,3}[\w.-]{0,60}", text):
        raise Day2Error(f"{name} is {variables.raw(name)!r}. Give the tag of an image, such as 3.5.30-0.")
    return text


def binaries_in(variables: Variables, name: str) -> list[str]:
    folder = variables.input_path(name)
    paths = [os.path.join(folder, each) for each in NAMES] if folder else []
    lacking = [os.path.basename(path) for path in paths if not os.path.isfile(path)]
    if lacking:
        raise Day2Error(f"{name} ({folder}) lacks {' and '.join(lacking)}. Give a folder with {', '.join(NAMES)}.")
    return paths


def _kubesprays_version(source: Source) -> str | None:
    return source.variables.text("kube_version").lstrip("v") if source.is_kubespray else None


@dataclass(frozen=True)
class Upgrade(Settings):
    version: str = variable(VERSION, _version)
    etcd_tag: str = variable("day2_etcd_version", _etcd_tag)
    # The programs on the controller. Without them, they come from the hosts' repositories.
    binaries: list[str] = variable("day2_binaries_dir", binaries_in)
    ignore_preflight_errors: list[str] = variable("day2_ignore_preflight_errors", Variables.names)
    allow_unsafe_flags: list[str] = variable("day2_allow_unsafe_flags", Variables.names)
    skips_backup: bool = variable("day2_skip_backup", Variables.flag)
    drain: Drain = derived(Drain.of)
    # What the inventory has Kubespray install. None if the cluster is not Kubespray's.
    kubesprays_version: str | None = derived(_kubesprays_version)

    @classmethod
    def read(cls, source: Source) -> Upgrade | None:
        return cls.of(source) if source.variables.text(VERSION) else None


@dataclass(frozen=True)
class BackupFirst(Backup):
    """The archive before a minor upgrade, if the inventory says where it goes."""

    @classmethod
    def read(cls, source: Source) -> BackupFirst | None:
        return cls.of(source) if source.is_trusted and source.variables.text("day2_backup_dir") else None


@dataclass(frozen=True)
class IsKubespray(Settings):
    value: bool = derived(lambda source: source.is_kubespray)
