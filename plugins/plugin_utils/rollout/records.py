"""Make the ConfigMap kubeadm-config say what the control-plane hosts run.

kubeadm writes the manifests afresh from it, at every upgrade and join.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Collection, Mapping

from ...module_utils.config.kubeadm import SECTIONS
from ...module_utils.errors import Day2Error
from ...module_utils.records import Json
from ..driver.run import Run
from ..driver.steps import Call, Controller, Reports, first_answer
from ..settings.rollout import Rollout
from .pending import Pending

_UNKNOWN = "kubeadm-config may not say what the hosts run"
_UNASKED = {"failed": True, "msg": "The host that was to write kubeadm-config is gone. Run day2.kubeadm.reconcile."}


@dataclass(frozen=True)
class _Comparison:
    """One host's answer, and the options that it was called with."""

    options: Json
    answer: Json


@dataclass
class _Comparisons:
    """Those of the play's hosts, of whichever batch or role. The host that completes them records for all."""

    by_host: dict[str, _Comparison] = field(default_factory=dict)


def record(
    run: Run,
    pending: Mapping[str, Pending],
    *,
    is_required: bool = True,
    is_rollback: bool = False,
    roll_follows: bool = False,
    leaving_out: Collection[str] = (),
) -> None:
    """Compare each host with the record, and have one correct it. Unless `is_required`, a failure only warns."""
    own_work = {host: pending.get(host, Pending()) for host in recorders(run) if host not in leaving_out}
    options = {host: _options(each, run.check_mode) for host, each in own_work.items()}
    # An earlier comparison still holds if it had the same settings, and no turn has come since.
    answers = {
        host: each.compared[1]
        for host, each in own_work.items()
        if each.compared and each.compared[0] == settings_of(each) and not run.outcome.has_turns
    }
    calls = {host: Call("records", {**options[host], "step": "compare"}) for host in options if host not in answers}
    answers.update(_checked(run, run.attempt("Compare each host's settings with kubeadm-config", calls), is_required))
    if not answers:
        return
    own = {host: _Comparison(options[host], answer) for host, answer in answers.items()}
    known = run.once(_complete, own, list(run.outcome.errors))
    usable = [host for host, each in known.items() if not each.answer.get("api_error")]
    if usable and not all(known[host].answer["in_order"] for host in usable):
        _correct(run, known, usable, is_required, is_rollback)
    elif known and not usable and not roll_follows:
        text = _no_api(next(iter(answers.values()))["api_error"])
        if is_required:
            raise Day2Error(text)
        run.warn(f"{_UNKNOWN}. {text}")


def recorders(run: Run) -> list[str]:
    """Return the control-plane hosts whose settings are to be recorded."""
    settings = run.settings(Rollout)
    return [host for host in run.active(run.inventory.control_plane) if settings[host].persist]


def settings_of(pending: Pending) -> Json:
    """Return what the inventory says of each component on a host."""
    return {name: {**pending.lasting.get(name, {}), "sans": pending.sans.get(name, [])} for name in SECTIONS}


def _options(pending: Pending, check_mode: bool) -> Json:
    return {
        "settings": settings_of(pending),
        "undo_run": pending.undo_run,
        "flags": pending.flags if check_mode else {},
    }


def forget(controller: Controller, hosts: Collection[str]) -> None:
    """Drop what these hosts have said, since their turns are about to outdate it."""
    with controller.state.held(_Comparisons, controller.play) as known:
        known.by_host = {host: each for host, each in known.by_host.items() if host not in hosts}


def _correct(
    run: Run, known: Mapping[str, _Comparison], usable: list[str], is_required: bool, is_rollback: bool
) -> None:
    # Only a host that runs the encryption flag knows its value.
    recorder = next((host for host in usable if known[host].answer["host_settings"]["encrypts"]), usable[0])
    everyone = [each.answer["host_settings"] for each in known.values()]
    call = Call("records", {**known[recorder].options, "step": "record", "hosts": everyone, "is_rollback": is_rollback})
    title = "Record flags and SANs in kubeadm-config, for upgrades"
    if recorder in run.hosts:
        reports = run.attempt(title, {recorder: call})
    else:
        reports = run.ask(title, {run.hosts[0]: first_answer([recorder], call)})
        reports = {host: _UNASKED if each.get("answers") == {} else each for host, each in reports.items()}
    if any(each.get("changed") for each in _checked(run, reports, is_required).values()):
        run.outcome.note_done("kubeadm-config", "has the flags and SANs that the hosts run")


def _checked(run: Run, reports: Reports, is_required: bool) -> Reports:
    for host, report in reports.items():
        if report.get("failed") and not is_required:
            run.warn(f"{_UNKNOWN}. On {host}: {report.get('msg')}")
    return run.require({host: each for host, each in reports.items() if is_required or not each.get("failed")})


def _complete(controller: Controller, own: Mapping[str, _Comparison], dropped: list[str]) -> dict[str, _Comparison]:
    """Add these comparisons. Return those of all control-plane hosts of the play, or none while one is missing."""
    in_play = {*controller.vars["ansible_play_hosts"], *own} - set(dropped)
    hosts = [host for host in controller.inventory.control_plane if host in in_play]
    with controller.state.held(_Comparisons, controller.play) as known:
        known.by_host.update(own)
        return {host: known.by_host[host] for host in hosts} if set(hosts) <= set(known.by_host) else {}


def _no_api(error: str) -> str:
    return (
        f"No API server is ready, so nothing was recorded in kubeadm-config ({error.partition('. Use')[0]}). Once one"
        " is, run day2.kubeadm.reconcile. Do not run `kubeadm upgrade` before that."
    )
