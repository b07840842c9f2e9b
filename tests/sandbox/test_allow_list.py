"""What an allow-list lets through. The table of addresses is in tests/unit/test_network.c."""

import contextlib
import json
import os
import signal
import subprocess

import pytest

from harness import BENEATH, wait_until
from harness.files import read
from harness.internet import NAME_SERVER, PRIVATE, PUBLIC, PUBLIC_6, SECOND_PUBLIC
from harness.processes import children_of, has_ended
from harness.servers import on_loopback
from sandboxed import assert_nothing_left, inside, python_inside, start_inside
from sites import (MALFORMED, REACHED, REFUSED, HttpUpstream, Site, SocksUpstream, connect,
                   exchange, get, in_every_way, outcome, socks)

WWW = "www.example.test"
OTHER = "other.example.test"
# Fetches each URL that it is given, and prints the status.
FETCHER = "echo ready; while read -r url; do curl -so /dev/null -w '%{http_code}\\n' $url; done"


def allowing(*entries):
    return [f"--allow-host={entry}" for entry in entries]


def outcomes(world, hosts, *options, **keywords):
    """For each host, what a plain request, CONNECT and SOCKS5 came to."""
    requests = [request for host in hosts for request in in_every_way(host)]
    found = [outcome(answer) for answer in exchange(world, requests, *options, **keywords)]
    return {host: found[3 * i:3 * i + 3] for i, host in enumerate(hosts)}


def fetch(fetcher, url):
    print(url, file=fetcher.stdin, flush=True)
    return int(fetcher.stdout.readline())


def proxy_of(run):
    def find():
        for child in children_of(run.pid):
            with contextlib.suppress(OSError):  # some children last only a moment
                if read(f"/proc/{child}/comm") == b"beneath-proxy\n":
                    return child

    return wait_until(find, "the proxy")


def test_only_what_is_listed_is_reached_or_even_looked_up(internet):
    listed = [WWW, "a.wild.test", "a.b.wild.test"]
    unlisted = [OTHER, "example.test", f"sub.{WWW}", f"{WWW}.evil.test", f"x{WWW}", "wild.test",
                "notwild.test", PUBLIC]
    site = internet.serve(Site, *listed, *unlisted)
    assert outcomes(internet, listed + unlisted, *allowing(WWW, "*.wild.test")) == {
        **dict.fromkeys(listed, REACHED), **dict.fromkeys(unlisted, REFUSED)}
    assert set(internet.lookups) == set(listed)
    assert len(site.calls) == 3 * len(listed)

    assert inside(internet, f"curl -s {OTHER}").stdout == "hello\n"
    assert OTHER in internet.lookups


def test_the_proxy_is_the_only_way_out(internet):
    internet.serve(Site, WWW)
    program = f"""
import socket
def works(step):
    try:
        return bool(step())
    except OSError:
        return False
print(works(lambda: socket.create_connection(("{PUBLIC}", 80))),
      works(lambda: socket.gethostbyname("{WWW}")),
      works(lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(bytes(17), ("{NAME_SERVER}", 9))),
      len(socket.if_nameindex()) > 1)
"""
    assert python_inside(internet, program, *allowing(WWW, PUBLIC)).stdout.split() == ["False"] * 4
    assert not internet.lookups
    assert python_inside(internet, program).stdout.split() == ["True"] * 4


def test_with_an_empty_list_nothing_is_reachable(internet, scene):
    site = internet.serve(Site, WWW)
    scene.config.write_text(f"[profile emptied]\nallow-host = {WWW}\nallow-host -= {WWW}\n")
    for options in (allowing("@none"), ["--profile", "emptied"]):
        assert outcomes(internet, [WWW, PUBLIC], *options) == {WWW: REFUSED, PUBLIC: REFUSED}
    cut = inside(internet, f"curl -s {WWW}", "--no-network", *allowing(WWW), status=6)
    assert "no host is reached" in cut.stderr
    assert not site.calls and not internet.lookups


