"""On a blank host: get ready, and join the cluster."""

from __future__ import annotations

import logging
import os
import stat
from dataclasses import replace
from typing import Sequence

from ... import clock, progress
from ...clients import http
from ...cluster.access import Access
from ...config.releases import release
from ...config.urls import endpoint
from ...engine import wait_until_healthy
from ...engine.locking import exclusively, on_this_host
from ...errors import Day2Error, describe
from ...node import files, history, keyring, kube_programs, marker, processes
from ...node.files import Write
from ...node.host import Host
from ...node.kubeadm import local_etcd
from ...pki.certificates import Certificate
from ...records import Json
from . import kubeadm_join
from .bundle import Bundle
from .note import BEGUN, FILE, JOINED, Note
from .options import JOIN, Options
from .roster import addition_refusal_reason

log = logging.getLogger(__name__)

# A balancer or a VIP may still be getting over the loss of a host.
_ENDPOINT_ANSWERS_WITHIN = 10
_USUAL_RUNTIMES = ("/var/run/containerd/containerd.sock", "/var/run/crio/crio.sock", "/var/run/cri-dockerd.sock")


def prepare(options: Options) -> Json:
    """Fetch the programs, check what a join needs, and return the key that its bundle is to be sealed for."""
    host, version = options.host, release(options.version)
    _require_runtime(options)
    if options.address and not processes.can_bind(options.address):
        raise Day2Error(f"It does not have the address {options.address}. Correct its variable ip")
    if not clock.until(lambda: not _endpoint_error(options), _ENDPOINT_ANSWERS_WITHIN, 1):
        raise Day2Error(
            f"It cannot use the cluster's endpoint: {_endpoint_error(options)}. Repair that. If it was the address of a"
            " host that is gone, first run day2.kubeadm.endpoint"
        )
    if options.check_mode:
        with kube_programs.previewed(host, version, options.upload_dir):
            return {"changed": True, "public_key": ""}
    with on_this_host(options):
        kube_programs.provide(kube_programs.folder_of(host, version), version, options.upload_dir)
    return {"changed": True, "public_key": keyring.public_key(host.state)}


def join(options: Options) -> Json:
    """Install what the host was given, have kubeadm join it, and prove it. After a failure, `leave` takes it back."""
    try:
        return _join(options)
    except (Day2Error, OSError) as error:
        is_untouched = Note.load(options.host.state).attempt != options.attempt
        raise Day2Error(describe(error), is_untouched=is_untouched) from None


def _join(options: Options) -> Json:
    host = options.host
    given = Bundle.opened(host.state, options.sealed)
    etcd = given.etcd()
    with exclusively(options, options.access, etcd) if etcd else on_this_host(options):
        host.observe()
        if host.components or Note.load(host.state).phase:
            raise Day2Error("Another run has begun to join it meanwhile")
        members = etcd.survey_of_one_cluster() if etcd and local_etcd(given.configuration) is not None else []
        refusal = addition_refusal_reason(members)
        if refusal:
            raise Day2Error(refusal)
        writes = _lacking(host, given.writes)
        note = Note(JOIN, options.node, BEGUN, [each.path for each in writes], attempt=options.attempt)
        note.save(host.state)
        marker.place(host.state, JOIN)
        kubeadm_join.install_programs(options)
        files.place_all(writes)
        for name, document in given.notes.items():
            host.state.save(document, *name.split("/"))
        kubeadm_join.run(options, given, members)
        host.observe()
        wait_until_healthy.require(Access(host), list(host.components), options.seconds("timeout"), node_lease=True)
        kubeadm_join.start_kube_vip(options, given)
        history.note_irreversible(host.state, options.run, JOIN)
        replace(note, phase=JOINED, paths=()).save(host.state)
        marker.lift(host.state)
    return {"changed": True, "msg": f"joined as {'a control-plane host' if given.manifests else 'a worker'}"}


def close(options: Options) -> Json:
    """Note that nothing is left to do for this host's join."""
    with on_this_host(options):
        marker.lift(options.host.state)
        options.host.state.save(None, FILE)
    return {"changed": True}


def _lacking(host: Host, writes: Sequence[Write]) -> list[Write]:
    """A public file that the host has brought, such as its trust store, stays. The cluster's own must not differ."""
    for each in writes:
        is_clusters = each.path.startswith(f"{host.dir}/") or not each.mode & stat.S_IROTH
        if is_clusters and files.read(each.path) not in (None, each.content):
            raise Day2Error(f"It has a {each.path} that differs from its peers'. Move that away")
    return [each for each in writes if not files.exists(each.path)]


def _require_runtime(options: Options) -> None:
    """kubeadm takes the peers' runtime, or else looks for the usual ones."""
    sockets = list(dict.fromkeys(filter(None, (options.runtime.partition("://")[2], *_USUAL_RUNTIMES))))
    if not any(map(os.path.exists, sockets)):
        raise Day2Error(f"It has no container runtime at {', '.join(sockets)}. Install and start one")


def _endpoint_error(options: Options) -> str | None:
    server = endpoint(options.server)
    progress.waiting_for(f"{server} to answer")
    try:
        served = Certificate(http.served(server, http.tls(options.ca_data.encode())))
    except http.Unreachable as error:
        return str(error)
    return None if served.covers(server.host) else f"the certificate at {server} lacks that name"
