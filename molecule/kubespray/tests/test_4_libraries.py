"""Hosts without cryptography and PyYAML."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

IMPORTS = "python3 -c 'import cryptography, yaml'"


@pytest.fixture
def bare(cluster):
    host = cluster.etcd[2]
    host.sh("dpkg --remove --force-depends python3-cryptography python3-yaml python3-cffi-backend")
    assert not host.works(IMPORTS)
    yield host
    host.sh("rm -rf /var/lib/day2/lib; dpkg --install /opt/packages/python3-*.deb")


@pytest.fixture(scope="module")
def wheelhouse(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    version, machine = (
        cluster.etcd[2].sh("python3 -c 'import platform as p; print(p.python_version(), p.machine())'").split()
    )
    target = ["--only-binary=:all:", "--python-version", version, "--platform", f"manylinux2014_{machine}"]
    subprocess.run(
        [sys.executable, "-m", "pip", "download", "--quiet", "--dest", folder, *target, "cryptography", "PyYAML"],
        check=True,
    )
    return str(folder)


def test_check_borrows_the_libraries_or_says_unknown(cluster, bare, wheelhouse):
    with cluster.unchanged(state=True):
        assert "lacks cryptography and PyYAML" in cluster.report(day2_install_requirements=False)[bare.name]["unknown"]
        assert len(cluster.report(day2_wheelhouse=wheelhouse)[bare.name]["certificates"]) == 3
        assert len(cluster.report()[bare.name]["certificates"]) == 3
    assert not bare.works(IMPORTS)
    assert not bare.sh("find /tmp /var/tmp -maxdepth 1 -name 'day2-*'")


def test_wheels_go_into_a_private_folder(cluster, bare, wheelhouse):
    cluster.play("etcd", "--limit", bare.name, day2_wheelhouse=wheelhouse, day2_force_restart=True).succeeds().says(
        "restarted etcd"
    )
    assert not bare.works(IMPORTS)
    cluster.assert_nothing_to_do("etcd", "--limit", bare.name)


def test_packages_are_installed_unless_that_is_forbidden(cluster, bare):
    cluster.play("etcd", "--limit", bare.name, day2_install_requirements=False).fails(
        "lacks cryptography and PyYAML", "day2_wheelhouse"
    )
    assert not bare.works(IMPORTS)
    cluster.play("etcd", "--limit", bare.name).succeeds()
    bare.sh(IMPORTS)
