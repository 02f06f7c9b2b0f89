"""What the controller makes of an outside signer's answers."""

from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.keys import key_pem
from ansible_collections.day2.kubeadm.plugins.plugin_utils import vault
from ansible_collections.day2.kubeadm.plugins.plugin_utils.phases import signing
from ansible_collections.day2.kubeadm.plugins.plugin_utils.settings.variables import Variables
from unit.host.folder import Folder
from unit.pki.made import DAY, NOW, authority, key, leaf

ROOT = authority("root")
BELOW = authority("below", parent=ROOT)
LEAF = leaf(BELOW)


def pem(*certificates):
    return b"".join(each.pem for each in certificates).decode()


@pytest.fixture(autouse=True)
def today(monkeypatch):
    monkeypatch.setattr(signing, "utc_now", lambda: NOW)


def take(signed):
    link = SimpleNamespace(variables=Variables({"day2_signed": signed}.get))
    return signing._take_answers([{"name": "apiserver"}], "30d", False, link)


def test_only_the_certificates_that_were_asked_for_go_on_with_the_leaf_first():
    untidy = "Signed!\n" + pem(BELOW.certificate, LEAF) + key_pem(key()).decode()
    taken = take({"apiserver": untidy.replace("\n", "\r\n"), "other": pem(LEAF)})
    assert taken == {"certificates": {"apiserver": pem(LEAF, BELOW.certificate)}}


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
def test_a_wrong_answer_is_refused(name):
    signed, says = WRONG[name]
    with pytest.raises(Day2Error, match=f"{says}.*Nothing was changed"):
        take(signed)


SIGN = """
- shell: openssl x509 -req -copy_extensions copy -days {{ days }} -CA front-proxy-ca.crt -CAkey front-proxy-ca.away
  args: {stdin: "{{ day2_requests[0].csr }}", chdir: "{{ pki }}"}
  register: answer
- set_fact: {day2_signed: "{{ {day2_requests[0].name: answer.stdout} }}"}
"""


@pytest.mark.parametrize(("days", "says"), [(200, "is done"), (20, "lasts only"), ("none", "has failed on cp1")])
def test_the_users_tasks_sign_and_any_failure_of_theirs_stops_the_roll(plays, tmp_path, days, says):
    folder = Folder(tmp_path / "host", days_left=10)
    (folder.pki / "front-proxy-ca.key").rename(folder.pki / "front-proxy-ca.away")
    before, given = folder.contents(), {"day2_sign_tasks": plays.write("sign.yml", SIGN), "pki": str(folder.pki)}
    assert says in plays.run(plays.on_folder("renew", folder), ok=days == 200, days=days, **given)
    assert folder.check()["front-proxy-client"]["days_left"] == 199 if days == 200 else folder.contents() == before


def test_vault_signs_with_the_mount_that_is_nearest_to_the_requests_ca():
    request = {"name": "apiserver", "issuer": "CN=root", "ca_pins": [ROOT.certificate.pin]}
    chains = {"other": pem(authority("other").certificate)}
    with pytest.raises(Day2Error, match=r"None of Vault's mounts \(other\) has the CA of apiserver"):
        vault._mount_for(request, chains)
    chains["below"] = pem(BELOW.certificate, ROOT.certificate)
    assert vault._mount_for(request, chains) == "below"
    assert vault._mount_for(request, {**chains, "root": pem(ROOT.certificate)}) == "root"
