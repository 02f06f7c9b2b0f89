"""What a Kubespray inventory must say, so that its next run keeps what our variables set."""

from __future__ import annotations

import json
import re
from typing import Any, Callable, Collection, Mapping

import yaml

from ...module_utils.config import shutdown
from ...module_utils.config.args import Flags, env_name, flag_name, same
from ...module_utils.config.components import APISERVER, ETCD, ETCD_EVENTS
from ...module_utils.config.durations import duration
from ...module_utils.config.kubespray_flags import SOURCES
from ...module_utils.config.lasting import loss
from ...module_utils.config.secrets import MASK
from ...module_utils.config.urls import ip_or_none
from ..ansible_compat import ciphertext_of
from ..origins import plain
from .kubespray_defaults import ETCD_NAMES
from .wanted import NAMES, Wanted

_LISTS = re.compile(".*_(gates|plugins|suites|runtime_config)")


class _Vaulted(str):
    """Ciphertext, which is written with the tag !vault."""


class _Unsafe(str):
    """Text that only looks like a template."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(_Vaulted, lambda dumper, text: dumper.represent_scalar("!vault", str(text), "|"))
_Dumper.add_representer(_Unsafe, lambda dumper, text: dumper.represent_scalar("!unsafe", str(text)))


def inventory_lines(
    wanted: Wanted, components: Collection[str], with_sans: Collection[str], mask: Callable[[str], str]
) -> dict[str, Any]:
    """Return the YAML to put in the inventory (`text`), and the components or "SANs" that it concerns (`about`).

    Each variable is given whole. The result is empty if the inventory lacks nothing.
    """
    lines = _Lines(wanted, mask)
    about = [name for name in components if lines.add_flags(name)]
    lacking_sans = [name for name in with_sans if lines.add_sans(name)]
    if lacking_sans:
        about.append("SANs")
    if lines.patches:
        lines.document["kubeadm_patches"] = [*(lines.present("kubeadm_patches") or []), *lines.patches]
    text = yaml.dump(lines.document, Dumper=_Dumper, sort_keys=False, width=2**30) if lines.document else ""
    remarks = [*lines.remarks, *([f"Put the secret in the place of each {MASK}."] if MASK in text else [])]
    return {"about": about, "text": text + "".join(f"# {each}\n" for each in remarks)} if about else {}


class _Lines:
    """Collects the variables, kubeadm patches and comments that the inventory lacks."""

    def __init__(self, wanted: Wanted, mask: Callable[[str], str]) -> None:
        self._wanted, self._variables, self._mask = wanted, wanted.variables, mask
        self.document: dict[str, Any] = {}
        self.patches: list[dict[str, Any]] = []
        self.remarks: list[str] = []

    def present(self, name: str) -> Any:
        """Return a variable as the inventory has it, unexpanded: a template may give each host its own value."""
        source = self._variables.source(name)
        given = source if isinstance(source, (Mapping, list)) else self._variables.raw(name)
        return self._as_written(given, with_numbers=name == "kubeadm_patches")

    def add_flags(self, component: str) -> bool:
        """Add a component's missing flags, volumes and environment. Return whether anything was missing."""
        before = repr((self.document, self.patches, self.remarks))
        theirs = self._wanted.their_args(component)
        own = {**self._graceful(component, theirs), **self._wanted.own_args(component)}
        for flag, values in own.items():
            if same(flag, theirs.get(flag), values):
                continue
            if component == ETCD_EVENTS:
                self.remarks.append(f"Kubespray cannot give {flag} to etcd-events alone.")
            else:
                self._add_flag(component, flag, values or [])
        if NAMES[component].volumes:
            self._add_volumes(component)
        if self._wanted.envs(component) and not self._is_unit(component):
            container = {"name": component, "env": self._as_written(self._wanted.envs(component))}
            self._patch(component, "strategic", {"spec": {"containers": [container]}})
        return before != repr((self.document, self.patches, self.remarks))

    def add_sans(self, component: str) -> bool:
        """Add a component's missing SANs. Return whether any were missing."""
        lacking = [name for name in self._wanted.own_sans(component) if name not in self._wanted.their_sans(component)]
        for name in dict.fromkeys(lacking):
            variable = NAMES[component].sans[-1 if ip_or_none(name) else 0]
            default = ETCD_NAMES if component != APISERVER and not ip_or_none(name) else []
            self.document.setdefault(variable, list(self.present(variable) or default)).append(self._mask(name))
        return bool(lacking)

    def _graceful(self, component: str, theirs: Mapping[str, Any]) -> Flags:
        """Return the flags for a graceful shutdown, and add a patch for the pod's grace period.

        Kubespray deletes the patch file that we write. With no kube_version, Kubespray installs a recent release.
        """
        delay = self._wanted.graceful(component)
        if not delay:
            return {}
        found = re.match(r"v?(\d+)\.(\d+)", self._variables.text("kube_version"))
        version = (int(found[1]), int(found[2])) if found else shutdown.WATCHES_SINCE
        flags = shutdown.graceful(duration(delay, "day2_graceful_shutdown").total_seconds(), version)
        given = {**theirs, **self._wanted.own_args(component)}
        grace = shutdown.pod_grace({**flags, **{name: values for name, values in given.items() if values}})
        if grace:
            self._patch(component, "strategic", {"spec": {shutdown.POD_GRACE: grace}})
        return {name: values for name, values in flags.items() if name not in theirs}

    def _add_flag(self, component: str, flag: str, values: list[str]) -> None:
        variable, is_unit = NAMES[component].args, self._is_unit(component)
        why = loss(component, flag, values[-1:]) if values and not is_unit else None
        if why:
            self.remarks.append(f"{component}'s {flag} needs a kubeadm patch of your own: {why}.")
            return
        values = [",".join(values)] if is_unit and values else values
        written = list(zip(values, self._own_as_written(component, flag, len(values))))
        # Kubespray's template for kubeadm puts the value between double quotes.
        first = [
            source or self._literal(value if is_unit else json.dumps(value, ensure_ascii=False)[1:-1])
            for value, source in written[:1]
        ]
        present = self.document.get(variable, self.present(variable) or {})
        entries = {
            key: str(value).lower() if isinstance(value, bool) and not is_unit else value
            for key, value in present.items()
            if value is not None and flag_name(key, variable) != flag
        }
        if component == ETCD and flag == "listen-metrics-urls" and first:
            # In etcd_extra_vars it would go to etcd-events too, and the two cannot share a port.
            self.document["etcd_listen_metrics_urls"] = first.pop()
        entries.update({env_name(flag) if is_unit else flag: each for each in first})
        if entries != present:
            self.document[variable] = entries
        for more, source in written[1:]:
            # A map cannot repeat a key, and kubeadm would sort the values if it could.
            is_template = source and not isinstance(source, _Vaulted)
            value = f"--{flag}={source}" if is_template else self._literal(f"--{flag}={more}")
            self._patch(component, "json", [{"op": "add", "path": "/spec/containers/0/command/-", "value": value}])
        if first and not is_unit:
            self._set_kubespray_variable(component, flag, first[0])

    def _set_kubespray_variable(self, component: str, flag: str, value: str) -> None:
        """Set Kubespray's own variable for a flag, if it has one.

        Of a flag that is given twice, either value may win.
        """
        for variable, source in SOURCES.items():
            if source.flag != flag or component not in source.components or source.switch:
                continue
            if (len(source.components) == 1 or component == ETCD) and not _LISTS.fullmatch(variable):
                self.document[variable] = value
            elif flag == "profiling" or self._variables.raw(variable):
                self.remarks.append(f"Kubespray also sets {flag} from {variable}. Give that the same value.")

    def _add_volumes(self, component: str) -> None:
        def meaning(volume: Mapping[str, Any]) -> dict[str, Any]:
            keys = ("name", "hostPath", "mountPath")
            return {**{key: volume[key] for key in keys}, "readOnly": bool(volume.get("readOnly"))}

        theirs = [meaning(each) for each in self._wanted.their_volumes(component)]
        own = {each["name"]: meaning(each) for each in self._wanted.own_volumes(component)}
        lacking = {name: each for name, each in own.items() if each not in theirs}
        if lacking:
            variable = NAMES[component].volumes
            kept = [each for each in self.present(variable) or [] if each.get("name") not in lacking]
            self.document[variable] = [*kept, *self._as_written(list(lacking.values()))]

    def _patch(self, component: str, kind: str, patch: Any) -> None:
        entry = {"target": component, "type": kind, "patch": patch}
        if entry not in (self.present("kubeadm_patches") or []):
            self.patches.append(entry)

    def _own_as_written(self, component: str, flag: str, count: int) -> list[str]:
        """Return the template or ciphertext behind each of a flag's values, or an empty string for a literal."""
        name = NAMES[component].ours("extra_args")
        source = self._variables.source(name)
        entries = (each for each in source if isinstance(each, Mapping)) if isinstance(source, list) else ()
        pairs = source.items() if isinstance(source, Mapping) else [(each["name"], each["value"]) for each in entries]
        given = [value for key, value in pairs if "{{" not in key and flag_name(key, name) == flag]
        leaves = [leaf for value in given for leaf in (value if isinstance(value, list) else [value])]
        if len(leaves) != count:
            return [""] * count
        return [self._as_written(leaf) if ciphertext_of(leaf) or "{{" in str(leaf) else "" for leaf in leaves]

    def _as_written(self, source: Any, with_numbers: bool = False) -> Any:
        if ciphertext_of(source):
            return _Vaulted(plain(ciphertext_of(source)))
        if isinstance(source, Mapping):
            return {plain(key): self._as_written(item, with_numbers) for key, item in source.items()}
        if isinstance(source, list):
            return [self._as_written(item, with_numbers) for item in source]
        if source is None or isinstance(source, bool):
            return source
        text = self._mask(plain(str(source)))
        return int(text) if with_numbers and isinstance(source, int) and text == str(source) else text

    def _literal(self, text: str) -> str:
        text = self._mask(text)
        return _Unsafe(text) if re.search(r"\{[{%#]", text) else text

    def _is_unit(self, component: str) -> bool:
        return component == ETCD and self._variables.text("etcd_deployment_type", "host") != "kubeadm"
