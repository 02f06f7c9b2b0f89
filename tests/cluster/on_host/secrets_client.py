"""secrets_client.py ADDRESS...: until SIGTERM, write a Secret through each API server, and read it through all.

A server that is restarting may refuse or drop a connection. Any answer but the right one is a failure. The file `out`
gets the number of reads, the failures, and the last write that each server has acknowledged.
"""

import base64
import http.client
import itertools
import json
import signal
import ssl
import sys
import threading
from pathlib import Path

SECRETS = "/api/v1/namespaces/default/secrets"
TRUST = ssl.create_default_context(cafile="ca.crt")
HEADERS = {"Authorization": f"Bearer {Path('token').read_text()}", "Content-Type": "application/apply-patch+yaml"}
done, found = threading.Event(), {"reads": 0, "failed": [], "written": {}}


def ask(address, method, path, body=None):
    connection = http.client.HTTPSConnection(address, 6443, context=TRUST, timeout=5)
    try:
        connection.request(method, path, body and json.dumps(body), HEADERS)
        reply = connection.getresponse()
        answer = reply.read()
    except (OSError, http.client.HTTPException):
        return None
    finally:
        connection.close()
    if reply.status >= 300:
        found["failed"].append(f"{method} {path} at {address}: {reply.status} {answer[:200]}")
        return None
    return json.loads(answer)


signal.signal(signal.SIGTERM, lambda *_: done.set())
for number, writer in enumerate(itertools.cycle(sys.argv[1:])):
    name, data = f"by-{writer}", {"number": base64.b64encode(str(number).encode()).decode()}
    body = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": data}
    if ask(writer, "PATCH", f"{SECRETS}/{name}?fieldManager=client", body):
        found["written"][name] = number
        for reader in sys.argv[1:]:
            seen = ask(reader, "GET", f"{SECRETS}/{name}")
            found["reads"] += bool(seen)
            if seen and seen["data"] != data:
                found["failed"].append(f"{reader} has {seen['data']} in {name}, not {data}")
        Path("started").touch()
    if done.wait(0.3):
        break
Path("out").write_text(json.dumps(found))
