"""One host's maintenance: a turn in two halves, with the operator's tasks and a reboot between them."""

from __future__ import annotations

import contextlib
import logging
import os
from dataclasses import replace
from typing import Iterator, Sequence

from ...checks import canary
from ...cluster import absence
from ...config.components import APISERVER
from ...config.durations import utc_now
from ...engine import survey
from ...engine.change import Feature
from ...engine.gate import Gate
from ...engine.locking import exclusively, on_this_host
from ...errors import Day2Error, describe
from ...node import processes, systemd
from ...records import Json
from . import system, verification
from .note import CLOSED, DONE, DUE, LEFT, REBOOTING, Note
from .options import ALWAYS, AUTO, NEVER, Options
from .service import Service

log = logging.getLogger(__name__)


def run(options: Options, features: Sequence[Feature]) -> Json:
    steps = {"observe": _observe, "gate": _gate, "leave": _leave, "reboot": _reboot, "return": _return, "close": _close}
    try:
        return steps[options.step](options, features)
    except (Day2Error, OSError) as error:
        text = describe(error).rstrip(". ")
        raise Day2Error(text if text.endswith("\n") else f"{text}.", **getattr(error, "result", {})) from None


def _observe(options: Options, features: Sequence[Feature]) -> Json:
    """Report what the controller plans by. A host that may be due also says whether it would come back."""
    host = options.host
    # A killed run's step may still be at work here.
    with on_this_host(options) if os.path.isdir(host.state.folder) else contextlib.nullcontext():
        service, note = Service(options, features), Note.load(host.state)
    warnings: list[str] = []
    away = absence.read(service.access) if service.vital else None
    found: Json = {
        "changed": False,
        "warnings": warnings,
        "node": host.node_name if host.kubelet else "",
        "is_member": bool(service.vital),
        "boot_id": processes.boot_id(),
        "reboot_reason": system.reboot_reason(warnings),
        "phase": note.phase,
        "request": note.request,
        "round": note.round,
        "age": utc_now().timestamp() - note.since,
        "has_rebooted": note.phase == REBOOTING and note.boot_id != processes.boot_id(),
        "holds_lock": bool(away and absence.is_own(away, host)),
        "absent": away.host if away else "",
    }
    is_asked_to_reboot = options.reboot == ALWAYS or (options.reboot == AUTO and found["reboot_reason"])
    if not (options.has_tasks or is_asked_to_reboot):
        return found
    before = note if note.is_away else Note()
    try:
        if options.reboot != NEVER:
            verification.require_boot(options, before)
        if options.reboot != NEVER or service.vital:
            found["tried"] = verification.require_start(options, before, features, warnings)
    except Day2Error as error:
        found["refusal"] = f"{_would_not_come_back(options, error)}."
    warnings += survey.endpoint_warnings(service.gate, service.vital)
    return {**found, "down": service.down(), "leads": service.leads(), "without_spare": service.without_spare()}


def _gate(options: Options, features: Sequence[Feature]) -> Json:
    Service(options, features).require_gate()
    return {"changed": False}


def _leave(options: Options, features: Sequence[Feature]) -> Json:
    """Note what the host has now, and take it out of service for the tasks."""
    host = options.host
    with _gated(options, features) as service:
        note = Note.load(host.state)
        if not note.is_away:
            smoke_tests = service.smoke_tests()
            smoke_tests.before(host, {}, ())
            service.warnings += smoke_tests.warnings
            note = Note(
                components=list(host.components),
                down=service.down(),
                tried=options.tried,
                units=system.vital_units(),
                smoke_tests=smoke_tests.required,
            )
        if note.round != options.round:
            note = replace(note, boot_id=processes.boot_id())
        since = utc_now().timestamp()
        note = replace(note, phase=LEFT, request=options.request, round=options.round, run=options.run, since=since)
        _stop(service, note, for_reboot=False)
    return {"changed": True, "warnings": service.warnings}


