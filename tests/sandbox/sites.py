"""The servers that the tests of the network call, and a client that sends the proxy raw bytes."""

import base64
import contextlib
import pickle
import socket
import socketserver
import threading
import urllib.parse

from harness.servers import Handler
from sandboxed import python_inside

# What a program inside starts with.
PRELUDE = """
import os, socket, sys

def proxy():
    host, port = os.environ["https_proxy"].removeprefix("http://").split(":")
    return socket.create_connection((host, int(port)))

def read_all(connection):
    with connection.makefile("rb") as stream:
        return stream.read()

def tunnel(target):
    connection = proxy()
    connection.sendall(b"CONNECT %s HTTP/1.1\\r\\n\\r\\n" % target.encode())
    head = b""
    while not head.endswith(b"\\r\\n\\r\\n") and (byte := connection.recv(1)):
        head += byte
    return connection, head
"""
EXCHANGE = PRELUDE + """
import pickle
answers = []
for request in pickle.load(sys.stdin.buffer):
    with proxy() as connection:
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        answers.append(read_all(connection))
pickle.dump(answers, sys.stdout.buffer)
"""


def exchange(scene, requests, *options, **keywords):
    """Sends each request on a connection of its own, from one sandbox, and returns the answers."""
    __tracebackhide__ = True
    result = python_inside(scene, EXCHANGE, *options, input=pickle.dumps(list(requests)),
                           text=False, **keywords)
    return pickle.loads(result.stdout)


def as_bytes(text):
    return text if isinstance(text, bytes) else text.encode()


def get(host, path="/", fields=""):
    return b"GET http://%s%s HTTP/1.1\r\n%s\r\n" % (as_bytes(host), path.encode(), fields.encode())


def connect(host, port=80):
    """A tunnel, and a request through it."""
    return b"CONNECT %s:%d HTTP/1.1\r\n\r\nGET / HTTP/1.0\r\n\r\n" % (as_bytes(host), port)


def socks(host, port=80):
    name = as_bytes(host)
    request = b"\5\1\0\3%c%s%s" % (len(name), name, port.to_bytes(2, "big"))
    return b"\5\1\0" + request + b"GET / HTTP/1.0\r\n\r\n"


def in_every_way(host):
    return [get(host), connect(host), socks(host)]


def outcome(answer):
    """"reached", an HTTP status, or "socks" and its code."""
    if answer.endswith(b"hello\n"):
        return "reached"
    return f"socks {answer[3]}" if answer[0] == 5 else int(answer.split()[1])


REACHED = ["reached"] * 3
REFUSED = [403, 403, "socks 2"]
MALFORMED = [400, 400, "socks 1"]


class Site(Handler):
    def do_GET(self):
        if self.path == "/chunked":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
                             b"3;note\r\nhel\r\n3\r\nlo\n\r\n0\r\nLast: word\r\n\r\n")
        elif self.path in ("/unstated", "/endless"):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nhello\n")
            self.close_connection = True
            while self.path == "/endless":
                self.wfile.write(bytes(1 << 16))
        elif self.path == "/cut":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nhel")
            self.close_connection = True
        elif self.path == "/upgrade":
            self.wfile.write(b"HTTP/1.1 101 Go on\r\nUpgrade: echo\r\nConnection: upgrade\r\n\r\n")
            self.wfile.write(self.rfile.read())
        else:
            self.reply(b"hello\n")

    do_HEAD = do_GET

    def do_POST(self):
        self.reply(self.read_body())


class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        while data := self.request.recv(1 << 16):
            self.request.sendall(data)


def pump(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def join(first, second):
    threading.Thread(target=pump, args=[first, second], daemon=True).start()
    pump(second, first)


class HttpUpstream(Handler):
    """A company's proxy. It wants a password, and takes every call to the loopback port `to`."""

    CREDENTIALS = "me:p%40ss"
    rbufsize = 0

    def authorized(self):
        wanted = base64.b64encode(urllib.parse.unquote(self.CREDENTIALS).encode()).decode()
        if self.headers["Proxy-Authorization"] == f"Basic {wanted}":
            return True
        self.reply(b"", 407)
        return False

    def do_CONNECT(self):
        self.close_connection = True
        if self.authorized():
            with socket.create_connection(("127.0.0.1", self.server.to)) as target:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                join(self.connection, target)

    def do_GET(self):
        if self.authorized():
            self.reply(b"hello\n")


class SocksUpstream(socketserver.StreamRequestHandler):
    """Notes each name and port, and takes every call to the loopback port `to`."""

    rbufsize = 0

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\0")
        name = self.rfile.read(self.rfile.read(5)[4]).decode()
        self.server.requests.append((name, int.from_bytes(self.rfile.read(2), "big")))
        with socket.create_connection(("127.0.0.1", self.server.to)) as target:
            self.wfile.write(b"\5\0\0\1" + bytes(6))
            join(self.connection, target)
