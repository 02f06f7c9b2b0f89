import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import FormatError
from ansible_collections.day2.kubeadm.plugins.module_utils.pki import issue
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.certificates import (
    SERVER,
    Identity,
    leaf_first,
    load_certificates,
)
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.keys import key_pem
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.pem import Block, blocks
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.requests import (
    Request,
    answer_refusal_reason,
    make_request,
    same_identity,
)
from cryptography import x509
from unit.config.shapes import cases
from unit.pki.made import DAY, NOW, authority, identity, key, leaf, openssl

CA, ETCD_CA = authority(), authority("etcd-ca")
CNI = {"name": "cni", "groups": ["network"]}
CNI_BEFORE = leaf(ETCD_CA, **CNI)


def as_ca(**fields):
    plain = identity(**fields)
    extensions = {each.oid: each for each in (*plain.extensions, *issue.ca_identity("x").extensions)}
    return Identity(plain.name, extensions.values())


def test_a_request_carries_the_identity():
    assert same_identity(Request(make_request(CNI_BEFORE, key())), CNI_BEFORE)


def test_a_changed_request_is_refused():
    (block,) = blocks(make_request(identity(), key()))
    with pytest.raises(FormatError, match="not signed by its own key"):
        Request(Block(block.label, block.der.replace(b"cp1", b"cp2")).pem)
    with pytest.raises(FormatError, match="not a certificate request"):
        Request(CNI_BEFORE.pem)


def with_extension(value, critical):
    plain = identity()
    others = [each for each in plain.extensions if each.oid != value.oid]
    changed = Identity(plain.name, [*others, x509.Extension(value.oid, critical, value)])
    return CA.sign(changed, key().public_key(), DAY, NOW)


@cases(
    "answer, reason",
    {
        "another key": (leaf(CA, owner="other"), "another key"),
        "another CA": (leaf(ETCD_CA), "its issuer is CN=etcd-ca"),
        "a CA": (CA.sign(as_ca(), key().public_key(), DAY, NOW), "it is a CA certificate"),
        "a group added": (leaf(CA, groups=["Corp"]), "its subject is CN=cp1,O=Corp, not CN=cp1"),
        "a SAN lost": (leaf(CA, sans=["cp1"]), "lacks 192.0.2.10"),
        "an address as a DNS name": (
            with_extension(x509.SubjectAlternativeName([x509.DNSName("cp1"), x509.DNSName("192.0.2.10")]), False),
            "lacks 192.0.2.10",
        ),
        "a usage lost": (leaf(CA, usages=[SERVER]), "lacks clientAuth"),
        "expired": (leaf(CA, days=1, start=NOW - DAY), "to 2030-06-01 00:00 UTC"),
        "not yet valid": (leaf(CA, start=NOW + DAY), "only from 2030-06-01 23:55"),
        "unknown critical extension": (
            with_extension(x509.UnrecognizedExtension(x509.ObjectIdentifier("1.2.3"), b"\5\0"), True),
            "critical extension 1.2.3",
        ),
    },
)
def test_wrong_answers(answer, reason):
    assert reason in answer_refusal_reason([answer], identity(), key(), [CA.certificate], NOW)


@cases(
    "options",
    {
        "SHA-256": "-sha256",
        "RSA-PSS": "-sha384 -sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:digest",
    },
)
def test_round_trip_through_a_two_tier_openssl_ca(tmp_path, options):
    (tmp_path / "root.key").write_bytes(key_pem(key("root")))
    (tmp_path / "middle.key").write_bytes(key_pem(key("middle", "RSA")))
    (tmp_path / "a.csr").write_text(make_request(identity(), key()))
    (tmp_path / "ext").write_text(
        "[ca]\nbasicConstraints=critical,CA:true,pathlen:0\n"
        "[leaf]\nsubjectAltName=DNS:CP1,IP:192.0.2.10,DNS:more\nextendedKeyUsage=serverAuth,clientAuth\n"
    )
    sign = "x509 -req -days 9 -set_serial 1 -extfile ext"
    root = load_certificates(openssl(tmp_path, "req -x509 -subj /CN=root -key root.key"))
    (tmp_path / "root.crt").write_bytes(root[0].pem)
    openssl(tmp_path, "req -new -subj /CN=middle -key middle.key -out middle.csr")
    openssl(tmp_path, f"{sign} -extensions ca -in middle.csr -CA root.crt -CAkey root.key -out middle.crt")
    signed = openssl(tmp_path, f"{sign} -extensions leaf -in a.csr -CA middle.crt -CAkey middle.key {options}")
    answer = leaf_first(load_certificates((tmp_path / "middle.crt").read_bytes() + signed))
    now = answer[0].not_before + DAY
    assert answer_refusal_reason(answer, identity(), key(), root, now) is None
    assert "append any intermediates" in answer_refusal_reason(answer[:1], identity(), key(), root, now)


def test_sha1_is_refused(tmp_path):
    (tmp_path / "ca.key").write_bytes(key_pem(CA.key))
    (tmp_path / "ca.crt").write_bytes(CA.certificate.pem)
    (tmp_path / "a.csr").write_text(make_request(identity(sans=[]), key()))
    answer = load_certificates(openssl(tmp_path, "x509 -req -sha1 -set_serial 1 -in a.csr -CA ca.crt -CAkey ca.key"))
    now = answer[0].not_before
    assert "SHA-1" in answer_refusal_reason(answer, identity(sans=[]), key(), [authority(start=now).certificate], now)
