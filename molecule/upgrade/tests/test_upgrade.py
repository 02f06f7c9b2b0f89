"""What an earlier release has left on a host works with this one, and its timer with what this one leaves."""

import subprocess
from pathlib import Path

import pytest
from cluster.archives import Safe
from cluster.hosts import MANIFESTS, PKI, eventually

RELEASES = {"1.1.0": "d16056c", "1.0.0": "6cb2867"}
FLAG = {"day2_scheduler_extra_args": {"v": 2}}


@pytest.fixture(scope="module", params=RELEASES)
def released(tmp_path_factory, request):
    return checked_out(request.param, tmp_path_factory.mktemp("released"))


def checked_out(release, folder):
    """Return the environment for a run of an old release, which comes from git's history."""
    own = folder / "ansible_collections/day2/kubeadm"
    own.mkdir(parents=True)
    archive = subprocess.check_output(["git", "archive", RELEASES[release]], cwd=Path(__file__).parents[3])
    subprocess.run(["tar", "-x"], input=archive, cwd=own, check=True)
    return {"ANSIBLE_COLLECTIONS_PATH": str(folder)}


def digests(host):
    return host.sh(f"sha256sum {PKI}/*.crt {PKI}/etcd/*.crt {MANIFESTS}/* /etc/kubernetes/*.conf")


def test_an_old_releases_run_is_left_alone_and_can_be_rolled_back(cluster, released):
    cluster.age(10, hosts=cluster.control_plane)
    before = digests(cluster.first)
    cluster.play("reconcile", env=released, **FLAG).succeeds()
    assert cluster.first.lasts(f"{PKI}/apiserver.crt", 300)
    cluster.assert_nothing_to_do("reconcile", **FLAG)
    cluster.forget_back_off()
    cluster.play("rollback").succeeds()
    assert digests(cluster.first) == before and "--v=2" not in cluster.first.command_line("kube-scheduler")
    assert 'value: "2"' not in cluster.first.kubectl("-n kube-system get configmap kubeadm-config -o yaml")
    cluster.assert_healthy()


def test_an_old_releases_timer_works_on_our_state_and_its_run_can_be_rolled_back(cluster, released):
    host = cluster.first
    cluster.play("timer", env=released, day2_timer_calendar="2099-01-01").succeeds()
    cluster.forget_back_off()
    cluster.play("reconcile", day2_scheduler_extra_args={"v": 3}).succeeds()
    left = "{stage: true, component: kube-scheduler, extra_args: {v: 4}, stage_id: left}"
    cluster.play(f"- {{hosts: cp1, become: true, tasks: [day2.kubeadm.static_pod_reconcile: {left}]}}\n").succeeds()
    cluster.age(10, f"{PKI}/apiserver.crt", hosts=[host])
    aged = host.x509(f"{PKI}/apiserver.crt", "-serial")
    cluster.forget_back_off()
    host.sh("systemctl start day2-renew.service")
    assert host.lasts(f"{PKI}/apiserver.crt", 300) and host.served(6443) == host.x509(f"{PKI}/apiserver.crt", "-serial")
    cluster.assert_nothing_to_do("reconcile", day2_scheduler_extra_args={"v": 3})
    cluster.forget_back_off()
    cluster.play("rollback").succeeds()
    assert host.served(6443) == aged and "--v=3" in host.command_line("kube-scheduler")


def test_an_old_releases_turn_that_was_cut_short_is_finished(cluster, released):
    host = cluster.first
    cluster.forget_back_off()
    run = cluster.play("renew", env=released)
    eventually(lambda: host.works("grep -rqs '\"open\"' /var/lib/day2/backups"), "the turn to begin")
    host.sh("kill -9 $(lslocks -no PID,PATH | awk '/var.lib.day2$/ {print $1}')")
    run.fails()
    cluster.play("renew").succeeds()
    assert host.lasts(f"{PKI}/apiserver.crt", 300) and host.served(6443) == host.x509(f"{PKI}/apiserver.crt", "-serial")
    assert not host.works("grep -rqs '\"open\"' /var/lib/day2/backups")
    cluster.assert_nothing_to_do("renew")


def test_an_archive_of_the_first_release_with_archives_is_restored(cluster, tmp_path):
    host, safe = cluster.first, Safe(tmp_path)
    host.kubectl("create secret generic kept --from-literal=word=saved")
    cluster.play("backup", env=checked_out("1.1.0", tmp_path), **safe.backup).succeeds()
    host.kubectl("delete secret kept")
    cluster.forget_back_off()
    cluster.play("restore", day2_restore_confirm=True, **safe.restore()).succeeds()
    assert host.kubectl("get secret kept -o jsonpath={.data.word} | base64 -d") == "saved"
    cluster.assert_healthy()
