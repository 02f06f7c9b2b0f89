"""What a node offers to pods, and what a pod asks for."""

from fractions import Fraction

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.config import allocatable, kubelet
from ansible_collections.day2.kubeadm.plugins.module_utils.config.quantities import quantity
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import FormatError

CAPACITY = {"cpu": "8", "memory": "4Gi", "ephemeral-storage": "100G", "hugepages-2Mi": "1Gi", "pods": "110"}


@pytest.mark.parametrize(
    ("text", "amount"), [("100m", "1/10"), (".5", "1/2"), ("1e3", 1000), ("1E", 10**18), ("1.5Ki", 1536), (2, 2)]
)
def test_a_quantity_is_exact(text, amount):
    assert quantity(text) == Fraction(amount)


@pytest.mark.parametrize("text", ["256MB", "1K", "-1", "", "1 Gi", "1e999999999"])
def test_what_is_no_quantity(text):
    with pytest.raises(FormatError):
        quantity(text)


@pytest.mark.parametrize(
    ("config", "resource", "left"),
    [
        ({}, "memory", (3072 - 100) << 20),
        ({}, "ephemeral-storage", 90 * 10**9),
        ({"evictionHard": {"memory.available": "100%"}}, "memory", 3 << 30),
        ({"kubeReserved": {"cpu": "1"}, "reservedSystemCPUs": "0,2-3,3"}, "cpu", 5),
        ({"reservedSystemCPUs": "0"}, "cpu", 7),
        ({"maxPods": 0, "podsPerCore": 20}, "pods", 110),
        ({"maxPods": 200, "podsPerCore": 20}, "pods", 160),
    ],
)
def test_allocatable(config, resource, left):
    assert allocatable.allocatable(kubelet.settings_of(config), CAPACITY)[resource] == left


def asks(cpu, **more):
    return {"name": f"c{cpu}", "resources": {"requests": {"cpu": str(cpu)}}, **more}


@pytest.mark.parametrize(
    ("spec", "status", "cpu"),
    [
        pytest.param({"initContainers": [asks(4), asks(5)]}, {}, 5, id="the largest init container"),
        pytest.param({"initContainers": [asks(4, restartPolicy="Always")]}, {}, 7, id="a sidecar"),
        pytest.param({"initContainers": [asks(4, restartPolicy="Always"), asks(5)]}, {}, 9, id="init beside a sidecar"),
        pytest.param({"overhead": {"cpu": "1"}, "resources": asks(6)["resources"]}, {}, 7, id="for the whole pod"),
        pytest.param({}, {"containerStatuses": [{"name": "c1", "allocatedResources": {"cpu": "4"}}]}, 6, id="resized"),
    ],
)
def test_a_pods_request(spec, status, cpu):
    pod = {"spec": {"containers": [asks(1), asks(2)], **spec}, "status": status}
    assert allocatable.requested([pod])["cpu"] == cpu
