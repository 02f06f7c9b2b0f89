"""encryption and rotate_ca. Each of their stages restarts the API server."""

import pytest
from cluster import encryption
from cluster.cas import Ca


def test_encryption_rewrites_the_secrets_in_etcd(cluster):
    encryption.make_secrets(cluster, 8)
    words = encryption.contents(cluster.first)
    cluster.play("encryption", day2_encryption="enabled").succeeds()
    (prefix,) = encryption.stored_with(cluster)
    assert prefix.startswith("secretbox:v1:") and encryption.contents(cluster.first) == words


def test_rotate_ca_extends_a_ca_and_keeps_its_key(cluster):
    ca = Ca(cluster, "front-proxy")
    identity = ca.holder.x509(ca.path, "-subject -pubkey")
    ca.keep_a_client()
    assert not ca.holder.lasts(ca.path, 11 * 365)
    cluster.play("rotate_ca", day2_ca=ca.name, day2_ca_stage="extend", day2_ca_validity="12y").succeeds()
    assert ca.holder.lasts(ca.path, 11 * 365) and ca.holder.x509(ca.path, "-subject -pubkey") == identity
    assert ca.accepts_that_client()


@pytest.mark.slow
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
