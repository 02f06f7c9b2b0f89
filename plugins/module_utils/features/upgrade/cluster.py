"""The cluster's own part of an upgrade: its records in ConfigMaps, its RBAC and its addons."""

from __future__ import annotations

import logging
from typing import Iterator

from ... import clock, progress
from ...clients.kube import CONFIG_MAP, KUBEADM_CONFIG, NODES, Api
from ...cluster import cordon, kube_proxy, workloads
from ...cluster.workloads import Workload
from ...config import documents
from ...config.components import APISERVER, ETCD
from ...config.merge import merged_pod
from ...config.releases import Release, release, release_in, tag_of
from ...config.rewrite import rewrite
from ...engine.locking import exclusively
from ...errors import Day2Error
from ...node import kube_programs
from ...node.kubeadm import Kubeadm, cluster_configuration, local_etcd
from ...node.state_shapes import PROGRAMS
from ...pki.kubeconfig import Kubeconfig
from ...records import Json
from . import cri_socket
from .feature import Upgrades
from .options import Options

log = logging.getLogger(__name__)

KUBE_PROXY, COREDNS = "kube-proxy", "coredns"
_ADDONS = {
    KUBE_PROXY: kube_proxy.WORKLOAD,
    COREDNS: Workload("kube-system", "Deployment", COREDNS),
}
# The addons as they were, from before kubeadm replaces them until their hand edits are back.
_SAVED = PROGRAMS, "addons.json"
_UPGRADED = "day2.kubeadm/version"


def describe(options: Options) -> Json:
    api = options.access.ready_api()
    configuration, addons = cluster_configuration(api), dict(_addons(api, options))
    return {
        "changed": False,
        "recorded": str(configuration.get("kubernetesVersion", "")),
        "etcd_pin": str((local_etcd(configuration) or {}).get("imageTag", "")),
        "api_servers": {pod["spec"]["nodeName"]: tag_of(_image(pod)) for pod in api.mirror_pods(APISERVER)},
        "kubelets": {
            each["metadata"]["name"]: each["status"]["nodeInfo"]["kubeletVersion"] for each in api.pages(NODES)
        },
        "addons": {name: _image(each["spec"]["template"]) for name, each in addons.items()},
        "is_interrupted": bool(options.host.state.load(*_SAVED)),
        "leftovers": {each.host: name for name, each in cordon.every(api) if each.playbook == Upgrades.name},
    }


def finish(options: Options) -> Json:
    """Run kubeadm's phases that follow the control plane. The addons keep their hand edits, and must roll out."""
    host, api, version = options.host, options.access.ready_api(), options.target
    program = kube_programs.kubeadm_for(host, version)
    if not program:
        raise Day2Error(f"{host.name} has no kubeadm of {version.major}.{version.minor}", unavailable=True)
    kubeadm = Kubeadm(host, program)
    _await_one_image(api, version, options.seconds("timeout"))
    with exclusively(options, options.access):
        saved = host.state.load(*_SAVED).get("addons") or dict(_as_they_are(api, options, kubeadm))
        host.state.save({"addons": saved}, *_SAVED)
        if options.etcd_tag:
            api.update(KUBEADM_CONFIG, lambda config_map: _pin_etcd(config_map, options.etcd_tag))
        with cri_socket.kept(options.access):
            kubeadm.apply_phase(version, "upload-config", "all")
        kubeadm.apply_phase(version, "bootstrap-token")
        for name, before in saved.items():
            new = kubeadm.addon(cluster_configuration(api), version, name)
            kubeadm.apply_phase(version, "addon", name)
            template = merged_pod(before["kubeadms"], new, before["live"])
            if name == KUBE_PROXY and _put_back_kubeconfig(api, before["kubeconfig"]):
                # A pod may have started with kubeadm's kubeconfig meanwhile.
                template = documents.merged(template, {"metadata": {"annotations": {_UPGRADED: str(version)}}})
            _set_template(api, name, template)
    for name, before in saved.items():
        try:
            if name == KUBE_PROXY:
                kube_proxy.await_rolled(api, options.seconds("timeout"))
            else:
                workloads.await_rolled(api, _ADDONS[name], [], options.seconds("timeout"))
        except Day2Error as error:
            _set_template(api, name, before["live"])
            raise Day2Error(f"{error} It has its old pods' template again.", changed=True) from None
    host.state.save(None, *_SAVED)
    done = [f"recorded {version} in kubeadm-config", *(f"rolled out {name}" for name in saved)]
    return {"changed": True, "msg": "; ".join(done)}


