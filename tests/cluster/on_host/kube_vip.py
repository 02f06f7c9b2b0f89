"""A stand-in for kube-vip in ARP mode, with Kubespray's timings: a lease of 5 s, renewed within 3 s, tried each second.

Like the real one it reads its kubeconfig once, talks to 127.0.0.1, exits when it loses the lease, and gives it up at
SIGTERM.
"""

import base64
import datetime
import http.client
import json
import os
import random
import re
import signal
import ssl
import subprocess
import sys
import threading
import time
from pathlib import Path

ME, VIP = os.environ["vip_nodename"], os.environ["address"]  # noqa: SIM112
LEASES, NAME = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases", "plndr-cp-lock"
found = re.findall(r"([a-z-]+)-data: (\S+)", Path("/etc/kubernetes/admin.conf").read_text())
data = {key: base64.b64decode(value) for key, value in found}
context = ssl.create_default_context(cadata=data["certificate-authority"].decode())
context.check_hostname = False
Path("/pair").write_bytes(data["client-certificate"] + data["client-key"])
context.load_cert_chain("/pair")


def ask(method, path, body=None):
    connection = http.client.HTTPSConnection("127.0.0.1", 6443, context=context, timeout=1)
    try:
        connection.request(method, path, body and json.dumps(body), {"Content-Type": "application/json"})
        reply = connection.getresponse()
        return json.load(reply) if reply.status < 300 else None
    except (OSError, http.client.HTTPException):
        return None
    finally:
        connection.close()


def claim(holder):
    lease = ask("GET", f"{LEASES}/{NAME}")
    if not lease:
        return False
    now, spec = datetime.datetime.now(datetime.UTC), lease["spec"]
    is_taken = spec.get("holderIdentity") not in (None, "", ME)
    if is_taken and (now - datetime.datetime.fromisoformat(spec["renewTime"])).total_seconds() < 5:
        return False
    spec.update(holderIdentity=holder, renewTime=f"{now:%Y-%m-%dT%H:%M:%S.%fZ}")
    return bool(ask("PUT", f"{LEASES}/{NAME}", lease))


def busybox(words):
    subprocess.run(["/usr/bin/busybox", *words.split()], check=False, capture_output=True)


done, renewed = threading.Event(), None
signal.signal(signal.SIGTERM, lambda *_: done.set())
busybox(f"ip address del {VIP}/32 dev eth0")
ask("POST", LEASES, {"metadata": {"name": NAME}})
while not done.is_set() and not (renewed and time.monotonic() - renewed > 3):
    if claim(ME):
        if not renewed:
            busybox(f"ip address add {VIP}/32 dev eth0")
            busybox(f"arping -U -c 1 -w 1 -I eth0 {VIP}")
        renewed = time.monotonic()
    done.wait(1 if renewed else random.uniform(1, 2.2))
busybox(f"ip address del {VIP}/32 dev eth0")
if not done.is_set():
    sys.exit("lost the lease")
if renewed:
    claim("")
