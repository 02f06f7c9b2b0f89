"""The steps of a restore. Every host ends one before any begins the next, and each can be repeated."""

from __future__ import annotations

import base64
import json
import logging
import shutil
from functools import partial
from typing import Callable, Sequence

from ... import clock, progress
from ...checks import health
from ...checks.proof import Proof, prove
from ...checks.smoke_requests import ExtraSmokeTests
from ...checks.smoke_tests import require_all
from ...checks.verify import require_fit
from ...clients import lock
from ...clients.etcd import Etcd
from ...cluster import contents
from ...cluster.access import Access
from ...cluster.halt import halt, resume
from ...config.components import APISERVER, ETCD, KUBELET
from ...config.durations import iso, utc_now
from ...config.encryption import FLAG
from ...engine import staging
from ...engine.change import Change, writes_of
from ...errors import Day2Error, describe
from ...node import files, history, keyring, marker, staleness, systemd
from ...node.data_folder import DataFolder
from ...node.journal import Journal, finish_writing
from ...node.state_shapes import RESTORE_PLAN
from ...records import Json
from . import inspection, keys, observe, rehearsal
from .needed_keys import require_readable
from .options import DONE, MARKED, PROGRESS, REHEARSED, STARTED, SWAPPED, SWAPPING, Options, has_reached

log = logging.getLogger(__name__)

PLAYBOOK = "restore"
# The restore after which this host's kubelet was last restarted.
_REFRESHED = "refreshed.json"
# The steps that stop nothing, and come before `mark`.
_PREPARATIONS = ("make_room", "rehearse", "discard")


def run(options: Options, extra_tests: Sequence[ExtraSmokeTests]) -> Json:
    host, step = options.host, options.step
    if step in _UNLOCKED_STEPS:
        return _UNLOCKED_STEPS[step](options)
    try:
        with host.state.locked(4 * options.seconds("timeout")):
            reached = host.state.load(PROGRESS)
            if reached.get(RESTORE_PLAN, {}).get("id") != options.restore_plan.id:
                reached = {}
                if options.restore_plan.only_checks:
                    return {"changed": False}
                if step not in _PREPARATIONS:
                    raise Day2Error("another restore has taken this host over")
            act, skipped_from = _locked_steps(extra_tests)[step]
            log.debug("step %s of restore %s; phase reached: %s", step, options.restore_plan.id, reached.get("phase"))
            return {"changed": False} if has_reached(reached, skipped_from) else {"changed": True, **act(options)}
    except (Day2Error, OSError) as error:
        cause = describe(error).rstrip(". ")
        raise Day2Error(f"The step {step} failed on {host.name}: {cause}. {_state_after(step)}.") from None


def make_room(options: Options) -> Json:
    """Check the disks before the snapshots are sent."""
    _require_no_open_restore(options)
    return {"changed": False, "warnings": rehearsal.make_room(options, with_upload=True)}


def rehearse(options: Options) -> Json:
    """Check that this host can serve the archive, and build each member's new data. Nothing is stopped yet."""
    host, restore_plan = options.host, options.restore_plan
    secrets, changes = _unseal(options)
    view = host.as_it_will_be(writes_of(changes))
    require_readable(view, secrets["missing_keys"], options.allow_unsafe_flags)
    require_fit(options.access, view, view.components, live_peers=False)
    folders, is_kept = [DataFolder(host.components[name]) for name in options.members], False
    is_ours = host.state.load(PROGRESS).get(RESTORE_PLAN, {}).get("id") == restore_plan.id
    _require_no_open_restore(options)
    rehearsal.make_room(options, with_upload=False)
    try:
        for member in (folder.member for folder in folders):
            key = base64.b64decode(secrets["snapshots"][member.name])
            rehearsal.rehearse(member, restore_plan, f"{options.folder}/{member.name}", key)
        if not options.check_mode and not is_ours:
            _record_phase(options, REHEARSED, cluster_id="")
        is_kept = not options.check_mode
    finally:
        if not is_kept:
            for folder in folders:
                folder.drop_sides()
    message = f"the archive restores into {', '.join(options.members)}." if folders else ""
    return {"warnings": [each.reason for each in changes], "msg": message}


