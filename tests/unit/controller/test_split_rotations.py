"""Hosts that two runs have left with different new service-account keys, and the moves that end a restore."""

from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.key_rotation import tokens
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.keys import public_pem
from ansible_collections.day2.kubeadm.plugins.plugin_utils.rotation.keys import encryption_move, token_move
from cryptography.hazmat.primitives.asymmetric import ec

OLD, ONE, OTHER = (public_pem(ec.generate_private_key(ec.SECP256R1()).public_key()).decode() for _ in range(3))


def report(name, new=None, **more):
    note = new and {"old": OLD, "new": new, "signer": "old", "only": False}
    fixed = {"fingerprint": "f", "public_key": "", "due": False, "ended": None, "going": [], "tokens": {}}
    cluster = {"secrets": [], "old_pods": []}
    return {**fixed, "node_name": name, "rotation": note, "has_new": True, "unfinished": [], "cluster": cluster, **more}


SPLIT = {"h1": report("h1", ONE), "h2": report("h2", OTHER), "h3": report("h3", OTHER)}
ACCEPTED = {"h1": [OLD, ONE], "h2": [OLD, OTHER], "h3": [OLD, ONE, OTHER]}


def accepted_after(monkeypatch, tmp_path, target, before):
    path = str(tmp_path / "sa.pub")
    keys = SimpleNamespace(
        signing_files=lambda _: ["sa.key"], verifying_files=lambda _: [path], signer_pem=lambda _: OLD
    )
    monkeypatch.setattr(tokens, "token_keys", keys)
    host = SimpleNamespace(view=SimpleNamespace(read=lambda _: "".join(before).encode()), secret_path=lambda _: "kept")
    written = {write.path: write.content for write in tokens.TokenKeys.writes(host, target)[0]}
    return written.get(path, "".join(before).encode()).decode()


@pytest.mark.parametrize(
    ("stage", "accepted"), [("trust", OLD + ONE), ("turn_back", OLD + ONE)], ids=["trust", "abort"]
)
def test_split_hosts_come_to_accept_the_same_keys(monkeypatch, tmp_path, stage, accepted):
    move = token_move(stage, SPLIT, SPLIT, forced=False)
    assert move.hosts == list(SPLIT) and move.maker in ("", "h1")
    assert {accepted_after(monkeypatch, tmp_path, move.target, each) for each in ACCEPTED.values()} == {accepted}


def test_split_hosts_are_sent_back_to_the_stage_trust():
    with pytest.raises(Day2Error, match=r"trust is not complete on h2 \(it has the new key of another run\)"):
        token_move("issue", SPLIT, SPLIT, forced=False)


def test_no_rotation_begins_while_no_api_server_can_name_the_others():
    reports = {name: report(name, api_nodes_unknown="refused", due=True) for name in ("h1", "h2")}
    with pytest.raises(Day2Error, match=r"No API server can say which hosts run one \(refused\)"):
        encryption_move("enabled", reports)


def test_a_restore_that_has_left_hosts_out_rewrites_but_restarts_nothing():
    move = encryption_move("restored", {"h1": report("h1", restored=True, api_nodes=["h1", "h2"])})
    assert (move.rewrites, move.hosts, move.absent, move.is_last) == (True, [], ["h2"], True)


def test_a_restore_under_the_same_keys_restarts_nothing_and_rewrites_what_is_left():
    move = encryption_move("restored", {"h1": report("h1", api_nodes=["h1", "h2"])})
    assert move.is_last and not move.hosts and move.rewrites
