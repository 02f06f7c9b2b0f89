"""Run `kubeadm join` on this host, with the programs and files that it needs."""

from __future__ import annotations

import json
import logging
import os
import shutil
from typing import Sequence

from ...clients.etcd import Member
from ...config import documents
from ...config.args import Wanted
from ...config.components import ETCD, KUBELET
from ...config.consumers import KUBE_VIP
from ...config.kubeadm import VERSIONS
from ...config.manifest import Manifest
from ...config.releases import tag_of
from ...config.urls import Endpoint
from ...node import files, kube_programs, kubeadm, packages, processes, systemd
from ...node.files import Write
from ...node.kubeadm import Kubeadm, NodeIdentity
from ...pki.kubeconfig import new_kubeconfig
from ...records import Json
from . import likeness
from .bundle import Bundle
from .options import Options

log = logging.getLogger(__name__)

# In the state folder, while kubeadm runs.
FOLDER = "join"
_PULLS_WITHIN = 900
_UNIT = """[Unit]
Description=kubelet
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart={program} --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf \\
  --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
Restart=always
RestartSec=5

[Install]
WantedBy=multi-user.target
"""


def install_programs(options: Options) -> None:
    """Install the programs, and a unit if they have brought none. New packages are held, as kubeadm's manual has it."""
    wanted = dict.fromkeys(kube_programs.needed(), options.version)
    if {name: str(each) for name, each in kube_programs.installed_versions().items()} != wanted:
        held = kube_programs.holds() if packages.manager() else packages.usual_holds()
        kube_programs.install(options.host, options.version, held)
    if not systemd.installed(KUBELET):
        unit = _UNIT.format(program=kube_programs.installed()[KUBELET])
        files.place(Write(f"/etc/systemd/system/{KUBELET}.service", unit.encode(), 0o644))
        systemd.control("daemon-reload")
    systemd.control("enable", KUBELET)


def run(options: Options, given: Bundle, members: Sequence[Member]) -> None:
    """Join. With `given.manifests` that is as a control-plane host, whose etcd member is added to `members`."""
    host, peer, folder = options.host, given.sender, options.host.state.path(FOLDER)
    has_peers_runtime = os.path.exists(peer.runtime.partition("://")[2])
    address = options.address or processes.address_towards(peer.address)
    own = NodeIdentity(options.node, address, peer.port, peer.runtime if has_peers_runtime else "")
    program = kube_programs.installed()[kube_programs.KUBEADM]
    try:
        discovery = new_kubeconfig(options.server, options.ca_data.encode(), "bootstrap", given.token)
        host.state.put(Write(f"{folder}/discovery", discovery.render()))
        configuration = _configuration(options, given, own, folder)
        if given.manifests:
            _write_patches(options, given, Kubeadm(host, program, own), members, f"{folder}/patches")
            configuration.update(controlPlane={"localAPIEndpoint": own.local_endpoint})
            configuration.update(patches={"directory": f"{folder}/patches"})
        host.state.put(Write(f"{folder}/config", documents.dump(configuration).encode()))
        ignored = (f"--ignore-preflight-errors={each}" for each in options.ignore_preflight_errors)
        words = ["join", f"--config={folder}/config", *ignored]
        kubeadm.run(program, words, timeout=_PULLS_WITHIN + 3 * options.seconds("timeout"))
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def start_kube_vip(options: Options, given: Bundle) -> None:
    """It comes last, so that it cannot draw the VIP to a host whose API server does not work."""
    if KUBE_VIP in given.manifests:
        addresses = given.sender.address, NodeIdentity.of(options.host).address
        text = likeness.kube_vip_for(given.manifests[KUBE_VIP], addresses)
        files.place(Write(f"{options.host.manifest_dir}/{KUBE_VIP}.yaml", text.encode()))


def _configuration(options: Options, given: Bundle, own: NodeIdentity, folder: str) -> Json:
    """Discovery is by a file, since that needs no anonymous access."""
    is_latest, patience = given.api_version == VERSIONS[-1], f"{options.seconds('timeout'):.0f}s"
    flags = {"node-ip": options.address} if options.address else {}
    listed = [{"name": name, "value": value} for name, value in flags.items()]
    waits = ("controlPlaneComponentHealthCheck", "kubeletHealthCheck", "etcdAPICall", "tlsBootstrap", "discovery")
    return {
        "apiVersion": given.api_version,
        "kind": "JoinConfiguration",
        "discovery": {"file": {"kubeConfigPath": f"{folder}/discovery"}, "tlsBootstrapToken": given.token},
        "nodeRegistration": {**own.registration, "kubeletExtraArgs": listed if is_latest else flags},
        **({"timeouts": dict.fromkeys(waits, patience)} if is_latest else {}),
    }


def _write_patches(options: Options, given: Bundle, own: Kubeadm, members: Sequence[Member], folder: str) -> None:
    """Write the cluster's patches, and after them ours, which carry over the peer's hand edits and etcd's version."""
    host, identity = options.host, own.node or given.sender
    host.state.make(folder)
    for path in filter(os.path.isfile, host.listing(f"{host.dir}/patches")):
        shutil.copy(path, folder)
    sides = Kubeadm(host, own.program, given.sender), own
    pods = [each.manifests(given.configuration, options.version) for each in sides]
    if ETCD in given.manifests and kubeadm.local_etcd(given.configuration) is not None:
        tag = tag_of(Manifest(given.manifests[ETCD]).container["image"])
        for found, side in zip(pods, sides):
            found.update(side.manifests(given.configuration, options.version, tag))
    for name in pods[1].keys() & given.manifests.keys():
        flags = _to_join(identity, members) if name == ETCD else {}
        addresses, rendered = (given.sender.address, identity.address), (pods[0][name], pods[1][name])
        patch = likeness.patch_for(given.manifests[name], rendered, addresses, flags)
        # kubeadm applies patches in the order of their names.
        host.state.put(Write(f"{folder}/{name}~day2+json.json", json.dumps(patch).encode()))


def _to_join(own: NodeIdentity, members: Sequence[Member]) -> Wanted:
    pairs = [*((each.name, url) for each in members for url in each.peer_urls)]
    pairs.append((own.name, str(Endpoint("https", own.address, 2380))))
    return {"initial-cluster": [",".join(map("=".join, pairs))], "initial-cluster-state": ["existing"]}
