"""A Kubespray variable that cannot be compared with the running flag is named."""

from ansible_collections.day2.kubeadm.plugins.plugin_utils.settings.variables import Variables
from ansible_collections.day2.kubeadm.plugins.plugin_utils.settings.wanted import Wanted


def test_it_gets_a_warning_and_stops_nothing():
    name = "kube_controller_terminated_pod_gc_threshold"
    variables = Variables({name: {"not": "a number"}}.get)
    assert Wanted(variables).flags("kube-controller-manager")["kubespray"]["expected"] == []
    (warning,) = variables.warnings
    assert warning.startswith(f"{name} is not compared with --terminated-pod-gc-threshold")
