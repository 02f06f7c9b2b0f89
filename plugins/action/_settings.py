"""Reads and checks a host's variables, ours and Kubespray's."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleError

from ..module_utils.errors import Day2Error
from ..plugin_utils.actions import Action
from ..plugin_utils.run_folder import run_id, shared_note
from ..plugin_utils.settings import settings_for
from ..plugin_utils.tags import selected_parts
from ..plugin_utils.variables import Variables

# Inventories refer to these, which only Kubespray's own roles define.
_KUBESPRAY_DEFAULTS = {
    "dns_domain": "cluster.local",
    "cluster_name": "cluster.local",
    "kube_config_dir": "/etc/kubernetes",
    "kube_cert_dir": "/etc/kubernetes/ssl",
    "etcd_config_dir": "/etc/ssl/etcd",
}
_KUBESPRAY_ADDRESSES = ("main_ip", "etcd_address", "kube_apiserver_address")


class ActionModule(Action):
    _requires_connection = False

    def act(self, args: dict[str, Any]) -> dict[str, Any]:
        addresses = dict.fromkeys(_KUBESPRAY_ADDRESSES, self.vars["ip"]) if "ip" in self.vars else {}
        self._templar.available_variables = {**_KUBESPRAY_DEFAULTS, **addresses, **self.vars}
        parts = self._reconciled_parts() if args["parts"] == ["reconcile"] else args["parts"]
        settings = settings_for(self.host, self.vars["groups"], Variables(self._lookup), parts)
        return {**settings, "run_id": run_id(), "api_servers": self._api_servers(settings["control_plane"])}

    def _reconciled_parts(self) -> list[str]:
        # The role's own `always` says nothing about what the caller wants.
        inherited = set(self._task.tags) - {"always"}
        return selected_parts(inherited, self.vars["ansible_run_tags"], self.vars["ansible_skip_tags"])

    def _lookup(self, name: str) -> Any:
        try:
            return self._templar.template(self.vars[name]) if name in self.vars else None
        except AnsibleError as error:
            raise Day2Error(
                f"{name} cannot be evaluated here: {error}. Define what it refers to in the inventory."
            ) from None

    def _api_servers(self, hosts: list[str]) -> list[str]:
        """The other control-plane hosts' addresses. Other hosts' variables are slow to get, so one fork does it."""
        with shared_note("addresses", *hosts) as note:
            for host in hosts if not note else ():
                known = self.vars["hostvars"][host]
                note[host] = str(known.get("access_ip") or known.get("ip") or known.get("ansible_host") or host)
            return [address for host, address in note.items() if host != self.host]
