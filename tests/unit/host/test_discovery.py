"""What lets reconcile spare the discovery file's module must agree with that module."""

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils import renewal
from ansible_collections.day2.kubeadm.plugins.module_utils.features.discovery import kubeconfig
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.kubeconfig import new_kubeconfig
from unit.host.folder import Folder, certificate, pem

SERVER = "https://api.example.org:443"
ONE, TWO = pem(certificate("CN=one")[0]), pem(certificate("CN=two")[0])


def config(server=SERVER, cas=ONE + TWO, *user):
    return new_kubeconfig(server, cas, *user).render()


@pytest.mark.parametrize(
    ("content", "is_spared"),
    [
        pytest.param(config(), True, id="the same"),
        pytest.param(b"# by hand\r\n" + config().replace(b"\n", b"\r\n"), True, id="CRLF"),
        pytest.param(config("https://API.example.org/", TWO + ONE), True, id="another spelling and order"),
        pytest.param(config("https://api.example.org:6443"), False, id="another port"),
        pytest.param(config("api.example.org:443"), False, id="no scheme"),
        pytest.param(config(SERVER, ONE), False, id="a CA too few"),
        pytest.param(config(SERVER, b""), False, id="no CA"),
        pytest.param(config(SERVER, ONE + TWO, "discovery", "abcdef.0123"), False, id="a token that all can read"),
        pytest.param(b"{", False, id="damaged"),
        pytest.param(None, False, id="absent"),
    ],
)
def test_the_call_is_spared_only_where_it_would_change_nothing(tmp_path, content, is_spared):
    path, cas = tmp_path / "discovery.yaml", (ONE + TWO).decode()
    if content:
        path.write_bytes(content)
        path.chmod(0o644)
    told = Folder(tmp_path).call(renewal, True, discovery_copy=str(path))["discovery"]
    assert (told["file"] == kubeconfig.copy_of(SERVER, cas)) == is_spared
    asked = kubeconfig.Options(check_mode=True, path=str(path), server=SERVER, ca_data=cas, verify=False)
    assert kubeconfig.run(asked)["changed"] != is_spared
