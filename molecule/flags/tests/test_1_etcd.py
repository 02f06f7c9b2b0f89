"""etcd's flags on a running cluster."""

import pytest
from cluster.flags import assert_metrics_and_probes, recorded
from cluster.hosts import MANIFESTS

V1BETA1 = """\
apiVersion: kubeadm.k8s.io/v1beta1
kind: ClusterConfiguration
etcd:
  local:
    extraArgs:
      listen-metrics-urls: http://localhost:9379/
"""


def test_metrics_from_a_v1beta1_file(cluster, tmp_path, figure):
    config = tmp_path / "kubeadm.yaml"
    config.write_text(V1BETA1)
    before = cluster.first.read(f"{MANIFESTS}/etcd.yaml")
    with cluster.probing() as gaps:
        run = cluster.play("etcd", day2_kubeadm_config_file=str(config)).succeeds().says("trailing slash")
    figure(f"etcd took {run.seconds:.0f}s; gaps: {gaps}")

    assert_metrics_and_probes(cluster, "localhost", 9379)
    assert cluster.first.read(f"{MANIFESTS}/etcd.yaml") == before.replace("2381", "9379").replace(
        "http://127.0.0.1", "http://localhost"
    ).replace("host: 127.0.0.1", "host: localhost")
    cluster.first.sh(
        "etcdutl snapshot status /var/lib/day2/snapshots/etcd/*.db || etcdctl snapshot status"
        " /var/lib/day2/snapshots/etcd/*.db"
    )
    cluster.assert_nothing_to_do("etcd", day2_kubeadm_config_file=str(config))


def test_kubeadm_would_write_the_flag_again(cluster):
    generate = (
        "cat > /root/recorded.yaml; KUBEADM_INIT_DRYRUN_DIR=/root/dry KUBEADM_UPGRADE_DRYRUN_DIR=/root/dry kubeadm init"
        " phase etcd local --dry-run --config /root/recorded.yaml"
    )
    assert "- --listen-metrics-urls=http://localhost:9379\n" in cluster.first.sh(generate, recorded(cluster))


@pytest.mark.slow
def test_metrics_from_a_variable(cluster, figure):
    with cluster.probing() as gaps:
        cluster.play("etcd", day2_etcd_extra_args={"listen-metrics-urls": "http://0.0.0.0:2381"}).succeeds()
    figure(f"gaps: {gaps}")
    assert_metrics_and_probes(cluster, None, 2381)
    cluster.each(lambda host: host.sh("pgrep -x etcd > /root/etcd.pid"), cluster.control_plane)


@pytest.mark.parametrize(
    ("variables", "says"),
    [
        ({"day2_etcd_extra_args": {"no-such-flag": 1}}, "flag provided but not defined: -no-such-flag"),
        ({"day2_scheduler_extra_args": {"no-such-flag": 1}}, "unknown flag: --no-such-flag"),
        (
            {"day2_etcd_extra_args": {"listen-client-urls": "https://127.0.0.1:2379,https://192.0.2.99:2379"}},
            "not an address of this host",
        ),
        ({"day2_apiserver_extra_args": {"anonymous-auth": False}}, "probes get 401"),
        ({"day2_apiserver_extra_args": {"audit-policy-file": "/etc/audit/policy.yaml"}}, "hostPath: /etc/audit"),
    ],
)
def test_what_would_break_restarts_nothing(cluster, variables, says):
    with cluster.unchanged(state=True, but_logs=True):
        cluster.play("reconcile", **variables).fails(says, "Nothing was changed")
