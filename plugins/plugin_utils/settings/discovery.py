"""Whether a node keeps the kubeconfig for kubeadm's file discovery, and what is in it."""

from __future__ import annotations

from dataclasses import dataclass

from .base import Settings, Source


@dataclass(frozen=True)
class Discovery(Settings):
    path: str
    server: str
    token: str
    api_servers: list[str]

    @classmethod
    def read(cls, source: Source) -> Discovery | None:
        variables = source.variables
        if source.host not in source.inventory.nodes:
            return None
        by_kubespray = variables.flag("kubeadm_use_file_discovery", variables.flag("remove_anonymous_access"))
        if not variables.flag("day2_discovery", by_kubespray or variables.flag("__day2_discovery_default")):
            return None
        path = variables.text("kube_config_dir", "/etc/kubernetes") + "/cluster-info-discovery-kubeconfig.yaml"
        server, token = variables.text("day2_discovery_server"), variables.text("day2_discovery_token")
        return cls(path, server, token, source.api_servers())

    @property
    def is_plain_copy(self) -> bool:
        """Whether the file is to say just what cluster-info says."""
        return not self.server and not self.token
