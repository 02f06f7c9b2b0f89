import base64
import os

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.certificates import sign
from ansible_collections.day2.kubeadm.plugins.module_utils.node.files import write_to
from ansible_collections.day2.kubeadm.plugins.module_utils.node.journal import install
from ansible_collections.day2.kubeadm.plugins.module_utils.node.state import State
from unit.host.folder import CLIENT, SERVER, Folder, certificate, pem

FACTS = "x509 -noout -subject -pubkey -ext subjectAltName,extendedKeyUsage -in "


@pytest.fixture
def due(tmp_path):
    return Folder(tmp_path, days_left=10)


def refused(folder, *phrases, **options):
    before = folder.contents()
    with pytest.raises(Day2Error) as error:
        folder.renew(**options)
    assert [phrase for phrase in phrases if phrase not in str(error.value)] == []
    assert folder.contents() == before


def test_nothing_due_writes_nothing_at_all(tmp_path):
    folder = Folder(tmp_path)
    assert not folder.renew()["changed"]
    assert not folder.state.exists()


def test_check_apply_apply_check(due):
    before, facts = due.contents(), due.openssl(FACTS + "apiserver.crt")
    predicted = due.renew(check_mode=True)
    assert due.contents() == before and not due.state.exists()
    done = due.renew()
    assert done["renewed"] == predicted["renewed"] and len(done["renewed"]) == 10
    assert all(path.startswith(str(due.root)) for path in done["paths"])
    assert due.openssl(FACTS + "apiserver.crt") == facts
    due.openssl("verify -CAfile ca.crt apiserver.crt && openssl x509 -checkend 31000000 -in apiserver.crt")
    assert (due.root / "admin.conf").read_text().startswith("# kept\n")
    assert before["pki/apiserver.crt"] in [path.read_bytes() for path in due.state.glob("backups/*/*/*apiserver.crt")]
    assert not due.renew()["changed"] and not due.renew(check_mode=True)["changed"]
    assert "PRIVATE" not in repr(done)


def test_staged_files_wait_for_the_turn_and_a_rollback_undoes_it(due):
    before = due.contents()
    assert due.renew(stage=True)["changed"] and not due.renew(stage=True)["changed"]
    assert due.contents() == before
    assert len(due.turn(run_id="one")["installed"]) == 10
    assert {each["status"] for each in due.check().values()} == {"ok"}
    assert not list(due.state.glob("staged/*"))
    assert due.turn(undo_run="one")["changed"]
    assert due.contents() == before
    assert not due.turn(undo_run="one")["changed"]


def test_what_was_staged_is_void_once_someone_replaces_the_file(due):
    due.renew(stage=True, names=["apiserver"])
    due.put("apiserver", certificate("CN=theirs", due.cas["ca"], usages=[SERVER]))
    done = due.turn()
    assert not done["installed"] and "apiserver is not installed" in done["warnings"][0]
    assert "theirs" in due.openssl(FACTS + "apiserver.crt")


@pytest.mark.parametrize(("days_left", "goes_back"), [(-1, False), (10, True)])
def test_a_rollback_keeps_the_master_copy_of_another_host_if_the_old_one_has_expired(due, days_left, goes_back):
    paths = [due.root / "member-e2.pem", due.root / "member-e2-key.pem"]
    old, new = (
        [pem(part) for part in certificate("CN=e2", due.cas["etcd/ca"], days, usages=[SERVER])]
        for days in (days_left, 300)
    )
    for path, data in zip(paths, old, strict=True):
        path.write_bytes(data)
    install(State(str(due.state)), "one", lambda: map(write_to, map(str, paths), new))
    due.turn(undo_run="one", etcd_cert_dir=str(due.root))
    assert [path.read_bytes() for path in paths] == (old if goes_back else new)


def test_a_rollback_keeps_what_has_expired_or_changed_since(tmp_path):
    folder = Folder(tmp_path, days_left=10)
    folder.put("etcd/peer", certificate("CN=node1", folder.cas["etcd/ca"], -1, usages=[SERVER, CLIENT]))
    folder.renew(run_id="one", rotate_keys=True)
    (folder.root / "admin.conf").write_text((folder.root / "admin.conf").read_text() + "# theirs\n")
    warnings = " ".join(folder.turn(undo_run="one")["warnings"])
    assert (
        "peer.crt is not put back: its old certificate is expired" in warnings
        and "admin.conf has been changed since" in warnings
    )
    assert {name for name, each in folder.check().items() if each["status"] == "ok" and not each["is_ca"]} == {
        "etcd-peer",
        "admin.conf",
    }


