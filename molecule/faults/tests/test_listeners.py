"""A balancer beside the API server, and an etcd that serves HTTP on a port of its own."""

import json

from cluster.hosts import MANIFESTS, eventually

from lab.settings import NETWORK

VIP = f"{NETWORK}.201"
# Until told to stop, it notes which of these addresses took a connection in each round.
CLIENT = """
import json, os, socket, sys, time
rounds = []
while not os.path.exists("/tmp/enough"):
    rounds.append([socket.socket().connect_ex((address, 6443)) == 0 for address in sys.argv[1:]])
    time.sleep(0.05)
json.dump(rounds, open("/tmp/rounds.part", "w"))
os.rename("/tmp/rounds.part", "/tmp/rounds")
"""
BALANCER = f"""
import socket
server = socket.create_server(("{VIP}", 6443))
while True:
    server.accept()[0].close()
"""


def start(host, unit, program, *words):
    host.put(f"/run/{unit}.py", program)
    host.sh(f"systemd-run --quiet --collect --unit {unit} --uid nobody python3 /run/{unit}.py {' '.join(words)}")


def rounds_of(host):
    host.sh("touch /tmp/enough; until [ -e /tmp/rounds ]; do sleep 0.1; done")
    return json.loads(host.sh("cat /tmp/rounds; rm /tmp/rounds /tmp/enough"))


def test_the_fence_leaves_a_balancer_on_the_same_host_and_port_open(cluster):
    host, worker = cluster.control_plane[1], cluster.workers[0]

    def bind(address):
        wanted = {"day2_apiserver_extra_args": {"bind-address": address}, "day2_persist_config": False}
        cluster.forget_back_off()
        cluster.play("control_plane", "--limit", host.name, **wanted).succeeds()

    bind(host.ip)
    device = host.sh(f"ip -o address show to {host.ip} | cut -d' ' -f2")
    host.sh(f"ip address add {VIP}/32 dev {device}")
    start(host, "balancer", BALANCER)
    try:
        eventually(lambda: worker.works(f"exec 3<>/dev/tcp/{VIP}/6443"), "the balancer")
        for client in (host, worker):
            start(client, "client", CLIENT, VIP, host.ip)
        cluster.forget_back_off()
        run = cluster.play("renew", "--limit", host.name, day2_force_renew=True, day2_cert_names=["apiserver"])
        # The new process listens, and the fence still stands.
        old, connect = host.sh("pgrep -x kube-apiserver"), f"bash -c 'exec 3<>/dev/tcp/{host.ip}/6443'"
        seen = host.sh(
            f"while [ -e /proc/{old} ]; do sleep 0.02; done; until {connect}; do sleep 0.02; done 2>/dev/null;"
            f" setpriv --reuid nobody {connect} 2>&1 || true; nft list tables"
        )
        assert "Connection refused" in seen and "day2_fence" in seen
        assert "nft failed" not in run.succeeds().text
        for client in (host, worker):
            by_vip, directly = zip(*rounds_of(client), strict=True)
            assert all(by_vip) and set(directly) == {True, False}
    finally:
        host.sh(f"systemctl stop balancer; ip address del {VIP}/32 dev {device}")
    bind(None)


def test_a_member_with_http_on_its_loopback_alone(cluster):
    host, other = cluster.control_plane[2], cluster.control_plane[1]
    flag = "--listen-client-http-urls=https://127.0.0.1:2382"

    def edit(script):
        old = host.sh("pgrep -x etcd")
        host.sh(f"sed -i '{script}' {MANIFESTS}/etcd.yaml; sleep 2; pkill -9 -x kube-apiserver")
        eventually(lambda: host.works(f"! test -e /proc/{old} && pgrep -x etcd"), "the new member")
        cluster.forget_back_off()
        cluster.wait_until_healthy()

    edit(f"/^    - etcd$/a\\    - {flag}")
    assert flag in host.command_line("etcd")
    with cluster.counting_starts() as started, cluster.keeping_quorum():
        cluster.play("renew", "--limit", host.name, day2_force_renew=True, day2_cert_names=["apiserver"]).succeeds()
        # Its peers have only its gRPC port to ask.
        cluster.play("renew", "--limit", other.name, day2_force_renew=True, day2_cert_names=["etcd-server"]).succeeds()
    assert started[host.name]["kube-apiserver"] == started[other.name]["etcd"] == 1
    cluster.play("check", day2_fail_on=["unhealthy"]).succeeds()
    edit("/listen-client-http-urls/d")
