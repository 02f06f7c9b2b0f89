"""What only several hosts' words show, and how findings are told."""

import json
from datetime import UTC, datetime

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils import checkup
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.plugin_utils.report.comparison import ComparedHost, Inventory, compare
from ansible_collections.day2.kubeadm.plugins.plugin_utils.report.files import render
from ansible_collections.day2.kubeadm.plugins.plugin_utils.report.inputs import as_hosts
from ansible_collections.day2.kubeadm.plugins.plugin_utils.report.table import table
from unit.host.folder import FLAGS, PKI, Folder, certificate, pem

THREE = ("cp1", "cp2", "cp3")
INVENTORY = Inventory(THREE, THREE, (*THREE, "w1"), lambda hosts: {host: [host, f"ip-{host}"] for host in hosts})


def found(hosts):
    return [(each["kind"], each["hosts"], each["message"]) for each in compare(hosts, INVENTORY)]


def view(own, names=("e1", "e2", "e3"), lost=(), cluster_id="1"):
    members = [
        {"name": name, "addresses": [f"ip-cp{name[1]}"], "trouble": "timed out" * (name in lost)} for name in names
    ]
    return {"etcd": {"members": members, "member": own, "cluster_id": cluster_id}}


def test_workers_cannot_outvote_the_control_plane():
    hosts = {name: ComparedHost(True, files={"ca.crt": "a"}) for name in THREE}
    hosts |= {f"w{number}": ComparedHost(False, files={"ca.crt": "b", "own": str(number)}) for number in range(9)}
    ((kind, odd, message),) = found(hosts)
    assert (kind, odd) == ("drift", [f"w{number}" for number in range(9)]) and "cp1, cp2, cp3 against w0" in message


def test_without_a_majority_all_are_named():
    assert found({name: ComparedHost(True, files={"sa.key": name}) for name in THREE[:2]})[0][1] == ["cp1", "cp2"]


@pytest.mark.parametrize(("forms", "differs"), [("ax bx cx", False), ("ax ay az", False), ("ax ax by", True)])
def test_a_flag_agrees_as_it_is_or_with_each_hosts_own_names(forms, differs):
    flags = ({"etcd": {"--flag": list(each)}} for each in forms.split())
    hosts = {name: ComparedHost(True, flags=each) for name, each in zip(THREE, flags, strict=True)}
    assert [odd for _, odd, _ in found(hosts)] == [["cp3"]] * differs


def test_a_manifest_that_is_gone():
    hosts = {name: ComparedHost(True, flags={"kube-scheduler": {}} if name != "cp2" else {}) for name in THREE}
    assert found(hosts)[0][:2] == ("unhealthy", ["cp2"])


def test_a_lost_member_is_named_on_its_host_though_that_cannot_be_read():
    hosts = {f"cp{number}": ComparedHost(True, etcd=view(f"e{number}", lost=["e3"])) for number in (1, 2)}
    ((kind, odd, message),) = found(hosts)
    assert (kind, odd) == ("unhealthy", ["cp3"]) and "e3 is lost to cp1: timed out" in message
    assert found({**hosts, "cp3": ComparedHost(True, down=["etcd"], etcd=view("e3", []))}) == []


def test_a_member_that_has_founded_a_cluster_of_its_own():
    hosts = {
        f"cp{number}": ComparedHost(True, etcd=view(f"e{number}", cluster_id=str(number > 1))) for number in (1, 2, 3)
    }
    assert found(hosts)[0][:2] == ("unhealthy", ["cp1"])


def test_members_and_nodes_that_the_inventory_lacks():
    def first(members, nodes):
        return found({"cp1": ComparedHost(True, "cp1", nodes=nodes, etcd=view("e1", members))})

    assert first(["e1", "e2", "e3"], ["cp1", "cp2", "ip-cp3", "under-another-name"]) == []
    members, nodes = first(["e1", "e2", "e3", "e4"], [*THREE, "w1", "w2"])
    assert "members that the inventory lacks: e4." in members[2] and "nodes that the inventory lacks: w2." in nodes[2]


def test_each_is_told_once_in_every_form_and_stays_text():
    finding = {"kind": "drift", "message": "<b>it</b> \x1b[2J differs."}
    hosts = as_hosts({name: {"certificates": [], "findings": [finding]} for name in THREE[:2]})
    files = render(hosts, datetime.now(UTC))
    assert json.loads(files["report.json"])["findings"] == [{**finding, "hosts": ["cp1", "cp2"]}]
    assert "  drift, cp1, cp2: <b>it</b> ?[2J differs." in table(hosts)
    assert "&lt;b&gt;it" in files["report.html"] and "<b>it" not in files["report.html"]
    assert 'day2_findings{host="cp2",kind="drift"} 1\n' in files["report.prom"]
    assert 'day2_findings{host="cp2",kind="unhealthy"} 0\n' in files["report.prom"]
    assert as_hosts(json.loads(files["report.json"])) == hosts


@pytest.mark.parametrize("odd", [{"findings": [{"kind": "other", "message": ""}]}, {"etcd": {"etcd": {"members": 3}}}])
def test_an_odd_answer_is_refused(odd):
    with pytest.raises(Day2Error, match="not as cert_check gives it"):
        as_hosts({"w1": {"certificates": [], **odd}})


def test_files_are_compared_by_what_they_mean(tmp_path):
    def files(name, text, key):
        folder = Folder(tmp_path / name)
        (folder.pki / "policy.yaml").write_text(text)
        (folder.pki / "sa.key").write_bytes(key)
        flags = {"audit-policy-file": f"{PKI}/policy.yaml", "service-account-signing-key-file": f"{PKI}/sa.key"}
        folder.manifest("kube-apiserver", {**FLAGS["kube-apiserver"], **flags})
        digests = folder.call(checkup, host_facts="own", challenge="run")["to_compare"]["files"]
        return [digests[str(folder.pki / each)] for each in ("policy.yaml", "sa.key")]

    key, other = (pem(certificate("CN=any")[1]) for _ in range(2))
    clean = files("a", "a: 1\nb: [x]\n", key)
    assert clean == files("b", '\ufeff# note\r\n{"b": ["x"], "a": 1}\r\n', b"note\n" + key.replace(b"\n", b"\r\n"))
    assert not set(clean) & set(files("c", "a: 2\nb: [x]\n", other))
