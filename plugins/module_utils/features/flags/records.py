"""Make kubeadm-config say what the control-plane hosts run, so that an upgrade or a join writes the same pods."""

from __future__ import annotations

import json
import logging
from dataclasses import dataclass, field
from typing import Any, Sequence

from ...clients.kube import Api, flags_of
from ...config import documents, kubeadm, recorded_settings
from ...config.args import as_list
from ...config.components import APISERVER, ETCD
from ...config.manifest import Manifest
from ...config.recorded_settings import ARGS, ENVS, SANS, VERSION, VOLUMES, Setting, Values, digest, is_our_mount
from ...config.rewrite import rewrite
from ...engine.host_options import HostOptions
from ...errors import Day2Error
from ...node import history, secret_flags
from ...records import Json
from . import persist
from .running import ENCRYPTION, PAST_VALUES, HostSettings, keyed, mounts_for

log = logging.getLogger(__name__)

# An annotation with a line for each entry that we have written, since the host that wrote it may be gone.
WRITTEN = "day2.kubeadm/written"
_KEPT_VALUES = 10


@dataclass
class Corrections:
    # The entries that must change, with None for one to remove.
    entries: Values = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def corrections(config_map: Json, own: Values, hosts: Sequence[HostSettings], challenge: str) -> Corrections:
    """Compare the ConfigMap with what all `hosts` run. `own` has the values of one of them.

    An entry that we have never written, and that the inventory does not name, is the user's and stays.
    """
    config, written = configuration_in(config_map), _written_by_us(config_map)
    recorded, found = recorded_settings.in_config(config), Corrections()
    has_external_etcd = bool(documents.mapping(config.get("etcd"), "etcd").get("external"))
    keys = {key for host in hosts for key in (*host.past, *host.named, *host.required)}
    ours = {each.key for each, value in recorded.items() if each.key in written or is_our_mount(each, value)}
    for setting in map(Setting.from_key, sorted(keys | ours)):
        key, value, present = setting.key, own.get(setting), recorded.get(setting)
        deciding = _deciding_hosts(setting, own, hosts)
        if not deciding or (setting.component == ETCD and has_external_etcd):
            continue
        is_named, is_required = (any(key in getattr(host, each) for host in deciding) for each in ("named", "required"))
        present_digest = keyed(challenge, digest(setting, present))
        is_ours = is_named or key in ours or any(present_digest in host.past.get(key, []) for host in hosts)
        running = {host.running.get(key, "") for host in deciding}
        log.debug(
            "%s: %d values on %d hosts; recorded: %s; named: %s; required: %s; ours: %s",
            key,
            len(running),
            len(deciding),
            running == {present_digest},
            is_named,
            is_required,
            is_ours,
        )
        if running == {present_digest} or (setting == VERSION and not present):
            continue
        if not is_required and all(key in host.default or key not in host.running for host in deciding):
            if is_ours:
                found.entries[setting] = None
        elif running != {keyed(challenge, digest(setting, value))}:
            if is_named:
                found.warnings.append(_unrecorded(setting, "it differs between hosts"))
        elif why := _why_lost(config, setting, value):
            if is_named:
                found.warnings.append(_unrecorded(setting, why))
        elif is_required or is_ours:
            found.entries[setting] = value
    # A mount stays for as long as the ConfigMap has a flag that needs it.
    remaining = {
        **recorded,
        **{setting: value for setting, value in found.entries.items() if value or setting.kind == ARGS},
    }
    for flag in remaining:
        for mount in mounts_for(remaining, flag):
            if not found.entries.get(mount):
                found.entries.pop(mount, None)
    return found


def configuration_in(config_map: Json) -> Json:
    return documents.load(config_map.get("data", {}).get(persist.KEY, ""), "a configuration")


def _written_by_us(config_map: Json) -> list[str]:
    return str(config_map.get("metadata", {}).get("annotations", {}).get(WRITTEN, "")).splitlines()


