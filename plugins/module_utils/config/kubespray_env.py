"""Put inventory values into an env file where Kubespray's template puts them.

Kubespray restarts etcd when one byte of that file differs from what it would write.
"""

from __future__ import annotations

from typing import Mapping

from .envfile import EnvFile, Line

METRICS_URLS = "ETCD_LISTEN_METRICS_URLS"


def set_metrics_urls(env: EnvFile, urls: str) -> None:
    """Set ETCD_LISTEN_METRICS_URLS on the line after ETCD_METRICS."""
    anchor = next((index for index, line in enumerate(env.lines) if line.key == "ETCD_METRICS"), None)
    if anchor is None:
        env.set(METRICS_URLS, urls)
        return
    present = any(line.key == METRICS_URLS for line in env.lines[anchor + 1 : anchor + 2])
    end = anchor + 2 if present else anchor + 1
    env.lines[anchor + 1 : end] = _verbatim({METRICS_URLS: urls})


def set_extra_vars(env: EnvFile, variables: Mapping[str, str]) -> None:
    """Write etcd_extra_vars as one block, in the inventory's order, even where they repeat an earlier key."""
    start = _block_start(env)
    if start is None:
        for key, value in variables.items():
            env.set(key, value)
        return
    end = start
    while end < len(env.lines) and env.lines[end].key:
        end += 1
    others = [line for line in env.lines[start:end] if line.key not in variables]
    env.lines[start:end] = _verbatim(variables) + others


def _block_start(env: EnvFile) -> int | None:
    """Return the index of the line at which the template puts etcd_extra_vars, or None for another layout.

    After the TLS settings come a blank line, perhaps the cipher suites, a blank line, and the block.
    """
    keys = [line.key or line.text for line in env.lines]
    if "ETCD_PEER_CLIENT_CERT_AUTH" not in keys:
        return None
    after = keys.index("ETCD_PEER_CLIENT_CERT_AUTH") + 1
    for gap in (["\n", "\n"], ["\n", "ETCD_CIPHER_SUITES", "\n"]):
        if keys[after : after + len(gap)] == gap:
            return after + len(gap)
    return None


def _verbatim(variables: Mapping[str, str]) -> list[Line]:
    return EnvFile("".join(f"{key}={value}\n" for key, value in variables.items())).lines
