"""Files as other people's clusters have them."""

import re
import tracemalloc
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.cluster.access import Access
from ansible_collections.day2.kubeadm.plugins.module_utils.config import documents
from ansible_collections.day2.kubeadm.plugins.module_utils.config.envfile import EnvFile
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error, FormatError
from ansible_collections.day2.kubeadm.plugins.module_utils.node.host import Host
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from unit.host.folder import FLAGS, PKI, SERVER, Folder, certificate, pem


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path, days_left=10)


def labels(path):
    return re.findall("BEGIN (?:EC )?([A-Z ]+)", path.read_text())


@pytest.mark.parametrize("rotate_keys", [False, True])
@pytest.mark.parametrize("key_flag", ["apiserver.crt", "apiserver.key"])
def test_a_file_with_a_key_and_then_its_certificate_keeps_both(folder, key_flag, rotate_keys):
    both, key = folder.pki / "apiserver.crt", folder.pki / "apiserver.key"
    both.write_text(key.read_text() + both.read_text())
    before = folder.openssl("pkey -pubout -in apiserver.crt")
    folder.manifest("kube-apiserver", {**FLAGS["kube-apiserver"], "tls-private-key-file": f"{PKI}/{key_flag}"})
    folder.renew(names=["apiserver"], rotate_keys=rotate_keys)
    assert labels(both) == ["PRIVATE KEY", "CERTIFICATE"]
    public = folder.openssl("x509 -noout -pubkey -checkend 9000000 -in apiserver.crt").replace(
        "Certificate will not expire\n", ""
    )
    assert public == folder.openssl("pkey -pubout -in apiserver.crt") == folder.openssl(f"pkey -pubout -in {key_flag}")
    assert (public != before) == rotate_keys


@pytest.mark.parametrize(
    ("flag", "file", "making"),
    [
        ("service-account-key-file", "apiserver.key", "version"),
        ("service-account-signing-key-file", "sa.key", "pkey -in apiserver.key -out sa.key"),
        ("service-account-key-file", "sa.pub", "pkey -pubout -in apiserver.key -out sa.pub"),
    ],
)
def test_a_key_that_also_serves_tokens_stays(folder, flag, file, making):
    folder.openssl(making)
    folder.manifest("kube-apiserver", {**FLAGS["kube-apiserver"], flag: f"{PKI}/{file}"})
    before = folder.contents()
    result = folder.renew(rotate_keys=True)
    assert folder.contents()["pki/apiserver.key"] == before["pki/apiserver.key"]
    assert folder.contents()["pki/etcd/peer.key"] != before["pki/etcd/peer.key"]
    assert folder.check()["apiserver"]["status"] == "ok"
    assert f"service-account tokens of kube-apiserver (--{flag})" in result["warnings"][0]


def test_a_lost_key_that_served_tokens_is_not_made_anew(folder):
    folder.manifest("kube-apiserver", {**FLAGS["kube-apiserver"], "service-account-key-file": f"{PKI}/apiserver.key"})
    (folder.pki / "apiserver.key").unlink()
    with pytest.raises(Day2Error, match=r"apiserver\.key cannot be made anew"):
        folder.renew()


def test_a_key_that_two_certificates_share_stays(folder):
    key = load_pem_private_key((folder.pki / "etcd/server.key").read_bytes(), None)
    folder.put("etcd/peer", certificate("CN=node1", folder.cas["etcd/ca"], 9, usages=[SERVER], key=key))
    folder.manifest("etcd", {**FLAGS["etcd"], "peer-key-file": f"{PKI}/etcd/server.key"})
    folder.renew(rotate_keys=True, validity="90d")
    assert {folder.check()[name]["status"] for name in ("etcd-server", "etcd-peer")} == {"ok"}


def test_a_valid_ca_of_no_host_is_ok(folder, tmp_path):
    (tmp_path / "other.crt").write_bytes(pem(certificate("CN=other")[0]))
    assert folder.check(paths=[str(tmp_path / "other.crt")])["other"]["status"] == "ok"


def test_a_v1_leaf_that_ends_before_it_starts_gets_a_year(folder):
    folder.openssl(
        "req -new -key front-proxy-client.key -subj /CN=front-proxy-client | openssl x509 -req -days -1 -set_serial 1"
        " -CA front-proxy-ca.crt -CAkey front-proxy-ca.key -out front-proxy-client.crt"
    )
    folder.renew(names=["front-proxy-client"])
    folder.openssl(f"x509 -noout -checkend {364 * 86400} -in front-proxy-client.crt")


