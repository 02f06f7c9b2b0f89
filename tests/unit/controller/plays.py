"""Real playbooks on hosts that are all this machine. DAY2_ANSIBLE names another ansible-core's programs."""

import base64
import json
import os
import re
import subprocess
import sys
from types import SimpleNamespace

import yaml
from cluster import vault

HOSTS = "[kube_control_plane]\ncp1\n"
SETTINGS = """
- hosts: all
  gather_facts: false
  tasks:
    - import_role: {name: day2.kubeadm.preflight, tasks_from: settings}
      vars: {__day2_operation: reconcile}
    - show_settings:
"""
PLUGINS = {"ANSIBLE_ACTION_PLUGINS": os.path.join(os.path.dirname(__file__), "action_plugins")}
# Mitogen gives hosts with the same command one interpreter, which real hosts never share, and in which it can hang.
OWN_INTERPRETER = f"/usr/bin/env DAY2_TEST_HOST={{{{ inventory_hostname }}}} {sys.executable}"


def settings_in(text):
    return json.loads(base64.b64decode(re.search(r"SETTINGS ([\w+/=]+)", text)[1]))


class Plays:
    def __init__(self, folder):
        self.folder = folder
        self.write("inventory/hosts", HOSTS)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)
        return str(self.folder / name)

    def variables(self, text):
        self.write("inventory/group_vars/all/main.yml", text)

    def run(self, playbook, *arguments, ok=True, env=None, **variables):
        """`playbook` is the text of one, the path of one, or the name of one of ours."""
        named = playbook if playbook.startswith("/") else f"day2.kubeadm.{playbook}"
        target = self.write("play.yml", playbook) if "\n" in playbook else named
        local = {"ansible_connection": "local", "ansible_become": False, "ansible_python_interpreter": sys.executable}
        if "mitogen" in (env or {}).get("ANSIBLE_STRATEGY", ""):
            local["ansible_python_interpreter"] = OWN_INTERPRETER
        program = os.path.join(os.environ.get("DAY2_ANSIBLE", ""), "ansible-playbook")
        options = ["-i", "inventory", vault.password_option(self.folder), "-e", json.dumps({**local, **variables})]
        done = subprocess.run(
            [program, target, *options, *arguments],
            cwd=self.folder,
            env={**os.environ, "ANSIBLE_NOCOLOR": "1", **PLUGINS, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        self.raw = done.stdout
        assert (done.returncode == 0) == ok and "Traceback" not in self.raw, self.raw
        assert "met an unexpected" not in self.raw, self.raw
        # Before 2.19, ansible-core wraps a warning at spaces and after hyphens.
        return " ".join(re.sub(r"(?<=\w-)\n", "", self.raw).split())

    def settings(self, *arguments, **variables):
        self.text = self.run(SETTINGS, *arguments, **variables)
        return settings_in(self.text)

    def on_folder(self, playbook_role, folder, **keywords):
        """A play of one role whose modules all work on a folder like /etc/kubernetes."""
        places = {"kubernetes_dir": str(folder.root), "state_dir": str(folder.state)}
        play = {
            "hosts": "all",
            "gather_facts": False,
            "vars": {"day2_persist_config": False},
            "module_defaults": {"day2.kubeadm.component_restart": places},
            "roles": [f"day2.kubeadm.{playbook_role}"],
        }
        return yaml.safe_dump([{**play, **keywords}])

    def on_folders(self, role, **keywords):
        """A play of one role, in which each host has a folder of its own name."""
        base = f"{self.folder}/{{{{ inventory_hostname }}}}"
        return self.on_folder(role, SimpleNamespace(root=f"{base}/kubernetes", state=f"{base}/state"), **keywords)
