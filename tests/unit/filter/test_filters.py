import json
import re
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

import pytest
from ansible.errors import AnsibleFilterError
from jinja2 import StrictUndefined, UndefinedError
from unit.report.samples import UNREAD, cert, host, stamp

TODAY = datetime.now(UTC)
SOON = cert("soon", 10, TODAY)
LATER = cert("later", 50, TODAY)


def apply(name, *args, **options):
    module = import_module(f"ansible_collections.day2.kubeadm.plugins.filter.{name}")
    return module.FilterModule().filters()[name](*args, **options)


def test_cert_info_agrees_with_openssl(openssl):
    info = apply("cert_info", openssl.read("leaf.key", "leaf.crt"))
    printed = openssl("x509 -in leaf.crt -noout -serial -enddate -dateopt iso_8601").decode()
    serial, ends = (line.partition("=")[2] for line in printed.splitlines())
    assert int(info["serial"], 16) == int(serial, 16)
    assert info["not_after"] == info["expires"] == ends.replace(" ", "T")
    assert (info["name"], info["issuer"], info["status"]) == ("kube-apiserver", "CN=old", "ok")


@pytest.mark.parametrize(
    ("options", "key_type"),
    [
        ("rsa:2048", "RSA"),
        ("rsa:2048 -md5", "RSA"),
        ("rsa:2048 -sha1", "RSA"),
        ("rsa:2048 -sha384", "RSA"),
        ("rsa:3072 -sha512", "RSA"),
        ("rsa:2048 -sigopt rsa_padding_mode:pss", "RSA"),
        ("rsa-pss -pkeyopt rsa_keygen_bits:2048", "RSA"),
        ("ec -pkeyopt ec_paramgen_curve:P-256", "EC"),
        ("ec -pkeyopt ec_paramgen_curve:P-256 -sha1", "EC"),
        ("ec -pkeyopt ec_paramgen_curve:P-384 -sha384", "EC"),
        ("ec -pkeyopt ec_paramgen_curve:P-521 -sha512", "EC"),
        ("ed25519", "Ed25519"),
        ("ed448", "Ed448"),
        ("ed25519 -CA old.crt -CAkey old.key", "Ed25519"),
    ],
)
def test_key_signature_and_fingerprint_agree_with_openssl(openssl, options, key_type):
    pem = openssl(f"req -x509 -nodes -keyout any.key -subj /CN=any -newkey {options}")
    printed = openssl("x509 -noout -text -fingerprint -sha256", pem).decode()
    bits = re.search(r"Public-Key: \((\d+) bit", printed)
    # For an Edwards key, openssl prints the bytes and not their number.
    size = int(bits[1]) if bits else 8 * len(re.search(r"pub:([\s0-9a-f:]+)", printed)[1].split(":"))
    info = apply("cert_info", pem.decode())
    assert (info["key_type"], info["key_size"]) == (key_type, size)
    assert info["signature_algorithm"] == re.search(r"Signature Algorithm: (\S+)", printed)[1]
    assert info["fingerprint_sha256"] == re.search(r"Fingerprint=(\S+)", printed)[1].replace(":", "").lower()


def test_a_rare_signature_is_given_as_its_oid(openssl):
    pem = openssl("req -x509 -key old.key -subj /CN=any -sha224")
    assert apply("cert_info", pem.decode())["signature_algorithm"] == "1.2.840.10045.4.3.1"


def test_a_report_of_the_first_release_suits_the_filters():
    report = json.loads(Path(__file__).with_name("report-1.0.0.json").read_text())
    assert [line.split()[:3] for line in apply("cert_table", report).splitlines()[3:6]] == [
        ["cp2", "-", "unknown"],
        ["cp1", "etcd-peer", "missing"],
        ["cp1", "apiserver", "ok"],
    ]
    assert [each.get("name") for each in apply("expiring", report, "9999d")] == ["", "etcd-peer", "apiserver"]
    assert 'day2_certificate_expiry_timestamp_seconds{host="cp1",name="apiserver"' in apply("cert_metrics", report)


def test_cert_info_finds_the_leaf_and_judges_it_by_its_issuer(openssl):
    pem = openssl.read("new.crt", "old.crt", "leaf.crt")
    info = apply("cert_info", pem, renew_before="60d")
    assert (info["name"], info["status"]) == ("kube-apiserver", "due")
    assert info["reason"].startswith("its CA (CN=old) expires soon")
    assert info["expires"] == apply("cert_info", pem, bundle=True)[1]["not_after"]


