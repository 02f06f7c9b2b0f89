"""The options with which the timer is installed."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...cluster import serving
from ...config.components import APISERVER
from ...engine.host_options import HostOptions
from ...records import Json

# In the state folder's timer/.
PROGRAM = "day2.pyz"


@dataclass(frozen=True)
class Options(HostOptions):
    # present or absent.
    state: str = "present"
    # When the timer fires, and how long each host may wait after that, in systemd's notation.
    calendar: str = "daily"
    random_delay: str = "1h"
    # Disable Kubespray's own renewal timer.
    take_over: bool = False
    # The options of the timer's renewal and restarts.
    settings: Json = field(default_factory=dict)
    # The timer's code, as a Python zip archive in base64.
    program: str = ""
    # That archive's SHA-256. If it is given instead, the step only reports how the installed timer differs.
    program_digest: str = ""

    @property
    def keeps_log(self) -> bool:
        """False for a comparison, since `check` writes nothing."""
        return not self.program_digest

    def own_settings(self) -> Json:
        """Return the settings to store, but for the kubelets' names."""
        settings = {**self.settings, "host_name": self.host.name, "etcd_cert_dir": self.host.etcd_cert_dir}
        settings.update({name: getattr(self, name) for name in ("kubernetes_dir", "state_dir") if getattr(self, name)})
        settings.pop("kubelet_hosts", None)
        return settings

    def kubelet_names(self) -> dict[str, list[str]] | None:
        """Ask the API for the names that the timer may approve for each node.

        Return None if it approves no requests.
        """
        hosts = self.settings.get("kubelet_hosts")
        return serving.names_for(self.access, hosts) if hosts and APISERVER in self.host.components else None
