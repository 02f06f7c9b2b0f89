"""The operation restore. The members' data lies in real folders, and says which cluster it is of."""

import glob
import hashlib
import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

from ansible_collections.day2.kubeadm.plugins.module_utils.cluster import archive_copy
from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import APISERVER, ETCD
from ansible_collections.day2.kubeadm.plugins.module_utils.config.durations import iso
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.backup import steps as backup
from ansible_collections.day2.kubeadm.plugins.module_utils.features.restore import inspection, observe
from ansible_collections.day2.kubeadm.plugins.module_utils.node import etcdutl, files
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.envelope import sealed_stream
from ansible_collections.day2.kubeadm.plugins.plugin_utils.restore import decision, way_back
from ansible_collections.day2.kubeadm.plugins.plugin_utils.restore.reading import Opened

from . import store
from .flags import KEYS
from .network import DATABASE
from .playbook import Playbook
from .promises import require
from .stories import BEGINNING, Story, StoryWorld

UID = "00000000-1111-2222-3333-444444444444"
SNAPSHOT = DATABASE + hashlib.sha256(DATABASE).digest()
# The key has been replaced since the backup.
THEN, NOW = store.file_with("then", "dGhlbg=="), store.file_with("now", "bm93")
# The archive and its identity are never read, but must be files.
ARCHIVE = dict.fromkeys(("day2_restore_from", "day2_backup_identity"), __file__)
BACKED_UP = 100
OLD = {"cluster": "old", "revision": 5000}
# What members that find no data found.
EMPTY = {"cluster": "empty", "revision": 1}


@dataclass(frozen=True)
class Restore(Story):
    # Whether every member has lost its data. That needs no confirmation.
    is_wiped: bool = False
    # What keeps the last member from rehearsing: "full" or "etcdutl".
    obstacle: str = ""

    def world_in(self, folder):
        return RestoreWorld(folder, self)

    def unfold(self, world):
        failure = world.restore("one").failure
        require(self.cut_at or self.obstacle or not failure, "with nothing wrong, the run has failed")
        if self.obstacle:
            require("stopped nothing" in str(failure), f"the first run ends with {failure}")
            require(all(each.process.started == 1 and each.listens for each in world.services), "something has stopped")
        world.obstacle = ""
        world.mend()
        require(not world.restore("next").failure, "the next run has failed")
        world.require_restored()
        if not self.cut_at:
            before = world.effects
            failure = world.restore("repeat").failure
            require(not failure and world.effects == before, "a finished restore has been repeated")


class RestoreNetwork(store.StoringNetwork):
    def _etcd(self, member, path, body):
        status, answer = super()._etcd(member, path, body)
        process = member.services[ETCD].process
        if path == "maintenance/status":
            answer["header"].update(cluster_id=process.cluster, revision=process.revision)
        if path == "kv/range" and status == 200 and "range_end" not in body and process.cluster != EMPTY["cluster"]:
            is_known = body["key"] in map(store.encoded, _KNOWN)
            return 200, {"kvs": [{"value": store.encoded(UID)}]} if is_known else answer
        return status, answer

    def _store(self, path, body):
        if path == "kv/txn" and "request_delete_range" in body["success"][0]:
            self.world.effect("etcd: the backup's lock goes")
            return {}
        return super()._store(path, body)


_KNOWN = ("/registry/namespaces/kube-system", "/registry/configmaps/kube-system/kubeadm-config")


