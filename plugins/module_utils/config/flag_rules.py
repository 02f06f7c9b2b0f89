"""Flag changes that are known to harm a node. Each rule yields its reasons.

What a program itself refuses is left to the trial start, unless the program's message would not lead to the cure.
"""

from __future__ import annotations

import re
from typing import Iterator

from .args import Flags, Wanted, is_true, items, last
from .components import APISERVER, ETCDS
from .flag_tables import ETCD_GATES, EXTERNAL_SIGNER, TOKEN_KEYS, successor_of
from .listeners import probe_endpoint
from .urls import WILDCARDS, Endpoint

_ETCD_IDENTITY = re.compile(
    "name|data-dir|wal-dir|force-new-cluster|listen-peer-urls|initial-advertise-peer-urls|initial-cluster.*"
    "|discovery.*|config-file"
)
_SAFEGUARDS = {"authorization-mode": ("Node", "RBAC"), "enable-admission-plugins": ("NodeRestriction",)}
# A value that starts with a slash may as well be a pattern, a key in etcd or a URL's path. Only the name tells.
_PATHS = re.compile(".*(file|config|dir|path|manifest|certificate|authority|key|outputs)|.*-filepath-.*")
# A new value replaces all the items that kubeadm, or anyone else, has put there.
_LISTS = ("feature-gates", "runtime-config", "controllers", "enable-admission-plugins")
_LOCALHOST = ({"localhost", "127.0.0.1"}, {"localhost", "::1"})
# The flags that name a path which the program writes to, and which need not exist yet.
OUTPUTS = frozenset(
    (
        "audit-log-path",
        "cert-dir",
        "data-dir",
        "debug-socket-path",
        "flex-volume-plugin-dir",
        "log-dir",
        "log-file",
        "log-outputs",
        "wal-dir",
    )
)


def refusal_reasons(
    component: str, before: Flags, after: Flags, changes: Wanted, overrides: list[str]
) -> Iterator[str]:
    """Yield each reason to refuse these changes. `overrides` is day2_allow_unsafe_flags."""
    for name in after:
        successor = successor_of(name, after)
        if successor and (name in changes or successor in changes):
            gate = f"={ETCD_GATES[name]}" if name in ETCD_GATES else ""
            yield f"--{name} and --{successor}{gate} exclude each other. Set {name} to null"
    if EXTERNAL_SIGNER in changes and EXTERNAL_SIGNER not in after and not all(map(after.get, TOKEN_KEYS)):
        yield (
            f"without --{EXTERNAL_SIGNER} it needs {' and '.join(TOKEN_KEYS)}. Name their files, or set both to null"
            " to bring back those that the signer replaced"
        )
    if component in ETCDS:
        yield from _etcd_refusals(changes)
        for name, reason in _lockouts(after, changes):
            if name not in overrides:
                yield f"{reason}. {how_to_override(name)}"
    if component == APISERVER:
        for name, reason in _lost_safeguards(before, after):
            if name not in overrides:
                yield f"{reason}. {how_to_override(name)}"


def dropped_items(component: str, before: Flags, after: Flags) -> Iterator[str]:
    """Warn of each list whose new value leaves out items that it has now."""
    for name in _LISTS:
        if name not in after:
            continue
        kept = {item.partition("=")[0] for item in items(after, name)}
        lost = ",".join(item for item in items(before, name) if item.partition("=")[0] not in kept)
        if lost:
            yield (
                f"The new --{name} replaces {component}'s whole list, and drops {lost}. To keep that, give"
                f" `{name}: {','.join([lost, *items(after, name)])}`."
            )


def how_to_override(name: str) -> str:
    return f"If you mean it, list {name} in day2_allow_unsafe_flags"


def probe_refusal_reasons(component: str, after: Flags, changes: Wanted) -> Iterator[str]:
    """Yield each reason why the changes would break a pod's HTTP probes, which carry no credentials."""
    if component == APISERVER and "anonymous-auth" in changes and not is_true(last(after, "anonymous-auth", "true")):
        yield (
            "with --anonymous-auth=false the kubelet's probes get 401, and it kills the API server minutes later. "
            "With --authentication-config, allow anonymous access only to /livez, /readyz and, for joining nodes, "
            "/api/v1/namespaces/kube-public/configmaps/cluster-info. Or patch the probes first"
        )
    if component in ETCDS and "listen-metrics-urls" in changes:
        target = probe_endpoint(component, after)
        if not target or (target.scheme == "https" and after.get("trusted-ca-file")):
            yield "the kubelet's probes have no client certificate. Keep an http:// URL in --listen-metrics-urls"


def named_paths(flags: Flags) -> Iterator[tuple[str, str]]:
    """Yield each flag that takes a file or a folder, with the path."""
    return ((name, path) for name, path in possible_paths(flags) if _PATHS.fullmatch(name))


def possible_paths(flags: Flags) -> Iterator[tuple[str, str]]:
    """Yield each flag with a value that looks like a path. Such a value need not name a file."""
    for name in flags:
        paths = (item.partition(":")[0] if name == "tls-sni-cert-key" else item for item in items(flags, name))
        yield from ((name, path) for path in paths if path.startswith("/") and not path.startswith("/dev/"))


def serves(listening: list[Endpoint], target: Endpoint) -> bool:
    """Return whether a connection to `target` reaches one of the listeners."""

    def reaches(host: str) -> bool:
        return host in WILDCARDS or host == target.host or {host, target.host} in _LOCALHOST

    return any((url.scheme, url.port) == (target.scheme, target.port) and reaches(url.host) for url in listening)


def _etcd_refusals(changes: Wanted) -> Iterator[str]:
    for name, values in changes.items():
        if _ETCD_IDENTITY.fullmatch(name) and (values or name != "force-new-cluster"):
            yield f"--{name} is part of this member's identity or data, which a restart cannot change safely. Remove it"
        elif values and len(values) > 1:
            yield f"etcd uses only the last of several --{name}. Give one value, with commas between its parts"


def _lockouts(after: Flags, changes: Wanted) -> Iterator[tuple[str, str]]:
    """Yield each etcd flag that would cut this collection off from etcd, with the reason."""
    name = "enable-grpc-gateway"
    if changes.get(name) and not is_true(last(after, name)):
        yield name, f"with --{name}=false, this collection could neither lock etcd nor take a snapshot of it"
    name = "listen-client-http-urls"
    if changes.get(name):
        yield name, f"--{name} takes etcd's health off its client URLs, where the hosts that lack it still ask"


def _lost_safeguards(before: Flags, after: Flags) -> Iterator[tuple[str, str]]:
    for name, safeguards in _SAFEGUARDS.items():
        lost = [each for each in safeguards if each in items(before, name) and each not in items(after, name)]
        if lost and not (name == "authorization-mode" and "authorization-config" in after):
            yield name, f"--{name} replaces the whole list, and would drop {' and '.join(lost)}"
    name = "disable-admission-plugins"
    if "NodeRestriction" in set(items(after, name)) - set(items(before, name)):
        yield name, f"--{name} would turn NodeRestriction off"
