"""The trust graph: what is listed, which CA renews it, and what may not be written."""

import base64
import contextlib
import ipaddress
import random
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils import checkup
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.ca_rotation import steps
from ansible_collections.day2.kubeadm.plugins.module_utils.features.certificates import reissue, sign
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from unit.host.drawn_pki import PROFILES, DrawnFolder
from unit.host.folder import CLIENT, FLAGS, PKI, SERVER, Folder, certificate, pem

API, MANAGER = "kube-apiserver", "kube-controller-manager"
RENEWALS = {
    "due": {},
    "forced": {"force": True},
    "new keys": {"force": True, "rotate_keys": True},
    "a SAN": {"sans": {"apiserver": ["api.example.org"], "etcd": ["etcd.example.org"]}},
    "staged": {"force": True, "validity": "90d", "stage": True},
    "deleted": {},
}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def not_ok(folder):
    return {name: each["status"] for name, each in folder.check().items() if each["status"] != "ok"}


def issuer(data):
    return x509.load_pem_x509_certificate(data).issuer


def answer(request, cas):
    """As an outside CA, which has every key."""
    ca = next(each for each in cas if each[0].subject.rfc4514_string() == request["issuer"])
    asked, now = x509.load_pem_x509_csr(request["csr"].encode()), datetime.now(UTC)
    builder = x509.CertificateBuilder(ca[0].subject, asked.subject, asked.public_key(), x509.random_serial_number())
    builder = builder.not_valid_before(now - timedelta(minutes=1)).not_valid_after(now + timedelta(days=400))
    for each in asked.extensions:
        builder = builder.add_extension(each.value, each.critical)
    return (pem(builder.sign(ca[1], hashes.SHA256())) + pem(ca[0])).decode()


@pytest.mark.parametrize("seed", range(36))
def test_no_renewal_breaks_an_edge_of_a_drawn_pki(tmp_path, seed):
    draw, (kind, options) = random.Random(seed), list(RENEWALS.items())[seed % len(RENEWALS)]
    folder = DrawnFolder(tmp_path, draw, days_left=10 if kind == "due" else 300)
    assert folder.failing_edges() == [] and set(not_ok(folder).values()) == ({"due"} if kind == "due" else set())
    before = {name: folder.chain_of(name) for name in PROFILES}
    deleted = draw.sample(["apiserver", "apiserver-etcd-client", "etcd/server", "front-proxy-client"], 2)
    for name in deleted if kind == "deleted" else ():
        (folder.pki / f"{name}.crt").unlink()

    cas = [each for line in folder.issuers for each in line]
    signed = {each["name"]: answer(each, cas) for each in folder.renew(**options)["csrs"]}
    if signed:
        folder.renew(signed=signed, names=list(signed), sans=options.get("sans"), stage=options.get("stage"))
    folder.turn()

    assert folder.failing_edges() == [] and set(not_ok(folder)) <= {"sni", "addon.conf"}
    renewed = {name for name in PROFILES if folder.chain_of(name) != before[name]}
    assert renewed >= {"deleted": {*deleted}, "a SAN": {"apiserver", "etcd/peer"}}.get(
        kind, {*PROFILES} - {"sni", "addon.conf"}
    )
    for name in renewed if kind != "deleted" else ():
        assert issuer(folder.chain_of(name)) == issuer(before[name])


def rotate(folder, family):
    old, new = (
        folder.call(steps, step=step, family=family)[key] for step, key in (("observe", "ca"), ("create", "new"))
    )
    for signer, only in (("old", False), ("new", False), ("new", True)):
        folder.call(steps, step="move", family=family, target={"old": old, "new": new, "signer": signer, "only": only})
        folder.renew(stage=True, cas=[family])
        folder.turn()
    return new


def split_etcd(folder):
    clients = certificate("CN=clients", None, 3000, 3650)
    folder.put("etcd/clients", clients)
    for name in ("apiserver-etcd-client", "etcd/healthcheck-client"):
        folder.put(name, certificate(f"CN={name}", clients, usages=[CLIENT]))
    folder.manifest("etcd", {**FLAGS["etcd"], "trusted-ca-file": f"{PKI}/etcd/clients.crt"})


