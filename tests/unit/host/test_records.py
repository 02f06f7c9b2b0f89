"""kubeadm-config follows what the hosts run, whichever run has changed that."""

import copy
import shutil

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils import recording
from ansible_collections.day2.kubeadm.plugins.module_utils.clients.kube import KUBEADM_CONFIG
from ansible_collections.day2.kubeadm.plugins.module_utils.cluster.access import Access
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.diagnosis import recorded
from ansible_collections.day2.kubeadm.plugins.module_utils.features.flags import persist
from ansible_collections.day2.kubeadm.plugins.module_utils.node import history
from ansible_collections.day2.kubeadm.plugins.module_utils.node.host import Host
from ansible_collections.day2.kubeadm.plugins.module_utils.node.state import State
from cluster.encryption import config as encryption_file
from cluster.encryption import new_secret
from unit.host.folder import FLAGS, PKI, Folder

API, SCHEDULER, FLAG = "kube-apiserver", "kube-scheduler", "encryption-provider-config"
STOCK = {
    "apiVersion": "kubeadm.k8s.io/v1beta4",
    "kind": "ClusterConfiguration",
    "apiServer": {},
    "kubernetesVersion": "v1.34.3",
    "scheduler": {},
}
POLICY = {"path": "/etc/kubernetes/policy.yaml", "mode": 0o600, "secret": False}
POLICY["content"] = "{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: None}]}"


class Cluster:
    """Two folders as control-plane hosts, and their API."""

    def __init__(self, base):
        self.hosts = [Folder(base / name) for name in ("cp1", "cp2")]
        self.config_map, self.outside = None, []
        self.upload(STOCK)

    def upload(self, config):
        self.config_map = {"data": {"ClusterConfiguration": yaml.safe_dump(config)}}

    @property
    def config(self):
        return yaml.safe_load(self.config_map["data"]["ClusterConfiguration"])

    def args(self, section="apiServer"):
        return {each["name"]: each["value"] for each in self.config[section].get("extraArgs", [])}

    def get(self, path):
        assert path == KUBEADM_CONFIG
        return copy.deepcopy(self.config_map)

    def update(self, path, edit):
        found = self.get(path)
        if found and edit(found):
            self.config_map = found

    def mirror_pods(self, component):
        return [pod for pod in self.outside if pod["metadata"]["name"] == component]

    def set(self, component, run="one", hosts=None, **wanted):
        for host in hosts or self.hosts:
            result = host.turn(run_id=run, flags={component: wanted})
        return result["lasting"]

    def record(self, check_mode=False, **options):
        """As the role does it. The second step is taken even where the first says that it can be spared."""
        options = {"challenge": "any", **options}
        reports = [host.call(recording, check_mode, step="compare", **options) for host in self.hosts]
        everyone = [each["host_settings"] for each in reports]
        result = self.hosts[0].call(recording, check_mode, step="record", hosts=everyone, **options)
        assert not (result["changed"] and all(each["in_order"] for each in reports))
        return result

    def encrypt(self, path=f"{PKI}/keys.yaml", hosts=None, text=None):
        """By hand, with a mount of its own for a path outside kubeadm's folder."""
        for host in hosts or self.hosts:
            host.manifest(API, {**FLAGS[API], FLAG: path})
            on_host = host.root / path.removeprefix("/etc/kubernetes/")
            on_host.parent.mkdir(exist_ok=True)
            on_host.write_text(text or encryption_file(("key", new_secret())))
            manifest = host.root / f"manifests/{API}.yaml"
            pod = yaml.safe_load(manifest.read_text().replace("name: pki", "name: k8s-certs"))
            if not path.startswith(PKI):
                folder = path.rpartition("/")[0]
                pod["spec"]["volumes"].append({"name": "enc", "hostPath": {"path": folder}})
                pod["spec"]["containers"][0]["volumeMounts"].append({"name": "enc", "mountPath": folder})
            manifest.write_text(yaml.safe_dump(pod))


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    found = Cluster(tmp_path)
    monkeypatch.setattr(Access, "ready_api", lambda _: found)
    return found


def test_a_stock_cluster_needs_no_record_and_gets_no_state(cluster):
    assert cluster.record() == {"changed": False, "warnings": [], "diff": []}
    assert not any(host.state.exists() for host in cluster.hosts)


