"""A pod's settings and kubeadm-config's entries in one form, so that the two can be compared."""

from __future__ import annotations

import hashlib
import posixpath
import re
from typing import Any, Dict, Iterable, Mapping, NamedTuple

from . import kubeadm
from .args import meaning, parse_argv, wanted_flags
from .components import APISERVER
from .documents import mapping
from .manifest import Manifest
from .urls import ip_or_none

ARGS, ENVS, VOLUMES, SANS = "args", "envs", "volumes", "sans"
# The volumes that kubeadm gives a pod by itself. It names those for the system's CAs after their folders.
KUBEADM_VOLUMES = re.compile(
    r"ca-certs|k8s-certs|kubeconfig|flexvolume-dir|etcd-data|etcd-certs(-\d+)?|etc-pki.*|(etc|usr-.*)-ca-certificates"
)


class Setting(NamedTuple):
    """One flag, environment variable, volume or SAN of a component."""

    component: str
    kind: str
    # A volume goes by its mount path. A SAN goes by a digest, since it may come from a vault.
    name: str

    @property
    def key(self) -> str:
        return "/".join(self)

    @classmethod
    def from_key(cls, key: str) -> Setting:
        return cls(*key.split("/", 2))

    def __str__(self) -> str:
        kinds = {ARGS: self.name, ENVS: f"variable {self.name}", VOLUMES: f"mount at {self.name}", SANS: "list of SANs"}
        return f"{self.component}'s {kinds.get(self.kind, self.kind)}"


Values = Dict[Setting, Any]
VERSION = Setting(APISERVER, "version", "")
_RELEASE = re.compile(r"v\d+\.\d+\.\d+")


def in_section(component: str, section: Mapping[str, Any]) -> Values:
    """Read args, envs, volumes and sans, in the form that the module kubeadm_config takes."""
    values: Values = {Setting(component, ARGS, name): each for name, each in wanted_flags(section.get(ARGS)).items()}
    for entry in section.get(ENVS) or []:
        values[Setting(component, ENVS, entry["name"])] = entry
    for entry in section.get(VOLUMES) or []:
        values[Setting(component, VOLUMES, posixpath.normpath(entry["mountPath"]))] = entry
    for name in section.get(SANS) or []:
        canonical = str(ip_or_none(name) or name.lower())
        values[Setting(component, SANS, hashlib.sha256(canonical.encode()).hexdigest()[:16])] = name
    return values


def in_config(config: dict[str, Any]) -> Values:
    """Read the entries of a ClusterConfiguration."""
    version = str(config.get("kubernetesVersion"))
    values: Values = {VERSION: version} if _RELEASE.fullmatch(version) else {}
    for component in kubeadm.SECTIONS:
        section = _section(config, component)
        entries = {
            ARGS: section.get("extraArgs"),
            ENVS: kubeadm.envs(section.get("extraEnvs"), "extraEnvs"),
            VOLUMES: kubeadm.volumes(section.get("extraVolumes"), "extraVolumes"),
            SANS: [str(name) for key in kubeadm.SAN_KEYS.get(component, ()) for name in section.get(key) or []],
        }
        values.update(in_section(component, entries))
    return values


def in_manifest(component: str, manifest: Manifest, sans: Iterable[str]) -> Values:
    """Read what kubeadm's configuration would have to say for kubeadm to write this manifest."""
    entries = {
        ARGS: manifest.flags if manifest.through_shell else parse_argv(manifest.argv),
        ENVS: kubeadm.envs(manifest.container.get("env"), "env"),
        VOLUMES: manifest.host_volumes,
        SANS: list(sans),
    }
    values = in_section(component, entries)
    tag = str(manifest.container.get("image")).partition("@")[0].rpartition(":")[2]
    return {**values, VERSION: tag} if component == APISERVER and _RELEASE.fullmatch(tag) else values


def drop(config: dict[str, Any], setting: Setting, value: Any) -> None:
    """Take a variable, a volume or a SAN out of a ClusterConfiguration."""
    section = _section(config, setting.component)
    keys = {ENVS: ["extraEnvs"], VOLUMES: ["extraVolumes"], SANS: kubeadm.SAN_KEYS.get(setting.component, [])}
    for key in keys[setting.kind]:
        if not section.get(key):
            continue
        if setting.kind == SANS:
            section[key] = [each for each in section[key] if str(each) != value]
        else:
            section[key] = [each for each in section[key] if each["name"] != value["name"]]
        if not section[key]:
            del section[key]


def is_our_mount(setting: Setting, value: Any) -> bool:
    return setting.kind == VOLUMES and bool(value) and kubeadm.is_our_volume(value)


def digest(setting: Setting, value: Any) -> str:
    """Return a digest that two spellings of one value share. An absent value has an empty one."""
    if not value:
        return ""
    if setting.kind == ARGS:
        value = meaning(setting.name, value)
    elif setting.kind == SANS:
        value = setting.name
    elif isinstance(value, dict):
        value = sorted(value.items())
    return hashlib.sha256(repr(value).encode()).hexdigest()


def _section(config: dict[str, Any], component: str) -> dict[str, Any]:
    for key in kubeadm.SECTIONS[component]:
        config = mapping(config.get(key), key)
    return config
