"""The wanted flags and SANs: Kubespray's variables, under a kubeadm file's, under ours."""

from __future__ import annotations

from typing import Any, Iterable

from ..module_utils.config import documents, kubeadm
from ..module_utils.config.args import as_list, as_text, env_name, wanted_flags
from ..module_utils.config.components import APISERVER, CONTROLLER_MANAGER, ETCD, ETCD_EVENTS, ETCDS, SCHEDULER
from ..module_utils.errors import Day2Error, FormatError
from ..module_utils.node import files
from ..module_utils.pki.certificates import san
from .variables import Variables

# component: (our infix, Kubespray's extra args, Kubespray's extra volumes)
_NAMES = {
    ETCD: ("etcd", "etcd_extra_vars", ""),
    ETCD_EVENTS: ("etcd_events", "etcd_extra_vars", ""),
    APISERVER: ("apiserver", "kube_kubeadm_apiserver_extra_args", "apiserver_extra_volumes"),
    CONTROLLER_MANAGER: (
        "controller_manager",
        "kube_kubeadm_controller_extra_args",
        "controller_manager_extra_volumes",
    ),
    SCHEDULER: ("scheduler", "kube_kubeadm_scheduler_extra_args", "scheduler_extra_volumes"),
}
_SANS = {
    APISERVER: ("day2_apiserver_sans", "supplementary_addresses_in_ssl_keys"),
    ETCD: ("day2_etcd_sans", "etcd_cert_alt_names", "etcd_cert_alt_ips"),
}


class Wanted:
    def __init__(self, variables: Variables) -> None:
        self._vars = variables
        self._file = _read_config(variables.local_path("day2_kubeadm_config_file"))

    def sans(self, component: str) -> list[str]:
        given = [
            *self._file.get(component, {}).get("sans", []),
            *(name for each in _SANS[component] for name in self._vars.names(each)),
        ]
        return list(dict.fromkeys(map(san, given)))

    def flags(self, component: str) -> dict[str, Any] | None:
        """What component_restart takes for a component, or None if nothing is asked."""
        infix, their_args, their_volumes = _NAMES[component]
        file = self._file.get(component, {})
        # These matter only when a member is founded, so a file's are not drift.
        args = {name: value for name, value in file.get("args", {}).items() if not name.startswith("initial-cluster")}
        args.update(self._own_args(component))
        wanted: dict[str, Any] = {"envs": file.get("envs"), "insist": self._vars.names("day2_allow_unsafe_flags")}
        if component in ETCDS:
            wanted["inventory"] = self._etcd_inventory(component)
        else:
            args = {**wanted_flags(self._vars.raw(their_args), their_args), **args}
            theirs = [
                {"readOnly": not each.get("writable"), **each}
                for each in documents.mappings(self._vars.raw(their_volumes), their_volumes)
            ]
            own = f"day2_{infix}_extra_volumes"
            volumes = [
                *kubeadm.volumes(theirs, their_volumes),
                *file.get("volumes", []),
                *kubeadm.volumes(self._vars.raw(own), own),
            ]
            wanted["volumes"] = list({volume["name"]: volume for volume in volumes}.values())
            wanted["required"] = self._vars.flag("day2_required_flags", True)
        wanted = {key: value for key, value in {**wanted, "args": as_list(args)}.items() if value}
        return wanted if set(wanted) - {"insist"} else None

    def inventory_lines(self, components: Iterable[str]) -> dict[str, str]:
        """What a Kubespray inventory must say, so that its next run keeps what our variables set."""
        lines = {}
        host_etcd = self._vars.text("etcd_deployment_type", "host") != "kubeadm"
        for component in components:
            theirs = _NAMES[component][1]
            present = dict(self._vars.mapping(theirs))
            own = {**self._file.get(component, {}).get("args", {}), **self._own_args(component)}
            spelt = {
                env_name(name) if component in ETCDS and host_etcd else name: ",".join(values or [])
                for name, values in own.items()
            }
            merged = {
                key: value
                for key, value in {**{key: str(value) for key, value in present.items()}, **spelt}.items()
                if value or key not in spelt
            }
            metrics = merged.pop("ETCD_LISTEN_METRICS_URLS", None) if component == ETCD else None
            document = {
                **({theirs: merged} if merged != {key: str(value) for key, value in present.items()} else {}),
                **({"etcd_listen_metrics_urls": metrics} if metrics else {}),
            }
            if document and component != ETCD_EVENTS:
                lines[component] = documents.dump({str(key): _plain(value) for key, value in document.items()})
        return lines

    def _own_args(self, component: str) -> dict[str, Any]:
        name = f"day2_{_NAMES[component][0]}_extra_args"
        return wanted_flags(self._vars.raw(name), name)

    def _etcd_inventory(self, component: str) -> dict[str, Any]:
        """As Kubespray's template would write them: there a YAML true becomes True."""
        extra = self._vars.mapping("etcd_extra_vars")
        found: dict[str, Any] = {
            "extra_vars": {
                str(key): as_text(str(value), f"etcd_extra_vars: {key}")
                for key, value in extra.items()
                if value is not None
            }
        }
        if component == ETCD:
            found.update(
                metrics_urls=self._vars.text("etcd_listen_metrics_urls"),
                metrics_port=self._vars.text("etcd_metrics_port"),
            )
            if found["metrics_port"] and not found["metrics_port"].isdecimal():
                raise Day2Error(f"etcd_metrics_port is {found['metrics_port']!r}. Set it to a port number.")
        return {key: value for key, value in found.items() if value}


def _plain(value: Any) -> Any:
    """Ansible's own string types cannot be dumped."""
    return (
        {"".join(key): _plain(each) for key, each in value.items()} if isinstance(value, dict) else "".join(list(value))
    )


def _read_config(path: str) -> dict[str, dict[str, Any]]:
    try:
        data = files.read(path) if path else None
        if path and data is None:
            raise FormatError("it does not exist on the controller")
        return {} if data is None else kubeadm.read(data)
    except Day2Error as error:
        raise Day2Error(
            f"day2_kubeadm_config_file ({path}) cannot be used: {str(error).rstrip('.')}. Nothing was changed."
        ) from None
