"""A rehearsal leaves the disk above the kubelet's eviction thresholds."""

import os
import shutil
from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.config.kubelet import settings_of
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.restore import rehearsal
from ansible_collections.day2.kubeadm.plugins.module_utils.features.restore.options import RestorePlan
from ansible_collections.day2.kubeadm.plugins.module_utils.node import room

GIB = 1 << 30


@pytest.fixture
def rehearse(tmp_path, monkeypatch):
    """A snapshot of 1 GiB, on a disk of 100."""

    def rehearse(free, config=(), flags=(), is_urgent=False, has_kubelet=True, elsewhere=(), subvolumes=()):
        for name in ("kubelet", "images", "upload", "data"):
            (tmp_path / name).mkdir(exist_ok=True)

        def usage(folder):
            total = 200 if os.path.basename(folder) in elsewhere else 100
            return SimpleNamespace(free=int(free * GIB), total=total * GIB)

        def stat(folder):
            return SimpleNamespace(st_dev=os.path.basename(folder) in (*elsewhere, *subvolumes))

        monkeypatch.setattr(shutil, "disk_usage", usage)
        monkeypatch.setattr(room, "os", SimpleNamespace(path=os.path, stat=stat))
        kubelet = SimpleNamespace(root_dir=f"{tmp_path}/kubelet", flags=dict(flags), settings=settings_of(dict(config)))
        runtime = f"version = 2\nroot = '{tmp_path}/images'\n".encode()
        monkeypatch.setattr(room, "_IMAGE_STORES", room._IMAGE_STORES[:1])
        host = SimpleNamespace(
            name="cp1",
            kubelet=kubelet if has_kubelet else None,
            read=lambda path: runtime,
            components={"etcd": SimpleNamespace(flags={}, path=lambda flag: f"{tmp_path}/data")},
        )
        restore_plan = RestorePlan("run", "digest", {"etcd": {"size": GIB}})
        given = {"members": ["etcd"], "folder": f"{tmp_path}/upload", "is_urgent": is_urgent}
        return rehearsal.make_room(SimpleNamespace(host=host, restore_plan=restore_plan, **given), with_upload=True)

    return rehearse


def hard(threshold):
    return {"config": {"evictionHard": {"nodefs.available": threshold}}}


# The GiB that must be free, beside 200 MiB.
NEEDS = {
    "the defaults": ({}, 18),
    "the images are on another disk": ({"elsewhere": ["images"]}, 13),
    "etcd has a disk of its own": ({"elsewhere": ["images", "kubelet"]}, 3),
    "the upload goes to another disk": ({"elsewhere": ["upload"]}, 17),
    "a subvolume of the same disk": ({"subvolumes": ["data"]}, 18),
    "no kubelet": ({"has_kubelet": False}, 3),
    "a size": (hard("20Gi"), 23),
    "a number": (hard(5 * GIB), 8),
    "a signal that is turned off": (hard("100%"), 3),
    "a soft threshold": ({"config": {"evictionSoft": {"nodefs.available": "30.5%"}}}, 33.5),
    "a flag": ({**hard("50%"), "flags": {"eviction-hard": ["memory.available<1Gi,nodefs.available<7%"]}}, 10),
}


@pytest.mark.parametrize("name", NEEDS)
def test_the_room_that_a_rehearsal_needs(rehearse, name):
    given, needed = NEEDS[name]
    assert rehearse(needed + 0.3, **given) == []
    with pytest.raises(Day2Error, match=r"MiB free.*Make room"):
        rehearse(needed + 0.1, **given)


def test_with_etcd_down_a_threshold_only_warns(rehearse):
    assert "evicts pods below 15360 MiB (imagefs.available<15%)" in rehearse(5, is_urgent=True)[0]
    with pytest.raises(Day2Error, match="Make room"):
        rehearse(3, is_urgent=True)
