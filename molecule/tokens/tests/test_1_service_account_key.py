"""The workload gets no 401, and afterwards an old token does."""

import base64
import json

import pytest
from cluster.hosts import PKI, eventually

SECRET = """
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata: {name: for-ci, annotations: {kubernetes.io/service-account.name: workload}}
"""


@pytest.fixture(scope="module")
def old_token(cluster):
    return cluster.first.kubectl("create token workload --duration 2h")


def stage(cluster, name, *arguments, **more):
    if name != "retire":
        cluster.forget_back_off()
    return cluster.play("rotate_sa_key", *arguments, day2_sa_key_stage=name, **more)


def answers(cluster, token):
    ask = f"curl -ks -o /dev/null -w %{{http_code}} -H 'Authorization: Bearer {token}' https://localhost:6443/api"
    return {host.sh(ask) for host in cluster.control_plane}


def key_ids(cluster):
    (ids,) = {
        frozenset(each["kid"] for each in json.loads(host.kubectl("get --raw /openid/v1/jwks"))["keys"])
        for host in cluster.control_plane
    }
    return ids


def signer(host):
    digest = host.sh(f"openssl pkey -in {PKI}/sa.key -pubout -outform der | sha256sum")
    return base64.urlsafe_b64encode(bytes.fromhex(digest[:64])).decode().rstrip("=")


def refusals(cluster):
    """A pod that has ever got a 401 says so with its next write."""
    return cluster.first.kubectl("get configmap workload -o jsonpath={.data}").count("refused")


def test_an_abort_goes_back_to_the_old_key(cluster, old_token):
    before = key_ids(cluster)
    with cluster.unchanged():
        stage(cluster, "retire").fails("Run the stage trust first")
    stage(cluster, "trust").succeeds()
    assert len(key_ids(cluster)) == 2 and {signer(cluster.first)} == before
    stage(cluster, "abort").succeeds()
    assert key_ids(cluster) == before and answers(cluster, old_token) == {"200"}


def test_trust_and_issue_keep_every_token(cluster, old_token):
    cluster.first.put("/root/secret.yaml", SECRET)
    cluster.first.kubectl("create -f /root/secret.yaml")
    old = signer(cluster.first)
    stage(cluster, "trust").succeeds()
    cluster.assert_nothing_to_do("rotate_sa_key", day2_sa_key_stage="trust")
    stage(cluster, "issue", "-vvv").succeeds()
    (new,) = {signer(host) for host in cluster.control_plane}
    assert key_ids(cluster) == {old, new} and answers(cluster, old_token) == {"200"}
    cluster.play("check").succeeds().says("the service-account key is at the stage issue")


def test_retire_names_who_holds_an_old_token(cluster):
    pod = cluster.first.kubectl("get pods -l app=workload -o jsonpath={.items[0].metadata.name}")
    with cluster.unchanged():
        stage(cluster, "retire").fails("Pods that have one:", f"default/{pod}", "Secrets: default/for-ci", "only once")
        stage(cluster, "retire", "--limit", "kube_control_plane").fails("have not been asked: w1")
        stage(cluster, "retire", "--check", day2_force_retire=True).succeeds().says("these lose their tokens")


def test_with_its_holders_restarted_the_old_key_goes(cluster, old_token):
    run = stage(cluster, "retire", day2_restart_workloads=True).fails("Secrets: default/for-ci")
    run.says("Deployment default/workload", "DaemonSet kube-system/kube-proxy")
    assert "Pods that" not in run.text
    cluster.first.kubectl("""patch secret for-ci --type json -p '[{"op": "remove", "path": "/data/token"}]'""")
    token = eventually(
        lambda: cluster.first.kubectl("get secret for-ci -o jsonpath={.data.token} | base64 -d"), "a token"
    )
    cluster.forget_back_off()
    assert "restarted Dep" not in stage(cluster, "retire", day2_restart_workloads=True).succeeds().text
    assert key_ids(cluster) == {signer(cluster.first)}
    eventually(lambda: answers(cluster, old_token) == {"401"}, "the cache of tokens to run out", 30)
    assert answers(cluster, token) == {"200"}
    assert not cluster.first.sh("ls /var/lib/day2/rotation")
    assert refusals(cluster) == 0
    cluster.assert_nothing_to_do("rotate_sa_key", day2_sa_key_stage="retire")
    cluster.first.kubectl("delete secret for-ci")
