"""The members' database files: their sizes and hashes, and what compaction and defragmentation do to them."""

from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import ETCD

from .network import Network
from .promises import require

MIB = 1 << 20
# What a member's file holds of live data, and of history until that is compacted.
LIVE, HISTORY = 20 * MIB, 30 * MIB


class SizedNetwork(Network):
    def __init__(self, world):
        super().__init__(world)
        self.file_sizes, self.in_use = dict.fromkeys(world.members, LIVE + HISTORY), LIVE + HISTORY
        # Whether the alarm NOSPACE is set, the members that have been defragmented, and those on which that fails.
        self.is_full, self.defragmented, self.failing = False, [], []

    def _etcd(self, member, path, body):
        status, answer = super()._etcd(member, path, body)
        if status != 200:
            return status, answer
        if path == "maintenance/status":
            errors = ["memberID:1 alarm:NOSPACE"] if self.is_full else []
            answer.update(dbSize=self.file_sizes[member], dbSizeInUse=self.in_use, errors=errors)
        if path == "maintenance/hashkv":
            return 200, {"compact_revision": 1, "hash": self.hash_of(member)}
        if path == "maintenance/defragment":
            return self._defragment(member)
        if path == "maintenance/alarm":
            if body:
                self.world.effect("etcd: the alarm is cleared")
                self.is_full = False
            return 200, {"alarms": [{"alarm": "NOSPACE"}] if self.is_full else []}
        return status, answer

    def hash_of(self, member):
        return "alike"

    def _store(self, path, body):
        if path not in ("kv/compaction", "kv/put", "kv/deleterange"):
            return super()._store(path, body)
        self.world.effect(f"etcd: {path}")
        if path == "kv/compaction":
            self.in_use = LIVE
        return {}

    def _defragment(self, member):
        """The member serves nothing meanwhile, and goes on even if its caller dies."""
        world = self.world
        world.effect(f"etcd: defragment {member.name}")
        if member in self.failing:
            return 500, {"message": "input/output error"}
        if world.disturbed_at < world.time.now - 30:
            left = sum(self.votes(each) for each in world.members if each is not member)
            require(2 * left > len(world.members), f"defragmenting {member.name} leaves {left} voters")
            require(self.leader is not member, f"{member.name} is defragmented while it leads")
            require(self.is_full or self.lock, f"{member.name} is defragmented without the lock")
        member.services[ETCD].process.ready_at, self.file_sizes[member] = world.time.now + 2, self.in_use
        self.defragmented.append(member)
        world.sleep(2)
        return 200, {}
