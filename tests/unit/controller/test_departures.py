"""What a name that remove is given stands for."""

import pytest
from ansible_collections.day2.kubeadm.plugins.plugin_utils.hosts import departures
from ansible_collections.day2.kubeadm.plugins.plugin_utils.hosts.states import Cluster, HostState

LIVE = {"components": ["kubelet"]}


def cluster_of(nodes, is_stacked=True):
    """The control-plane node cpN has the address 192.0.2.N, and the member etcdN."""
    described = {
        name: {"address": f"192.0.2.{name[2:3]}", "is_control_plane": name.startswith("cp"), "is_ready": True}
        for name in nodes
    }
    members = [
        {"id": n, "name": f"etcd{n}", "peer_urls": [f"https://192.0.2.{n}:2380"], "client_urls": [], "learner": False}
        for n in "123"
    ]
    return Cluster("", "", True, "", [], "", is_stacked, "", described, {"etcd": members}, {}, False)


def test_a_dead_node_is_not_the_live_host_that_has_its_name_in_the_inventory():
    hosts, cluster = {"cp1": HostState("cp4", **LIVE)}, cluster_of(["cp1", "cp4"])
    found = departures.departure_of("cp1", hosts, {"cp1": ["cp1", "192.0.2.4"]}, cluster)
    assert (found.target.name, found.target.addresses, found.host, found.state) == ("cp1", ["192.0.2.1"], "", None)


@pytest.mark.parametrize("name", ["cp1", "etcd1", "first.example.com"])
def test_each_name_of_a_dead_host_finds_its_node_its_member_and_its_host(name):
    cluster = cluster_of(["cp1", "cp2"])
    found = departures.departure_of(name, {}, {"first.example.com": ["192.0.2.1"]}, cluster)
    assert (found.target.name, found.host) == ("cp1", "first.example.com")
    assert [each.name for each in cluster.owned_by(found.target)] == ["etcd1"]


@pytest.mark.parametrize("name", ["cp1", "etcd1"])
def test_a_worker_cannot_vouch_that_a_control_plane_host_has_stopped(name):
    found = departures.departure_of(name, {"w1": HostState(name, **LIVE)}, {"w1": []}, cluster_of(["cp1"]))
    assert not found.state and not found.target.is_stopped


def test_no_live_api_server_is_left_with_the_urls_of_a_removed_member():
    hosts, cluster = {"cp1": HostState("cp1", **LIVE)}, cluster_of(["cp1", "cp2"], is_stacked=False)
    going = [departures.departure_of("etcd3", hosts, {"cp1": ["192.0.2.1"]}, cluster)]
    assert list(departures.refusals(hosts, cluster, going)) == [
        "The API servers of cp2 would keep the member's URLs. Add their hosts to the run."
    ]
