"""A failure on any host before the plan stops the roll, whatever its cause."""

import os
import sys

import pytest
from cluster.mitogen import MITOGEN
from unit.host.folder import Folder


@pytest.fixture
def hosts(plays, tmp_path):
    plays.write("inventory/hosts", "[kube_control_plane]\ncp[1:2]\n[kube_node]\nw1\n")
    return {name: Folder(tmp_path / name, days_left=10) for name in ("cp1", "cp2", "w1")}


def renew(plays, *arguments, role="renew", keywords=None, **more):
    return plays.run(plays.on_folders(role, **(keywords or {})), *arguments, **more)


def failing_on(host):
    """A play's keyword that fails each task on that host once its settings are read, before our plugins run."""
    return {"timeout": f"{{{{ undefined_name if inventory_hostname == '{host}' and __day2 is defined else 0 }}}}"}


def contents(hosts):
    return {name: folder.contents() for name, folder in hosts.items()}


@pytest.mark.parametrize("env", [{}, MITOGEN], ids=["linear", "mitogen_linear"])
def test_a_workers_refusal_stops_the_roll_until_it_is_left_out(plays, hosts, env):
    (hosts["w1"].pki / "front-proxy-client.crt").write_text("junk")
    before = contents(hosts)
    text = renew(plays, ok=False, env=env)
    assert "has failed on w1," in text and "--limit" in text and contents(hosts) == before

    renew(plays, "--limit", "!w1", env=env)
    assert [name for name in hosts if contents(hosts)[name] != before[name]] == ["cp1", "cp2"]


@pytest.mark.parametrize("broken", ["cp2", "w1"])
def test_so_does_a_task_that_fails_before_it_reaches_a_plugin(plays, hosts, broken):
    before = contents(hosts)
    assert f"has failed on {broken}," in renew(plays, keywords=failing_on(broken), ok=False)
    assert contents(hosts) == before


def test_so_does_an_error_of_ansibles_own_that_the_play_ignores(plays, hosts):
    before = contents(hosts)
    python = f"{{{{ undefined_name if inventory_hostname == 'cp2' else '{sys.executable}' }}}}"
    text = renew(plays, keywords={"ignore_errors": True}, ansible_python_interpreter=python)
    assert "has failed on cp2," in text
    assert contents(hosts) == before


def test_an_unreachable_worker_holds_up_no_other_host(plays, hosts):
    ssh = plays.write("ssh", "#!/bin/sh\nexit 255\n")
    os.chmod(ssh, 0o755)
    before, connection = contents(hosts), "{{ 'ssh' if inventory_hostname == 'w1' else 'local' }}"
    assert "UNREACHABLE" in renew(plays, ok=False, ansible_connection=connection, ansible_ssh_executable=ssh)
    assert [name for name in hosts if contents(hosts)[name] != before[name]] == ["cp1", "cp2"]


def test_a_worker_that_fails_holds_up_no_rollback(plays, hosts):
    before = contents(hosts)
    renew(plays, "--limit", "cp1")
    assert contents(hosts) != before
    renew(plays, role="rollback", keywords=failing_on("w1"), ok=False)
    assert contents(hosts) == before


def test_the_handler_does_not_install_what_a_refused_role_has_staged(plays, hosts):
    plays.write("inventory/host_vars/cp2.yml", "day2_scheduler_extra_args: {config: /no/such.yaml}")
    before, roles = contents(hosts), ["day2.kubeadm.renew", "day2.kubeadm.control_plane"]
    given = {"day2_defer_restart": True, "day2_controller_manager_extra_args": {"v": 3}}
    text = renew(plays, "--limit", "cp*", keywords={"roles": roles, "ignore_errors": True}, **given)
    assert "Not starting the handler's roll" in text and contents(hosts) == before
