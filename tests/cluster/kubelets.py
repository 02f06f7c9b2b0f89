"""Kubelets, as the API servers and openssl see them."""

import base64
import json

import yaml

from .hosts import PKI

CONFIG = "/var/lib/kubelet/config.yaml"
SERVING = "/var/lib/kubelet/pki/kubelet-server-current.pem"


def configz(cluster, node):
    return json.loads(cluster.first.kubectl(f"get --raw /api/v1/nodes/{node}/proxy/configz"))["kubeletconfig"]


def running(cluster, field):
    return [configz(cluster, node).get(field) for node in cluster.nodes]


def shared(cluster):
    return yaml.safe_load(cluster.first.kubectl("-n kube-system get cm kubelet-config -o jsonpath={.data.kubelet}"))


def is_verified(host):
    ask = f"openssl s_client -connect {host.netloc}:10250 -CAfile {PKI}/ca.crt -verify_ip {host.ip} </dev/null"
    return "Verification: OK" in host.attempt(ask).stdout


def request(host, name, sans, subject=None):
    """Request a serving certificate with the kubelet's own credentials."""
    pem = host.sh(
        "openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout /dev/null"
        f" -subj /O=system:nodes/CN=system:node:{subject or host} -addext subjectAltName={sans}"
    )
    spec = {
        "request": base64.b64encode(pem.encode()).decode(),
        "signerName": "kubernetes.io/kubelet-serving",
        "usages": ["digital signature", "server auth"],
    }
    head = {"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest"}
    document = json.dumps({**head, "metadata": {"name": name}, "spec": spec})
    host.sh("kubectl --kubeconfig /etc/kubernetes/kubelet.conf create --validate=false -f -", document)


def unapproved(cluster):
    found = json.loads(cluster.first.kubectl("get csr -o json"))["items"]
    return {each["metadata"]["name"] for each in found if not each["status"].get("conditions")}


def draining_hooks(cluster, folder):
    """Return the variables with which each node is drained for its turn, and uncordoned after it."""
    hooks = {}
    for name, words in (("before", "drain --ignore-daemonsets --force"), ("after", "uncordon")):
        command = f"kubectl --kubeconfig /etc/kubernetes/admin.conf {words} {{{{ inventory_hostname }}}}"
        task = {"ansible.builtin.command": command, "delegate_to": cluster.first.name}
        (folder / f"{name}.yml").write_text(json.dumps([task]))
        hooks[f"day2_{name}_turn"] = str(folder / f"{name}.yml")
    return hooks
