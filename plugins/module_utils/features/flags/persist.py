"""Record settings in the kubeadm-config ConfigMap, from which an upgrade writes the manifests."""

from __future__ import annotations

import json
import logging
from dataclasses import dataclass, field
from typing import Any, Callable, Collection, Mapping, Sequence

from ...clients import http
from ...clients.kube import KUBEADM_CONFIG, Api, flags_of
from ...cluster.access import Access
from ...config import documents, kubeadm
from ...config.args import as_list, same, wanted_flags, without_url_slashes
from ...config.components import APISERVER, ETCD
from ...config.flag_tables import kubeadm_default
from ...config.lasting import loss
from ...engine.host_options import HostOptions
from ...errors import Day2Error, FormatError
from ...node import secret_flags
from ...node.host import Host
from ...node.journal import KEEP_RUNS
from ...node.state import plain_names
from ...pki.certificates import Certificate
from ...records import Json

log = logging.getLogger(__name__)

KEY = "ClusterConfiguration"
# An annotation: for each flag that we have recorded, the entry that was there first.
REPLACED = "day2.kubeadm/replaced"


@dataclass(frozen=True)
class Options(HostOptions):
    settings: Mapping[str, Any] = field(default_factory=dict)
    confirmed_nodes: Sequence[str] | None = None
    undo_run: str = ""


def run(options: Options) -> Json:
    host = options.host
    api = Access(host).ready_api()
    result: dict[str, Any] = {"changed": False, "warnings": [], "config": {}, "diff": []}
    runs = plain_names(options.undo_run, "undo_run") if options.undo_run else []
    settings = {} if runs else _settings(api, options, result["warnings"])

    def change(config_map: dict[str, Any]) -> bool:
        before = after = config_map.get("data", {}).get(KEY, "")
        remarks: list[str] = []
        for run in reversed(runs):
            after = undone(after, host.state.load("configmap", f"{run}.json"), remarks)
        if not runs:
            after = with_settings(config_map, before, settings, remarks)
        result.update(changed=after != before, config=documents.load(after, "a configuration"), remarks=remarks)
        result["diff"] = diff(before, after)
        # The diff's old side may hold secrets that appear nowhere else, so they must be masked too.
        options.hidden.learn(documents.load_all(before))
        if after == before or options.check_mode:
            return False
        if not runs:
            _remember(host, options.run, before, after)
            secret_flags.remember(host.state, options.secret_flags)
        config_map["data"][KEY] = after
        return True

    update(api, change)
    result["warnings"] += result.pop("remarks", [])
    has_envs = any(given.get("envs") for given in options.settings.values())
    if has_envs and result["config"].get("apiVersion") in kubeadm.VERSIONS[:-1]:
        result["warnings"].append(
            "kubeadm-config is older than v1beta4 and cannot hold extraEnvs, so an upgrade drops them."
        )
    if not result["config"]:
        result["warnings"].append("This cluster has no kubeadm-config ConfigMap, so nothing was recorded for upgrades.")
    return result


def update(api: Api, change: Callable[[Json], bool]) -> None:
    try:
        api.update(KUBEADM_CONFIG, change)
    except Day2Error as error:
        cause = f"it cannot be read: {error}" if isinstance(error, FormatError) else error
        raise Day2Error(
            f"The kubeadm-config ConfigMap was not changed: {cause}. Repair it, or set day2_persist_config=false."
        ) from None


def diff(before: str, after: str) -> list[Json]:
    headers = {"before_header": "kubeadm-config", "after_header": "kubeadm-config"}
    return [{**headers, "before": before, "after": after}] if after != before else []


def with_settings(config_map: Json, text: str, settings: Mapping[str, Json], warnings: list[str]) -> str:
    """Return the configuration with the settings that kubeadm will honour, and annotate the entries they replace."""
    config = documents.load(text, "a configuration")
    notes = config_map.setdefault("metadata", {}).setdefault("annotations", {})
    replaced: dict[str, Any] = {}
    try:
        replaced = dict(json.loads(notes.get(REPLACED, "{}")))
    except (ValueError, TypeError):
        log.debug("the annotation %s is damaged, so it starts empty", REPLACED)
    recordable = {}
    for component, wanted in settings.items():
        present, args = kubeadm.recorded_args(config, component), {}
        for name, values in wanted_flags(wanted["args"]).items():
            key, standing = f"{component}/{name}", wanted["standing"].get(name)
            # Null restores the user's own entry, if the hosts have gone back to that value, which is `standing`.
            is_users_own = standing and any(
                same(name, standing, each) for each in (present.get(name), replaced.get(key))
            )
            values = values or (standing if is_users_own else None)
            why = (
                why_lost(config, component, name, values)
                if values and not same(name, values, present.get(name))
                else ""
            )
            if why:
                warnings.append(
                    f"{component}'s {name} is not recorded in kubeadm-config, so an upgrade will drop it: {why}. Use a"
                    " kubeadm patch on each host."
                )
                continue
            args[name] = values
            if not same(name, values, present.get(name)):
                replaced.setdefault(key, present.get(name))
        recordable[component] = {**wanted, "args": as_list(args)}
        if component == ETCD and wanted["volumes"]:
            warnings.append("kubeadm-config cannot hold volumes for etcd, so an upgrade drops them.")
    notes[REPLACED] = json.dumps(replaced, sort_keys=True)
    return kubeadm.record(text, recordable)


