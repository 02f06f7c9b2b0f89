import socket
import subprocess
import sys

import pytest


def test_a_socket_that_no_test_set_up_fails_the_test(sockets):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        with pytest.raises(PermissionError):
            socket.create_connection(address)
        subprocess.run([sys.executable, "-c", f"import socket; socket.socket().connect({address})"], check=False)
        assert sockets.take_refused().count(str(address[1])) == 2
        sockets.allow(*address)
        socket.create_connection(address).close()
