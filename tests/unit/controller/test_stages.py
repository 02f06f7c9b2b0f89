import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.certificates import load_certificates
from ansible_collections.day2.kubeadm.plugins.plugin_utils.rotation.cas import next_move
from unit.host.folder import certificate, pem

OLD, NEW = (pem(certificate(f"CN={name}")[0]).decode() for name in ("old", "new"))
OLD_PIN, NEW_PIN = (load_certificates(each)[0].pin for each in (OLD, NEW))
AT = {"trust": ("old", False), "issue": ("new", False), "retire": ("new", True), "abort": ("old", True)}


def reports(*stages, **more):
    def one(name, stage):
        rotation = (
            {"old": OLD, "new": NEW, **dict(zip(("signer", "only"), AT[stage], strict=True))} if stage in AT else None
        )
        base = {
            "uses_ca": True,
            "ca": OLD,
            "holds_key": False,
            "new_key": "",
            "public_key": "",
            "ended": None,
            "unfinished": [],
        }
        return {
            **base,
            "node_name": name,
            "trusts": [OLD_PIN],
            "rotation": rotation,
            "etcd_members": 0,
            "is_etcd_member": False,
            **more,
        }

    return {f"h{n}": one(f"h{n}", stage) for n, stage in enumerate(stages, 1)}


@pytest.mark.parametrize(
    ("stage", "found", "hosts", "target"),
    [
        ("trust", reports("none", "none"), 2, "trust"),
        ("trust", reports("trust", "none"), 2, "trust"),
        ("issue", reports("trust", "trust"), 2, "issue"),
        ("issue", reports("issue", "trust"), 2, "issue"),
        ("retire", reports("issue", "issue"), 2, "retire"),
        ("retire", reports("retire", "none"), 1, "retire"),
        ("retire", reports("none", "none", ended="retire"), 0, None),
        ("turn_back", reports("issue", "trust"), 2, "trust"),
        ("retire", reports("issue", "joined since", trusts=[NEW_PIN]), 2, "retire"),
        ("turn_back", reports("issue", "joined since", trusts=[NEW_PIN]), 2, "trust"),
        ("abort", reports("trust", "none"), 1, "abort"),
        ("abort", reports("none", "none"), 0, None),
    ],
)
def test_moves(stage, found, hosts, target):
    move = next_move(stage, found, list(found))
    assert len(move.hosts) == hosts
    assert (move.target and (move.target["signer"], move.target["only"])) == AT.get(target)


@pytest.mark.parametrize(
    ("stage", "found", "says"),
    [
        ("trust", reports("issue", "trust"), "h1 is at the stage issue"),
        ("trust", reports("none", nodes=["h1", "stranger"]), "not in the inventory: stranger"),
        ("trust", reports("none", etcd_members=3, is_etcd_member=True), "etcd has 3 members"),
        ("issue", reports("trust", "none"), "h2 has not begun"),
        ("issue", reports("trust", unfinished=["kubelet needs a restart"]), "trust is not complete on h1"),
        ("issue", reports("trust", unpublished=["kube-public/cluster-info"]), "has not reached kube-public"),
        ("retire", reports("issue", "trust"), "Run the stage issue first"),
        (
            "retire",
            reports("issue", unfinished=["apiserver: signed by the CA that is being replaced"]),
            "issue is not complete",
        ),
        ("retire", reports("none"), "No rotation"),
        ("issue", reports("trust", unasked="timed out"), "No API server can say"),
        ("turn_back", reports("retire", "issue"), "no way back"),
        ("abort", reports("issue", "trust"), "h1 is at the stage issue"),
        (
            "abort",
            reports("trust", unfinished=["apiserver: signed by the CA that is being replaced"]),
            "abort is not complete",
        ),
        ("extend", reports("trust"), "Finish or abort"),
    ],
)
def test_refusals(stage, found, says):
    with pytest.raises(Day2Error, match=says):
        next_move(stage, found, list(found))


def test_a_worker_gets_no_key_and_makes_none():
    found = reports("none", "none", "none", holds_key=True, public_key="its own", proof="its proof")
    with pytest.raises(Day2Error, match="h1 has a key beside this CA, but the inventory does not trust it"):
        next_move("trust", found, ["h2", "h3"])
    found["h1"].update(holds_key=False, new_key=NEW_PIN)
    move = next_move("trust", found, ["h2", "h3"])
    assert (move.maker, list(move.receivers)) == ("h2", ["h3"])


@pytest.mark.parametrize("stage", ["trust", "extend"])
def test_a_workers_ca_is_never_the_target(stage):
    found = reports("none", "none")
    found["h1"].update(ca=NEW, rotation=reports("trust")["h1"]["rotation"] if stage == "trust" else None)
    move = next_move(stage, found, ["h2"])
    assert NEW not in move.target.values() and move.maker == "h2" and not move.under_way


def test_a_workers_word_does_not_skip_the_checks_of_a_stage():
    with pytest.raises(Day2Error, match="trust is not complete"):
        next_move("issue", reports("issue", "trust", unfinished=["kubelet needs a restart"]), ["h2"])
