"""Whose cluster the hosts are, which members are missing, which releases fit, and whether a restore still stands."""

from dataclasses import asdict

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.keys import pins_in, public_pem
from ansible_collections.day2.kubeadm.plugins.plugin_utils.restore.plan import Request, plan_for
from ansible_collections.day2.kubeadm.plugins.plugin_utils.restore.plan_text import plan_lines
from unit.pki.made import NOW, key

SIGNER, OTHER, NEWER = (public_pem(key(name).public_key()) for name in ("tokens", "other", "newer"))
VERSIONS = {"etcd": "registry.example:5000/etcd:3.5.16-0", "kube-apiserver": "kube-apiserver:v1.33.4"}
THREE = (1, 2, 3)


def peer(number):
    return {"name": f"cp{number}", "peer_urls": [f"https://192.0.2.{number}:2380"]}


def index(members=THREE, version="3.5.16", **more):
    return {
        "created": "2030-06-01T00:00:00Z",
        "cluster": "uid",
        "etcd": {"etcd": {"revision": 100, "size": 9, "version": version, "members": list(map(peer, members))}},
        "versions": {f"cp{number}": VERSIONS for number in members},
        "keys": {"signer": SIGNER.decode()},
        "lacks": [],
        **more,
    }


def host(number, listed=(), uid="", signer=SIGNER, configured=(), member=(), **more):
    """With members `listed` its etcd answers, and with a `uid` it serves. With no `signer` it has no API server."""
    own = {
        **peer(number),
        "client_urls": [f"https://192.0.2.{number}:2379"],
        "may_work": bool(uid),
        "has_data": True,
        "cluster_id": "1" if listed else "",
        "revision": 500 if listed else 0,
        "listed": list(map(peer, listed)),
        "configured": list(map(peer, configured)),
        "running_peers": [],
        **dict(member),
    }
    api = {"serves": bool(uid) or None, "api_servers": [], "token_keys": sorted(pins_in(signer))} if signer else {}
    report = {"progress": {}, "members": {"etcd": own}, "uids": [uid], "live_uid": uid, "versions": VERSIONS}
    return {f"cp{number}": {**report, **api, **more}}


def hosts(numbers=THREE, **given):
    return {name: report for number in numbers for name, report in host(number, **given).items()}


def request(archive=None, **given):
    return Request(archive or index(), "digest", "new", NOW, **{"confirmed": True, **given})


def plan_text(reports, archive=None, **given):
    asked = request(archive, **given)
    return " ".join(plan_lines(asked, plan_for(asked, reports), reports))


SERVING = hosts(listed=THREE, uid="uid")
LEFT_OUT = {
    "etcd lists them": (host(3, listed=THREE), index([3]), "cp1,cp2"),
    "the archive lists them": (host(3), index(), "cp1,cp2"),
    "initial-cluster lists them": (host(3, configured=THREE), index([3]), "cp1,cp2"),
    "a wiped member lists only itself": (host(1, listed=[1], member={"revision": 1}), index(), "cp2,cp3"),
    "an empty cluster has many revisions": (host(1, listed=[1], serves=False), index(), "cp2,cp3"),
    "the others have a quorum": (hosts([1, 2], listed=THREE, uid="uid"), index(), "cp3"),
}


@pytest.mark.parametrize("name", LEFT_OUT)
def test_members_that_the_inventory_lacks_are_confirmed_by_name(name):
    reports, archive, names = LEFT_OUT[name]
    with pytest.raises(Day2Error, match=f"day2_restore_leave_out={names} .*Before such a host is switched on"):
        plan_for(request(archive, forced=True), reports)
    with pytest.raises(Day2Error, match="day2_restore_leave_out"):
        plan_for(request(archive, leave_out=names.split(",")[1:]), reports)
    plan = plan_for(request(archive, leave_out=names.split(",")), reports)
    assert [each["name"] for each in plan.left_out] == names.split(",")
    assert f"itself needs day2_restore_leave_out={names}." in plan_text(reports, archive, is_drill=True)


def test_a_member_that_etcd_has_removed_since_needs_no_confirmation():
    text = plan_text(hosts([2, 3], listed=[2, 3], uid="uid", configured=THREE), leave_out=["cp9"])
    assert "Left out" not in text and "no effect on cp9" in text


FOREIGN = {
    "both serve": {**SERVING, **hosts([4, 5, 6], listed=[4, 5, 6], uid="other", signer=OTHER)},
    "both are down": {**hosts(), **hosts([4, 5, 6], signer=OTHER)},
    "both have the same token key": {**hosts(), **hosts([4, 5, 6], listed=[4, 5, 6], uid="other")},
    "its hosts run only etcd": {**SERVING, **hosts([4, 5, 6], signer=None, configured=[4, 5, 6])},
    "its hosts were ours once": {**SERVING, **host(4, listed=[4], uid="other", signer=OTHER, uids=["uid", "other"])},
}


@pytest.mark.parametrize("name", FOREIGN)
def test_another_cluster_in_the_inventory_is_named(name):
    with pytest.raises(Day2Error, match=r"nothing shows that cp4.* belongs to the archive's cluster"):
        plan_for(request(), FOREIGN[name])


