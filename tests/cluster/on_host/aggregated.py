"""aggregated.py PAIR CA: an aggregated API on port 9443. It answers only a client whose certificate is valid now."""

import http.server
import json
import ssl
import sys


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": "lab.example/v1", "resources": []}
        self.send_response(200 if self.path.startswith("/apis/lab.example/v1") else 404)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=sys.argv[2])
context.verify_mode, context.verify_flags, context.num_tickets = ssl.CERT_REQUIRED, ssl.VERIFY_DEFAULT, 0
context.load_cert_chain(sys.argv[1])
server = http.server.ThreadingHTTPServer(("", 9443), Handler)
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
