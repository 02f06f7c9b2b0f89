"""Flags and files that other people's clusters have, and that replace or exclude each other."""

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.config.lasting import loss
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from unit.host.folder import FLAGS, PKI, Folder, certificate, pem
from unit.host.test_given_files import PATH, POLICY, apply, read

API, SIGNER = "kube-apiserver", "service-account-signing-endpoint"
KEYS = {"service-account-key-file": f"{PKI}/sa.key", "service-account-signing-key-file": f"{PKI}/sa.key"}
OLD_CHECK, GATE = "experimental-initial-corrupt-check", "InitialCorruptCheck=true"
ADMISSION = "/etc/kubernetes/admission-controls"


@pytest.fixture
def folder(tmp_path):
    made = Folder(tmp_path)
    (made.pki / "sa.key").write_bytes(pem(certificate("CN=any")[1]))
    made.manifest(API, {**FLAGS[API], **KEYS})
    return made


def flags_of(folder, component=API):
    pod = yaml.safe_load((folder.root / f"manifests/{component}.yaml").read_text())
    return dict(word[2:].split("=", 1) for word in pod["spec"]["containers"][0]["command"][1:])


def with_etcd_3_6(folder, **flags):
    folder.manifest("etcd", {**FLAGS["etcd"], **flags})
    path = folder.root / "manifests/etcd.yaml"
    path.write_text(path.read_text().replace("3.5.16-0", "3.6.5-0"))


def refusal(folder, change):
    before = folder.contents()
    with pytest.raises(Day2Error) as raised:
        change()
    assert folder.contents() == before
    return str(raised.value)


@pytest.mark.parametrize(
    "flags",
    [
        {"cors-allowed-origins": r"//example\.com(:|$)"},
        {"cors-allowed-origins": r"^https://a\.example$,//b\.example(:|$)"},
        {"oidc-client-id": "/apps/kubernetes"},
        {"requestheader-allowed-names": "/CN=proxy"},
    ],
)
def test_a_value_with_a_leading_slash_need_not_be_a_file(folder, flags):
    assert folder.flags(API, args=flags)["changed"] and flags.items() <= flags_of(folder).items()


@pytest.mark.parametrize(
    ("flag", "content"),
    [
        ("admission-control-config-file", {"imagePolicy": {"kubeConfigFile": f"{PKI}/hook.conf", "allowTTL": 50}}),
        ("admission-control-config-file", {"podNodeSelectorPluginConfig": {"clusterDefaultNodeSelector": "a=b"}}),
        ("encryption-provider-config", {"apiVersion": "v1", "kind": "EncryptionConfig", "resources": []}),
    ],
)
def test_an_older_form_that_the_api_server_takes_is_installed(folder, flag, content):
    apply(folder, content, flag)
    assert yaml.safe_load((folder.root / "own.yaml").read_text()) == content


def test_a_file_with_an_unknown_key_has_an_override(folder):
    flag, content = "audit-policy-file", {"rules": [], "fromTheFuture": 1}
    assert f"list {flag} in day2_allow_unsafe_flags" in refusal(folder, lambda: apply(folder, content, flag))
    assert folder.flags(API, args={flag: PATH}, files=read({"path": PATH, "content": content}), insist=[flag])[
        "changed"
    ]


@pytest.mark.parametrize(
    ("present", "wanted"),
    [
        ({"feature-gates": GATE}, {OLD_CHECK: True}),
        ({OLD_CHECK: "true"}, {"feature-gates": GATE}),
        ({}, {"feature-gates": "CompactHashCheck=false", "experimental-compact-hash-check-enabled": True}),
    ],
)
def test_an_etcd_flag_beside_its_gate_is_refused(folder, present, wanted):
    with_etcd_3_6(folder, **present)
    assert "exclude each other. Set experimental-" in refusal(folder, lambda: folder.flags("etcd", args=wanted))


def test_an_etcd_flag_gives_way_to_its_gate_and_comes_back(folder):
    with_etcd_3_6(folder, **{OLD_CHECK: "true"})
    before, wanted = flags_of(folder, "etcd"), {OLD_CHECK: None, "feature-gates": GATE}
    folder.flags("etcd", args=wanted)
    assert flags_of(folder, "etcd") == {**FLAGS["etcd"], "feature-gates": GATE}
    assert not folder.flags("etcd", args=wanted)["changed"]
    folder.flags("etcd", args=dict.fromkeys(wanted))
    assert flags_of(folder, "etcd") == before


