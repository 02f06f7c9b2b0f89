"""The steps around a kubelet's roll, on a host that has no kubelet."""

import yaml
from unit.host.folder import Folder


def test_a_rollback_asks_the_nodes_even_with_no_turn_left(plays, tmp_path):
    folder = Folder(tmp_path / "host")
    (play,) = yaml.safe_load(plays.on_folder("rollback", folder))
    plays.write("inventory/hosts", "[kube_control_plane]\ncp1\n[kube_node]\nw1\n")
    play["hosts"] = "w1"
    assert "No report, since no kubelet" in plays.run(yaml.safe_dump([play]), "-v", day2_persist_config=True)
    assert "No report" not in plays.run(yaml.safe_dump([play]), "-v")
