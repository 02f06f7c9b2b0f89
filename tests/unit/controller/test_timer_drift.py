"""The role check, on a folder with a timer as release 1.1.0 has installed it."""

import hashlib
import json

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.features.timer import drift, units
from ansible_collections.day2.kubeadm.plugins.module_utils.features.timer.options import Options
from ansible_collections.day2.kubeadm.plugins.module_utils.node import timer_files
from ansible_collections.day2.kubeadm.plugins.module_utils.records import record
from ansible_collections.day2.kubeadm.plugins.plugin_utils.phases import timer
from unit.host.folder import Folder

OLD, NEW = "age1" + "q" * 58, "age1" + "z" * 58
INSTALLED_WITH = {
    "day2_drain_grace": "2s",
    "day2_timer_backup_dir": "/var/backups/day2",
    "day2_backup_recipients": [OLD],
}
RELEASED = {
    "format": 1,
    "allow_downtime": "auto",
    "allow_unsafe_flags": [],
    "api_servers": [],
    "backup": {"folder": "/var/backups/day2", "keep": 7, "recipients": [OLD]},
    "cas": None,
    "drain_grace": "2s",
    "etcd_cert_dir": "/etc/ssl/etcd/ssl",
    "fence": True,
    "first_etcd": "",
    "host_name": "cp1",
    "kubelet_serving": False,
    "names": None,
    "renew_before": "30d",
    "restart_consumers": [{"files": [], "name": "kube-vip"}],
    "restart_policy": "restart",
    "rotate_keys": False,
    "sans": {"apiserver": [], "etcd": []},
    "textfile": "",
    "timeout": "300s",
    "turn_pause": "0s",
    "validity": None,
}


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path)
    (folder.state / "timer").mkdir(parents=True)
    (folder.state / "timer/options.json").write_text(json.dumps(RELEASED))
    (folder.state / "timer/day2.pyz").write_bytes(b"PK of an earlier release")
    return folder


def check(plays, folder, ok=True, **variables):
    """The findings. The units lie outside the folder, so those about the schedule are always among them."""
    plays.run(plays.on_folder("check", folder), ok=ok, day2_report_dir="report", day2_backup_max_age=0, **variables)
    found = json.loads((plays.folder / "report/report.json").read_text())["hosts"]["cp1"]["findings"]
    assert all(each["kind"] == "drift" for each in found)
    return " ".join(each["message"] for each in found)


def test_old_code_and_other_recipients_are_named(plays, folder):
    wanted = {**INSTALLED_WITH, "day2_backup_recipients": [NEW], "day2_renew_before": "60d"}
    said = check(plays, folder, ok=False, day2_fail_on=["drift"], **wanted)
    assert "the code of another release of this collection. Run day2.kubeadm.timer." in said
    assert "other values of day2_renew_before, day2_backup_recipients, day2_timer_calendar" in said


def test_the_same_code_and_variables_are_not(plays, folder):
    (folder.state / "timer/day2.pyz").write_bytes(timer._program())
    said = check(plays, folder, **INSTALLED_WITH)
    assert "another release" not in said and "values of day2_timer_calendar, day2_timer_random_delay, and" in said


def test_recipients_are_compared_even_if_the_folder_was_given_only_once(plays, folder):
    assert "of day2_timer_backup_dir, day2_backup_recipients, day2_timer_c" in check(
        plays, folder, day2_backup_recipients=[NEW], day2_drain_grace="2s"
    )


def test_a_wrong_variable_or_a_damaged_file_is_a_finding_and_the_report_still_comes(plays, folder):
    assert "cannot be compared with the inventory: day2_timer_backup_dir is" in check(
        plays, folder, day2_timer_backup_dir="relative"
    )
    (folder.state / "timer/options.json").write_text("{")
    assert "options.json is damaged" in check(plays, folder)


@pytest.mark.parametrize(
    ("running", "given", "says"),
    [
        (True, {}, None),
        (False, {}, "not enabled and active"),
        (True, {"state": "absent"}, "day2_timer_state is absent"),
        (True, {"calendar": "weekly"}, "other values of day2_timer_calendar, and"),
        (True, {"take_over": True}, "other values of day2_timer_take_over, and"),
        (True, {"settings": {**RELEASED, "sans": {"apiserver": ["api.example.org"]}}}, "of day2_apiserver_sans, and"),
        (True, {"settings": {**RELEASED, "backup": {}}}, "of day2_timer_backup_dir, day2_backup_recipients"),
    ],
)
def test_the_units_and_single_settings(folder, tmp_path, monkeypatch, running, given, says):
    monkeypatch.setattr(timer_files, "FOLDER", str(tmp_path))
    monkeypatch.setattr(units, "is_in_state", lambda *_: running)
    (tmp_path / "day2-renew.timer").write_text("[Timer]\nOnCalendar=daily\nRandomizedDelaySec=1h\n")
    digest = hashlib.sha256((folder.state / "timer/day2.pyz").read_bytes()).hexdigest()
    same = {"calendar": "daily", "random_delay": "1h", "settings": RELEASED, "program_digest": digest}
    found = drift.findings(record(Options, folder.options(host_name="cp1", **{**same, **given})))
    assert [says in each["message"] for each in found] == ([True] if says else [])
