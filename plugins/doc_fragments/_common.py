"""Documentation that the modules share. Private to this collection."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
requirements:
  - Python 3.8, cryptography 3.3 and PyYAML 5.1, or later
attributes:
  check_mode:
    description: Makes the same decisions in check mode, and skips only the change.
    support: full
  diff_mode:
    description: Shows what changes in diff mode. Private keys are never shown.
    support: full
  idempotent:
    description: A second call with the same options changes nothing.
    support: full
"""

    HOST = r"""
options:
  kubernetes_dir:
    description:
      - The folder with the kubeconfigs and manifests. By default, the one that this host's kubelet uses.
      - Any other folder is treated as an offline copy. No process is restarted for it, and nothing outside it is
        changed.
    type: path
  state_dir:
    description: Where staged files, backups and records are kept. By default, C(/var/lib/day2).
    type: path
  etcd_cert_dir:
    description: Where Kubespray keeps etcd's certificates. Needed only to find those that no unit or manifest names.
    type: path
    default: /etc/ssl/etcd/ssl
  host_name:
    description: This host's name in messages and in Kubespray's file names. By default, its inventory name.
    type: str
  controller:
    description: Private. What this collection's action plugins tell the host about the run.
    type: dict
    default: {}
"""

    RUN = r"""
options:
  run_id:
    description: The id under which this run's backups are stored. By default, one id for all hosts of a playbook run.
    type: str
"""

    RESTART = r"""
options:
  timeout:
    description: How long one component may take to become healthy after its restart.
    type: str
    default: 300s
  drain_grace:
    description: How long a stopping API server may keep running after it has closed its port, before it gets SIGKILL.
      V(auto) is as long as that server's requests take, and at least two seconds. This does not apply if it has
      C(shutdown-send-retry-after).
    type: str
    default: auto
  allow_downtime:
    description: When a restart may interrupt etcd or the API.
    type: str
    choices:
      auto: Only where there is no spare by design (one or two etcd members, one API server).
      never: Never. A restart that would interrupt them is refused.
      always: Always, even if the restart takes away etcd's quorum.
    default: auto
  api_servers:
    description: The other API servers' addresses, for when the cluster cannot name them.
    type: list
    elements: str
    default: []
  allow_unsafe_flags:
    description:
      - Flags to apply even though they drop a safeguard, such as V(authorization-mode) without C(RBAC).
      - The smoke test that goes with a listed flag may then fail too. A smoke test can also be listed by its own name.
    type: list
    elements: str
    default: []
  restart_policy:
    description: What to do about new certificates for etcd and the API server.
    type: str
    choices:
      restart: Restart etcd and the API server.
      reload: Check that they have loaded the new files by themselves, and restart them only where they cannot.
    default: restart
    version_added: 1.1.0
  restart_consumers:
    description:
      - Other static pods and systemd units to restart when a certificate or kubeconfig that they use changes.
      - Each is a name, or a map with C(name) and C(files). By default, C(kube-vip).
    type: list
    elements: raw
    version_added: 1.1.0
  fence:
    description: While one of several API servers restarts, refuse other hosts' connections to it with nftables.
    type: bool
    default: true
    version_added: 1.1.0
notes:
  - Safe to call on every host at once. The hosts restart one at a time, and after one has failed the rest are not
    touched.
"""

    FLAGS = r"""
options:
  extra_args:
    description:
      - The wanted flags, as a map or as kubeadm's list of C(name) and C(value). For etcd, C(ETCD_X) keys work too.
      - A list as a value repeats the flag. A flag that is not named is left alone.
      - Null resets a flag to the value that this collection replaced, or else to kubeadm's default. If there is
        neither, the flag is removed.
    type: raw
  extra_envs:
    description: Environment variables, as in kubeadm's C(extraEnvs). A systemd unit does not get them.
    type: list
    elements: dict
    version_added: 1.1.0
  stage:
    description:
      - Only check the flags, and save them in the state folder. M(day2.kubeadm.component_restart) applies them later,
        under the cluster's lock, so that all staged changes share one restart.
      - Flags that several calls stage for one component add up. A component that the host does not run gets a warning.
    type: bool
    default: false
    version_added: 1.1.0
  stage_id:
    description: A name for the staged flags. Only a call of M(day2.kubeadm.component_restart) with the same C(stage_id)
      applies them. Without a name, the next call does.
    type: str
    version_added: 1.1.0
  kubespray:
    description: Private. What the roles have read from Kubespray's variables for this component.
    type: dict
    version_added: 1.1.0
"""
