"""The manual's examples. Commands and variables run in check mode, since other scenarios do the real thing."""

import pytest
from cluster import examples

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("playbook", "arguments"), examples.commands(), ids=str)
def test_commands(cluster, playbook, arguments, tmp_path):
    (tmp_path / "joined.yml").write_text(f"kube_node: {{hosts: {{{cluster.spares[0].name}: }}}}")
    agreeing = {"kube_encrypt_secret_data": True} if playbook == "encryption" else {}
    cluster.play(playbook, *arguments, "--check", "-i", str(tmp_path / "joined.yml"), **agreeing).succeeds()


@pytest.mark.parametrize("name", examples.variables())
def test_variables(cluster, name):
    cluster.play("reconcile", "--check", **examples.variables()[name]).succeeds()


@pytest.mark.parametrize("name", examples.plays())
def test_plays(cluster, name):
    cluster.play(examples.plays()[name]).succeeds()
    cluster.assert_healthy()
