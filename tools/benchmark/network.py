"""The two ends of the network rows.

The server poses as an HTTP proxy, and after CONNECT sends as many bytes as it is asked for. So
one client serves for both subjects: natively https_proxy names the server, and under `run` it
names beneath's proxy, which has the server as its upstream. All of it stays on loopback.
"""

import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

HOST = "bench.invalid"
BLOCK = bytes(range(256)) * 4096

CLIENT = f"""
import os, socket, sys
count, size = map(int, sys.argv[1:])
port = int(os.environ["https_proxy"].rpartition(":")[2])
connections = [socket.create_connection(("127.0.0.1", port)) for _ in range(count)]
for connection in connections:
    connection.sendall(b"CONNECT {HOST}:443 HTTP/1.1\\r\\n\\r\\n")
for connection in connections:
    print(connection.recv(4096).split()[1].decode())
for connection in connections:
    connection.sendall(b"%d\\n" % size)
block = bytearray(1 << 20)
for connection in connections:
    total = last = 0
    while got := connection.recv_into(block):
        total, last = total + got, block[got - 1]
    print(total, last)
"""


class _Handler(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        with suppress(OSError, ValueError):
            while self.rfile.readline().strip():
                pass
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            for left in range(int(self.rfile.readline()), 0, -len(BLOCK)):
                self.connection.sendall(memoryview(BLOCK)[:left])


class _Server(socketserver.ThreadingTCPServer):
    request_queue_size = 1024
    daemon_threads = True


@contextmanager
def serving() -> Iterator[dict[str, str]]:
    """Yields the variables that lead to the server."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield {"https_proxy": f"http://127.0.0.1:{server.server_address[1]}"}
        finally:
            server.shutdown()