def test_a_rollback_never_splits_a_pair(due):
    due.renew(run_id="one", rotate_keys=True, names=["apiserver"])
    due.renew(run_id="two", force=True, names=["apiserver"])
    due.turn(undo_run="one")
    assert due.check()["apiserver"]["status"] == "ok"


def test_links_and_modes_survive(due, tmp_path):
    os.link(due.pki / "etcd/peer.crt", tmp_path / "hard")
    (due.pki / "apiserver.crt").rename(due.pki / "real.crt")
    (due.pki / "apiserver.crt").symlink_to("real.crt")
    (due.pki / "real.crt").chmod(0o640)
    due.renew()
    assert (due.pki / "etcd/peer.crt").samefile(tmp_path / "hard")
    assert (due.pki / "apiserver.crt").is_symlink() and (due.pki / "real.crt").stat().st_mode & 0o777 == 0o640
    assert {each["status"] for each in due.check().values()} == {"ok"}


def test_only_the_given_folder_is_touched(due, tmp_path):
    outside = tmp_path / "outside.crt"
    (due.pki / "apiserver.crt").rename(outside)
    (due.pki / "apiserver.crt").symlink_to(outside)
    before = outside.read_bytes()
    assert "apiserver" not in due.renew()["renewed"]
    assert outside.read_bytes() == before


def test_a_leaf_is_capped_at_its_ca_and_then_left(tmp_path):
    folder = Folder(tmp_path, days_left=10, ca_days_left=20)
    assert "capped at its CA's expiry" in folder.renew()["warnings"][0]
    assert folder.check()["apiserver"]["not_after"] == folder.check()["ca"]["not_after"]
    again = folder.renew()
    assert not again["changed"] and "its CA ends first" in again["reasons"]["apiserver"]

    folder.put("ca", certificate("CN=ca", None, 3000, 3650, key=folder.cas["ca"][1]))
    folder.renew()
    assert folder.check()["apiserver"]["days_left"] == 364


def test_a_lifetime_shorter_than_the_threshold_does_not_renew_for_ever(due):
    assert due.renew(renew_before="400d")["changed"]
    assert not due.renew(renew_before="400d")["changed"]
    refused(due, "must be longer than renew_before", validity="20d")


def test_a_missing_san_or_usage_is_added(tmp_path):
    folder = Folder(tmp_path)
    folder.put("etcd/server", certificate("CN=node1", folder.cas["etcd/ca"], usages=[SERVER]))
    assert folder.renew(sans=["api.example.org"])["renewed"] == ["apiserver", "etcd-server"]
    assert "DNS:node1, IP Address:192.0.2.11, DNS:api.example.org" in folder.openssl(FACTS + "apiserver.crt")
    assert "Server Authentication, TLS Web Client" in folder.openssl(FACTS + "etcd/server.crt")


def test_deleted_files_are_rebuilt(tmp_path):
    folder = Folder(tmp_path)
    subject = folder.openssl("x509 -noout -subject -in apiserver-kubelet-client.crt")
    for name in ("pki/apiserver.crt", "pki/apiserver-kubelet-client.crt", "pki/etcd/peer.key", "scheduler.conf"):
        (folder.root / name).unlink()
    assert len(folder.renew()["renewed"]) == 4
    assert {each["status"] for each in folder.check().values()} == {"ok"}
    assert folder.openssl("x509 -noout -subject -in apiserver-kubelet-client.crt") == subject
    assert {"10.96.0.1", "192.0.2.11", "api.example.org", "kubernetes.default.svc.cluster.local"} < set(
        folder.check()["apiserver"]["sans"]
    )
    assert (folder.root / "scheduler.conf").stat().st_mode & 0o777 == 0o600