def idle_checks(options: Options) -> list[str]:
    """Return kubeadm's preflight checks that do not apply. Its dry run makes up a CoreDNS where there is none."""
    has_coredns = COREDNS in dict(_addons(options.access.ready_api(), options))
    return [] if has_coredns else ["CoreDNSUnsupportedPlugins", "CoreDNSMigration"]


def _await_one_image(api: Api, version: Release, timeout: float) -> None:
    """While the API servers' mirror pods differ, kubeadm skips the addons and reports success."""

    def have_one_image() -> bool:
        images = set(map(_image, api.mirror_pods(APISERVER)))
        return len(images) == 1 and (release_in(tag_of(images.pop())) or ()) >= version

    progress.waiting_for("the API to show the same image for all API servers")
    if not clock.until(have_one_image, timeout, 1):
        images = ", ".join(f"{pod['spec']['nodeName']} has {_image(pod)}" for pod in api.mirror_pods(APISERVER))
        raise Day2Error(f"kubeadm's phases need one image of {version} for all API servers ({images}). Give them that")


def _put_back_kubeconfig(api: Api, text: str) -> bool:
    """kubeadm points kube-proxy at the endpoint, even where it had a balancer on the loopback, as on Kubespray."""

    def edit(config_map: Json) -> bool:
        kubeadms, config_map["data"][kube_proxy.KUBECONFIG] = config_map["data"][kube_proxy.KUBECONFIG], text
        return Kubeconfig(kubeadms).config != Kubeconfig(text).config

    return bool(text) and api.update(kube_proxy.CONFIG, edit)


def _addons(api: Api, options: Options) -> Iterator[tuple[str, Json]]:
    """Yield the addons that kubeadm manages. Like kubeadm, go by their ConfigMaps."""
    for name, workload in _ADDONS.items():
        has_config = name not in options.skip_addons and api.get(CONFIG_MAP.format("kube-system", name))
        found = api.get(workload.path) if has_config else None
        if found:
            yield name, found


def _as_they_are(api: Api, options: Options, new: Kubeadm) -> Iterator[tuple[str, Json]]:
    """Yield each addon's live template, and the one that the previous version's kubeadm would write."""
    previous = release(options.previous or options.version)
    old = Kubeadm(options.host, kube_programs.kubeadm_for(options.host, previous) or new.program)
    for name, found in _addons(api, options):
        saved = {"live": found["spec"]["template"], "kubeadms": old.addon(cluster_configuration(api), previous, name)}
        yield name, {**saved, "kubeconfig": kube_proxy.kubeconfig(api)} if name == KUBE_PROXY else saved


def _set_template(api: Api, name: str, template: Json) -> None:
    def edit(workload: Json) -> bool:
        workload["spec"]["template"] = template
        return True

    api.update(_ADDONS[name].path, edit)


def _pin_etcd(config_map: Json, tag: str) -> bool:
    text = config_map["data"]["ClusterConfiguration"]
    configuration = documents.load(text, "a ClusterConfiguration")
    pinned = documents.merged(configuration, {ETCD: {"local": {"imageTag": tag}}})
    config_map["data"]["ClusterConfiguration"] = rewrite(text, pinned)
    return local_etcd(configuration) is not None and pinned != configuration


def _image(pod: Json) -> str:
    return str(pod["spec"]["containers"][0]["image"])