def test_without_a_port_80_and_443_are_meant(internet):
    internet.serve(Site, WWW, OTHER, "any.test", ports=(80, 443, 8080))
    requests = [way(host, port) for host, port in [(WWW, 8080), (OTHER, 80), (OTHER, 8080),
                                                   ("any.test", 8080)] for way in (connect, socks)]
    answers = exchange(internet, requests, *allowing(WWW, f"{OTHER}:8080", "any.test:*"))
    assert list(map(outcome, answers)) == [403, "socks 2"] * 2 + ["reached"] * 4
    assert inside(internet, f"curl -s https://{WWW}", *allowing(WWW)).stdout == "hello\n"


def test_the_name_that_is_judged_is_the_name_that_is_dialled(internet):
    site = internet.serve(Site, WWW)
    spelled = ["WWW.Example.TEST", f"{WWW}."]
    odd = [f"evil.test\0.{WWW}", f"{WWW}\0.evil.test", f"evil.test%00.{WWW}", f"evil%2e{WWW}",
           f"evil.test@{WWW}", f"evil.test .{WWW}", f"evil.test\\.{WWW}", f"evil.test#.{WWW}",
           f"{WWW}..", f".{WWW}", f"\N{LATIN SMALL LETTER DOTLESS I}.{WWW}",
           "203.28938", "0xcb.0.113.10", "0313.0.113.10", "3405803786", f"[{PUBLIC_6}%wire]"]
    assert outcomes(internet, spelled + odd, *allowing("*.example.test", "*")) == {
        **dict.fromkeys(spelled, REACHED), **dict.fromkeys(odd, MALFORMED)}
    assert internet.lookups == [WWW] * 6

    site.requests.clear()
    exchange(internet, [get("WWW.example.test.", fields="Host: evil.test\r\n")], *allowing(WWW))
    assert [headers.get_all("Host") for _, headers in site.requests] == [[WWW]]


def test_a_name_is_resolved_once_and_that_address_is_dialled(internet):
    first = internet.serve(Site)
    second = internet.serve(Site, address=SECOND_PUBLIC)
    for request in in_every_way(WWW):
        internet.zone[WWW] = lambda answers=[PUBLIC]: [answers.pop() if answers else SECOND_PUBLIC]
        assert outcome(*exchange(internet, [request], *allowing(WWW))) == "reached"
    assert (len(first.calls), second.calls, internet.lookups) == (3, [], [WWW] * 3)


def test_a_private_address_needs_an_exact_entry(internet, scene):
    site = internet.serve(Site, WWW, address=PRIVATE)
    internet.serve(Site)
    internet.zone["mixed.example.test"] = [PRIVATE, PUBLIC]
    assert outcomes(internet, [WWW, PRIVATE, "mixed.example.test"],
                    *allowing("*.example.test", "*")) == {
        WWW: REFUSED, PRIVATE: REFUSED, "mixed.example.test": REACHED}
    assert not site.calls
    assert any(record["path"] == f"{WWW}:80" and record["reason"] == "address"
               for record in scene.audit())
    assert "private address" in internet.beneath("why", f"http://{WWW}/").stdout

    assert outcomes(internet, [WWW, PRIVATE], *allowing("*", WWW, PRIVATE)) == {
        WWW: REACHED, PRIVATE: REACHED}


def test_each_address_of_a_host_is_tried(internet):
    site = internet.serve(Site, "six.test", address=PUBLIC_6)
    internet.serve(Site)
    internet.zone["both.test"] = ["2001:db8::99", SECOND_PUBLIC, PUBLIC]  # silent, closed, open
    hosts = ["six.test", f"[{PUBLIC_6}]", "both.test", "missing.test"]
    assert outcomes(internet, hosts, *allowing(*hosts)) == {
        **dict.fromkeys(hosts, REACHED), "missing.test": [502, 502, "socks 4"]}
    assert len(site.calls) == 6


