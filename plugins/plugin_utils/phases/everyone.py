"""For decisions that no host may be left out of."""

from __future__ import annotations

from typing import Sequence

from ...module_utils.errors import Day2Error
from ...module_utils.records import Json
from ..driver.run import Run
from ..driver.steps import Reports


def reports_of_all(hosts: Sequence[str], reports: Reports, key: str) -> Reports:
    """Return the reports of these hosts, all of which must have given one with that key."""
    absent = [host for host in hosts if key not in reports.get(host, {})]
    if absent:
        raise Day2Error(
            f"Every host must take part, and {', '.join(absent)} does not. Use no --limit or serial, and repair what"
            " failed. Take a host that is gone for good out of the inventory, and run day2.kubeadm.remove for it"
        )
    return {host: reports[host] for host in hosts}


def require_no_serial(run: Run, playbook: str) -> None:
    if run.once(lambda controller: set(controller.vars["ansible_play_hosts"]) - set(run.team_hosts)):
        raise Day2Error(f"{playbook} puts the hosts in order itself, and checks them all first. Use no serial.")


def would_change(_: object) -> Json:
    """Work for check mode, so that Ansible's recap counts the host as changed."""
    return {"changed": True}