def why_lost(config: dict[str, Any], component: str, name: str, values: list[str]) -> str | None:
    """Say why an upgrade would lose this flag even if kubeadm-config had it, or return None."""
    if len(values) > 1 and config.get("apiVersion") != kubeadm.VERSIONS[-1]:
        return "this API version cannot repeat a flag"
    return loss(component, name, values)


def _settings(api: Api, options: Options, warnings: list[str]) -> dict[str, dict[str, Any]]:
    settings = {}
    for component, given in options.settings.items():
        if component not in kubeadm.SECTIONS or not isinstance(given, dict):
            raise Day2Error(
                f"settings must map some of {', '.join(kubeadm.SECTIONS)} to their args, envs, volumes and sans."
            )
        args = wanted_flags(given.get("args"))
        settings[component] = {
            "args": as_list(without_url_slashes(args)[0] if component == ETCD else args),
            "envs": kubeadm.envs(given.get("envs"), "envs"),
            "volumes": kubeadm.volumes(given.get("volumes"), "volumes"),
            "sans": given.get("sans") or [],
            "standing": wanted_flags(given.get("standing")),
        }
    confirmed = options.confirmed_nodes
    behind = (
        []
        if confirmed is None
        else [each for name, wanted in settings.items() for each in nodes_behind(api, name, wanted, confirmed)]
    )
    if behind:
        warnings.append(left_alone(behind))
    return {} if behind else settings


def left_alone(behind: Sequence[str]) -> str:
    return f"kubeadm-config is left alone until every control-plane host runs the change: {'; '.join(behind)}."


def nodes_behind(api: Api, component: str, wanted: dict[str, Any], confirmed: Collection[str]) -> list[str]:
    """Describe the nodes outside `confirmed` that do not run the wanted settings.

    Each is judged by its mirror pod, and by the certificate that it serves.
    """
    behind = []
    for pod in api.mirror_pods(component):
        node, container = pod["spec"].get("nodeName"), pod["spec"]["containers"][0]
        if node in confirmed:
            continue
        flags = flags_of(pod)
        lacking = [
            f"--{name}"
            for name, values in wanted_flags(wanted["args"]).items()
            if not same(name, flags.get(name), values or kubeadm_default(component, name, flags))
        ]
        for key, present in (("envs", container.get("env")), ("volumes", pod["spec"].get("volumes"))):
            lacking += [
                each["name"] for each in wanted[key] if each["name"] not in [other["name"] for other in present or []]
            ]
        if wanted["sans"]:
            lacking += _lacking_sans(
                api,
                pod["status"].get("hostIP", ""),
                api.server.port if component == APISERVER else 2379,
                wanted["sans"],
            )
        if lacking:
            behind.append(f"{component} on {node} differs in {', '.join(lacking)}")
    return behind


def _lacking_sans(api: Api, address: str, port: int, sans: list[str]) -> list[str]:
    try:
        return Certificate(http.served(api.server._replace(host=address, port=port), http.tls())).lacks(sans)
    except Day2Error as error:
        log.debug("the SANs served at %s:%s are unknown, so they count as lacking: %s", address, port, error)
        return sans


def _remember(host: Host, run_id: str, before: str, after: str) -> None:
    name = f"{run_id}.json"
    note = {"before": host.state.load("configmap", name).get("before", before), "after": after}
    host.state.save(note, "configmap", name)
    host.state.prune("configmap", KEEP_RUNS)


def undone(text: str, note: dict[str, Any], warnings: list[str]) -> str:
    """Return the configuration as it was before the run that `note` records, unless it has been changed since."""
    if note and text not in (note["before"], note["after"]):
        warnings.append("kubeadm-config has been changed since that run, so it stays as it is.")
    return note["before"] if note and text == note["after"] else text
