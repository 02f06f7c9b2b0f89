from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.clients.etcd import Member, Refused, members_with_other_hash
from ansible_collections.day2.kubeadm.plugins.module_utils.clients.http import Closed
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.etcd import replace
from ansible_collections.day2.kubeadm.plugins.module_utils.features.etcd.defrag import Size, gains
from ansible_collections.day2.kubeadm.plugins.module_utils.features.etcd.replace import quorum_refusal_reason
from ansible_collections.day2.kubeadm.plugins.plugin_utils.operations.replace_member import peers_in


@pytest.mark.parametrize(
    ("file", "in_use", "is_full", "is_due"),
    [
        pytest.param(100, 75, False, True, id="a quarter is unused"),
        pytest.param(100, 76, False, False, id="less than that"),
        pytest.param(12, 3, False, False, id="most of very little"),
        pytest.param(900, 850, False, True, id="a twentieth, near the quota"),
        pytest.param(900, 860, False, False, id="less than that, near the quota"),
        pytest.param(800, 750, False, False, id="a twentieth, not yet near"),
        pytest.param(1000, 999, True, True, id="anything, when it is full"),
        pytest.param(1000, 1000, True, False, id="nothing"),
    ],
)
def test_a_member_is_defragmented_only_if_it_gains(file, in_use, is_full, is_due):
    assert gains(Size(file << 20, in_use << 20, 1000 << 20), is_full) is is_due


@pytest.mark.parametrize(
    ("others", "says"),
    [
        ("up up learner", "e3 is a learner"),
        ("up up", None),
        ("up up up up", None),
        ("", "0 healthy voters where quorum needs 1"),
        ("up", "1 healthy voters where quorum needs 2"),
        ("up down", "e2 is unhealthy (closed), and the others are 1 healthy voters where quorum needs 2"),
        ("up up down down", "2 healthy voters where quorum needs 3"),
        ("up learner", "1 healthy voters where quorum needs 2"),
        ("up up up down", "e4 is unhealthy (closed), and etcd takes no new member"),
        ("up up up learner", "e4 is a learner"),
    ],
)
def test_a_member_is_replaced_only_while_the_others_are_whole(others, says):
    members = [
        Member(str(number), f"e{number}", [], [], state == "learner", "closed" if state == "down" else None)
        for number, state in enumerate(others.split(), 1)
    ]
    refusal = quorum_refusal_reason(members)
    assert says in refusal if says else refusal is None


def test_a_host_that_a_restore_has_left_out_may_join_a_lone_voter():
    assert quorum_refusal_reason([Member("1", "e1", [], [])], is_left_out=True) is None


def peer(url, cluster_id, is_restored=False):
    return {"members": {"etcd": {"url": url, "cluster_id": cluster_id, "is_restored": is_restored}}}


def test_no_member_is_rebuilt_from_peers_that_serve_different_clusters():
    answers = {"cp1": peer("a", "empty"), "cp3": peer("c", "real"), "cp4": peer("d", "real")}
    with pytest.raises(Day2Error, match=r"different clusters \(one on cp1; one on cp3, cp4\)"):
        peers_in(answers)


@pytest.mark.parametrize(("is_restored", "restored"), [(False, []), (True, ["etcd"])])
def test_a_peer_that_does_not_answer_is_not_asked_again(is_restored, restored):
    answers = {"cp1": {"members": {}}, "cp3": peer("c", "real", is_restored)}
    assert peers_in(answers) == {"peers": {"etcd": ["c"]}, "restored": restored}


def observe_a_peer_that_raises(error):
    def call(*_):
        raise error

    urls = {"listen-client-urls": "https://192.0.2.1:2379", "advertise-client-urls": "https://192.0.2.1:2379"}
    member = SimpleNamespace(flags=urls, process=lambda: True)
    options = replace.Options(step="observe")
    vars(options).update(
        host=SimpleNamespace(components={"etcd": member}),
        access=SimpleNamespace(etcd=lambda name: SimpleNamespace(call=call)),
    )
    return replace.run(options)


def test_a_peer_whose_port_is_closed_reports_no_member():
    assert observe_a_peer_that_raises(Closed("nothing listens"))["members"] == {}


def test_a_peer_that_refuses_its_status_says_why():
    with pytest.raises(Day2Error, match="has no JSON gateway"):
        observe_a_peer_that_raises(Refused("it has no JSON gateway"))


@pytest.mark.parametrize(
    ("hashes", "odd"),
    [("1x 1x 1x", ""), ("1x 1y 1x", "b"), ("1x 1y", "ab"), ("1x 1y 1z", "abc"), ("1x 2y 1x", ""), ("1x", "")],
)
def test_whose_data_differs(hashes, odd):
    """Each is where a member has compacted, and its hash."""
    assert members_with_other_hash(dict(zip("abc", map(tuple, hashes.split()), strict=False))) == list(odd)