def test_cert_info_suits_the_other_filters(openssl):
    infos = apply("cert_info", openssl.read("new.crt", "old.crt"), bundle=True)
    assert [each["name"] for each in apply("expiring", infos, "60d")] == ["old"]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        pytest.param([LATER, SOON], [("me", "due")], id="certificates"),
        pytest.param(host(SOON, changed=False, failed=False), [("me", "due")], id="one host"),
        pytest.param({"a": host(SOON), "b": UNREAD}, [("b", "unknown"), ("a", "due")], id="hosts"),
        pytest.param({"format": 1, "hosts": {"a": host(SOON)}}, [("a", "due")], id="report.json"),
        pytest.param({"failed": host(SOON), "certificates": host()}, [("failed", "due")], id="hosts with our words"),
        pytest.param({"unreachable": True, "msg": "no route"}, [("me", "unknown")], id="unreachable"),
        pytest.param({"a": {"failed": True}, "b": {"skipped": True}}, [("a", "unknown"), ("b", "unknown")], id="unrun"),
        pytest.param([cert(days=None)], [("me", "missing")], id="missing"),
        pytest.param([{**LATER, "status": "invalid"}], [("me", "invalid")], id="invalid with time left"),
        pytest.param([{**LATER, "expires": stamp(3, TODAY)}], [("me", "ok")], id="its CA ends first"),
        pytest.param([], [], id="no certificates"),
        pytest.param({}, [], id="no hosts"),
    ],
)
def test_expiring(given, expected):
    assert [(each["host"], each["status"]) for each in apply("expiring", given, host="me")] == expected


def test_the_answer_of_expiring_keeps_its_hosts_in_the_other_filters():
    found = apply("expiring", {"a": host(SOON, LATER), "b": {"unreachable": True, "msg": "no route"}})
    rows = [line.split() for line in apply("cert_table", found).splitlines()[3:5]]
    assert rows[0] == ["b", "-", "unknown", "-", "-", "unreachable:", "no", "route"]
    assert rows[1][:3] == ["a", "soon", "due"]
    assert 'day2_check_success{host="b"} 0\n' in apply("cert_metrics", found)


def test_extra_args_keeps_repeats_and_null():
    assert apply("extra_args", {"a": [1, 2], "ETCD_B_C": None}) == [
        {"name": "a", "value": "1"},
        {"name": "a", "value": "2"},
        {"name": "b-c", "value": None},
    ]


def test_etcd_env_drops_null_and_trailing_slashes():
    flags = [{"name": "listen-metrics-urls", "value": "http://192.0.2.1:2381/"}, {"name": "debug", "value": None}]
    assert apply("etcd_env", flags) == {"ETCD_LISTEN_METRICS_URLS": "http://192.0.2.1:2381"}


@pytest.mark.parametrize(
    ("name", "args", "message"),
    [
        ("cert_info", ["/etc/kubernetes/pki/ca.crt"], "holds no certificate"),
        ("cert_info", [{"content": "LS0t"}], "b64decode"),
        ("ca_cert_hash", [""], "it is empty"),
        ("ca_cert_hash", [None], "not PEM text"),
        ("expiring", [[], 30], "within is 30, which is not a duration"),
        ("expiring", ["text"], "the input is not a result of cert_check"),
        ("expiring", [{"changed": False, "ping": "pong"}], "the entry changed is not a result"),
        ("expiring", [[{"status": "ok"}]], "certificate 1 in the input has no expiry"),
        ("cert_table", [None], "the input is not a result"),
        ("cert_table", [["-----BEGIN"]], "apply cert_info first"),
        ("cert_table", [host(notes="one")], "notes in the input is not a list"),
        ("cert_table", [host(pending_restarts=[{}])], "is not text"),
        ("cert_table", [[cert(used_by=5)]], "used_by of certificate 1 in the input"),
        ("cert_metrics", [{"a": [cert(expires="tomorrow")]}], "certificate 1 in the entry a is not a time"),
        ("extra_args", [["--a=b"]], "must be a map of flags"),
        ("etcd_env", [{"cipher-suites": ["a", "b"]}], "Join them with commas"),
    ],
)
def test_bad_input_is_explained(name, args, message):
    with pytest.raises(AnsibleFilterError, match=f"day2.kubeadm.{name}: .*{message}"):
        apply(name, *args)


def test_an_undefined_variable_is_named():
    with pytest.raises(UndefinedError, match="'checked' is undefined"):
        apply("cert_table", StrictUndefined(name="checked"))
