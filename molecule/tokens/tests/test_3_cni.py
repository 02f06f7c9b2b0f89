"""A token in the CNI's kubeconfig, where Calico keeps one for a day, holds up retire until it is replaced."""

KUBECONFIG = "/etc/cni/net.d/calico-kubeconfig"


def stage(cluster, name, **more):
    cluster.forget_back_off()
    return cluster.play("rotate_sa_key", day2_sa_key_stage=name, **more)


def write_as_calico_does(cluster):
    token = cluster.first.kubectl("create token workload --duration 24h")
    cluster.workers[0].put(KUBECONFIG, f"kind: Config\nusers:\n- name: calico\n  user:\n    token: {token}\n")
    return token


def test_the_cnis_token_holds_up_retire(cluster):
    old = write_as_calico_does(cluster)
    stage(cluster, "trust").succeeds()
    stage(cluster, "issue", day2_restart_workloads=True).succeeds()
    stage(cluster, "retire").fails(f"{KUBECONFIG} on w1", "Restart the DaemonSet that writes each").hides(old)
    new = write_as_calico_does(cluster)
    stage(cluster, "retire", day2_restart_workloads=True).succeeds()
    ask = f"curl -ks -o /dev/null -w %{{http_code}} -H 'Authorization: Bearer {new}' https://localhost:6443/api"
    assert {host.sh(ask) for host in cluster.control_plane} == {"200"}
