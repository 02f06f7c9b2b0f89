"""Open a copy of an archive's data in a sandbox, under a real etcd and a real API server.

The copy lies in the state folder while it is open, since it may be too large for memory. Nothing else can reach its
servers, and they reach nothing: no webhook, no aggregated API and no KMS.
"""

from __future__ import annotations

import base64
import contextlib
import functools
import json
import logging
import os
import secrets
import shutil
from dataclasses import dataclass
from typing import Any, Callable, Collection, Iterator, Mapping

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from .. import clock, progress
from ..clients import http
from ..clients.etcd import Etcd
from ..clients.kube import Api
from ..config.archive import LENT_ETCD, LENT_ETCDUTL
from ..config.components import APISERVER, ETCD
from ..config.encryption import FLAG, IDENTITY, PLAIN, Encryption, Rule
from ..config.urls import Endpoint
from ..errors import Day2Error, FormatError
from ..node import etcdutl, keyring, processes, room
from ..node.encryption import encryption_of
from ..node.host import Host
from ..node.logs import last_words
from ..node.programs import program_of
from ..node.sandbox import Command, Sandbox, Started, Unavailable, was_cut_short
from ..node.state import State
from ..records import Json, record

log = logging.getLogger(__name__)

_ETCD, _PEER, _API = Endpoint("http", "127.0.0.1", 2379), "http://127.0.0.1:2380", Endpoint("https", "127.0.0.1", 6443)
_LEAST_MEMORY = 512 << 20
# For a server to start, and for one answer.
_PATIENCE = 180
# The flags that decide which data the API server finds, and how it reads that.
_KEPT_FLAGS = ("etcd-prefix", "feature-gates", "runtime-config", "emulated-version", "service-cluster-ip-range")
_API_FLAGS = (
    f"--etcd-servers={_ETCD}",
    "--bind-address=127.0.0.1",
    # It refuses to advertise a loopback address. This one is reserved for documentation.
    "--advertise-address=192.0.2.1",
    "--endpoint-reconciler-type=none",
    "--cert-dir=/tmp",
    "--token-auth-file=/tokens.csv",
    "--authorization-mode=AlwaysAllow",
    "--service-account-issuer=https://localhost",
    "--service-account-key-file=/sa.key",
    "--service-account-signing-key-file=/sa.key",
    "--enable-priority-and-fairness=false",
    "--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
    # The cache would hold every object in memory.
    "--watch-cache=false",
    "--etcd-compaction-interval=0",
)
# /readyz itself would wait for the informers, which never sync if one Secret cannot be read.
_READY = ("/readyz/poststarthook/crd-informer-synced", "/readyz/autoregister-completion")


class Rejected(Day2Error):
    """A server has exited on the archive's data."""


@dataclass(frozen=True)
class Source:
    """What the controller has sent."""

    # The folder with the encrypted snapshot, and with etcd's programs if this host has no member.
    folder: str = ""
    # The snapshot's `key` and the archive's `encryption` file, in an envelope for this host.
    sealed: str = ""
    size: int = 0


class Copy:
    def __init__(self, host: Host, sandbox: Sandbox, encryption: Encryption, memory: int) -> None:
        self._host, self._sandbox, self._memory = host, sandbox, memory
        # The archive's keys, and after them today's.
        self.encryption = encryption
        self.etcd: Etcd = _EtcdInside(sandbox)

    @functools.cached_property
    def api(self) -> Api:
        """A client for the API server, which starts at the first use. It writes a little, so read etcd before."""
        own, sandbox, token = self._host.components[APISERVER], self._sandbox, secrets.token_hex(32)
        flags = [*_API_FLAGS, *(f"--{name}={value}" for name in _KEPT_FLAGS for value in own.flags.get(name, []))]
        sandbox.put("/tokens.csv", f"{token},day2,day2,system:masters\n".encode())
        sandbox.put("/sa.key", _new_key())
        if self.encryption.rules:
            sandbox.put("/encryption.yaml", _without_kms(self.encryption))
            flags.append(f"--{FLAG}=/encryption.yaml")
        api = _ApiInside(sandbox, token)
        with program_of(own) as (program, _):
            started = sandbox.start(Command(APISERVER, program, flags, memory=self._memory))
        _await(APISERVER, started, lambda: [api.ask("GET", path) for path in _READY])
        return api