def discard(options: Options) -> Json:
    """Delete this host's rehearsed data, if another host's rehearsal has failed. The data holds Secrets."""
    if options.refused_by:
        for name in options.members:
            side = DataFolder(options.host.components[name]).side(options.restore_plan.id)
            if files.exists(side):
                shutil.rmtree(side)
    return {"changed": bool(options.refused_by)}


def mark(options: Options) -> Json:
    """Place the marker that keeps other runs off this host. The host's lock is held, so no turn is under way."""
    marker.place(options.host.state, PLAYBOOK)
    return _record_phase(options, MARKED)


def stop(options: Options) -> Json:
    halt(options.host, options.control_plane, options.seconds("timeout"))
    return {}


def swap(options: Options) -> Json:
    """Stop etcd, install the keys that the archive needs, and put the rehearsed data in place of the old data."""
    host, name = options.host, options.restore_plan.id
    folders = [DataFolder(host.components[each]) for each in options.members]
    if not has_reached(host.state.load(PROGRESS), SWAPPING):
        gone = [each.side(name) for each in folders if not files.exists(f"{each.side(name)}/member")]
        if gone:
            raise Day2Error(f"{gone[0]} has gone since the rehearsal")
        _record_phase(options, SWAPPING)
    halt(host, options.members, options.seconds("timeout"))
    # No API server may start before it has the keys, so a turn that was cut short is ended here too.
    finish_writing(Journal.unfinished(host.state))
    journal = Journal(host.state, options.run)
    journal.index["topics"] = [PLAYBOOK]
    journal.apply(writes_of(_unseal(options)[1]))
    for each in Journal.unfinished(host.state):
        each.close(DONE)
    staging.sweep(host.state)
    for folder in folders:
        folder.swap_in(name)
    kept = ", ".join(each.kept(name) for each in folders if files.exists(each.kept(name)))
    _record_phase(options, SWAPPED, swapped_at=iso(utc_now()))
    return {"msg": kept and f"the old data is in {kept}. Delete that once you are sure."}


def start_etcd(options: Options) -> Json:
    """Start this host's etcd members without waiting, since a member serves nothing until a majority runs."""
    resume(options.host, options.members)
    return {}


def start_the_rest(options: Options) -> Json:
    """Wait for etcd, and then start the control plane."""
    host, access, timeout = options.host, options.access, options.seconds("timeout")
    prove([Proof(access, name) for name in options.members], timeout)
    etcd = access.etcd()
    if etcd and options.control_plane:
        clock.until(lambda: _any_member_is_healthy(etcd), timeout, 0.5)
    resume(host, options.control_plane)
    return {}


def wait_until_healthy(options: Options) -> Json:
    """Wait for the control plane, free the lock that came back with the snapshot, and remove the marker."""
    host, access = options.host, options.access
    prove([Proof(access, name) for name in options.control_plane], options.seconds("timeout"), may_give_up=False)
    staleness.record(host, host.components.values())
    etcd, cluster_id, warnings = access.etcd(), "", []
    if etcd and ETCD in host.components:
        # The backup held the cluster's lock, so the snapshot contains that lock.
        try:
            status = etcd.call(health.client_endpoint(host.components[ETCD]), "maintenance/status", {})
            cluster_id = str(status["header"]["cluster_id"])
            lock.drop_if_older(
                etcd, options.restore_plan.clusters[ETCD]["revision"] + options.restore_plan.clusters[ETCD]["bump"]
            )
        except Day2Error as error:
            log.debug("the backup's lock cannot be freed: %s", error)
            warnings.append(f"{host.name} cannot free the backup's lock ({error}). It expires within a minute.")
    marker.lift(host.state)
    return {**_record_phase(options, STARTED, cluster_id=cluster_id), "warnings": warnings}


def smoke_test(extra_tests: Sequence[ExtraSmokeTests], options: Options) -> Json:
    host, access = options.host, Access(options.host, hints=options.api_servers)
    passed = (
        require_all(access, options.seconds("timeout"), options.allow_unsafe_flags, extra_tests)
        if options.control_plane
        else []
    )
    contents.remember_uid(host.state, contents.cluster_uid(access))
    outcome = "no data was changed" if options.restore_plan.only_checks else "restored"
    return {
        **_record_phase(options, DONE),
        "msg": f"{outcome}, and {len(passed)} smoke tests have passed." if passed else "",
    }