def test_each_request_on_a_kept_connection_is_judged(internet):
    site = internet.serve(Site, WWW, OTHER)
    second = internet.serve(Site, "second.test", address=SECOND_PUBLIC)
    smuggled = get(OTHER, "/smuggled")
    post = b"POST http://%s/ HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % (WWW.encode(), len(smuggled))
    (answer,) = exchange(internet, [get(WWW) + get("second.test") + post + smuggled + get(OTHER)],
                         *allowing(WWW, "second.test"))
    assert [part[:3] for part in answer.split(b"HTTP/1.1 ")[1:]] == [b"200"] * 3 + [b"403"]
    assert [line for line, _ in site.requests] == ["GET / HTTP/1.1", "POST / HTTP/1.1"]
    assert len(second.requests) == 1 and OTHER not in internet.lookups


def test_fronting_and_uploads_to_an_allowed_host_are_not_stopped(internet):
    site = internet.serve(Site, WWW)
    script = f"curl -s -H 'Host: evil.test' -d secret https://{WWW}"
    assert inside(internet, script, *allowing(WWW)).stdout == "secret"
    assert site.requests[0][1]["Host"] == "evil.test"


def test_a_refusal_names_the_host_and_the_remedy(internet, scene):
    internet.serve(Site, WWW, OTHER)
    result = inside(internet, f"curl -s {WWW} {OTHER} {OTHER} {WWW}:8080", *allowing(WWW))
    assert f"{OTHER}:80 is not on the allow-list" in result.stdout
    assert f"`beneath allow {OTHER}`" in result.stdout
    assert f"`beneath allow {WWW}:8080`" in result.stdout
    assert f"  {OTHER}:80 (not on the allow-list)\n" in result.stderr
    assert f"--allow-host {OTHER}" in result.stderr and f"{WWW}:80 " not in result.stderr
    assert inside(internet, f"curl -s {WWW}", *allowing(WWW)).stderr == ""

    assert f"refused connect {OTHER}:80  (allow-host" in scene.beneath("log").stdout
    assert scene.beneath("log", "--hosts").stdout.splitlines() == [
        f"refused  {OTHER}:80", f"reached  {WWW}:80", f"refused  {WWW}:8080"]
    first = json.loads(scene.beneath("log", "--hosts", "--json").stdout.splitlines()[0])
    assert first == {"host": OTHER, "port": 80, "reached": False, "refusals": 2}
    assert "last logged: refused" in scene.beneath("why", f"{OTHER}:80").stdout
    assert scene.beneath("why", OTHER).stdout.startswith("host:")


def test_a_first_list_can_be_written_from_a_run(internet, scene):
    internet.serve(Site, WWW, OTHER, "third.test")
    script = f"curl -fs https://{WWW} http://{OTHER}"
    inside(internet, script, *allowing("*"))
    listed = scene.beneath("log", "--hosts").stdout.split()[1::2]
    scene.config.write_text("[hosts mine]\n" + "".join(f"allow-host = {each}\n" for each in listed))
    inside(internet, script + "; ! curl -fs third.test", *allowing("@mine"))


def test_allow_reaches_the_running_sandboxes_of_one_workspace(internet, scene):
    internet.serve(Site, WWW, OTHER)
    elsewhere = scene.new_path("elsewhere")
    elsewhere.mkdir()
    ours = [start_inside(internet, FETCHER, *allowing(entry)) for entry in (WWW, "@none")]
    others = [start_inside(internet, FETCHER, "-C", elsewhere, *allowing("@none")),
              start_inside(internet, FETCHER, "--no-network")]
    assert [fetch(each, WWW) for each in ours + others] == [200, 403, 403, 0]

    assert scene.beneath("allow", OTHER.upper()).stdout == \
        f"allowed {OTHER} in 2 running sandboxes\n"
    assert [fetch(each, OTHER) for each in ours + others] == [200, 200, 403, 0]
    assert [fetch(each, WWW) for each in ours] == [200, 403]
    explained = json.loads(scene.beneath("why", "--json", "--host", OTHER).stdout)
    assert {(each["pid"], each["allowed"], each["origin"]) for each in explained["sandboxes"]} == {
        (each.pid, True, "beneath allow") for each in ours}
    assert any(record["operation"] == "allow" for record in scene.audit())

    ours[0].communicate()
    ours[1].kill()
    ours[1].wait()
    wait_until(lambda: "no sandbox" in scene.beneath("allow", WWW, status=None).stderr)
    assert len(list(scene.runtime.glob("beneath/proxies/*/*"))) == 1
    assert inside(internet, f"curl -fs {OTHER}", *allowing(WWW), status=22)


