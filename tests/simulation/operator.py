"""What an operator wants of the certificates and flags, and the playbook and variables that ask for it."""

from dataclasses import dataclass, field

from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import ETCD
from ansible_collections.day2.kubeadm.plugins.plugin_utils.settings.wanted import NAMES

from .flags import AT_START, FATAL
from .playbook import Playbook


@dataclass(frozen=True)
class Work:
    # The components whose pair is due, and the flags that each is to get.
    renew: tuple = ()
    flags: dict = field(default_factory=dict)
    # The host and the component that also get a fatal flag. No host means all.
    fatal: tuple = ()
    fails: str = AT_START
    undo_run: str = ""

    @property
    def operation(self):
        """The narrowest one that does it all."""
        flagged = {*self.flags, *self.fatal[1:]}
        if self.undo_run:
            return "rollback"
        if not flagged:
            return "renew" if self.renew else "rollout"
        if {*flagged, *self.renew} == {ETCD}:
            return "etcd"
        return "reconcile" if self.renew or ETCD in flagged else "control_plane"

    def variables(self, host):
        flags = dict(self.flags)
        if self.fatal and self.fatal[0] in (host, None):
            flags[self.fatal[1]] = {**flags.get(self.fatal[1], {}), FATAL: self.fails}
        return {
            **{NAMES[name].ours("extra_args"): wanted for name, wanted in flags.items()},
            "day2_cert_names": list(self.renew),
            "day2_rollback_run": self.undo_run,
        }

    def playbook(self, world, name, operation="", limit=()):
        """These clusters have no kubeadm-config to record in, and their manifests need no flags of kubeadm's."""
        shared = {"day2_persist_config": False, "day2_required_flags": False}
        own = {each.name: self.variables(each.name) for each in world.machines}
        return Playbook(world, name, operation or self.operation, shared, own, limit)
