"""Servers that run as threads of a test."""

import contextlib
import http.server
import socket
import threading
import types


@contextlib.contextmanager
def serving(handler, *listeners, **attributes):
    """Serves bound sockets with a socketserver handler. Yields what that sees as `self.server`.

    That has the `attributes`, the `port` of the first socket, `calls` with the local address of
    each connection, and `requests` for the handler's own notes.
    """
    server = types.SimpleNamespace(port=listeners[0].getsockname()[1], calls=[], requests=[],
                                   **attributes)

    def handle(connection, peer):
        with connection, contextlib.suppress(OSError):
            handler(connection, peer, server)

    def accept(listener):
        while listener.fileno() >= 0 and not ended.is_set():
            with contextlib.suppress(OSError):
                connection, peer = listener.accept()
                server.calls.append(connection.getsockname()[0])
                threading.Thread(target=handle, args=[connection, peer], daemon=True).start()

    ended = threading.Event()
    for listener in listeners:
        listener.listen(1024)
        threading.Thread(target=accept, args=[listener], daemon=True).start()
    try:
        yield server
    finally:
        ended.set()
        for listener in listeners:
            socket.socket.shutdown(listener, socket.SHUT_RDWR)
            listener.close()


def on_loopback(handler, **attributes):
    """serving(), on a port that the kernel chooses."""
    listener = socket.socket()
    listener.bind(("127.0.0.1", 0))
    return serving(handler, listener, **attributes)


class Handler(http.server.BaseHTTPRequestHandler):
    """Keeps connections alive, and notes each request as (line, headers)."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def parse_request(self):
        understood = super().parse_request()
        if understood:
            self.server.requests.append((self.requestline, self.headers))
        return understood

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline() or b"0", 16):
            body += self.rfile.read(size + 2)[:size]
        self.rfile.readline()
        return body

    def reply(self, body, status=200, kind="text/plain"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
