"""A restore whose last checks fail, and the same command once more."""

import os
from dataclasses import dataclass

from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import ETCD
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.restore import steps

from .promises import require
from .restore import EMPTY, Restore, RestoreWorld, save_data


@dataclass(frozen=True)
class Rerun(Restore):
    # The function of the restore's steps that fails in the first run, once the cluster serves.
    fails_in: str = "require_all"
    # What happens between the runs: "wipe" for every member's data, or "forget" for the last host's note.
    between: str = ""

    def world_in(self, folder):
        return RerunWorld(folder, self)

    def unfold(self, world):
        require("it has failed" in str(world.restore("one").failure), "the first run has not failed")
        world.mend()
        world.is_mended = True
        if self.between == "wipe":
            world.wipe()
        if self.between == "forget":
            world.machines[-1].put(f"{world.machines[-1].folder}/state/restore.json", None)
        run = world.restore("two")
        require(not run.failure, f"the second run ends with {run.failure}")
        clusters, said = {each.services[ETCD].process.cluster for each in world.members}, " ".join(run.lines)
        if self.between == "wipe":
            require(clusters == {"restored by 02-two"}, f"over wiped members it leaves {clusters}")
            require("not repeated" not in said, f"it says: {said}")
            return
        world.require_restored()
        require(clusters == {"restored by 01-one"}, f"the restore has been repeated: {clusters}")
        is_told = all(each in said for each in ("restored already, at 20", "not repeated", "day2_force_restore"))
        require(is_told and "restored, and" not in said, f"it says: {said}")


class RerunWorld(RestoreWorld):
    is_mended = False

    def stand_ins(self):
        real = getattr(steps, self.story.fails_in)

        def failing(*given, **named):
            result = real(*given, **named)
            # Of the two calls of `prove`, that for the control plane has this option.
            if not self.is_mended and (self.story.fails_in != "prove" or "may_give_up" in named):
                raise Day2Error("it has failed")
            return result

        return {**super().stand_ins(), steps: {self.story.fails_in: failing}}

    def wipe(self):
        self.restored.clear()
        for machine in self.members:
            os.rename(f"{machine.folder}/data", f"{machine.folder}/lost")
            save_data(f"{machine.folder}/data", EMPTY)
            vars(machine.services[ETCD].process).update(EMPTY)
