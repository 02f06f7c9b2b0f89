"""Real playbooks under Mitogen. The scenario `renew` adds ssh, sudo and a cluster."""

import sys
from pathlib import Path

import pytest
import yaml
from cluster import vault
from cluster.mitogen import MITOGEN
from unit.host.folder import Folder

MARK = "marked7q4z"
GUARD = Path(__file__).parents[1] / "guard/sitecustomize.py"


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "host", days_left=10)


def test_a_renewal_works_and_leaves_the_shared_interpreter_as_it_was(plays, folder):
    plays.write(
        "library/look.py",
        "import signal, sys\nfrom ansible.module_utils.basic import AnsibleModule\n"
        "ours = [name for name in sys.modules if 'day2' in name]\n"
        "AnsibleModule({}).exit_json(seen=[ours, sys.path, str(signal.getsignal(signal.SIGHUP))])\n",
    )
    around = """\
  pre_tasks: [{look: {}, register: first}]
  post_tasks: [{look: {}, register: last}, {assert: {that: first.seen == last.seen}}]
"""
    plays.run(plays.on_folder("renew", folder) + around, env=MITOGEN)
    assert "will not expire" in folder.openssl(f"x509 -in apiserver.crt -noout -checkend {360 * 86400}")


def test_no_secret_is_printed_and_its_debug_log_is_refused(plays, folder):
    plays.variables(f"day2_apiserver_sans:\n  - {vault.inline(f'{MARK}.example.org')}")
    play, before = plays.on_folder("renew", folder), folder.contents()
    text = plays.run(play, "-vvv", ok=False, env={**MITOGEN, "MITOGEN_LOG_LEVEL": "debug"})
    assert "Unset MITOGEN_LOG_LEVEL" in text and MARK not in text and folder.contents() == before

    assert MARK not in plays.run(play, "-vvvv", "--diff", env=MITOGEN)
    assert MARK in folder.openssl("x509 -text -in apiserver.crt")


@pytest.mark.parametrize(
    ("strategy", "env"),
    [("free", {}), ("host_pinned", {}), ("mitogen_free", MITOGEN)],
    ids=["free", "pinned", "mitogen"],
)
def test_a_cas_rotation_needs_hosts_in_step(plays, folder, strategy, env):
    env = {**env, "ANSIBLE_STRATEGY": strategy}
    plays.write("inventory/hosts", "[kube_control_plane]\ncp[1:3]\n")
    play, before = plays.on_folder("rotate_ca", folder), folder.contents()
    text = plays.run(play, ok=False, env=env, day2_ca="etcd", day2_ca_stage="trust")
    assert f"Under the strategy {strategy}, hosts would not keep in step for rotate_ca" in text
    assert folder.contents() == before


def test_its_linear_strategy_keeps_them_in_step(plays):
    found = plays.settings(env=MITOGEN, __day2_operation="rotate_ca", day2_ca="etcd", day2_ca_stage="trust")
    assert found["Rotation"]["stage"] == "trust"


def test_the_first_call_to_a_host_ends_before_others_to_it_begin(plays, folder):
    plays.write("inventory/hosts", "[kube_control_plane]\ncp[1:3]\n")
    calls = plays.write("calls", "")
    # Each module call notes when it opens the certificate, and again a while later.
    plays.write(
        "site/sitecustomize.py",
        f"{GUARD.read_text()}import time\nseen = []\n"
        "def note(text):\n"
        f"    with open({calls!r}, 'a') as file: print(text, file=file)\n"
        "def hook(event, args):\n"
        "    if event == 'open' and str(args[0]).endswith('/apiserver.crt') and not seen:\n"
        "        seen.append(1), note('begin'), time.sleep(2), note('end')\n"
        "sys.addaudithook(hook)\n",
    )
    task = {"day2.kubeadm.cert_check": {"kubernetes_dir": str(folder.root), "state_dir": str(folder.state)}}
    play = [{"hosts": "all", "gather_facts": False, "tasks": [{**task, "delegate_to": "cp1"}]}]
    python = f"/usr/bin/env PYTHONPATH={plays.folder}/site {sys.executable}"
    plays.run(yaml.safe_dump(play), env=MITOGEN, ansible_python_interpreter=python)
    noted = Path(calls).read_text().split()
    assert noted[:2] == ["begin", "end"] and len(noted) == 6
