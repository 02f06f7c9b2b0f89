"""A static pod's manifest."""

from __future__ import annotations

import copy
import posixpath
import re
import shlex
from typing import Any, Iterator

from ..errors import FormatError
from . import documents
from .args import Flags, Wanted, number, parse_argv, spans
from .documents import mapping, mappings, upsert
from .rewrite import rewrite
from .urls import WILDCARDS, Endpoint

PROBES = ("startupProbe", "livenessProbe", "readinessProbe")
_REFERENCE = re.compile(r"\$\$|\$\(([^)]{0,256})\)")


class Manifest:
    """A parsed manifest. Edits change `pod`, and `render` returns the resulting file."""

    def __init__(self, data: bytes | str) -> None:
        self._data = data
        self.pod = documents.load(data, "a pod manifest")
        self._original = copy.deepcopy(self.pod)
        self.spec = mapping(self.pod.get("spec"), "spec")
        containers = mappings(self.spec.get("containers"), "spec.containers")
        if self.pod.get("kind") != "Pod" or not containers:
            raise FormatError("it is not a pod manifest, which needs `kind: Pod` and a container")
        self.metadata = mapping(self.pod.get("metadata"), "metadata")
        self.name = str(self.metadata.get("name", ""))
        self.container = next((each for each in containers if each.get("name") == self.name), containers[0])
        self._check_types()

    def of_each_container(self) -> Iterator[Manifest]:
        """Yield a view of this manifest for each of its containers."""
        for container in self.spec["containers"]:
            view = copy.copy(self)
            view.container = container
            view._check_types()
            yield view

    @property
    def mount_paths(self) -> list[str]:
        return [str(each.get("mountPath")) for each in self._mounts]

    @property
    def host_volumes(self) -> list[dict[str, Any]]:
        """The mounts that kubeadm's extraVolumes can express, in that form."""
        sources = {each.get("name"): each.get("hostPath") or {} for each in self.spec.get("volumes") or []}
        volumes = []
        for mount in self._mounts:
            source = sources.get(mount.get("name"), {})
            if source.get("path") and not mount.get("subPath"):
                volume = {
                    "name": str(mount.get("name")),
                    "hostPath": str(source["path"]),
                    "mountPath": str(mount.get("mountPath")),
                    "pathType": source.get("type"),
                    "readOnly": bool(mount.get("readOnly")),
                }
                volumes.append({key: value for key, value in volume.items() if value})
        return volumes

    @property
    def argv(self) -> list[str]:
        return [*(self.container.get("command") or []), *(self.container.get("args") or [])]

    @property
    def through_shell(self) -> bool:
        return self._script is not None

    @property
    def flags(self) -> Flags:
        """The flags as the process will get them, with $(NAME) filled in where the manifest gives its value."""
        if self._script is None:
            return parse_argv([self._expand(word) for word in self.argv])
        try:
            return parse_argv(shlex.split(self._expand(self._script).replace("\\\n", " "), comments=True))
        except ValueError:
            raise FormatError("its command is a shell script with an unclosed quote") from None

    def flags_like(self, wanted: Wanted) -> Flags:
        """Return `flags` for comparing with `wanted`. A value that both write as $(NAME) stays unexpanded."""
        flags = self.flags
        for name, values in wanted.items():
            if values and [self._expand(_escaped(value)) for value in values] == flags.get(name):
                flags[name] = values
        return flags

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
        """Return the host's path for a path in the container, and whether it is read-only. None if not mounted."""
        path = posixpath.normpath(path)
        volumes = {str(each.get("name")): each for each in self.spec.get("volumes") or []}
        mounts = {posixpath.normpath(str(each.get("mountPath"))): each for each in self._mounts}
        inside = max((each for each in mounts if f"{path}/".startswith(each.rstrip("/") + "/")), key=len, default="")
        mount = mounts.get(inside, {})
        source = mount and (volumes.get(str(mount.get("name")), {}).get("hostPath") or {}).get("path")
        if not source:
            return None
        parts = (str(source), str(mount.get("subPath") or ""), path[len(inside) :].lstrip("/"))
        return posixpath.normpath(posixpath.join(*parts)), bool(mount.get("readOnly"))

    def probes(self) -> list[tuple[Endpoint, str]]:
        """Return each HTTP probe's endpoint and path, once. An empty host means the node's own address."""
        named = {str(port.get("name")): port.get("containerPort") for port in self.container.get("ports") or []}
        found = []
        for get in self._probe_targets("httpGet"):
            port = str(named.get(str(get.get("port")), get.get("port")))
            target = Endpoint(str(get.get("scheme", "HTTP")).lower(), str(get.get("host") or ""), number(port) or 0)
            found.append((target, str(get.get("path", "/"))))
        return list(dict.fromkeys(found))

    def set_flags(self, changes: Wanted) -> None:
        """Put each flag's values where it first stood, and drop its other occurrences."""
        if changes and self.through_shell:
            raise FormatError("its command is a shell script, whose flags cannot be edited safely")
        left = dict(changes)
        groups = [[word] for word in self.argv]
        for name, _, start, end in spans(self.argv):
            if name in changes:
                groups[start:end] = [_words(name, left.pop(name, None)), *[[]] * (end - start - 1)]
        groups.append([word for name, values in left.items() for word in _words(name, values)])
        # New flags go to `command` where the pod keeps all its words there.
        cut = len(self.container.get("command") or [])
        if cut and not self.container.get("args"):
            cut += 1
        for key, part in (("command", groups[:cut]), ("args", groups[cut:])):
            words = [word for group in part for word in group]
            if words != (self.container.get(key) or []):
                self.container[key] = words

    def set_env(self, entry: dict[str, Any]) -> None:
        upsert(self.container, "env", entry)

    def set_volume(self, volume: dict[str, Any]) -> None:
        """Add one of kubeadm's extraVolumes, unless the pod has it already."""
        name, read_only = volume["name"], bool(volume.get("readOnly"))
        if self.mount_of(volume["mountPath"]) == (posixpath.normpath(volume["hostPath"]), read_only):
            return
        source = {"path": volume["hostPath"], **({"type": volume["pathType"]} if volume.get("pathType") else {})}
        mount = {"mountPath": volume["mountPath"], "name": name, **({"readOnly": True} if read_only else {})}
        # The kubelet refuses a pod with two mounts at one path.
        inside = posixpath.normpath(volume["mountPath"])
        self.container["volumeMounts"] = [
            each
            for each in self._mounts
            if each.get("name") == name or posixpath.normpath(str(each.get("mountPath"))) != inside
        ]
        upsert(self.spec, "volumes", {"hostPath": source, "name": name})
        upsert(self.container, "volumeMounts", mount)

    def drop_volume(self, name: str) -> None:
        self.spec["volumes"] = [each for each in self.spec["volumes"] if each.get("name") != name]
        self.container["volumeMounts"] = [each for each in self._mounts if each.get("name") != name]

    def move_probes(self, old: Endpoint, new: Endpoint) -> None:
        """Make the probes and ports that reached `old` reach a server that listens on `new`."""
        names = set()
        for port in self.container.get("ports") or []:
            if port.get("containerPort") == old.port:
                names.add(str(port.get("name")))
                port.update({key: new.port for key in ("containerPort", "hostPort") if key in port})
        gets = self._probe_targets("httpGet")
        for target in (*gets, *self._probe_targets("tcpSocket")):
            if str(target.get("port")) == str(old.port):
                target["port"] = new.port
            elif str(target.get("port")) not in names:
                continue
            if new.host != old.host and new.host not in WILDCARDS:
                target["host"] = new.host
            elif new.host == "0.0.0.0" and ":" in str(target.get("host")):
                target["host"] = "127.0.0.1"
            if new.scheme != old.scheme and any(target is get for get in gets):
                target["scheme"] = new.scheme.upper()

    @property
    def edited(self) -> bool:
        return self.pod != self._original

    def render(self) -> bytes:
        return rewrite(self._data, self.pod).encode()

    @property
    def _mounts(self) -> list[dict[str, Any]]:
        return self.container.get("volumeMounts") or []

    @property
    def _script(self) -> str | None:
        """The script that the command gives a shell to run, or None if the command is not a shell."""
        argv = self.argv
        if any(posixpath.basename(word) in ("sh", "bash", "ash", "dash") for word in argv[:2]):
            return next((word for flag, word in zip(argv, argv[1:]) if re.fullmatch("-[a-z]*c[a-z]*", flag)), None)
        return None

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
    return [f"--{name}={_escaped(value)}" for value in values or []]


def _escaped(value: str) -> str:
    """Double each $$ in a value, since the kubelet turns $$ into $."""
    return _REFERENCE.sub(lambda found: "$$$$" if found[0] == "$$" else found[0], value)
