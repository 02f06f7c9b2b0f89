"""Stage the certificates that are due."""

from __future__ import annotations

from typing import Mapping

from ...module_utils.config.components import APISERVER, ETCD
from ...module_utils.records import Json
from ..driver.run import Run
from ..driver.steps import Call, Reports
from ..rollout import records
from ..rollout.pending import STAGED, PendingByHost
from ..settings.certificates import EtcdRenewal, Renewal, Signing
from ..settings.discovery import Discovery
from . import signing


def stage(
    run: Run, pending: PendingByHost, overrides: Json | None = None, is_preview: bool = False, revives: bool = False
) -> Reports:
    """Stage on each host, with the signatures that it needs from others. Return what cert_renew has said of each.

    `overrides` replace options of cert_renew. With `revives`, a worker may get a certificate that has expired.
    """
    renewals: Mapping[str, Renewal] = run.settings(Renewal) or run.settings(EtcdRenewal)
    signers, discovery = run.settings(Signing), run.settings(Discovery)
    options = {
        host: {**each.options(), **(overrides or {}), "stage": True, "stage_id": run.id}
        for host, each in renewals.items()
    }
    calls, recorders = {}, records.recorders(run)
    for host, own in options.items():
        sans = {APISERVER: own["sans"]["apiserver"], ETCD: own["sans"]["etcd"]}
        pending[host].sans.update({name: each for name, each in sans.items() if each})
        # With these, the same call finds out whether the discovery file and kubeadm-config are in order.
        copy = discovery[host].path if host in discovery and discovery[host].is_plain_copy else ""
        compares = host in recorders and not run.check_mode and not is_preview
        about = {"discovery_copy": copy, "compare_records": records.settings_of(pending[host]) if compares else None}
        first = {**own, "signed": signers[host].answers, "controller": about}
        calls[host] = Call("cert_renew", first, preview=is_preview, shape=STAGED)
    answers = run.call("Stage the certificates that are due", calls)
    for host, answer in answers.items():
        pending[host].note_staged(answer)
        if host in recorders and answer.get("records", {}).get("in_order"):
            pending[host].compared = calls[host].options["controller"]["compare_records"], answer["records"]

    requests = {host: answer["csrs"] for host, answer in answers.items() if answer.get("csrs")}
    only_asks = run.check_mode or is_preview
    signed = signing.sign(run, requests, options, only_asks, revives)
    if only_asks:
        for host, names in signed.items():
            paths = [each["path"] for each in requests[host] if each["name"] in names]
            pending[host].note_staged(
                {"staged": list(names), "paths": paths, "reasons": answers[host].get("reasons", {})}
            )
        return answers
    calls = {host: Call("cert_renew", {**options[host], "signed": each}, shape=STAGED) for host, each in signed.items()}
    for host, answer in run.call("Check and stage the signed certificates", calls).items():
        pending[host].note_staged(answer)
    return answers


def wants_sans(run: Run) -> bool:
    """Whether the inventory names any SAN, which kubeadm-config must then have."""
    return any(any(each.sans.values()) for each in run.settings(Renewal).values())
