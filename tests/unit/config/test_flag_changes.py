import json

from ansible_collections.day2.kubeadm.plugins.module_utils.config.flag_changes import (
    applied,
    differences,
    report,
    resolve,
)
from ansible_collections.day2.kubeadm.plugins.module_utils.config.flag_tables import kubeadm_default
from hypothesis import given
from hypothesis import strategies as st
from unit.config.shapes import cases


class ByHand(str):
    """A value that somebody else writes between two runs."""


def run(component, flags, wanted, memory):
    result = resolve(flags, wanted, memory, lambda name: kubeadm_default(component, name, flags))
    return applied(flags, result.changes), json.loads(json.dumps(result.memory)), result


def after(component, name, start, steps):
    """The flag and its extraArg after these runs, each of which must have nothing to do when repeated."""
    flags, memory, recorded = {name: [start]} if start else {}, {}, None
    for step in steps:
        if isinstance(step, ByHand):
            flags = {name: [str(step)]}
            continue
        wanted = {name: [step] if step else None}
        flags, memory, first = run(component, flags, wanted, memory)
        *again, second = run(component, flags, wanted, memory)
        assert (again, second.changes, second.extra_args) == ([flags, memory], {}, first.extra_args)
        recorded = first.extra_args[name]
    return flags.get(name), recorded


COUNT = ("etcd", "snapshot-count")


@cases(
    "flag, start, steps, running, recorded",
    {
        "set": (COUNT, "10000", ["5"], ["5"], ["5"]),
        "already so is still recorded": (COUNT, "5", ["5"], ["5"], ["5"]),
        "null gives what we replaced": (COUNT, "7", ["5", None], ["7"], ["7"]),
        "null gives the first that we replaced": (COUNT, "7", ["5", "6", None], ["7"], ["7"]),
        "a restored default is not recorded": (COUNT, "10000", ["5", None], ["10000"], None),
        "null on another's value gives the default": (COUNT, "7", [None], ["10000"], None),
        "null removes what we added": (("etcd", "log-level"), None, ["debug", None], None, None),
        "null removes a flag with no default": (("etcd", "log-level"), "debug", [None], None, None),
        "an edit by hand voids our note": (COUNT, "7", ["10000", ByHand("8"), None], ["10000"], None),
        "an edit by hand is what we replace next": (COUNT, "7", ["5", ByHand("8"), "5", None], ["8"], ["8"]),
        "null keeps what kubeadm derives": (("etcd", "cert-file"), "/a.crt", [None], ["/a.crt"], None),
        "a node's address is not recorded for all": (
            ("kube-apiserver", "advertise-address"),
            "192.0.2.1",
            ["192.0.2.2", None],
            ["192.0.2.1"],
            None,
        ),
        "etcd's own gate comes back": (
            ("etcd", "feature-gates"),
            "InitialCorruptCheck=true",
            ["A=true", None],
            ["InitialCorruptCheck=true"],
            None,
        ),
        "the events cluster": (("etcd-events", "snapshot-count"), "7", [None], ["10000"], None),
    },
)
def test_runs(flag, start, steps, running, recorded):
    assert after(*flag, start, steps) == (running, recorded)


VALUES = st.sampled_from(["1", "2", "10000"])


@given(
    st.sampled_from(["snapshot-count", "log-level", "cert-file"]),
    st.none() | VALUES,
    st.lists(st.none() | VALUES | VALUES.map(ByHand), max_size=6),
    VALUES,
)
def test_any_history_settles(name, start, steps, last):
    assert after("etcd", name, start, [*steps, last]) == ([last], [last])


def test_authorization_mode_can_give_way_to_its_successor():
    wanted = {"authorization-mode": None, "authorization-config": ["/a.yaml"]}
    flags, memory, _ = run("kube-apiserver", {"authorization-mode": ["Node,RBAC"]}, wanted, {})
    assert flags == {"authorization-config": ["/a.yaml"]}
    assert run("kube-apiserver", flags, wanted, memory)[2].changes == {}
    assert run("kube-apiserver", flags, dict.fromkeys(wanted), memory)[0] == {"authorization-mode": ["Node,RBAC"]}


def test_a_dropped_flag_has_no_default():
    flags = {"experimental-initial-corrupt-check": ["true"]}
    assert [kubeadm_default("etcd", *flags, flags, version) for version in ((3, 6), (3, 7))] == [["true"], None]


def test_report():
    before = {"a": ["1"], "b": ["True"], "c": ["1", "2"]}
    assert report(before, differences(before, {"b": ["true"], "c": ["2"]})) == [
        {"name": "a", "before": "1", "after": None},
        {"name": "c", "before": ["1", "2"], "after": "2"},
    ]
