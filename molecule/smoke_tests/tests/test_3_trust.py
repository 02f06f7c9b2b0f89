"""A separate CA for etcd's clients, and an SNI certificate."""

import pytest
from cluster.hosts import MANIFESTS, PKI, Host, eventually

pytestmark = pytest.mark.slow
CLIENTS = ("apiserver-etcd-client", "etcd/healthcheck-client")
SETUP = f"""
cd {PKI}
for name in {" ".join(CLIENTS)}; do
  openssl x509 -x509toreq -copy_extensions copy -ext extendedKeyUsage -in $name.crt -key $name.key |
    openssl x509 -req -copy_extensions copy -CA etcd/clients.crt -CAkey etcd/clients.key -days 300 -out $name.new
  mv $name.new $name.crt
done
openssl req -x509 -newkey rsa:2048 -noenc -keyout sni.key -out sni.crt -CA ca.crt -CAkey ca.key -days 5 -subj /CN=sni \\
  -addext subjectAltName=DNS:api.example.org -addext basicConstraints=CA:false -addext extendedKeyUsage=serverAuth
systemctl stop kubelet
sed -i 's|--trusted-ca-file=.*|--trusted-ca-file={PKI}/etcd/clients.crt|' {MANIFESTS}/etcd.yaml
flag=--tls-sni-cert-key={PKI}/sni.crt,{PKI}/sni.key
sed -i "s|^    - kube-apiserver$|&\\n    - $flag|" {MANIFESTS}/kube-apiserver.yaml
"""


def test_a_forced_renewal_keeps_each_leaf_under_its_own_ca(cluster):
    first, hosts = cluster.first, cluster.control_plane
    files = f"-keyout {PKI}/etcd/clients.key -out {PKI}/etcd/clients.crt"
    first.sh(f"openssl req -x509 -newkey rsa:2048 -noenc {files} -subj /CN=clients -days 999")
    for name in ("clients.crt", "clients.key"):
        text = first.read(f"{PKI}/etcd/{name}")
        cluster.each(lambda host, name=name, text=text: host.put(f"{PKI}/etcd/{name}", text), hosts[1:])
    cluster.each(lambda host: host.sh(SETUP), hosts)
    cluster.each(Host.reboot, hosts)
    cluster.each(lambda host: eventually(host.ready, f"the control plane on {host}", 400), hosts)
    cluster.forget_back_off()

    listed = [each for report in cluster.report().values() for each in report["certificates"]]
    assert [(each["name"], each["status"]) for each in listed if each["status"] != "ok"] == [("sni", "due")] * 3
    serials = cluster.each(lambda host: [host.x509(f"{PKI}/{name}.crt", "-serial") for name in CLIENTS], hosts)
    with cluster.probing():
        cluster.play("renew", day2_force_renew=True, day2_validity="90d").succeeds()
    for host in hosts:
        for name, ca in (*((each, "etcd/clients") for each in CLIENTS), ("etcd/server", "etcd/ca"), ("sni", "ca")):
            host.sh(f"openssl verify -CAfile {PKI}/{ca}.crt {PKI}/{name}.crt")
            assert host.x509(f"{PKI}/{name}.crt", "-serial") not in serials[host.name]
        served = "openssl s_client -connect localhost:6443 -servername api.example.org </dev/null 2>/dev/null"
        assert host.sh(f"{served} | openssl x509 -noout -serial") == host.x509(f"{PKI}/sni.crt", "-serial")
        assert host.lasts(f"{PKI}/sni.crt", 80) and host.ready()
    cluster.assert_nothing_to_do("renew")
