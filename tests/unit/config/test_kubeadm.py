import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.config import kubeadm
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error, FormatError
from unit.config.shapes import UNTIDY_YAML, cases, cluster_configuration

V3, V4 = cluster_configuration(3), cluster_configuration(4)
INIT = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration  # first\n---\n"
NOTHING = {"args": {}, "envs": [], "volumes": [], "sans": []}
VOLUME = {"name": "audit", "hostPath": "/a", "mountPath": "/b"}
ENV = {"name": "GOGC", "value": "50"}
versions = pytest.mark.parametrize("version", [1, 2, 3, 4])


@versions
def test_read(version):
    assert kubeadm.read(INIT + cluster_configuration(version)) == {
        "etcd": NOTHING,
        "kube-apiserver": {**NOTHING, "args": {"v": ["2"]}, "sans": ["api.example.com"]},
        "kube-controller-manager": NOTHING,
        "kube-scheduler": NOTHING,
    }


@pytest.mark.parametrize(
    "written, read",
    [("1.10", "1.10"), ("0600", "0600"), ("False", "false"), ("no", "false"), ("'off'", "off"), ("1:30", "1:30")],
)
def test_unquoted_values(written, read):
    assert kubeadm.read(V3.replace('"2"', written))["kube-apiserver"]["args"] == {"v": [read]}


@cases("untidy", UNTIDY_YAML)
def test_untidy_files_read_alike(untidy):
    assert kubeadm.read(untidy(V4)) == kubeadm.read(V4)


@cases(
    "text, reason",
    {
        "none": (INIT, "0 documents of kind ClusterConfiguration"),
        "two": (f"{V3}---\n{V4}", "2 documents of kind"),
        "alpha": (V3.replace("v1beta3", "v1alpha3"), "v1beta1 to v1beta4"),
        "misspelt section": (V3.replace("apiServer", "apiserver"), "key apiserver at its top level.*apiServer"),
        "misspelt key": (V3.replace("extraArgs", "extraArg"), "apiServer has the key extraArg,.*extraArgs"),
        "key of an alpha version": (V3 + "apiServerExtraArgs: {}\n", "apiServerExtraArgs at its top level"),
        "flag indented too little": (V3.replace("    v:", "  v:"), "apiServer has the key v,"),
        "etcd without local": (
            V3.replace("local:", "extraArgs:"),
            "etcd has the key extraArgs, where kubeadm knows local",
        ),
        "one SAN as text": (V3.replace("\n  - api.", " api."), "certSANs is not a list"),
        "half a volume": (
            V3.replace("scheduler: {}", "scheduler: {extraVolumes: [{name: a}]}"),
            "needs name, hostPath",
        ),
        "misspelt readOnly": (
            V3.replace("scheduler: {}", f"scheduler: {{extraVolumes: [{ {**VOLUME, 'readonly': 1} }]}}"),
            "has the key readonly, where kubeadm knows",
        ),
    },
)
def test_refused(text, reason):
    with pytest.raises(FormatError, match=reason):
        kubeadm.read(text)


@versions
def test_record_uses_the_files_own_version(version):
    settings = {"args": {"quota": ["8"]}, "sans": ["192.0.2.9"], "envs": [ENV], "volumes": [VOLUME]}
    config = yaml.safe_load(
        kubeadm.record(cluster_configuration(version), {"etcd": settings, "kube-scheduler": settings})
    )
    extras = (
        {"extraArgs": [{"name": "quota", "value": "8"}], "extraEnvs": [ENV]}
        if version == 4
        else {"extraArgs": {"quota": "8"}}
    )
    sans = {"serverCertSANs": ["192.0.2.9"], "peerCertSANs": ["192.0.2.9"]}
    assert config["etcd"] == {"local": {"dataDir": "/var/lib/etcd", **extras, **sans}}
    assert config["scheduler"] == {**extras, "extraVolumes": [VOLUME]}


@cases(
    "text, settings",
    {
        "has it": (V4, {"kube-apiserver": {"args": {"v": ["2"], "gone": None}, "sans": ["api.example.com"]}}),
        "external etcd": (V4.replace("local:", "external:"), {"etcd": {"args": {"a": ["1"]}}}),
        "the events cluster": (V4, {"etcd-events": {"args": {"a": ["1"]}}}),
        "volume with a default spelt out": (
            V4.replace("scheduler: {}", f"scheduler: {{extraVolumes: [{ {**VOLUME, 'readOnly': False} }]}}"),
            {"kube-scheduler": {"volumes": [VOLUME]}},
        ),
    },
)
def test_nothing_to_record(text, settings):
    assert kubeadm.record(text, settings) == text


def test_record_leaves_other_flags_and_documents_as_written():
    text = INIT + V3.replace("    v:", "    mode: 0600\n    old_name:\n    v:")
    assert kubeadm.record(text, {"kube-apiserver": {"args": {"v": ["4"]}}}) == text.replace('"2"', "'4'")


@versions
def test_null_removes(version):
    text = kubeadm.record(cluster_configuration(version), {"kube-apiserver": {"args": {"v": None}}})
    assert yaml.safe_load(text)["apiServer"] == {"certSANs": ["api.example.com"]}


def test_only_v1beta4_can_repeat_a_flag():
    settings = {"kube-apiserver": {"args": {"v": ["9", "1"]}}}
    assert kubeadm.read(kubeadm.record(V4, settings))["kube-apiserver"]["args"] == {"v": ["9", "1"]}
    with pytest.raises(Day2Error, match="cannot repeat a flag, as v"):
        kubeadm.record(V3, settings)
