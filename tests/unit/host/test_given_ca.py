"""A rotation to a CA that the user has put on the host."""

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.features.ca_rotation import steps
from unit.host.folder import Folder


@pytest.mark.parametrize("home", ["~", "$HOME"])
def test_the_new_ca_may_be_named_from_the_home_folder(tmp_path, monkeypatch, home):
    host, other = Folder(tmp_path / "host"), Folder(tmp_path / "other")
    monkeypatch.setenv("HOME", str(other.pki))
    given = {"cert_file": f"{home}/front-proxy-ca.crt", "key_file": f"{home}/front-proxy-ca.key"}
    made = host.call(steps, step="create", family="ca", **given)
    assert made["new"] == (other.pki / "front-proxy-ca.crt").read_text()
