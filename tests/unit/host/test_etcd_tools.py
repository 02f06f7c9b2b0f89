"""Where nothing can mount etcd's image, as under CRI-O, the program that a drill has used outlasts the container."""

import shutil
import subprocess
from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.node import etcd_tools, etcdutl


@pytest.fixture
def member(tmp_path, monkeypatch):
    monkeypatch.setattr(etcd_tools, "COPIES", str(tmp_path / "copies"))
    monkeypatch.setattr(etcd_tools, "_root_of", lambda pid: str(tmp_path / "container"))
    monkeypatch.setattr(etcdutl, "PATH", str(tmp_path / "bin"))
    found = SimpleNamespace(name="etcd", flags={}, process=lambda: None)

    def start(release):
        program = tmp_path / "container/usr/local/bin/etcdutl"
        program.parent.mkdir(parents=True, exist_ok=True)
        program.write_text(f"#!/bin/sh\necho --bump-revision\necho {release} > {tmp_path}/used\n")
        program.chmod(0o755)
        found.process = lambda: SimpleNamespace(pid=1, is_native=False)

    def stop():
        shutil.rmtree(tmp_path / "container")
        found.process = lambda: None

    def restore():
        (tmp_path / "used").unlink(missing_ok=True)
        with etcdutl.found_for(found) as program:
            subprocess.run([program], check=True, capture_output=True)
        return (tmp_path / "used").read_text().strip()

    vars(found).update(start=start, stop=stop, restore=restore)
    return found


@pytest.mark.parametrize("by", ["drill", "backup"])
def test_the_latest_program_is_there_when_etcd_is_down(member, by):
    for release in ("3.5", "3.6"):
        member.start(release)
        if by == "drill":
            assert member.restore() == release
        else:
            etcd_tools.keep_copy(member)
    member.stop()
    assert member.restore() == "3.6"


def test_without_any_the_refusal_says_where_to_put_one(member):
    with pytest.raises(Day2Error, match="Put one in /usr/local/bin"):
        member.restore()