def assert_etcd_is_split(folder):
    folder.openssl("verify -CAfile etcd/clients.crt apiserver-etcd-client.crt etcd/healthcheck-client.crt")
    folder.openssl("verify -CAfile etcd/ca.crt etcd/server.crt etcd/peer.crt")
    assert not not_ok(folder)


@pytest.mark.parametrize("external", [False, True])
def test_etcds_clients_may_have_a_ca_of_their_own(folder, external):
    split_etcd(folder)
    if external:
        (folder.root / "manifests/etcd.yaml").unlink()
        folder.manifest(API, {**FLAGS[API], "etcd-servers": "https://192.0.2.31:2379"})
    assert not not_ok(folder) and "apiserver-etcd-client" in folder.renew(force=True)["renewed"]
    assert_etcd_is_split(folder)


def test_a_rotation_leaves_the_other_ca_of_its_family_alone(folder):
    split_etcd(folder)
    others = {name: data for name, data in folder.contents().items() if "client" in name}
    new = rotate(folder, "etcd-ca")
    assert (folder.pki / "etcd/ca.crt").read_text() == new and others.items() <= folder.contents().items()
    assert_etcd_is_split(folder)


def test_a_rotation_reaches_every_bundle_and_leaf_of_its_ca(folder):
    other = certificate("CN=company", None, 3000, 3650)[0]
    (folder.pki / "bundle.crt").write_bytes(pem(other) + pem(folder.cas["ca"][0]))
    folder.put("sni", certificate("CN=sni", folder.cas["ca"], usages=[SERVER]))
    sni = f"{PKI}/sni.crt,{PKI}/sni.key"
    folder.manifest(API, {**FLAGS[API], "client-ca-file": f"{PKI}/bundle.crt", "tls-sni-cert-key": sni})
    folder.manifest(MANAGER, {"root-ca-file": f"{PKI}/ca.crt"})
    folder.kubeconfig("addon.conf", certificate("CN=addon", folder.cas["ca"], usages=[CLIENT]))
    folder.other_pod("addon", "/etc/kubernetes/addon.conf")
    new = rotate(folder, "ca")
    assert (folder.pki / "bundle.crt").read_text() == new + pem(other).decode() and not not_ok(folder)
    assert {folder.check()[name]["issuer"] for name in ("sni", "addon.conf", "apiserver")} == {
        folder.check()["ca.2"]["subject"]
    }


def test_the_key_of_a_ca_in_a_bundle_is_found_under_another_name(folder):
    (folder.pki / "bundle.crt").write_bytes(pem(certificate("CN=company")[0]) + pem(folder.cas["ca"][0]))
    folder.manifest(API, {**FLAGS[API], "client-ca-file": f"{PKI}/bundle.crt"})
    result = folder.renew(force=True)
    assert result["csrs"] == [] and "admin.conf" in result["renewed"] and not not_ok(folder)


def test_a_leaf_of_a_ca_without_its_key_is_not_signed_by_another(folder):
    company = certificate("CN=company", None, 3000, 3650)
    (folder.pki / "ca.crt").write_bytes(pem(folder.cas["ca"][0]) + pem(company[0]))
    folder.kubeconfig("admin.conf", certificate("CN=admin", company, 5, usages=[CLIENT]))
    result = folder.renew()
    assert result["renewed"] == [] and [each["issuer"] for each in result["csrs"]] == ["CN=company"]


def test_a_ca_that_this_host_lacks_is_found_on_a_signer(folder, tmp_path):
    signer, servers = Folder(tmp_path / "signer"), certificate("CN=servers", None, 3000, 3650)
    signer.put("servers", servers)
    (folder.root / f"manifests/{API}.yaml").unlink()
    folder.put("etcd/server", certificate("CN=node1", servers, 5, usages=[SERVER, CLIENT]))
    assert not_ok(folder) == {"etcd-server": "due"}
    folder.renew(signed=signer.call(sign, requests=folder.renew()["csrs"])["certificates"])
    assert not not_ok(folder) and folder.check()["etcd-server"]["issuer"] == "CN=servers"


