"""Sums up what a host owes, with what earlier roles deferred: a turn, and the records that follow the roll."""

from __future__ import annotations

from typing import Mapping

from ..module_utils.config import documents
from ..module_utils.config.components import ALL, APISERVER, ETCD, is_among
from ..module_utils.config.kubeadm import is_our_volume
from ..module_utils.errors import Day2Error
from ..module_utils.pki.copies import supersedes
from ..module_utils.records import Json
from ..plugin_utils import groups
from ..plugin_utils.actions import Action
from ..plugin_utils.roll import ledger
from ..plugin_utils.roll.ledger import Ledger
from ..plugin_utils.settings.wanted import NAMES

_VOLUME = ("name", "hostPath", "mountPath", "readOnly")
# New certificates are backdated by five minutes.
MAX_SKEW = 240


class ActionModule(Action):
    _requires_connection = False
    prepares = True

    def act(self, args: Json) -> Json:
        asked, check_mode = args["turn"], self._task.check_mode
        with self.ledger() as own:
            if args.get("notified"):
                _after_any_change(own)
            else:
                _add(own, asked, args["undo_run"])
            own.pacing = asked["pacing"]
        takers = {host: ledger.read(self.play, host) for host in groups.turn_takers(self.vars["groups"])}
        if own.staged or asked["recovers"]:
            _require_clocks({**takers, self.host: own}, asked["recovers"])
        self._warn_of_kubespray(own, args["inventory"])
        self._name_idle_files(own, args["inventory"])
        master = args["first_etcd"]
        return {
            **{key: getattr(own, key) for key in ("components", "dependents", "force", "undo_run", "work")},
            "staged": list(own.staged),
            # In check mode nothing is really staged, so the turn is told what would have been.
            "paths": own.paths if check_mode else [],
            "flags": own.flags if check_mode else {},
            "persists": asked["persist"],
            "copies": _copies(own, takers[master]) if master and master != self.host else {},
        }

    def _warn_of_kubespray(self, own: Ledger, kubespray: Json) -> None:
        lines, changed = kubespray["lines"], [*own.flags, *(["SANs"] if own.staged else [])]
        about = [name for name in lines.get("about", []) if name in changed]
        if about:
            self.warn(f"Kubespray will undo the change to {', '.join(about)}, unless its inventory has:", lines["text"])
        for name in (name for name in own.flags if kubespray["is_kubespray"] and NAMES.get(name, NAMES[ETCD]).volumes):
            ours = [each for each in own.lasting[name].get("volumes", []) if is_our_volume(each)]
            if ours:
                lines = documents.dump([{key: each[key] for key in _VOLUME} for each in ours])
                self.warn(f"Kubespray will drop the mounts for day2_files, unless {NAMES[name].volumes} has:", lines)
        if own.etcd_files.get("own") and kubespray["refreshes_etcd_certs"]:
            self.warn(
                "Kubespray's next cluster.yml will replace all of etcd's certificates, and not restart etcd. Set"
                " `force_etcd_cert_refresh: false` in the inventory."
            )

    def _name_idle_files(self, own: Ledger, inventory: Json) -> None:
        """The kubelet's roll comes before the others have said what they load."""
        loaded = [*inventory["named"], *(path for each in own.lasting.values() for path in each.get("loads", []))]
        for path in (path for path in inventory["files"] if path not in loaded and APISERVER in own.lasting):
            self.warn(
                f"{path} in day2_files is not installed on {self.host}, since no flag of the API server,"
                " controller-manager or scheduler, and no field of the kubelet, leads to it."
            )


def _add(own: Ledger, asked: Json, undo_run: str) -> None:
    own.components = list(dict.fromkeys([*own.components, *asked["components"]]))
    own.dependents = list(dict.fromkeys([*own.dependents, *asked["dependents"]]))
    own.force, own.undo_run, own.sans = own.force or asked["force"], undo_run, {**own.sans, **asked["sans"]}
    own.deferred, own.survey = asked["defer"], None
    # If no call has said what is stale, only a survey can.
    pending = ALL if own.pending_restarts is None else own.pending_restarts
    stale = any(is_among(name, [*own.components, *own.dependents]) for name in pending)
    forced = own.components and (own.force or asked["recovers"])
    own.work = bool(own.staged or own.flags or own.interrupted or undo_run or stale or forced)


def _after_any_change(own: Ledger) -> None:
    """Whoever notified the handler may have changed any file."""
    own.components, own.dependents = own.components if own.force else list(ALL), list(ALL)
    own.deferred, own.survey, own.work = False, None, True


def _require_clocks(ledgers: Mapping[str, Ledger], against_controller: bool) -> None:
    known = {host: each.clock_skew for host, each in ledgers.items() if each.clock_skew is not None}
    spread = [*known.values(), *([0] if against_controller or not known else [])]
    if max(spread) - min(spread) > MAX_SKEW:
        off = ", ".join(f"{host} by {skew:+d}s" for host, skew in known.items() if abs(skew) > MAX_SKEW / 2)
        raise Day2Error(
            f"Clocks differ from the controller's ({off}), so new certificates would be refused. Nothing was"
            " changed. Set the clocks, then run again."
        )


def _copies(own: Ledger, master: Ledger) -> dict[str, str]:
    """This host's etcd certificates that the first etcd host may lack."""
    held, mine = master.etcd_files.get("held", {}), own.etcd_files.get("own", {})
    return {name: each["pem"] for name, each in mine.items() if supersedes(each, held.get(name))}
