"""The operation replace_member, for a member whose data differs from its peers'. The data lies in real folders.

The step is the real one. Only its edit of a manifest or an env file has a stand-in, since the hosts have neither.
"""

from dataclasses import dataclass

from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import ETCD
from ansible_collections.day2.kubeadm.plugins.module_utils.features.etcd import replace
from ansible_collections.day2.kubeadm.plugins.module_utils.node import files

from .etcd_files import SizedNetwork
from .machines import parse, render
from .playbook import Playbook
from .promises import require
from .restore import data_on, save_data
from .stories import Story, StoryWorld

GOOD, BAD = {"hash": "good"}, {"hash": "bad"}
VOTER, LEARNER, REMOVED = "voter", "learner", "removed"


@dataclass(frozen=True)
class Replace(Story):
    # The number of the member. The first one leads.
    member: int = 0

    # It compares the members' data under the cluster's lock.
    idle_effects = "etcd: (lease/|kv/txn)"

    def world_in(self, folder):
        return ReplaceWorld(folder, self)


class FlagsFile:
    """It has the methods of both a Manifest and an EnvFile."""

    def __init__(self, data):
        self.flags = dict(parse(data))

    def set_flags(self, flags):
        self.flags.update(flags)

    def set(self, name, value):
        self.flags[name.removeprefix("ETCD_").lower().replace("_", "-")] = [value]

    def render(self):
        return render(self.flags)


class ChangingNetwork(SizedNetwork):
    def __init__(self, world):
        super().__init__(world)
        self.rebuilt, self.role = world.members[world.story.member], VOTER

    def votes(self, member):
        return super().votes(member) and (member is not self.rebuilt or self.role == VOTER)

    def hash_of(self, member):
        return member.services[ETCD].process.data["hash"]

    def _etcd(self, member, path, body):
        status, answer = super()._etcd(member, path, body)
        if path == "cluster/member/list":
            listed = [each for each in answer["members"] if self.role != REMOVED or each["ID"] != self.rebuilt.name]
            learner = self.rebuilt.name if self.role == LEARNER else None
            return 200, {"members": [{**each, "isLearner": each["ID"] == learner} for each in listed]}
        if status == 200 and path.startswith("cluster/member/"):
            return self._change(path.rpartition("/")[2], body)
        return status, answer

    def _change(self, verb, body):
        service = self.rebuilt.services[ETCD]
        if verb == "promote" and not service.listens:
            return 400, {"message": "can only promote a learner member which is in sync with leader"}
        self.world.effect(f"etcd: {verb} the member")
        require(body.get("ID", self.rebuilt.name) == self.rebuilt.name, f"etcd is asked to {verb} a good member")
        require(verb != "remove" or not service.process.alive, f"{service} is removed while it runs")
        require(verb != "add" or body.get("isLearner"), "a member without data is added as a voter")
        self.role = {"remove": REMOVED, "add": LEARNER, "promote": VOTER}[verb]
        return 200, {}


class ReplaceWorld(StoryWorld):
    def __init__(self, folder, story):
        super().__init__(folder, story)
        self.network = ChangingNetwork(self)
        self.rebuilt = self.network.rebuilt
        for machine in self.members:
            save_data(f"{machine.folder}/data", BAD if machine is self.rebuilt else GOOD)
            self.has_started(machine.services[ETCD].process)

    def playbook(self, name):
        return Playbook(self, name, "replace_member", {"day2_member": self.rebuilt.name})

    def stand_ins(self):
        return {
            replace: {"Manifest": FlagsFile, "EnvFile": FlagsFile},
            files: {"move": self.seen("move", files.move), "make_durable": lambda path: None},
        }

    def we_end(self, process):
        require(process.service.machine is self.rebuilt, f"{process.service} is restarted")
        super().we_end(process)

    def has_started(self, process):
        machine, role = process.service.machine, self.network.role
        if process.service.name != ETCD:
            return
        if not data_on(machine, "member"):
            joins = role == LEARNER and process.flags.get("initial-cluster-state") == ["existing"]
            require(joins, f"{process.service} starts without data, and founds a cluster of its own")
            save_data(f"{machine.folder}/data", GOOD)
        (process.data,) = data_on(machine, "member")
        if machine is self.rebuilt:
            require(role != REMOVED, f"{process.service} starts while it is no member")
            require(role == VOTER or process.data == GOOD, f"{process.service} joins with its old data")

    def require_reached(self):
        self.require_at_rest()
        require(self.network.role == VOTER, f"the member ends as {self.network.role}")
        require(all(each.services[ETCD].process.data == GOOD for each in self.members), "a member has bad data")
        require(BAD in data_on(self.rebuilt, "*/member"), "the old data is gone")
