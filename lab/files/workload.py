"""A pod that uses the API by its Service, with its own token. Like a leader, it exits after ten seconds without."""

import http.client
import json
import os
import socket
import ssl
import sys
import time
from pathlib import Path

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
NAME = socket.gethostname()


def write(note: str) -> int:
    trust = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
    connection = http.client.HTTPSConnection(os.environ["KUBERNETES_SERVICE_HOST"], context=trust, timeout=2)
    body = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "workload"},
        "data": {NAME: time.ctime() + note},
    }
    headers = {
        "Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}",
        "Content-Type": "application/apply-patch+yaml",
    }
    try:
        path = f"/api/v1/namespaces/default/configmaps/workload?fieldManager={NAME}"
        connection.request("PATCH", path, json.dumps(body), headers)
        return connection.getresponse().status
    finally:
        connection.close()


written, problem, remark = None, "", ""
while written is None or time.monotonic() - written < 10:
    try:
        problem = f"HTTP {(status := write(remark))}"
        remark = ", once refused" if status == 401 else remark
        written = time.monotonic() if status < 300 else written
    except (OSError, http.client.HTTPException) as error:
        problem = repr(error)
    time.sleep(1)
sys.exit(f"No write for ten seconds: {problem}")
