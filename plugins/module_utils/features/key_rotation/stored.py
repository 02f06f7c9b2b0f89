"""Check that every API server can still read what etcd holds, once this one has its new encryption file."""

from __future__ import annotations

import itertools
import logging
from typing import Callable, Iterator, NamedTuple

from ... import progress
from ...clients.kube import flags_of
from ...cluster import contents
from ...cluster.access import Access
from ...config.args import is_true, last
from ...config.components import APISERVER, ETCD_EVENTS
from ...config.encryption import FLAG, PLAIN, RELOAD_FLAG, Encryption, Key, key_of
from ...errors import Day2Error
from ...node import staleness
from ...node.encryption import encryption_of
from ...node.host import Host
from ...pki.stored_values import can_read

log = logging.getLogger(__name__)

_READERS = "readers.json"
_TWO_STEPS = (
    "First give every API server a file with that key after the present writer (identity, if there is none). Then put"
    " the key first, in a second run. day2.kubeadm.encryption does both"
)


class Switch(NamedTuple):
    """A change of an API server's encryption file.

    `old` is None if the file was edited in place: what the process has loaded is then unknown.
    """

    old: Encryption | None
    new: Encryption

    @property
    def resources(self) -> list[str]:
        return list(dict.fromkeys(["secrets", *(self.old.resources if self.old else ()), *self.new.resources]))

    @property
    def drops_writer(self) -> bool:
        """Whether the new file cannot read what the old one writes."""
        old = self.old
        return bool(old and any(old.keys_for(each)[0] not in self.new.keys_for(each) for each in self.resources))


class Unknown(Day2Error):
    """The cluster cannot be asked."""


def switch_of(host: Host, view: Host) -> Switch | None:
    """Return how a restart with the files in `view` would change the API server's keys, or None if it would not."""
    if not host.live or APISERVER not in host.components:
        return None
    api = host.components[APISERVER]
    process, old, new = api.process(), encryption_of(host), encryption_of(view)
    moved = process and last(api.running_flags(process), FLAG) != last(api.flags, FLAG)
    if moved or staleness.has_changed(host, api, api.path(FLAG)):
        return Switch(None, new)
    return None if old == new else Switch(old, new)


def switch_back(host: Host, view: Host) -> Switch | None:
    """Return how an undo would change the keys. A server that reloads its file may have the change already."""
    switch = switch_of(host, view)
    if switch and is_true(last(host.components[APISERVER].flags, RELOAD_FLAG)):
        return Switch(encryption_of(host), switch.new)
    return switch


def refusal_reason(access: Access, view: Host) -> str | None:
    """Say why the API server must not start with the encryption file in `view`, or return None."""
    switch = switch_of(access.host, view)
    try:
        return switch and (hidden_data(access, switch) or _hidden_from_others(access, switch))
    except Unknown as error:
        log.debug("whether the stored data stays readable is unknown: %s", error)
        # A file that only looks newer than the process must not hold up a recovery.
        return f"its encryption keys change, and {error}" if switch and switch.old else None


def remember(host: Host) -> None:
    """Note which keys a proved API server reads. After an edit in place, its file no longer tells."""
    if host.live and APISERVER in host.components and not switch_of(host, host):
        keys = {"keys": sorted(str(tuple(key)) for key in encryption_of(host).keys)}
        if keys["keys"] != host.state.load(_READERS).get("keys", []):
            host.state.save(keys, _READERS)


def hidden_data(access: Access, switch: Switch) -> str | None:
    """Name data in etcd that the new file cannot read, or return None."""
    for resource in switch.resources:
        # Under a wildcard, any rule may be the one for an object.
        rules = [resource, *(switch.new.resources if "*" in resource else ())]
        kept = {key for rule in rules for key in switch.new.keys_for(rule)}
        lost = set(switch.old.keys_for(resource)) - kept if switch.old else set()
        if switch.old and not lost:
            continue
        progress.waiting_for(f"etcd to show which keys its {resource} need")
        for name, key in keys_of(access, resource, *filter(None, switch)):
            if key not in kept and not (key == PLAIN and "*" in resource and PLAIN not in lost):
                return (
                    f"etcd holds {resource} that were written with {key}, such as {name}, and it could no longer read"
                    " them. Keep that provider in the file, after the one that is to write; rewrite the objects"
                    " (kubectl get -A -o json | kubectl replace -f -); and only then drop it. day2.kubeadm.encryption"
                    " does all that"
                )
    return None