def refresh(options: Options) -> Json:
    """Restart the kubelet, which registers its node only when it starts.

    The restore has already restarted the kubelets beside an API server.
    """
    host = options.host
    if (
        not host.kubelet
        or APISERVER in host.components
        or host.state.load(_REFRESHED).get("id") == options.restore_plan.id
    ):
        return {"changed": False}
    old = host.kubelet.process()
    systemd.restart(KUBELET)
    prove([Proof(options.access, KUBELET, replaces=old)], options.seconds("timeout"))
    host.state.save({"id": options.restore_plan.id}, _REFRESHED)
    return {"changed": True}


def _any_member_is_healthy(etcd: Etcd) -> bool:
    for endpoint in etcd.endpoints:
        error = etcd.health_error_at(endpoint)
        if not error:
            return True
        progress.waiting_for(f"a member of etcd to be healthy: {error}")
    return False


def _state_after(step: str) -> str:
    """Say what a failure of this step leaves, and how to go on."""
    if step in _PREPARATIONS:
        return "This run has stopped nothing"
    if step == "smoke_test":
        return (
            "The archive's data is in place and served, and the old data is kept. Repair the cause, then run the same"
            " command again: it only finishes the checks"
        )
    return (
        "The old data is kept. Repair the cause, then run the same command again to finish, or with day2_force_restore"
        " to start afresh"
    )


def _require_no_open_restore(options: Options) -> None:
    """Refuse a drill during an unfinished restore, whose rehearsed data the drill would delete."""
    reached = options.host.state.load(PROGRESS)
    if options.check_mode and has_reached(reached, MARKED) and not has_reached(reached, STARTED):
        raise Day2Error(f"{marker.refusal_reason(options.host.state)}")


def _unseal(options: Options) -> tuple[Json, list[Change]]:
    """Decrypt the keys that the controller has sent. Return them, and the changes that this host needs for them."""
    secrets = json.loads(keyring.open_envelope(options.host.state, options.sealed))
    is_overridden = FLAG in options.allow_unsafe_flags
    return secrets, keys.needed(options.host.as_it_will_be(), secrets["keys"], options.old_tokens, is_overridden)


def _record_phase(options: Options, phase: str, **more: object) -> Json:
    """Record the phase that this host has reached.

    The revision is recorded too, so that a later restore can go past it even if the data is lost.
    """
    state, restore_plan = options.host.state, options.restore_plan
    if phase != REHEARSED:
        history.note_irreversible(state, options.run, PLAYBOOK)
    before = state.load(PROGRESS)
    revision = max(
        [before.get("revision", 0), *(each["revision"] + each["bump"] for each in restore_plan.clusters.values())]
    )
    plan = {key: value for key, value in options.plan.items() if key != "only_checks"}
    state.save({**before, RESTORE_PLAN: plan, "phase": phase, "revision": revision, **more}, PROGRESS)
    return {}


_UNLOCKED_STEPS: dict[str, Callable[[Options], Json]] = {
    "observe": observe.observe,
    "lend_programs": inspection.lend_programs,
    "require_room_for_copy": inspection.require_room_for_copy,
    "inspect": inspection.inspect,
    "refresh": refresh,
}


def _locked_steps(extra_tests: Sequence[ExtraSmokeTests]) -> dict[str, tuple[Callable[[Options], Json], str]]:
    """Return the steps that change the host, each with the phase from which it has nothing left to do."""
    return {
        "make_room": (make_room, SWAPPING),
        "rehearse": (rehearse, SWAPPING),
        "discard": (discard, SWAPPING),
        "mark": (mark, MARKED),
        "stop": (stop, SWAPPED),
        "swap": (swap, SWAPPED),
        "start_etcd": (start_etcd, STARTED),
        "start_the_rest": (start_the_rest, STARTED),
        "wait_until_healthy": (wait_until_healthy, STARTED),
        "smoke_test": (partial(smoke_test, extra_tests), DONE),
    }
