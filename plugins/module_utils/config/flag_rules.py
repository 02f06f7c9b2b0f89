"""Flag changes that are known to break a node. Each rule yields its reasons."""

from __future__ import annotations

import re
from typing import Iterator

from .args import Flags, Wanted, is_true, items, last
from .components import APISERVER, ETCDS
from .listeners import probe_endpoint, urls
from .urls import WILDCARDS, Endpoint, ip_or_none, is_loopback

_ETCD_IDENTITY = re.compile(
    "name|data-dir|wal-dir|force-new-cluster|listen-peer-urls|initial-advertise-peer-urls|initial-cluster.*"
    "|discovery.*|config-file"
)
_SAFEGUARDS = {"authorization-mode": ("Node", "RBAC"), "enable-admission-plugins": ("NodeRestriction",)}
_NOT_PATHS = re.compile(".*-prefix|.*-claim|etcd-servers-overrides|.*-urls?|.*-issuer|.*-audiences")
OUTPUTS = frozenset(
    (
        "audit-log-path",
        "cert-dir",
        "data-dir",
        "flex-volume-plugin-dir",
        "log-dir",
        "log-file",
        "log-outputs",
        "wal-dir",
    )
)


def objections(component: str, before: Flags, after: Flags, changes: Wanted, insist: list[str]) -> Iterator[str]:
    for name in {"help", "version"} & set(changes):
        yield f"--{name} makes the program exit at once. Remove it"
    if component in ETCDS:
        yield from _etcd(after, changes)
    if component == APISERVER:
        for name, reason in _lost_safeguards(before, after):
            if name not in insist:
                yield f"{reason}. {insisting(name)}"


def insisting(name: str) -> str:
    return f"If you mean it, list {name} in day2_allow_unsafe_flags"


def probe_objections(component: str, after: Flags, changes: Wanted) -> Iterator[str]:
    """For a pod with HTTP probes, which carry no credentials."""
    if component == APISERVER and "anonymous-auth" in changes and not is_true(last(after, "anonymous-auth", "true")):
        yield (
            "with --anonymous-auth=false the kubelet's probes get 401, and it kills the API server minutes later. "
            "Allow anonymous access to the health paths alone with --authentication-config, or patch the probes first"
        )
    if component in ETCDS and "listen-metrics-urls" in changes:
        target = probe_endpoint(component, after)
        if not target or (target.scheme == "https" and after.get("trusted-ca-file")):
            yield "the kubelet's probes have no client certificate. Keep an http:// URL in --listen-metrics-urls"


def named_paths(flags: Flags) -> Iterator[tuple[str, str]]:
    """The files and folders that these flags name."""
    for name in flags:
        if not _NOT_PATHS.fullmatch(name):
            paths = (item.partition(":")[0] if name == "tls-sni-cert-key" else item for item in items(flags, name))
            yield from ((name, path) for path in paths if path.startswith("/") and not path.startswith("/dev/"))


def serves(listening: list[Endpoint], target: Endpoint) -> bool:
    def reaches(host: str) -> bool:
        return host in WILDCARDS or host == target.host or {host, target.host} == {"localhost", "127.0.0.1"}

    return any((url.scheme, url.port) == (target.scheme, target.port) and reaches(url.host) for url in listening)


def _etcd(after: Flags, changes: Wanted) -> Iterator[str]:
    for name in changes:
        if _ETCD_IDENTITY.fullmatch(name):
            yield f"--{name} is part of this member's identity or data, which a restart cannot change safely. Remove it"
        elif name.endswith("-urls"):
            for url in items(after, name):
                if not re.fullmatch(r"https?://[^/\s]+:[0-9]+|unixs?://.+", url):
                    yield f"etcd takes only scheme://host:port in --{name}, not {url}. Correct it"
    for name in ("listen-client-urls", "listen-metrics-urls"):
        for host in (url.host for url in urls(after, name)) if name in changes else ():
            if name == "listen-client-urls" and not (ip_or_none(host) or is_loopback(host)):
                yield f"etcd listens only on an IP address or localhost, and --{name} has {host}. Correct it"
    election, heartbeat = last(after, "election-timeout", "1000"), last(after, "heartbeat-interval", "100")
    timing = {"election-timeout", "heartbeat-interval"} & set(changes) and (election + heartbeat).isdecimal()
    if timing and not 5 * int(heartbeat or 100) <= int(election or 1000) <= 50000:
        yield f"--election-timeout ({election}) must lie between 5 heartbeats ({heartbeat} each) and 50000. Correct one"


def _lost_safeguards(before: Flags, after: Flags) -> Iterator[tuple[str, str]]:
    for name, safeguards in _SAFEGUARDS.items():
        lost = [each for each in safeguards if each in items(before, name) and each not in items(after, name)]
        if lost and not (name == "authorization-mode" and "authorization-config" in after):
            yield name, f"--{name} replaces the whole list, and would drop {' and '.join(lost)}"
    name = "disable-admission-plugins"
    if "NodeRestriction" in set(items(after, name)) - set(items(before, name)):
        yield name, f"--{name} would turn NodeRestriction off"
