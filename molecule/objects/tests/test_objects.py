"""A deleted namespace comes back into the running cluster, as kubectl, etcdctl and its own pod show."""

import base64
import json
from pathlib import Path
from string import Template

import pytest
from cluster import encryption, traffic
from cluster.archives import Safe
from cluster.hosts import eventually

WORD = "a-word-that-must-stay-on-the-host"
SHOP = [{"namespace": "shop"}]
KUBECTL = "kubectl --kubeconfig /etc/kubernetes/admin.conf"
SCHEMA = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
DEFINITION = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "databases.example.com"},
    "spec": {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Database", "plural": "databases"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": SCHEMA}],
    },
}


def get(cluster, words):
    return json.loads(cluster.first.kubectl(f"-n shop get {words} -o json"))


def served(cluster, address):
    """Return the volume's file and the Secret, as the pod serves them through its Service."""
    return cluster.workers[0].attempt(f"curl -sf -m 2 {address}/data/stock {address}/login/word").stdout


def make_shop(cluster):
    host, worker = cluster.first, cluster.workers[0]
    worker.put("/srv/shop/stock", "apples ")
    host.sh(f"{KUBECTL} apply -f -; {KUBECTL} wait --for condition=Established crd --all", json.dumps(DEFINITION))
    image = host.kubectl("get deployment workload -o jsonpath={..image}")
    text = Template((Path(__file__).parent / "shop.yml").read_text()).substitute(
        word=WORD, image=image, node=worker.name
    )
    host.sh(f"{KUBECTL} apply --server-side -f -", text)
    uid = get(cluster, "database orders")["metadata"]["uid"]
    owner = {"apiVersion": "example.com/v1", "kind": "Database", "name": "orders", "uid": uid, "controller": True}
    patch = json.dumps({"metadata": {"ownerReferences": [owner]}})
    host.kubectl(f"-n shop patch secret/login pvc/data --type merge -p '{patch}'")
    host.kubectl("-n shop wait --timeout 120s --for condition=Complete job/migration")
    host.kubectl("-n shop rollout status --timeout 120s deployment/web")


@pytest.fixture(scope="module")
def deleted(cluster, tmp_path_factory):
    """Back the namespace up, delete it with its definition, and replace the key. Return the archive and the Service."""
    host, safe = cluster.first, Safe(tmp_path_factory.mktemp("safe"))
    encryption.restart_with(cluster, encryption.config(("older", encryption.new_secret())))
    make_shop(cluster)
    service = get(cluster, "service web")["spec"]
    cluster.play("backup", **safe.backup).succeeds()
    assert list(encryption.stored_with(cluster)).count("secretbox:v1:older") == 1
    host.kubectl("delete --timeout 120s namespace/shop crd/databases.example.com")
    host.kubectl("delete secrets --all --all-namespaces")
    encryption.restart_with(cluster, encryption.config(("newer", encryption.new_secret())))
    host.kubectl("wait --timeout 120s --for condition=Ready pods --all --all-namespaces")
    host.kubectl("create secret generic later --from-literal=word=later")
    return safe.restore(), service


def test_a_claim_whose_volume_is_taken_is_refused(cluster, deleted):
    host = cluster.first
    host.kubectl("""patch pv disk -p '{"spec": {"claimRef": {"name": "other"}}}'""")
    try:
        run = cluster.play("restore_objects", day2_objects=SHOP, **deleted[0])
        run.fails("its volume disk is taken by the claim shop/other", "Nothing was changed")
    finally:
        host.kubectl("""patch pv disk -p '{"spec": {"claimRef": {"name": "data"}}}'""")
    assert not host.kubectl("get namespace shop --ignore-not-found")


def test_check_mode_lists_the_objects(cluster, deleted):
    with cluster.unchanged(state=True):
        run = cluster.play("restore_objects", "--check", "--diff", day2_objects=SHOP, **deleted[0]).succeeds()
    run.says("Secret: login, robot", "Database: orders", "Job: later ", "+Deployment shop/web", "1 finished")
    assert run.changed and not cluster.first.kubectl("get namespace shop --ignore-not-found")


