"""Encryption is refused until Kubespray's next run would leave the data readable."""

import base64
import os

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.key_rotation.encryption import EncryptionKeys
from ansible_collections.day2.kubeadm.plugins.module_utils.features.key_rotation.kind import Options
from ansible_collections.day2.kubeadm.plugins.module_utils.records import record
from unit.controller.test_settings import settings
from unit.host.folder import FLAGS, PKI, Folder

API, FLAG, FILE = "kube-apiserver", "encryption-provider-config", f"{PKI}/secrets_encryption.yaml"
OFF, ON = {"container_manager": "containerd"}, {"container_manager": "containerd", "kube_encrypt_secret_data": True}
BOTH = ["secrets", "configmaps"]


def by_extra_args(path):
    return {**OFF, "kube_kubeadm_apiserver_extra_args": {FLAG: path}}


def desired(goal, variables, host="cp1"):
    return settings(host, "encryption", day2_encryption=goal, **variables).get("Encryption")


@pytest.mark.parametrize(
    ("goal", "variables", "says"),
    [
        ("enabled", OFF, "Put `kube_encrypt_secret_data: true` in"),
        ("enabled", {"kube_encrypt_secret_data": "false"}, "Put `kube_encrypt_secret_data: true` in"),
        ("rotate", {**OFF, "kube_encrypt_secret_data": False}, "Put `kube_encrypt_secret_data: true` in"),
        ("disabled", ON, "Put `kube_encrypt_secret_data: false` in"),
        ("enabled", {**ON, "day2_encryption_resources": BOTH}, 'kube_encryption_resources: ["secrets", "configmaps"]'),
        ("enabled", {**OFF, "day2_encryption_resources": ["*.*"]}, 'true` and `kube_encryption_resources: ["*.*"]`'),
    ],
)
def test_an_inventory_that_disagrees_is_refused_with_its_lines(goal, variables, says):
    with pytest.raises(Day2Error) as refusal:
        desired(goal, variables)
    assert says in str(refusal.value)


@pytest.mark.parametrize(
    ("goal", "variables", "host"),
    [
        pytest.param("enabled", {}, "cp1", id="plain kubeadm"),
        pytest.param("rotate", ON, "cp1", id="switched on"),
        pytest.param("disabled", OFF, "cp1", id="switched off"),
        pytest.param("enabled", by_extra_args(FILE), "cp1", id="the flag in its extra args"),
        pytest.param("enabled", OFF, "e1", id="an etcd host need not have the variable"),
        pytest.param(
            "enabled", {**ON, "kube_encryption_resources": ["*."], "day2_encryption_resources": BOTH}, "cp1", id="wider"
        ),
    ],
)
def test_an_inventory_that_agrees_passes(goal, variables, host):
    found = desired(goal, variables, host)
    assert found is None if host == "e1" else found.goal == goal


def rule(resources, name="key", kind="secretbox"):
    key = {"name": name, "secret": base64.b64encode(os.urandom(16).hex().encode()).decode()}
    provider = {"apiVersion": "v2", "name": name, "endpoint": "unix:///kms"} if kind == "kms" else {"keys": [key]}
    return {"resources": resources, "providers": [{kind: provider}, {"identity": {}}]}


def keys_on_host(tmp_path, goal, variables, rules, path=FILE):
    folder = Folder(tmp_path)
    if rules:
        config = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": rules}
        (folder.pki / os.path.basename(path)).write_text(yaml.safe_dump(config))
        folder.manifest(API, {**FLAGS[API], FLAG: path})
    return EncryptionKeys(
        record(Options, folder.options(kind="encryption", desired=desired(goal, variables).options()))
    )


@pytest.mark.parametrize(
    ("goal", "variables", "rules", "path", "says"),
    [
        ("rotate", ON, [rule(BOTH)], FILE, "without configmaps"),
        ("enabled", ON, [rule(["secrets"], "mine")], FILE, "day2_encryption=rotate"),
        ("enabled", ON, [rule(["secrets"], kind="aescbc")], FILE, "day2_encryption=rotate"),
        ("enabled", {**ON, "kube_encryption_resources": BOTH}, [rule([each]) for each in BOTH], FILE, "only one key"),
        ("enabled", ON, [rule(["configmaps"], kind="kms")], FILE, "without the KMS"),
        ("rotate", ON, [rule(["secrets"])], f"{PKI}/own.yaml", f"not to {PKI}/own.yaml"),
        ("enabled", by_extra_args("/elsewhere.yaml"), [], FILE, f"put `{FLAG}: {FILE}`"),
    ],
)
def test_a_file_that_kubespray_would_not_keep_is_refused(tmp_path, goal, variables, rules, path, says):
    with pytest.raises(Day2Error) as refusal:
        keys_on_host(tmp_path, goal, variables, rules, path).observe()
    assert says in str(refusal.value)


@pytest.mark.parametrize(
    ("goal", "variables", "rules", "is_due"),
    [
        ("enabled", ON, [], True),
        ("enabled", ON, [rule(["secrets"])], False),
        ("enabled", {**ON, "kube_encryption_algorithm": "aescbc"}, [rule(["secrets"], kind="aescbc")], False),
        ("rotate", ON, [rule(["secrets"], "mine", "aescbc")], True),
        ("enabled", by_extra_args(FILE), [rule(BOTH, "mine")], False),
        ("disabled", OFF, [rule(BOTH, "mine")], True),
    ],
)
def test_what_kubespray_keeps_or_the_run_mends_passes(tmp_path, goal, variables, rules, is_due):
    assert keys_on_host(tmp_path, goal, variables, rules).observe()["due"] == is_due


def test_the_second_pass_keeps_the_algorithm_of_the_first(tmp_path):
    note, _ = keys_on_host(tmp_path, "enabled", ON, [rule(["secrets"], "day2-1-interim", "aescbc")]).begin()
    assert note["new"].startswith("k8s:enc:aescbc:v1:key:")


@pytest.mark.parametrize(
    ("variables", "says"),
    [
        (OFF, f"Kubespray would drop --{FLAG}"),
        (ON, "secrets_encryption.yaml, not to /own.yaml"),
        ({**by_extra_args("/own.yaml"), **ON}, "not to /own.yaml"),
    ],
)
def test_our_own_extra_args_may_not_set_a_flag_that_it_would_take_away(variables, says):
    ours = {"day2_apiserver_extra_args": {FLAG: "/own.yaml"}}
    with pytest.raises(Day2Error, match=says):
        settings(**ours, **variables)
    assert "Renewal" in settings(operation="renew", **ours, **variables)
    assert settings(**ours, **by_extra_args("/own.yaml"))["ControlPlaneFlags"].flags[API]


def test_day2_files_may_not_hold_the_file_that_it_rewrites():
    files = [{"path": FILE, "content": {"resources": [rule(["secrets"], "mine")]}}]
    with pytest.raises(Day2Error, match="Kubespray would rewrite"):
        settings(day2_files=files, **ON)
    assert settings(day2_files=files, **by_extra_args(FILE))["ControlPlaneFlags"].flags[API]["files"]


def test_nobody_is_advised_to_let_it_drop_the_flag(tmp_path):
    folder = Folder(tmp_path)
    folder.manifest(API, {**FLAGS[API], FLAG: FILE})
    expected = settings(**OFF, kube_encrypt_secret_data=False)["ControlPlaneFlags"].flags[API]["kubespray"]["expected"]
    (warning,) = folder.flags(API, expected=expected)["warnings"]
    assert "set the variable to true" in warning and "cluster.yml" not in warning
