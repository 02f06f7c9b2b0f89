"""etcd with --listen-client-http-urls, whose other client URLs speak only gRPC."""

import http.server
import json
import socketserver
import threading

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.checks import verify
from ansible_collections.day2.kubeadm.plugins.module_utils.clients.etcd import Etcd, Member
from ansible_collections.day2.kubeadm.plugins.module_utils.clients.http import tls
from ansible_collections.day2.kubeadm.plugins.module_utils.clients.kube import Api
from ansible_collections.day2.kubeadm.plugins.module_utils.cluster.access import Access
from ansible_collections.day2.kubeadm.plugins.module_utils.config.urls import endpoint
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.node.host import Host
from unit.host.folder import FLAGS, Folder


def frame(kind, flags, stream, body=b""):
    return len(body).to_bytes(3, "big") + bytes([kind, flags]) + stream.to_bytes(4, "big") + body


class GrpcOnly(socketserver.BaseRequestHandler):
    """It opens with its settings, whatever it is sent. `answers` has a message for each method that works."""

    def handle(self):
        asked = self.request.recv(65536)
        self.request.sendall(frame(4, 0, 0))
        if asked.startswith(b"PRI"):
            for message in (each for method, each in self.server.answers.items() if method in asked):
                self.request.sendall(frame(0, 0, 1, b"\0" + len(message).to_bytes(4, "big") + message))
            self.request.sendall(frame(1, 5, 1))
            while self.request.recv(65536):
                pass


class Http(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, body = self.server.answers
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(sockets):
    servers = []

    def start(handler, answers):
        servers.append(socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler))
        servers[-1].answers, servers[-1].daemon_threads = answers, True
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        sockets.allow(*servers[-1].server_address)
        return "http://{}:{}".format(*servers[-1].server_address)

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def access_to(tmp_path, monkeypatch):
    """A host whose API server uses this URL. With `http_url`, the member is its own."""
    monkeypatch.setattr(verify, "kubelet_process", lambda: True)

    def make(grpc_url, http_url=None, advertised=None):
        folder = Folder(tmp_path)
        folder.manifest("kube-apiserver", {**FLAGS["kube-apiserver"], "etcd-servers": grpc_url})
        urls = {"listen-client-urls": grpc_url, "advertise-client-urls": advertised or grpc_url}
        folder.manifest("etcd", {**FLAGS["etcd"], **urls, "listen-client-http-urls": http_url})
        if not http_url:
            (folder.root / "manifests/etcd.yaml").unlink()
        return Access(Host(str(folder.root), state_dir=str(folder.state)))

    return make


def refusal_reason(access):
    return verify._lacks_support(access, access.host.components["kube-apiserver"], ["kube-apiserver"])


def test_the_local_member_is_asked_on_its_http_port(serve, access_to):
    assert refusal_reason(access_to(serve(GrpcOnly, {}), serve(Http, (200, '{"health": "true"}')))) is None


def test_what_it_says_there_counts(serve, access_to):
    ailing = serve(Http, (503, '{"health": "false", "reason": "RAFT NO LEADER"}'))
    assert "RAFT NO LEADER" in refusal_reason(access_to(serve(GrpcOnly, {}), ailing))


def test_its_http_port_may_be_on_the_loopback_alone(serve, access_to):
    advertised, status = "http://192.0.2.11:2379", {"dbSize": "4096"}
    etcd = access_to(serve(GrpcOnly, {}), serve(Http, (200, json.dumps(status))), advertised).etcd()
    assert etcd.status(Member("1", "node1", [], [advertised])) == status


@pytest.mark.parametrize(
    ("answers", "says"),
    [
        ({b"Status": b"3.5.16", b"Alarm": b"header"}, None),
        ({b"Status": b"memberID:1 alarm:NOSPACE", b"Alarm": b"header"}, None),
        ({b"Status": b"memberID:1 alarm:CORRUPT", b"Alarm": b"header"}, "has the alarm CORRUPT"),
        ({b"Status": b"3.5.16"}, "does not reach a quorum"),
        ({}, "does not speak HTTP/1"),
    ],
)
def test_a_member_on_another_host_is_asked_by_grpc(serve, access_to, answers, says):
    found = refusal_reason(access_to(serve(GrpcOnly, answers)))
    assert says in found if says else found is None


@pytest.mark.parametrize("body", ["", "<html>Welcome</html>", '{"items": [{"metad'])
def test_a_good_status_with_no_json_is_not_an_empty_answer(serve, body):
    server = endpoint(serve(Http, (200, body)))
    etcd, api = Etcd([server], tls()), Api(server, tls())
    for ask in (lambda: list(etcd.values("/registry/")), lambda: api.items("/pods"), lambda: api.get("/lease")):
        with pytest.raises(Day2Error, match="not with a JSON object"):
            ask()
