"""The next move in a rotation of the encryption key or the service-account key."""

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.rotation import stage_of
from ansible_collections.day2.kubeadm.plugins.plugin_utils.rotation.keys import encryption_move, token_move

AT = {"trust": ("old", False), "issue": ("new", False), "retire": ("new", True)}


def reports(stages, turns_off=False, **more):
    """A stage with ! has not been loaded yet."""

    def one(name, stage):
        signer, only = AT.get(stage.rstrip("!"), (None, None))
        note = {"old": "", "new": "n", "signer": signer, "only": only, "turns_off": turns_off} if signer else None
        fixed = {"fingerprint": "f", "public_key": "", "due": False, "ended": None, "going": ["old"], "tokens": {}}
        own = {"node_name": name, "rotation": note, "has_new": bool(note), "unfinished": ["stale"] * ("!" in stage)}
        return {**fixed, **own, "cluster": {"secrets": [], "old_pods": ["a/early"]}, **more}

    return {f"h{number}": one(f"h{number}", stage) for number, stage in enumerate(stages.split(), 1)}


@pytest.mark.parametrize(
    ("found", "stage", "hosts", "rewrites"),
    [
        (reports("none none"), "none", "", True),
        (reports("none none!", due=True), "load", "h1 h2", False),
        (reports("none none", due=True), "trust", "h1 h2", False),
        (reports("none trust"), "trust", "h1 h2", False),
        (reports("trust trust!"), "trust", "h1 h2", False),
        (reports("trust trust"), "issue", "h1 h2", False),
        (reports("issue trust"), "issue", "h1 h2", False),
        (reports("issue issue!"), "issue", "h1 h2", False),
        (reports("issue issue"), "retire", "h1 h2", True),
        (reports("retire issue"), "retire", "h1 h2", True),
        (reports("none retire"), "retire", "h2", True),
    ],
)
def test_a_stage_of_encryption_begins_only_when_every_server_runs_the_one_before(found, stage, hosts, rewrites):
    move = encryption_move("enabled", found)
    assert (move.stage, move.hosts, move.rewrites) == (stage, hosts.split(), rewrites)
    assert stage_of(move.target) in (stage, "none")


def test_the_host_that_has_the_new_key_hands_it_on():
    move = encryption_move("rotate", reports("none trust none"))
    assert (move.maker, list(move.receivers)) == ("h2", ["h1", "h3"])


@pytest.mark.parametrize(
    ("found", "says"),
    [
        ({}, "no host in kube_control_plane"),
        (reports("none none", api_nodes=["h1", "h2", "h3"]), "the inventory lacks: h3"),
        ({**reports("none none"), **reports("none", fingerprint="g")}, "h2 and h1 have different keys"),
        (reports("trust trust", turns_off=True), "Finish that with day2_encryption=disabled"),
        (reports("trust none", has_new=False), "No host has the new key"),
        (reports("issue none"), "h2 has not begun"),
        (reports("retire trust"), "h2 is at the stage trust"),
    ],
)
def test_encryption_is_refused(found, says):
    with pytest.raises(Day2Error, match=says):
        encryption_move("enabled", found)


@pytest.mark.parametrize(
    ("worker", "control_plane", "says"),
    [
        ({"tokens": {"new": ["a/fresh"]}}, {"nodes": ["h1", "w1"]}, None),
        ({"tokens": {"old": ["a/stale"]}, "going": []}, {}, "Pods that have one: a/stale"),
        ({}, {"nodes": ["h1", "w1"]}, "Nodes that have not been asked: w1"),
        ({}, {"cluster": {"secrets": ["a/ci"], "old_pods": []}}, "Secrets: a/ci"),
        ({}, {"waits": "Wait."}, "only once: a/early. Wait."),
    ],
)
def test_who_may_hold_an_old_token_holds_up_retire_unless_it_is_forced(worker, control_plane, says):
    found = reports("issue", **control_plane)
    everyone = {**found, "w1": {"node_name": "w1", **worker}}
    holders = token_move("retire", everyone, found, forced=True).holders
    assert len(holders) == bool(says)
    if says:
        with pytest.raises(Day2Error, match=f"{says}.*day2_force_retire"):
            token_move("retire", everyone, found, forced=False)
