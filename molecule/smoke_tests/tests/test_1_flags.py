"""Flags that are known to do harm are refused. With the refusals turned off, the smoke tests catch the same flags."""

import pytest
from cluster.hosts import PKI

OLD, NEW = "https://kubernetes.default.svc.cluster.local", "https://issuer.example.org"
ISSUER, AUTHORITY = {"service-account-issuer": NEW}, {"kubelet-certificate-authority": f"{PKI}/ca.crt"}
MANAGER = "kube-controller-manager"


def status_with(cluster, token):
    ask = f"curl -sk -o /dev/null -w '%{{http_code}}' -H 'Authorization: Bearer {token}' https://localhost:6443/api"
    return set(cluster.each(lambda host: host.sh(ask), cluster.control_plane).values())


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (ISSUER, f'service-account-issuer: ["{OLD}", "{NEW}"]'),
        ({"service-account-issuer": [NEW, OLD]}, "the other API servers would refuse its tokens"),
        (AUTHORITY, "does not vouch for the kubelet on cp1, cp2, cp3, w1"),
    ],
)
def test_refusals(cluster, flags, says):
    with cluster.unchanged():
        cluster.play("control_plane", day2_apiserver_extra_args=flags).fails(says, "day2_allow_unsafe_flags")


def test_a_replaced_issuer_is_caught(cluster, no_refusals, undone):
    token = cluster.first.kubectl("create token default")
    with undone():
        run = cluster.play("control_plane", env=no_refusals, day2_apiserver_extra_args=ISSUER)
        run.fails("accepts existing service-account tokens", "rolled back, and cp1 is healthy again")
    assert status_with(cluster, token) == {"200"}


@pytest.mark.slow
def test_a_wrong_kubelet_authority_is_caught(cluster, no_refusals, undone):
    with undone():
        run = cluster.play("control_plane", env=no_refusals, day2_apiserver_extra_args=AUTHORITY)
        run.fails("it reaches cp1's kubelet", "x509", "rolled back")
    assert cluster.first.kubectl("get --raw /api/v1/nodes/w1/proxy/healthz") == "ok"


@pytest.mark.slow
def test_a_controller_manager_that_fails_only_as_leader_is_caught(cluster, undone):
    with undone():
        run = cluster.play("control_plane", day2_controller_manager_extra_args={"allocate-node-cidrs": True})
        run.fails(f"{MANAGER} on cp1 came up, but exited once it led", "cidr", "rolled back")
    assert "--allocate-node-cidrs=true" not in cluster.first.command_line(MANAGER)


@pytest.mark.slow
def test_good_flags_lead_once_on_the_first_host(cluster):
    flags = {"day2_controller_manager_extra_args": {"v": 1}, "day2_scheduler_extra_args": {"v": 1}}
    cluster.forget_back_off()
    with cluster.counting_starts() as started:
        run = cluster.play("control_plane", **flags).succeeds()
        cluster.wait_until_healthy()
    for name in (MANAGER, "kube-scheduler"):
        holder = cluster.first.kubectl(f"-n kube-system get lease {name} -o jsonpath={{.spec.holderIdentity}}")
        assert holder.startswith("cp1_") and started["cp1"][name] == 1
        assert sum(each[name] for each in started.values()) == 3 + run.text.count(f"{name}'s lease was moved")


@pytest.mark.slow
def test_overriding_a_refusal_skips_its_smoke_test_too(cluster):
    override = ("--limit", "cp1", "-e", "day2_allow_unsafe_flags=service-account-issuer")
    token = cluster.first.kubectl("create token default")
    cluster.play("control_plane", *override, day2_apiserver_extra_args=ISSUER).succeeds().says("old-tokens", "(waived)")
    assert status_with(cluster, token) == {"200", "401"}
    cluster.play("rollback", "--limit", "cp1").succeeds()
    assert status_with(cluster, token) == {"200"}


def test_a_smoke_test_that_failed_before_is_reported_and_blocks_no_renewal(cluster):
    host, hook = cluster.first, "validatingwebhookconfiguration/broken"
    host.put(
        "/root/hook.yaml",
        """
        apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingWebhookConfiguration
        metadata: {name: broken}
        webhooks:
          - name: broken.example.org
            clientConfig: {url: "https://127.0.0.1:9"}
            rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods], scope: Namespaced}]
            namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}
            sideEffects: None
            admissionReviewVersions: [v1]
        """,
    )
    host.kubectl("create -f /root/hook.yaml")
    cluster.age(10, f"{PKI}/apiserver.crt", hosts=[host])
    cluster.forget_back_off()
    objects = "get secrets,configmaps,serviceaccounts -A -o name"
    before = host.kubectl(objects)
    run = cluster.play("renew", "--limit", "cp1").succeeds()
    run.says("the smoke test admit-pods (it admits pods) failed before", "broken.example.org", "smoke tests passed")
    assert host.lasts(f"{PKI}/apiserver.crt", 360) and host.kubectl(objects) == before
    host.kubectl(f"delete {hook}")
