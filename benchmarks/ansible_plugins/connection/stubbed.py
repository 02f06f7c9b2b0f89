"""A connection to no host. It answers each module by name, so that a run costs only the controller's work."""

import json
import re

from ansible.errors import AnsibleError
from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: stubbed
short_description: Answer modules without running them
description: Every host has one certificate that is due, and restarts its kubelet for it.
"""

CERTIFICATE = "kubelet.conf"
ANSWERS = {
    "cert_renew": {"changed": True, "staged": [CERTIFICATE], "reasons": {CERTIFICATE: "expires soon"}, "csrs": []},
    "component_restart": {
        "changed": True,
        "msg": "restarted kubelet",
        "why": {CERTIFICATE: "expires soon"},
        "changes": {},
        "put_back": [],
        "topics": ["certificates"],
        "restarted": ["kubelet"],
        "reloaded": [],
        "reasons": {"kubelet": f"{CERTIFICATE} changes"},
        "down": [],
    },
}
# The other calls prove the roll, and compare the control plane with kubeadm-config.
OTHER_ANSWER = {"changed": False, "in_order": True}


class Connection(ConnectionBase):
    transport = "stubbed"
    # Ansible then hands each module to exec_command whole, and copies no file.
    has_pipelining = True
    always_pipeline_modules = True

    def _connect(self):
        return self

    def exec_command(self, cmd, in_data=None, sudoable=True):
        module = re.search(rb"\.modules\.(\w+)['\"]", in_data or b"")
        if not module:
            raise AnsibleError(f"A stubbed host answers only modules, and got the command: {cmd}")
        return 0, json.dumps(ANSWERS.get(module[1].decode(), OTHER_ANSWER)).encode(), b""

    def put_file(self, in_path, out_path):
        raise AnsibleError(f"A stubbed host cannot take the file {out_path}.")

    def fetch_file(self, in_path, out_path):
        raise AnsibleError(f"A stubbed host does not have the file {in_path}.")

    def close(self):
        pass