@pytest.mark.parametrize("other", ["front-proxy-ca", "etcd/ca"])
@pytest.mark.parametrize(
    "flags", [["client-ca-file"], ["client-ca-file", "etcd-cafile", "requestheader-client-ca-file"]]
)
def test_a_worker_gets_nothing_from_another_ca_in_a_bundle(folder, other, flags):
    (folder.pki / "ca.key").rename(folder.root / "away")
    (request,) = folder.renew(force=True, names=["kubelet.conf"])["csrs"]
    (folder.root / "away").rename(folder.pki / "ca.key")
    (folder.pki / "bundle.crt").write_bytes(b"".join(pem(each[0]) for each in folder.cas.values()))
    folder.manifest(API, {**FLAGS[API], **dict.fromkeys(flags, f"{PKI}/bundle.crt")})
    assert folder.call(sign, requests=[request], only_for=["node1"])["certificates"]
    wish, signed = {**request, "ca_pins": [reissue.pin(folder.cas[other][0].public_key())]}, {}
    with contextlib.suppress(Day2Error):
        signed = folder.call(sign, requests=[wish], only_for=["node1"])["certificates"]
    assert not signed


def test_a_rotation_reaches_a_signers_copy_and_a_pods_own_file_of_cas(folder):
    (folder.root / "addon").mkdir()
    for path in ("pki/signer.crt", "addon/ca.crt"):
        (folder.root / path).write_bytes(pem(folder.cas["ca"][0]))
    config = {"clusters": [{"cluster": {"server": "https://api", "certificate-authority": "/config/ca.crt"}}]}
    (folder.root / "addon/addon.conf").write_text(yaml.safe_dump(config))
    folder.other_pod("addon", "/etc/kubernetes/addon")
    folder.manifest(
        MANAGER, {"cluster-signing-cert-file": f"{PKI}/signer.crt", "cluster-signing-key-file": f"{PKI}/ca.key"}
    )
    new = rotate(folder, "ca")
    assert (folder.pki / "signer.crt").read_text() == (folder.root / "addon/ca.crt").read_text() == new


def test_a_forgotten_credential_in_the_clusters_folder_is_not_revived(folder):
    folder.kubeconfig("alice.conf", certificate("CN=alice,O=system:masters", folder.cas["ca"], -400, usages=[CLIENT]))
    folder.other_pod("cloud", "/etc/kubernetes")
    assert not not_ok(folder) and not folder.renew()["changed"]


def test_a_webhooks_own_ca_stays_beside_a_new_edition_of_ours(folder):
    theirs, older = certificate("CN=hook")[0], certificate("CN=ca", None, 200, key=folder.cas["ca"][1])[0]
    pair = certificate("CN=audit", folder.cas["ca"], usages=[CLIENT])
    folder.write_kubeconfig("pki/audit.conf", *map(pem, pair), pem(older) + pem(theirs))
    folder.manifest(API, {**FLAGS[API], "audit-webhook-config-file": f"{PKI}/audit.conf"})
    assert folder.renew()["renewed"] == ["audit.conf"]
    cluster = yaml.safe_load((folder.pki / "audit.conf").read_text())["clusters"][0]["cluster"]
    assert base64.b64decode(cluster["certificate-authority-data"]) == pem(folder.cas["ca"][0]) + pem(theirs)


def test_odd_files_that_go_takes_are_not_invalid(folder):
    pinned = (certificate(f"CN={days}", None, days, usages=[SERVER])[0] for days in (-5, 300))
    (folder.pki / "oidc.crt").write_bytes(b"".join(map(pem, pinned)))
    client = base64.b64encode(pem(certificate("CN=hook", None, 5, usages=[CLIENT])[0])).decode()
    users = [{"name": "*", "user": {"client-certificate-data": client}}]
    contexts = [{"context": {"user": "nobody"}}]
    (folder.pki / "hook.conf").write_text(yaml.safe_dump({"clusters": [{}], "contexts": contexts, "users": users}))
    flags = {"oidc-ca-file": f"{PKI}/oidc.crt", "audit-webhook-config-file": f"{PKI}/hook.conf"}
    folder.manifest(API, {**FLAGS[API], **flags})
    assert not_ok(folder) == {"hook-client": "due"}


