"""What the system says of its next boot, where the lab's Debian containers cannot show it."""

from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.features.maintenance import system
from ansible_collections.day2.kubeadm.plugins.module_utils.node import files, processes, systemd

ABSENT = -1, "No such file or directory"


def machine(patch, disk=(), programs=(), units=()):
    patch.setattr(files, "read", dict(disk).get)
    patch.setattr(processes, "output", lambda argv, *_: dict(programs).get(" ".join(argv[:2]), ABSENT))
    patch.setattr(systemd, "show", lambda unit: dict(units).get(unit, {}))


@pytest.mark.parametrize(
    ("disk", "programs", "reason", "warns"),
    [
        ({}, {}, "", False),
        ({"/run/reboot-required": b""}, {}, "/run/reboot-required exists", False),
        ({}, {"dnf needs-restarting": (0, "Reboot should not be necessary.")}, "", False),
        (
            {},
            {"dnf needs-restarting": (1, "kernel\nReboot is required to")},
            "`dnf needs-restarting -r` says so",
            False,
        ),
        ({}, {"needs-restarting -r": (1, "Reboot is required")}, "`needs-restarting -r` says so", False),
        ({}, {"dnf needs-restarting": (1, "No such command: needs-restarting.")}, "", True),
    ],
)
def test_whether_a_reboot_is_needed(monkeypatch, disk, programs, reason, warns):
    machine(monkeypatch, disk, programs)
    warnings = []
    assert (system.reboot_reason(warnings), bool(warnings)) == (reason, warns)


MASKED = {"swap.target": {"UnitFileState": "masked"}}


@pytest.mark.parametrize(
    ("fstab", "fail_swap_on", "units", "words"),
    [
        ("UUID=here none swap sw 0 0", "", {}, "turns on the swap UUID=here"),
        ("UUID=here\tnone\tswap\r\n", "True", {}, "turns on the swap UUID=here"),
        ("  # UUID=here none swap sw 0 0", "", {}, ""),
        ("UUID=here none swap noauto 0 0", "", {}, ""),
        ("UUID=here none swap sw 0 0", "False", {}, ""),
        ("UUID=here none swap sw 0 0", "", MASKED, ""),
        ("UUID=here none swap sw 0 0", "", {"here.swap": {"UnitFileState": "masked"}}, ""),
        ("/no-such-swap.img none swap sw 0 0", "", {}, ""),
        ("UUID=gone /my\\040data ext4 defaults 0 2", "", {}, "mounts /my data from UUID=gone"),
        ("/dev/no-such-disk /data ext4", "", {}, "mounts /data"),
        ("UUID=gone /data ext4 ro,nofail 0 2", "", {}, ""),
        ("UUID=here /data ext4 defaults 0 2\nfiler:/a /b nfs defaults\ntmpfs /tmp tmpfs", "", {}, ""),
    ],
)
def test_what_fstab_does_to_a_boot(monkeypatch, fstab, fail_swap_on, units, words):
    programs = {"findfs UUID=here": (0, "/dev/sda2"), "findfs UUID=gone": (1, "unable to resolve")}
    programs["systemd-escape --path"] = 0, "here.swap\n"
    machine(monkeypatch, {"/etc/fstab": fstab.encode()}, programs, units)
    problems = list(system.boot_problems([], SimpleNamespace(setting=lambda *_: fail_swap_on)))
    assert len(problems) == bool(words) and words in "".join(problems)
