"""What each stage does to the files of two hosts. The scenario rotate_ca adds the processes and the cluster."""

import base64
import json
import shutil
import subprocess
from dataclasses import asdict

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.cluster.access import Access
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.ca_rotation import steps
from ansible_collections.day2.kubeadm.plugins.plugin_utils.rotation.cas import next_move
from unit.host.folder import KUBECONFIGS, PAIRS, Folder

FILES = {"ca": "ca", "etcd-ca": "etcd/ca", "front-proxy-ca": "front-proxy-ca"}


class Rotation:
    """Makes the calls that the role makes."""

    def __init__(self, base, family):
        self.family, self.file, self.seen_by_controller = family, FILES[family], []
        self.hosts = {name: Folder(base / name) for name in ("one", "two")}
        self.one, self.two = self.hosts.values()
        shutil.copytree(self.one.root, self.two.root, dirs_exist_ok=True)
        self.old = self.trusted(self.one)

    def step(self, name, step, **options):
        result = self.hosts[name].call(steps, step=step, family=self.family, **options)
        self.seen_by_controller.append(json.dumps(result))
        return result

    def take(self, stage, *, dies_after=None):
        reports = {name: self.step(name, "observe", receive=stage == "trust") for name in self.hosts}
        move = next_move(stage, reports, list(self.hosts))
        target, made = move.target, {}
        if move.maker:
            step = "extend" if stage == "extend" else "create"
            made = self.step(move.maker, step, cert_file=None, key_file=None, validity="20y", **asdict(move))
            target = {**target, "new": made["new"]}
        for name in move.hosts:
            sealed = made.get("sealed", {}).get(name)
            self.step(name, "move", target=target, sealed=sealed, extending=stage == "extend", stage_id=stage)
            self.hosts[name].renew(cas=[self.family], stage=True, stage_id=stage)
        for name in move.hosts:
            self.hosts[name].turn(stage_id=stage, run_id=stage)
            if name == dies_after:
                return
        for name in self.hosts if move.cleans else ():
            self.step(name, "clean")

    def trusted(self, folder):
        return (folder.pki / f"{self.file}.crt").read_text()

    def leaves(self, folder):
        pairs = [(folder.pki / f"{name}.crt").read_bytes() for name, (ca, *_) in PAIRS.items() if ca == self.file]
        return pairs + [
            base64.b64decode(each["users"][0]["user"]["client-certificate-data"]) for each in self.configs(folder)
        ]

    def configs(self, folder):
        return [yaml.safe_load((folder.root / name).read_text()) for name in KUBECONFIGS if self.family == "ca"]

    def assert_embeds_the_trusted(self, config, folder):
        embedded = config["clusters"][0]["cluster"]["certificate-authority-data"]
        assert sorted(base64.b64decode(embedded).decode().split()) == sorted(self.trusted(folder).split())

    def assert_everyone_trusts_everyone(self):
        for judge in self.hosts.values():
            for leaf in (*self.leaves(self.one), *self.leaves(self.two)):
                subprocess.run(["openssl", "verify", "-CAfile", judge.pki / f"{self.file}.crt"], input=leaf, check=True)
            for config in self.configs(judge):
                self.assert_embeds_the_trusted(config, judge)
            signer = judge.openssl(f"x509 -noout -pubkey -in {self.file}.crt")
            assert signer == judge.openssl(f"pkey -pubout -in {self.file}.key")

    def assert_ended_on(self, ca):
        assert ca.count("BEGIN") == 1
        for folder in self.hosts.values():
            assert self.trusted(folder) == ca
            assert not list(folder.state.glob("rotation/*"))
        self.assert_everyone_trusts_everyone()


@pytest.fixture
def rotation(request, tmp_path, monkeypatch):
    for client in ("api", "etcd"):
        monkeypatch.setattr(Access, client, lambda *_: None)
    return Rotation(tmp_path, getattr(request, "param", "ca"))


