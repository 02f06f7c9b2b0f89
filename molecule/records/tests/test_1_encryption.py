"""Real kubeadm writes the API server's manifest from kubeadm-config, and that API server must read every Secret."""

import yaml
from cluster.encryption import assert_an_upgraded_api_server_reads_every_secret, make_secrets
from cluster.flags import recorded, upload
from cluster.reports import GATE, about, check, follow

FLAG = "--encryption-provider-config"


def test_a_run_that_is_killed_in_its_second_turn_is_recorded_by_the_next(cluster, tmp_path):
    make_secrets(cluster, 20)
    cluster.play("check", day2_encryption="enabled", **GATE).fails("Encryption at rest is off for secrets")
    run = cluster.play("encryption", day2_encryption="enabled").until("turn 2 of 3")
    run.kill()
    cluster.wait_until_healthy()
    run = check(cluster, tmp_path, day2_encryption="enabled", **GATE).fails()
    assert about(run, "day2.kubeadm.encryption is under way, or was cut short")[0] == "drift"
    assert len(run.findings) == 1 and run.commands == ["encryption -e day2_encryption=enabled"]
    assert "reconcile" not in run.text
    follow(cluster, run)
    cluster.play("check", day2_encryption="enabled", **GATE).succeeds().says("All clear")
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
    cluster.play("check", **GATE).succeeds()
    cluster.assert_nothing_to_do("reconcile")