def test_two_clusters_with_the_same_addresses_are_refused():
    with pytest.raises(Day2Error, match="same peer URL"):
        plan_for(request(), {**SERVING, "twin": host(1, signer=None)["cp1"]})


API_ONLY = host(9, members={}, etcd_servers=["https://192.0.2.4:2379"])
OURS = {
    "one host remembers the uid, and all have a newer key": {
        **hosts(signer=NEWER),
        **host(1, signer=NEWER, uids=["uid"]),
    },
    "all are reinstalled with the archive's keys": hosts([4, 5], listed=[4, 5], uid="fresh"),
    "one is reinstalled at its old address": {**hosts(), **host(1, listed=[1], uid="fresh")},
    "the archive lists the etcd hosts": {**hosts(signer=None), **API_ONLY},
    "an API server names one etcd host, and that the other": {
        **host(4, signer=None, configured=[4, 5]),
        **host(5, signer=None),
        **API_ONLY,
    },
}


@pytest.mark.parametrize("name", OURS)
def test_each_host_has_a_way_to_prove_its_cluster(name):
    assert plan_for(request(leave_out=["cp1", "cp2", "cp3"]), OURS[name]).id == "new"


def api_of(*tags):
    return {f"cp{number}": {"kube-apiserver": f"kube-apiserver:{tag}"} for number, tag in enumerate(tags, 1)}


def running(*tags):
    return {name: {**SERVING[name], "versions": {**VERSIONS, **each}} for name, each in api_of(*tags).items()}


TOO_NEW = {
    "etcd": (index(version="3.6.0"), SERVING, "etcd 3.6, and cp1 has 3.5"),
    "etcd, by numbers and not text": (index(version="3.10.0"), SERVING, "etcd 3.10"),
    "Kubernetes": (index(versions=api_of("v1.34.0")), SERVING, "kube-apiserver 1.34, and cp1 has 1.33"),
    "an upgrade had begun": (index(versions=api_of("v1.34.0@sha256:0", "v1.33.4")), SERVING, "kube-apiserver 1.34"),
    "one host is behind": (index(), running("v1.33.4", "v1.32.9", "v1.33.4"), "1.33, and cp2 has 1.32,"),
}


@pytest.mark.parametrize("is_drill", [True, False])
@pytest.mark.parametrize("name", TOO_NEW)
def test_data_from_a_newer_minor_is_refused(name, is_drill):
    archive, reports, says = TOO_NEW[name]
    with pytest.raises(Day2Error, match=says):
        plan_for(request(archive, is_drill=is_drill), reports)


def test_a_newer_patch_an_older_minor_and_the_same_mix_are_restored():
    mix = ("v1.34.0", "v1.33.4", "v1.33.4")
    assert plan_for(request(index(version="3.5.99", versions=api_of("v1.32.0"))), SERVING)
    assert plan_for(request(index(versions=api_of(*mix))), running(*mix))


def test_what_cannot_be_told_is_called_unknown():
    text = plan_text(running("v1.33.4", "latest", "v1.33.4"))
    assert "too new for kube-apiserver on cp2 is unknown" in text and "decrypt all of its data is unknown" in text
    assert "unknown" not in plan_text(SERVING, index(missing_keys=[]))


def after(phase, numbers=THREE, **member):
    """Hosts on which a restore of all three has got so far. By default its cluster serves."""
    plan = asdict(plan_for(Request(index(), "digest", "20300601T010203Z-abcdef", NOW, True), SERVING))
    progress = {"order": plan, "phase": phase, "revision": 0}
    restored = {"cluster_id": "2", "revision": 100 + plan["clusters"]["etcd"]["bump"], **member}
    return hosts(numbers, listed=THREE, uid="uid", member=restored, progress=progress)


DOWN = {"may_work": False, "cluster_id": "", "revision": 0, "listed": []}
RERUNS = {
    "swapped, and not started": (after("swapped", **DOWN), "resumes"),
    "swapped, and no API server is up": (after("swapped"), "resumes"),
    "swapped, and its data is gone": (after("swapped", has_data=False, **DOWN), "restores"),
    "swapped, and a host is taken out": (after("swapped", [1, 2], **DOWN), "restores again"),
    "started": (after("started"), "checks"),
    "started, and down since": (after("started", **DOWN), "restores"),
    "started, and the old data is back": (after("started", cluster_id="1", revision=500), "restores"),
}


@pytest.mark.parametrize("name", RERUNS)
def test_the_cluster_decides_what_a_rerun_does(name):
    reports, wanted = RERUNS[name]
    if wanted == "restores again":
        with pytest.raises(Day2Error, match="day2_restore_leave_out=cp3"):
            plan_for(request(), reports)
    plan = plan_for(request(leave_out=["cp3"]), reports)
    assert ("restores" if plan.id == "new" else "checks" if plan.only_checks else "resumes") == wanted.split()[0]


def test_a_restore_is_not_called_done_while_a_member_has_other_data():
    with pytest.raises(Day2Error, match=r"at 2030-06-01T01:02:03Z.* cp3 has other.*replace_member.*force_restore"):
        plan_for(request(), {**after("done"), "cp3": SERVING["cp3"]})


def test_the_drill_says_that_a_finished_restore_must_be_forced():
    assert "needs day2_force_restore" in plan_text(after("done"), is_drill=True)
