import pytest
from ansible_collections.day2.kubeadm.plugins.plugin_utils.report.fixes import plan
from ansible_collections.day2.kubeadm.plugins.plugin_utils.report.statuses import certificate_statuses
from unit.report.samples import UNREAD, ca, cert, host, stamp


def rotate(name, stage):
    return f"rotate_ca -e day2_ca={name} -e day2_ca_stage={stage}"


def steps(**hosts):
    return plan(hosts, certificate_statuses(hosts))


def commands(**hosts):
    return [fix.command.removeprefix("ansible-playbook -i INVENTORY day2.kubeadm.") for fix in steps(**hosts)]


CASES = {
    "healthy": (host(cert(), ca()), []),
    "unknown": (UNREAD, ["check"]),
    "due": (host(cert(days=3, used_by=["kube-apiserver"])), ["renew"]),
    "missing": (host(cert(days=None)), ["renew"]),
    "a pod lacks a file": ({**host(cert(days=None)), "missing_files": ["/etc/keys.yaml"]}, ["reconcile"]),
    "invalid": (host(cert(status="invalid")), ["renew"]),
    "not yet valid": (host(cert(status="not_yet_valid")), ["check"]),
    "expired, unused": (host(cert("admin.conf", -1)), ["renew"]),
    "expired, etcd's": (host(cert("etcd-peer", -1, used_by=["etcd"])), ["recover"]),
    "kubelet's, due": (host(cert(days=3, renewed_by="kubelet")), [""]),
    "kubelet's, expired": (host(cert(days=-1, renewed_by="kubelet")), ["recover"]),
    "opt in": (host(cert(days=-1, renewed_by="opt_in")), ["renew -e day2_renew_kubelet_serving=true"]),
    "not ours": (host(cert(days=-1, renewed_by="owner", used_by=["etcd"])), [""]),
    "CA due": (host(ca("front-proxy-ca", 3)), [rotate("front-proxy", "extend")]),
    "CA invalid, never to be deleted": (host(ca(status="invalid")), [""]),
    "leaf ends with its own of two CAs": (
        host(cert(status="due", expires=stamp(3)), ca(days=3), ca("etcd-ca", 3, status="ok")),
        [rotate("kubernetes", "extend")],
    ),
    "leaf lacks a SAN under a healthy CA that ends first": (
        host(cert(status="due", expires=stamp(200)), ca(days=200)),
        ["renew"],
    ),
    "CA due while it is rotated": (host(ca("etcd-ca", 3), rotations={"etcd": "issue"}), [rotate("etcd", "retire")]),
    "pending restart": (host(cert(), pending_restarts=["etcd"]), ["renew"]),
}


@pytest.mark.parametrize(("results", "expected"), CASES.values(), ids=CASES)
def test_command(results, expected):
    assert commands(a=results) == expected


def test_a_rotation_goes_by_the_host_furthest_behind():
    ahead, behind = (host(cert(), rotations={"etcd": stage}) for stage in ("issue", "trust"))
    assert commands(a=ahead, b=behind) == [rotate("etcd", "issue")]


def test_one_fix_lists_all_that_it_cures_soonest_first():
    found = steps(a=host(cert(days=9)), b=host(cert(days=2), pending_restarts=["etcd"]))
    assert list(found.values()) == [{"apiserver is due": ["b", "a"], "etcd needs a restart": ["b"]}]
