"""Which hosts a maintenance takes, in which order, and which it refuses."""

from dataclasses import replace

import pytest
from ansible_collections.day2.kubeadm.plugins.plugin_utils.maintenance.plan import HostState, plan_for, refusals
from ansible_collections.day2.kubeadm.plugins.plugin_utils.settings.maintenance import Maintenance

ALWAYS = Maintenance(tasks="", reboot="always", reboot_timeout=60, request="same")
MEMBERS = ("cp1", "cp2", "e1")
EARLIER = {"request": "same", "round": "earlier"}


def states(**changes):
    names = (*MEMBERS, "w1", "w2", "w3", "w4")
    plain = {name: HostState(f"boot of {name}", "" if name == "e1" else name, name in MEMBERS) for name in names}
    return {name: replace(state, **changes.get(name, {})) for name, state in plain.items()}


def plan(hosts, wanted=ALWAYS):
    return plan_for("now", hosts, dict.fromkeys(hosts, wanted), MEMBERS, 2)


def order(hosts, wanted=ALWAYS):
    return " ".join("+".join(turn.host for turn in batch) for batch in plan(hosts, wanted).batches)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "e1 cp1 cp2 w1 w2+w3 w4"),
        ({"cp1": {"leads": True}}, "e1 cp2 cp1 w1 w2+w3 w4"),
        ({"cp2": {"down": ["etcd"]}}, "cp2 e1 cp1 w1 w2+w3 w4"),
        ({"w2": {"is_member": True}}, "e1 cp1 cp2 w2 w1 w3+w4"),
        ({"w3": {"phase": "left"}, "w4": {"phase": "left"}}, "w3+w4 e1 cp1 cp2 w1 w2"),
        ({"w3": {"phase": "left"}}, "w3 e1 cp1 cp2 w1 w2+w4"),
        ({"e1": {"phase": "done", **EARLIER}, "cp1": {"phase": "closed", **EARLIER}}, "cp2 w1 w2+w3 w4"),
        ({"e1": {"phase": "closed", **EARLIER}}, "e1 cp1 cp2 w1 w2+w3 w4"),
        ({"e1": {"phase": "done", **EARLIER, "age": 25 * 3600}}, "e1 cp1 cp2 w1 w2+w3 w4"),
        ({"e1": {"phase": "done", **EARLIER, "request": "other"}}, "e1 cp1 cp2 w1 w2+w3 w4"),
    ],
)
def test_the_order(changes, expected):
    assert order(states(**changes)) == expected


def test_with_no_tasks_only_hosts_that_need_a_reboot_are_due():
    hosts = states(w2={"reboot_reason": "a kernel"})
    assert [order(hosts, replace(ALWAYS, reboot=mode)) for mode in ("auto", "never")] == ["w2", ""]


def test_a_host_that_has_rebooted_is_only_brought_back():
    first = plan(states(cp2={"phase": "rebooting", "has_rebooted": True, **EARLIER})).turns[0]
    assert (first.host, first.has_work, first.is_done) == ("cp2", False, True)


def test_a_reboot_that_was_left_unfinished_long_ago_is_not_todays():
    old = {"phase": "rebooting", "has_rebooted": True, "age": 30 * 86400, **EARLIER}
    assert plan(states(cp2=old)).turns[0].has_work


def test_the_machine_that_ansible_runs_on_is_not_rebooted():
    hosts = states()
    assert "Ansible runs on cp2" in refusals(plan(hosts), hosts, "boot of cp2")["cp2"]
    assert not refusals(plan(hosts, replace(ALWAYS, tasks="patch.yml", reboot="never")), hosts, "boot of cp2")


def test_no_worker_has_another_hosts_node_drained():
    hosts = states(w1={"node": "cp1"})
    assert "both claim the node cp1" in refusals(plan(hosts), hosts, "")["w1"]
