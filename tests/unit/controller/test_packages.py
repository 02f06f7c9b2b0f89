import pytest
from ansible_collections.day2.kubeadm.plugins.plugin_utils.packages import install_command


@pytest.mark.parametrize(
    ("manager", "minor", "default", "packages"),
    [
        ("dnf", 9, True, "python3-cryptography python3-pyyaml"),
        ("dnf", 9, False, "python39-cryptography python39-pyyaml"),
        ("dnf", 12, False, "python3.12-cryptography python3.12-pyyaml"),
        ("zypper", 11, False, "python311-cryptography python311-PyYAML"),
        ("apt-get", 11, True, "python3-cryptography python3-yaml"),
        ("apt-get", 13, False, None),
    ],
)
def test_the_packages_are_those_of_the_python_in_use(manager, minor, default, packages):
    command = install_command({"package_manager": manager, "version": [3, minor], "default": default, "packaged": True})
    assert command.endswith(packages) if packages else command is None
