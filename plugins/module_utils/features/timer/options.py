"""What the timer is to be installed with."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...cluster import serving
from ...config.components import APISERVER
from ...engine.host_options import HostOptions
from ...records import Json

# In the state folder's timer/.
PROGRAM, SETTINGS = "day2.pyz", "options.json"


@dataclass(frozen=True)
class Options(HostOptions):
    state: str = "present"
    calendar: str = "daily"
    random_delay: str = "1h"
    take_over: bool = False
    # The options of its renewal and its turn.
    settings: Json = field(default_factory=dict)
    program: str = ""
    # Given instead of the program, to say how the installed timer differs and change nothing.
    program_digest: str = ""

    def own_settings(self) -> Json:
        """Return the settings to store, but for the kubelets' names."""
        settings = {**self.settings, "host_name": self.host.name, "etcd_cert_dir": self.host.etcd_cert_dir}
        settings.update({name: getattr(self, name) for name in ("kubernetes_dir", "state_dir") if getattr(self, name)})
        settings.pop("kubelet_hosts", None)
        return settings

    def kubelet_names(self) -> dict[str, list[str]] | None:
        """Return the names that it may approve for each node, or None if it approves nothing. This asks the API."""
        hosts = self.settings.get("kubelet_hosts")
        return serving.names_for(self.access, hosts) if hosts and APISERVER in self.host.components else None
