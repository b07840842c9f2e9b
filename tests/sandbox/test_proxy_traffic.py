"""How the proxy carries HTTP and tunnels, and what it does with clients that misbehave."""

import hashlib
import random

import pytest

from sandboxed import inside, python_inside
from sites import PRELUDE, Echo, Site, exchange, get, outcome

WWW = "www.example.test"
ALLOW = f"--allow-host={WWW}:*"

# These run again under ASan. TSan cannot see the locks of GIO's resolver.
pytestmark = pytest.mark.mount_suite


def test_bodies_arrive_whole_however_they_are_framed(internet, scene):
    internet.serve(Site, WWW)
    content = random.Random(1).randbytes(3 << 20)
    (scene.workspace / "large").write_bytes(content)
    result = inside(internet, f"""
        curl -sw '%{{num_connects}}\\n' {WWW}/chunked {WWW} {WWW}/unstated {WWW}
        curl -sIw '%{{num_connects}}\\n' {WWW} {WWW} -o /dev/null -o /dev/null
        for way in X-Plain:1 Transfer-Encoding:chunked Expect:100-continue; do
            curl -s -H $way --expect100-timeout 500 --data-binary @large {WWW} | sha256sum
        done
        ! curl -s {WWW}/cut > /dev/null""", ALLOW)
    assert result.stdout.split() == [
        *"hello 1 hello 0 hello 0 hello 1 1 0".split(),
        *[hashlib.sha256(content).hexdigest(), "-"] * 3]


def test_only_an_upgrade_that_was_asked_for_becomes_a_tunnel(internet):
    site = internet.serve(Site, WWW)
    fields = "Upgrade: echo\r\nConnection: upgrade\r\nProxy-Authorization: secret\r\n"
    asked, unasked = exchange(internet, [get(WWW, "/upgrade", fields) + b"\0raw",
                                         get(WWW, "/upgrade") + b"\0raw"], ALLOW)
    assert asked.startswith(b"HTTP/1.1 101") and asked.endswith(b"\r\n\r\n\0raw")
    assert outcome(unasked) == 502
    assert "Proxy-Authorization" not in site.requests[0][1]


def test_many_tunnels_carry_both_ways_at_once(internet):
    internet.serve(Echo, WWW, ports=(7,))
    result = python_inside(internet, PRELUDE + f"""
import random, threading
def send(connection, data):
    connection.sendall(data)
    connection.shutdown(socket.SHUT_WR)
tunnels = [tunnel("{WWW}:7")[0] for _ in range(200)]
sent = [random.Random(i).randbytes(8 << 20 if i < 2 else 1000) for i in range(len(tunnels))]
for pair in zip(tunnels, sent):
    threading.Thread(target=send, args=pair).start()
print(sum(read_all(connection) == data for connection, data in zip(tunnels, sent)))
""", ALLOW)
    assert (result.stdout, result.stderr) == ("200\n", "")


def test_a_bad_request_is_refused_with_its_cause(internet, scene):
    site = internet.serve(Site, WWW)
    causes = {
        get(WWW, fields=f"X: {'x' * 40000}\r\n"): "over 32768 bytes",
        get(WWW, fields="Content-Length: 1\r\nTransfer-Encoding: chunked\r\n"): "stated twice",
        get(WWW, fields="Content-Length: -1\r\n"): "no number",
        get(WWW, fields="X: 1\r\n Host: evil.test\r\n"): "NAME: VALUE",
        get(WWW, fields="X: 1\rHost: evil.test\r\n"): "control character",
        get(WWW)[:-2]: "cut short",
        b"\x16\x03\x01\x02\x00": "HTTP or SOCKS5 is expected",
        f"GET / HTTP/1.1\r\nHost: {WWW}\r\n\r\n".encode(): "whole http:// URLs",
        f"GET https://{WWW}/ HTTP/1.1\r\n\r\n".encode(): "CONNECT for all else",
        f"CONNECT {WWW} HTTP/1.1\r\n\r\n".encode(): "HOST:PORT",
    }
    *answers, no_method, udp = exchange(
        internet, [*causes, b"\5\1\2", b"\5\1\0\5\3\0\1" + bytes(6)], ALLOW)
    for answer, cause in zip(answers, causes.values()):
        assert outcome(answer) == 400 and cause in answer.decode()
        assert any(cause in record["detail"] for record in scene.audit())
    assert (no_method, outcome(udp)) == (b"\5\xff", "socks 1")
    assert not site.calls


def test_a_header_that_never_ends_is_cut_off(scene):
    result = python_inside(scene, PRELUDE + """
import select
for piece, pause in (b"X: y\\r\\n" * 1000, 0), (b"x", 0.05):
    connection = proxy()
    connection.sendall(b"GET http://a.test/ HTTP/1.1\\r\\n")
    while not select.select([connection], [], [], pause)[0]:
        connection.sendall(piece)
    print(connection.recv(1000).decode().splitlines()[0])
""", "--allow-host=@none", "--proxy-timeout=3")
    assert result.stdout.splitlines() == [
        "HTTP/1.1 400 beneath: the header is over 32768 bytes, the limit",
        "HTTP/1.1 408 beneath: the header was not whole after 3 s, the limit"]


def test_a_client_that_never_reads_is_dropped_and_holds_up_no_other(internet):
    internet.serve(Site, WWW)
    result = python_inside(internet, PRELUDE + f"""
import select, urllib.request
plain, tunnelled = proxy(), tunnel("{WWW}:80")[0]
plain.sendall({get(WWW, "/endless")})
tunnelled.sendall(b"GET /endless HTTP/1.0\\r\\n\\r\\n")
print(urllib.request.urlopen("http://{WWW}/").read().decode(), end="")
for connection in plain, tunnelled:
    reset = select.poll()
    reset.register(connection, select.POLLERR)
    print(bool(reset.poll()[0][1] & select.POLLERR))
""", ALLOW, "--proxy-timeout=3")
    assert result.stdout == "hello\nTrue\nTrue\n"
    assert f"{WWW}:80 (the client read nothing for 3 s" in result.stderr


def test_connections_past_the_limit_are_turned_away_until_one_ends(internet):
    internet.serve(Echo, WWW, ports=(7,))
    result = python_inside(internet, PRELUDE + f"""
held = [tunnel("{WWW}:7") for _ in range(3)]
print(*(head.split()[1].decode() for _, head in held))
print(proxy().recv(1000).decode().splitlines()[0])
held[0][0].close()
while b" 200 " not in tunnel("{WWW}:7")[1]:
    pass
held[1][0].sendall(b"alive")
print(held[1][0].recv(5).decode())
""", ALLOW, "--proxy-connections=3")
    assert result.stdout.splitlines() == [
        "200 200 200",
        "HTTP/1.1 503 beneath: 3 connections are open, the limit; see --proxy-connections", "alive"]
    assert "--proxy-connections" in result.stderr
