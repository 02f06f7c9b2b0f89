"""Bring an archive's data to one control-plane host, which opens a copy of it in a sandbox."""

from __future__ import annotations

import base64
import functools
import json
import os
from dataclasses import dataclass, replace

from ...module_utils.config.archive import LENT_ETCD, LENT_ETCDUTL
from ...module_utils.config.components import ETCD
from ...module_utils.errors import Day2Error
from ...module_utils.pki.envelope import seal
from ...module_utils.records import Json
from ..driver.operation import Tolerate
from ..driver.run import Run
from ..driver.steps import Call, Controller, Link, Reports, Work, has_failed
from ..restore import membership, versions
from ..restore.reading import SNAPSHOTS, Opened, open_archive
from ..settings.archives import Archive


@dataclass(frozen=True)
class Parcel:
    """What one host needs to open the archive, apart from the files in the run's folder."""

    host: str
    # The snapshot's key and the archive's encryption file, in an envelope for that host.
    sealed: str
    size: int
    # If that host has no etcd: one that lends its programs.
    lender: str = ""
    # For the plan.
    lines: tuple[str, ...] = ()

    def work(self, call: Call) -> Work:
        """Return the work that uploads the files, and makes this call with the option `source`."""
        return functools.partial(_send_and_call, self, call)


def parcel_for(host: str, opened: Opened, reports: Reports) -> Parcel:
    """`reports` are the hosts' answers to the restore's step `observe`."""
    encryption = opened.files.get(opened.index["keys"].get("encryption", ""), b"")
    content = {"key": opened.keys[ETCD], "encryption": encryption}
    text = json.dumps({name: base64.b64encode(data).decode() for name, data in content.items()})
    members = [name for name, report in reports.items() if ETCD in report["members"]]
    if not members:
        raise Day2Error("no host in this run has etcd, whose program is needed to open it. Use no --limit")
    size = opened.index["etcd"][ETCD]["size"]
    return Parcel(host, seal(text.encode(), reports[host]["public_key"]), size, "" if host in members else members[0])


def open_for_host(run: Run) -> Parcel:
    """Verify the archive, and get it ready for a control-plane host whose API server is ready."""
    calls = dict.fromkeys(run.active(run.inventory.etcd_and_control_plane), Call("restore", {"step": "observe"}))
    answers = run.attempt("Find a host that can open the archive", calls)
    reports = {host: answer for host, answer in answers.items() if not has_failed(answer)}
    if not any(report.get("api_is_ready") for report in reports.values()):
        run.require(answers, Tolerate.NOTHING)
        raise Day2Error("No control-plane host has a ready API server. Nothing was changed. Run day2.kubeadm.check.")
    for host in answers.keys() - reports.keys():
        run.warn(f"{host} takes no part: {answers[host].get('msg')}")
    parcel = run.once(_open, run.first(Archive), reports)
    error = borrow_programs(run, parcel)
    if error:
        raise Day2Error(
            f"The archive cannot be opened, since {error}. Nothing was changed. Repair that, then run again."
        )
    return parcel


def borrow_programs(run: Run, parcel: Parcel) -> str:
    """Fetch etcd's programs if the parcel's host needs them. Return why that has failed, or ""."""
    work = {parcel.lender: _fetch_programs} if parcel.lender else {}
    report = run.attempt("Borrow etcd's programs, for a host that has none", work).get(parcel.lender, {})
    return f"{parcel.lender} cannot lend etcd's programs ({report.get('msg')})" if has_failed(report) else ""


def _open(controller: Controller, archive: Archive, reports: Reports) -> Parcel:
    controller.activity = "Reading the archive"
    host = next(host for host, report in reports.items() if report.get("api_is_ready"))
    try:
        opened = open_archive(archive.path, archive.identity, controller.state.subfolder(SNAPSHOTS))
        membership.require_archives_cluster(opened.index, {host: reports[host]})
        parcel = parcel_for(host, opened, reports)
        versions.require_no_downgrade(opened.index, {name: reports[name] for name in (host, parcel.lender or host)})
    except Day2Error as error:
        raise Day2Error(f"Not using {archive.path}: {error}. Nothing was changed.") from None
    return replace(parcel, lines=(f"The archive is undamaged. It is from {opened.index['created']}.",))


def _fetch_programs(link: Link) -> Json:
    folder = link.remote_folder()
    answer = link.call(Call("restore", {"step": "lend_programs", "folder": folder}))
    if not has_failed(answer):
        for name in (LENT_ETCD, LENT_ETCDUTL):
            link.fetch(f"{folder}/{name}", os.path.join(link.state.subfolder(SNAPSHOTS), name))
    return answer


def _send_and_call(parcel: Parcel, call: Call, link: Link) -> Json:
    source = {"folder": link.remote_folder(), "sealed": parcel.sealed, "size": parcel.size}
    room = link.call(Call("restore", {"step": "require_room_for_copy", "source": source}))
    if has_failed(room):
        return room
    send(link, [ETCD, LENT_ETCD, LENT_ETCDUTL] if parcel.lender else [ETCD])
    return link.call(replace(call, options={**call.options, "source": source}))


def send(link: Link, names: list[str]) -> None:
    """Upload these files of the run's folder, which are encrypted snapshots or programs."""
    try:
        link.send([os.path.join(link.state.subfolder(SNAPSHOTS), name) for name in names])
    except Day2Error:
        raise Day2Error(
            f"The snapshot cannot be copied to {link.host}. Make room in Ansible's folder there, or set"
            " ansible_remote_tmp. This run has stopped nothing."
        ) from None
