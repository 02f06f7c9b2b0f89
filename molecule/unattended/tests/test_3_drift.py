"""check compares an installed timer with the inventory."""

import subprocess


def recipient():
    key = subprocess.run(["age-keygen"], capture_output=True, text=True, check=True).stdout
    return subprocess.run(["age-keygen", "-y"], input=key, capture_output=True, text=True, check=True).stdout.strip()


def test_other_recipients_and_other_code_are_named_until_the_timer_is_installed_again(cluster):
    first = {"day2_timer_calendar": "2099-01-01", "day2_timer_backup_dir": "/var/backups/day2"}
    first["day2_backup_recipients"] = [recipient()]
    second = {**first, "day2_backup_recipients": [recipient()]}
    cluster.play("timer", **first).succeeds()
    assert "The timer" not in cluster.play("check", **first).wait().text
    cluster.workers[0].sh("echo >> /var/lib/day2/timer/day2.pyz")
    with cluster.unchanged(state=True):
        run = cluster.play("check", day2_fail_on=["drift"], **second)
        run.fails("other values of day2_backup_recipients, and", "code of another release", "Run day2.kubeadm.timer")
    cluster.play("timer", **second).succeeds()
    assert second["day2_backup_recipients"][0] in cluster.first.read("/var/lib/day2/timer/options.json")
    assert all(host.works("systemctl is-active day2-renew.timer") for host in cluster.hosts)
    assert "The timer" not in cluster.play("check", **second).wait().text
    cluster.play("timer", day2_timer_state="absent").succeeds()