@pytest.mark.parametrize("tag", [0x1A, 0x16, 0x0C], ids=["VisibleString", "IA5String", "UTF8String"])
def test_a_policy_notice_with_a_latin_1_accent(folder, tag):
    def der(kind, *parts):
        return bytes([kind, len(b"".join(parts))]) + b"".join(parts)

    notice = der(0x30, der(6, bytes.fromhex("2b06010505070202")), der(0x30, der(tag, "Société".encode("latin-1"))))
    policies = x509.UnrecognizedExtension(
        x509.CertificatePolicies.oid, der(0x30, der(0x30, der(6, b"\x2a\x03"), der(0x30, notice)))
    )
    for name, (old, key) in (
        ("ca", folder.cas["ca"]),
        ("apiserver", certificate("CN=api", folder.cas["ca"], 9, usages=[SERVER])),
    ):
        builder = x509.CertificateBuilder(old.issuer, old.subject, old.public_key(), 1, extensions=list(old.extensions))
        builder = builder.not_valid_before(datetime.now(UTC) - timedelta(days=356)).not_valid_after(
            old.not_valid_after_utc
        )
        folder.put(name, (builder.add_extension(policies, False).sign(folder.cas["ca"][1], hashes.SHA256()), key))
    assert folder.renew(names=["apiserver"])["renewed"] == ["apiserver"]
    folder.openssl("verify -CAfile ca.crt apiserver.crt")
    assert "Policy: 1.2.3" in folder.openssl("x509 -in apiserver.crt -noout -ext certificatePolicies | grep -a Policy:")


@pytest.mark.parametrize("through", ["a flag", "a variable"])
def test_static_etcd_with_a_config_file(folder, through):
    before, flags = folder.check(), FLAGS["etcd"]
    config = {
        "name": "node1",
        **{
            f"{side}-transport-security": {
                key: flags[prefix + key] for key in ("cert-file", "key-file", "trusted-ca-file")
            }
            for side, prefix in (("client", ""), ("peer", "peer-"))
        },
    }
    (folder.pki / "etcd/etcd.yaml").write_text(yaml.safe_dump(config))
    folder.manifest("etcd", {"config-file": f"{PKI}/etcd/etcd.yaml"} if through == "a flag" else {})
    if through == "a variable":
        path = folder.root / "manifests/etcd.yaml"
        pod = yaml.safe_load(path.read_text())
        pod["spec"]["containers"][0]["env"] = [{"name": "ETCD_CONFIG_FILE", "value": f"{PKI}/etcd/etcd.yaml"}]
        path.write_text(yaml.safe_dump(pod))
    assert folder.check() == before
    with pytest.raises(Day2Error, match="with --config-file, etcd ignores its flags"):
        folder.turn(flags={"etcd": {"args": {"log-level": "warn"}}})


@pytest.mark.parametrize("flag", [{"enable-grpc-gateway": False}, {"listen-client-http-urls": "https://127.0.0.1:1"}])
def test_a_flag_that_would_hide_etcd_from_us_is_refused(folder, flag):
    with pytest.raises(Day2Error, match=f"list {next(iter(flag))} in day2_allow_unsafe_flags"):
        folder.turn(flags={"etcd": {"args": flag}})


def test_an_ipv6_address_as_a_hint(folder):
    access = Access(Host(str(folder.root), state_dir=str(folder.state)), hints=["2001:db8::12", "[2001:db8::13]"])
    assert {"https://[2001:db8::12]:2379", "https://[2001:db8::13]:2379"} <= set(map(str, access.etcd().endpoints))


def test_an_equal_duration_is_no_change(folder):
    folder.manifest("kube-apiserver", {**FLAGS["kube-apiserver"], "request-timeout": "60s"})
    for value, changed in (("1m", False), ("1m0s", False), ("60000ms", False), ("61s", True)):
        flags = {"kube-apiserver": {"args": {"request-timeout": value}}}
        assert folder.turn(flags=flags)["changed"] is changed


def test_aliases_count_towards_the_depth():
    with pytest.raises(FormatError, match="nests deeper than the limit"):
        documents.load_all("a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 600)))


@pytest.mark.parametrize("quote", ["", '"', "'"])
@pytest.mark.parametrize("piece", ["ab", "a ", "\\\\"])
def test_a_long_env_value_takes_memory_in_proportion(quote, piece):
    text = f"A={quote}{piece * 50_000}z{quote}\n"
    tracemalloc.start()
    try:
        assert EnvFile(text).values["A"].endswith("z")
        assert tracemalloc.get_traced_memory()[1] < 25 * len(text)
    finally:
        tracemalloc.stop()