def test_after_a_new_ca_a_kubeconfig_embeds_it(tmp_path):
    folder = Folder(tmp_path)
    new = certificate("CN=new", None, 3000, 3650)
    folder.put("ca", new)
    folder.put("apiserver", certificate("CN=kube-apiserver", new, usages=[SERVER]))
    assert folder.check()["admin.conf"]["status"] == "invalid"
    folder.renew(names=["admin.conf"])
    cluster = yaml.safe_load((folder.root / "admin.conf").read_text())["clusters"][0]["cluster"]
    assert base64.b64decode(cluster["certificate-authority-data"]) == (folder.pki / "ca.crt").read_bytes()
    assert folder.check()["admin.conf"]["status"] == "ok"


def test_a_kubelet_with_the_admins_identity_is_never_renewed(due):
    (due.root / "kubelet.conf").write_bytes((due.root / "admin.conf").read_bytes())
    assert due.check()["kubelet.conf"]["status"] == "invalid"
    refused(due, "not a node's identity", force=True)


@pytest.mark.parametrize(
    ("spoil", "says"),
    [
        (
            lambda f: (f.pki / "etcd/peer.crt").write_text("junk"),
            ["etcd/peer.crt cannot be read", "Restore the right file"],
        ),
        (
            lambda f: (f.pki / "ca.key").write_bytes(pem(f.cas["etcd/ca"][1])),
            ["ca.key is not the key of", "Restore it"],
        ),
        (lambda f: f.put("ca", certificate("CN=ca", None, -1, key=f.cas["ca"][1])), ["ca.crt expired on", "rotate_ca"]),
    ],
)
def test_an_error_never_means_renew(due, spoil, says):
    spoil(due)
    refused(due, *says, "Nothing was changed")


def test_a_misspelt_name_is_an_error(due):
    refused(due, "Did you mean apiserver?", names=["api-server"])


@pytest.mark.parametrize("rotate_keys", [False, True])
def test_without_the_cas_key_a_request_goes_to_a_signer(due, tmp_path, rotate_keys):
    signer = Folder(tmp_path / "signer")
    signer.put("ca", due.cas["ca"])
    (due.pki / "ca.key").unlink()
    due.kubeconfig("kubelet.conf", certificate("CN=system:node:w1,O=system:nodes", due.cas["ca"], 10, usages=[CLIENT]))
    before, options = due.contents(), {"names": ["kubelet.conf"], "rotate_keys": rotate_keys}
    requests = due.renew(**options)["csrs"]
    assert due.contents() == before and "PRIVATE" not in repr(requests)
    answers = signer.call(sign, requests=requests, only_for=["another-name"])["certificates"]
    assert due.renew(signed=answers, **options)["renewed"] == ["kubelet.conf"]
    assert due.check()["kubelet.conf"]["days_left"] == 364
    assert not due.renew(signed=answers, **options)["changed"]
    assert not list(due.state.glob("requests/*"))


def test_a_worker_cannot_have_what_it_never_had(due, tmp_path):
    signer = Folder(tmp_path / "signer")
    signer.put("ca", due.cas["ca"])
    (due.pki / "ca.key").unlink()
    (due.pki / "apiserver-kubelet-client.crt").unlink()
    requests = due.renew(names=["apiserver-kubelet-client"])["csrs"]
    with pytest.raises(Day2Error, match="not that host's own name"):
        signer.call(sign, requests=requests, only_for=["w1"])


def test_a_leaf_under_an_intermediate_stays_under_it(tmp_path):
    folder = Folder(tmp_path)
    issuing = certificate("CN=issuing", folder.cas["ca"], 900, 1000)
    old, key = certificate("CN=kube-apiserver", issuing, 10, usages=[SERVER])
    folder.put("apiserver", (old, key))
    (folder.pki / "apiserver.crt").write_bytes(pem(old) + pem(issuing[0]))
    assert folder.check()["apiserver"]["status"] == "due"
    assert [request["name"] for request in folder.renew()["csrs"]] == ["apiserver"]
    new = certificate("CN=kube-apiserver", issuing, 364, usages=[SERVER], key=key)[0]
    folder.renew(signed={"apiserver": pem(new).decode()})
    assert (folder.pki / "apiserver.crt").read_bytes() == pem(new) + pem(issuing[0])
