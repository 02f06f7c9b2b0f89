"""Rotate the key that signs service-account tokens."""

from __future__ import annotations

from ...checks.smoke_requests import mint
from ...config.components import APISERVER, CONTROLLER_MANAGER
from ...errors import Day2Error
from ...node import token_keys
from ...node.files import Write, write_to
from ...node.inventory import locations
from ...pki import tokens
from ...pki.keys import key_pem, load_key, new_key_like, pins_in, public_pem
from ...pki.pem import blocks
from ...pki.rotation import ABORT, RETIRE, TRUST, stage_of
from ...records import Json
from . import holders
from .kind import Kind
from .names import TOKENS

# A control-plane host that joins with this Secret would get the old keys.
_UPLOADED = "/api/v1/namespaces/kube-system/secrets/kubeadm-certs"


class TokenKeys(Kind):
    name, users = TOKENS, (APISERVER, CONTROLLER_MANAGER)

    def observe(self) -> Json:
        view, stage, note = self.view, self.desired["stage"], self.note
        signing, verifying = token_keys.signing_files(view), token_keys.verifying_files(view)
        if not signing or not verifying or len({frozenset(pins_in(view.read(path) or b"")) for path in signing}) > 1:
            raise Day2Error(
                "its flags do not name one key that signs tokens and a file that verifies them. Repair them"
            )
        shared = set(signing) & {*verifying, *(location.key_path for location in locations(view))}
        if shared:
            raise Day2Error(f"{min(shared)} has another job than to sign tokens. First give that a copy of its own")
        accepted = token_keys.accepted(view)
        found: Json = {"meaning": (token_keys.signer_pem(view), sorted(accepted)), "due": stage == TRUST}
        if note and stage in (RETIRE, ABORT):
            new = pins_in(note["new"].encode())
            going = sorted(map(tokens.key_id, accepted - new if stage == RETIRE else new))
            found.update(holders.seen_from_api(self, going), going=going, **holders.on_this_node(self.host))
        return found

    def has_work(self) -> bool:
        stage = self.desired["stage"]
        return stage_of(self.note) != stage and bool(self.note or stage == TRUST)

    def begin(self) -> tuple[Json, bytes]:
        old = load_key(self.view.read(token_keys.signing_files(self.view)[0]) or b"").public_key()
        new = new_key_like(old)
        return {"old": public_pem(old).decode(), "new": public_pem(new.public_key()).decode()}, key_pem(new)

    def writes(self, target: Json) -> tuple[list[Write], dict[str, str]]:
        """Return the stage's writes. The old key is kept for an abort; at retire, every key but the new one goes."""
        view, signer, new = self.view, target[target["signer"]], target["new"].encode()
        signing, verifying, writes = token_keys.signing_files(view), token_keys.verifying_files(view), []
        if token_keys.signer_pem(view) == target["old"]:
            writes.append(Write(self.secret_path(target["old"]), view.read(signing[0])))
        if token_keys.signer_pem(view) != signer:
            secret = view.read(self.secret_path(signer)) or b""
            if pins_in(secret, only_private=True) != pins_in(signer.encode()):
                raise Day2Error("the key that is to sign is not here. Run the stage trust again, or abort")
            writes += [write_to(path, secret) for path in signing]
        replaced = [pins_in(pem.encode()) for pem in (target["new"], *target.get("abandoned", []))]
        for path in verifying if target["only"] else verifying[:1]:
            present = [block.pem for block in blocks(view.read(path) or b"")]
            others = [each for each in present if pins_in(each) not in replaced]
            if not target["only"]:
                wanted = [*others, new]
            elif target["signer"] == "new":
                wanted = [new]
            else:
                wanted = others
            if set(wanted) != set(present):
                writes.append(write_to(path, b"".join(wanted)))
        return writes, {}

    def finalize(self) -> Json:
        if not self.note:
            return {}
        api, view = self.options.access.ready_api(), self.view
        served = {each["kid"] for each in (api.get("/openid/v1/jwks") or {}).get("keys", [])}
        (signer,) = map(tokens.key_id, pins_in(self.note[self.note["signer"]].encode()))
        # With an issuer that is no https URL there is no JWKS.
        if served and served != set(map(tokens.key_id, token_keys.accepted(view))):
            raise Day2Error("the API server's JWKS does not have the keys that are on disk. Run the stage again")
        if tokens.signer_of(mint(api).encode()) != signer:
            raise Day2Error("the API server does not sign with the key that is on disk. Run the stage again")
        holders.start_counting(self)
        if api.ask("DELETE", _UPLOADED, also=(404,)).status == 404:
            return {}
        return {"changed": True, "warnings": ["The Secret kubeadm-certs had the old keys, and is deleted."]}
