"""On a blank host: get ready, and join the cluster."""

from __future__ import annotations

import logging
from dataclasses import replace

from ... import clock, progress
from ...clients import http
from ...cluster.access import Access
from ...config.releases import release
from ...config.urls import endpoint
from ...engine import wait_until_healthy
from ...engine.locking import exclusively, on_this_host
from ...errors import Day2Error
from ...node import files, history, keyring, kube_programs, marker, processes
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


def prepare(options: Options) -> Json:
    """Fetch the programs, check what a join needs, and return the key that its bundle is to be sealed for."""
    host, version = options.host, release(options.version)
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
    host = options.host
    given = Bundle.opened(host.state, options.sealed)
    etcd = given.etcd()
    with exclusively(options, options.access, etcd) if etcd else on_this_host(options):
        host.observe()
        if host.components or Note.load(host.state).phase:
            raise Day2Error("Another run has begun to join it meanwhile", is_untouched=True)
        members = etcd.survey_of_one_cluster() if etcd and local_etcd(given.configuration) is not None else []
        refusal = addition_refusal_reason(members)
        if refusal:
            raise Day2Error(refusal, is_untouched=True)
        # A file that the host has brought, such as its trust store, stays.
        writes = [each for each in given.writes if not files.exists(each.path)]
        note = Note(JOIN, options.node, BEGUN, [each.path for each in writes])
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


def _endpoint_error(options: Options) -> str | None:
    server = endpoint(options.server)
    progress.waiting_for(f"{server} to answer")
    try:
        served = Certificate(http.served(server, http.tls(options.ca_data.encode())))
    except http.Unreachable as error:
        return str(error)
    return None if served.covers(server.host) else f"the certificate at {server} lacks that name"
