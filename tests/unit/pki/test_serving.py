"""A kubelet gets only names that are its own."""

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.serving import allowed_names, refusal_reason
from unit.pki.made import openssl

API = ["kubernetes", "api.example.org", "192.0.2.200", "cp1", "192.0.2.11"]
SERVICES = ["10.96.0.0/12"]


def allowed(said=(), given=(), **more):
    """Beside its own address, w1 has `said` these in its Node, and has been `given` those by variables."""
    hosts = {
        "cp1": {"names": ["cp1", "192.0.2.11"], "trusted": True, "serves": True},
        "w1": {"names": ["w1", *given], "trusted": False, "serves": True},
        "w2": {"names": ["w2", "192.0.2.102"], "trusted": False, "serves": True},
        "e1": {"names": ["e1", "192.0.2.31"], "trusted": False, "serves": False},
    }
    nodes = {"cp1": ["192.0.2.11", "192.0.2.200"], "w1": ["192.0.2.101", *said], "e1": [], **more}
    return allowed_names(hosts, nodes, API, SERVICES)


def test_each_gets_its_own_name_and_address():
    assert allowed(["w1.example.org", "2001:DB8:0::1"], stranger=["192.0.2.9"]) == {
        "cp1": ["192.0.2.11", "cp1"],
        "w1": ["192.0.2.101", "2001:db8::1", "w1", "w1.example.org"],
    }


@pytest.mark.parametrize("source", ["said", "given"])
@pytest.mark.parametrize(
    "name",
    [
        *("CP1", "192.0.2.11", "w2", "192.0.2.102", "192.0.2.31", "192.0.2.9", "192.0.2.200", "api.example.org"),
        *("10.96.0.1", "::ffff:192.0.2.11", "127.0.0.1", "localhost", "kubernetes.default", "w1.default.svc", "w1.*"),
    ],
)
def test_a_workers_word_gets_it_nothing_of_anothers(source, name):
    found = allowed(**{source: [name]}, stranger=["192.0.2.9"])
    assert found["w1"] == ["192.0.2.101", "w1"] and found["cp1"] == ["192.0.2.11", "cp1"]


def test_another_name_needs_the_inventory():
    assert "shop.example.org" not in allowed(said=["shop.example.org"])["w1"]
    assert "shop.example.org" in allowed(given=["shop.example.org"])["w1"]


def test_a_node_of_another_name_is_known_by_an_address_that_only_it_claims():
    assert allowed(node2=["192.0.2.102"])["node2"] == ["192.0.2.102", "node2", "w2"]
    assert not {"node2", "node3"} & set(allowed(node2=["192.0.2.102"], node3=["192.0.2.102"]))


@pytest.mark.parametrize(
    ("subject", "sans", "spec", "cause"),
    [
        ("w1", "DNS:W1,IP:192.0.2.101", {}, None),
        ("w1", "DNS:w1", {"usages": ["server auth", "key encipherment", "digital signature"]}, None),
        ("w1", "DNS:w1,IP:192.0.2.200", {}, "asks for 192.0.2.200"),
        ("w1", "DNS:192.0.2.101", {}, "wrong type"),
        ("w1", "DNS:w1,URI:w1", {}, "not known to be its own"),
        ("w1", "DNS:w1,email:a@example.org", {}, "not known to be its own"),
        ("cp1", "DNS:w1", {}, "asks in the name of"),
        ("w1/O=system:masters", "DNS:w1", {}, "asks in the name of"),
        ("w1", "DNS:w1", {"username": "admin"}, "no node"),
        ("w1", "DNS:w1", {"groups": []}, "no node"),
        ("w9", "DNS:w9", {"username": "system:node:w9"}, "no host of the inventory"),
        ("w1", "DNS:w1", {"usages": ["server auth", "client auth", "digital signature"]}, "other usages"),
        ("w1", "DNS:w1", {"expirationSeconds": 10**9}, "longer life"),
    ],
)
def test_a_request_must_match_in_every_part(tmp_path, subject, sans, spec, cause):
    pem = openssl(
        tmp_path,
        "req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key"
        f" -subj /O=system:nodes/CN=system:node:{subject} -addext subjectAltName={sans}",
    )
    own = {"username": "system:node:w1", "groups": ["system:nodes"], "usages": ["digital signature", "server auth"]}
    found = refusal_reason({**own, **spec}, pem, allowed())
    assert cause in found if cause else found is None
