"""Print, as JSON, each kubeadm-config that is left after a cut of `encryption` or a restore, and the next run."""

import json
from dataclasses import dataclass

from .encryption import Encrypt
from .restore import Restore

ENDINGS = []


class Noting:
    def unfold(self, world):
        super().unfold(world)
        ENDINGS.append(world.network.cluster_configuration)


@dataclass(frozen=True)
class NotedEncrypt(Noting, Encrypt):
    pass


@dataclass(frozen=True)
class NotedRestore(Noting, Restore):
    pass


if __name__ == "__main__":
    for story in (*NotedEncrypt(2, 0).cut_before(), NotedRestore(3, 0)):
        account = story.tell()[1]
        assert not account, account
    print(json.dumps(ENDINGS))
