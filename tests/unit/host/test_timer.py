"""Installing the timer, on a host whose systemd is a script."""

import subprocess

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.config.timespan import is_timespan
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.timer import install, units
from ansible_collections.day2.kubeadm.plugins.module_utils.node import processes
from unit.host.folder import Folder

RHEL_8 = '[ "$1" = calendar ] || { echo "Unknown operation $1."; exit 1; }; [ "$3" = daily ]'


@pytest.fixture
def timer(tmp_path, monkeypatch):
    folder, programs = Folder(tmp_path), tmp_path / "bin"
    programs.mkdir()
    monkeypatch.setattr(processes, "PATH", str(programs))
    monkeypatch.setattr(units, "FOLDER", str(tmp_path))

    def run(analyze=RHEL_8, systemctl='[ "$3" != k8s-certs-renew.timer ]', calendar="daily", delay="1h"):
        for name, script in (("systemd-analyze", analyze), ("systemctl", systemctl)):
            if script:
                (programs / name).write_text(f"#!/bin/sh\n{script}\n")
                (programs / name).chmod(0o755)
        folder.call(install, calendar=calendar, random_delay=delay, program="UEs=")
        return (tmp_path / "day2-renew.timer").read_text()

    return run


@pytest.mark.parametrize("analyze", [RHEL_8, "exit 1", None], ids=["no timespan", "no calendar", "no program"])
def test_it_is_installed_whatever_systemd_analyze_can_do(timer, analyze):
    assert "OnCalendar=daily\nRandomizedDelaySec=1h 30min\n" in timer(analyze, delay="1h 30min")


@pytest.mark.parametrize(
    ("given", "name"),
    [({"delay": "an hour"}, "random_delay"), ({"delay": "1h\nX=1"}, "random_delay"), ({"calendar": "now"}, "calendar")],
)
def test_a_wrong_schedule_is_still_refused(timer, tmp_path, given, name):
    with pytest.raises(Day2Error, match=f"systemd does not understand day2_timer_{name}"):
        timer(**given)
    assert not list(tmp_path.glob("day2-renew.*"))


def test_a_calendar_that_only_systemd_can_judge_is_named(timer):
    with pytest.raises(Day2Error, match=r"does not run: .*bad unit file setting.*day2_timer_calendar"):
        timer(None, '[ "$1" != restart ] || { echo has a bad unit file setting.; exit 1; }', calendar="now")


@pytest.mark.parametrize(
    "text",
    [
        *("0", "90", "1h", "2 h", "2hours", "48hr", "1y 12month", "55s500ms", "300ms20s 5day", "1.5h", ".5s", "1 2"),
        *("1h 30", "3M", "1 minute", "5us", "infinity", " 1w ", "", " ", "h", "-1", "1.", "1.2.3", "1x", "1H", "1h,2m"),
        *("1mins", "1ns", "daily", "9" * 30, "infinity 1"),
    ],
)
def test_time_spans_are_read_as_systemd_reads_them(text):
    judged = subprocess.run(["systemd-analyze", "timespan", "--", text], capture_output=True, check=False)
    assert is_timespan(text) == (judged.returncode == 0)
