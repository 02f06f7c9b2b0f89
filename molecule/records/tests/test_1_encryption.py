"""Real kubeadm writes the API server's manifest from kubeadm-config, and that API server must read every Secret."""

import yaml
from cluster.encryption import assert_an_upgraded_api_server_reads_every_secret, make_secrets
from cluster.flags import recorded, upload

FLAG = "--encryption-provider-config"


def test_a_run_that_is_killed_in_its_second_turn_is_recorded_by_the_next(cluster):
    make_secrets(cluster, 20)
    run = cluster.play("encryption", day2_encryption="enabled").until("turn 2 of 3")
    run.kill()
    cluster.wait_until_healthy()
    cluster.play("encryption", day2_encryption="enabled").succeeds()
    assert_an_upgraded_api_server_reads_every_secret(cluster, cluster.control_plane[-1])


def test_one_reconcile_repairs_a_record_that_lacks_the_flag(cluster):
    config = yaml.safe_load(recorded(cluster))
    upload(cluster.first, {**config, "apiServer": {}})
    cluster.each(lambda host: host.sh("rm -rf /var/lib/day2/{flags,recorded.json}"), cluster.control_plane)
    cluster.play("check", day2_fail_on=["drift"]).fails(f"{FLAG} is not recorded in kubeadm-config")
    cluster.play("reconcile", "--check", "--diff").succeeds().says(f"name: {FLAG[2:]}")
    cluster.play("reconcile", day2_persist_config=False).succeeds()
    assert FLAG[2:] not in recorded(cluster)

    with cluster.unchanged():
        cluster.play("reconcile").succeeds()
    assert yaml.safe_load(recorded(cluster)) == config
    cluster.assert_nothing_to_do("reconcile")
