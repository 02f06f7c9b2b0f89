"""Keep in step the master copies of etcd's certificates, which Kubespray holds on the first etcd host."""

from __future__ import annotations

from typing import Mapping

from ...module_utils.pki.copies import supersedes
from ...module_utils.records import Json
from ..driver.operation import Tolerate
from ..driver.run import Run
from ..driver.steps import Call, Reports, first_answer


def refresh(run: Run, etcd_files: Mapping[str, Json], tolerate: Tolerate | None) -> None:
    """Give the first etcd host the certificates that it may lack. `etcd_files` is what each host has of them."""
    master = run.inventory.first_etcd
    held = etcd_files.get(master, {}).get("held", {})
    offers: dict[str, Json] = {}
    for host in run.active(etcd_files):
        own = etcd_files[host].get("own", {})
        newer = {name: each.get("pem") for name, each in own.items() if supersedes(each, held.get(name))}
        if newer and master and host != master:
            offers[host] = {
                "owner": host,
                "owner_is_worker": host not in run.inventory.etcd_and_control_plane,
                "certificates": newer,
            }
    answers = _on_master(run, "Give the first etcd host the master copies of new certificates", offers, tolerate)
    seals = {
        host: Call(
            "etcd_copies", {"seal": answer["need_keys"], "public_key": answer["public_key"]}, shape={"sealed": dict}
        )
        for host, answer in answers.items()
        if answer.get("need_keys")
    }
    sealed = run.call("Encrypt the new keys for the first etcd host", seals, tolerate=tolerate)
    _on_master(
        run,
        "Install them there",
        {host: {**offers[host], "sealed": sealed[host]["sealed"]} for host in sealed},
        tolerate,
    )


def _on_master(run: Run, title: str, options: Mapping[str, Json], tolerate: Tolerate | None) -> Reports:
    master = run.inventory.first_etcd
    questions = {host: first_answer([master], Call("etcd_copies", each)) for host, each in options.items()}
    reports = run.require(run.ask(title, questions), tolerate)
    answers = {host: each["answers"].get(master) for host, each in reports.items()}
    text = (
        f"{master} could not be given the master copies of this host's etcd certificates, so Kubespray's next run would"
        f" put the old ones back. Repair {master}, then run day2.kubeadm.renew."
    )
    run.fail({host: text for host, answer in answers.items() if not answer}, tolerate)
    for host, answer in answers.items():
        if answer and answer.get("changed"):
            run.outcome.note_done(host, f"gave {master} the master copies of its etcd certificates")
    return {host: answer for host, answer in answers.items() if answer}
