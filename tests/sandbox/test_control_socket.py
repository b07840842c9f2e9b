"""A daemon's control socket hears its user alone, and only what is well formed."""

import os
import socket
import stat

import pytest

from harness import need
from sandboxed import Shell, await_parking, daemons, python_inside

pytestmark = pytest.mark.mount_suite

PROTOCOL = b"beneath-control 1\0"
ASK = """
import os, socket
os.chdir(%r)
with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as control:
    control.connect(%r)
    try:
        control.send(b"beneath-control 1\\0status\\0")
    except BrokenPipeError:
        pass
    try:
        reply = control.recv(65536)
    except ConnectionResetError:
        reply = control.recv(65536)
    print(reply.split(b"\\0")[1].decode())
"""


def ask(path, packet):
    """The words of the reply, after the protocol's."""
    directory = os.open(path.parent, os.O_PATH)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as control:
        control.settimeout(30)
        control.connect(f"/proc/self/fd/{directory}/{path.name}")
        os.close(directory)
        control.send(packet)
        reply = control.recv(65536)
    assert reply.startswith(PROTOCOL)
    return reply.decode().split("\0")[1:-1]


@pytest.fixture
def shell(scene):
    running = Shell(scene)
    await_parking(scene)
    yield running
    running("touch still-served ~/.still-served")
    running.end()


@pytest.fixture
def sockets(scene, shell):
    """Of the view's daemon, and of the home's."""
    return [next(scene.runtime.glob(f"beneath/sockets/{kind}.*")) for kind in ("view", "home")]


def test_what_is_malformed_oversized_or_of_another_version_is_refused(scene, sockets):
    for path in sockets:
        for packet, cause in [
            (b"status", "malformed"), (b"\0", "malformed"), (PROTOCOL, "malformed"),
            (PROTOCOL + b"dance\0", "malformed"), (PROTOCOL + b"status\0more\0", "malformed"),
            (PROTOCOL + b"leave\0-1\0", "malformed"), (PROTOCOL + b"leave\0", "malformed"),
            (PROTOCOL + b"leave\0" + b"1\0", "out of turn"), (PROTOCOL + b"done\0", "out of turn"),
            (PROTOCOL + b"join\0" + b"x" * 70000 + b"\0", "too large"),
            (b"beneath-control 2\0status\0", "another version"),
        ]:
            verb, _, text = ask(path, packet)
            assert verb == "refused" and cause in text, packet[:50]
    assert ask(sockets[0], PROTOCOL + b"status\0") == [
        "state", str(daemons(scene)[0]["pid"]), "1", "0"]


def test_a_home_makes_no_mount_point_outside_itself(scene, sockets):
    for source in ("/home/../out", "/home//out", "/out", ""):
        words = ["join", str(scene.dir / "log"), "4096", "directory", source, "/x", "", ""]
        assert ask(sockets[1], PROTOCOL + "\0".join(words).encode())[0] == "refused"
    assert ask(sockets[1], PROTOCOL + b"join\0")[0] == "refused"
    assert not list(scene.dir.glob("**/out"))


def test_it_is_the_users_alone(scene, sockets):
    for path in (*sockets, sockets[0].parent, scene.runtime / "beneath"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0


def test_no_sandbox_or_container_is_heard(scene, sockets):
    for path in sockets:
        program = ASK % (str(path.parent), path.name)
        assert scene.run("/usr/bin/python3", "-c", program).stdout == "state\n"

        hidden = python_inside(scene, program, "--expose-rw", scene.runtime, status=1)
        assert "FileNotFoundError" in hidden.stderr
        # These are given the path: a sandbox of another runtime directory, and a container.
        runtime = scene.new_path("runtime")
        runtime.mkdir(mode=0o700)
        assert python_inside(scene, program, "--expose", scene.runtime, "--home", "other",
                             env={"XDG_RUNTIME_DIR": runtime}).stdout == "refused\n"
        assert scene.run(need("bwrap"), "--bind", "/", "/", "/usr/bin/python3", "-c",
                         program).stdout == "refused\n"
