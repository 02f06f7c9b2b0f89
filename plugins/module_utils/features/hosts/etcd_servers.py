"""Make an API server's lists of etcd's URLs follow the members, and kubeadm-config follow those lists."""

from __future__ import annotations

from dataclasses import asdict
from typing import Mapping, Sequence

from ...clients.kube import KUBEADM_CONFIG
from ...config import documents, kubeadm
from ...config.args import Flags, items
from ...config.components import APISERVER, ETCD, ETCD_EVENTS
from ...config.flag_changes import differences, report
from ...config.manifest import Manifest
from ...config.rewrite import rewrite
from ...engine.change import Change, DesiredConfig, Feature
from ...engine.desired_config import stage_desired_config
from ...node.files import write_to
from ...node.host import Host
from ...records import Json
from .options import Options

_SERVERS, _OVERRIDES, _EVENTS = "etcd-servers", "etcd-servers-overrides", "/events"


class EtcdServers(Feature):
    name = "etcd's URLs"

    def render(self, host: Host, desired: DesiredConfig) -> Change:
        api = host.components[APISERVER]
        changes = differences(api.flags, {**api.flags, **_as_flags(api.flags, desired.wanted)})
        manifest = Manifest(host.read(api.source) or b"")
        manifest.set_flags(changes)
        writes = [write_to(api.source, manifest.render())] if changes else []
        return Change(APISERVER, self.name, "etcd's members change", writes, APISERVER, report(api.flags, changes))


def in_flags(flags: Flags) -> dict[str, list[str]]:
    """Return the API server's URLs for each etcd cluster."""
    overrides = dict(each.partition("#")[::2] for each in items(flags, _OVERRIDES))
    found = {ETCD: items(flags, _SERVERS), ETCD_EVENTS: overrides.get(_EVENTS, "").split(";")}
    return {name: urls for name, urls in found.items() if any(urls)}


def stage(options: Options) -> Json:
    desired = DesiredConfig(EtcdServers.name, APISERVER, dict(options.peers))
    return asdict(stage_desired_config(options, desired, [EtcdServers()])[0])


def record(options: Options) -> Json:
    """Give kubeadm-config this API server's URLs, in the places where it has any."""
    flags = options.host.components[APISERVER].flags

    def edit(config_map: Json) -> bool:
        text = config_map["data"]["ClusterConfiguration"]
        before, config = (documents.load(text, "a ClusterConfiguration") for _ in range(2))
        if (config.get(ETCD) or {}).get("external"):
            config[ETCD]["external"]["endpoints"] = items(flags, _SERVERS)
        recorded = kubeadm.recorded_args(config, APISERVER)
        args = {name: flags[name] for name in (_SERVERS, _OVERRIDES) if name in recorded and name in flags}
        text = rewrite(text, config)
        text = kubeadm.record(text, {APISERVER: {"args": args}}) if args else text
        config_map["data"]["ClusterConfiguration"] = text
        return documents.load(text, "a ClusterConfiguration") != before

    changed = options.access.ready_api().update(KUBEADM_CONFIG, edit)
    return {"changed": changed, "msg": "recorded etcd's URLs in kubeadm-config" if changed else ""}


def _as_flags(flags: Flags, urls: Mapping[str, Sequence[str]]) -> Flags:
    found = {_SERVERS: [",".join(urls[ETCD])]}
    if ETCD_EVENTS in urls:
        events = f"{_EVENTS}#{';'.join(urls[ETCD_EVENTS])}"
        found[_OVERRIDES] = [
            ",".join(events if each.startswith(f"{_EVENTS}#") else each for each in items(flags, _OVERRIDES))
        ]
    return found
