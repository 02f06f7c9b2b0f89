"""A turn decides under the lock, and a failure tells the truth about every host."""

import re
import time

import pytest
from cluster.flags import NO_TRIAL, recorded
from cluster.hosts import MANIFESTS, PKI, eventually

SCHEDULER = f"{MANIFESTS}/kube-scheduler.yaml"
TURN = "Gate, install, restart and prove "


def manifests(cluster):
    return cluster.each(lambda host: host.read(SCHEDULER), cluster.control_plane)


def test_an_edit_made_while_the_turn_waits_for_the_lock_is_kept(cluster):
    host = cluster.first
    lease = host.sh(host.etcdctl("lease grant 200")).split()[1]
    host.sh(host.etcdctl(f"""put --lease {lease} /day2/lock '{{"holder": "another", "since": {time.time()}}}'"""))
    run = cluster.play("control_plane", "--limit", host.name, day2_scheduler_extra_args={"v": 1}).until(TURN)
    eventually(lambda: host.works("cd /var/lib/day2; ! flock -n . true"), "the turn to begin")
    host.sh(f"sleep 3; echo '# by hand' >> {SCHEDULER}; {host.etcdctl(f'lease revoke {lease}')}")
    run.succeeds().says("waited for the cluster's lock")
    assert "# by hand" in host.read(SCHEDULER) and "--v=1" in host.command_line("kube-scheduler")


def test_a_flag_that_is_fatal_on_the_second_host_only(cluster):
    config = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
    config += "clientConnection: {kubeconfig: /etc/kubernetes/scheduler.conf}\n"
    for host in cluster.control_plane:
        host.put("/etc/scheduler/config.yaml", config + ("noSuchField: 1\n" if host.name == "cp2" else ""))
    wanted = {
        "day2_scheduler_extra_args": {"config": "/etc/scheduler/config.yaml"},
        "day2_scheduler_extra_volumes": [{"name": "own", "hostPath": "/etc/scheduler", "mountPath": "/etc/scheduler"}],
    }
    before, config_map = manifests(cluster), recorded(cluster)
    states = ("cp2: has its old files back", "cp3: no file was changed", "day2.kubeadm.rollback")
    with cluster.unchanged():
        cluster.play("control_plane", **wanted).fails("cp2", "noSuchField", "Nothing was changed")
    failed = cluster.play("control_plane", **wanted, **NO_TRIAL).fails("noSuchField", *states)
    first = re.search(r"cp1: keeps 1 file of run (\S+) \(kube-scheduler.yaml\)", failed.text)[1]
    assert [name for name, text in manifests(cluster).items() if text != before[name]] == ["cp1"]

    cluster.control_plane[1].put("/etc/scheduler/config.yaml", config)
    cluster.forget_back_off()
    cluster.play("control_plane", **wanted).succeeds()
    assert "/etc/scheduler" in recorded(cluster)

    cluster.forget_back_off()
    cluster.play("rollback").succeeds().says(f"Undoing run {first}, with ", "put back the files of run")
    assert (manifests(cluster), recorded(cluster)) == (before, config_map)
    for host in cluster.control_plane:
        assert not [word for word in host.command_line("kube-scheduler") if word.startswith("--config")]
    with cluster.unchanged(state=True):
        cluster.play("rollback").succeeds().says(f"No host has a file of run {first}", "already undone")


def test_a_recover_that_fails_with_nothing_changed_says_so(cluster):
    host = cluster.control_plane[2]
    spoil = f"sed 's/^    - kube-scheduler$/&\\n    - --no-such/' {SCHEDULER} > /root/m; mv /root/m {SCHEDULER}"
    with cluster.replaced(host, SCHEDULER, spoil):
        eventually(lambda: not host.works("pgrep -f '^kube-scheduler '"), "the scheduler to stop")
        run = cluster.play("recover", day2_restart_timeout="8s").fails(
            "--no-such", "cp1, cp2, cp3: no file was changed"
        )
        assert "in place" not in run.text
    host.sh("systemctl restart kubelet")
    cluster.wait_until_healthy()


def test_a_module_that_dies_in_its_undo_is_finished_by_the_next_run(cluster):
    """The module is killed when the first of a pair of files has gone back."""
    host, pair = cluster.first, f"{PKI}/etcd/healthcheck-client"
    cluster.forget_back_off()
    before = host.sh(f"cat {pair}.key {pair}.crt {SCHEDULER}")
    hook = (
        "import os, sys\nseen = []\n"
        "def hook(event, args):\n"
        f"    if event == 'os.rename' and args[1] == '{pair}.crt':\n"
        "        seen.append(1)\n"
        "        len(seen) == 2 and os.kill(os.getpid(), 9)\n"
        "sys.addaudithook(hook)\n"
    )
    site = host.sh("realpath $(python3 -c 'import sitecustomize as s; print(s.__file__)')")
    renewal = {"day2_force_renew": True, "day2_rotate_keys": True, "day2_cert_names": ["etcd-healthcheck-client"]}
    with cluster.replaced(host, site, "true"):
        host.put(site, hook)
        fatal = {"day2_scheduler_extra_args": {"leader-elect-lease-duration": "1s"}, **NO_TRIAL}
        cluster.play("reconcile", "--limit", host.name, **fatal, **renewal).fails()
    assert host.sh(f"openssl pkey -pubout -in {pair}.key") != host.x509(f"{pair}.crt", "-pubkey")

    cluster.play("renew").succeeds().says("had been cut short on cp1", "cp1 is healthy again")
    assert host.sh(f"cat {pair}.key {pair}.crt {SCHEDULER}") == before
    cluster.assert_healthy()
    cluster.assert_nothing_to_do("renew")


@pytest.mark.parametrize(
    ("groups", "says"),
    [
        ({"kube_control_plane": "cp1 cp2 cp3 w1"}, ["w1 is in kube_control_plane, but runs no API server"]),
        (
            {"kube_control_plane": "cp1", "kube_node": "w1"},
            ["The cluster has 3 hosts that run kube-apiserver", "Nothing is checked or changed on cp2, cp3"],
        ),
        ({"kube_control_plane": "cp1 cp2", "kube_node": "cp3"}, ["cp3 runs kube-apiserver, but is not in"]),
    ],
)
@pytest.mark.parametrize("playbook", ["check", "renew"])
def test_groups_that_do_not_fit_the_cluster_are_named(cluster, tmp_path, playbook, groups, says):
    hosts = re.sub(r"(?m)^    (kube_\w+|etcd):", r"    was_\1:", (cluster.inventory / "hosts.yml").read_text())
    (tmp_path / "hosts.yml").write_text(hosts)
    (tmp_path / "more").write_text(
        "".join(f"[{name}]\n{chr(10).join(each.split())}\n" for name, each in groups.items())
    )
    cluster.with_inventory(tmp_path).play(playbook).succeeds().says(*says)


def test_groups_that_fit_get_no_warning(cluster):
    text = cluster.play("check").succeeds().text
    assert "runs no" not in text and "The cluster has" not in text and "is not in" not in text
