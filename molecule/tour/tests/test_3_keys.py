"""encryption, rotate_sa_key and rotate_ca. Each has several stages, and each stage restarts the API server."""

from cluster import encryption
from cluster.cas import Ca
from cluster.hosts import PKI, eventually


def test_encryption_rewrites_the_secrets_in_etcd(cluster):
    encryption.make_secrets(cluster, 8)
    words = encryption.contents(cluster.first)
    cluster.play("encryption", day2_encryption="enabled").succeeds()
    (prefix,) = encryption.stored_with(cluster)
    assert prefix.startswith("secretbox:v1:") and encryption.contents(cluster.first) == words


def test_rotate_sa_key_keeps_a_token_until_its_key_is_retired(cluster):
    host = cluster.first

    def answer(token):
        return host.sh(
            f"curl -ks -o /dev/null -w %{{http_code}} -H 'Authorization: Bearer {token}' https://localhost:6443/api"
        )

    old_key, old_token = host.read(f"{PKI}/sa.pub"), host.kubectl("create token default")
    for stage in ("trust", "issue"):
        cluster.play("rotate_sa_key", day2_sa_key_stage=stage).succeeds()
        assert answer(old_token) == "200"
        cluster.forget_back_off()
    new_token = host.kubectl("create token default")
    cluster.play("rotate_sa_key", day2_sa_key_stage="retire", day2_force_retire=True).succeeds()
    eventually(lambda: answer(old_token) == "401", "the cache of tokens to run out", 30)
    assert answer(new_token) == "200"
    assert host.sh(f"openssl pkey -in {PKI}/sa.key -pubout") == host.sh(f"cat {PKI}/sa.pub") != old_key.strip()


def test_rotate_ca_accepts_a_client_until_its_ca_is_retired(cluster):
    ca = Ca(cluster, "front-proxy")
    ca.keep_a_client()
    for stage in ("trust", "issue"):
        cluster.play("rotate_ca", day2_ca=ca.name, day2_ca_stage=stage).succeeds()
        assert ca.accepts_that_client()
        cluster.forget_back_off()
    cluster.play("rotate_ca", day2_ca=ca.name, day2_ca_stage="retire").succeeds()
    new = ca.holder.read(ca.path)
    assert new != ca.old and not ca.accepts_that_client()
    ca.assert_only(new)
