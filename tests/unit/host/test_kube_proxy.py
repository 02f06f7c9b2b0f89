"""kube-proxy's rollout while a node is down, which its own controller gives up."""

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.cluster import kube_proxy
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error


def with_readiness(thing, is_ready):
    return {**thing, "status": {"conditions": [{"type": "Ready", "status": str(is_ready)}]}}


class Api:
    """w2 is down. A deleted pod comes back in the new generation, and gets ready unless its node is `broken`."""

    def __init__(self, broken=""):
        self.generations, self.broken, self.deleted = dict.fromkeys(("w1", "w2", "w3"), "1"), broken, []

    def get(self, _):
        return {"metadata": {"annotations": {"deprecated.daemonset.template.generation": "2"}}}

    def pages(self, _):
        return [with_readiness({"metadata": {"name": node}}, node != "w2") for node in self.generations]

    def items(self, path):
        return [self._pod(node) for node in self.generations if "nodeName" not in path or path.endswith(node)]

    def ask(self, _method, path, also):
        self.deleted.append(path.rpartition("/")[2])
        self.generations[self.deleted[-1]] = "2"

    def _pod(self, node):
        metadata = {"name": node, "labels": {"pod-template-generation": self.generations[node]}}
        return with_readiness({"metadata": metadata, "spec": {"nodeName": node}}, node != self.broken)


def test_each_ready_node_gets_one_new_pod():
    api = Api()
    kube_proxy.await_rolled(api, 0)
    kube_proxy.await_rolled(api, 0)
    assert api.deleted == ["w1", "w3"]


def test_a_pod_that_does_not_get_ready_spares_the_other_nodes():
    api = Api(broken="w1")
    with pytest.raises(Day2Error, match="no new pod on w1"):
        kube_proxy.await_rolled(api, 0)
    assert api.deleted == ["w1"]
