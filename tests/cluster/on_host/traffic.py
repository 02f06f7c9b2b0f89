"""traffic.py NAME=ADDRESS:PORT...: use the API by each of these ways until SIGTERM, and never try a request again.

Each way gets, in a second, four requests on new connections and four on one that is kept, reads and writes in turn,
and one write whose body takes three seconds to arrive. Three watches stay open on it. The file `out` gets, for each
way, how many requests were made, how many got a 429 with Retry-After, and every other that failed.
"""

import http.client
import itertools
import json
import select
import signal
import ssl
import sys
import threading
import time
from pathlib import Path

MAPS = "/api/v1/namespaces/default/configmaps"
TRUST = ssl.create_default_context(cafile="ca.crt")
HEADERS = {"Authorization": f"Bearer {Path('token').read_text()}", "Content-Type": "application/apply-patch+yaml"}
done, counting = threading.Event(), threading.Lock()


class Connection(http.client.HTTPConnection):
    def connect(self):
        super().connect()
        self.sock = TRUST.wrap_socket(self.sock, server_hostname="kubernetes")


class Way:
    def __init__(self, name, address):
        self.name, self.address = name, address
        self.tally = {"requests": 0, "told_to_retry": 0, "failed": []}

    def connection(self):
        return Connection(self.address, timeout=20)

    def ask(self, kind, connection, method, path, body=None, headers=None):
        began, reply, problem = time.time(), None, None
        try:
            connection.request(method, path, body, {**HEADERS, **(headers or {})})
            reply = connection.getresponse()
            said = b"" if kind == "watch" and reply.status == 200 else reply.read()
            problem = f"HTTP {reply.status}: {said[:200]}" if reply.status >= 300 else None
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            problem = repr(error)
        with counting:
            self.tally["requests"] += 1
            if reply and reply.status == 429 and reply.getheader("Retry-After"):
                self.tally["told_to_retry"] += 1
            elif problem:
                at = time.strftime("%T", time.localtime(began))
                self.tally["failed"].append(f"{at} +{time.time() - began:.1f}s {kind} {method}: {problem}")
        return None if problem else reply

    def write(self, kind, connection, seconds=0):
        name = f"traffic-{self.name}-{kind}"
        data = {"at": str(time.time())}
        body = json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}).encode()

        def slowly():
            yield body[:1]
            time.sleep(seconds)
            yield body[1:]

        path, length = f"{MAPS}/{name}?fieldManager=traffic", {"Content-Length": str(len(body))}
        self.ask(kind, connection, "PATCH", path, slowly() if seconds else body, length)

    def steady(self, kind):
        connection = self.connection()
        for writes in itertools.cycle((True, False)):
            # As in any pool, a connection that the server has closed is not used again.
            if kind == "new" or (connection.sock and select.select([connection.sock], [], [], 0)[0]):
                connection.close()
            if writes:
                self.write(kind, connection)
            else:
                self.ask(kind, connection, "GET", f"{MAPS}/kube-root-ca.crt")
            if done.wait(0.25):
                return

    def slow(self):
        while not done.is_set():
            connection = self.connection()
            self.write("slow", connection, 3)
            connection.close()

    def watch(self):
        """Its end is no failure: every client of a watch has to expect that."""
        while not done.wait(0.25):
            connection = self.connection()
            reply = self.ask("watch", connection, "GET", f"{MAPS}?watch=1&fieldSelector=metadata.name=workload")
            try:
                while reply and reply.readline():
                    pass
            except (OSError, http.client.HTTPException):
                pass
            connection.close()


def start(work, *arguments, waits=True):
    threading.Thread(target=work, args=arguments, daemon=not waits).start()


signal.signal(signal.SIGTERM, lambda *_: done.set())
ways = [Way(*word.split("=")) for word in sys.argv[1:]]
for number in range(3):
    for way in ways:
        start(way.slow)
        start(way.watch, waits=False)
        if number < 2:
            start(way.steady, ("new", "kept")[number])
    time.sleep(1)
Path("started").touch()
done.wait()
for thread in threading.enumerate():
    if not thread.daemon and thread is not threading.current_thread():
        thread.join()
with counting:
    Path("out").write_text(json.dumps({way.name: way.tally for way in ways}))
