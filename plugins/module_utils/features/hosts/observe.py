"""What one host is: a part of some cluster, blank, or on its way in or out."""

from __future__ import annotations

import contextlib
import glob
import logging
import os
from typing import Iterator

from ...config.args import items, last
from ...config.components import APISERVER, ETCDS
from ...config.urls import endpoint
from ...engine.locking import on_this_host
from ...errors import FormatError, log_and_ignore
from ...node import files, timer_files
from ...node.authorities import trusted_in
from ...node.certificate_location import CA
from ...node.host import Host
from ...node.inventory import locations
from ...pki.keys import load_key
from ...records import Json
from . import etcd_servers
from .note import Note
from .options import Options

log = logging.getLogger(__name__)


def observe(options: Options) -> Json:
    host = options.host
    # A killed run's step may still be at work here.
    with on_this_host(options) if os.path.isdir(host.state.folder) else contextlib.nullcontext():
        host.observe()
        note = Note.load(host.state)
    api, configs = host.components.get(APISERVER), [each.config for each in options.access.on_disk if each.config]
    members = [host.components[name] for name in ETCDS if name in host.components]
    peer_urls = (url for each in members for url in items(each.flags, "initial-advertise-peer-urls"))
    addresses = [*(endpoint(url).host for url in peer_urls), last(api.flags, "advertise-address") if api else ""]
    return {
        "changed": False,
        "node": note.node or host.node_name,
        "components": list(host.components),
        "playbook": note.playbook,
        "phase": note.phase,
        "attempt": note.attempt,
        "data": [] if host.components else list(_data(host)),
        "addresses": sorted(set(filter(None, addresses))),
        **_authorities(host),
        "servers": sorted({endpoint(each.server).host for each in configs if each.server}),
        "etcd_servers": etcd_servers.in_flags(api.flags) if api else {},
        "is_rotating_ca": bool(host.state.load("rotation.json")),
        "timer": timer_files.installed(host.state),
    }


def _data(host: Host) -> Iterator[str]:
    """Yield what an earlier cluster has left on a host that runs no component."""
    for pattern in (f"{host.dir}/*.conf", f"{host.dir}/pki/*", f"{host.dir}/ssl/*", "/var/lib/etcd/member"):
        yield from sorted(glob.glob(pattern))[:1]


def _authorities(host: Host) -> Json:
    cas = [each for each in locations(host) if each.kind == CA and each.families]
    return {
        "cas": sorted({ca.pin for each in cas for ca in trusted_in(host, each.path)}),
        "ca_keys": {pin: each.name for each in cas for pin in _pins_with_key(host, each.path, each.key_path)},
    }


def _pins_with_key(host: Host, path: str, key_path: str) -> list[str]:
    with log_and_ignore(log, f"{key_path} is no key", FormatError):
        key = load_key(files.read(key_path) or b"")
        return [ca.pin for ca in trusted_in(host, path) if ca.matches(key)]
    return []
