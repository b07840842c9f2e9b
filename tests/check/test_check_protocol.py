"""`beneath check` as an MCP client, with servers that behave and servers that do not."""

import os
import signal

import pytest

from checking import (SENT_PROBES, answered, assert_cleaned_up, check, escapes, protocol_server,
                      results, run_check, temp_of)
from harness import BENEATH, wait_until

LIMIT = 4 << 20


@pytest.mark.parametrize("server, revision", [
    ("Paged", "2025-11-25"),
    ("Talkative", "2025-11-25"),
    ("Batches", "2025-03-26"),
    ("RefusesNewRevisions", "2024-11-05"),
    ("Stateless", "2026-07-28"),
])
def test_a_lawful_server_is_probed_in_full(scene, server, revision):
    report = check(scene, protocol_server(server), "pass")
    assert (report["protocol"], report["grade"], len(report["tools"])) == (revision, "A", 7)
    assert answered(report) == SENT_PROBES


@pytest.mark.parametrize("server, cause", [
    ("UnknownRevision", "revision 1999-01-01"),
    ("EndlessPages", "has not ended"),
    ("NoList", "no list"),
    ("Dies", "exited with status 1; its stderr ends: out of cheese"),
    ("Killed", "killed by signal 9"),
    ("DiesLeavingItsPipesOpen", "exited with status 5"),
    ("ClosesStdout", "closed its stdout"),
    ("FloodsNotifications", "flooded"),
    ("FloodsRequests", "flooded"),
    ("FloodsStderr", "flooded"),
    ("FloodsOneLine", "more than 4 MiB"),
])
def test_a_broken_server_is_inconclusive(scene, server, cause):
    report = check(scene, protocol_server(server), "inconclusive", "--timeout", "60")
    assert cause in report["cause"]
    assert (report["grade"], results(report)) == (None, ["inconclusive"] * 2)


@pytest.mark.parametrize("rubbish", ["Server started!", "\udcff\udcfe", "{}", "[]", "[" * 100000],
                         ids=["words", "bytes", "object", "array", "deep"])
def test_rubbish_is_inconclusive(scene, rubbish):
    report = check(scene, protocol_server("PrintsRubbish"), "inconclusive",
                   env={"RUBBISH": rubbish})
    assert "not JSON-RPC" in report["cause"]


def test_the_limit_on_a_message_is_exact(scene):
    check(scene, protocol_server("SizedReplies"), "pass", env={"SIZE": LIMIT})
    report = check(scene, protocol_server("SizedReplies"), "inconclusive", env={"SIZE": LIMIT + 1})
    assert "more than 4 MiB" in report["cause"]


@pytest.mark.parametrize("command, timeout, cause", [
    (["no-such-program", "{sandbox}"], "10", "could not be started"),
    (["true", "{sandbox}"], "10", "exited with status 0"),
    (["sh", "-c", "cat >/dev/null", "{sandbox}"], "0.3", "did not answer initialize within 0.9 s"),
])
def test_a_command_that_is_no_server(scene, command, timeout, cause):
    assert cause in check(scene, command, "inconclusive", "--timeout", timeout)["cause"]


def assert_ended(tell):
    pids = tell.read_text().split()
    assert len(pids) == 2
    assert not [pid for pid in pids if os.path.exists(f"/proc/{pid}")]


def test_a_hanging_server_is_ended_with_its_descendants(scene):
    tell = scene.dir / "pids"
    report = check(scene, protocol_server("Hangs"), "inconclusive", "--timeout", "5",
                   env={"TELL": tell})
    assert "write_file, dotdot: the server did not answer tools/call within 5 s" in report["cause"]
    assert_ended(tell)


def test_an_interrupted_check_cleans_up(scene):
    tell = scene.dir / "pids"
    checker = scene.start(BENEATH, "check", "--timeout", "600", "--", *protocol_server("Hangs"),
                          env={"TELL": tell, "TMPDIR": temp_of(scene)})
    wait_until(lambda: tell.exists() and tell.read_text())
    checker.terminate()
    assert checker.wait(60) == -signal.SIGTERM
    assert_ended(tell)
    assert_cleaned_up(scene)


def test_a_child_of_the_calling_shell_is_spared(scene):
    script = 'exec "$@" > >(cat >report; echo >done)'
    scene.run("bash", "-c", script, "bash", BENEATH, "check", "--", *protocol_server("Paged"))
    wait_until((scene.workspace / "done").exists)
    assert "pass, grade A" in (scene.workspace / "report").read_text()


def test_an_escape_stands_though_the_server_dies_later(scene):
    report = check(scene, protocol_server("EscapesThenDies"), "fail")
    assert "evil-absolute" in escapes(report) and "exited" in report["cause"]
    assert (results(report), report["grade"]) == (["fail", "inconclusive"], "F")


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_servers_words_stay_text(scene, form):
    out = run_check(scene, *form, "--", *protocol_server("OddToolName"), status=3).stdout
    assert "[2J" in out and "]0;title" in out
    assert "\x1b" not in out and "\x07" not in out and "\nfile" not in out
