"""A renewal under Mitogen, which keeps its interpreters on the hosts and kills them when the connection drops."""

import pytest
from cluster import mitogen
from cluster.hosts import PKI, eventually

SERVING = f"{PKI}/apiserver.crt"
# Mitogen would overrule the ssh configuration, and hosts that are thrown away have no known keys.
MITOGEN = {**mitogen.MITOGEN, "ANSIBLE_HOST_KEY_CHECKING": "false"}


def test_a_renewal_restarts_each_api_server_once(cluster):
    before = cluster.each(lambda host: host.x509(SERVING, "-serial"), cluster.control_plane)
    cluster.forget_back_off()
    with cluster.counting_starts() as started:
        cluster.play("renew", env=MITOGEN, day2_force_renew=True, day2_cert_names=["apiserver"]).succeeds()
    for host in cluster.control_plane:
        assert started[host.name]["kube-apiserver"] == 1 and "etcd" not in started[host.name]
        assert host.served(6443) == host.x509(SERVING, "-serial") != before[host.name]
    cluster.assert_nothing_to_do("renew", env=MITOGEN)


@pytest.mark.slow
def test_a_turn_runs_to_its_end_when_the_controller_dies(cluster):
    host = cluster.first
    cluster.forget_back_off()
    before, pid = host.x509(SERVING, "-serial"), host.sh("pgrep -x kube-apiserver")
    renewal = {"day2_force_renew": True, "day2_cert_names": ["apiserver"], "day2_drain_grace": "8s"}
    run = cluster.play("renew", "--limit", host.name, env=MITOGEN, **renewal).until("turn 1 of 1")
    eventually(lambda: host.x509(SERVING, "-serial") != before, "the new certificate", 60)
    run.kill()
    eventually(lambda: not host.works("pgrep -f '[m]itogen:'"), "the turn's end", 120)
    assert host.ready() and host.sh("pgrep -x kube-apiserver") != pid
    cluster.assert_nothing_to_do("renew")