def test_allow_works_from_outside_only(internet, scene):
    internet.serve(Site, WWW)
    script = f"""
        unset ASAN_OPTIONS UBSAN_OPTIONS  # they name a directory that is not shown
        ! {BENEATH} allow {WWW} || exit 1; find {scene.runtime} -type s; echo tried
        read -r _; curl -fs {WWW} || echo refused; read -r _; curl -fs {WWW}"""
    run = start_inside(internet, script, *allowing("@none"), "--expose", BENEATH.parent,
                       "--expose-rw", scene.runtime, stderr=subprocess.PIPE)
    print(file=run.stdin, flush=True)
    assert run.stdout.readline() == "refused\n"
    scene.beneath("allow", WWW)
    out, errors = run.communicate("\n")
    assert out == "hello\n" and "only from outside" in errors


def test_when_the_proxy_dies_the_network_is_closed(internet):
    internet.serve(Site, WWW)
    first, second = (start_inside(internet, FETCHER, *allowing(WWW), stderr=subprocess.PIPE)
                     for _ in range(2))
    assert fetch(first, WWW) == 200
    proxy = proxy_of(first)
    os.kill(proxy, signal.SIGKILL)
    wait_until(lambda: has_ended(proxy))
    assert (fetch(first, WWW), fetch(first, f"--noproxy {PUBLIC} {PUBLIC}")) == (0, 0)
    assert fetch(second, WWW) == 200
    assert "the proxy died" in first.communicate()[1]
    assert "the proxy died" not in second.communicate()[1]


def test_the_proxy_holds_nothing_of_the_workspace_and_ends_with_its_run(scene):
    with open(scene.workspace / "given", "w+") as given:
        run = start_inside(scene, "echo; read -r _", *allowing("@none"), pass_fds=[given.fileno()])
    proxy = f"/proc/{proxy_of(run)}"
    held = [os.readlink(f"{proxy}/fd/{fd}") for fd in os.listdir(f"{proxy}/fd")]
    assert not [path for path in held if str(scene.workspace) in path or path == "/dev/fuse"]
    assert os.readlink(f"{proxy}/cwd") == "/"
    run.kill()
    assert_nothing_left(scene)


def test_the_proxy_cannot_open_a_file_of_the_workspace(internet, scene):
    """The resolver reads the file that HOSTALIASES names."""
    internet.serve(Site, WWW)
    (scene.workspace / "aliases").write_text(f"short {WWW}\n")
    scene.env["HOSTALIASES"] = scene.workspace / "aliases"
    assert internet.sh("getent ahostsv4 short").stdout.startswith(PUBLIC)
    assert outcome(*exchange(internet, [get("short")], *allowing("short"))) == 502


