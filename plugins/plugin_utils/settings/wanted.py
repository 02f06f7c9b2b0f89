"""Merge the desired flags and SANs. Our variables override a kubeadm file, which overrides Kubespray's variables."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import yaml

from ...module_utils.config import documents, kubeadm
from ...module_utils.config.args import Wanted as Args
from ...module_utils.config.args import as_list, as_text, flag_name, wanted_flags
from ...module_utils.config.components import APISERVER, CONTROLLER_MANAGER, ETCD, ETCD_EVENTS, ETCDS, SCHEDULER
from ...module_utils.config.kubespray_flags import SOURCES
from ...module_utils.config.secrets import rewritten
from ...module_utils.errors import Day2Error, FormatError
from ...module_utils.node import files
from ...module_utils.pki.certificates import san
from ...module_utils.records import Json
from .given_files import absent_files, given_files
from .kubespray_audit import Audit, audit
from .variables import Variables


class Names(NamedTuple):
    """The names of a component's variables: the middle part of our day2_* names, and Kubespray's whole names."""

    infix: str
    args: str
    volumes: str = ""
    sans: tuple[str, ...] = ()

    def ours(self, kind: str) -> str:
        return f"day2_{self.infix}_{kind}"


NAMES = {
    ETCD: Names("etcd", "etcd_extra_vars", sans=("etcd_cert_alt_names", "etcd_cert_alt_ips")),
    ETCD_EVENTS: Names("etcd_events", "etcd_extra_vars"),
    APISERVER: Names(
        "apiserver",
        "kube_kubeadm_apiserver_extra_args",
        "apiserver_extra_volumes",
        ("supplementary_addresses_in_ssl_keys",),
    ),
    CONTROLLER_MANAGER: Names(
        "controller_manager", "kube_kubeadm_controller_extra_args", "controller_manager_extra_volumes"
    ),
    SCHEDULER: Names("scheduler", "kube_kubeadm_scheduler_extra_args", "scheduler_extra_volumes"),
}


class Wanted:
    """One host's desired settings. `own_*` reads our variables and the kubeadm file, and `their_*` Kubespray's."""

    def __init__(self, variables: Variables) -> None:
        self.variables = variables

    def sans(self, component: str) -> list[str]:
        return list(dict.fromkeys([*self.own_sans(component), *self.their_sans(component)]))

    def own_sans(self, component: str) -> list[str]:
        in_file = self._file_sans.get(component, {}).get("sans", [])
        return [san(name) for name in (*in_file, *self.variables.names(NAMES[component].ours("sans")))]

    def their_sans(self, component: str) -> list[str]:
        return [san(name) for each in NAMES[component].sans for name in self.variables.names(each)]

    def own_args(self, component: str) -> Args:
        # etcd reads --initial-cluster* only at a member's first start, so the kubeadm file's values are not drift.
        in_file = self._file.get(component, {}).get("args", {})
        name = NAMES[component].ours("extra_args")
        return {
            **{flag: value for flag, value in in_file.items() if not flag.startswith("initial-cluster")},
            **wanted_flags(self.variables.exact(name), name),
        }

    def their_args(self, component: str) -> Args:
        """Return Kubespray's extra flags. Its template double-quotes each value, so YAML's escapes apply once more."""
        name = NAMES[component].args
        given = self.variables.exact(name)
        return wanted_flags(given if component in ETCDS else rewritten(given, {}, _unescaped), name)

    def own_volumes(self, component: str) -> list[dict[str, Any]]:
        name = NAMES[component].ours("extra_volumes")
        return [*self._file.get(component, {}).get("volumes", []), *kubeadm.volumes(self.variables.raw(name), name)]

    def their_volumes(self, component: str) -> list[dict[str, Any]]:
        name, entries = NAMES[component].volumes, []
        for given in documents.mappings(self.variables.raw(name) or None, name):
            entry = dict(given)
            entries.append(
                {"readOnly": not kubeadm.switch(entry.pop("writable", None), f"writable in {name}"), **entry}
            )
        return kubeadm.volumes(entries, name)

    def envs(self, component: str) -> list[dict[str, Any]]:
        return list(self._file.get(component, {}).get("envs", []))

    def graceful(self, component: str) -> str | None:
        return self.variables.duration("day2_graceful_shutdown", longest="10m") if component == APISERVER else None

    def flags(self, component: str) -> Json | None:
        """Return the options of static_pod_reconcile or etcd_env_reconcile, or None if no call is needed."""
        args, volumes, inventory, given = self.own_args(component), [], {}, []
        if component in ETCDS:
            inventory = self._etcd_inventory(component)
            named = {*args, *(flag_name(key, "etcd_extra_vars") for key in inventory.get("extra_vars", {}))}
        else:
            theirs = audit(self.variables) if component == APISERVER else Audit({}, [], [])
            args = {**wanted_flags(theirs.args), **self.their_args(component), **args}
            volumes = [*theirs.volumes, *self.their_volumes(component), *self.own_volumes(component)]
            given = list({each["path"]: each for each in (*theirs.files, *self.files)}.values())
            named = set(args)
        expected = [each for each in self._expected(component) if each["name"] not in named]
        graceful = self.graceful(component)
        asked = bool(graceful or args or given or volumes or inventory or expected or self.envs(component))
        # A mount of ours may be left for a file that is to go.
        asked = asked or (component not in ETCDS and bool(absent_files(self.variables)))
        required = component not in ETCDS and self.variables.flag("day2_required_flags", True)
        options = {
            "extra_args": as_list(args),
            "extra_envs": self.envs(component),
            "extra_volumes": list({volume["name"]: volume for volume in volumes}.values()),
            "required_flags": required,
            "graceful_shutdown": graceful,
            "allow_unsafe_flags": self.variables.names("day2_allow_unsafe_flags"),
            "files": given,
            "kubespray": {"inventory": inventory, "expected": expected},
        }
        return {**options, "asked": asked} if asked or required else None

    def _expected(self, component: str) -> list[dict[str, Any]]:
        """List the flags that Kubespray's variables imply.

        These are compared and never applied, so a variable that cannot be read gets only a warning.
        """
        found = {}
        for variable, source in SOURCES.items():
            value = self.variables.raw(variable) if component in source.components else None
            try:
                if value not in (None, "", []):
                    text = ",".join(self.variables.names(variable)) if isinstance(value, list) else value
                    found[source.flag] = {
                        "variable": variable,
                        "name": source.flag,
                        "value": self.variables.flag(variable) if source.switch else as_text(text, variable),
                        "ours": NAMES[component].ours("extra_args"),
                    }
            except Day2Error as error:
                self.variables.warnings.append(f"{variable} is not compared with --{source.flag}: {error}")
        return list(found.values())

    def _etcd_inventory(self, component: str) -> dict[str, Any]:
        """Return etcd's variables as Kubespray's template would write them, where a YAML true becomes True."""
        extra = self.variables.mapping("etcd_extra_vars")
        found: dict[str, Any] = {
            "extra_vars": {
                str(key): as_text(str(value), f"etcd_extra_vars: {key}")
                for key, value in extra.items()
                if value is not None
            }
        }
        if component == ETCD:
            found.update(
                metrics_urls=self.variables.text("etcd_listen_metrics_urls"),
                metrics_port=self.variables.text("etcd_metrics_port"),
            )
            if found["metrics_port"] and not found["metrics_port"].isdecimal():
                raise Day2Error(f"etcd_metrics_port is {found['metrics_port']!r}. Set it to a port number.")
        return {key: value for key, value in found.items() if value}

    @functools.cached_property
    def files(self) -> list[Json]:
        return given_files(self.variables)

    @functools.cached_property
    def _file(self) -> dict[str, kubeadm.Section]:
        return _read_config(self.variables.input_path("day2_kubeadm_config_file"), only_sans=False)

    @functools.cached_property
    def _file_sans(self) -> dict[str, kubeadm.Section]:
        return _read_config(self.variables.input_path("day2_kubeadm_config_file"), only_sans=True)


def _unescaped(text: str) -> str:
    """Apply YAML's double-quote escapes. Text that is not valid between double quotes stays as it is."""
    try:
        return str(yaml.safe_load(f'"{text}"')) if "\\" in text else text
    except yaml.YAMLError:
        return text


def _read_config(path: str, only_sans: bool) -> dict[str, kubeadm.Section]:
    try:
        data = files.read(path) if path else None
        if path and data is None:
            raise FormatError("it does not exist on the controller")
        return {} if data is None else kubeadm.read(data, only_sans=only_sans)
    except Day2Error as error:
        raise Day2Error(
            f"day2_kubeadm_config_file ({path}) cannot be used: {str(error).rstrip('.')}. Nothing was changed."
        ) from None