def test_a_flag_is_recorded_by_a_later_run_that_knows_nothing_of_it(cluster):
    cluster.set(SCHEDULER, args={"v": 2}, hosts=cluster.hosts[:1])
    assert not cluster.record()["changed"]
    cluster.set(SCHEDULER, args={"v": 2})
    assert cluster.record()["changed"] and cluster.args("scheduler") == {"v": "2"}
    assert not cluster.record()["changed"]


def test_a_restore_loses_nothing_that_was_recorded_and_brings_back_nothing_that_was_taken_back(cluster):
    volume = {"name": "logs", "hostPath": "/var/log", "mountPath": "/logs", "readOnly": True}
    cluster.set(SCHEDULER, run="old", args={"v": 2})
    cluster.record()
    archived = copy.deepcopy(cluster.config_map)
    for host in cluster.hosts:
        host.turn(undo_run="old")
    lasting = cluster.set(
        API,
        args={"audit-policy-file": POLICY["path"]},
        envs=[{"name": "A", "value": "b"}],
        volumes=[volume],
        files=[POLICY],
    )
    cluster.record(settings={API: {**lasting[API], "sans": ["NODE1"]}})
    today = cluster.config
    assert today["scheduler"] == {} and today["apiServer"]["certSANs"] == ["node1"]
    assert today["apiServer"]["extraEnvs"] == [{"name": "A", "value": "b"}]
    assert [each.get("pathType") for each in today["apiServer"]["extraVolumes"]] == ["File", None]

    cluster.config_map = archived
    cluster.record()
    assert cluster.config == today


def test_a_rollback_takes_its_entries_out_and_check_mode_says_so(cluster):
    before = cluster.config_map["data"].copy()
    wanted = {"args": {"audit-policy-file": POLICY["path"]}, "files": [POLICY]}
    assert POLICY["path"] in cluster.record(check_mode=True, flags={API: wanted})["diff"][0]["after"]
    cluster.set(API, **wanted)
    cluster.record()
    assert cluster.record(check_mode=True, undo_run="one")["diff"][0]["after"] == before["ClusterConfiguration"]
    for host in cluster.hosts:
        host.turn(undo_run="one")
    cluster.record(undo_run="one")
    assert cluster.config_map["data"] == before


def test_the_users_own_entries_and_hand_edits_are_left_alone(cluster):
    own = {**STOCK, "scheduler": {"extraArgs": [{"name": "for-the-next-version", "value": "1"}]}}
    cluster.upload(own)
    for host in cluster.hosts:
        host.manifest(SCHEDULER, {**FLAGS[SCHEDULER], "by-hand": "1"})
    cluster.hosts[0].call(persist, settings={SCHEDULER: {"args": {"ahead": 1}}})
    assert not cluster.record()["changed"]
    assert cluster.args("scheduler") == {"for-the-next-version": "1", "ahead": "1"}


def test_null_brings_back_the_users_entry(cluster):
    cluster.upload(
        {**STOCK, "apiServer": {"extraArgs": [{"name": "secure-port", "value": "6443"}, {"name": "v", "value": "1"}]}}
    )
    before = cluster.config
    for host in cluster.hosts:
        host.manifest(API, {**FLAGS[API], "v": 1})
    for value in (2, None):
        cluster.record(settings=cluster.set(API, run=str(value), args={"v": value}))
        assert cluster.args()["v"] == str(value or 1)
    assert cluster.config == before


def test_what_differs_between_hosts_is_named_and_not_recorded(cluster):
    lasting = [cluster.set(SCHEDULER, hosts=[host], args={"v": n}) for n, host in enumerate(cluster.hosts)]
    (warning,) = cluster.record(settings=lasting[0])["warnings"]
    assert "kube-scheduler's v is not recorded" in warning and "differs between hosts" in warning
    assert cluster.config == STOCK


def test_a_node_outside_the_run_holds_the_record_up(cluster):
    cluster.outside = [{"metadata": {"name": SCHEDULER}, "spec": {"nodeName": "cp3", "containers": [{}]}}]
    cluster.set(SCHEDULER, args={"v": 2})
    assert "kube-scheduler on cp3 differs in --v" in cluster.record()["warnings"][0]
    assert cluster.config == STOCK


