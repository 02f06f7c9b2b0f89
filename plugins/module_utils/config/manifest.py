"""A static pod's manifest."""

from __future__ import annotations

import copy
import posixpath
import re
from typing import Any

from ..errors import FormatError
from . import documents
from .args import Flags, Wanted, parse_argv, spans
from .documents import mapping, mappings
from .rewrite import rewrite
from .urls import WILDCARDS, Endpoint

PROBES = ("startupProbe", "livenessProbe", "readinessProbe")
_REFERENCE = re.compile(r"\$\$|\$\(([^)]*)\)")


class Manifest:
    """Edits change `pod`; `render` gives the file that results."""

    def __init__(self, data: bytes | str) -> None:
        self._data = data
        self.pod = documents.load(data, "a pod manifest")
        self._original = copy.deepcopy(self.pod)
        self.spec = mapping(self.pod.get("spec"), "spec")
        containers = mappings(self.spec.get("containers"), "spec.containers")
        if self.pod.get("kind") != "Pod" or not containers:
            raise FormatError("it is not a pod with a container")
        self.metadata = mapping(self.pod.get("metadata"), "metadata")
        self.name = str(self.metadata.get("name", ""))
        self.container = next((each for each in containers if each.get("name") == self.name), containers[0])
        self._check_types()

    @property
    def argv(self) -> list[str]:
        return [*(self.container.get("command") or []), *(self.container.get("args") or [])]

    @property
    def through_shell(self) -> bool:
        return "-c" in self.argv[:3] and posixpath.basename(self.argv[0]) in ("sh", "bash", "ash", "dash")

    @property
    def flags(self) -> Flags:
        """The flags as the process will get them, with $(NAME) filled in where the manifest gives its value."""
        if self.through_shell:
            return parse_argv([word.strip("\"'") for word in self.argv[-1].split() if word != "\\"])
        return parse_argv([self._expand(word) for word in self.argv])

    @property
    def env(self) -> dict[str, str]:
        entries = self.container.get("env") or []
        return {str(each.get("name")): str(each.get("value") or "") for each in entries if "valueFrom" not in each}

    @property
    def version(self) -> tuple[int, int] | None:
        found = re.search(
            r":v?([0-9]{1,3})\.([0-9]{1,3})[^/]*$", str(self.container.get("image", "")).partition("@")[0]
        )
        return (int(found[1]), int(found[2])) if found else None

    def mount_of(self, path: str) -> tuple[str, bool] | None:
        """The host's path for one inside the container, and whether it is read-only there."""
        path = posixpath.normpath(path)
        volumes = {str(each.get("name")): each for each in self.spec.get("volumes") or []}
        mounts = sorted(self.container.get("volumeMounts") or [], key=lambda mount: -len(str(mount.get("mountPath"))))
        for mount in mounts:
            inside = posixpath.normpath(str(mount.get("mountPath")))
            source = (volumes.get(str(mount.get("name")), {}).get("hostPath") or {}).get("path")
            if source and (path == inside or path.startswith(inside.rstrip("/") + "/")):
                parts = (str(source), str(mount.get("subPath") or ""), posixpath.relpath(path, inside))
                return posixpath.normpath(posixpath.join(*parts)), bool(mount.get("readOnly"))
        return None

    def probes(self) -> list[tuple[Endpoint, str]]:
        """Where the kubelet's HTTP probes go, each once. An empty host is the node's own address."""
        named = {str(port.get("name")): port.get("containerPort") for port in self.container.get("ports") or []}
        found = []
        for get in self._probe_targets("httpGet"):
            port = str(named.get(str(get.get("port")), get.get("port")))
            target = Endpoint(
                str(get.get("scheme", "HTTP")).lower(), str(get.get("host") or ""), int(port) if port.isdecimal() else 0
            )
            found.append((target, str(get.get("path", "/"))))
        return list(dict.fromkeys(found))

    def set_flags(self, changes: Wanted) -> None:
        """Put each flag's values where it first stood, and drop its other occurrences."""
        if changes and self.through_shell:
            raise FormatError("its command is a shell script, whose flags cannot be edited safely")
        left = dict(changes)
        for key in ("command", "args"):
            words = self.container.get(key) or []
            edited, position = [], 0
            for name, _, start, end in spans(words):
                if name in changes:
                    edited += words[position:start] + _words(name, left.pop(name, None))
                    position = end
            if position:
                self.container[key] = edited + words[position:]
        for name, values in left.items():
            key = "args" if self.container.get("args") or not self.container.get("command") else "command"
            if values:
                self.container[key] = (self.container.get(key) or []) + _words(name, values)

    def set_env(self, entry: dict[str, Any]) -> None:
        _upsert(self.container, "env", entry)

    def set_volume(self, volume: dict[str, Any]) -> None:
        """Add one of kubeadm's extraVolumes, unless the pod has it already."""
        name, read_only = volume["name"], bool(volume.get("readOnly"))
        if self.mount_of(volume["mountPath"]) == (posixpath.normpath(volume["hostPath"]), read_only):
            return
        source = {"path": volume["hostPath"], **({"type": volume["pathType"]} if volume.get("pathType") else {})}
        mount = {"mountPath": volume["mountPath"], "name": name, **({"readOnly": True} if read_only else {})}
        _upsert(self.spec, "volumes", {"hostPath": source, "name": name})
        _upsert(self.container, "volumeMounts", mount)

    def move_probes(self, old: Endpoint, new: Endpoint) -> None:
        """Make the probes and ports that reached `old` reach a server that listens on `new`."""
        names = set()
        for port in self.container.get("ports") or []:
            if port.get("containerPort") == old.port:
                names.add(str(port.get("name")))
                port.update({key: new.port for key in ("containerPort", "hostPort") if key in port})
        for target in (*self._probe_targets("httpGet"), *self._probe_targets("tcpSocket")):
            if str(target.get("port")) == str(old.port):
                target["port"] = new.port
            elif str(target.get("port")) not in names:
                continue
            if new.host != old.host and new.host not in WILDCARDS:
                target["host"] = new.host
            elif new.host == "0.0.0.0" and ":" in str(target.get("host")):
                target["host"] = "127.0.0.1"
            if new.scheme != old.scheme and "path" in target:
                target["scheme"] = new.scheme.upper()

    @property
    def edited(self) -> bool:
        return self.pod != self._original

    def render(self) -> bytes:
        return rewrite(self._data, self.pod).encode()

    def _probe_targets(self, kind: str) -> list[dict[str, Any]]:
        targets = (mapping(mapping(self.container.get(probe), probe).get(kind), kind) for probe in PROBES)
        return [target for target in targets if target]

    def _expand(self, word: str) -> str:
        return _REFERENCE.sub(lambda found: "$" if found[0] == "$$" else self.env.get(found[1], found[0]), word)

    def _check_types(self) -> None:
        for key in ("command", "args"):
            words = self.container.get(key) or []
            if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
                raise FormatError(f"the container's {key} is not a list of strings")
        for key in ("env", "ports", "volumeMounts"):
            mappings(self.container.get(key), key)
        for volume in mappings(self.spec.get("volumes"), "spec.volumes"):
            mapping(volume.get("hostPath"), "hostPath")
        self._probe_targets("httpGet")
        self._probe_targets("tcpSocket")


def _words(name: str, values: list[str] | None) -> list[str]:
    # The kubelet turns $$ into $.
    return [f"--{name}={value.replace('$$', '$$$$')}" for value in values or []]


def _upsert(parent: dict[str, Any], key: str, entry: dict[str, Any]) -> None:
    entries = parent.get(key) or []
    if any(each.get("name") == entry["name"] for each in entries):
        parent[key] = [entry if each.get("name") == entry["name"] else each for each in entries]
    else:
        parent[key] = [*entries, entry]
