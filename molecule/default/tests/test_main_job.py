"""The main job, on whatever Ansible, Python, Kubernetes and machines are at hand."""

from cluster.hosts import PKI


def test_a_renewal_and_a_flag_survive_a_reboot(cluster, figure):
    figure(cluster.first.sh("kubelet --version; systemd-detect-virt; stat -fc %T /sys/fs/cgroup").replace("\n", ", "))
    versions = "import sys, cryptography; print(sys.version.split()[0], cryptography.__version__)"
    show = f"""
    - hosts: cp1
      gather_facts: false
      tasks:
        - {{command: "{{{{ ansible_python_interpreter }}}} -c '{versions}'", register: host}}
        - debug: {{msg: "core {{{{ ansible_version.full }}}}, Python and cryptography {{{{ host.stdout }}}}"}}
    """
    figure(cluster.play(show).succeeds().text.split('"msg": "')[1].split('"')[0])
    flags = {
        "day2_etcd_extra_args": {"listen-metrics-urls": "http://127.0.0.1:2391"},
        "day2_renew_kubelet_serving": True,
    }
    cluster.age(10)
    cluster.play("check", day2_fail_on=["due"]).fails("apiserver is due")
    cluster.play("reconcile", **flags).succeeds()
    cluster.assert_nothing_to_do("reconcile", **flags)

    cluster.reboot()
    for host in cluster.control_plane:
        assert host.lasts(f"{PKI}/apiserver.crt", 360)
        assert host.served(6443) == host.x509(f"{PKI}/apiserver.crt", "-serial")
        assert "etcd_server_has_leader 1" in host.sh("curl -sf http://127.0.0.1:2391/metrics")
    cluster.assert_leases_are_renewed()
    anything = ["due", "expired", "invalid", "missing", "unhealthy", "drift"]
    cluster.play("check", day2_fail_on=anything, **flags).succeeds()
    cluster.assert_nothing_to_do("reconcile", **flags)