@pytest.mark.parametrize("rotation", FILES, indirect=True)
def test_hosts_trust_each_other_wherever_a_stage_dies(rotation):
    for stage in ("trust", "issue", "retire"):
        for dies_after in ("one", None):
            rotation.take(stage, dies_after=dies_after)
            rotation.assert_everyone_trusts_everyone()
        done = rotation.two.contents()
        rotation.take(stage)
        assert rotation.two.contents() == done
    assert rotation.trusted(rotation.one) != rotation.old
    rotation.assert_ended_on(rotation.trusted(rotation.one))


@pytest.mark.parametrize("stages", ["trust issue retire", "trust issue turn_back abort", "extend"])
def test_the_discovery_file_follows_and_keeps_its_token(rotation, stages):
    path = rotation.two.root / "cluster-info-discovery-kubeconfig.yaml"
    config = rotation.configs(rotation.two)[0]
    config["users"][0]["user"] = {"token": "abcdef.0123456789abcdef"}
    path.write_text(yaml.safe_dump(config))
    path.chmod(0o600)
    for stage in stages.split():
        rotation.take(stage)
        found = yaml.safe_load(path.read_text())
        rotation.assert_embeds_the_trusted(found, rotation.two)
        assert found["users"] == config["users"] and path.stat().st_mode & 0o777 == 0o600
    assert not (rotation.one.root / path.name).exists()


def test_the_controller_never_sees_the_new_key(rotation):
    rotation.take("trust")
    rotation.take("issue")
    key = (rotation.two.pki / f"{rotation.file}.key").read_text()
    seen = "".join(rotation.seen_by_controller)
    assert key.splitlines()[2] not in seen and base64.b64encode(key.encode()).decode()[100:140] not in seen


@pytest.mark.parametrize("dies_after", ["one", None])
@pytest.mark.parametrize("stages", [["trust"], ["trust", "issue"]], ids="+".join)
def test_an_abort_goes_back_from_any_point(rotation, stages, dies_after):
    for stage in stages:
        rotation.take(stage, dies_after=dies_after if stage == stages[-1] else None)
    for move in ("turn_back", "abort"):
        for cut in ("one", None):
            rotation.take(move, dies_after=cut)
            rotation.assert_everyone_trusts_everyone()
    rotation.assert_ended_on(rotation.old)


def test_a_leaf_of_the_old_ca_holds_up_its_retirement(rotation):
    name = next(name for name, (ca, *_) in PAIRS.items() if ca == rotation.file)
    leaf = rotation.two.pki / f"{name}.crt"
    before = leaf.read_bytes()
    rotation.take("trust")
    rotation.take("issue")
    leaf.write_bytes(before)
    with pytest.raises(Day2Error, match="issue is not complete on two"):
        rotation.take("retire")


def test_a_stage_cannot_be_rolled_back_host_by_host(rotation):
    rotation.take("trust")
    with pytest.raises(Day2Error, match="day2_ca_stage=abort"):
        rotation.one.turn(undo_run="trust")


def test_an_extension_keeps_the_leaves(rotation):
    leaves = rotation.leaves(rotation.two)
    rotation.take("extend", dies_after="one")
    rotation.assert_everyone_trusts_everyone()
    rotation.take("extend")
    rotation.assert_ended_on(rotation.trusted(rotation.one))
    rotation.two.openssl(f"x509 -noout -checkend {19 * 365 * 86400} -in {rotation.file}.crt")
    assert rotation.leaves(rotation.two) == leaves


@pytest.mark.parametrize("lie", ["another key", "another address", "another run"])
def test_a_receiver_must_prove_the_present_key(rotation, tmp_path, lie):
    honest = rotation.step("two", "observe", receive=True)
    rotation.hosts["stranger"] = Folder(tmp_path / "stranger")
    stranger = rotation.step("stranger", "observe", receive=True)
    offer = {
        "another key": stranger,
        "another address": {**honest, "public_key": stranger["public_key"]},
        "another run": rotation.step("two", "observe", receive=True, challenge="earlier"),
    }[lie]
    with pytest.raises(Day2Error, match="two does not prove that it holds the key"):
        rotation.step("one", "create", cert_file=None, key_file=None, validity=None, receivers={"two": offer})