@contextlib.contextmanager
def opened(host: Host, given: Json) -> Iterator[Copy]:
    """Yield the copy. `given` has the fields of a `Source`. Raise `Unavailable` if this host cannot run one."""
    source, memory = record(Source, given), room.spare_memory(host)
    if memory < _LEAST_MEMORY:
        raise Unavailable(f"{host.name} has less than {_LEAST_MEMORY >> 20} MiB of memory to spare")
    parcel = json.loads(keyring.open_envelope(host.state, source.sealed))
    encryption = _keys(host, base64.b64decode(parcel["encryption"]) or None)
    with _scratch_folder(host) as scratch, Sandbox() as sandbox:
        with _etcd_programs(host, source, scratch) as (server, tool):
            member = etcdutl.Membership("copy", _PEER, f"copy={_PEER}", "copy")
            etcdutl.restore(tool, f"{source.folder}/{ETCD}", base64.b64decode(parcel["key"]), f"{scratch}/data", member)
            sandbox.share_folder(f"{scratch}/data", "/data")
            flags = [
                *("--name=copy", "--data-dir=/data", f"--listen-peer-urls={_PEER}", "--heartbeat-interval=10"),
                *(f"--listen-client-urls={_ETCD}", f"--advertise-client-urls={_ETCD}", "--election-timeout=50"),
                f"--quota-backend-bytes={source.size + (1 << 30)}",
            ]
            started = sandbox.start(Command(ETCD, server, flags, memory=memory // 3))
        copy = Copy(host, sandbox, encryption, memory - memory // 3)
        # The alarm is in the snapshot of a full etcd, and would keep the API server from starting.
        _await(ETCD, started, lambda: copy.etcd.disarm("NOSPACE"))
        yield copy


class _EtcdInside(Etcd):
    def __init__(self, sandbox: Sandbox) -> None:
        super().__init__([_ETCD], http.tls())
        self._sandbox = sandbox

    def call(self, target: Endpoint, path: str, body: Json, timeout: float = http.TIMEOUT) -> Json:
        return self._sandbox.inside(functools.partial(super().call, target, path, body, _PATIENCE))


class _ApiInside(Api):
    def __init__(self, sandbox: Sandbox, token: str) -> None:
        super().__init__(_API, http.tls())
        self._sandbox, self._token = sandbox, token

    def ask(
        self,
        method: str,
        path: str,
        body: Any = None,
        timeout: float = http.TIMEOUT,
        headers: Mapping[str, str] | None = None,
        also: Collection[int] = (),
    ) -> http.Reply:
        headers = {**(headers or {}), "Authorization": f"Bearer {self._token}"}
        return self._sandbox.inside(functools.partial(super().ask, method, path, body, _PATIENCE, headers, also))


def _await(name: str, started: Started, request: Callable[[], object]) -> None:
    """Wait until a server in the sandbox answers this request."""
    progress.waiting_for(f"{name} to open the archive in a sandbox")
    deadline = clock.now() + _PATIENCE
    while True:
        try:
            request()
            return
        except Day2Error as error:
            if started.status is not None or clock.now() > deadline:
                status, output = started.status, started.output()
                kind = Unavailable if status is None or was_cut_short(status, output) else Rejected
                said = last_words(output) or error
                raise kind(f"{name} does not start on the archive's data in a sandbox ({said})") from None
        clock.sleep(0.2)


@contextlib.contextmanager
def _scratch_folder(host: Host) -> Iterator[str]:
    """Yield a folder that is removed afterwards, even if we are killed. After a power cut, the next use removes it."""
    parent = State(host.state.path("scratch"))
    host.state.make(parent.folder)
    with parent.locked(3600):
        for leftover in parent.names():
            shutil.rmtree(parent.path(leftover))
        folder = parent.path(secrets.token_hex(8))
        processes.remove_after_our_end(folder)
        os.mkdir(folder, 0o700)
        try:
            yield folder
        finally:
            shutil.rmtree(folder)


@contextlib.contextmanager
def _etcd_programs(host: Host, source: Source, scratch: str) -> Iterator[tuple[str, str]]:
    """Yield the paths of etcd and etcdutl: this host's own, or those that another has lent."""
    member = host.components.get(ETCD)
    if member:
        with program_of(member) as (server, _), etcdutl.found_for(member) as tool:
            yield server, tool
        return
    for name in (LENT_ETCD, LENT_ETCDUTL):
        os.chmod(shutil.copyfile(f"{source.folder}/{name}", f"{scratch}/{name}"), 0o700)
    yield f"{scratch}/{LENT_ETCD}", f"{scratch}/{LENT_ETCDUTL}"


def _keys(host: Host, archived: bytes | None) -> Encryption:
    try:
        theirs, ours = Encryption(archived), encryption_of(host)
        return Encryption(theirs.also_reading(ours)) if ours.rules else theirs
    except FormatError as error:
        raise Day2Error(f"the archive's encryption file cannot be read: {error}. Use another archive") from None


def _without_kms(encryption: Encryption) -> bytes:
    """Return the file without the providers that the API server would wait for in vain."""
    rules = [
        Rule(rule.resources, {key: each for key, each in rule.providers.items() if key.is_local or key == PLAIN})
        for rule in encryption.rules
    ]
    return encryption.with_rules([Rule(rule.resources, rule.providers or dict(IDENTITY)) for rule in rules])


def _new_key() -> bytes:
    """Return a key for service-account tokens, without which the API server does not start. It signs none."""
    return ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )
