"""Files as installers write them, cut down to what matters here."""

import pytest


def cases(names, table):
    """Parametrize a test from {case name: arguments}."""
    return pytest.mark.parametrize(names, list(table.values()), ids=list(table))


def pod(name, tag, flags, rest):
    words = "".join(f"    - --{flag}\n" for flag in flags.split())
    return f"""\
# Edited by the platform team.
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: null
  name: {name}
  namespace: kube-system
spec:
  containers:
  - command:
    - {name}  # found through PATH
{words}    image: images.example.com:5000/{name}:{tag}
    name: {name}
{rest}    volumeMounts:
    # Keep this one.
    - mountPath: /etc/kubernetes/pki
      name: k8s-certs
      readOnly: true
  hostNetwork: true
  volumes:
  - hostPath:
      path: /srv/pki
      type: DirectoryOrCreate
    name: k8s-certs
status: {{}}
"""


def probes(kinds, port, scheme, path, host="127.0.0.1"):
    return "".join(
        f"""\
    {kind}Probe:
      failureThreshold: 8
      httpGet:
        host: {host}
        path: {path}
        port: {port}
        scheme: {scheme}
"""
        for kind in kinds.split()
    )


def named_probes(port, scheme, path, host="127.0.0.1"):
    ports = f"    ports:\n    - containerPort: {port}\n      name: probe-port\n      protocol: TCP\n"
    return ports + probes("liveness readiness startup", "probe-port", scheme, path, host)


_KCM_CONF, _SCHEDULER_CONF = "/etc/kubernetes/controller-manager.conf", "/etc/kubernetes/scheduler.conf"
_KCM = f"kubeconfig={_KCM_CONF} leader-elect=true root-ca-file=/etc/kubernetes/pki/ca.crt"
_KCM_AUTH = (
    f"authentication-kubeconfig={_KCM_CONF} authorization-kubeconfig={_KCM_CONF} "
    "client-ca-file=/etc/kubernetes/pki/ca.crt requestheader-client-ca-file=/etc/kubernetes/pki/front-proxy-ca.crt"
)
_SCHEDULER = f"kubeconfig={_SCHEDULER_CONF} leader-elect=true"
_SCHEDULER_AUTH = f"authentication-kubeconfig={_SCHEDULER_CONF} authorization-kubeconfig={_SCHEDULER_CONF}"
_ETCD = (
    "data-dir=/var/lib/etcd initial-cluster=cp1=https://192.0.2.10:2380 listen-client-urls=https://127.0.0.1:2379 "
    "name=cp1 snapshot-count=10000 trusted-ca-file=/etc/kubernetes/pki/etcd/ca.crt"
)
_METRICS = "listen-metrics-urls=http://127.0.0.1:2381"
_EXEC_PROBE = """\
    livenessProbe:
      exec:
        command:
        - /bin/sh
        - -ec
        - ETCDCTL_API=3 etcdctl --endpoints=https://[127.0.0.1]:2379
          get foo
"""
_API = "authorization-mode=Node,RBAC enable-admission-plugins=NodeRestriction secure-port=6443"
_LOCAL = "bind-address=127.0.0.1"

KCM = {
    version: pod("kube-controller-manager", f"v{version}.3", flags, rest)
    for version, flags, rest in (
        ("1.11", f"address=127.0.0.1 {_KCM}", probes("liveness", 10252, "HTTP", "/healthz")),
        ("1.12", f"address=127.0.0.1 {_KCM_AUTH} {_KCM}", probes("liveness", 10252, "HTTP", "/healthz")),
        ("1.14", f"{_KCM_AUTH} {_LOCAL} {_KCM}", probes("liveness", 10252, "HTTP", "/healthz")),
        ("1.25", f"{_KCM_AUTH} {_LOCAL} {_KCM}", probes("liveness startup", 10257, "HTTPS", "/healthz")),
        ("1.34", f"{_KCM_AUTH} {_LOCAL} {_KCM}", named_probes(10257, "HTTPS", "/healthz")),
    )
}
SCHEDULER = {
    version: pod("kube-scheduler", f"v{version}.3", flags, rest)
    for version, flags, rest in (
        ("1.11", f"address=127.0.0.1 {_SCHEDULER}", probes("liveness", 10251, "HTTP", "/healthz")),
        ("1.14", f"{_LOCAL} {_SCHEDULER}", probes("liveness", 10251, "HTTP", "/healthz")),
        ("1.34", f"{_SCHEDULER_AUTH} {_LOCAL} {_SCHEDULER}", named_probes(10259, "HTTPS", "/livez")),
    )
}
ETCD = {
    "1.14": pod("etcd", "3.3.10", _ETCD, _EXEC_PROBE),
    "1.25": pod("etcd", "3.5.4-0", f"{_ETCD} {_METRICS}", probes("liveness startup", 2381, "HTTP", "/health")),
    "1.34": pod("etcd", "3.6.5-0", f"{_ETCD} {_METRICS}", named_probes(2381, "HTTP", "/livez")),
}
APISERVER = {
    "1.14": pod("kube-apiserver", "v1.14.3", f"{_API} insecure-port=0", probes("liveness", 6443, "HTTPS", "/healthz")),
    "1.34": pod("kube-apiserver", "v1.34.3", _API, named_probes(6443, "HTTPS", "/livez", "192.0.2.10")),
}
MANIFESTS = [*KCM.values(), *SCHEDULER.values(), *ETCD.values(), *APISERVER.values()]


def cluster_configuration(version):
    args = '  - name: v\n    value: "2"  # for now\n' if version == 4 else '    v: "2"  # for now\n'
    return f"""\
# Owned by the platform team.
apiServer:
  certSANs:
  - api.example.com
  extraArgs:
{args}apiVersion: kubeadm.k8s.io/v1beta{version}
controllerManager: {{}}  # nothing yet
etcd:
  local:
    dataDir: /var/lib/etcd
kind: ClusterConfiguration
kubernetesVersion: v1.34.3
scheduler: {{}}
"""


def etcd_env(metrics="", ciphers="", extra=""):
    """The layout of Kubespray's /etc/etcd.env, with its three optional parts."""
    return f"""\
# Environment file for etcd 3.5.16
ETCD_DATA_DIR=/var/lib/etcd

ETCD_METRICS=basic
{metrics}ETCD_NAME=etcd1
ETCD_SNAPSHOT_COUNT=100000

# TLS settings
ETCD_PEER_CLIENT_CERT_AUTH=True

{ciphers}
{extra}
# CLI settings
ETCDCTL_ENDPOINTS=https://127.0.0.1:2379
"""


UNTIDY = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CRLF converted twice": lambda text: text.replace("\n", "\r\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16 from PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no last newline": lambda text: text.rstrip().encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "blank lines around": lambda text: f"\n\n{text}\n\n".encode(),
    "accented comment": lambda text: f"# geändert\n{text}".encode(),
    "joined to a marked file": lambda text: b"# header\n" + text.encode("utf-8-sig"),
}
UNTIDY_YAML = {
    **UNTIDY,
    "document markers": lambda text: f"---\n{text}...\n".encode(),
    "empty documents": lambda text: f"---\n# nothing\n---\n{text}---\n".encode(),
    "directive": lambda text: f"%YAML 1.1\n---\n{text}".encode(),
    "indented": lambda text: "".join("  " + line for line in text.splitlines(keepends=True)).encode(),
}
