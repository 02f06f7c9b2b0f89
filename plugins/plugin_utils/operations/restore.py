"""Put the whole cluster back to an archive."""

from __future__ import annotations

import functools
from dataclasses import asdict, dataclass

from ...module_utils.config.components import APISERVER
from ...module_utils.config.encryption import FLAG
from ...module_utils.errors import Day2Error
from ...module_utils.records import Json
from ..driver.operation import Operation, Tolerate
from ..driver.run import Run
from ..driver.steps import Call, Calls, Link, has_failed
from ..phases import archive_copy, endpoint
from ..phases.encryption import reach_goal
from ..report.words import some
from ..restore.decision import Decision, Request, decide
from ..restore.inspection_text import difference_lines, reading_lines
from ..restore.way_back import keep_way_back
from ..rollout import kubelets, records
from ..settings.archives import Archive, WayBack
from ..settings.base import Settings, variable
from ..settings.encryption import EncryptionAfterRestore
from ..settings.rollout import Restart, Rollout
from ..settings.variables import Variables

_STAGES = (
    "each etcd member rehearses the restore into a side folder, while the cluster runs",
    "everything stops, the data is swapped, and etcd and the control plane start again",
    "the other kubelets restart, today's settings are recorded, and the data gets today's encryption key",
)
_SWAP = {
    "mark": "Keep other runs away",
    "stop": "Stop the control plane",
    "swap": "Stop etcd, and swap its data",
    "start_etcd": "Start etcd",
    "start_the_rest": "Wait for etcd, and start the control plane",
    "wait_until_healthy": "Wait for the control plane",
}
_SWAP_HALF_DONE = (
    "The restore is half done, and what it has stopped stays down. The old data is kept. Repair the cause, then run the"
    " same command again to finish."
)
_SERVED = "The archive's data is in place and served. Repair the cause, then run the same command again to finish."
_KEYS_HALF_DONE = (
    "The archive is restored, and the cluster serves it. But recording today's flags, or bringing the data under"
    " today's encryption key, has failed. Every key that the data needs stays in the file. Repair the cause, then run"
    " day2.kubeadm.encryption with day2_encryption=enabled, or disabled if encryption is to be off. Run no Kubespray"
    " and no `kubeadm upgrade` before that."
)


def _old_tokens(variables: Variables, name: str) -> str:
    return variables.choice(name, ("keep", "void")) if variables.text(name) else ""


@dataclass(frozen=True)
class Restore(Settings):
    confirm: bool = variable("day2_restore_confirm", Variables.flag)
    force: bool = variable("day2_force_restore", Variables.flag)
    leave_out: list[str] = variable("day2_restore_leave_out", Variables.names)
    old_tokens: str = variable("day2_restore_old_tokens", _old_tokens)


def steps(run: Run) -> None:
    settings, trusted = run.first(Restore), run.active(run.inventory.etcd_and_control_plane)
    reports = run.call("Read where each host stands", {host: _call(run, host, "observe") for host in trusted})
    archive = run.first(Archive)
    request = Request(archive.path, archive.identity, **settings.options("confirm", "force", "leave_out"))
    decision = run.once(decide, request, reports)
    stages = [f"Stage {number} of {len(_STAGES)}: {title}." for number, title in enumerate(_STAGES, 1)]
    run.show_plan([*decision.lines, *(stages if decision.swaps else [])])
    if run.check_mode:
        _rehearse(run, decision, trusted)
        _end_drill(run, decision, _inspect(run, decision))
        return
    if decision.discards_data:
        run.say(*difference_lines(_inspect(run, decision)))
    if decision.acts:
        _rehearse(run, decision, trusted)
    way_back = keep_way_back(run, decision.copy.host) if decision.discards_data and decision.copy else []
    try:
        if decision.acts:
            _swap(run, decision, trusted)
        _bring_up_to_date(run, decision)
    except Day2Error:
        run.outcome.next_step = " ".join([run.outcome.next_step, *way_back])
        raise
    if decision.swaps:
        run.outcome.conclusion = [f"The cluster serves the data of {archive.path}.", *way_back]


def _begin_stage(run: Run, decision: Decision, number: int) -> None:
    if decision.swaps and not run.check_mode:
        run.begin_stage(number, len(_STAGES), f"{_STAGES[number - 1]}.")


