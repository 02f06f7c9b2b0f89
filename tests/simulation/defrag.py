"""The operation defrag. etcd_files.py judges each defragmentation."""

from dataclasses import dataclass

from .etcd_files import HISTORY, LIVE, SizedNetwork
from .playbook import Playbook
from .promises import require
from .stories import Story, StoryWorld


@dataclass(frozen=True)
class Defrag(Story):
    # Whether the history has filled the files, and etcd has set its alarm. Otherwise it has been compacted.
    is_full: bool = False

    def world_in(self, folder):
        return DefragWorld(folder, self)


class DefragWorld(StoryWorld):
    def __init__(self, folder, story):
        super().__init__(folder, story)
        self.network = SizedNetwork(self)
        self.network.is_full, self.network.in_use = story.is_full, LIVE + HISTORY if story.is_full else LIVE

    def playbook(self, name):
        return Playbook(self, name, "defrag")

    def we_end(self, process):
        require(False, f"{process.service} is restarted")

    def require_reached(self):
        done, names = [each.name for each in self.network.defragmented], [each.name for each in self.members]
        self.require_at_rest()
        require(sorted(done) == names, f"not each member is defragmented once, but {done}")
        require(self.story.cut_at or done[-1] == names[0], f"the leader is not the last of {done}")
        require(set(self.network.file_sizes.values()) == {LIVE}, "a file keeps its size")
        require(not self.network.is_full, "the alarm is still set")
