"""A cluster in which every kind of story can follow any other: with Secrets, records, nodes and versions."""

import contextlib
import copy
import functools
import os
import shutil
from datetime import timedelta
from typing import NamedTuple

import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import APISERVER, ETCD, KUBELET, SCHEDULER
from ansible_collections.day2.kubeadm.plugins.module_utils.features.diagnosis import recorded, shared
from ansible_collections.day2.kubeadm.plugins.module_utils.features.etcd import replace
from ansible_collections.day2.kubeadm.plugins.module_utils.features.key_rotation import claim, encryption
from ansible_collections.day2.kubeadm.plugins.plugin_utils.restore import decision

from . import restore, store, upgrade
from .flags import KEYS
from .hosts import LEARNER, VOTER, HostsNetwork, HostsWorld
from .machines import render
from .maintenance import MaintenanceWorld
from .promises import require
from .replace_member import FlagsFile
from .restore import RestoreNetwork, RestoreWorld, data_on, save_data
from .seams import SimulatedComponent, merged
from .stories import BEGINNING

# The API server's flag that the operator sets.
OURS = "v"


class Archive(NamedTuple):
    secrets: dict
    kubeadm_config: dict
    cluster_info: dict
    encryption: bytes | None


class LifeNetwork(HostsNetwork, upgrade.VersionedNetwork, RestoreNetwork):
    def asked_to(self, verb, body):
        """Only replace_member adds and promotes."""
        member = self.world.by_name.get(body.get("ID"), self.world.call.machine)
        if verb == "remove":
            super().asked_to(verb, body)
        elif verb == "add" or member.services[ETCD].listens:
            self.change(member, LEARNER if verb == "add" else VOTER)

    def _etcd(self, member, path, body):
        if path.endswith("/promote") and not self.world.by_name[body["ID"]].services[ETCD].listens:
            return 400, {"message": "can only promote a learner member which is in sync with leader"}
        return super()._etcd(member, path, body)

    def _store(self, path, body):
        if path == "kv/txn" and "request_delete_range" in body["success"][0]:
            self.away = None
        if path in ("kv/put", "kv/deleterange") and body["key"] != store.encoded("/day2/away"):
            return {}
        return super()._store(path, body)

    def _api(self, machine, method, path, body):
        if path.endswith("/kubelet-config"):
            return 404, {}
        status, answer = super()._api(machine, method, path, body)
        return status, copy.deepcopy(answer) if "/configmaps/" in path else answer

    @property
    def recorded_flags(self):
        listed = (yaml.safe_load(self.cluster_configuration).get("apiServer") or {}).get("extraArgs") or []
        return {each["name"]: each["value"] for each in listed}


