"""rotate_sa_key. It comes last, since without the slow test the rotation stays unfinished."""

import json

import pytest
from cluster.hosts import PKI, eventually


def status_with(host, token):
    return host.sh(
        f"curl -ks -o /dev/null -w %{{http_code}} -H 'Authorization: Bearer {token}' https://localhost:6443/api"
    )


def signing_key(host):
    return host.sh(f"openssl pkey -in {PKI}/sa.key -pubout")


def test_rotate_sa_key_has_the_api_server_trust_a_second_key(cluster):
    host = cluster.first
    key, token = signing_key(host), host.kubectl("create token default")
    cluster.play("rotate_sa_key", day2_sa_key_stage="trust").succeeds()
    assert len(json.loads(host.kubectl("get --raw /openid/v1/jwks"))["keys"]) == 2
    assert signing_key(host) == key and status_with(host, token) == "200"


@pytest.mark.slow
def test_rotate_sa_key_keeps_a_token_until_its_key_is_retired(cluster):
    host = cluster.first
    old_key, old_token = signing_key(host), host.kubectl("create token default")
    for stage in ("trust", "issue"):
        cluster.play("rotate_sa_key", day2_sa_key_stage=stage).succeeds()
        assert status_with(host, old_token) == "200"
        cluster.forget_back_off()
    new_token = host.kubectl("create token default")
    cluster.play("rotate_sa_key", day2_sa_key_stage="retire", day2_force_retire=True).succeeds()
    eventually(lambda: status_with(host, old_token) == "401", "the cache of tokens to run out", 30)
    assert status_with(host, new_token) == "200"
    assert signing_key(host) == host.sh(f"cat {PKI}/sa.pub") != old_key
