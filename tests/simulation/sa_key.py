"""The operation rotate_sa_key, with real keys. A pod on a worker holds a token, which must work at every moment.

The steps are the real ones. The tokens name their key but have no signature, and there is no controller-manager.
"""

import base64
import functools
import hashlib
import json
import os
from dataclasses import dataclass

from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import APISERVER, SCHEDULER
from ansible_collections.day2.kubeadm.plugins.module_utils.features.key_rotation import tokens
from ansible_collections.day2.kubeadm.plugins.module_utils.node import cni, trees
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from .flags import SIGNING, VERIFYING
from .machines import shadow
from .playbook import Playbook
from .promises import require
from .store import StoringNetwork
from .stories import Story, StoryWorld

TOKEN_FILE = "/var/lib/kubelet/pods/1/volumes/kubernetes.io~projected/api/..data/token"
_PEM, _DER = serialization.Encoding.PEM, serialization.Encoding.DER
_PUBLIC, _PRIVATE = serialization.PublicFormat.SubjectPublicKeyInfo, serialization.PrivateFormat.PKCS8
_BEFORE = {"trust": [], "issue": ["trust"], "retire": ["trust", "issue"], "abort": ["trust", "issue"]}


@dataclass(frozen=True)
class RotateKey(Story):
    # The stage that is cut short. Those before it are undisturbed.
    stage: str = "trust"

    # The stage trust stages anew, and that is nothing.
    idle_effects = "remove state/staged/"

    def world_in(self, folder):
        return TokenWorld(folder, self)

    def unfold(self, world):
        with world.undisturbed():
            for stage in _BEFORE[self.stage]:
                require(not world.playbook(stage, stage).run().failure, f"the stage {stage} has failed")
            if self.stage == "retire":
                refusal = world.playbook("early").run().failure
                require("default/app" in str(refusal), "the old key is retired while a pod has its token")
                world.renew_token()
        super().unfold(world)


@functools.lru_cache(64)
def ids_in(data):
    """Return the id of each key in a file."""
    blocks = [b"-----BEGIN" + each for each in data.split(b"-----BEGIN")[1:]]
    keys = (
        serialization.load_pem_private_key(each, None).public_key()
        if b"PRIVATE" in each
        else serialization.load_pem_public_key(each)
        for each in blocks
    )
    return [_encoded(hashlib.sha256(key.public_bytes(_DER, _PUBLIC)).digest()) for key in keys]


def token_of(key_id):
    claims = {"kubernetes.io": {"namespace": "default", "pod": {"name": "app"}}}
    return ".".join(_encoded(json.dumps(part).encode()) for part in ({"kid": key_id}, claims, "signature"))


def _encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


class TokenNetwork(StoringNetwork):
    def _api(self, machine, method, path, body):
        status, answer = super()._api(machine, method, path, body)
        (signer,), accepted = map(ids_in, machine.services[APISERVER].process.token_keys)
        if status >= 400:
            return status, answer
        if path.endswith("/default/token"):
            return 201, {"status": {"token": token_of(signer)}}
        if path.endswith("/tokenreviews"):
            return 201, {"status": {"authenticated": body["spec"]["token"] in map(token_of, accepted)}}
        if path == "/openid/v1/jwks":
            return 200, {"keys": [{"kid": each} for each in accepted]}
        return status, answer


class TokenWorld(StoryWorld):
    def __init__(self, folder, story):
        super().__init__(folder, story, workers=1)
        self.network, key = TokenNetwork(self), ec.generate_private_key(ec.SECP256R1())
        private = key.private_bytes(_PEM, _PRIVATE, serialization.NoEncryption())
        (self.old,) = ids_in(private)
        for machine in self.control_plane:
            paths = {SIGNING: f"{machine.folder}/sa.key", VERIFYING: f"{machine.folder}/sa.pub"}
            shadow(*paths.values(), f"{machine.folder}/state/key_rotation.json")
            machine.put(paths[SIGNING], private)
            machine.put(paths[VERIFYING], key.public_key().public_bytes(_PEM, _PUBLIC))
            machine.services[APISERVER].begin_with(paths)
            del machine.services[SCHEDULER]
        self.apis = [each.services[APISERVER] for each in self.control_plane]
        self.renew_token()

    def playbook(self, name, stage=""):
        return Playbook(self, name, "rotate_sa_key", {"day2_sa_key_stage": stage or self.story.stage})

    def renew_token(self):
        """As the worker's kubelet does within an hour."""
        (self.held,) = ids_in(self.apis[0].process.token_keys[0])
        self.workers[0].put(TOKEN_FILE, token_of(self.held).encode())

    def stand_ins(self):
        return {
            tokens: {"locations": lambda host: []},
            cni: {"contents": lambda unreadable: []},
            trees: {"names_in": self._names_in, "read_tree": self._read_tree},
        }

    def effect(self, what):
        self._require_tokens_work()
        super().effect(what)

    def has_started(self, process):
        self._require_tokens_work()

    def require_reached(self):
        self.require_at_rest()
        self._require_tokens_work()
        ends = {(*ids_in(signing), frozenset(ids_in(verifying))) for signing, verifying in self._key_files()}
        (signer, accepted), *others = ends
        require(not others, "the API servers end with different keys")
        stage = self.story.stage
        require((signer == self.old) == (stage in ("trust", "abort")), f"the wrong key signs after {stage}")
        wanted = {"trust": (2, True), "issue": (2, True), "retire": (1, False), "abort": (1, True)}[stage]
        require((len(accepted), self.old in accepted) == wanted, f"the wrong keys are accepted after {stage}")
        kept = [path for each in self.machines for path in each.disk if f"/rotation/{tokens.TOKENS}-" in path]
        require(bool(kept) == (len(accepted) == 2), f"after {stage}, the state folders have the keys {kept}")

    def _key_files(self):
        """What is on disk counts too: an API server may start again at any moment."""
        running = [api.process.token_keys for api in self.apis if api.process.alive]
        return [*running, *(api.token_keys_on_disk() for api in self.apis)]

    def _require_tokens_work(self):
        in_use = {self.held, *(ids_in(signing)[0] for signing, _ in self._key_files())}
        for _, verifying in self._key_files():
            require(in_use <= set(ids_in(verifying)), "an API server would refuse a token that is in use")

    def _names_in(self, folder, unreadable):
        below = (path.removeprefix(f"{folder}/") for path in self.call.machine.disk if path.startswith(f"{folder}/"))
        return sorted({os.path.join(folder, each.partition("/")[0]) for each in below})

    def _read_tree(self, folder, unreadable, seen):
        return [(path, data) for path, data in self.call.machine.disk.items() if path.startswith(f"{folder}/")]