class LifeWorld(HostsWorld):
    network_class = LifeNetwork

    def __init__(self, folder, story):
        super().__init__(folder, story)
        self.obstacle, self.archive, self.clusters = "", None, ["old"]
        for machine in self.members:
            store.install(machine, None)
            machine.services[ETCD].begin_with({"tag": upgrade.KUBEADMS_ETCD[story.old]})
            machine.services[SCHEDULER].begin_with({"tag": f"v{story.old}"})
            machine.put(f"{machine.folder}/state/cluster.json", f'{{"uid": "{restore.UID}"}}'.encode())
            save_data(f"{machine.folder}/data", restore.OLD)
            self.has_started(machine.services[ETCD].process)
        self.network.lease_holder = self.members[0].services[SCHEDULER].process
        self.network.write(self.members[0], "untouched")

    def kubelet_for(self, node):
        node.put(upgrade.PROGRAM, self.story.old.encode())
        return upgrade.VersionedKubelet(node, self.config_file)

    def is_faulty(self, machine):
        return False

    def stand_ins(self):
        clock = {"utc_now": lambda: BEGINNING + timedelta(seconds=self.time.now)}
        own = {
            encryption: clock,
            claim: clock,
            shutil: {"rmtree": functools.partial(self._remove_tree, shutil.rmtree)},
            decision: {"open_archive": self._open},
            replace: {"Manifest": FlagsFile},
            recorded: {"StaticPod": SimulatedComponent, "is_kubeadms": lambda _, flag, flags: flag not in (KEYS, OURS)},
            # The hosts' files have different paths here.
            shared: {"flags": lambda _: {}},
        }
        others = (RestoreWorld.stand_ins(self), MaintenanceWorld.stand_ins(self), upgrade.stand_ins(self))
        return merged(*others, super().stand_ins(), own)

    versions_of = upgrade.UpgradeWorld.versions_of
    _meets = RestoreWorld._meets
    _etcdutl = RestoreWorld._etcdutl

    def back_up(self):
        network, api = self.network, self.members[0].services[APISERVER]
        objects = copy.deepcopy((network.secrets, network.kubeadm_config, network.cluster_info))
        self.archive = Archive(*objects, api.keys_on_disk())

    def rewrite_manifest(self, machine):
        """Give an API server the flags that kubeadm would take from the records, and none of ours beside them."""
        api, records = machine.services[APISERVER], self.network.recorded_flags
        flags = {name: values for name, values in api.flags_on_disk().items() if name not in (KEYS, OURS)}
        flags.update({OURS: [records[OURS]]} if OURS in records else {})
        flags.update({KEYS: [f"{machine.folder}/{store.FILE}"]} if KEYS in records else {})
        machine.put(api.source, render(flags))

    def write_manifests(self, machine, given):
        """A joining host gets its peer's manifests, as kubeadm does with our patches, and the encryption file."""
        peer = self.by_name[given.sender.name]
        for name, service in machine.services.items():
            if name != KUBELET:
                theirs = {
                    key: each for key, each in peer.services[name].flags_on_disk().items() if key in ("tag", OURS)
                }
                theirs.update(
                    {KEYS: [f"{machine.folder}/{store.FILE}"]} if KEYS in peer.services[name].flags_on_disk() else {}
                )
                own = {key: each for key, each in service.flags_on_disk().items() if key not in (KEYS, OURS)}
                machine.put(service.source, render({**own, **theirs}))
        machine.put(upgrade.PROGRAM, peer.services[APISERVER].flags_on_disk()["tag"][0].lstrip("v").encode())
        machine.put(machine.services[KUBELET].kubeconfig, self.network.cluster_info["data"]["kubeconfig"].encode())
        sent = {os.path.basename(each.path): each.content for each in given.writes}
        machine.put(f"{machine.folder}/{store.FILE}", sent.get(store.FILE))
        for write in (each for each in given.writes if "/state/rotation/" in each.path):
            machine.put(write.path.replace(peer.folder, machine.folder), write.content)

    def run_user_tasks(self, machine):
        return machine.up

    def effect(self, what):
        self._write_and_read()
        super().effect(what)

    def we_end(self, process):
        if "restore" not in self.call.operator:
            super().we_end(process)

    def has_started(self, process):
        machine = process.service.machine
        if process.service.name == ETCD:
            if not data_on(machine, "member"):
                require(self.network.roles.get(machine) == LEARNER, f"{process.service} founds a cluster of its own")
                peer = next(each for each in self.network.voters if data_on(each, "member"))
                save_data(f"{machine.folder}/data", data_on(peer, "member")[0])
            vars(process).update(data_on(machine, "member")[0])
            if process.cluster not in self.clusters:
                self._load_archive(process.cluster)
            require(process.cluster == self.clusters[-1], f"{process.service} runs data from before a restore")
        self._write_and_read()

    def require_records_work(self):
        is_encrypted = set(self.network.secrets.values()) != {store.PLAIN}
        require(not is_encrypted or KEYS in self.network.recorded_flags, "a manifest from the records cannot decrypt")

    def troubles(self):
        """Yield what is not well, by the simulation's own knowledge."""
        for machine in self.machines:
            services = machine.services.values()
            yield from (f"{each} is down" for each in services if each.name != SCHEDULER and not each.listens)
            yield from (f"{path} is left" for path in machine.disk if path.endswith(("/marker.json", "hold.conf")))
        yield from (f"{each.name} is no voter" for each in self.members if each not in self.network.voters)
        yield from ["a host is marked as away"] * bool(self.network.away)

    def _load_archive(self, cluster):
        self.note("etcd has the archive's data")
        self.clusters.append(cluster)
        network = self.network
        network.secrets, network.kubeadm_config, network.cluster_info = copy.deepcopy(self.archive[:3])
        network.roles = dict.fromkeys(self.members, VOTER)

    def _remove_tree(self, real, folder):
        """Journals lie on the simulated disk, and etcd's data on the real one."""
        machine = self.call.machine
        self.effect(f"delete {folder}")
        machine.disk = {path: data for path, data in machine.disk.items() if not path.startswith(f"{folder}/")}
        real(folder, ignore_errors=True)

    def _open(self, path, identity, folder):
        return restore.open_archive(path, identity, folder, self.archive.encryption)

    def _order_reboot(self):
        machine = self.call.machine
        self.effect("systemctl reboot")
        self.had_silence = True
        self.time.after(2, machine.lose)
        self.time.after(20, machine.boot)

    def _erase(self, machine, *prefixes):
        super()._erase(machine, *prefixes)
        for path, _, names in os.walk(f"{machine.folder}/data"):
            for name in names:
                os.unlink(f"{path}/{name}")
        with contextlib.suppress(FileNotFoundError):
            os.rmdir(f"{machine.folder}/data/member")
        machine.put(f"{machine.folder}/{store.FILE}", None)

    def _write_and_read(self):
        apis = [each.services[APISERVER] for each in self.members if self.network.serves(each)]
        for api in apis:
            self.network.write(api.machine, f"through-{api.machine.name}")
        for api in apis:
            lost = [name for name, key in self.network.secrets.items() if key not in store.keys_in(api.process.keys)]
            require(not lost, f"{api} cannot read the Secret {', '.join(lost)}")