def test_an_sni_certificate_with_the_wrong_key_is_invalid(folder):
    folder.put("sni", certificate("CN=sni", folder.cas["ca"], usages=[SERVER]))
    folder.manifest(API, {**FLAGS[API], "tls-sni-cert-key": f"{PKI}/sni.crt,{PKI}/apiserver.key"})
    assert not_ok(folder) == {"sni": "invalid"}


def test_whatever_a_flag_or_a_config_file_names_is_listed(folder):
    outside = certificate("CN=outside", None, 3000, 3650)
    for name, ca in (("sni", outside), ("tunnel", folder.cas["ca"]), ("hook", outside)):
        folder.put(name, certificate(f"CN={name}", ca, 5, usages=[SERVER if name == "sni" else CLIENT]))
    (folder.pki / "tunnel.key").rename(folder.pki / "other-name.key")
    (folder.pki / "oidc.crt").write_bytes(pem(certificate("CN=oidc", None, 6)[0]))
    hook = {
        "clusters": [{"cluster": {"server": "https://hook"}}],
        "users": [{"user": {"client-certificate": "hook.crt", "client-key": "hook.key"}}],
    }
    configs = {
        "egress.yaml": {"transport": {"clientCert": f"{PKI}/tunnel.crt", "clientKey": f"{PKI}/other-name.key"}},
        "authn.yaml": {"jwt": [{"issuer": {"certificateAuthority": pem(certificate("CN=jwt", None, 7)[0]).decode()}}]},
        "admission.yaml": {"plugins": [{"path": "webhooks.yaml"}], "nonResourceURLs": ["/", "/healthz*"]},
        "webhooks.yaml": {"kubeConfigFile": f"{PKI}/hook.conf"},
        "hook.conf": hook,
    }
    for name, config in configs.items():
        (folder.pki / name).write_text(yaml.safe_dump(config))
    flags = {
        "tls-sni-cert-key": f"{PKI}/sni.crt,{PKI}/sni.key:*.example.net,example.net",
        "oidc-ca-file": f"{PKI}/oidc.crt",
        "egress-selector-config-file": f"{PKI}/egress.yaml",
        "authentication-config": f"{PKI}/authn.yaml",
        "admission-control-config-file": f"{PKI}/admission.yaml",
    }
    folder.manifest(API, {**FLAGS[API], **flags})
    assert not_ok(folder) == dict.fromkeys(("sni", "oidc", "tunnel", "authn-ca", "hook.conf"), "due")
    result = folder.renew()
    assert result["renewed"] == ["tunnel"] and sum("not ours to renew" in each for each in result["warnings"]) == 2


@pytest.mark.parametrize("mounted", ["/etc/kubernetes/addon/addon.conf", "/etc/kubernetes/addon"])
def test_another_static_pods_kubeconfig_is_listed_and_renewed(folder, mounted):
    (folder.root / "addon").mkdir()
    for name in ("addon/addon.conf", "addon/addon.conf.bak"):
        folder.kubeconfig(name, certificate("CN=addon", folder.cas["ca"], 5, usages=[CLIENT]))
    folder.other_pod("addon", mounted)
    assert not_ok(folder) == {"addon.conf": "due"} and folder.check()["addon.conf"]["used_by"] == ["addon"]
    result = folder.renew()
    assert result["renewed"] == ["addon.conf"] and "also used by addon" in result["warnings"][0] and not not_ok(folder)


def test_a_kubeconfig_keeps_the_ca_of_the_sni_certificate_that_it_is_shown(folder):
    company = certificate("CN=company", None, 3000, 3650)
    folder.put("sni", certificate("CN=sni", company, usages=[SERVER]))
    folder.manifest(API, {**FLAGS[API], "tls-sni-cert-key": f"{PKI}/sni.crt,{PKI}/sni.key:api.example.org"})
    for name in ("admin.conf", "scheduler.conf", "kubelet.conf"):
        pair = certificate("CN=system:node:node1,O=system:nodes", folder.cas["ca"], usages=[CLIENT])
        folder.write_kubeconfig(name, *map(pem, (*pair, company[0])))
    before = yaml.safe_load((folder.root / "admin.conf").read_text())["clusters"]
    assert not not_ok(folder) and "admin.conf" in folder.renew(force=True)["renewed"]
    assert yaml.safe_load((folder.root / "admin.conf").read_text())["clusters"] == before


