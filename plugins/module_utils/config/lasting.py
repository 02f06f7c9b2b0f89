"""Decide whether a flag survives when kubeadm writes the manifest again from its configuration."""

from __future__ import annotations

from .args import Flags, same
from .components import ETCDS
from .flag_tables import EXTERNAL_SIGNER
from .listeners import PORTS, probe_endpoint, urls


def loss(component: str, name: str, values: list[str]) -> str | None:
    """Say why an upgrade would not give a working pod with this flag, or return None."""
    flags: Flags = {name: values}
    if name == "secure-port" and values != [str(PORTS.get(component))]:
        return "kubeadm would leave the probes on the usual port, and the kubelet would then kill the pod"
    if name == EXTERNAL_SIGNER:
        return "kubeadm would write the two flags for the token keys beside it, and the API server would not start"
    if name == "listen-metrics-urls" and component in ETCDS:
        first = next(iter(urls(flags, name)), None)
        if first != probe_endpoint(component, flags) or values[-1].startswith("unix"):
            return "kubeadm would point the probes at its first URL, where they fail. Put the http:// one first"
    if not same(name, values, sorted(values)):
        return "kubeadm sorts the values of a repeated flag, and their order matters"
    if any("$$" in value for value in values):
        return "the kubelet would turn its $$ into $"
    return None
