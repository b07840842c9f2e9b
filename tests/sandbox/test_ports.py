"""--host-port and --publish."""

import hashlib
import socket
import socketserver
import subprocess
import sys

import pytest

from harness import wait_until
from harness.servers import on_loopback, serving
from sandboxed import inside, python_inside, start_inside
from sites import Site

CLOSED = pytest.mark.parametrize("closed", ["--no-network", "--allow-host=@none"])
# Answers one call with 4 MiB, and exits at once.
ONE_ANSWER = """
import socket, sys
address = sys.argv[1]
listener = socket.create_server((address, 3000), family=socket.AF_INET6 if ":" in address else 2)
print(flush=True)
listener.accept()[0].sendall(bytes(4 << 20))
"""
COUNT = "import socket; print(len(socket.create_connection(('{}', 3000)).makefile('rb').read()))"


class Digest(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.requests.append(hashlib.sha256(self.rfile.read()).digest())


@CLOSED
def test_a_port_of_the_hosts_is_brought_inside_and_no_other(scene, closed):
    with on_loopback(Site) as site, on_loopback(Site) as other:
        urls = f"localhost:{site.port} 127.0.0.1:{site.port} [::1]:{site.port}"
        ports = [f"--host-port={site.port}"]
        result = inside(scene, f"curl -gs {urls}; curl -s 127.0.0.1:{other.port}", closed, *ports,
                        status=7)
        assert (result.stdout, result.stderr, other.calls) == ("hello\n" * 3, "", [])
        inside(scene, f"curl -s 127.0.0.1:{other.port}", *ports)


@pytest.mark.mount_suite
def test_what_a_command_sends_just_before_it_ends_arrives(scene):
    with on_loopback(Digest) as server:
        python_inside(scene, f"""
import os, socket
for size in 1, 8 << 20, 2:
    socket.create_connection(("127.0.0.1", {server.port})).sendall(bytes(size))
os._exit(0)
""", "--no-network", f"--host-port={server.port}")
        wait_until(lambda: len(server.requests) == 3)
    assert set(server.requests) == {hashlib.sha256(bytes(n)).digest() for n in (1, 8 << 20, 2)}


def test_a_port_of_the_hosts_may_listen_on_ipv6_alone_or_not_at_all(internet):
    with serving(Site, internet.bind("::1", 3000, side="near")):
        result = inside(internet, "curl -s 127.0.0.1:3000; ! curl -s 127.0.0.1:3001",
                        "--no-network", "--host-port=3000", "--host-port=3001")
    assert result.stdout == "hello\n"


def test_a_low_port_can_be_brought_inside(scene):
    """Nothing is called: the host's port 1 is not the test's."""
    listening = inside(scene, "cat /proc/net/tcp", "--no-network", "--host-port=1").stdout
    assert " 0100007F:0001 " in listening


@CLOSED
@pytest.mark.parametrize("listens, called", [("127.0.0.1", "::1"), ("::1", "127.0.0.1")])
def test_a_published_port_shows_on_the_hosts_loopback(internet, scene, closed, listens, called):
    (scene.workspace / "server.py").write_text(ONE_ANSWER)
    run = start_inside(internet, f"exec {sys.executable} server.py {listens}", closed,
                       "--publish=3000", stderr=subprocess.PIPE)
    table = internet.sh("cat /proc/net/tcp /proc/net/tcp6").stdout.split()
    assert {word for word in table if word.endswith(":0BB8")} == {
        "0100007F:0BB8", "00000000000000000000000001000000:0BB8"}
    assert internet.run(sys.executable, "-c", COUNT.format(called)).stdout == f"{4 << 20}\n"
    assert (run.communicate()[1], run.returncode) == ("", 0)
    inside(internet, ":", closed, "--publish=3000")


def test_one_sandbox_can_call_what_another_publishes(internet, scene):
    (scene.workspace / "server.py").write_text(ONE_ANSWER)
    start_inside(internet, f"{sys.executable} server.py 127.0.0.1", "--no-network",
                 "--publish=3000")
    assert "taken" in inside(internet, ":", "--no-network", "--publish=3000", status=125).stderr
    client = COUNT.format("localhost")
    python_inside(internet, client, "--no-network", status=1)
    result = python_inside(internet, client, "--no-network", "--host-port=3000")
    assert result.stdout == f"{4 << 20}\n"


@pytest.mark.parametrize("network", ["--network", "--no-network", "--allow-host=@none"])
def test_a_port_that_is_taken_stops_the_run_before_it_starts(scene, network):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = inside(scene, "touch ran", network, f"--publish={port}", status=125)
    assert f"--publish {port}: the port is taken" in result.stderr
    assert not (scene.workspace / "ran").exists()
    assert not list(scene.runtime.glob("beneath/proxies/*/*"))
