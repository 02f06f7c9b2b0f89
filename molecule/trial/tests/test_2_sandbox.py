"""What a trial's program can reach, as /proc shows it, and what happens where no trial can run."""

import json

import pytest
from cluster.hosts import MANIFESTS, PKI, eventually

FLAG = {"day2_apiserver_extra_args": {"max-requests-inflight": 401}}
# Freezes the first trial that it sees, once the program has been loaded.
CATCH = "until pkill -STOP -f '^day2-sandbox-kube-apiserver'; do sleep 0.02; done"
CAUGHT = "pgrep -f '^day2-sandbox-kube-apiserver'"


def test_the_program_is_shut_in_and_dies_with_the_run(cluster):
    host = cluster.first
    mounts = host.read("/proc/1/mountinfo")
    host.sh(f'systemd-run --quiet --collect sh -c "{CATCH}"')
    run = cluster.play("control_plane", "--check", **FLAG)
    pid = eventually(lambda: host.attempt(CAUGHT).stdout.strip(), "the trial", 60, pause=0.05)
    status = dict(line.split(":\t") for line in host.sh(f"grep -E '^(Cap|NoNew|PPid)' /proc/{pid}/status").splitlines())
    host.sh(f"kill -STOP {status['PPid']}")

    assert (int(status["CapEff"], 16), int(status["CapBnd"], 16), status["NoNewPrivs"]) == (0x402, 0x402, "1")
    assert [each["ifname"] for each in json.loads(host.sh(f"nsenter -t {pid} -n ip -j link show up"))] == ["lo"]
    for kind in ("net", "mnt", "pid", "ipc"):
        assert host.sh(f"readlink /proc/{pid}/ns/{kind}") != host.sh(f"readlink /proc/1/ns/{kind}")
    writable = host.sh(f"awk '$6 !~ /^ro/ {{print $5}}' /proc/{pid}/mountinfo").split()
    assert sorted(writable) == ["/dev/null", "/dev/random", "/dev/urandom"]
    inside = host.sh(f"find /proc/{pid}/root/ -xdev -type f,s -printf '%P\\n'").split()
    assert "etc/kubernetes/pki/apiserver.key" in inside and "etc/kubernetes/pki/ca.key" not in inside
    assert host.sh(f"awk '/Max data size/ {{print $4}}' /proc/{pid}/limits") == str(384 << 20)

    host.sh(f"kill -KILL {status['PPid']}")
    run.wait()
    eventually(lambda: not host.works(CAUGHT), "the program to end", 10)
    assert host.read("/proc/1/mountinfo") == mounts and not host.works("ls -d /tmp/day2-* /dev/shm/root")


def test_a_file_that_was_broken_by_hand_is_not_loaded_by_a_renewal(cluster):
    worker, config = cluster.workers[0], "/var/lib/kubelet/config.yaml"
    with cluster.replaced(worker, config, f"echo 'maxPods: -1' >> {config}"), cluster.unchanged():
        cluster.play("renew").fails("kubelet would not start on w1", "must not be a negative number")
    cluster.forget_back_off()


def test_a_kubelets_flag_that_was_added_since_its_start_is_tried(cluster):
    worker, flags = cluster.workers[0], "/var/lib/kubelet/kubeadm-flags.env"
    with cluster.replaced(worker, flags, f"""sed -i 's/="/&--network-plugin=cni /' {flags}"""):
        run = cluster.play("kubelet", "--check", day2_kubelet_config={"maxPods": 99})
        run.fails("kubelet would not start on w1", "unknown flag: --network-plugin")


def test_a_link_among_the_hosts_libraries_does_not_lead_out_of_the_sandbox(cluster):
    host, real = cluster.first, "/etc/ssl/certs/corp.pem"
    host.sh(f"cp {PKI}/ca.crt {real}; test -L /usr/lib/ssl/certs")
    before = host.sh(f"stat -c %z {real}")
    flags = {
        "oidc-issuer-url": "https://a.invalid",
        "oidc-client-id": "a",
        "oidc-ca-file": "/usr/lib/ssl/certs/corp.pem",
    }
    volume = {"name": "certs", "hostPath": "/usr/lib/ssl/certs", "mountPath": "/usr/lib/ssl/certs", "readOnly": True}
    variables = {"day2_apiserver_extra_args": flags, "day2_apiserver_extra_volumes": [volume]}
    run = cluster.play("control_plane", "--check", **variables).succeeds()
    assert "no trial start" not in run.text and host.sh(f"stat -c %z {real}") == before


def test_a_pod_that_is_not_root_must_be_able_to_read_its_file(cluster):
    host, manifest = cluster.first, f"{MANIFESTS}/kube-scheduler.yaml"
    as_user = f"sed 's/^  securityContext:$/&\\n    runAsUser: 1234/' {manifest} > /root/m; mv /root/m {manifest}"
    host.sh(f"chown 1234 /etc/kubernetes/scheduler.conf; {as_user}")
    eventually(lambda: host.works("pgrep -u 1234 kube-scheduler") and host.ready(), "the scheduler as a user")
    head = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    entry = {
        "path": "/etc/own.yaml",
        "content": {**head, "clientConnection": {"kubeconfig": "/etc/kubernetes/scheduler.conf"}},
    }
    flags = {"day2_scheduler_extra_args": {"config": entry["path"]}}
    cluster.play("control_plane", "--check", day2_files=[entry], **flags).fails("/etc/own.yaml: permission denied")
    cluster.play("control_plane", "--check", day2_files=[{**entry, "mode": "0644"}], **flags).succeeds()


@pytest.fixture
def no_sandbox(cluster):
    """The sandbox's thread finds no folder to mount its own over."""
    cluster.first.sh("umount -l /dev/shm; rmdir /dev/shm")
    yield
    cluster.first.sh("mkdir /dev/shm; mount -t tmpfs tmpfs /dev/shm")


def test_without_a_sandbox_a_renewal_says_so_and_goes_on(cluster, no_sandbox):
    host, kubeconfig = cluster.first, "/etc/kubernetes/controller-manager.conf"
    cluster.age(10, kubeconfig, hosts=[host])
    cluster.play("renew").succeeds().says("has had no trial start on cp1, since no sandbox can be set up")
    assert host.lasts(kubeconfig, 360)
