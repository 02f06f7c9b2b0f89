from datetime import timedelta

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.pki import issue, keys
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.certificates import (
    CLIENT,
    SERVER,
    load_certificates,
    san,
)
from cryptography import x509
from unit.config.shapes import cases
from unit.pki.made import DAY, NOW, authority, identity, key, leaf, openssl

KINDS = ["RSA", "P-256", "P-384", "Ed25519"]
ODD = """\
[req]
distinguished_name = name
prompt = no
string_mask = nombstr
[name]
DC = example
O = system:masters
OU = Platform, East
CN = cp1
emailAddress = ops@example.com
[odd]
subjectAltName = DNS:cp1, IP:2001:db8::1, URI:spiffe://example.com/a, email:a@example.com, otherName:1.2.3;UTF8:a
extendedKeyUsage = critical, serverAuth, 1.3.6.1.5.5.8.2.2
keyUsage = digitalSignature
subjectKeyIdentifier = 0102
certificatePolicies = 1.2.3.4
crlDistributionPoints = URI:http://example.com/a.crl
authorityInfoAccess = caIssuers;URI:http://example.com/a.crt
nsComment = "made elsewhere"
1.3.6.1.4.1.311.20.2 = ASN1:BMPSTRING:WebServer
"""


@pytest.mark.parametrize("kind", KINDS)
def test_openssl_accepts_what_we_issue(tmp_path, kind):
    ca = authority(kind=kind)
    certificate = ca.sign(identity(), key("leaf", kind).public_key(), 90 * DAY, NOW)
    (tmp_path / "ca.crt").write_bytes(ca.certificate.pem)
    (tmp_path / "a.crt").write_bytes(certificate.pem)
    for use in ("sslserver -verify_hostname cp1 -verify_ip 192.0.2.10", "sslclient"):
        said = openssl(
            tmp_path, f"verify -x509_strict -attime {NOW.timestamp():.0f} -CAfile ca.crt -purpose {use} a.crt"
        )
        assert said == b"a.crt: OK\n"
    assert certificate.issued_by(ca.certificate)
    assert (certificate.not_before, certificate.not_after) == (NOW - timedelta(minutes=5), NOW + 90 * DAY)


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_key_is_of_the_old_kind(kind):
    old = key("leaf", kind)
    new = keys.load_key(keys.key_pem(keys.new_key_like(old.public_key())), signing=True)
    assert (type(new), getattr(new, "key_size", 0)) == (type(old), getattr(old, "key_size", 0))
    assert keys.pin(new.public_key()) != keys.pin(old.public_key())


@pytest.mark.parametrize("kind", ["RSA", "P-256"])
def test_renewal_keeps_all_that_openssl_put_in(tmp_path, kind):
    (tmp_path / "odd.cnf").write_text(ODD)
    (tmp_path / "a.key").write_bytes(keys.key_pem(key("leaf", kind)))
    (old,) = load_certificates(openssl(tmp_path, "req -x509 -config odd.cnf -extensions odd -key a.key"))
    new = authority(kind=kind).sign(old, old.public_key, DAY, NOW)

    def shown(certificate):
        (tmp_path / "a.crt").write_bytes(certificate.pem)
        hidden = "no_serial,no_validity,no_issuer,no_signame,no_sigdump"
        text = openssl(tmp_path, f"x509 -in a.crt -noout -text -nameopt RFC2253,show_type -certopt {hidden}").decode()
        return text.partition("X509v3 Authority Key Identifier")[0].strip()

    assert "made elsewhere" in shown(new)
    assert shown(new) == shown(old)
    assert new.serial != old.serial


def test_a_new_key_gets_a_new_key_id():
    old = authority().certificate
    new = issue.self_sign(old, key("other"), DAY, NOW)
    assert new.extension(x509.SubjectKeyIdentifier) == x509.SubjectKeyIdentifier.from_public_key(new.public_key)


def test_amending_adds_only_what_is_lacking():
    amended = issue.amended(identity(usages=[SERVER]), ["CP1.", "[2001:DB8:0::1]", "new", "new"], [SERVER, CLIENT])
    assert (amended.sans, amended.usages) == (["cp1", "192.0.2.10", "2001:db8::1", "new"], [SERVER, CLIENT])


def test_a_long_node_name():
    name = "system:node:" + "a" * 60
    assert leaf(authority(), name=name).common_name == name


def test_capped_at_the_ca():
    assert leaf(authority(days=100)).not_after == NOW + 100 * DAY


def test_an_expired_ca_signs_nothing():
    with pytest.raises(Day2Error, match="CN=kubernetes expired on 2030-06-02"):
        leaf(authority(days=1), start=NOW + DAY)


def test_a_ca_with_the_wrong_key_signs_nothing():
    with pytest.raises(Day2Error, match="key does not belong to the CA"):
        leaf(issue.Authority(authority().certificate, key("other"), NOW + DAY))


@pytest.mark.parametrize("lifetime", [timedelta(minutes=10), timedelta(hours=23), DAY, 365 * DAY, 730 * DAY], ids=str)
def test_lifetime_does_not_drift(lifetime):
    ca = authority()
    assert issue.lifetime_of(leaf(ca, days=lifetime / DAY), ca.certificate) == lifetime


def test_a_start_dated_back_to_the_cas_is_not_lifetime():
    ca = authority()
    assert issue.lifetime_of(leaf(ca, days=4 * 365 + 0.3), ca.certificate) == issue.YEAR


@cases(
    "given, held",
    {
        "as openssl prints it": ("IP Address:192.0.2.1", "192.0.2.1"),
        "wildcard": ("DNS: *.Example.com", "*.example.com"),
        "accents": ("bücher.example", "xn--bcher-kva.example"),
    },
)
def test_sans(given, held):
    assert san(given) == held


@pytest.mark.parametrize(
    "given", ["https://a", "a:6443", "192.0.2.256", "192.0.2.0/24", "a,b", "", None, "fe80::1%eth0"]
)
def test_refused_sans(given):
    with pytest.raises(Day2Error, match="cannot be a SAN"):
        san(given)


@pytest.mark.parametrize("host, covered", [("A.example.com", True), ("a.b.example.com", False), ("example.com", False)])
def test_wildcards(host, covered):
    assert identity(sans=["*.example.com"]).covers(host) is covered