def _hidden_from_others(access: Access, switch: Switch) -> str | None:
    """Say what this server would write that the other servers cannot read, or return None.

    The others are taken to read what this server has read so far, if they have an encryption file at all.
    """
    remembered = access.host.state.load(_READERS).get("keys", [])
    if not access.other_api_servers():
        return None
    for resource in switch.resources:
        writer, *_ = switch.new.keys_for(resource)
        before = switch.old.keys_for(resource) if switch.old else []
        if writer in (PLAIN, *before[:1]) or any(key.prefix == writer.prefix for _, key in keys_of(access, resource)):
            continue
        was_read = writer in before if switch.old else str(tuple(writer)) in remembered
        lacking = _without_a_file(access) if was_read else ["the other API servers"]
        if lacking:
            return f"it would write {resource} with {writer}, which {', '.join(lacking)} cannot read. {_TWO_STEPS}"
    return None


def _without_a_file(access: Access) -> list[str]:
    """Name the other nodes whose API server has no encryption file, as the first server that answers lists them."""
    errors = []
    for api in filter(None, (access.api(), *map(access.api, access.other_api_servers()))):
        try:
            pods = api.mirror_pods(APISERVER)
        except Day2Error as error:
            errors.append(str(error))
            continue
        nodes = (pod["spec"].get("nodeName", "") for pod in pods if FLAG not in flags_of(pod))
        return [node for node in nodes if node != access.host.node_name]
    raise Unknown(f"no API server tells whether the others can read the key that is to write ({'; '.join(errors)})")


def keys_of(access: Access, resource: str, *files: Encryption) -> Iterator[tuple[str, Key]]:
    """Yield each etcd key of a resource with the key in these files that wrote its value, or else with its prefix.

    Built-in resources lie under their name, with a few exceptions, and custom ones under their group.
    """
    etcd, (name, _, group) = access.etcd(), resource.partition(".")
    events = access.etcd(ETCD_EVENTS) if name in ("*", "events") else None
    root = contents.root(access.host)
    folders = [f"{root}/{group}/{name}"] if group else []
    if "." not in group or group.endswith(".k8s.io"):
        folders.insert(0, f"{root}/{contents.FOLDERS.get(name, name)}")
    writer_of = _identifier(files)
    try:
        if not etcd:
            raise Day2Error("this host has no valid certificate for it")
        for each, folder in itertools.product(filter(None, (etcd, events)), [root] if name == "*" else folders):
            # An API server keeps its own leases there, and writes them anew every few seconds.
            yield from (
                (path, writer_of(path, value))
                for path, value in each.values(f"{folder}/")
                if "/masterleases/" not in path
            )
    except Day2Error as error:
        raise Unknown(f"etcd cannot be read to see which keys its data needs ({error})") from None


def _identifier(files: tuple[Encryption, ...]) -> Callable[[str, bytes], Key]:
    """Return a function that finds a value's key. A prefix that two keys share proves nothing, so each is tried."""
    by_prefix: dict[str, dict[Key, Encryption]] = {}
    for file in files:
        for key in file.keys:
            by_prefix.setdefault(key.prefix, {})[key] = file.with_only(key)

    def writer_of(path: str, value: bytes) -> Key:
        named = key_of(value)
        keys = by_prefix.get(named.prefix, {})
        return next((key for key in keys if len(keys) == 1 or can_read(keys[key], path, value, is_secret=True)), named)

    return writer_of
