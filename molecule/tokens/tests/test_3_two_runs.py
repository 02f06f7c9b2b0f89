"""Two operators start a rotation at nearly the same time."""

import time

from cluster.hosts import PKI


def test_the_hosts_end_with_one_new_key(cluster):
    wanted = {"day2_sa_key_stage": "trust", "day2_turn_pause": "5s"}
    cluster.forget_back_off()
    earlier = cluster.play("rotate_sa_key", **wanted)
    time.sleep(2)
    later = cluster.play("rotate_sa_key", **wanted)
    refused, finished = sorted((earlier, later), key=lambda run: run.wait().status == 0)
    finished.succeeds()
    refused.fails("has taken the rotation of keys over")
    (accepted,) = {host.read(f"{PKI}/sa.pub") for host in cluster.control_plane}
    assert accepted.count("BEGIN PUBLIC KEY") == 2
    cluster.assert_nothing_to_do("rotate_sa_key", **wanted)
