"""A small internet for one test, in network namespaces that have no route beyond themselves.

Commands run on its near side, which has its own resolv.conf and trusted certificates. Servers are
threads of the test, with sockets on the far side:

    def test_a_host(internet):
        site = internet.serve(Site, "www.example.test")         # ports 80 and 443
        internet.beneath("run", "--allow-host", "*.example.test", "--", "curl", site.url)
        assert internet.lookups == ["www.example.test"]

For an ordinary user the namespaces lie in a user namespace, in which commands see uid 0.
"""

import contextlib
import json
import os
import pathlib
import socket
import ssl
import struct
import sys
import threading

from .checks import need
from .scene import BENEATH, REPO
from .servers import serving
from .trees import populate

PUBLIC, SECOND_PUBLIC, NAME_SERVER = "203.0.113.10", "203.0.113.11", "203.0.113.53"
PRIVATE = "10.9.0.10"
PUBLIC_6 = "2001:db8::10"
ADDRESSES = {
    "near": ["203.0.113.1/24", "10.9.0.1/24", "2001:db8::1/64"],
    "far": [f"{each}/24" for each in (PUBLIC, SECOND_PUBLIC, NAME_SERVER, PRIVATE)]
    + [f"{PUBLIC_6}/64"],
}
TRUSTED = "/etc/ssl/certs/ca-certificates.crt"
SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/opt", "/proc", "/sys"]
TYPE_A, TYPE_AAAA = 1, 28

CERTIFICATES = """
new="openssl req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
$new -subj /CN=authority -addext keyUsage=keyCertSign -keyout authority.key -out authority.pem
$new -subj /CN=server -CA authority.pem -CAkey authority.key -keyout server.key -out server.pem \\
    -addext basicConstraints=CA:FALSE -addext 'subjectAltName=DNS:*.example.test'
"""


class Internet:
    """Stands in for its scene: run(), start(), sh() and beneath() act on the near side."""

    def __init__(self, scene):
        self.scene = scene
        self.zone = {}  # a name's addresses, or a function that gives them
        self.lookups = []  # each name that was asked for, once for each lookup
        self._cleanup = contextlib.ExitStack()
        self._files = populate(scene.new_path("internet"), {
            "resolv.conf": f"nameserver {NAME_SERVER}\nsearch .\noptions timeout:30\n",
            "hosts": "127.0.0.1 localhost\n::1 localhost\n",
            "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
        })
        scene.sh(CERTIFICATES, cwd=self._files)
        scene.env["NODE_EXTRA_CA_CERTS"] = scene.env["SSL_CERT_FILE"] = TRUSTED
        self._enter = self._start_holder()
        name_server = self.bind(NAME_SERVER, 53, socket.SOCK_DGRAM)
        threading.Thread(target=self._answer_lookups, args=[name_server], daemon=True).start()
        self._cleanup.callback(_wake, name_server)

    def close(self):
        self._cleanup.close()

    def _start_holder(self):
        """Only what is needed is bound: a copy of another test's view would keep its daemon."""
        as_user = os.geteuid() != 0
        command = ["bwrap", "--unshare-net", "--cap-add", "ALL", "--dev-bind", "/dev", "/dev",
                   "--perms", "1777", "--dir", "/tmp", "--perms", "1777", "--dir", "/var/tmp"]
        if as_user:
            command += ["--unshare-user", "--uid", "0", "--gid", "0"]
        for path in (*SYSTEM, REPO, (REPO / ".tools").resolve(), BENEATH.parent, self.scene.dir):
            if os.path.islink(path):
                command += ["--symlink", os.readlink(path), path]
            else:
                command += ["--bind-try", path, path]
        for name in ("resolv.conf", "hosts", "nsswitch.conf"):
            command += ["--ro-bind", self._files / name, os.path.realpath(f"/etc/{name}")]
        command += ["--ro-bind", self._files / "authority.pem", TRUSTED]
        if os.path.isdir("/etc/ssh/ssh_config.d"):  # ssh would not like its owner
            command += ["--tmpfs", "/etc/ssh/ssh_config.d"]

        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._cleanup.enter_context(self._channel)
        with theirs:
            self.scene.start(*command, sys.executable, "-IS",
                             pathlib.Path(__file__).with_name("namespaces.py"),
                             json.dumps(ADDRESSES), stdin=theirs,
                             env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})
        pid = self._channel.recv(100).decode()
        assert pid, "the namespaces could not be made"
        return [need("nsenter"), "--target", pid, "--net", "--mount",
                *(["--user", "--preserve-credentials"] if as_user else []), "env", "-C"]

    def bind(self, address, port, kind=socket.SOCK_STREAM, side="far"):
        self._channel.send(json.dumps([side, kind, address, port]).encode())
        (fd,) = socket.recv_fds(self._channel, 1, 1)[1]
        return self._cleanup.enter_context(socket.socket(fileno=fd))

    def serve(self, handler, *names, address=PUBLIC, ports=(80, 443), **attributes):
        """Starts a server, as by servers.serving(). Port 443 speaks TLS for *.example.test."""
        self.zone.update({name: [address] for name in names})
        listeners = [self.bind(address, port) for port in ports]
        if 443 in ports:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self._files / "server.pem", self._files / "server.key")
            listeners[ports.index(443)] = self._cleanup.enter_context(context.wrap_socket(
                listeners[ports.index(443)], server_side=True, do_handshake_on_connect=False))
        url = f"https://{names[0]}" if names else None
        return self._cleanup.enter_context(serving(handler, *listeners, url=url, **attributes))

    def _answer_lookups(self, server):
        with contextlib.suppress(OSError):
            while (received := server.recvfrom(512))[0]:
                server.sendto(self._answer(received[0]), received[1])

    def _answer(self, query):
        labels, at = [], 12
        while query[at]:
            labels.append(query[at + 1:at + 1 + query[at]].decode("latin-1"))
            at += 1 + query[at]
        name, (kind,) = ".".join(labels), struct.unpack_from("!H", query, at + 1)
        found = self.zone.get(name)
        if kind == TYPE_A:
            self.lookups.append(name)
        if callable(found):
            found = found() if kind == TYPE_A else []
        family = socket.AF_INET if kind == TYPE_A else socket.AF_INET6
        answers = [socket.inet_pton(family, each) for each in found or []
                   if (":" in each) == (kind == TYPE_AAAA)]
        flags = 0x8183 if found is None else 0x8180
        return query[:2] + struct.pack("!5H", flags, 1, len(answers), 0, 0) + query[12:at + 5] + \
            b"".join(struct.pack("!3HIH", 0xc00c, kind, 1, 0, len(each)) + each for each in answers)

    def start(self, *command, **keywords):
        return self.scene.start(*self._enter, self.scene.workspace, *command, **keywords)

    def run(self, *command, **keywords):
        __tracebackhide__ = True
        return self.scene.run(*self._enter, self.scene.workspace, *command, **keywords)

    def sh(self, script, *arguments, **keywords):
        __tracebackhide__ = True
        return self.run("sh", "-ec", script, "sh", *arguments, **keywords)

    def beneath(self, *arguments, **keywords):
        __tracebackhide__ = True
        return self.run(BENEATH, *arguments, **keywords)


def _wake(unconnected):
    with contextlib.suppress(OSError):  # it says ENOTCONN, and wakes the reader all the same
        unconnected.shutdown(socket.SHUT_RD)
