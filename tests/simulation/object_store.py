"""An API server's objects in memory, with the rules for creating them. It shares no code with the product."""

import copy
import itertools
import re
from urllib.parse import parse_qs, unquote

# The version, with its group, then the kind, the plural, the short names, and whether it is namespaced.
KINDS = (
    ("v1", "Namespace", "namespaces", ["ns"], False),
    ("v1", "PersistentVolume", "persistentvolumes", ["pv"], False),
    ("v1", "PersistentVolumeClaim", "persistentvolumeclaims", ["pvc"], True),
    ("v1", "ServiceAccount", "serviceaccounts", ["sa"], True),
    ("v1", "Secret", "secrets", [], True),
    ("v1", "ConfigMap", "configmaps", ["cm"], True),
    ("v1", "Service", "services", ["svc"], True),
    ("v1", "Endpoints", "endpoints", ["ep"], True),
    ("v1", "Pod", "pods", ["po"], True),
    ("v1", "Event", "events", ["ev"], True),
    ("apps/v1", "Deployment", "deployments", ["deploy"], True),
    ("apps/v1", "StatefulSet", "statefulsets", ["sts"], True),
    ("apps/v1", "ReplicaSet", "replicasets", ["rs"], True),
    ("batch/v1", "Job", "jobs", [], True),
    ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", [], False),
    ("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", ["crd"], False),
    ("example.com/v1", "Database", "databases", ["db"], True),
)
VERSIONS = {kind: version for version, kind, *_ in KINDS}
DEFINITION = "CustomResourceDefinition", "", "databases.example.com"
_BY_PLURAL = {plural: kind for _, kind, plural, *_ in KINDS}
_PATH = re.compile(r"/(?:api/v1|apis/[^/]+/v1)(?:/namespaces/([^/]+)(?=/))?(?:/([^/]+))?(?:/([^/]+))?")
_UIDS = (f"uid-{number}" for number in itertools.count())


class ObjectStore:
    def __init__(self, before_write=lambda what: None):
        # By kind, namespace and name.
        self.objects, self.before_write = {}, before_write
        # The key of each object that a request has created, in order.
        self.created = []
        # Given a new object, it may return a status and a message. And the kinds that cannot be decrypted.
        self.admission, self.unreadable = lambda body: None, set()

    def add(self, kind, path, owner=None, metadata=(), **fields):
        """Store an object as a client and the cluster's controllers would have left it. `path` is NAMESPACE/NAME."""
        namespace, _, name = path.rpartition("/")
        own = {"name": name, **({"namespace": namespace} if namespace else {}), **dict(metadata)}
        if owner:
            names = {key: owner["metadata"][key] for key in ("name", "uid")}
            own["ownerReferences"] = [
                {**names, "apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True}
            ]
        body = {"apiVersion": VERSIONS[kind], "kind": kind, "metadata": own, **fields}
        own.update(uid=next(_UIDS), resourceVersion="1")
        self.objects[kind, namespace, name] = body
        return body

    def find(self, kind, path):
        return self.objects.get((kind, *path.rpartition("/")[::2]))

    def copy_from(self, other, *kinds):
        self.objects.update(
            {key: copy.deepcopy(each) for key, each in other.objects.items() if not kinds or key[0] in kinds}
        )

    def answer(self, method, url, body):
        """Return the status and the document, or None for a path that is none of these kinds'."""
        path, _, query = url.partition("?")
        found = _PATH.fullmatch(path)
        if found and not found[2]:
            return 200, {"resources": [{"name": each} for each in _BY_PLURAL]}
        if not found or found[2] not in _BY_PLURAL:
            return None
        key = kind, namespace, name = _BY_PLURAL[found[2]], found[1] or "", unquote(found[3] or "")
        if kind in self.unreadable:
            return 500, {"message": "no KMS plugin answers"}
        if kind == "Database" and not self.objects.get(DEFINITION, {}).get("status"):
            return 404, {"message": "the server could not find the requested resource"}
        if method == "POST":
            return self._create((kind, namespace, body["metadata"]["name"]), copy.deepcopy(body), "dryRun" in query)
        if not name:
            return 200, self._page(kind, namespace, parse_qs(query))
        if key not in self.objects:
            return 404, {"message": "not found"}
        if key == DEFINITION and not self.objects[key].get("status"):
            # It is established only after somebody has seen that it is not.
            before = copy.deepcopy(self.objects[key])
            self.objects[key]["status"] = {"conditions": [{"type": "Established", "status": "True"}]}
            return 200, before
        return self._patch(key, body) if method == "PATCH" else (200, self.objects[key])

    def _page(self, kind, namespace, query):
        start, size = int(query.get("continue", [0])[0]), int(query["limit"][0])
        items = [each for key, each in sorted(self.objects.items()) if key[0] == kind and namespace in ("", key[1])]
        more = {"continue": str(start + size)} if len(items) > start + size else {}
        return {"items": items[start : start + size], "metadata": more}

    def _create(self, key, body, is_dry_run):
        kind, namespace, name = key
        if namespace and ("Namespace", "", namespace) not in self.objects:
            return 404, {"message": f"namespace {namespace} not found"}
        refusal = self.admission(body)
        if refusal:
            return refusal[0], {"message": refusal[1]}
        if key in self.objects:
            return 409, {"reason": "AlreadyExists"}
        invalid = self._invalid_fields(body, is_dry_run)
        if invalid:
            return 422, {"message": f"invalid: {body}", "details": {"causes": [{"field": each} for each in invalid]}}
        if is_dry_run:
            return 201, body
        self.before_write(f"POST of {kind} {name}")
        body["metadata"].update(uid=next(_UIDS), resourceVersion="1")
        self.objects[key] = body
        self.created.append(key)
        if kind == "Namespace":
            self.add("ServiceAccount", f"{name}/default")
        return 201, body

    def _invalid_fields(self, body, is_dry_run):
        """Like the real one, a dry run does not notice an address that is in use."""
        invalid = [f"metadata.{each}" for each in ("uid", "resourceVersion") if each in body["metadata"]]
        if body["kind"] == "Job" and "selector" in body["spec"]:
            invalid.append("spec.selector")
        if body["kind"] == "Service" and not is_dry_run:
            spec, others = body["spec"], [each["spec"] for key, each in self.objects.items() if key[0] == "Service"]
            if "clusterIPs" in spec and any(each.get("clusterIPs") == spec["clusterIPs"] for each in others):
                invalid.append("spec.clusterIPs")
            ports = enumerate(spec.get("ports", []))
            invalid += [f"spec.ports[{n}].nodePort" for n, each in ports if each.get("nodePort", 30000) > 32767]
        return invalid

    def _patch(self, key, changes):
        version = self.objects[key]["metadata"]["resourceVersion"]
        if changes["metadata"].get("resourceVersion", version) != version:
            return 409, {"reason": "Conflict", "message": "the object has been modified"}
        self.before_write(f"PATCH of {key[0]} {key[2]}")
        self.objects[key] = _merged(self.objects[key], changes)
        self.objects[key]["metadata"]["resourceVersion"] = str(int(version) + 1)
        return 200, self.objects[key]


def _merged(old, changes):
    if not isinstance(changes, dict):
        return changes
    merged = {**(old or {}), **{key: _merged((old or {}).get(key), value) for key, value in changes.items()}}
    return {key: value for key, value in merged.items() if value is not None}