@pytest.mark.parametrize("check_mode", [True, False])
def test_a_new_list_says_what_it_drops(folder, check_mode):
    with_etcd_3_6(folder, **{"feature-gates": GATE})
    (warning,) = folder.flags("etcd", check_mode, args={"feature-gates": "LeaseCheckpoint=true"})["warnings"]
    assert f"drops {GATE}" in warning and f"`feature-gates: {GATE},LeaseCheckpoint=true`" in warning


@pytest.mark.parametrize("gates", [f"LeaseCheckpoint=true,{GATE}", "InitialCorruptCheck=false"])
def test_a_list_that_names_every_present_item_drops_none(folder, gates):
    with_etcd_3_6(folder, **{"feature-gates": GATE})
    result = folder.flags("etcd", args={"feature-gates": gates})
    assert result["changed"] and not result["warnings"]


def test_the_key_flags_give_way_to_an_external_signer_and_come_back(folder):
    before, wanted = flags_of(folder), {SIGNER: "@signer", **dict.fromkeys(KEYS)}
    assert "Set service-account-key-file to null" in refusal(
        folder, lambda: folder.flags(API, args={SIGNER: "@signer"})
    )
    folder.flags(API, args=wanted)
    assert flags_of(folder) == {**FLAGS[API], SIGNER: "@signer"}
    assert not folder.flags(API, args=wanted)["changed"]
    assert "set both to null" in refusal(folder, lambda: folder.flags(API, args={SIGNER: None}))
    folder.flags(API, args=dict.fromkeys(wanted))
    assert flags_of(folder) == before


def test_the_pod_must_see_the_signers_socket(folder):
    wanted = {SIGNER: "/run/signer/socket", **dict.fromkeys(KEYS)}
    assert "hostPath: /run/signer," in refusal(folder, lambda: folder.flags(API, args=wanted))
    volume = {"name": "signer", "hostPath": "/run/signer", "mountPath": "/run/signer"}
    assert folder.flags(API, args=wanted, volumes=[volume])["changed"]


def test_kubeadm_cannot_keep_an_external_signer():
    assert "would not start" in loss(API, SIGNER, ["@signer"])


@pytest.fixture
def hardened(folder):
    """As Kubespray mounts its admission files."""
    (folder.root / "admission-controls").mkdir()
    folder.flags(API, volumes=[{"name": "admission", "hostPath": ADMISSION, "mountPath": "/etc/kubernetes"}])
    return folder


@pytest.mark.parametrize("path", [PATH, f"{ADMISSION}/own.yaml"])
def test_an_entry_that_a_mount_hides_is_refused_with_a_path_that_works(hardened, path):
    def install(at):
        return hardened.flags(API, args={"audit-policy-file": path}, files=read({"path": at, "content": POLICY}))

    works = path.replace("/etc/kubernetes", ADMISSION)
    assert f"Give the entry the path {works}," in refusal(hardened, lambda: install(path))
    install(works)
    assert yaml.safe_load((hardened.root / works.removeprefix("/etc/kubernetes/")).read_text()) == POLICY


def test_a_hidden_entry_that_only_another_file_names_is_refused_too(hardened):
    plugins = [{"name": "PodSecurity", "path": "/etc/kubernetes/inner.yaml"}]
    outer = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration", "plugins": plugins}
    files = read({"path": f"{ADMISSION}/own.yaml", "content": outer}, {"path": plugins[0]["path"], "content": {"a": 1}})
    said = refusal(hardened, lambda: hardened.flags(API, args={"admission-control-config-file": PATH}, files=files))
    assert "inner.yaml in day2_files would not reach the pod" in said


def test_a_change_of_token_keys_that_cannot_be_judged_is_refused(folder):
    (folder.pki / "next.key").write_bytes(pem(certificate("CN=any")[1]))
    (folder.pki / "sa.key").write_bytes((folder.pki / "sa.key").read_bytes()[:100])
    said = refusal(folder, lambda: folder.flags(API, args=dict.fromkeys(KEYS, f"{PKI}/next.key")))
    assert "sa.key cannot be read" in said and "unknown which tokens" in said


def test_a_service_range_that_cannot_be_compared_is_refused(folder):
    said = refusal(folder, lambda: folder.flags(API, args={"service-cluster-ip-range": "10.100.0.0/16;fd00::/112"}))
    assert "cannot be compared" in said
