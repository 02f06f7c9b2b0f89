"""An upgrade's stages in their order, and the plan that shows them. Pure functions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterator, Sequence

from ...module_utils.config.components import APISERVER, ETCD, KUBELET, LEASE_HOLDERS
from ...module_utils.config.releases import release
from ...module_utils.records import Json
from ..report.words import some, wrapped
from ..rollout import drains
from ..rollout.plan_file import drain_entry
from ..rollout.plan_text import describe_edit, labelled
from .assessment import Obstacles
from .plan import Standing

BACKUP, CONTROL_PLANE, FINISH = "backup", "control_plane", "finish"
_COMPONENTS = {ETCD: (ETCD,), CONTROL_PLANE: (APISERVER, *LEASE_HOLDERS), KUBELET: (KUBELET,)}


@dataclass(frozen=True)
class Stage:
    # BACKUP, ETCD, CONTROL_PLANE, FINISH or KUBELET. All but the first name a step on the hosts.
    kind: str
    title: str
    hosts: Sequence[str] = ()
    etcd_tag: str = ""


def stages_of(standing: Standing, found: Obstacles) -> list[Stage]:
    target, prepared = standing.target, found.prepared
    tags = sorted({tag for each in prepared.values() for tag in each["etcd_tags"]}, key=release)

    def due(kind: str) -> list[str]:
        """A turn that was cut short is finished in the first stage that may restart its components."""
        changing = (host for host, each in prepared.items() if set(each["changes"]) & set(_COMPONENTS[kind]))
        unfinished = (host for host, each in standing.hosts.items() if each.is_interrupted)
        return list(dict.fromkeys([*changing, *(h for h in unfinished if kind == KUBELET or standing.hosts[h].tags)]))

    stages = [Stage(BACKUP, "an archive")] if standing.begins_minor and not standing.wanted.skips_backup else []
    stages += [
        Stage(ETCD, f"etcd {tag}", [h for h, each in prepared.items() if tag in each["etcd_tags"]], tag) for tag in tags
    ]
    stages.append(Stage(CONTROL_PLANE, f"the control plane {target}", due(CONTROL_PLANE)))
    if standing.cluster_is_due:
        stages.append(Stage(FINISH, f"kubeadm's {some(['records', 'RBAC', *standing.cluster.addons])}"))
    stages.append(Stage(KUBELET, f"the kubelets {target}", due(KUBELET)))
    return [each for each in stages if each.hosts or each.kind in (BACKUP, FINISH)]


def plan_lines(standing: Standing, found: Obstacles, stages: Sequence[Stage]) -> list[str]:
    lines = [f"Upgrade Kubernetes from {standing.previous} to {standing.target}."]
    for number, stage in enumerate(stages, 1):
        lines.append(f"Stage {number} of {len(stages)}: {stage.title}")
        hosts_with: dict[tuple[tuple[str, str], ...], list[str]] = {}
        for host in stage.hosts:
            is_last = stage.kind != ETCD or stage.etcd_tag == found.prepared[host]["etcd_tags"][-1]
            hosts_with.setdefault(tuple(_entries(found, stage, host)) if is_last else (), []).append(host)
        for entries, hosts in hosts_with.items():
            lines += [f"  {some(hosts)}", *labelled(entries)]
    return [*lines, *(line for text in _remarks(standing, stages) for line in wrapped(text, "", "  "))]


def plan_entries(found: Obstacles, stages: Sequence[Stage]) -> list[Json]:
    """Return the turns for the plan file. Each stage's own roll replaces its entries."""
    return [
        {
            "host": host,
            "changes": [text for verb, text in _entries(found, stage, host) if verb == "set"],
            "restarts": [{"component": name, "reason": stage.title} for name in _COMPONENTS[stage.kind]],
            **drain_entry(found.forecasts.get(host) if stage.kind == KUBELET else None),
        }
        for stage in stages
        for host in stage.hosts
    ]


def _entries(found: Obstacles, stage: Stage, host: str) -> Iterator[tuple[str, str]]:
    prepared = found.prepared[host]
    if stage.kind == KUBELET and host in found.forecasts:
        yield from drains.described(found.forecasts[host])
    for name in _COMPONENTS[stage.kind]:
        if prepared["changes"].get(name):
            yield "set", f"{name}: {', '.join(map(describe_edit, prepared['changes'][name]))}"
        if prepared["hand_edits"].get(name):
            yield "keep", f"{name}: {', '.join(prepared['hand_edits'][name])}, which kubeadm would drop"


def _remarks(standing: Standing, stages: Sequence[Stage]) -> Iterator[str]:
    if len(standing.api_servers) == 1 and any(each.kind in (ETCD, CONTROL_PLANE) for each in stages):
        yield "With one control-plane host, the API will be away in each of its turns."
    if standing.wanted.kubesprays_version is not None:
        yield "Kubespray's etcd, its network plugin, CoreDNS and its other addons are left to Kubespray's next run."
    if any(each.kind == ETCD for each in stages):
        yield "etcd only goes forward: a rollback leaves its version."
    if standing.previous.series == standing.target.series:
        return
    if standing.wanted.skips_backup:
        yield "With day2_skip_backup there is no archive, and so no safe way back from this minor upgrade."
    else:
        yield (
            "The way back from a minor upgrade is the old manifests and programs, which each host keeps, with the"
            " archive's data. All that is written after the archive is lost then. See docs/upgrades.md."
        )