def test_the_users_own_proxy_is_used_but_for_no_proxy(internet, scene):
    direct = internet.serve(Site, "in.example.test")
    with on_loopback(Site) as site:
        upstream = internet.serve(HttpUpstream, "proxy.test", address=PRIVATE, ports=(3128,),
                                  to=site.port)
        url = f"http://{HttpUpstream.CREDENTIALS}@proxy.test:3128"
        scene.env.update(http_proxy=url, HTTPS_PROXY=url, NO_PROXY="x.test, .in.example.test")
        assert outcomes(internet, [WWW, "in.example.test", OTHER],
                        *allowing(WWW, "in.example.test")) == {
            WWW: REACHED, "in.example.test": REACHED, OTHER: REFUSED}
    assert [line.rsplit(" ", 1)[0] for line, _ in upstream.requests] == [
        f"GET http://{WWW}/", f"CONNECT {WWW}:80", f"CONNECT {WWW}:80"]
    assert (len(site.calls), len(direct.calls)) == (2, 3) and WWW not in internet.lookups
    assert "p%40ss" not in inside(internet, "env", *allowing(WWW)).stdout

    wrong = {"HTTPS_PROXY": "me:wrong@proxy.test:3128"}
    (answer,) = exchange(internet, [connect(WWW)], *allowing(WWW), env=wrong)
    assert outcome(answer) == 502 and b"upstream proxy" in answer
    unusable = inside(internet, "touch ran", *allowing(WWW), status=125,
                      env={"HTTPS_PROXY": "gopher://me:secret@proxy.test"})
    assert "https_proxy" in unusable.stderr and "secret" not in unusable.stderr
    assert not (scene.workspace / "ran").exists()


def test_the_users_own_proxy_may_speak_socks(internet):
    with on_loopback(Site) as site:
        upstream = internet.serve(SocksUpstream, ports=(1080,), to=site.port)
        assert outcomes(internet, [WWW, OTHER], *allowing(WWW),
                        env={"all_proxy": f"socks5h://{PUBLIC}"}) == {WWW: REACHED, OTHER: REFUSED}
    assert upstream.requests == [(WWW, 80)] * 3 and not internet.lookups


def test_why_explains_a_host(scene):
    scene.config.write_text("[hosts work]\nallow-host = *.example.test\n"
                            "[profile p]\nallow-host = @work\nhost-port = 5432\n")

    def why(*arguments):
        return " ".join(scene.beneath("why", *arguments).stdout.split())

    assert why("--profile=p", "--host", WWW) == (
        f"host: {WWW}:443 a new run: allowed it matches `allow-host = *.example.test` "
        f"(@work, {scene.config}:4)")
    assert f"refused it is not on the allow-list add --allow-host {WWW}:22" in \
        why("--profile=p", f"ssh://git@{WWW}/repository")
    assert "allowed it matches `host-port = 5432`" in why("--profile=p", "localhost:5432")
    assert "add --host-port 81" in why("--profile=p", "localhost:81")
    assert "refused it is a private address" in why("--allow-host=*", PRIVATE)
    assert "the network is open" in why("--host", WWW)
    assert "cut off" in why("--no-network", "--host", WWW)
    unsure = scene.beneath("why", "--profile=p", "notes.txt")
    assert unsure.stdout.startswith("path:") and "add --host" in unsure.stderr
    (scene.workspace / "log:1").touch()
    assert why("log:1").startswith("path:")


@pytest.mark.parametrize("arguments, cause", [
    (["run", "--allow-host", f"https://{WWW}/", "true"], "no scheme"),
    (["run", "--allow-host", f".{WWW}", "true"], "*.example.org"),
    (["run", "--allow-host", f"{WWW}:65536", "true"], "a port is a number"),
    (["run", "--allow-host", "localhost:5432", "true"], "--host-port"),
    (["run", "--allow-host", "@cluade", "true"], 'did you mean "@claude"'),
    (["run", "--publish", "0", "true"], "from 1 to 65535"),
    (["run", "--publish", "80", "--host-port", "080", "true"], "cannot be both"),
    (["allow", "a b"], "only letters"),
    (["why", "--host", "a..b"], "is no host"),
    (["log", "--hosts", "--follow"], "cannot --follow"),
])
def test_a_wrong_call_names_its_cause(scene, arguments, cause):
    assert cause in scene.beneath(*arguments, status=2).stderr