def _reboot(options: Options, features: Sequence[Feature]) -> Json:
    """Order the reboot, if one is due and the host would come back. Return the boot id that is then to change."""
    host, note, boot_id = options.host, _own_note(options), processes.boot_id()
    warnings: list[str] = []
    needed = system.reboot_reason(warnings) if options.reboot != NEVER else ""
    # The tasks may have rebooted it themselves.
    if not needed and not (options.reboot == ALWAYS and note.boot_id == boot_id):
        return {"changed": False, "warnings": warnings, "rebooting": ""}
    systemd.control("daemon-reload")
    host.observe()
    try:
        verification.require_boot(options, note)
        verification.require_start(options, note, features, warnings)
    except Day2Error as error:
        raise Day2Error(f"{_would_not_come_back(options, error)}. It was not rebooted") from None
    # The tasks took their time, and another run may have found this host healthy and taken the lock.
    with _gated(options, features) as service:
        _stop(service, replace(_own_note(options), phase=REBOOTING, boot_id=boot_id), for_reboot=True)
        system.reboot()
    return {"changed": True, "warnings": [*warnings, *service.warnings], "rebooting": boot_id}


def _return(options: Options, features: Sequence[Feature]) -> Json:
    """Start what was stopped, prove the host, and free the cluster's lock."""
    host, service = options.host, Service(options, features)
    with on_this_host(options):
        note = Note.load(host.state)
        has_rebooted = note.is_away and note.boot_id != processes.boot_id()
        if note.is_away:
            _start_again(options, features, service, note, has_rebooted)
            replace(note, phase=DONE if options.is_done else DUE).save(host.state)
    return {
        "changed": _free_lock(options, service) or note.is_away,
        "warnings": service.warnings,
        "boot_id": processes.boot_id(),
        "has_rebooted": has_rebooted,
        "restarted": service.vital if note.is_away else [],
        "reboot_reason": system.reboot_reason([]),
    }


def _start_again(
    options: Options, features: Sequence[Feature], service: Service, before: Note, has_rebooted: bool
) -> None:
    host = options.host
    try:
        if before.stopped and not has_rebooted:
            # A kubelet that starts would replace a working etcd with whatever the tasks have left.
            verification.require_start(options, before, features, service.warnings)
        verification.require_components(host, before)
    except Day2Error as error:
        raise Day2Error(f"Not putting {host.name} back into service: {error}") from None
    service.start(before.stopped, ignore=() if options.is_done else before.down)
    smoke_tests = service.smoke_tests()
    if before.smoke_tests:
        smoke_tests.before(host, {}, before.smoke_tests)
        smoke_tests.after(api_was_down=APISERVER in before.down)
    if options.seconds("canary"):
        canary.watch(service.access, sorted(host.components), options.seconds("canary"), smoke_tests.again)
    service.warnings += smoke_tests.warnings


def _close(options: Options, features: Sequence[Feature]) -> Json:
    """Note that the whole run is over, so that the next one begins anew."""
    note = Note.load(options.host.state)
    if note.phase in (DONE, DUE):
        replace(note, phase=CLOSED, round=note.round if note.phase == DONE else "").save(options.host.state)
    service = Service(options, features)
    return {"changed": _free_lock(options, service), "warnings": service.warnings}


def _free_lock(options: Options, service: Service) -> bool:
    """Clear the mark of a host that is back or has been removed, and say whether there was one."""
    if not service.vital or not absence.read(service.access):
        return False
    with exclusively(options, service.access) as lock:
        away = Gate(service.access, lock, options.allow_downtime).absent_host()
    if away:
        service.warnings.append(f"{away}. It keeps the cluster's lock until it is back or removed.")
    return not away


@contextlib.contextmanager
def _gated(options: Options, features: Sequence[Feature]) -> Iterator[Service]:
    """Hold the locks that this host needs, with the gate passed."""
    service = Service(options, features)
    with contextlib.ExitStack() as held:
        if service.vital:
            service = Service(options, features, held.enter_context(exclusively(options, service.access)))
        else:
            held.enter_context(on_this_host(options))
        service.require_gate()
        yield service


def _stop(service: Service, note: Note, for_reboot: bool) -> None:
    """The note comes first, so that whatever is stopped is started again."""
    names = service.to_stop(for_reboot)
    stopped = list(dict.fromkeys([*note.stopped, *service.units_for(names)]))
    replace(note, stopped=stopped).save(service.host.state)
    service.mark_away()
    service.stop(names)


def _own_note(options: Options) -> Note:
    note = Note.load(options.host.state)
    if note.run != options.run or not note.is_away:
        raise Day2Error(f"Another run has taken over the maintenance of {options.host.name}", is_taken_over=True)
    return note


def _would_not_come_back(options: Options, error: Day2Error) -> str:
    return f"{options.host.name} would not come back: {str(error).rstrip('. ')}"
