from dataclasses import asdict

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.restore.options import RestorePlan
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.keys import pins_in, public_pem
from ansible_collections.day2.kubeadm.plugins.plugin_utils.restore.plan import Request, cas_to_publish, plan_for
from unit.pki.made import DAY, NOW, authority, key

SIGNER = public_pem(key("tokens").public_key())
INDEX = {
    "created": "2030-06-01T00:00:00Z",
    "cluster": "uid",
    "etcd": {"etcd": {"revision": 100, "size": 9}, "etcd-events": {"revision": 1, "size": 1}},
    "keys": {"signer": SIGNER.decode()},
}
DOWN = {"may_work": False, "cluster_id": "", "revision": 0}


def reports(*phases, member=(), archive="digest", **more):
    def one(number, phase):
        own = {"name": f"e{number}", "peer_urls": [f"https://192.0.2.{number}:2380"], "running_peers": []}
        plan = asdict(RestorePlan("earlier", archive))
        return {
            "progress": {"order": plan, "phase": phase, "revision": 0, "cluster_id": "1"} if phase else {},
            "members": {"etcd": {**own, "may_work": True, "cluster_id": "1", "revision": 500, **dict(member)}},
            "uids": ["uid"],
            "serves": True,
            "api_servers": [],
            "token_keys": [],
            **more,
        }

    return {f"h{number}": one(number, phase) for number, phase in enumerate(phases or ("", ""), 1)}


def plan(found, now=NOW, **options):
    return plan_for(Request(INDEX, "digest", "new", now, **options), found)


ORDERS = {
    "confirmed": (reports(), {"confirmed": True}, "new"),
    "a drill": (reports(), {"is_drill": True}, "new"),
    "no quorum": (reports(member=DOWN, serves=None), {}, "new"),
    "an empty cluster has been founded": (reports(serves=False), {}, "new"),
    "known by its token key alone": (reports(member=DOWN, uids=[""], token_keys=pins_in(SIGNER)), {}, "new"),
    "only rehearsed": (reports("rehearsed", "rehearsed"), {"confirmed": True}, "new"),
    "marked on one host": (reports("marked", "rehearsed"), {"confirmed": True}, "earlier"),
    "a swap has begun": (reports("swapping", "marked"), {}, "earlier"),
    "done on one host": (reports("done", "started"), {}, "earlier"),
    "a host knows nothing of it": (reports("swapped", "", member=DOWN), {}, "new"),
    "that of another archive": (reports("swapped", "marked", member=DOWN, archive="other"), {}, "new"),
    "done": (reports("done", "done"), {}, None),
    "done, and forced": (reports("done", "done"), {"forced": True, "confirmed": True}, "new"),
    "done, and lost again": (reports("done", "done", member=DOWN), {}, "new"),
    "done, and wiped since": (reports("done", "done", member={"cluster_id": "2"}, serves=False), {}, "new"),
}


@pytest.mark.parametrize("name", ORDERS)
def test_a_restore_begins_goes_on_or_is_done(name):
    found, options, wanted = ORDERS[name]
    assert getattr(plan(found, **options), "id", None) == wanted


REFUSALS = {
    "a quorum": (reports(), "set day2_restore_confirm"),
    "API servers that cannot tell": (reports(serves=None), "set day2_restore_confirm"),
    "a quorum, and no swap yet": (reports("marked", "marked"), "set day2_restore_confirm"),
    "another cluster": (reports(uids=["other"]), "another cluster's archive.* know other"),
    "no member": (reports(members={}), "no host has a manifest or unit of etcd"),
    "a member left out": (reports(member={"running_peers": ["https://192.0.2.9:2380"]}), "etcd runs at .*192.0.2.9"),
    "an API server left out": (reports(api_servers=["a", "b"]), "more API servers run .* among a, b"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_it_is_refused(name):
    found, says = REFUSALS[name]
    with pytest.raises(Day2Error, match=says):
        plan(found)


@pytest.mark.parametrize(
    ("found", "age", "beyond"),
    [
        (reports(member={"revision": 7 * 10**9}), 0, 7 * 10**9),
        (reports(member=DOWN, progress={"revision": 8 * 10**9}), 0, 8 * 10**9),
        (reports(member=DOWN), 365, 365 * 86400 * 2000),
        (reports(member=DOWN), -365, 10**9),
    ],
    ids=["a member's", "an earlier restore's", "a busy year's", "a clock that is behind"],
)
def test_the_bump_goes_past_every_revision_that_a_client_may_have_seen(found, age, beyond):
    clusters = plan(found, NOW + age * DAY, confirmed=True).clusters
    assert list(clusters) == ["etcd"]
    assert clusters["etcd"]["members"] == "e1=https://192.0.2.1:2380,e2=https://192.0.2.2:2380"
    assert clusters["etcd"]["revision"] + clusters["etcd"]["bump"] > beyond


OLD, NEW = (authority(name).certificate.pem.decode() for name in ("old", "new"))


@pytest.mark.parametrize(("now", "only"), [(OLD, []), ("", []), (NEW, [True]), (NEW + OLD, [False])], ids=range(4))
def test_a_ca_that_has_been_replaced_since_is_published(now, only):
    moves = list(cas_to_publish({"keys": {"cas": {"ca": OLD}}}, reports(cas={"ca": now})))
    assert [each["target"] for each in moves] == [
        {"old": OLD, "new": NEW, "signer": "new", "only": each} for each in only
    ]
