"""Other users of a changed file are restarted in their host's turn."""

import pytest
from cluster import traffic
from cluster.consumers import ADMIN, KUBE_VIP, has_the_hosts_file, pid, run_kube_vip, run_pod, vip_holders
from cluster.hosts import MANIFESTS, PKI, eventually

ONLY_ADMIN = {"day2_force_renew": True, "day2_cert_names": ["admin.conf"]}
SLEEP = ["/usr/bin/python3", "-c", "import signal, time; signal.signal(15, lambda *_: exit()); time.sleep(9999)"]


@pytest.fixture(scope="module", autouse=True)
def kube_vip(cluster):
    run_kube_vip(cluster)


def test_kube_vip_holds_the_new_file_and_gives_up_its_address_first(cluster, figure):
    cluster.forget_back_off()
    keepalived = cluster.each(lambda host: host.sh("pgrep keepalived"), cluster.control_plane)
    with traffic.flowing(cluster, {"kube-vip": f"{KUBE_VIP}:6443"}) as found, cluster.counting_starts() as started:
        run = cluster.play("renew", day2_force_renew=True).succeeds()
    figure(found)
    assert "does not restart" not in run.text and "No other host took" not in run.text
    for host in cluster.control_plane:
        assert has_the_hosts_file(host, "kube-vip") and started[host.name]["kube-vip"] == 1
        assert "lost the lease" not in host.sh("cat /var/log/pods/*kube-vip*/*/*.log")
    assert cluster.each(lambda host: host.sh("pgrep keepalived"), cluster.control_plane) == keepalived
    cluster.assert_nothing_to_do("renew")


def test_the_holder_gives_up_the_vip_for_any_restart_of_its_api_server(cluster):
    cluster.forget_back_off()
    (holder,) = vip_holders(cluster)
    only = {"day2_force_renew": True, "day2_cert_names": ["apiserver"]}
    cluster.play("renew", "--limit", holder.name, **only).succeeds().says("it must give up the VIP")
    assert vip_holders(cluster) not in ([], [holder])
    assert "lost the lease" not in holder.sh("cat /var/log/pods/*kube-vip*/*/*.log")


def test_the_holder_gives_up_the_vip_before_its_member_is_rebuilt(cluster):
    """Its kubelet is held, so no other kube-vip starts there until the member is back."""
    cluster.forget_back_off()
    (holder,) = vip_holders(cluster)
    run = cluster.play("replace_member", day2_member=holder.name, day2_force_replace=True).succeeds().says("is rebuilt")
    assert "No other host took" not in run.text and vip_holders(cluster) not in ([], [holder])
    assert "lost the lease" not in holder.sh("cat /var/log/pods/*kube-vip*/*/*.log")
    eventually(lambda: pid(holder, "kube-vip"), "kube-vip to run again")
    cluster.assert_nothing_to_do("renew")


def test_a_file_that_someone_else_has_replaced_is_a_pending_restart(cluster):
    host = cluster.control_plane[1]
    cluster.forget_back_off()
    host.sh(f"(cat {ADMIN}; echo '# by hand') > /root/admin; install -m 600 /root/admin {ADMIN}")
    assert not has_the_hosts_file(host, "kube-vip")
    assert cluster.report()[host.name]["pending_restarts"] == ["kube-vip"]
    assert cluster.report(day2_restart_consumers=[])[host.name]["pending_restarts"] == []
    with cluster.counting_starts() as started:
        cluster.play("renew").succeeds()
    assert started == {host.name: {"kube-vip": 1}} and has_the_hosts_file(host, "kube-vip")


def test_a_mount_from_another_file_system_is_named_and_then_restarted(cluster):
    host, elsewhere = cluster.control_plane[2], "/var/lib/kubelet/admin.conf"
    host.sh(f"mv {ADMIN} {elsewhere}; ln -s {elsewhere} {ADMIN}; [ $(stat -c %d {elsewhere}) != $(stat -c %d /etc) ]")
    run_pod(host, "reader", SLEEP)
    cluster.forget_back_off()
    run = cluster.play("renew", "--limit", host.name, **ONLY_ADMIN).succeeds()
    run.says("also used by python3, which day2 does not restart")
    assert not has_the_hosts_file(host, "reader")

    both = {"day2_restart_consumers": ["kube-vip", "reader"]}
    assert "does not restart" not in cluster.play("renew", "--limit", host.name, **both, **ONLY_ADMIN).succeeds().text
    assert has_the_hosts_file(host, "reader") and has_the_hosts_file(host, "kube-vip")
    cluster.forget_back_off()
    cluster.play("rollback", **both).succeeds()
    assert has_the_hosts_file(host, "reader") and has_the_hosts_file(host, "kube-vip")
    host.sh(f"rm {MANIFESTS}/reader.yml")
    eventually(lambda: not pid(host, "reader"), "the pod to go")


def test_a_unit_is_restarted_and_one_that_cannot_take_the_file_undoes_the_turn(cluster):
    host, path = cluster.first, f"{PKI}/etcd/healthcheck-client.crt"
    wanted = {
        "day2_force_renew": True,
        "day2_cert_names": ["etcd-healthcheck-client"],
        "day2_restart_consumers": [{"name": "exporter.service", "files": [path]}],
    }
    host.put("/root/exporter", f"[ ! -e /root/pinned ] || cmp /root/pinned {path} && cp {path} /root/has && sleep 9999")
    host.put("/etc/systemd/system/exporter.service", "[Service]\nExecStart=sh /root/exporter\n")
    host.sh("systemctl start exporter")
    cluster.play("renew", **wanted).succeeds().says("restarted exporter")
    host.sh(f"cmp {path} /root/has; cp {path} /root/pinned")

    with cluster.unchanged_files(cluster.control_plane[1:]):
        cluster.play("renew", **wanted).fails("exporter on cp1 did not come up", "rolled back")
    host.sh(f"cmp {path} /root/pinned; systemctl is-active exporter; systemctl stop exporter")
    cluster.play("renew", **wanted).succeeds()
    assert not host.works("systemctl is-active exporter")
    cluster.play("renew", day2_restart_consumers="exportr").succeeds().says("No host has a static pod or unit exportr")