@pytest.mark.parametrize("with_key", [True, False])
@pytest.mark.parametrize(
    ("san", "allowed"),
    [
        ("api.example.org", True),
        ("example.org", True),
        ("badexample.org", False),
        ("secret.example.org", False),
        ("192.0.2.7", True),
        ("198.51.100.1", False),
        ("2001:db8::1", False),
    ],
)
def test_a_san_outside_the_cas_name_constraints_is_refused(folder, san, allowed, with_key):
    permitted = [
        x509.DNSName("example.org"),
        x509.DNSName("node1"),
        x509.IPAddress(ipaddress.ip_network("192.0.2.0/24")),
    ]
    limits = x509.NameConstraints(permitted, [x509.DNSName("secret.example.org")])
    folder.put("ca", certificate("CN=ca", None, 3000, 3650, key=folder.cas["ca"][1], more=[limits]))
    folder.renew()
    if not with_key:
        (folder.pki / "ca.key").unlink()
    if allowed:
        assert folder.renew(sans=[san])["renewed" if with_key else "csrs"]
        folder.openssl("verify -CAfile ca.crt apiserver.crt")
    else:
        with pytest.raises(Day2Error, match=f"the SAN {san} is outside the name constraints of CN=ca"):
            folder.renew(sans=[san])


def test_two_cas_in_the_signers_file_are_a_finding(folder):
    folder.manifest(MANAGER, {"cluster-signing-cert-file": f"{PKI}/ca.crt"})
    assert folder.call(checkup)["findings"] == []
    (folder.pki / "ca.crt").write_bytes(pem(folder.cas["ca"][0]) + pem(certificate("CN=next")[0]))
    (found,) = folder.call(checkup)["findings"]
    assert found["kind"] == "unhealthy" and "holds 2 certificates" in found["message"]


@pytest.mark.parametrize(
    ("component", "flag", "says"),
    [
        (API, "client-ca-file", "would not accept"),
        (API, "etcd-cafile", "kube-apiserver's --etcd-cafile would not accept etcd-server"),
        ("etcd", "trusted-ca-file", "etcd's --trusted-ca-file would not accept apiserver-etcd-client"),
    ],
)
def test_a_flag_that_breaks_an_edge_is_refused(folder, component, flag, says):
    before, wanted = folder.contents(), {flag: f"{PKI}/front-proxy-ca.crt"}
    with pytest.raises(Day2Error, match=says):
        folder.flags(component, args=wanted)
    assert folder.contents() == before


def test_an_answer_that_a_kubeconfig_would_not_trust_is_refused(folder):
    other = certificate("CN=other", None, 3000, 3650)
    (folder.pki / "ca.crt").write_bytes(pem(folder.cas["ca"][0]) + pem(other[0]))
    (folder.pki / "ca.key").unlink()
    (request,) = folder.renew(force=True, names=["apiserver"])["csrs"]
    before, signed = folder.contents(), {"apiserver": answer({**request, "issuer": "CN=other"}, [other])}
    folder.manifest(MANAGER, {"root-ca-file": f"{PKI}/ca.crt"})
    with pytest.raises(Day2Error, match=r"admin\.conf would not accept apiserver"):
        folder.renew(names=["apiserver"], signed=signed)
    assert before.items() <= folder.contents().items()


def test_a_new_key_for_admin_conf_says_that_the_old_one_still_works(folder):
    folder.other_pod("kube-vip", "/etc/kubernetes/admin.conf")
    warning, _ = folder.renew(force=True, rotate_keys=True, names=["admin.conf", "scheduler.conf"])["warnings"]
    assert "admin.conf still work until 20" in warning and "rotate_ca" in warning
    assert "still work" not in "".join(folder.renew(force=True, names=["admin.conf"])["warnings"])
