"""From the hosts' answers to check's findings, its list of things to do, its verdict and its exit status."""

import csv
import json
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.config.findings import finding
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.diagnosis import nodes, workloads
from ansible_collections.day2.kubeadm.plugins.plugin_utils.driver.progress import Verdict
from ansible_collections.day2.kubeadm.plugins.plugin_utils.host_facts import HostFacts
from ansible_collections.day2.kubeadm.plugins.plugin_utils.inventory import Inventory
from ansible_collections.day2.kubeadm.plugins.plugin_utils.report.entries import HostResult
from ansible_collections.day2.kubeadm.plugins.plugin_utils.report.gathering import Batch, publish
from ansible_collections.day2.kubeadm.plugins.plugin_utils.run_state import RunState
from ansible_collections.day2.kubeadm.plugins.plugin_utils.settings.report import Report
from unit.report.samples import AWKWARD, cert, host

THREE = ["cp1", "cp2", "cp3"]
ALL = [*THREE, "w1"]
PLAY = "ansible-playbook -i INVENTORY day2.kubeadm."
FLAG, FILE = "--encryption-provider-config", "/pki/keys.yaml"


def node(name, role=None, address="", **conditions):
    """A Node, as the API gives it."""
    labels = {"node-role.kubernetes.io/control-plane": ""} if (name in THREE if role is None else role) else {}
    listed = [{"type": key, "status": each, "message": "why"} for key, each in {"Ready": "True", **conditions}.items()]
    addresses = [{"address": address or name}]
    return {"metadata": {"name": name, "labels": labels}, "status": {"conditions": listed, "addresses": addresses}}


def states(*odd, without=()):
    listed = {each["metadata"]["name"]: each for each in (*map(node, ALL), *odd)}
    return nodes.states(SimpleNamespace(pages=lambda _: (each for name, each in listed.items() if name not in without)))


def answer(name, flags=None, files=None, **more):
    components = {"etcd": {}, "kube-apiserver": flags or {}} if name in THREE else {}
    compared = {"files": files or {}, "flags": components, "down": []}
    own = {"cluster_name": "prod", "node_states": states(), "encryption_file": FILE} if name in THREE else {}
    return host(cert(), **{"findings": [], "notes": [], "to_compare": compared, **own, **more})


def archive(days, tag="0123abcd"):
    return f"{tag}-{datetime.now(UTC) - timedelta(days=days, hours=1):%Y%m%dT%H%M%S}Z.tar.age"


class Check:
    def __init__(self, folder):
        self.folder, self.state = folder, RunState(str(folder))

    def __call__(self, only=ALL, blank=(), fail_on=(), view=None, name="", backups="", max_age="7d", **answers):
        lines = []
        self.controller = SimpleNamespace(
            state=self.state,
            inventory=Inventory(THREE, THREE, ALL),
            vars={"ansible_play_hosts": only, "hostvars": {each: {"ip": f"ip-{each}"} for each in ALL}},
            check_mode=False,
            say=lines.extend,
        )
        for each in only:
            self.state.write(HostFacts(True, each, [] if each in blank else ["kubelet"]), each)
        results = {each: HostResult(answers.get(each) or answer(each)) for each in only}
        settings = Report(str(self.folder), list(fail_on), False, name, str(backups), max_age, False)
        self.failures = publish(self.controller, "role", Batch(results, settings, False, view or {}))
        (self.verdict,) = self.state.read(Verdict, "role").lines
        self.lines, self.text = lines, " ".join(" ".join(lines).split())
        self.commands = [line.strip().removeprefix(PLAY) for line in lines if line.strip().startswith(PLAY)]
        self.findings = json.loads(self.file("json"))["findings"]
        return self

    def file(self, kind):
        return (self.folder / f"report.{kind}").read_text()

    def only(self, words):
        (found,) = self.findings
        assert words in found["message"]
        return found["kind"], found["hosts"]


@pytest.fixture
def check(tmp_path):
    return Check(tmp_path)


def test_a_healthy_cluster_is_all_clear(check):
    assert check().verdict == "All clear: nothing needs attention on 4 hosts of cluster prod."
    assert check.lines[:3] == [
        "Cluster prod: 0 findings, 4 hosts, 4 certificates: 4 ok",
        "Nodes: 4 of 4 Ready",
        "Last backup: none is known",
    ]


