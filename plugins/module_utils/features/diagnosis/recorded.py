"""Compare this host's manifests with the kubeadm-config ConfigMap, from which an upgrade writes them again."""

from __future__ import annotations

from typing import Iterator

from ...clients.kube import KUBEADM_CONFIG, Api
from ...config import documents, encryption, kubeadm
from ...config.args import Flags, Wanted, same
from ...config.components import ETCD
from ...config.findings import DRIFT, ENCRYPTION_TOPIC, RECONCILE, Finding, finding
from ...config.flag_tables import is_kubeadms
from ...errors import Day2Error
from ...node.host import Host
from ...node.static_pod import StaticPod
from ...records import Json

_UNRECORDED = (
    f"--{encryption.FLAG} is not recorded in kubeadm-config, so after `kubeadm upgrade` or `kubeadm join` the API"
    " server could not read encrypted data. Run day2.kubeadm.reconcile first, which records it.",
    RECONCILE,
)


def differences(host: Host, api: Api) -> Iterator[Finding]:
    if not any(isinstance(pod, StaticPod) for pod in host.components.values()):
        return
    try:
        config_map = api.get(KUBEADM_CONFIG)
        if config_map:
            text = config_map.get("data", {}).get("ClusterConfiguration", "")
            yield from _differences(host, documents.load(text, "a configuration", as_written=True))
    except Day2Error as error:
        message = (
            f"It is unknown whether an upgrade would keep this host's flags, since kubeadm-config cannot be read:"
            f" {error}. Repair that, then check again."
        )
        yield finding(DRIFT, host.name, message)


def _differences(host: Host, config: Json) -> Iterator[Finding]:
    for name, pod in host.components.items():
        is_external = name == ETCD and documents.mapping(config.get("etcd"), "etcd").get("external")
        if not isinstance(pod, StaticPod) or not pod.manifest or is_external:
            continue
        recorded = kubeadm.recorded_args(config, name)
        differing = _differing_flags(name, pod.manifest.flags_like(recorded), recorded)
        if encryption.FLAG in differing:
            differing.remove(encryption.FLAG)
            message, fix = (_message(name, [encryption.FLAG]), "") if encryption.FLAG in recorded else _UNRECORDED
            yield finding(DRIFT, host.name, message, fix, ENCRYPTION_TOPIC)
        if differing:
            yield finding(DRIFT, host.name, _message(name, differing))


def _message(component: str, flags: list[str]) -> str:
    return (
        f"{component}'s manifest and kubeadm-config differ in {', '.join(f'--{flag}' for flag in flags)}, so an upgrade"
        " would change it, unless a kubeadm patch covers that. Put what is right in the inventory, and run"
        " day2.kubeadm.reconcile."
    )


def _differing_flags(component: str, flags: Flags, recorded: Wanted) -> list[str]:
    def differs(flag: str) -> bool:
        if flag not in recorded:
            return not is_kubeadms(component, flag, flags)
        # Some releases of kubeadm sort a repeated flag's values.
        return not same(flag, sorted(recorded[flag] or []), sorted(flags.get(flag, [])))

    return sorted(flag for flag in {**recorded, **flags} if not flag.startswith("initial-cluster") and differs(flag))
