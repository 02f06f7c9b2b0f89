"""No certificate leaves the report unnoticed because a file on the way to it cannot be read."""

import base64
from types import SimpleNamespace

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils import checkup
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.ca_rotation import steps
from ansible_collections.day2.kubeadm.plugins.module_utils.features.diagnosis import requests
from unit.host.folder import CLIENT, FLAGS, PKI, Folder, certificate, pem
from unit.host.test_tolerated_files import ABAC

API, FLAG = "kube-apiserver", "admission-control-config-file"
ADMISSION = "apiVersion: apiserver.config.k8s.io/v1\nkind: AdmissionConfiguration\nplugins:\n- path: hook.kubeconfig\n"
HOOK = f"""\
clusters:
- name: hook
  cluster: {{server: "https://hook.example.org"}}
users:
- name: api
  user:
    client-certificate: {PKI}/hook.crt
    client-key: {PKI}/hook.key
"""
CHAIN = ("admission.yaml", "hook.kubeconfig", "hook.crt")


@pytest.fixture
def folder(tmp_path):
    """A flag leads through two files to a certificate that is due."""
    made = Folder(tmp_path)
    made.put("hook", certificate("CN=hook", certificate("CN=other CA"), days_left=5, usages=[CLIENT]))
    (made.pki / "admission.yaml").write_text(ADMISSION)
    (made.pki / "hook.kubeconfig").write_text(HOOK)
    made.manifest(API, {**FLAGS[API], FLAG: f"{PKI}/admission.yaml"})
    return made


def report(folder):
    """The subjects of what is due, and all that is said to be wrong."""
    found = folder.call(checkup)
    due = [each["subject"] for each in found["certificates"] if each["status"] == "due"]
    faults = [each["reason"] for each in found["certificates"] if each["status"] in ("invalid", "missing")]
    return due, [*faults, *(each["message"] for each in found["findings"] if each["kind"] == "unhealthy")]


@pytest.mark.parametrize("name", CHAIN[:2])
@pytest.mark.parametrize("tail", ["a: 1\na: 2\n", "\tb: [\n", "c: !tag d\n"], ids=["key twice", "tab", "tag"])
def test_a_config_that_does_not_parse_is_named_and_still_followed(folder, name, tail):
    assert report(folder) == (["CN=hook"], [])
    with open(folder.pki / name, "a") as file:
        file.write(tail)
    due, (said,) = report(folder)
    assert due == ["CN=hook"] and f"{name} cannot be read" in said
    assert said in folder.renew(check_mode=True)["warnings"]


@pytest.mark.parametrize("name", CHAIN)
@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda path: path.unlink(), id="deleted"),
        pytest.param(lambda path: path.write_bytes(b""), id="emptied"),
        pytest.param(lambda path: path.write_bytes(b"\0" * 512), id="zeroed"),
        pytest.param(lambda path: path.write_bytes(path.read_bytes() + b"#" * (5 << 20)), id="too large"),
    ],
)
def test_a_file_that_is_lost_is_named(folder, name, damage):
    damage(folder.pki / name)
    assert any(name in each for each in report(folder)[1])


@pytest.mark.parametrize("flag", ["oidc-ca-file", "service-account-key-file"])
def test_a_pem_file_that_is_cut_short_is_named(folder, flag):
    (folder.pki / "other").write_bytes(pem(certificate("CN=any")[flag != "oidc-ca-file"])[:150])
    folder.manifest(API, {**FLAGS[API], flag: f"{PKI}/other"})
    (said,) = report(folder)[1]
    assert "other cannot be read" in said and "cut short" in said


def test_a_damaged_certificate_inside_a_config_is_named(folder):
    cut = base64.b64encode(pem(certificate("CN=any")[0])[:150]).decode()
    (folder.pki / "admission.yaml").write_text(yaml.safe_dump({"hook": {"certificate-authority-data": cut}}))
    (said,) = report(folder)[1]
    assert "admission.yaml cannot be read" in said


def test_a_second_document_hides_nothing(folder):
    (folder.pki / "admission.yaml").write_text(f"{ADMISSION}---\nnote: old\n")
    assert report(folder) == (["CN=hook"], [])


def test_a_text_that_can_be_no_path_is_passed_over(folder):
    (folder.pki / "admission.yaml").write_text(f'{ADMISSION}- path: "a\\0.crt"\n')
    assert report(folder) == (["CN=hook"], [])


def test_it_holds_up_a_cas_rotation_which_could_not_give_it_the_new_ca(folder):
    (folder.pki / "hook.kubeconfig").write_text(f"{HOOK}users: []\n")
    (said,) = folder.call(steps, True, step="observe", family="ca")["unfinished"]
    assert "hook.kubeconfig cannot be read" in said


def test_many_url_paths_in_another_file_hide_nothing(folder):
    rules = [{"level": "None", "nonResourceURLs": [f"/path/{number}" for number in range(600)]}]
    (folder.pki / "policy.yaml").write_text(yaml.safe_dump({"kind": "Policy", "rules": rules}))
    folder.manifest(API, {**FLAGS[API], "audit-policy-file": f"{PKI}/policy.yaml", FLAG: f"{PKI}/admission.yaml"})
    assert report(folder) == (["CN=hook"], [])


def test_another_pods_manifest_that_does_not_parse_is_named(folder):
    (folder.root / "manifests/kube-vip.yaml").write_text("kind: Pod\n\tspec: {}\n")
    (said,) = report(folder)[1]
    assert "kube-vip.yaml cannot be read" in said


def test_files_of_other_formats_are_no_finding(folder):
    files = {"token-auth-file": ("tokens.csv", b'a,b,1,"c: d"\n[\n'), "authorization-policy-file": ("abac.json", ABAC)}
    files["cloud-config"] = ("cloud.conf", b"[Global]\nauth-url=https://cloud.example.org\n")
    for name, content in files.values():
        (folder.pki / name).write_bytes(content)
    folder.manifest(API, {**FLAGS[API], **{flag: f"{PKI}/{name}" for flag, (name, _) in files.items()}})
    (folder.root / "proxy").mkdir()
    (folder.root / "proxy/nginx.conf").write_text("stream {\n\tupstream a { server 192.0.2.1:6443; }\n}\n")
    (folder.root / "proxy/routes.yaml").write_text("{{ range .Routes }}\n")
    folder.other_pod("proxy", "/etc/kubernetes/proxy")
    (folder.root / "manifests/README").write_text("Ask before you edit these.\n")
    assert report(folder) == ([], [])


def test_a_key_stays_if_it_cannot_be_compared_with_the_token_key(folder):
    key = (folder.pki / "apiserver.key").read_bytes()
    (folder.pki / "sa.key").write_bytes(key[:100])
    folder.manifest(API, {**FLAGS[API], "service-account-key-file": f"{PKI}/sa.key"})
    folder.renew(force=True, rotate_keys=True, names=["apiserver"])
    assert (folder.pki / "apiserver.key").read_bytes() == key


def test_requests_that_cannot_be_listed_are_unknown():
    def forbidden():
        raise Day2Error("403 Forbidden")

    (said,) = requests.waiting(SimpleNamespace(serving_requests=forbidden))
    assert "unknown" in said and "403" in said