def test_the_version_follows_the_hosts(cluster):
    cluster.upload({**STOCK, "kubernetesVersion": "v1.33.4"})
    cluster.record()
    assert cluster.config == STOCK


def test_the_encryption_flag_is_recorded_with_its_mount_whoever_has_set_it(cluster):
    cluster.encrypt("/etc/kubernetes/enc/keys.yaml")
    cluster.record()
    assert cluster.config["apiServer"] == {
        "extraArgs": [{"name": FLAG, "value": "/etc/kubernetes/enc/keys.yaml"}],
        "extraVolumes": [{"name": "enc", "hostPath": "/etc/kubernetes/enc", "mountPath": "/etc/kubernetes/enc"}],
    }


def test_a_host_that_lacks_the_encryption_flag_holds_it_up_only_while_nothing_is_encrypted(cluster):
    reads_only = yaml.safe_load(encryption_file(("key", new_secret())))
    reads_only["resources"][0]["providers"].reverse()
    cluster.encrypt(hosts=cluster.hosts[:1], text=yaml.safe_dump(reads_only))
    assert not cluster.record()["changed"]
    cluster.encrypt(hosts=cluster.hosts[:1])
    cluster.record()
    assert cluster.config["apiServer"] == {"extraArgs": [{"name": FLAG, "value": f"{PKI}/keys.yaml"}]}


def test_an_encryption_flag_that_cannot_be_recorded_fails_the_run(cluster):
    for number, host in enumerate(cluster.hosts):
        cluster.encrypt(f"{PKI}/keys{number}.yaml", [host])
    with pytest.raises(Day2Error, match=r"differs between hosts.*do not run `kubeadm upgrade`"):
        cluster.record()
    cluster.encrypt()
    cluster.config_map = None
    with pytest.raises(Day2Error, match="there is none"):
        cluster.record()


def test_what_the_last_release_recorded_comes_back_after_a_restore(cluster):
    """It noted the ConfigMap before and after, and gave our mounts the type FileOrCreate."""
    lasting = cluster.set(
        API, args={"audit-policy-file": POLICY["path"]}, envs=[{"name": "A", "value": "b"}], files=[POLICY]
    )
    for host in cluster.hosts:
        manifest = host.root / f"manifests/{API}.yaml"
        manifest.write_text(manifest.read_text().replace("type: File", "type: FileOrCreate"))
    shutil.rmtree(cluster.hosts[1].state)
    cluster.hosts[0].call(persist, settings=lasting)
    today = cluster.config
    cluster.upload(STOCK)
    cluster.record()
    assert cluster.config == today and today["apiServer"]["extraVolumes"][0]["pathType"] == "File"


def test_check_names_an_encryption_flag_that_is_not_recorded_and_a_record_that_cannot_be_read(cluster):
    def findings():
        folder = cluster.hosts[0]
        found = recorded.differences(Host(str(folder.root), state_dir=str(folder.state)), cluster)
        return " ".join(each["message"] for each in found)

    cluster.encrypt()
    assert f"--{FLAG} is not recorded" in findings()
    cluster.record()
    assert FLAG not in findings()
    cluster.config_map["data"]["ClusterConfiguration"] = "a: ["
    assert "It is unknown whether" in findings()


def test_a_rollback_without_the_recording_host_never_parts_a_flag_from_its_mount(cluster):
    cluster.set(API, args={"audit-policy-file": POLICY["path"]}, files=[POLICY])
    cluster.record()
    whole, first = cluster.config, cluster.hosts.pop(0)
    pod = yaml.safe_load((first.root / f"manifests/{API}.yaml").read_text())
    cluster.outside = [{**pod, "spec": {**pod["spec"], "nodeName": "cp1"}}]
    cluster.hosts[0].turn(undo_run="one")
    assert "cp1 may still have kube-apiserver's mount" in cluster.record()["warnings"][0]
    assert cluster.config == whole

    cluster.outside = []
    cluster.record()
    assert cluster.config == STOCK


def test_a_run_that_only_records_is_the_latest_for_rollback(cluster):
    cluster.set(SCHEDULER, args={"v": 2})
    cluster.record(run_id="two")
    cluster.upload(STOCK)
    cluster.record(run_id="three", is_rollback=True)
    assert history.runs(State(str(cluster.hosts[0].state))) == ["one", "two"]
