"""The new CA is the user's."""

import base64

import pytest
from cluster.cas import Ca
from cluster.hosts import PKI

OWN = {"day2_new_ca_cert": "/root/own.crt", "day2_new_ca_key": "/root/own.key"}


@pytest.fixture(scope="module")
def ca(cluster):
    cluster.first.sh(
        "openssl req -x509 -newkey rsa:2048 -nodes -days 3000 -subj /CN=own -keyout /root/own.key -out /root/own.crt"
    )
    return Ca(cluster, "front-proxy")


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({"day2_new_ca_cert": "/root/absent.crt"}, "it does not exist"),
        ({"day2_new_ca_cert": "/root/own.key"}, "/root/own.key on cp1 cannot be read"),
        ({"day2_new_ca_cert": f"{PKI}/apiserver.crt"}, "it is not a CA"),
        ({"day2_new_ca_cert": f"{PKI}/front-proxy-ca.crt"}, "use day2_ca_stage=extend"),
        ({"day2_new_ca_key": f"{PKI}/apiserver.key"}, "is not its key"),
        ({"day2_new_ca_key": ""}, "day2_new_ca_key is needed too"),
    ],
)
def test_what_cannot_be_the_new_ca_is_refused(cluster, ca, given, problem):
    with cluster.unchanged():
        ca.stage("trust", **{**OWN, **given}).fails(problem, "Nothing was changed")


def test_the_new_cas_key_reaches_the_signing_hosts_but_not_the_controller(cluster, ca):
    log = ca.take("trust", "-vvv", **OWN).raw
    key = cluster.first.read(OWN["day2_new_ca_key"])
    assert key.splitlines()[10] not in log and base64.b64encode(key.encode()).decode()[800:860] not in log
    ca.take("issue")
    public = cluster.first.x509(OWN["day2_new_ca_cert"], "-pubkey")
    assert all(host.sh(f"openssl pkey -pubout -in {PKI}/front-proxy-ca.key") == public for host in ca.hosts)
    assert not cluster.workers[0].works(f"grep -rF '{key.splitlines()[10]}' /etc /var/lib/day2")


def test_a_killed_retire_can_only_be_finished(cluster, ca):
    ca.kill("retire")
    ca.stage("abort").fails("no way back. Run the stage retire again")
    ca.take("retire")
    ca.assert_only(cluster.first.read(OWN["day2_new_ca_cert"]))
