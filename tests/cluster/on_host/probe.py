"""probe.py KUBECONFIG OUT ADDRESS...: write to every API server ten times a second, until SIGTERM.

OUT gets the longest time in which no server took a write, with the time of day at which to look in the hosts' logs,
and for each server its own longest gap and the last number that it acknowledged. A replaced KUBECONFIG is read again,
as a client that follows a CA's rotation would.
"""

import base64
import http.client
import json
import os
import re
import signal
import ssl
import sys
import tempfile
import threading
import time

kubeconfig, out, *servers = sys.argv[1:]
done = threading.Event()
writes = {address: [] for address in servers}
acknowledged = {}


def connect(address):
    with open(kubeconfig) as file:
        data = {key: base64.b64decode(value) for key, value in re.findall(r"([a-z-]+)-data: (\S+)", file.read())}
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=data["certificate-authority"].decode())
    with tempfile.NamedTemporaryFile() as pair:
        pair.write(data["client-certificate"] + data["client-key"])
        pair.flush()
        context.load_cert_chain(pair.name)
    return http.client.HTTPSConnection(address, 6443, context=context, timeout=1)


def keep_writing(address):
    name, version, number = "probe-" + address.replace(":", "-"), None, 0
    while not done.wait(0.1):
        if version != os.stat(kubeconfig).st_ino:
            version, connection = os.stat(kubeconfig).st_ino, connect(address)
        number += 1
        body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"number": str(number)}}
        path = f"/api/v1/namespaces/default/configmaps/{name}?fieldManager=probe"
        try:
            connection.request("PATCH", path, json.dumps(body), {"Content-Type": "application/apply-patch+yaml"})
            reply = connection.getresponse()
            reply.read()
        except (OSError, http.client.HTTPException):
            connection.close()
            continue
        if reply.status < 300:
            writes[address].append(time.monotonic())
            acknowledged[address] = number


def longest_gap(times):
    marks = [start, *sorted(each for each in times if start < each < end), end]
    return max((round(later - earlier, 2), earlier) for earlier, later in zip(marks, marks[1:]))


signal.signal(signal.SIGTERM, lambda *_: done.set())
threads = [threading.Thread(target=keep_writing, args=(address,)) for address in servers]
for thread in threads:
    thread.start()
while not acknowledged and not done.wait(0.1):
    pass
start = time.monotonic()
open(out + ".started", "w").close()
done.wait()
end = time.monotonic()
for thread in threads:
    thread.join()
with open(out, "w") as file:
    gaps = {address: longest_gap(times)[0] for address, times in writes.items()}
    everywhere, began = longest_gap([each for times in writes.values() for each in times])
    at = time.strftime("%T", time.localtime(time.time() - time.monotonic() + began))
    json.dump({"gap": everywhere, "at": at, "gaps": gaps, "acknowledged": acknowledged}, file)
