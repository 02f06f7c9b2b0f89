"""day2_files: from the variable to the host's folder, and back."""

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.plugin_utils.settings.given_files import given_files
from ansible_collections.day2.kubeadm.plugins.plugin_utils.settings.variables import Variables
from unit.host.folder import PKI, Folder

API, PATH = "kube-apiserver", "/etc/kubernetes/own.yaml"
POLICY = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata"}]}
TEXT = yaml.safe_dump(POLICY)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def read(*entries):
    return given_files(Variables({"day2_files": list(entries)}.get))


def apply(folder, content, flag="audit-policy-file", component=API, more=(), **options):
    files = read({"path": PATH, "content": content}, *more)
    return folder.flags(component, args={flag: PATH}, files=files, **options)


def mounts(folder):
    pod = yaml.safe_load((folder.root / f"manifests/{API}.yaml").read_text())
    return [each["mountPath"] for each in pod["spec"]["containers"][0]["volumeMounts"]]


def test_it_comes_with_its_flag_and_mount_and_goes_with_them(folder):
    before = folder.contents()
    assert apply(folder, POLICY, check_mode=True)["changed"] and folder.contents() == before
    result = folder.turn(
        run_id="one", flags={API: {"args": {"audit-policy-file": PATH}, "files": read({"path": PATH, "content": TEXT})}}
    )
    path = folder.root / "own.yaml"
    assert path.read_text() == TEXT and path.stat().st_mode & 0o777 == 0o600 and mounts(folder) == [PKI, PATH]
    assert [each["hostPath"] for each in result["lasting"][API]["volumes"]] == [PATH]
    assert not apply(folder, POLICY)["changed"]
    folder.turn(undo_run="one")
    assert folder.contents() == before


@pytest.mark.parametrize(
    "text", [TEXT.replace("\n", "\r\n"), "\ufeff" + TEXT, f"# why\n---\n{TEXT}", str(POLICY).replace("'", '"')]
)
def test_another_spelling_changes_nothing(folder, text):
    apply(folder, POLICY)
    assert not apply(folder, text)["changed"]


def test_a_file_that_another_names_comes_too_and_one_that_none_names_does_not(folder):
    plugin = {"name": "PodSecurity", "path": "inner.yaml"}
    outer = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration", "plugins": [plugin]}
    more = [{"path": f"/etc/kubernetes/{name}.yaml", "content": {"a": 1}} for name in ("inner", "idle")]
    apply(folder, outer, "admission-control-config-file", more=more)
    assert mounts(folder) == [PKI, PATH, "/etc/kubernetes/inner.yaml"]
    assert {"inner.yaml", "idle.yaml"} & set(folder.contents()) == {"inner.yaml"}


def test_a_diff_has_only_what_can_hold_no_secret(folder):
    assert "level: Metadata" in str(apply(folder, POLICY, check_mode=True)["diff"])
    kubeconfig = {"kind": "Config", "users": [{"name": "a", "user": {"token": "marked"}}]}
    assert "marked" not in str(apply(folder, kubeconfig, "audit-webhook-config-file")["diff"])
    assert "marked" not in str(apply(folder, POLICY)["diff"])


@pytest.mark.parametrize(
    ("content", "flag", "cause"),
    [
        ({**POLICY, "rules": [{"level": "None", "user": ["a"]}]}, "audit-policy-file", "rule 1 has the key user"),
        (
            {**POLICY, "kind": "AuthorizationConfiguration", "authorizers": [{"type": "Node"}]},
            "authorization-config",
            "RBAC",
        ),
        ({**POLICY, "kind": "KubeSchedulerConfiguration"}, "config", "kubeconfig to /etc/kubernetes/scheduler.conf"),
    ],
)
def test_what_would_not_work_is_refused(folder, content, flag, cause):
    before = folder.contents()
    with pytest.raises(Day2Error, match=cause):
        apply(folder, content, flag, "kube-scheduler" if flag == "config" else API)
    assert folder.contents() == before


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"path": "own.yaml"}, "absolute path"),
        ({"src": "own.yaml"}, "either content or src"),
        ({"content": None, "src": "/no/such/file"}, "does not exist on the controller"),
        ({"dest": "/a"}, "has the key dest"),
        ({"mode": 640}, "in quotes"),
        ({"mode": "0666"}, "only its owner"),
        ({"content": "a: [b"}, "not valid YAML"),
        ({"content": " "}, "empty"),
        ({"content": "a" * 600_000}, "512 KiB"),
    ],
)
def test_a_bad_entry_is_named(entry, cause):
    with pytest.raises(Day2Error, match=cause):
        read({"path": PATH, "content": TEXT, **entry})


@pytest.mark.parametrize("mode", ["0640", "640", 0o640])
def test_a_mode_in_each_usual_form(mode):
    assert read({"path": PATH, "content": TEXT, "mode": mode})[0]["mode"] == 0o640
