"""Check, before a restart, that a component would come back with the files as they will be."""

from __future__ import annotations

import logging
from functools import partial
from typing import Callable, Collection, Iterable, Iterator, Optional, Sequence

from ..clients import http
from ..cluster.access import Access
from ..config import documents
from ..config.args import items
from ..config.components import APISERVER, ETCD, ETCDS, KUBELET, LEASE_HOLDERS
from ..config.durations import utc_now
from ..config.flag_changes import differences
from ..config.flag_rules import how_to_override, refusal_reasons
from ..config.listeners import urls
from ..config.urls import Endpoint, endpoint
from ..errors import Day2Error, FormatError
from ..node import staleness, systemd
from ..node.authorities import signer_errors, trusted_in
from ..node.certificate_location import KUBELET_SERVING
from ..node.certificate_status import CertificateStatus, Inspector
from ..node.component import Component
from ..node.host import Host
from ..node.logs import likely_cause
from ..node.tolerated import tolerates
from ..node.units import kubelet_process
from ..pki.certificates import bundle
from ..pki.pem import go_can_read
from ..pki.status import DUE, EXPIRED, OK
from ..pki.trust import broken
from . import health

log = logging.getLogger(__name__)

# The signature of `Feature.against_restart`.
RestartCheck = Callable[[Access, Host, str, Collection[str]], Optional[str]]


def require_fit(
    access: Access,
    view: Host,
    names: Collection[str],
    *,
    live_peers: bool = True,
    waived: Collection[str] = (),
    awaited: Collection[str] = (),
    extra_checks: Sequence[RestartCheck] = (),
) -> None:
    """Raise unless each named component could start with the files in `view`.

    With `live_peers` the running cluster is asked too. `waived` has the flags whose refusals are overridden. Those
    `awaited` are being restarted already. A caller that restarts an API server must pass the features' `extra_checks`.
    """
    statuses = Inspector(view, utc_now()).all()
    require_trust(view, access.on_disk, statuses, waived)
    for name in names:
        if name not in view.components:
            continue
        component, own = view.components[name], [each for each in statuses if name in each.location.used_by]
        is_tolerated = partial(tolerates, access.host, view, name)
        own = [each for each in own if each.location.families or not all(map(is_tolerated, each.paths))]
        problem = next(_on_disk(view, component, own, is_tolerated), None)
        if not problem and live_peers:
            problem = next(_against_peers(access, view, component, own), None) or _lacks_support(
                access, component, [*names, *awaited]
            )
        for check in extra_checks:
            problem = problem or check(access, view, name, waived)
        if problem:
            raise Day2Error(f"Not restarting {name} on {view.name}: {problem}")
        log.debug("%s could start with its new files (peers asked: %s)", name, live_peers)


def require_trust(
    view: Host, before: Iterable[CertificateStatus], after: Iterable[CertificateStatus], waived: Collection[str] = ()
) -> None:
    """Raise if a certificate that is trusted `before` the writes would no longer be trusted `after` them."""
    for link in broken(*([link for each in statuses for link in each.links] for statuses in (before, after))):
        edge = link.edge
        if edge.flag not in waived:
            raise Day2Error(
                f"Not changing {view.name}: {edge.verifier} would not accept {link.presenter}, since {edge.bundle}"
                f" lacks its CA ({link.chain[0].issuer}). Add that CA, or first give it a certificate from one that is"
                " there" + (f". {how_to_override(edge.flag)}" if edge.flag else "")
            )


def kubelet_would_start(host: Host) -> bool:
    """Say whether the kubelet would survive a restart. It may run on credentials with which it could not start."""
    own = [each for each in Inspector(host, utc_now()).all() if KUBELET in each.location.used_by]
    problems = _on_disk(host, host.kubelet, own, partial(tolerates, host, host, KUBELET)) if host.kubelet else ()
    return not host.kubelet or not (any(each.repoint for each in own) or any(problems))


def kubelet_restarts_as_it_is(host: Host) -> bool:
    """Say whether a restart would give the same kubelet again: no other program, flag or file."""
    kubelet = host.kubelet
    process = kubelet.process() if kubelet else None
    if not kubelet or not process or process.is_outdated or not systemd.installed(KUBELET):
        return False
    is_same = kubelet.flags_at_next_start == kubelet.flags and not staleness.reason(host, kubelet)
    return is_same and kubelet_would_start(host)


