"""What must stop a renewal, and what must not."""

import pytest
from cluster.hosts import MANIFESTS, PKI, eventually


def test_with_one_member_down_no_other_restarts(cluster):
    *others, down = cluster.control_plane
    cluster.forget_back_off()
    down.sh(f"mv {MANIFESTS}/etcd.yaml /root/")
    try:
        eventually(lambda: not down.works("pgrep -x etcd"), "etcd to stop")
        cluster.play("""
            - hosts: cp1
              become: true
              gather_facts: false
              tasks:
                - {day2.kubeadm.etcd_info: , register: info}
                - assert: {that: "not info.healthy and info.spare == 0"}
                - assert: {that: "info.members | map(attribute='healthy') == [true, true, false]"}
            """).succeeds()
        with cluster.counting_starts() as started:
            files = cluster.each(lambda host: host.files(), others)
            run = cluster.play("renew", day2_force_renew=True, day2_cert_names=["etcd-peer"])
            run.fails(
                "Not restarting etcd on cp1: cp3 is unhealthy",
                "only 1 of 3 voters would remain and quorum needs 2",
                "Nothing was changed",
            )
        assert not any("etcd" in each for each in started.values())
        assert cluster.each(lambda host: host.files(), others) == files
    finally:
        # An API server without its etcd would hold up the kubelet's calls, and with them etcd's pod.
        down.sh("systemctl stop kubelet; pkill -9 kube-apiserver || true")
        down.sh(f"mv /root/etcd.yaml {MANIFESTS}/; systemctl start kubelet")
        cluster.wait_until_healthy()


@pytest.mark.slow
def test_a_member_that_is_down_goes_first_and_is_repaired(cluster):
    broken = cluster.control_plane[-1]
    broken.sh(f"rm {PKI}/etcd/peer.crt; pkill -x etcd")
    with cluster.counting_starts() as started:
        run = cluster.play(
            "renew", "--limit", "cp2,cp3", day2_force_renew=True, day2_cert_names=["etcd-peer"]
        ).succeeds()
    assert run.text.index("and prove cp3") < run.text.index("and prove cp2")
    assert started["cp2"]["etcd"] == 1 and "etcd" not in started.get("cp1", {})
    cluster.wait_until_healthy()


def test_an_unreachable_worker_does_not_block_the_control_plane(cluster, tmp_path):
    gone = tmp_path / "gone.yml"
    gone.write_text(f"kube_node: {{hosts: {{{cluster.workers[0].name}: {{ansible_port: 9}}}}}}")
    before = cluster.first.x509("/etc/kubernetes/admin.conf", "-serial")
    run = cluster.play("renew", "-i", str(gone), day2_force_renew=True, day2_cert_names=["admin.conf"]).fails(
        "UNREACHABLE"
    )
    assert set(run.changed) == {host.name for host in cluster.control_plane}
    assert cluster.first.x509("/etc/kubernetes/admin.conf", "-serial") != before
    cluster.play("check", "-i", str(gone), day2_report_dir=str(tmp_path)).fails(
        "Its state is unknown", "apiserver-etcd-client"
    )
    assert '"unknown"' in (tmp_path / "report.json").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "spoil", "says"),
    [
        (
            f"{PKI}/front-proxy-client.crt",
            "echo junk > $path",
            ["cannot be read: it holds no certificate", "Restore the right file"],
        ),
        (
            f"{PKI}/front-proxy-client.key",
            "openssl genrsa -out $path 2048",
            ["is not the key of", "Restore the right file"],
        ),
        (f"{PKI}/front-proxy-ca.crt", "{age} -1 $path", ["expired on", "day2_ca_stage=extend"]),
    ],
)
def test_a_bad_file_on_one_host_stops_all_writing(cluster, path, spoil, says):
    host = cluster.control_plane[1]
    with (
        cluster.replaced(host, path, f"path={path}; " + spoil.replace("{age}", host.script("age.py"))),
        cluster.unchanged(),
    ):
        cluster.play("renew", day2_force_renew=True).fails(path, *says, "Nothing was changed")


def test_a_ca_without_its_key_is_named(cluster):
    cluster.each(lambda host: host.sh(f"mv {PKI}/front-proxy-ca.key /root/"), cluster.control_plane)
    try:
        with cluster.unchanged():
            cluster.play("check").succeeds()
            cluster.play("renew", day2_force_renew=True).fails(
                f"key of {PKI}/front-proxy-ca.crt", "front-proxy-client", "set day2_csr_dir"
            )
    finally:
        cluster.each(lambda host: host.sh(f"mv /root/front-proxy-ca.key {PKI}/"), cluster.control_plane)


@pytest.mark.slow
def test_check_needs_no_api_and_calls_nothing_unused_missing(cluster):
    def certificates():
        return {name: found["certificates"] for name, found in cluster.report().items()}

    before = certificates()
    names = {name: {each["name"] for each in found} for name, found in before.items()}
    assert names["w1"] == {"ca", "kubelet.conf", "kubelet-serving"}
    assert names["cp1"] - names["cp2"] == {"super-admin.conf"} and len(names["cp2"]) == 15
    assert not [each for found in before.values() for each in found if each["status"] == "missing"]

    cluster.each(
        lambda host: host.sh("systemctl stop kubelet; pkill -9 kube-apiserver; pkill -9 -x etcd"), cluster.control_plane
    )
    try:
        assert certificates() == before
    finally:
        cluster.each(lambda host: host.sh("systemctl start kubelet"), cluster.control_plane)
        cluster.wait_until_healthy()
