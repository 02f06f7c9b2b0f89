"""A file arrives with the flags that need it, and goes with them."""

import secrets

import yaml
from cluster.flags import NO_TRIAL, by_kubeadm, recorded
from cluster.hosts import eventually

POLICY, LOG = "/etc/kubernetes/audit-policy.yaml", "/var/log/audit/api.log"
FLAGS = {
    "day2_apiserver_extra_args": {"audit-policy-file": POLICY, "audit-log-path": LOG},
    "day2_apiserver_extra_volumes": [{"name": "audit", "hostPath": "/var/log/audit", "mountPath": "/var/log/audit"}],
}


def auditing(kind, **more):
    rule = {"level": "Metadata", "resources": [{"resources": [kind], **more}]}
    policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule]}
    return {**FLAGS, "day2_files": [{"path": POLICY, "content": policy}]}


def assert_logged(cluster, resource):
    for host in cluster.control_plane:
        host.kubectl(f"get {resource}")
        eventually(lambda host=host: host.works(f"grep -q /namespaces/default/{resource} {LOG}"), "an audit line", 10)


def test_one_run_turns_on_auditing(cluster):
    wanted = auditing("limitranges")
    wanted["day2_files"].append({"path": "/etc/kubernetes/idle.txt", "content": "nothing loads this"})
    with cluster.unchanged(state=True):
        run = cluster.play("reconcile", "--check", "--diff", **wanted).succeeds()
    run.says("+kind: Policy", "would restart kube-apiserver", "idle.txt in day2_files is not installed on cp1")
    with cluster.counting_starts() as started:
        cluster.play("reconcile", **wanted).succeeds()
    assert [started[host.name]["kube-apiserver"] for host in cluster.control_plane] == [1, 1, 1]
    assert_logged(cluster, "limitranges")
    assert {host.sh(f"stat -c %a {POLICY}") for host in cluster.control_plane} == {"600"}
    assert not cluster.workers[0].works(f"test -e {POLICY}")
    upgraded = by_kubeadm(cluster.first, yaml.safe_load(recorded(cluster)), "kube-apiserver")
    assert POLICY in [each["mountPath"] for each in upgraded["volumeMounts"]]
    cluster.assert_nothing_to_do("reconcile", **wanted)


def test_a_changed_policy_rolls_again(cluster):
    cluster.forget_back_off()
    cluster.play("reconcile", **auditing("resourcequotas")).succeeds()
    assert_logged(cluster, "resourcequotas")


def test_a_broken_policy_is_refused_or_undone(cluster):
    with cluster.unchanged():
        cluster.play("reconcile", **auditing("pods", resource="x")).fails("has the key resource")
        cluster.play("reconcile", **FLAGS, day2_files=[{"path": POLICY, "content": "a: [b"}]).fails("not valid YAML")
    cluster.forget_back_off()
    with cluster.unchanged_files(cluster.hosts[1:]), cluster.counting_starts() as started:
        cluster.play("reconcile", **auditing("pods", group="Not A Group"), **NO_TRIAL).fails(
            "rolled back", "healthy again"
        )
    assert set(started) == {"cp1"} and "resourcequotas" in cluster.first.read(POLICY)
    cluster.assert_healthy()


def test_a_secret_file_is_shown_nowhere_and_goes_with_its_flag(cluster):
    path, token = "/etc/kubernetes/tokens/static.csv", secrets.token_hex(16)
    source = cluster.inventory / "tokens.txt"
    source.write_text(f"{token},robot,1\r\n")
    wanted = {
        "day2_apiserver_extra_args": {"token-auth-file": path},
        "day2_files": [{"path": path, "src": str(source)}],
    }
    ask = f"curl -ks -o /dev/null -w %{{http_code}} -H 'Authorization: Bearer {token}' https://localhost:6443/api"
    cluster.forget_back_off()
    try:
        for words in (["--check"], []):
            run = cluster.play("control_plane", "--limit", "cp1", "-vvv", "--diff", *words, **wanted).succeeds()
            assert token not in run.raw
    finally:
        source.unlink()
    assert cluster.first.sh(ask) == "200"
    cluster.play("rollback", "--limit", "cp1").succeeds()
    assert cluster.first.sh(ask) == "401" and not cluster.first.works(f"test -e {path}")