def _on_disk(
    view: Host, component: Component, statuses: list[CertificateStatus], is_tolerated: Callable[[str], bool]
) -> Iterator[str]:
    """Yield each problem in the component's files that would keep it from starting."""
    if component.problem and not (component.is_pod and is_tolerated(component.source)):
        yield component.problem
    for status in statuses:
        state, reason, _ = status.verdict
        # A component starts with these even if nobody takes them.
        is_spare = status.location.name == KUBELET_SERVING or not status.location.families
        if state not in (OK, DUE) and not (is_spare and status.is_whole):
            remedy = "Run day2.kubeadm.renew for it too" if state == EXPIRED else "Restore the right file"
            yield f"{status.location.name} is {state.replace('_', ' ')}: {reason}. {remedy}"
        own = "" if status.config or status.location.inline else status.location.path
        for path in (status.cert_path, status.key_path, own):
            if path and not go_can_read(view.read(path) or b""):
                yield f"it would not find the data in {path}. Save that as plain PEM: no byte order mark, no indenting"
    for path in component.loads():
        if not view.exists(path) and not is_tolerated(path):
            yield f"{path}, which its flags name, does not exist. Restore it, or set its flag to null"
        try:
            if path.endswith((".yaml", ".yml", ".json")):
                documents.load_all(view.read(path) or b"", last_wins=component.name == KUBELET)
        except FormatError as error:
            if not is_tolerated(path):
                yield f"{path} cannot be read: {error}. Repair it"
    yield from signer_errors(view, component)
    process = component.process()
    if process and component.name in ETCDS:
        running = component.running_flags(process)
        changes = {
            name: value
            for name, value in differences(running, component.flags).items()
            if f"--{name}" in component.drift(process)
        }
        yield from (
            f"{component.source} has changed: {each}"
            for each in refusal_reasons(component.name, running, component.flags, changes, list(changes))
        )


def _against_peers(
    access: Access, view: Host, component: Component, statuses: list[CertificateStatus]
) -> Iterator[str]:
    """Yield each reason why the running peers would refuse the component's certificates.

    The CA on disk proves nothing: the peers trust what they loaded when they started.
    """
    for status in statuses:
        targets, needed = _counterparts(access, component, status)
        if not targets or not status.identity:
            continue
        context = http.tls(_servers_cas(view, component, status), status.identity)
        answers = http.in_parallel(partial(http.refusal, context), targets)
        refusals = [answer for answer in answers if answer]
        if refusals and answers.count(None) < needed:
            yield (
                f"the running cluster does not accept {status.location.path} with {status.location.ca_path}"
                f" ({'; '.join(refusals)}). Put back the files that it trusts, or replace the CA in stages with"
                " day2.kubeadm.rotate_ca"
            )
        own = (
            [url.host for url in urls(component.flags, "initial-advertise-peer-urls")]
            if component.path("peer-cert-file") == status.location.path
            else []
        )
        if status.leaf and own and not any(map(status.leaf.covers, own)):
            yield f"{status.location.path} lacks the SAN {own[0]}, by which its peers know it. Add it to day2_etcd_sans"


def _counterparts(access: Access, component: Component, status: CertificateStatus) -> tuple[list[Endpoint], int]:
    """Return the servers to which the component shows this certificate, and how many of them must accept it."""
    if status.config:
        return [endpoint(status.config.server)], 1
    if component.name == APISERVER and status.location.path == component.path("etcd-certfile"):
        return [endpoint(url) for url in items(component.flags, "etcd-servers")], 1
    if component.name not in ETCDS or status.location.path != component.path("peer-cert-file"):
        return [], 0
    peers = [each.partition("=")[2] for each in items(component.flags, "initial-cluster")]
    etcd = access.etcd(component.name)
    try:
        peers = [url for member in etcd.members() for url in member.peer_urls[:1]] if etcd else peers
    except Day2Error as error:
        log.debug("using --initial-cluster, since the members cannot be listed: %s", error)
    own = items(component.flags, "initial-advertise-peer-urls")
    return [endpoint(url) for url in peers if url not in own], len(peers) // 2


def _servers_cas(view: Host, component: Component, status: CertificateStatus) -> bytes:
    """Return the CAs against which the component will check the other side."""
    flag = "etcd-cafile" if component.name == APISERVER else "peer-trusted-ca-file"
    return bundle(trusted_in(view, status.location.path if status.config else component.path(flag)))


def _lacks_support(access: Access, component: Component, restarting: Collection[str]) -> str | None:
    """Say what the component needs in order to start that neither works nor is restarted too, or return None."""
    components = access.host.components
    if component.is_pod and KUBELET not in restarting and not kubelet_process():
        return (
            "the kubelet is not running, so nothing would start it again. Start the kubelet, or run"
            " day2.kubeadm.recover"
        )
    if component.name == ETCD and "NOSPACE" in (health.failing_probe(components[ETCD]) or ""):
        return (
            "its probes fail while the NOSPACE alarm is set, so the kubelet would keep killing it. Run"
            " day2.kubeadm.defrag first"
        )
    if component.name == APISERVER and ETCD not in restarting:
        etcd = access.etcd()
        targets = [endpoint(url) for url in items(component.flags, "etcd-servers")]
        errors = http.in_parallel(etcd.health_error_at, targets) if etcd else []
        if errors and all(errors):
            said = likely_cause(components[ETCD].log()) if ETCD in components else ""
            return (
                f"its etcd is unhealthy ({errors[0]}), so it would not come back.{said} Repair etcd first;"
                " day2.kubeadm.check says how"
            )
    if component.name in LEASE_HOLDERS and APISERVER in components and not {APISERVER, ETCD} & set(restarting):
        error = health.error_of(access, components[APISERVER])
        if error:
            return (
                f"this host's API server is unhealthy ({error}), so it would not come back. Repair that, then run again"
            )
    return None