def test_the_namespace_is_back_and_running_and_no_client_notices(cluster, deleted, figure):
    host, (archive, service) = cluster.first, deleted
    with traffic.flowing(cluster) as found, traffic.workload_undisturbed(cluster), cluster.unchanged():
        run = cluster.play("restore_objects", "-vvv", day2_objects=SHOP, **archive).succeeds()
        eventually(lambda: served(cluster, service["clusterIP"]) == f"apples {WORD}", "the pod, behind its Service", 90)
    figure(f"restore_objects took {run.seconds:.0f}s")
    assert traffic.failures(found) == {} and all(each["requests"] for each in found.values())
    assert host.kubectl("get secret later -o jsonpath={.data.word} | base64 -d") == "later"
    assert list(encryption.stored_with(cluster)) == ["secretbox:v1:newer"]

    database, claim = get(cluster, "database orders"), get(cluster, "pvc data")
    assert database["spec"] == {"size": 3} and get(cluster, "service web")["spec"] == service
    assert (claim["status"]["phase"], claim["spec"]["volumeName"]) == ("Bound", "disk")
    for owned in (claim, get(cluster, "secret login")):
        assert [each["uid"] for each in owned["metadata"]["ownerReferences"]] == [database["metadata"]["uid"]]
    assert host.kubectl("-n shop get jobs -o name") == "job.batch/later"
    assert get(cluster, "serviceaccount default")["automountServiceAccountToken"] is False
    token = base64.b64decode(get(cluster, "secret robot")["data"]["token"]).decode()
    assert host.works(
        f"curl -skf -H 'Authorization: Bearer {token}' https://localhost:6443/api/v1/namespaces/shop/pods"
    )
    assert "restore-pending" not in host.kubectl("-n shop get namespace/shop secret/login pvc/data -o yaml")

    for secret in (WORD, base64.b64encode(WORD.encode()).decode()):
        run.hides(secret)
        assert not host.works(f"grep -rqF {secret} /var/lib/day2")
    assert not host.sh("ls -A /var/lib/day2/objects")


def test_a_second_run_does_nothing(cluster, deleted):
    def versions():
        kinds = "secrets,configmaps,serviceaccounts,services,databases,pvc,pv,rolebindings"
        return {each["metadata"]["uid"]: each["metadata"]["resourceVersion"] for each in get(cluster, kinds)["items"]}

    before = versions()
    with cluster.unchanged(state=True):
        run = cluster.play("restore_objects", day2_objects=SHOP, **deleted[0]).succeeds()
    assert run.changed == {} and "different from the archive" not in run.text, repr(run)
    assert versions() == before


def test_what_differs_is_kept_and_a_service_whose_addresses_are_taken_gets_new_ones(cluster, deleted):
    host, (archive, service) = cluster.first, deleted
    address, port = service["clusterIP"], service["ports"][0]["nodePort"]
    host.kubectl("""-n shop patch configmap settings -p '{"data": {"colour": "blue"}}'""")
    host.kubectl("-n shop delete service web")
    spec = {"type": "NodePort", "clusterIP": address, "ports": [{"port": 80, "nodePort": port}]}
    rival = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "rival"}, "spec": spec}
    host.sh(f"{KUBECTL} create -f -", json.dumps(rival))

    run = cluster.play("restore_objects", day2_objects=SHOP, **archive).succeeds()
    run.says("ConfigMap shop/settings: data.colour", f"cannot keep its cluster IP {address}", f"its node port {port}")
    run.says("accepted each in a dry run", "created 1 object")
    assert get(cluster, "configmap settings")["data"] == {"colour": "blue"}
    address = get(cluster, "service web")["spec"]["clusterIP"]
    eventually(lambda: served(cluster, address) == f"apples {WORD}", "the pod, behind its new address", 60)
