"""When a rotation ends, the key of the CA that it drops is on no host any more."""

import pytest
from unit.host.test_rotation import rotation  # noqa: F401


def places_of(key, folder):
    line = key.splitlines()[2]
    return [path for path in folder.root.parent.rglob("*") if path.is_file() and line in path.read_bytes()]


@pytest.mark.parametrize(("stages", "dropped"), [("retire", "old"), ("turn_back abort", "new")])
def test_no_backup_keeps_it(rotation, stages, dropped):  # noqa: F811
    path = rotation.one.pki / "ca.key"
    keys = {"old": path.read_bytes()}
    rotation.take("trust")
    rotation.take("issue")
    keys["new"] = path.read_bytes()
    assert all(places_of(keys[dropped], folder) for folder in rotation.hosts.values())

    for stage in stages.split():
        rotation.take(stage)

    assert [places_of(keys[dropped], folder) for folder in rotation.hosts.values()] == [[], []]
    rotation.assert_everyone_trusts_everyone()
    assert not rotation.one.turn()["changed"]
