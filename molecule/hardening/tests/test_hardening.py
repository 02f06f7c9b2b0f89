"""One run hardens a stock cluster. Each setting is judged by what the processes do."""

import shutil

import pytest
from cluster import encryption, examples, kubelets, traffic
from cluster.hosts import PKI

EXAMPLE = examples.ROOT / "docs/hardened"
SITE = (EXAMPLE / "site.yml").read_text()
PORTS = (2379, 6443, 10250, 10257, 10259)
ADMIN = f"--cert {PKI}/apiserver-kubelet-client.crt --key {PKI}/apiserver-kubelet-client.key"


@pytest.fixture(scope="module")
def hardened(cluster, tmp_path_factory):
    """The example's variables, on the lab's hosts."""
    folder = tmp_path_factory.mktemp("example") / "inventory"
    shutil.copytree(EXAMPLE / "inventory", folder)
    shutil.copy(cluster.inventory / "hosts.yml", folder)
    return cluster.with_inventory(folder)


def weak_ports(host):
    ask = (
        "openssl s_client -connect localhost:{} -tls1_2 -cipher ECDHE-RSA-AES128-SHA:ECDHE-ECDSA-AES128-SHA </dev/null"
    )
    return [port for port in PORTS if "Cipher is ECDHE" in host.attempt(ask.format(port)).stdout]


def profiling_ports(host):
    ask = f"curl -ksf -o /dev/null {ADMIN} https://localhost:{{}}/debug/pprof/goroutine"
    return [port for port in PORTS[1:] if host.works(ask.format(port))]


def test_one_run_hardens_the_cluster_while_the_workload_runs(hardened, figure):
    first = hardened.first
    first.kubectl("create secret generic older --from-literal a=b")
    assert weak_ports(first) == list(PORTS) and profiling_ports(first) == list(PORTS[1:])
    with hardened.unchanged(state=True):
        assert hardened.play(SITE, "--check").succeeds().changed
    with traffic.workload_undisturbed(hardened):
        figure(f"it took {hardened.play(SITE).succeeds().seconds:.0f}s")
    assert [kind.split(":")[0] for kind in encryption.stored_with(hardened)] == ["secretbox"]
    for host in hardened.nodes:
        live = kubelets.configz(hardened, host)
        assert (live["podPidsLimit"], live["enableDebugFlagsHandler"]) == (4096, False)
        assert (live["tlsMinVersion"], live["authorization"]["mode"]) == ("VersionTLS12", "Webhook")
        assert host.sh("curl -ks https://localhost:10250/pods") == "Unauthorized"
        assert not host.works("curl -s localhost:10255/pods") and not live["enableProfilingHandler"]
        assert kubelets.is_verified(host) and weak_ports(host) == []
    for host in hardened.control_plane:
        assert profiling_ports(host) == []
        host.kubectl(f"create role audited-{host} --verb get --resource pods")
        assert host.works(f"sleep 1; grep RequestResponse /var/log/kubernetes/audit/api.log | grep audited-{host}")
        flags = host.command_line("kube-apiserver")
        assert {f"--kubelet-certificate-authority={PKI}/ca.crt", "--audit-log-maxage=30"} <= set(flags)
        assert {"--audit-log-maxbackup=10", "--audit-log-maxsize=100"} <= set(flags)
        for program in ("kube-apiserver", "kube-controller-manager", "kube-scheduler"):
            assert "--tls-min-version=VersionTLS12" in host.command_line(program)
        assert host.kubectl("-n kube-system logs --tail 1 daemonset/kube-proxy")
    hardened.play("check", day2_fail_on=["unhealthy", "drift"]).succeeds()


def test_a_second_run_does_nothing(hardened):
    hardened.assert_nothing_to_do(SITE)