@pytest.mark.parametrize(
    ("worker", "says"),
    [
        (answer("w1", findings=[finding("drift", "w1", "It differs.")]), "1 finding"),
        (answer("w1", certificates=[cert(days=3)]), "1 due certificate"),
        (answer("w1", pending_restarts=["kubelet"]), "1 pending restart"),
        (answer("w1", rotations={"etcd": "trust"}), "1 unfinished rotation"),
    ],
)
def test_a_run_that_passes_with_a_problem_says_so(check, worker, says):
    expected = f"Attention: cluster prod has {says}. The run passes only because day2_fail_on lets these through."
    assert check(w1=worker).verdict == expected and not check.failures


def test_an_unknown_or_unchecked_host_is_not_all_clear(check):
    assert check(only=THREE).verdict.endswith("on 3 hosts of cluster prod. Not checked: 1 more host of the inventory.")
    assert "All clear" not in check.verdict
    assert check(only=["w1"], w1={"unreachable": True}).verdict == "Attention: cluster prod has 1 unknown host."


@pytest.mark.parametrize(
    ("listed", "says", "kind", "where"),
    [
        (states(node("w1", Ready="False")), "The node w1 is NotReady: why.", "unhealthy", "w1"),
        (states(node("cp2", Ready="Unknown")), "The node cp2 is NotReady", "unhealthy", "cp2"),
        (states({"metadata": {"name": "w1"}}), "has never reported", "unhealthy", "w1"),
        (states(node("w1", DiskPressure="True", PIDPressure="False")), "condition DiskPressure", "unhealthy", "w1"),
        (states(node("cp3", role=False)), "lacks that role", "unhealthy", "cp3"),
        (states(node("w1", role=True)), "is not in kube_control_plane", "drift", "w1"),
        (states(without=["w1"]), "has no node w1", "drift", "w1"),
    ],
)
def test_a_nodes_finding_is_on_its_own_host(check, listed, says, kind, where):
    check(fail_on=[kind], **{each: answer(each, node_states=listed) for each in THREE})
    assert check.only(says) == (kind, [where]) and list(check.failures) == [where]
    assert check.lines[0].startswith("Cluster prod: 1 finding,") and check.lines[2] == "Findings:"
    assert "Nothing is due" not in check.file("html")


def test_a_node_is_found_by_its_address_if_its_host_cannot_be_read(check):
    listed = states(node("other", address="ip-w1", Ready="Unknown"), without=["w1"])
    check(w1={"unreachable": True}, **{each: answer(each, node_states=listed) for each in THREE})
    assert check.only("The node other is NotReady") == ("unhealthy", ["w1"])


def test_a_finding_for_an_earlier_batch_still_fails_the_run(check):
    assert not check(only=["w1"], fail_on=["unhealthy"]).failures
    check(only=["cp1"], fail_on=["unhealthy"], cp1=answer("cp1", node_states=states(node("w1", Ready="False"))))
    assert check.failures["cp1"].startswith("On w1: The node w1 is NotReady")


def test_workers_alone_are_judged_by_what_a_control_plane_host_says(check):
    view = {"cluster_name": "prod", "node_states": states(node("w1", Ready="False"), node("cp2", Ready="False"))}
    assert check(only=["w1"], view=view).only("w1 is NotReady") and "Cluster prod" in check.text
    assert check(only=["w1"], view={"reason": "timed out"}).only("state is unknown: timed out")[0] == "unhealthy"


def test_a_blank_host_has_one_finding_and_no_advice_that_would_be_refused(check):
    members = [{"name": each, "addresses": [], "trouble": "refused" * (each == "cp3")} for each in THREE]
    view = {"members": members, "cluster_id": "1", "leader": "cp1", "db_size_bytes": None, "quota_bytes": None}
    listed = states(node("cp3", Ready="Unknown"))
    others = {each: answer(each, etcd={"etcd": {**view, "member": each}}, node_states=listed) for each in THREE[:2]}
    check(blank=["cp3"], cp3=answer("w1", certificates=[]), **others)
    assert check.only("This host is blank") == ("unhealthy", ["cp3"])
    assert "etcd: 3 members, 1 down (cp3)" in check.lines and "replace_member" not in check.text
    assert "This host is blank" in check.file("html").partition("To do")[2].partition("Overview")[0]


@pytest.mark.parametrize("goal", ["enabled", "disabled"])
def test_a_half_done_encryption_is_the_only_advice(check, goal):
    unrecorded = finding("drift", "cp1", "Not recorded.", "reconcile", "encryption")
    differing = {"flags": {FLAG: ["a", "a"]}, "pending_restarts": ["kube-apiserver"]}
    second = answer("cp2", files={FILE: "b"})
    first = answer("cp1", files={FILE: "a"}, findings=[unrecorded], **differing)
    assert len(check(cp1=first, cp2=second).findings) == 3 and check.commands == ["reconcile", "renew"]
    first["findings"].append(finding("drift", "cp1", "Cut short.", f"encryption={goal}"))
    assert check(cp1=first, cp2=second).only("Cut short.")
    assert check.commands == [f"encryption -e day2_encryption={goal}"]


