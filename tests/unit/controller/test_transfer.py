"""ssh itself says what it would do with the command line that Ansible builds."""

import subprocess

import pytest
from ansible.playbook.play_context import PlayContext
from ansible.plugins.loader import connection_loader
from ansible_collections.day2.kubeadm.plugins.plugin_utils.transfer import uncompressed


def in_effect(connection):
    argv = connection._build_command("ssh", "ssh", "-F", "/dev/null", "-G", "localhost")
    said = dict(line.split(" ", 1) for line in subprocess.check_output(argv, text=True).splitlines())
    return said["compression"], said.get("controlpath")


def ssh(tmp_path, **variables):
    connection = connection_loader.get("ssh", PlayContext())
    connection.set_options(var_options={"ansible_control_path_dir": str(tmp_path), **variables})
    return connection


def test_by_default_a_transfer_gets_a_plain_connection_of_its_own(tmp_path):
    connection = ssh(tmp_path)
    before = in_effect(connection)
    with pytest.raises(OSError, match="full"), uncompressed(connection):
        assert in_effect(connection) == ("no", None)
        raise OSError("full")
    assert in_effect(connection) == before and before[0] == "yes" and before[1].startswith(str(tmp_path))


@pytest.mark.parametrize(
    "variables",
    [
        {"ansible_ssh_args": "-C -o ControlPersist=1h -o 'ControlPath=/signed-in'"},
        {"ansible_ssh_common_args": "-o ControlPath=/signed-in"},
        {"ansible_control_path": "/signed-in"},
        {"ansible_ssh_args": "-o ControlMaster=auto -o ControlPersist=30m"},
    ],
)
def test_a_socket_that_is_named_or_does_not_compress_stays_in_use(tmp_path, variables):
    connection = ssh(tmp_path, **variables)
    shared = in_effect(connection)[1]
    with uncompressed(connection):
        assert shared and in_effect(connection)[1] == shared
