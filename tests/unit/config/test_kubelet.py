"""The kubelet's fields: what may be written, and what a change does to its file."""

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.config import kubelet
from ansible_collections.day2.kubeadm.plugins.module_utils.config.kubelet_fields import wanted_fields
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.plugin_utils.settings import kubelet as settings
from ansible_collections.day2.kubeadm.plugins.plugin_utils.settings.variables import Variables
from hypothesis import given
from hypothesis import strategies as st

DEFAULTS = kubelet.EVICTION_DEFAULTS


def fields(config, overrides=()):
    return wanted_fields(config, "config", overrides)


@pytest.mark.parametrize(
    ("config", "wanted"),
    [
        (
            {"maxPods": "60", "failSwapOn": "No", "syncFrequency": 0},
            {"maxPods": 60, "failSwapOn": False, "syncFrequency": "0s"},
        ),
        ({"kubeReserved": {"cpu": 1}, "reservedSystemCPUs": 0}, {"kubeReserved/cpu": "1", "reservedSystemCPUs": "0"}),
        ({"authentication": {"anonymous": {"enabled": False}}}, {"authentication/anonymous/enabled": False}),
        ({"evictionHard": None, "maxPods": None}, {"evictionHard": None, "maxPods": None}),
        ({"kind": "KubeletConfiguration", "apiVersion": "kubelet.config.k8s.io/v1beta1"}, {}),
    ],
)
def test_a_value_gets_its_fields_type(config, wanted):
    assert fields(config) == wanted and list(map(type, fields(config).values())) == list(map(type, wanted.values()))


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"max-pods": 1}, "Write maxPods"),
        ({"evictionHard": {"memory.avail": "1Gi"}}, "Write evictionHard/memory.available"),
        ({"authentication": {"anonymus": {"enabled": False}}}, "Write authentication/anonymous"),
        ({"fromTheFuture": 1}, "list fromTheFuture in day2_allow_unsafe_flags"),
        ({"kind": "Pod"}, "does not know"),
        ({"maxPods": 1.5}, "a whole number"),
        ({"maxPods": True}, "a whole number"),
        ({"syncFrequency": 60}, "a duration"),
        ({"evictionHard": "memory.available<1Gi"}, "a map"),
        ({"clusterDNS": "10.96.0.10"}, "a list"),
        ({"featureGates": {"A": {"B": True}}}, "true or false"),
        ({"authorization/mode": "Webhook"}, "as a map"),
    ],
)
def test_what_the_kubelet_would_ignore_or_reject_is_refused(config, cause):
    with pytest.raises(Day2Error, match=cause):
        fields(config)


@given(st.one_of(st.text(), st.integers(), st.booleans(), st.lists(st.text())))
def test_a_value_keeps_its_type_as_text(value):
    assert kubelet.value_of(kubelet.text_of(value)) == value


@pytest.mark.parametrize(
    ("present", "after"),
    [
        ({}, {**DEFAULTS, "memory.available": "1Gi"}),
        ({"evictionHard": {"nodefs.available": "0%"}}, {"nodefs.available": "0%", "memory.available": "1Gi"}),
    ],
)
def test_one_signal_keeps_those_that_hold_now(present, after):
    assert kubelet.changed(present, {"evictionHard/memory.available": ["1Gi"]})["evictionHard"] == after


def test_what_is_taken_back_leaves_no_trace():
    config = kubelet.changed({"a": {}}, {"evictionHard/memory.available": ["1Gi"], "kubeReserved/cpu": ['"1"']})
    assert config["kubeReserved"] == {"cpu": "1"}
    back = {"evictionHard/memory.available": ["100Mi"], "kubeReserved/cpu": None}
    assert kubelet.changed(config, back) == {"a": {}}


@pytest.mark.parametrize(
    ("before", "after", "names"),
    [
        ({}, {"maxPods": 9, "kubeReserved": {"cpu": "1"}, "cpuManagerPolicy": "none"}, []),
        ({"cpuManagerPolicy": "static"}, {}, ["cpuManagerPolicy"]),
        (
            {"memoryManagerPolicy": "Static"},
            {"memoryManagerPolicy": "Static", "kubeReserved": {"memory": "1Gi"}},
            ["kubeReserved/memory"],
        ),
        ({"cgroupDriver": "cgroupfs"}, {"cgroupDriver": "systemd"}, ["cgroupDriver"]),
    ],
)
def test_what_needs_a_drain(before, after, names):
    assert kubelet.need_drain(*map(kubelet.settings_of, (before, after))) == names


def test_configz_is_compared_by_meaning():
    running = {"syncFrequency": "1m30s", "maxPods": 110, "authentication": {"anonymous": {}}}
    wanted = {"syncFrequency": "90s", "readOnlyPort": "0", "authentication/anonymous/enabled": "false"}
    assert kubelet.not_in_effect(wanted, running) == []
    assert kubelet.not_in_effect({"maxPods": "60", "new": "1"}, running) == [
        "maxPods is 110, not 60",
        "new is unknown to it, not 1",
    ]


def test_kubespray_is_told_its_own_variables_and_only_what_it_lacks():
    variables = Variables({"kubelet_max_pods": 60, "kube_feature_gates": ["A=true", "B=true"]}.get)
    wanted = fields({"maxPods": 60, "featureGates": {"B": False}, "kubeReserved": {"cpu": "1"}, "eventBurst": 9})
    assert settings.for_kubespray(variables, wanted).split() == [
        *("kubelet_feature_gates:", "-", "A=true", "-", "B=false"),
        *("kube_cpu_reserved:", "'1'", "kubelet_config_extra_args:", "eventBurst:", "9"),
    ]