class RestoreWorld(StoryWorld):
    def __init__(self, folder, story):
        super().__init__(folder, story)
        self.network, self.obstacle = RestoreNetwork(self), story.obstacle
        # The restored clusters that have ever run, and the API servers that have run beside old data.
        self.restored, self._have_cached = set(), set()
        self.before = EMPTY if story.is_wiped else OLD
        for machine in self.control_plane:
            store.install(machine, NOW)
            machine.put(f"{machine.folder}/state/cluster.json", json.dumps({"uid": UID}).encode())
        for machine in self.members:
            save_data(f"{machine.folder}/data", self.before)
            self.has_started(machine.services[ETCD].process)

    def restore(self, name):
        return Playbook(self, name, "restore", {**ARCHIVE, "day2_restore_confirm": not self.story.is_wiped}).run()

    def stand_ins(self):
        return {
            decision: {"open_archive": open_archive, "utc_now": lambda: BEGINNING},
            etcdutl: {"_folders": lambda member: (each for each in ["/bin"]), "output": self._etcdutl},
            # There are no programs to open or to make an archive with, and that must not hold up a restore.
            archive_copy: {"opened": _no_program},
            inspection: {"program_of": _no_program},
            backup: {"main_source": _no_program},
            way_back: {"_public_keys": lambda *_: ["age1"]},
            observe: {"main_cas": lambda host: {}},
            files: {"move": self.seen("move", files.move), "make_durable": lambda path: None},
            shutil: {
                "rmtree": self.seen("delete", shutil.rmtree),
                "which": lambda name, path: name,
                "disk_usage": lambda _: SimpleNamespace(total=1 << 41, free=1 << (20 if self._meets("full") else 40)),
            },
        }

    def we_end(self, process):
        """A restore may end all, but only once each member has its new data."""
        for machine in self.members:
            ready = [each for each in data_on(machine, "member", "*/member") if _is_restored(each["cluster"])]
            require(ready, f"{process.service} is stopped before {machine.name} has rehearsed")

    def has_started(self, process):
        machine = process.service.machine
        if process.service.name == ETCD:
            found = data_on(machine, "member")
            require(found, f"{process.service} starts without data")
            vars(process).update(found[0])
        running = [each.process for each in self.services if each.process.alive]
        clusters = {each.cluster for each in running if each.service.name == ETCD}
        apis = [each for each in running if each.service.name == APISERVER]
        if not any(map(_is_restored, clusters)):
            self._have_cached.update(apis if clusters else ())
            require(not (clusters and self.restored), "old data runs again")
            return
        require(len(clusters) == 1, f"members run the data of {' and '.join(sorted(clusters))} side by side")
        if not self.restored:
            self.network.secrets = {"backed-up": store.keys_in(THEN)[0]}
        self.restored |= clusters
        require(len(self.restored) == 1, "the revision has been bumped twice")
        for api in apis:
            require(api not in self._have_cached, f"{api.service} has the old data in its cache")
            needed = self.network.secrets["backed-up"]
            require(needed in store.keys_in(api.keys), f"{api.service} lacks the key of the restored data")

    def require_restored(self):
        self.require_at_rest()
        ends = {(each.services[ETCD].process.cluster, each.services[ETCD].process.revision) for each in self.members}
        (cluster, revision), *others = ends
        require(_is_restored(cluster) and not others, f"the members end on {sorted(ends)}")
        require(revision > OLD["revision"], "the revision has gone back")
        require(KEYS in self.network.cluster_configuration, "kubeadm-config lacks the encryption flag")
        require(self.network.secrets["backed-up"] == store.keys_in(NOW)[0], "the data is not under today's key")
        for machine in self.members:
            kept = data_on(machine, "*/member")
            require(kept == [self.before], f"beside its data, {machine.name} keeps {kept}")

    def _meets(self, obstacle):
        return self.obstacle == obstacle and self.call.machine is self.members[-1]

    def _etcdutl(self, argv, timeout=0):
        if "--help" in argv:
            return 0, "--bump-revision"
        given = dict(word[2:].split("=", 1) for word in argv if "=" in word)
        self.effect("etcdutl restores")
        if self._meets("etcdutl"):
            return 1, "it has failed"
        listed = ",".join(f"{each.name}=http://{each.address}:2380" for each in self.members)
        require(Path(argv[3]).read_bytes() == SNAPSHOT and given["initial-cluster"] == listed, "etcdutl is misled")
        revision = BACKED_UP + int(given["bump-revision"])
        save_data(given["data-dir"], {"cluster": f"restored by {given['initial-cluster-token']}", "revision": revision})
        return 0, ""


def open_archive(path, identity, folder, encryption=THEN):
    key = os.urandom(32)
    Path(folder, ETCD).write_bytes(b"".join(sealed_stream([SNAPSHOT], key)))
    index = {
        "created": iso(BEGINNING),
        "cluster": UID,
        "etcd": {ETCD: {"revision": BACKED_UP, "size": len(SNAPSHOT)}},
        "keys": {"signer": "", **({"encryption": store.FILE} if encryption else {})},
        "lacks": [],
    }
    return Opened(index, "digest", {store.FILE: encryption}, {ETCD: key})


def _no_program(*_):
    raise Day2Error("the program is missing")


def _is_restored(cluster):
    return cluster.startswith("restored")


def save_data(folder, data):
    os.makedirs(f"{folder}/member")
    Path(folder, "member/db").write_text(json.dumps(data))


def data_on(machine, *patterns):
    paths = (path for pattern in patterns for path in glob.glob(f"{machine.folder}/data/{pattern}/db"))
    return [json.loads(Path(path).read_text()) for path in paths]
