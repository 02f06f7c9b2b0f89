"""kubeadm's ClusterConfiguration, v1beta1 to v1beta4: what it asks for, and how to record more in it."""

from __future__ import annotations

import hashlib
import posixpath
import re
from typing import Any, Mapping, TypedDict

from ..errors import Day2Error, FormatError
from . import documents
from .args import Wanted, as_list, as_text, flag_name, same, wanted_flags
from .components import APISERVER, CONTROLLER_MANAGER, ETCD, ETCD_EVENTS, SCHEDULER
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
_EXTRAS = ("extraArgs", "extraEnvs", "extraVolumes")
_KEYS = {
    "etcd": ("local", "external"),
    "local": (*_EXTRAS, *SAN_KEYS[ETCD], "dataDir", "imageRepository", "imageTag"),
    "apiServer": (*_EXTRAS, *SAN_KEYS[APISERVER], "timeoutForControlPlane"),
    "controllerManager": _EXTRAS,
    "scheduler": _EXTRAS,
}


class Section(TypedDict, total=False):
    """What a configuration asks for one component."""

    args: Wanted
    envs: list[dict[str, Any]]
    volumes: list[dict[str, Any]]
    sans: list[str]


def read(data: bytes | str, *, only_sans: bool = False) -> dict[str, Section]:
    """Return what a kubeadm file asks for, by component. With `only_sans`, all other settings are ignored."""
    config = _cluster_configuration(documents.load_all(data, as_written=True))
    _refuse_misplaced_keys(config)
    found: dict[str, Section] = {}
    for component, path in SECTIONS.items():
        section, where = config, ".".join(path)
        for key in path:
            section = mapping(section.get(key), key)
            if not only_sans:
                _refuse_other_keys(section, _KEYS[key], key)
        sans = [name for key in SAN_KEYS.get(component, ()) for name in _names(section.get(key), key)]
        section = {} if only_sans else section
        found[component] = {
            "args": wanted_flags(section.get("extraArgs"), f"{where}.extraArgs"),
            "envs": envs(section.get("extraEnvs"), f"{where}.extraEnvs"),
            "volumes": volumes(section.get("extraVolumes"), f"{where}.extraVolumes"),
            "sans": list(dict.fromkeys(sans)),
        }
    return found


def envs(given: Any, what: str) -> list[dict[str, Any]]:
    entries = []
    for entry in mappings(given, what):
        if not isinstance(entry.get("name"), str):
            raise FormatError(f"an entry of {what} has no name")
        _refuse_other_keys(entry, ("name", "value", "valueFrom"), f"an entry of {what}")
        value = {} if entry.get("value") in (None, "") else {"value": as_text(entry["value"], what)}
        entries.append(
            {"name": entry["name"], **({"valueFrom": entry["valueFrom"]} if "valueFrom" in entry else value)}
        )
    return entries


def volumes(given: Any, what: str) -> list[dict[str, Any]]:
    entries = []
    for entry in mappings(given, what):
        _refuse_other_keys(entry, ("name", "hostPath", "mountPath", "pathType", "readOnly"), f"an entry of {what}")
        if not all(isinstance(entry.get(key), str) and entry[key] for key in ("name", "hostPath", "mountPath")):
            raise FormatError(f"each entry of {what} needs name, hostPath and mountPath")
        volume: dict[str, Any] = {
            key: str(entry[key]) for key in ("name", "hostPath", "mountPath", "pathType") if entry.get(key)
        }
        if switch(entry.get("readOnly"), f"readOnly of {entry['name']} in {what}"):
            volume["readOnly"] = True
        entries.append(volume)
    return entries


def our_volume_name(path: str) -> str:
    """Return the name of the volume that we add for a file of day2_files."""
    stem = re.sub("[^a-z0-9]+", "-", posixpath.basename(path).lower())[:40].strip("-")
    return f"day2-{stem}-{hashlib.sha256(path.encode()).hexdigest()[:6]}"


def is_our_volume(volume: Mapping[str, Any]) -> bool:
    return bool(volume["name"] == our_volume_name(volume["mountPath"]))


