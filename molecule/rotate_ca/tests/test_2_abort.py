"""Rotations that are cut short, and given up."""

import pytest
from cluster.cas import CONFS, NAMES, Ca, assert_csrs_are_signed


def assert_renewals_come_from_the_signer(cluster, ca):
    """The CA that signs is the first in its file."""
    by_run, by_timer = cluster.control_plane[1:]
    signer = by_run.x509(ca.path, "-subject_hash")
    cluster.age(10, CONFS[0], hosts=[by_run, by_timer])
    cluster.play("timer", "--limit", by_timer.name, day2_timer_calendar="2099-01-01").succeeds()
    by_timer.sh("systemctl start day2-renew.service")
    cluster.play("renew", "--limit", by_run.name).succeeds()
    for host in (by_run, by_timer):
        assert host.lasts(CONFS[0], 360) and host.x509(CONFS[0], "-issuer_hash") == signer
        trusted = host.sh(f"awk '/certificate-authority-data/ {{print $2}}' {CONFS[0]} | base64 -d")
        assert trusted.count("BEGIN") == 2


@pytest.mark.parametrize("name", NAMES)
def test_killed_stages_are_finished_and_an_abort_goes_back(cluster, name):
    ca = Ca(cluster, name)
    for stage, following in (("trust", "issue"), ("issue", "retire")):
        ca.kill(stage)
        ca.stage(following).fails(f"Run the stage {stage} first")
        ca.take(stage)
        assert (ca.holder.read(ca.path).startswith(ca.old)) == (stage == "trust")
        if name == "kubernetes":
            assert_renewals_come_from_the_signer(cluster, ca)
    ca.take("abort")
    ca.assert_only(ca.old)
    assert_csrs_are_signed(cluster)
    cluster.assert_nothing_to_do("rotate_ca", day2_ca=name, day2_ca_stage="abort")
