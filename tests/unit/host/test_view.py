"""A view after some writes reads what the disk has once they are made."""

import os

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import FormatError
from ansible_collections.day2.kubeadm.plugins.module_utils.node.files import Link, Write
from ansible_collections.day2.kubeadm.plugins.module_utils.node.host import Host


@pytest.fixture
def host(tmp_path):
    (tmp_path / "ssl").mkdir()
    for name in ("one", "two"):
        (tmp_path / "ssl" / name).write_text(name)
    (tmp_path / "pki").symlink_to("ssl")
    (tmp_path / "ssl/current").symlink_to("one")
    return Host(str(tmp_path), state_dir=str(tmp_path / "state"))


@pytest.mark.parametrize("folder", ["ssl", "pki", "pki/../ssl"])
def test_a_write_is_seen_through_every_link(host, folder):
    def seen(view):
        return [view.read(f"{host.dir}/{folder}/{name}") for name in ("one", "current", "absent")]

    ssl = os.path.realpath(f"{host.dir}/ssl")
    assert seen(host) == [b"one", b"one", None]
    assert seen(host.after([Write(f"{ssl}/one", b"new")])) == [b"new", b"new", None]
    assert seen(host.after([Write(f"{ssl}/one", None)])) == [None, None, None]
    repointed = [Write(f"{ssl}/current", Link(f"{host.dir}/pki/two")), Write(f"{ssl}/two", b"new")]
    assert seen(host.after(repointed)) == [b"one", b"new", None]


@pytest.mark.parametrize("path", ["", "/"])
def test_what_is_no_file_is_refused_in_every_view(host, path):
    for view in (host, host.after([Write(f"{host.dir}/ssl/one", b"new")])):
        with pytest.raises(FormatError, match="not a regular file"):
            view.read(path)