def _rehearse(run: Run, decision: Decision, hosts: list[str]) -> None:
    _begin_stage(run, decision, 1)
    work = {
        host: functools.partial(
            _send_and_rehearse,
            _call(run, host, "rehearse", decision, is_urgent=decision.is_urgent),
            decision.snapshots[host],
        )
        for host in hosts
    }
    # A rehearsal loads a member's disk, so only one member at a time does that while the cluster serves.
    reports = run.attempt("Rehearse the restore into a side folder", work, throttle=int(decision.may_serve))
    refused = [host for host, report in reports.items() if has_failed(report)]
    if refused and not run.check_mode:
        calls = {
            host: _call(run, host, "discard", decision, refused_by=refused) for host in hosts if host not in refused
        }
        run.attempt("Delete what the other hosts have rehearsed", calls)
    run.require(reports)


def _send_and_rehearse(rehearse: Call, snapshots: list[str], link: Link) -> Json:
    """Check the host's room, bring it the sealed snapshots, and have it restore those into a side folder."""
    if not snapshots:
        return link.call(rehearse)
    options = {**rehearse.options, "folder": link.remote_folder()}
    room = link.call(Call(rehearse.module, {**options, "step": "make_room"}))
    if has_failed(room):
        return room
    archive_copy.send(link, snapshots)
    return link.call(Call(rehearse.module, options, prints=True))


def _inspect(run: Run, decision: Decision) -> Json:
    """Have one host open the archive. Return its report, in which `unopened` says why it could not."""
    if not decision.copy:
        return {"unopened": "the inventory has no control-plane host"}
    error = archive_copy.borrow_programs(run, decision.copy)
    if error:
        return {"unopened": error}
    call = Call("restore", {"step": "inspect", "compares": decision.serves})
    (report,) = run.attempt("Open the archive in a sandbox", {decision.copy.host: decision.copy.work(call)}).values()
    return {"unopened": str(report["msg"]).rstrip(". ")} if has_failed(report) else report


def _end_drill(run: Run, decision: Decision, inspected: Json) -> None:
    lines = [*(difference_lines(inspected) if decision.serves else ()), *reading_lines(inspected)]
    unreadable = inspected.get("unreadable", {})
    if inspected.get("is_rejected"):
        raise Day2Error(f"The drill has failed: {inspected['unopened']}. Use another archive.")
    if unreadable and FLAG not in run.first(Restart).allow_unsafe_flags:
        run.say(*lines)
        raise Day2Error(
            f"The drill has failed: an API server cannot read the archive's {some(list(unreadable))}. Use another"
            f" archive. To do without those objects, list {FLAG} in day2_allow_unsafe_flags."
        )
    run.outcome.conclusion = lines


def _swap(run: Run, decision: Decision, hosts: list[str]) -> None:
    """Every host ends each step before any begins the next, and each step can be repeated."""
    _begin_stage(run, decision, 2)
    run.outcome.next_step = _SWAP_HALF_DONE if decision.swaps else _SERVED
    for step, title in _SWAP.items():
        run.call(title, {host: _call(run, host, step, decision) for host in hosts})
    run.outcome.next_step = _SERVED
    if decision.cas:
        calls = Calls([Call("ca_rotation", {"step": "publish", **each}) for each in decision.cas])
        title = "Give the cluster the CAs that have been replaced since the backup"
        run.call(title, dict.fromkeys(run.inventory.control_plane[:1], calls))
    run.call("Run the smoke tests", {host: _call(run, host, "smoke_test", decision) for host in hosts})


def _bring_up_to_date(run: Run, decision: Decision) -> None:
    _begin_stage(run, decision, 3)
    run.outcome.next_step = _SERVED
    calls = {host: _call(run, host, "refresh", decision) for host in run.hosts}
    batch = run.first(Rollout).worker_batch
    run.call("Have the other nodes report anew", calls, throttle=batch)
    # A restore rewinds every field of kubelet-config, and not only ours.
    kubelets.record(run, all_fields=True)
    run.outcome.next_step = _KEYS_HALF_DONE
    records.record(run, {})
    endpoint.republish(run)
    if run.inventory.control_plane:
        reach_goal(run, run.settings(EncryptionAfterRestore), numbers_stages=False)


def _call(run: Run, host: str, step: str, decision: Decision | None = None, **more: object) -> Call:
    options = {**run.settings(Restart)[host].options("timeout", "allow_unsafe_flags", "api_servers"), **more}
    if decision:
        options.update(plan=asdict(decision.plan) if decision.plan else {}, sealed=decision.sealed.get(host))
        options["old_tokens"] = run.settings(Restore)[host].old_tokens
    return Call("restore", {**options, "step": step}, prints=True)


OPERATION = Operation(
    steps,
    (Archive, Restore, WayBack, Restart, Rollout, EncryptionAfterRestore),
    # This is for the rolls that end it. The swap itself stops and starts the whole control plane.
    restarts=[APISERVER],
    needs_lockstep=True,
    tolerates=Tolerate.WORKERS,
)
