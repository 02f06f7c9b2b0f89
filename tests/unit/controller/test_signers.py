"""What the controller makes of an outside signer's answers."""

import pytest
from ansible import constants
from ansible_collections.day2.kubeadm.plugins.action import _take_answers, _vault
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.keys import key_pem
from unit.pki.made import DAY, NOW, authority, key, leaf

ROOT = authority("root")
BELOW = authority("below", parent=ROOT)
LEAF = leaf(BELOW)


def pem(*certificates):
    return b"".join(each.pem for each in certificates).decode()


@pytest.fixture
def action(monkeypatch, tmp_path):
    """The host counts as refusing since its requests were handed out."""
    monkeypatch.setattr(constants, "DEFAULT_LOCAL_TMP", str(tmp_path))
    monkeypatch.setattr(_take_answers, "utc_now", lambda: NOW)
    found = object.__new__(_take_answers.ActionModule)
    found.play, found.host = "play", "cp1"
    with found.ledger() as own:
        own.refused = True
    return found


def take(action, signed):
    return action.act({"signed": signed, "requests": [{"name": "apiserver"}], "renew_before": "30d"})


def test_only_the_certificates_that_were_asked_for_go_on_with_the_leaf_first(action):
    untidy = "Signed!\n" + pem(BELOW.certificate, LEAF) + key_pem(key()).decode()
    taken = take(action, {"apiserver": untidy.replace("\n", "\r\n"), "other": pem(LEAF)})
    assert taken == {"certificates": {"apiserver": pem(LEAF, BELOW.certificate)}}
    with action.ledger() as own:
        assert not own.refused


WRONG = {
    "not set": (None, "no text under that name"),
    "a list": ([pem(LEAF)], "no text under that name"),
    "another name": ({"etcd": pem(LEAF)}, "no text under that name"),
    "a whole response": ({"apiserver": {"certificate": pem(LEAF)}}, "no text under that name"),
    "an error": ({"apiserver": "permission denied"}, "no certificate for apiserver"),
    "cut short": ({"apiserver": pem(LEAF)[:200]}, "no certificate for apiserver"),
    "due at once": ({"apiserver": pem(leaf(BELOW, days=30))}, "the next run would renew it again"),
    "expired": ({"apiserver": pem(leaf(BELOW, days=1, start=NOW - 9 * DAY))}, "the next run would renew it again"),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_answer_stops_the_roll(action, name):
    signed, says = WRONG[name]
    with pytest.raises(Day2Error, match=f"{says}.*Nothing was changed"):
        take(action, signed)
    with action.ledger() as own:
        assert own.refused


def test_vault_signs_with_the_mount_that_is_nearest_to_the_requests_ca():
    request = {"name": "apiserver", "issuer": "CN=root", "ca_pins": [ROOT.certificate.pin]}
    chains = {"other": pem(authority("other").certificate)}
    with pytest.raises(Day2Error, match=r"None of Vault's mounts \(other\) has the CA of apiserver"):
        _vault._mount_for(request, chains)
    chains["below"] = pem(BELOW.certificate, ROOT.certificate)
    assert _vault._mount_for(request, chains) == "below"
    assert _vault._mount_for(request, {**chains, "root": pem(ROOT.certificate)}) == "root"