def record(options: HostOptions, api: Api, own: Values, hosts: Sequence[HostSettings], is_undo: bool) -> Json:
    """Write the corrections to the ConfigMap."""
    result: Json = {"changed": False, "warnings": [], "diff": []}
    config: Json = {}

    def change(config_map: Json) -> bool:
        before = config_map.get("data", {}).get(persist.KEY, "")
        # The diff's old side may hold secrets that appear nowhere else, so they must be masked too.
        options.hidden.learn(documents.load_all(before))
        old = configuration_in(config_map)
        found = corrections(config_map, own, hosts, options.challenge)
        _wait_for_other_nodes(api, found, own, hosts)
        log.debug("correcting in kubeadm-config: %s", [setting.key for setting in found.entries] or "nothing")
        after = _corrected(config_map, before, found, own)
        config.update(documents.load(after, "a configuration"))
        result.update(changed=after != before, warnings=found.warnings, diff=persist.diff(before, after))
        if after == before or options.check_mode:
            return False
        _remember(options, recorded_settings.in_config(old), found.entries)
        if not is_undo:
            history.note_recorded(options.host.state, options.run)
        _note_written(config_map, found.entries)
        config_map["data"][persist.KEY] = after
        return True

    persist.update(api, change)
    if not config:
        result["warnings"].append("This cluster has no kubeadm-config ConfigMap, so nothing was recorded for upgrades.")
    _require_encryption_flag(api, config, own, hosts, result)
    return result


def _note_written(config_map: Json, entries: Values) -> None:
    kept = set(_written_by_us(config_map)) - {setting.key for setting in entries}
    written = {setting.key for setting, value in entries.items() if value}
    config_map["metadata"]["annotations"][WRITTEN] = "\n".join(sorted(kept | written))


def _deciding_hosts(setting: Setting, own: Values, hosts: Sequence[HostSettings]) -> list[HostSettings]:
    """Return the hosts that must agree on a setting, or none if one of them cannot say."""
    if _is_for_encryption(setting, own, hosts):
        return [host for host in hosts if ENCRYPTION.key in host.running]
    deciding = [host for host in hosts if setting.component in host.components]
    return [] if any(setting.component in host.unknown for host in deciding) else deciding


def _is_for_encryption(setting: Setting, own: Values, hosts: Sequence[HostSettings]) -> bool:
    """Say whether a setting is needed to read encrypted data.

    An API server without such a setting is broken, so its host must not keep the setting from being recorded.
    """
    return any(host.encrypts for host in hosts) and setting in (ENCRYPTION, *mounts_for(own, ENCRYPTION))


def _why_lost(config: Json, setting: Setting, value: Any) -> str | None:
    if setting.kind == ARGS:
        return persist.why_lost(config, setting.component, setting.name, value)
    if setting.kind == ENVS and config.get("apiVersion") != kubeadm.VERSIONS[-1]:
        return "it is older than v1beta4, and cannot hold extraEnvs"
    return "it cannot hold volumes for etcd" if (setting.component, setting.kind) == (ETCD, VOLUMES) else None


def _unrecorded(setting: Setting, why: str) -> str:
    return (
        f"{setting} is not recorded in kubeadm-config, so an upgrade will drop it: {why}. Use a kubeadm patch on each"
        " host."
    )


def _sections(entries: Values, own: Values) -> dict[str, Json]:
    """Put entries into the form that the module kubeadm_config takes."""
    sections = {}
    for component in dict.fromkeys(setting.component for setting in entries):
        mine = {setting: value for setting, value in entries.items() if setting.component == component}
        flags = [setting for setting in mine if setting.kind == ARGS]
        sections[component] = {
            ARGS: as_list({flag.name: mine[flag] for flag in flags}),
            "standing": {flag.name: own.get(flag) for flag in flags},
            **{
                kind: [mine[each] for each in mine if each.kind == kind and mine[each]]
                for kind in (ENVS, VOLUMES, SANS)
            },
        }
    return sections


