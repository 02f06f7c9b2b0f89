"""Digest the files and flags that should be the same on all hosts.

The controller can compare the digests, but cannot learn the values from them.
"""

from __future__ import annotations

import hmac
import logging
import re
from typing import Iterator

from ...config.args import items, meaning
from ...config.components import KUBELET
from ...config.urls import ip_or_none, is_loopback
from ...engine.host_options import HostOptions
from ...errors import FormatError
from ...node import processes
from ...node.authorities import trusted_in
from ...node.certificate_location import CA
from ...node.component import Component
from ...node.static_pod import StaticPod
from ...pki.keys import pins_in

log = logging.getLogger(__name__)

_OWN_FLAGS = re.compile("name|initial-cluster.*")
_KEY_FLAGS = ("service-account-key-file", "service-account-signing-key-file", "service-account-private-key-file")
_ADDRESS = r"\[[0-9a-f:]+\]|^[0-9a-f]*:[0-9a-f:]+$|[0-9]+(?:\.[0-9]+){3}"
_PLAIN = re.compile("true|false|[0-9.]{1,12}[a-z%]{0,2}")


def files(options: HostOptions) -> dict[str, str]:
    """Return, by path, a digest of each CA, service-account key and config file. Formatting and order do not count."""
    return {path: _digest(options, content) for path, content in _contents(options)}


def flags(options: HostOptions) -> dict[str, dict[str, list[str]]]:
    """Return two digests for each flag: of its value, and of that value without this host's names and addresses."""
    found = {}
    for name, component in options.host.components.items():
        if name != KUBELET and not component.problem:
            manifest = component.manifest if isinstance(component, StaticPod) else None
            found[name] = {
                f"--{flag}": [
                    _shown(options, flag, values),
                    _shown(options, flag, [_without_own_names(options, each) for each in values]),
                ]
                for flag, values in component.flags.items()
                if not _OWN_FLAGS.fullmatch(flag)
            }
            if manifest:
                image = _digest(options, manifest.container.get("image"))
                found[name]["the image"] = [image, image]
    return found


def may_show(options: HostOptions, value: str) -> bool:
    """Say whether a report may hold a setting's value: only a boolean or a number that is no secret."""
    return bool(_PLAIN.fullmatch(value.lower())) and not options.hidden.holds(value)


def _contents(options: HostOptions) -> Iterator[tuple[str, object]]:
    host = options.host
    for status in options.access.on_disk:
        location = status.location
        if location.kind == CA and not location.inline:
            yield location.path, sorted(each.fingerprint for each in trusted_in(host, location.path))
    for name, component in host.components.items():
        if name == KUBELET:
            continue
        for path in _keys_of(component):
            try:
                yield path, sorted(pins_in(host.read(path) or b""))
            except FormatError as error:
                log.debug("the service-account key %s is unreadable: %s", path, error)
                yield path, "unreadable"
        for each in component.references():
            if each.document and not each.is_kubeconfig and each.path != component.path("config-file"):
                yield each.path, _in_order(each.document)


def _keys_of(component: Component) -> list[str]:
    return [component.host_path(path) for flag in _KEY_FLAGS for path in items(component.flags, flag)]


def _in_order(data: object) -> object:
    if isinstance(data, dict):
        return sorted((str(key), repr(_in_order(value))) for key, value in data.items())
    return [_in_order(each) for each in data] if isinstance(data, list) else data


def _shown(options: HostOptions, flag: str, values: list[str]) -> str:
    """Return the digest of a flag's value, followed by the value itself if it is a boolean or a number."""
    text = ",".join(values)
    return _digest(options, meaning(flag, values)) + (f" {text}" if may_show(options, text) else "")


def _without_own_names(options: HostOptions, value: str) -> str:
    """Replace this host's names and addresses in `value` with HOST."""
    names = {
        name.lower() for each in (options.host.name, options.host.node_name) for name in (each, each.partition(".")[0])
    }

    def own(found: re.Match[str]) -> str:
        text = found[0].strip("[]")
        is_own = processes.can_bind(text) and not is_loopback(text) if ip_or_none(text) else text.lower() in names
        return "HOST" if is_own else found[0]

    named = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(rf"(?i){_ADDRESS}|(?<![^\W_])(?:{named})(?![^\W_])", own, value)


def _digest(options: HostOptions, content: object) -> str:
    return hmac.new(options.challenge.encode(), repr(content).encode(), "sha256").hexdigest()[:16]
