"""watch.py OUT ADDRESS...: note, until SIGTERM, the most etcd members whose peer port was closed at one time."""

import signal
import socket
import sys
import threading

out, *members = sys.argv[1:]
done = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: done.set())


def closed(address):
    try:
        socket.create_connection((address, 2380), 0.3).close()
    except OSError:
        return True
    return False


most = 0
while not done.wait(0.1):
    most = max(most, sum(map(closed, members)))
with open(out, "w") as file:
    file.write(str(most))
