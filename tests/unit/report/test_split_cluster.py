"""check names the members that a restore has left out, once they run again."""

from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.clients import http
from ansible_collections.day2.kubeadm.plugins.module_utils.clients.etcd import Etcd, Member
from ansible_collections.day2.kubeadm.plugins.module_utils.features.diagnosis import members
from ansible_collections.day2.kubeadm.plugins.plugin_utils.report.comparison import ComparedHost
from ansible_collections.day2.kubeadm.plugins.plugin_utils.report.findings import overview
from unit.report.test_findings import found, view

BUMP = 10**9


def url(number):
    return f"https://192.0.2.{number}:2380"


def test_the_restored_side_is_the_one_to_keep_though_it_is_smaller():
    hosts = {f"cp{number}": ComparedHost(True, etcd=view(f"e{number}")) for number in (1, 2)}
    hosts["cp3"] = ComparedHost(
        True, etcd={"etcd": {**view("e3", ["e3"], cluster_id="2")["etcd"], "restored_by": "run"}}
    )
    kind, named, message = found(hosts)[0]
    assert (kind, named) == ("unhealthy", ["cp1", "cp2"])
    assert "split" in message and "The restore run has made the cluster on cp3" in message


def access_of(listed, call):
    """cp3, which was restored without cp1 and cp4. Its initial-cluster also has cp2."""
    left_out = [{"cluster": "etcd", "name": f"cp{number}", "peer_urls": [url(number)]} for number in (1, 4)]
    note = {"order": {"id": "run", "clusters": {"etcd": {"revision": 9, "bump": BUMP}}, "left_out": left_out}}
    flags = {
        "name": ["cp3"],
        "listen-client-urls": ["https://127.0.0.1:2379"],
        "initial-cluster": [",".join(f"cp{number}={url(number)}" for number in (1, 2, 3))],
    }
    survey = [Member(str(number), f"cp{number}", [url(number)], []) for number in listed]
    etcd = SimpleNamespace(survey=lambda: survey, call=call, context=None, peer_context=None)
    host = SimpleNamespace(
        components={"etcd": SimpleNamespace(flags=flags)}, state=SimpleNamespace(load=lambda _: note)
    )
    return SimpleNamespace(host=host, etcd=lambda _: etcd)


@pytest.mark.parametrize(
    ("listed", "running", "strangers", "named"),
    [([3], [1, 2, 4], [], [1, 2, 4]), ([3], [], [], []), ([1, 3], [1], [], []), ([3], [1, 4], [1], [4])],
    ids=["all are back", "all stay off", "one has been rebuilt", "a stranger has one's address"],
)
def test_they_are_found_though_the_inventory_lacks_them(monkeypatch, listed, running, strangers, named):
    def request(target, *_):
        if str(target) in map(url, strangers):
            raise http.Distrusted("TLS failed")
        return SimpleNamespace(body=b'[{"id": 1}]')

    monkeypatch.setattr(http, "listening", lambda target: str(target) in map(url, running))
    monkeypatch.setattr(http, "request", request)
    access = access_of(listed, lambda *_: {"header": {"revision": BUMP + 9}})
    said = " ".join(members.returned_members(access, "etcd", members.view_of(access, "etcd")))
    assert [number for number in (1, 2, 3, 4) if f"cp{number} (" in said] == named
    assert ("split into two clusters" in said) == bool(named)


def test_a_member_that_does_not_tell_its_state_is_called_unknown():
    seen = members.view_of(access_of([3], lambda target, *given: Etcd([], None).call_any(*given)), "etcd")
    assert "unknown on cp3 (no address of etcd is known)" in overview({"cp3": {"etcd": {"etcd": vars(seen)}}})[-1]
