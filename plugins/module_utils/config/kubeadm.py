"""kubeadm's ClusterConfiguration, v1beta1 to v1beta4: what it asks for, and how to record more in it."""

from __future__ import annotations

from typing import Any

from ..errors import Day2Error, FormatError
from . import documents
from .args import Wanted, as_list, as_text, same, wanted_flags
from .components import APISERVER, CONTROLLER_MANAGER, ETCD, SCHEDULER
from .documents import mapping, mappings
from .rewrite import rewrite

VERSIONS = tuple(f"kubeadm.k8s.io/v1beta{n}" for n in (1, 2, 3, 4))
SECTIONS = {
    ETCD: ("etcd", "local"),
    APISERVER: ("apiServer",),
    CONTROLLER_MANAGER: ("controllerManager",),
    SCHEDULER: ("scheduler",),
}
SAN_KEYS = {APISERVER: ("certSANs",), ETCD: ("serverCertSANs", "peerCertSANs")}
_READ = ("extraArgs", "extraEnvs", "extraVolumes", "certSANs", "serverCertSANs", "peerCertSANs", "local")


def read(data: bytes | str) -> dict[str, dict[str, Any]]:
    """For each component: its args, envs, volumes and sans."""
    config = _cluster_configuration(documents.load_all(data, as_written=True))
    _refuse_misspelt(config, ("apiServer", "controllerManager", "scheduler", "etcd"))
    found = {}
    for component, path in SECTIONS.items():
        section, where = config, ".".join(path)
        for key in path:
            section = mapping(section.get(key), where)
            _refuse_misspelt(section, _READ)
        found[component] = {
            "args": wanted_flags(section.get("extraArgs"), f"{where}.extraArgs"),
            "envs": envs(section.get("extraEnvs"), f"{where}.extraEnvs"),
            "volumes": volumes(section.get("extraVolumes"), f"{where}.extraVolumes"),
            "sans": [name for key in SAN_KEYS.get(component, ()) for name in _names(section.get(key), key)],
        }
    return found


def envs(given: Any, what: str) -> list[dict[str, Any]]:
    entries = []
    for entry in mappings(given, what):
        if not isinstance(entry.get("name"), str):
            raise FormatError(f"an entry of {what} has no name")
        value = {} if entry.get("value") in (None, "") else {"value": as_text(entry["value"], what)}
        entries.append(
            {"name": entry["name"], **({"valueFrom": entry["valueFrom"]} if "valueFrom" in entry else value)}
        )
    return entries


def volumes(given: Any, what: str) -> list[dict[str, Any]]:
    entries = []
    for entry in mappings(given, what):
        if not all(isinstance(entry.get(key), str) and entry[key] for key in ("name", "hostPath", "mountPath")):
            raise FormatError(f"each entry of {what} needs name, hostPath and mountPath")
        volume: dict[str, Any] = {
            key: str(entry[key]) for key in ("name", "hostPath", "mountPath", "pathType") if entry.get(key)
        }
        if str(entry.get("readOnly")).lower() in ("true", "yes", "on"):
            volume["readOnly"] = True
        entries.append(volume)
    return entries


def record(text: str, settings: dict[str, dict[str, Any]]) -> str:
    """The configuration with these settings in it, in its own API version. The same text if it has them."""
    config = _cluster_configuration(documents.load_all(text))
    as_lists = config["apiVersion"] == VERSIONS[-1]
    for component, wanted in settings.items():
        if component == ETCD and "external" in mapping(config.get("etcd"), "etcd"):
            continue
        *outer, key = SECTIONS[component]
        parent = mapping(config.get(outer[0]), outer[0]) if outer else config
        section = dict(mapping(parent.get(key), key))
        _record_args(section, wanted_flags(wanted.get("args")), as_lists)
        _record_named(section, "extraVolumes", wanted.get("volumes") or [])
        _record_named(section, "extraEnvs", (wanted.get("envs") or []) if as_lists else [])
        for san_key in SAN_KEYS.get(component, ()):
            present = _names(section.get(san_key), san_key)
            added = [name for name in dict.fromkeys(wanted.get("sans") or []) if name not in present]
            if added:
                section[san_key] = present + added
        if section != (parent.get(key) or {}):
            parent[key] = section
            config.update(dict.fromkeys(outer, parent))
    return text if [config] == documents.load_all(text) else rewrite(text, config)


def _record_args(section: dict[str, Any], wanted: Wanted, as_lists: bool) -> None:
    present = wanted_flags(section.get("extraArgs"), "extraArgs")
    if all(same(name, present.get(name), values) for name, values in wanted.items()):
        return
    merged = {name: values for name, values in {**present, **wanted}.items() if values}
    repeated = [name for name, values in merged.items() if len(values) > 1]
    if repeated and not as_lists:
        raise Day2Error(f"this API version cannot repeat a flag, as {repeated[0]} would need")
    section["extraArgs"] = as_list(merged) if as_lists else {name: values[0] for name, values in merged.items()}
    if not merged:
        del section["extraArgs"]


def _record_named(section: dict[str, Any], key: str, entries: list[dict[str, Any]]) -> None:
    if entries:
        by_name = {str(entry.get("name")): entry for entry in (*mappings(section.get(key), key), *entries)}
        section[key] = list(by_name.values())


def _cluster_configuration(found: list[Any]) -> dict[str, Any]:
    configs = [each for each in found if isinstance(each, dict) and each.get("kind") == "ClusterConfiguration"]
    if len(configs) != 1:
        raise FormatError(f"it holds {len(configs)} documents of kind ClusterConfiguration, and needs exactly one")
    if configs[0].get("apiVersion") not in VERSIONS:
        raise FormatError("its apiVersion is not one of kubeadm.k8s.io/v1beta1 to v1beta4")
    return configs[0]


def _names(given: Any, what: str) -> list[str]:
    if given is not None and not isinstance(given, list):
        raise FormatError(f"{what} is not a list")
    return [as_text(name, what) for name in given or []]


def _refuse_misspelt(section: dict[str, Any], known: tuple[str, ...]) -> None:
    spellings = {name.lower(): name for name in known}
    for key in section:
        meant = spellings.get(str(key).lower().replace("_", "").replace("-", ""), key)
        if meant != key:
            raise FormatError(f"it has the key {key}, which kubeadm spells {meant}")