def test_a_worker_names_no_cluster_and_advises_nothing_of_the_control_plane(check):
    claim = finding("drift", "w1", "Trust me.", "encryption=disabled")
    check(w1=answer("w1", findings=[claim], cluster_name="other", endpoint="elsewhere", last_backup=2**31))
    assert not check.commands and not {"other", "elsewhere"} & set(check.file("json").split('"'))
    assert "Last backup: none is known" in check.lines


def test_a_corrupt_member_is_advised_by_its_hosts_name(check):
    check(cp2=answer("cp2", findings=[finding("unhealthy", "cp2", "CORRUPT.", "replace_member")]))
    assert check.commands == ["replace_member -e day2_member=cp2"]


@pytest.mark.parametrize(
    ("own", "max_age", "line", "says"),
    [
        ({"backups": {"name": archive(2)}}, "7d", "2 days ago", None),
        ({"backups": {"name": archive(8)}}, "7d", "fetched from cp2", "8 days old, and day2_backup_max_age is 7d"),
        ({"backups": {"name": archive(8)}}, "0s", "8 days ago", None),
        ({"backups": {"name": archive(8)}, "last_backup": 2**32}, "7d", "by the timer on cp2", None),
        ({"last_backup": 0}, "7d", "none is known", "No backup of this cluster is known"),
        ({"backups": {"error": "it is damaged"}}, "7d", "none is known", "unknown: cp2: it is damaged"),
    ],
)
def test_the_last_backup_that_hosts_know_of(check, own, max_age, line, says):
    assert line in check(cp2=answer("cp2", **own), max_age=max_age).text
    assert [says in each["message"] for each in check.findings] == ([True] if says else [])


def test_only_this_clusters_readable_archives_in_the_folder_count(check, tmp_path):
    folder, first = tmp_path / "archives", answer("cp1", backups={"uid": "0123abcd-0000"})
    assert check(cp1=first, backups=folder).only("No backup") and check.commands == ["backup"]
    folder.mkdir()
    for name in (archive(9), archive(2), archive(1, tag="ffffffff"), "0123abcd-20991399T000000Z.tar.age"):
        (folder / name).touch()
    assert not check(cp1=first, backups=folder).findings and "Last backup: 2 days ago" in check.text
    (folder / f"{sorted(each.name for each in folder.iterdir())[1]}.lacks.json").write_text("damaged")
    assert check(cp1=first, backups=folder).only("9 days old")
    assert check(cp1=answer("cp1"), backups=folder).only("which archives")
    assert check(cp1=first, backups=tmp_path / "report.json").only("day2_backup_dir cannot be read")


def test_the_name_is_everywhere_and_stays_text(check):
    name = f"={AWKWARD}"
    check(name=name, w1={"unreachable": True}, cp1=answer("cp1", endpoint="https://api:6443", version="v1.34.3"))
    page, series = check.file("html"), [line for line in check.file("prom").splitlines() if line[0] != "#"]
    assert json.loads(check.file("json"))["cluster_name"] == name
    assert "https://api:6443, Kubernetes v1.34.3" in page and "Cluster =&lt;b&gt;" in page and AWKWARD not in page
    assert {row["cluster_name"] for row in csv.DictReader(check.file("csv").splitlines())} == {f"'{name}"}
    assert series and all(f"cluster_name={json.dumps(name, ensure_ascii=False)}}}" in line for line in series)


def test_workloads_that_lack_pods_or_cannot_be_listed():
    def items(path):
        if path.endswith("statefulsets"):
            raise Day2Error("403")
        made = {
            "deployments": [("dns", {"replicas": 2}, {"availableReplicas": 1}), ("off", {"replicas": 0}, {})],
            "daemonsets": [("cni", {}, {"desiredNumberScheduled": 3}), ("none", {}, {"desiredNumberScheduled": 0})],
        }[path.rpartition("/")[2]]
        return [{"metadata": {"name": name}, "spec": spec, "status": status} for name, spec, status in made]

    assert [each.partition(". ")[0] for each in workloads.unavailable(SimpleNamespace(items=items))] == [
        "The Deployment kube-system/dns has 1 of 2 pods available",
        "The DaemonSet kube-system/cni has 0 of 3 pods available",
        "The state of kube-system's StatefulSets is unknown (403)",
    ]