def switch(value: Any, what: str) -> bool:
    """Parse a boolean as kubeadm does, which accepts no number for one."""
    word = "false" if value is None else str(value).lower()
    if word not in ("true", "yes", "on", "y", "false", "no", "off", "n"):
        raise FormatError(f"{what} is {value!r:.40}, where true or false is needed")
    return word in ("true", "yes", "on", "y")


def _refuse_other_keys(entry: dict[str, Any], known: tuple[str, ...], what: str) -> None:
    unknown = [key for key in entry if key not in known]
    if unknown:
        raise FormatError(f"{what} has the key {unknown[0]!s:.40}, where kubeadm knows {', '.join(known)}")


def record(text: str, settings: dict[str, dict[str, Any]]) -> str:
    """Return the configuration with these settings added, as far as its API version can express them.

    The text is unchanged if it has them already.
    """
    found = documents.load_all(text)
    config = _cluster_configuration(found)
    as_lists = config["apiVersion"] == VERSIONS[-1]
    for component, wanted in settings.items():
        if component == ETCD_EVENTS or (component == ETCD and mapping(config.get("etcd"), "etcd").get("external")):
            continue
        *outer, key = SECTIONS[component]
        parent = mapping(config.get(outer[0]), outer[0]) if outer else config
        section = dict(mapping(parent.get(key), key))
        _record_args(section, wanted_flags(wanted.get("args")), as_lists)
        if component != ETCD:
            _record_named(section, "extraVolumes", wanted.get("volumes") or [])
        if as_lists:
            _record_named(section, "extraEnvs", wanted.get("envs") or [])
        for san_key in SAN_KEYS.get(component, ()):
            present = _names(section.get(san_key), san_key)
            added = [name for name in dict.fromkeys(wanted.get("sans") or []) if name not in present]
            if added:
                section[san_key] = present + added
        if section != (parent.get(key) or {}):
            parent[key] = section
            config.update(dict.fromkeys(outer, parent))
    return text if found == documents.load_all(text) else rewrite(text, config, found.index(config))


def recorded_args(config: dict[str, Any], component: str) -> Wanted:
    section = config
    for key in SECTIONS[component]:
        section = mapping(section.get(key), key)
    return wanted_flags(section.get("extraArgs") or {}, "extraArgs")


def _record_args(section: dict[str, Any], wanted: Wanted, as_lists: bool) -> None:
    given = section.get("extraArgs") or {}
    present = wanted_flags(given, "extraArgs")
    changes = {name: values for name, values in wanted.items() if not same(name, present.get(name), values)}
    if not changes:
        return
    for name, values in changes.items():
        if values and len(values) > 1 and not as_lists:
            raise Day2Error(f"this API version cannot repeat a flag, as {name} would need")
    entries: list[dict[str, Any]] = []
    left = dict(changes)
    for entry in given if isinstance(given, list) else [{"name": key, "value": given[key]} for key in given]:
        name = flag_name(entry["name"], "extraArgs")
        entries += _entries(name, left.pop(name, None)) if name in changes else [entry]
    entries += [entry for name, values in left.items() for entry in _entries(name, values)]
    section["extraArgs"] = entries if as_lists else {entry["name"]: entry["value"] for entry in entries}
    if not entries:
        del section["extraArgs"]


def _entries(name: str, values: list[str] | None) -> list[dict[str, Any]]:
    return as_list({name: values}) if values else []


def _record_named(section: dict[str, Any], key: str, entries: list[dict[str, Any]]) -> None:
    for entry in entries:
        present = mappings(section.get(key), key)
        if entry not in ({field: value for field, value in each.items() if value} for each in present):
            documents.upsert(section, key, entry)


def _cluster_configuration(found: list[Any]) -> dict[str, Any]:
    if not found:
        raise FormatError("it is empty")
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


def _refuse_misplaced_keys(config: dict[str, Any]) -> None:
    """Raise for a top-level key that looks like a misspelt or misplaced component setting. Ignore other keys."""
    sections = [path[0] for path in SECTIONS.values()]
    for key in config:
        if key in sections:
            continue
        plain = re.sub("[^a-z]", "", str(key).lower())
        if re.fullmatch("(kube)?(apiserver|controllermanager|scheduler|etcd)|local|.*(extra[a-z]+|certsans)", plain):
            raise FormatError(f"it has the key {key!s:.40} at its top level, where kubeadm knows {', '.join(sections)}")
