"""With day2_graceful_shutdown, clients and workloads do not notice a roll."""

import json

import pytest
import yaml
from cluster import traffic
from cluster.flags import on_all_four, recorded
from cluster.hosts import MANIFESTS, PODS, eventually

GRACEFUL = {"day2_graceful_shutdown": "5s"}
FLAGS = [
    "--shutdown-delay-duration=5s",
    "--shutdown-send-retry-after=true",
    "--shutdown-watch-termination-grace-period=10s",
]


def answers(client, host):
    return client.works(f"curl -ksf -m 2 https://{host.ip}:6443/livez")


def raft_term(cluster):
    return json.loads(cluster.first.sh(cluster.first.etcdctl("endpoint status -w json")))[0]["Status"]["raftTerm"]


def test_check_says_that_the_api_servers_cannot_drain(cluster):
    cluster.play("check", day2_fail_on=["drift"]).succeeds().says("Set day2_graceful_shutdown")
    cluster.play("check", day2_fail_on=["drift"], **GRACEFUL).fails("lacks --shutdown-delay-duration")
    cluster.play("renew", "--check", day2_force_renew=True, **GRACEFUL).succeeds().says("cannot drain yet")


def test_the_flags_and_the_grace_are_set_and_outlive_an_upgrade(cluster):
    cluster.play("control_plane", **GRACEFUL).succeeds().says("--patches /etc/kubernetes/patches", "pausing for")
    for host in cluster.control_plane:
        assert set(FLAGS) <= set(host.command_line("kube-apiserver"))
    host = cluster.first
    config = yaml.safe_load(recorded(cluster))
    init = {"apiVersion": config["apiVersion"], "kind": "InitConfiguration"}
    init["patches"] = {"directory": "/etc/kubernetes/patches"}
    host.put("/root/upgrade.yaml", yaml.safe_dump_all([init, config]))
    host.sh(
        "KUBEADM_INIT_DRYRUN_DIR=/root/upgraded kubeadm init phase control-plane apiserver --dry-run"
        " --config /root/upgrade.yaml"
    )
    for path in (f"{MANIFESTS}/kube-apiserver.yaml", "$(find /root/upgraded -name kube-apiserver.yaml)"):
        spec = yaml.safe_load(host.read(path))["spec"]
        assert spec["terminationGracePeriodSeconds"] == 70 and set(FLAGS) <= set(spec["containers"][0]["command"])
    assert "cannot drain" not in cluster.play("check", day2_fail_on=["drift"], **GRACEFUL).succeeds().text
    cluster.assert_nothing_to_do("reconcile", **GRACEFUL)


@pytest.mark.parametrize(("playbook", "wanted"), [("renew", {"day2_force_renew": True}), ("reconcile", on_all_four(0))])
def test_a_roll_loses_no_request(cluster, figure, playbook, wanted):
    cluster.forget_back_off()
    term = raft_term(cluster)
    with traffic.workload_undisturbed(cluster), traffic.flowing(cluster) as found, cluster.counting_starts() as started:
        cluster.play(playbook, **GRACEFUL, **wanted).succeeds()
    assert raft_term(cluster) == term + 1
    figure(found)
    assert traffic.unexplained(found) == [] and found["haproxy"]["requests"] > 300
    for host in cluster.control_plane:
        assert set(started[host.name]) - {"kubelet"} == set(PODS)
        assert (started[host.name]["etcd"], started[host.name]["kube-apiserver"]) == (1, 1)
        assert "day2" not in host.sh("nft list tables")


def test_an_api_server_drains_for_its_etcd_alone(cluster):
    cluster.forget_back_off()
    only = {"day2_force_renew": True, "day2_cert_names": ["etcd-server"]}
    with traffic.flowing(cluster) as found:
        cluster.play("renew", "--limit", "cp2", **only).succeeds().says("it must drain before its etcd stops")
    assert traffic.unexplained(found) == []


def test_an_api_server_drains_before_its_member_is_rebuilt(cluster, figure):
    host = cluster.control_plane[1]
    cluster.forget_back_off()
    with traffic.flowing(cluster) as found:
        cluster.play("replace_member", day2_member=host.name, day2_force_replace=True).succeeds().says("is rebuilt")
    figure(found)
    assert traffic.unexplained(found) == [] and "day2" not in host.sh("nft list tables")
    cluster.assert_nothing_to_do("reconcile", **GRACEFUL)


def test_the_fence_opens_by_itself_if_the_turn_dies(cluster):
    host, client = cluster.control_plane[1], cluster.workers[0]
    cluster.forget_back_off()
    run = cluster.play("renew", "--limit", host.name, day2_force_renew=True, day2_cert_names=["apiserver"])
    fenced = "nft list table inet day2_fence | grep 6443"
    host.sh(f"until {fenced}; do sleep 0.1; done 2>/dev/null; kill -9 $(pgrep -nf 'AnsiballZ|^/usr/bin/python3$')")
    run.fails()
    eventually(lambda: host.works("curl -ksf https://localhost:6443/livez") and answers(client, host), "the fence")
    assert not host.works(fenced) and "day2_fence" in host.sh("nft list tables")
    cluster.play("renew").succeeds()
    cluster.assert_healthy()
    cluster.assert_nothing_to_do("renew")
