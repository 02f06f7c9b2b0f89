"""This host's manifests against the kubeadm-config ConfigMap, from which an upgrade writes them anew."""

from __future__ import annotations

import contextlib
from typing import Iterator

from ...clients.kube import KUBEADM_CONFIG, Api
from ...config import documents, kubeadm
from ...config.args import same
from ...config.components import ETCD
from ...config.flag_tables import is_kubeadms
from ...errors import Day2Error
from ...node.host import Host
from ...node.static_pod import StaticPod


def differences(host: Host, api: Api) -> Iterator[str]:
    with contextlib.suppress(Day2Error):
        text = (api.get(KUBEADM_CONFIG) or {}).get("data", {}).get("ClusterConfiguration", "")
        config = documents.load(text, "a configuration", as_written=True)
        for name, pod in host.components.items():
            is_external = name == ETCD and documents.mapping(config.get("etcd"), "etcd").get("external")
            if isinstance(pod, StaticPod) and pod.manifest and not is_external:
                recorded = kubeadm.recorded_args(config, name)
                flags = pod.manifest.flags_like(recorded)
                # Some releases of kubeadm sort a repeated flag's values.
                differing = [
                    f"--{flag}"
                    for flag in {**recorded, **flags}
                    if not flag.startswith("initial-cluster")
                    if (
                        not same(flag, sorted(recorded[flag] or []), sorted(flags.get(flag, [])))
                        if flag in recorded
                        else not is_kubeadms(name, flag, flags)
                    )
                ]
                if differing:
                    yield (
                        f"{name}'s manifest and kubeadm-config differ in {', '.join(sorted(differing))}, so an upgrade"
                        " would change it, unless a kubeadm patch covers that. Put what is right in the inventory, and"
                        " run day2.kubeadm.reconcile."
                    )
