"""No read fails and no Secret is lost, from the first key to none."""

import pytest
import yaml
from cluster import encryption, traffic
from cluster.flags import recorded


@pytest.fixture(scope="module")
def words(cluster):
    encryption.make_secrets(cluster, 500)
    return encryption.contents(cluster.first)


def providers(cluster):
    (text,) = {host.read(encryption.FILE) for host in cluster.control_plane}
    (rule,) = yaml.safe_load(text)["resources"]
    return rule["providers"]


def assert_only_key(cluster, words):
    """Require that one key encrypts every Secret, and return that key."""
    first, identity = providers(cluster)
    (key,) = first["secretbox"]["keys"]
    assert identity == {"identity": {}} and list(encryption.stored_with(cluster)) == [f"secretbox:v1:{key['name']}"]
    assert {encryption.contents(host) for host in cluster.control_plane} == {words}
    return key


def test_encryption_is_turned_on(cluster, words, figure):
    with cluster.unchanged():
        cluster.play("encryption", day2_encryption="rotate").fails("use enabled first")
        cluster.play("encryption", "--limit", "cp1", day2_encryption="enabled").fails("must take part")
    with cluster.unchanged(state=True):
        assert cluster.play("encryption", "--check", day2_encryption="enabled").succeeds().changed
        assert not cluster.play("encryption", day2_encryption="disabled").succeeds().changed
    with (
        encryption.secrets_in_use(cluster),
        traffic.workload_undisturbed(cluster),
        cluster.counting_starts() as started,
    ):
        run = cluster.play("encryption", "-vvv", day2_encryption="enabled").succeeds()
    figure(f"enabled took {run.seconds:.0f}s")
    assert assert_only_key(cluster, words)["secret"] not in run.raw
    assert [started[host.name]["kube-apiserver"] for host in cluster.control_plane] == [2, 2, 2]
    assert "encryption-provider-config" in recorded(cluster)
    assert not cluster.workers[0].works(f"test -e {encryption.FILE}")
    cluster.assert_nothing_to_do("encryption", day2_encryption="enabled")
    cluster.play("check", day2_fail_on=["unhealthy", "drift"]).succeeds().says("Encryption at rest is on")
    with cluster.unchanged():
        cluster.play("rollback").fails("the cluster may need that key")


def test_a_rotation_survives_the_loss_of_its_controller_and_of_a_turn(cluster, words):
    old, lost = assert_only_key(cluster, words), cluster.control_plane[1]
    cluster.forget_back_off()
    with encryption.secrets_in_use(cluster):
        run = cluster.play("encryption", day2_encryption="rotate").until("Stage 2 of 3", times=2)
        lost.sh(f"until grep -m1 name: {encryption.FILE} | grep -qv {old['name']}; do sleep 0.1; done")
        run.kill()
        lost.sh("pkill -9 -f 'Ansiball[Z]|^/usr/bin/python3$'")
        assert {encryption.contents(host) for host in cluster.control_plane if host is not lost} == {words}
        cluster.play("check").wait().says("the encryption key is at the stage")
        cluster.play("encryption", day2_encryption="rotate").succeeds().says("need a key that has been dropped")
    assert assert_only_key(cluster, words)["secret"] != old["secret"]
    assert all(host.works(f"grep -rqF {old['secret']} /var/lib/day2/retired") for host in cluster.control_plane)


def test_a_second_rotation_keeps_the_old_key_while_an_object_needs_it(cluster, words):
    old = assert_only_key(cluster, words)
    policy = {
        "matchConstraints": {
            "resourceRules": [
                {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["secrets"]}
            ]
        },
        "validations": [{"expression": "object.metadata.name != 'many-7'"}],
    }
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "frozen"}}
    binding = {"policyName": "frozen", "validationActions": ["Deny"]}
    documents = (
        {**head, "kind": f"ValidatingAdmissionPolicy{kind}", "spec": spec}
        for kind, spec in (("", policy), ("Binding", binding))
    )
    cluster.first.put("/root/frozen.yaml", yaml.safe_dump_all(documents))
    cluster.first.kubectl("create -f /root/frozen.yaml")
    cluster.forget_back_off()
    with encryption.secrets_in_use(cluster):
        cluster.play("encryption", day2_encryption="rotate").fails(
            "/registry/secrets/default/many-7", "No key was dropped"
        )
        assert old["secret"] in str(providers(cluster))
        cluster.first.kubectl("delete -f /root/frozen.yaml")
        cluster.play("encryption", day2_encryption="rotate").succeeds()
    assert assert_only_key(cluster, words)["secret"] != old["secret"]


def test_encryption_is_turned_off(cluster, words):
    cluster.forget_back_off()
    with encryption.secrets_in_use(cluster):
        cluster.play("encryption", day2_encryption="disabled").succeeds()
    assert providers(cluster) == [{"identity": {}}] and list(encryption.stored_with(cluster)) == ["plain"]
    assert {encryption.contents(host) for host in cluster.control_plane} == {words}
    cluster.assert_nothing_to_do("encryption", day2_encryption="disabled")
