"""Python code under the unit tests may reach only the sockets that a test has set up.

The suite's own process loads this, and so does each Python that it starts. The product takes a failed connection for an
answer, so a refusal is also written to a file, which fails the test.
"""

import os
import sys

_EVENTS = {"socket.bind", "socket.connect", "socket.sendto", "socket.getaddrinfo"}


def _guard(event, args):
    folder = event in _EVENTS and os.environ.get("DAY2_TEST_SOCKETS")
    if not folder:
        return
    address = args[:2] if event == "socket.getaddrinfo" else args[1]
    if not isinstance(address, tuple):  # a file
        return
    if event == "socket.getaddrinfo":
        allowed = (
            not any(each.isalpha() for each in str(address[0] or "").replace("localhost", "")) or ":" in address[0]
        )
    else:
        allowed = event == "socket.bind" or os.path.exists(f"{folder}/{address[0]} {address[1]}")
    if not allowed:
        with open(f"{folder}/refused", "a") as file:
            file.write(f"{event} {address}\n")
        raise PermissionError(f"no test has set up {address}")


sys.addaudithook(_guard)
