from datetime import timedelta

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.features.certificates import check
from unit.host.folder import CLIENT, FLAGS, SERVER, Folder, certificate, pem


def problems(folder):
    return {name: (each["status"], each["reason"]) for name, each in folder.check().items() if each["status"] != "ok"}


def test_it_lists_cas_leaves_and_kubeconfigs_and_no_optional_file_as_missing(tmp_path):
    found = Folder(tmp_path).check()
    assert {"ca", "etcd-ca", "front-proxy-ca", "etcd-peer", "apiserver", "admin.conf", "kubelet.conf"} < set(found)
    assert "super-admin.conf" not in found
    assert {each["status"] for each in found.values()} == {"ok"}
    assert (found["apiserver"]["sans"], found["apiserver"]["days_left"]) == (["node1", "192.0.2.11"], 300)


def test_a_missing_certificate_has_the_same_keys_as_one_that_was_read(tmp_path):
    folder = Folder(tmp_path)
    (folder.pki / "etcd/peer.crt").unlink()
    found = folder.check()
    assert set(found["etcd-peer"]) == set(found["apiserver"])
    digest = folder.openssl("x509 -in apiserver.crt -outform der | sha256sum").split()[0]
    assert (found["apiserver"]["fingerprint_sha256"], found["etcd-peer"]["fingerprint_sha256"]) == (digest, None)


def test_with_external_etcd_leftovers_are_not_judged(tmp_path):
    folder = Folder(tmp_path)
    (folder.root / "manifests/etcd.yaml").unlink()
    folder.manifest("kube-apiserver", {**FLAGS["kube-apiserver"], "etcd-servers": "https://192.0.2.31:2379"})
    (folder.pki / "etcd/server.crt").write_text("junk")
    assert [name for name in folder.check() if "etcd" in name] == ["etcd-ca", "apiserver-etcd-client"]
    assert not problems(folder)


def test_an_etcd_only_host_needs_nothing_of_the_api_servers(tmp_path):
    folder = Folder(tmp_path)
    for path in (*folder.pki.glob("*.*"), *folder.root.glob("*.conf"), *folder.root.glob("manifests/kube-*")):
        path.unlink()
    assert {name: each["status"] for name, each in folder.check().items()} == dict.fromkeys(
        ("etcd-ca", "etcd-server", "etcd-peer", "etcd-healthcheck-client"), "ok"
    )


def test_a_leaf_is_only_as_good_as_its_ca(tmp_path):
    found = Folder(tmp_path, ca_days_left=20).check()
    assert (found["apiserver"]["status"], found["apiserver"]["expires"]) == ("due", found["ca"]["not_after"])
    assert "its CA" in found["apiserver"]["reason"]


@pytest.mark.parametrize(
    ("spoil", "status", "reason"),
    [
        (lambda f: (f.pki / "etcd/server.crt").unlink(), "missing", "etcd/server.crt does not exist"),
        (lambda f: (f.pki / "etcd/server.key").unlink(), "missing", "etcd/server.key does not exist"),
        (lambda f: (f.pki / "etcd/server.crt").write_text(""), "invalid", "it is empty"),
        (lambda f: (f.pki / "etcd/server.crt").write_bytes(b"x" * 5_000_000), "invalid", "limit of 4 MiB"),
        (
            lambda f: ((f.pki / "etcd/server.crt").unlink(), (f.pki / "etcd/server.crt").mkdir()),
            "invalid",
            "not a regular file",
        ),
        (lambda f: (f.pki / "etcd/server.key").write_bytes(pem(f.cas["ca"][1])), "invalid", "is not the key of"),
        (
            lambda f: f.put("etcd/server", certificate("CN=a", f.cas["ca"], usages=[SERVER, CLIENT])),
            "invalid",
            "not signed by the CA",
        ),
        (
            lambda f: f.put("etcd/server", certificate("CN=a", f.cas["etcd/ca"], -1, usages=[SERVER, CLIENT])),
            "expired",
            "expired on",
        ),
        (
            lambda f: f.put("etcd/server", certificate("CN=a", f.cas["etcd/ca"], 366, usages=[SERVER, CLIENT])),
            "not_yet_valid",
            "clock",
        ),
        (
            lambda f: f.put("etcd/server", certificate("CN=a", f.cas["etcd/ca"], usages=[SERVER])),
            "due",
            "lacks the usage clientAuth",
        ),
    ],
)
def test_one_bad_file_is_named_and_hides_no_other(tmp_path, spoil, status, reason):
    folder = Folder(tmp_path)
    names = list(folder.check())
    spoil(folder)
    assert list(folder.check()) == names
    ((name, found),) = problems(folder).items()
    assert (name, found[0]) == ("etcd-server", status)
    assert reason in found[1]


def test_an_unreadable_or_duplicate_manifest_is_a_note(tmp_path):
    folder = Folder(tmp_path)
    names = set(folder.check())
    (folder.root / "manifests/etcd.yaml").write_text("a: [")
    for name in ("kube-scheduler.yaml.bak", ".kube-apiserver.yaml.swp"):
        (folder.root / "manifests" / name).write_bytes(
            (folder.root / "manifests" / (name.strip(".").split(".")[0] + ".yaml")).read_bytes()
        )
    notes = folder.call(check)["notes"]
    assert (
        len(notes) == 2
        and "etcd.yaml cannot be read" in notes[0]
        and "kube-scheduler.yaml.bak defines the same pod" in notes[1]
    )
    assert set(folder.check()) == names


def test_windows_line_ends_and_a_byte_order_mark_change_nothing(tmp_path):
    folder = Folder(tmp_path)
    before = folder.check()
    for name, data in folder.contents().items():
        (folder.root / name).write_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"))
    assert folder.check() == before


def test_paths_means_only_those_files(tmp_path):
    folder = Folder(tmp_path)
    (tmp_path / "other.pem").write_bytes(pem(certificate("CN=other", None, 5, usages=[SERVER])[0]))
    found = folder.check(
        paths=[str(tmp_path / "other.pem"), str(folder.root / "admin.conf"), str(tmp_path / "gone.crt")]
    )
    assert {name: each["status"] for name, each in found.items()} == {
        "other": "due",
        "admin.conf": "ok",
        "gone": "missing",
    }


@pytest.mark.parametrize(
    ("version", "days_old", "warned"),
    [((1, 32), 300, False), ((1, 32), 340, True), ((1, 33), 340, False), ((1, 33), 1070, True)],
)
def test_an_old_api_server_is_warned_of_its_loopback_certificate(version, days_old, warned):
    note = check.loopback_note(timedelta(days=days_old), version)
    assert ("day2_force_restart" in (note or "")) == warned
