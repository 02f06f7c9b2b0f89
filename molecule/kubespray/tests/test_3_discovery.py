"""The kubeconfig for file discovery."""

import re

import pytest
import yaml
from cluster.hosts import DISCOVERY, PKI

pytestmark = pytest.mark.slow

VALIDATE = "kubeadm config validate --config /root/join.yaml"


def write_join_config(cluster, host):
    join = yaml.safe_load(cluster.workers[0].read("/etc/kubernetes/kubeadm-client.conf"))
    join["discovery"] = {
        "file": {"kubeConfigPath": DISCOVERY},
        "tlsBootstrapToken": cluster.control_plane[1].sh("kubeadm token create"),
    }
    host.put("/root/join.yaml", yaml.safe_dump(join))


def test_a_joined_worker_gets_the_file_while_the_first_control_plane_host_is_down(cluster):
    worker = cluster.workers[0]
    write_join_config(cluster, worker)
    worker.sh(f"rm -f {DISCOVERY}")
    assert not worker.works(VALIDATE)
    cluster.first.cut_off(40)
    try:
        cluster.play("reconcile", "--tags", "discovery", "--limit", worker.name, "--timeout", "3").succeeds().says(
            "cannot be reached from this host"
        )
    finally:
        cluster.wait_until_healthy()
    worker.sh(VALIDATE)
    assert worker.sh(f"stat -c %a {DISCOVERY}") == "644"


def test_a_stale_file_is_refreshed_and_an_equivalent_one_left_alone(cluster):
    cluster.play("discovery").succeeds()
    worker = cluster.workers[0]
    published = cluster.first.kubectl("-n kube-public get configmap cluster-info -o jsonpath={.data.kubeconfig}")
    worker.put(DISCOVERY, "# by hand\r\n" + published.replace("\n", "\r\n"))
    cluster.assert_nothing_to_do("discovery")
    worker.put(DISCOVERY, published.replace(cluster.first.ip, "192.0.2.99"))
    assert list(cluster.play("discovery").succeeds().changed) == [worker.name]
    assert yaml.safe_load(worker.read(DISCOVERY))["clusters"] == yaml.safe_load(published)["clusters"]


def test_reconcile_calls_for_the_file_only_where_it_may_be_due(cluster):
    def called_on(run):
        return re.findall(
            r"(?m)^(?:ok|changed): \[(\w+)\]",
            run.raw.partition("Verify and write the discovery")[2].partition("TASK")[0],
        )

    worker, tags = cluster.workers[0], ("--tags", "day2_renew,discovery")
    assert called_on(cluster.play("reconcile", *tags).succeeds()) == []
    good = worker.read(DISCOVERY)
    worker.put(DISCOVERY, good.replace(cluster.first.ip, "192.0.2.99"))
    run = cluster.play("reconcile", *tags).succeeds()
    assert called_on(run) == list(run.changed) == [worker.name]
    assert yaml.safe_load(worker.read(DISCOVERY))["clusters"] == yaml.safe_load(good)["clusters"]


def test_reconcile_follows_cluster_info_and_the_inventory(cluster):
    def servers():
        return {yaml.safe_load(host.read(DISCOVERY))["clusters"][0]["cluster"]["server"] for host in cluster.nodes}

    def publish(old, new):
        info = cluster.first.kubectl("-n kube-public get configmap cluster-info -o json")
        cluster.first.put("/root/info.json", info.replace(old, new))
        cluster.first.kubectl("replace -f /root/info.json")

    (usual,), other = servers(), f"https://{cluster.control_plane[1].ip}:6443"
    publish(usual, other)
    try:
        cluster.play("reconcile").succeeds()
        assert servers() == {other}
        cluster.play("reconcile", day2_discovery_server=usual).succeeds()
        assert servers() == {usual}
    finally:
        publish(other, usual)


def test_a_file_that_is_lost_in_a_turn_is_back_in_the_same_run(cluster, tmp_path):
    cluster.play("discovery").succeeds()
    before = cluster.first.read(DISCOVERY)
    (tmp_path / "after.yml").write_text(f"- command: rm {DISCOVERY}\n")
    turn = {"day2_force_renew": True, "day2_cert_names": ["admin.conf"], "day2_after_turn": str(tmp_path / "after.yml")}
    cluster.play("reconcile", **turn).succeeds()
    assert yaml.safe_load(cluster.first.read(DISCOVERY)) == yaml.safe_load(before)


def test_an_endpoint_or_a_ca_that_a_join_would_refuse_is_not_written(cluster):
    with cluster.unchanged():
        cluster.play("discovery", "--limit", "w1", day2_discovery_server="https://192.0.2.99:6443").fails(
            "192.0.2.99 is not among the SANs"
        )
        cluster.play(f"""
            - hosts: cp2
              become: true
              gather_facts: false
              tasks:
                - day2.kubeadm.discovery_kubeconfig:
                    server: https://{cluster.first.ip}:6443
                    ca_file: {PKI}/front-proxy-ca.crt
            """).fails("The CA does not vouch for the API server")


def test_a_fresh_worker_joins_with_the_file(cluster, tmp_path):
    fresh = cluster.spares[0]
    (tmp_path / "more.yml").write_text(f"kube_node: {{hosts: {{{fresh.name}: }}}}")
    cluster.play("discovery", "-i", str(tmp_path / "more.yml")).succeeds()
    write_join_config(cluster, fresh)
    cluster.join(fresh)
    cluster.assert_leases_are_renewed([fresh])