def _wait_for_other_nodes(api: Api, found: Corrections, own: Values, hosts: Sequence[HostSettings]) -> None:
    """Drop the corrections if a control-plane node outside this run does not run them yet."""
    nodes = [host.node for host in hosts]
    if VERSION in found.entries and _other_pods(api, APISERVER, nodes):
        del found.entries[VERSION]
    needed = {setting: value for setting, value in found.entries.items() if _is_for_encryption(setting, own, hosts)}
    sections = _sections({setting: found.entries[setting] for setting in found.entries if setting not in needed}, own)
    behind = [each for name, section in sections.items() for each in persist.nodes_behind(api, name, section, nodes)]
    behind += _still_run_elsewhere(api, found.entries, nodes)
    if behind:
        found.entries = needed
        found.warnings.append(persist.left_alone(behind))


def _still_run_elsewhere(api: Api, entries: Values, nodes: Sequence[str]) -> list[str]:
    """Name the nodes outside this run that may still have a variable, volume or SAN that is to go."""
    behind = []
    for setting, value in entries.items():
        if setting.kind == ARGS or value:
            continue
        for pod in _other_pods(api, setting.component, nodes):
            theirs = recorded_settings.in_manifest(setting.component, Manifest(json.dumps({**pod, "kind": "Pod"})), [])
            if setting in theirs or setting.kind == SANS:
                behind.append(f"{pod['spec'].get('nodeName')} may still have {setting}")
    return behind


def _other_pods(api: Api, component: str, nodes: Sequence[str]) -> list[Json]:
    return [pod for pod in api.mirror_pods(component) if pod["spec"].get("nodeName") not in nodes]


def _corrected(config_map: Json, text: str, found: Corrections, own: Values) -> str:
    config = documents.load(text, "a configuration")
    recorded = recorded_settings.in_config(config)
    for setting, value in found.entries.items():
        old = recorded.get(setting)
        # A volume under another name would be a second mount at the same path.
        is_renamed = setting.kind == VOLUMES and old and value and old["name"] != value["name"]
        if setting == VERSION:
            config["kubernetesVersion"] = value
        elif setting.kind != ARGS and old and (not value or is_renamed):
            recorded_settings.drop(config, setting, old)
    if config != documents.load(text, "a configuration"):
        text = rewrite(text, config)
    return persist.with_settings(config_map, text, _sections(found.entries, own), found.warnings)


def _remember(options: HostOptions, recorded: Values, entries: Values) -> None:
    """Store digests of the values before and after.

    By these a later run recognizes our entries, even after a restore.
    """
    state = options.host.state
    past = state.load(PAST_VALUES).get("values", {})
    for setting, value in entries.items():
        digests = [*past.get(setting.key, []), digest(setting, recorded.get(setting)), digest(setting, value)]
        past[setting.key] = list(dict.fromkeys(filter(None, digests)))[-_KEPT_VALUES:]
    state.save({"values": past}, PAST_VALUES)
    secret_flags.remember(state, options.secret_flags)


def _require_encryption_flag(api: Api, config: Json, own: Values, hosts: Sequence[HostSettings], result: Json) -> None:
    """Fail if an upgrade would write an API server that cannot read the Secrets, now or after the next stage."""
    recorded = recorded_settings.in_config(config)
    if ENCRYPTION not in own or all(setting in recorded for setting in (ENCRYPTION, *mounts_for(own, ENCRYPTION))):
        return
    servers = [host for host in hosts if APISERVER in host.components]
    others = _other_pods(api, APISERVER, [host.node for host in hosts])
    is_everywhere = all(ENCRYPTION.key in host.running and APISERVER not in host.unknown for host in servers) and all(
        ENCRYPTION.name in flags_of(pod) for pod in others
    )
    if is_everywhere or any(host.encrypts for host in hosts):
        cause = (
            "its path or its mount differs between hosts. Make them the same" if config else "there is none. Upload it"
        )
        raise Day2Error(
            f"--{ENCRYPTION.name} cannot be recorded in the kubeadm-config ConfigMap: {cause}, then run again. Until"
            " then, do not run `kubeadm upgrade` or `kubeadm join`: they would write an API server that cannot read"
            " encrypted data. The hosts keep their settings. If a kubeadm patch on each host sets the flag, set"
            " day2_persist_config=false.",
            **result,
        )
