"""Runs with equal views share one daemon and mount, each in a sandbox of its own."""

import os
import pathlib
import signal
import subprocess
import types

import pytest

from harness import BENEATH, REPO, Canary, mounts_beneath, populate, wait_until
from harness.processes import has_ended, stopped
from sandboxed import (DIRECT_AND_DRAFT, Shell, assert_nothing_left, await_parking, daemons, inside,
                       survivors)

pytestmark = pytest.mark.mount_suite


@DIRECT_AND_DRAFT
@pytest.mark.concurrent
def test_a_second_run_shares_the_view_and_nothing_else(scene, canary, draft):
    first = Shell(scene, *draft, env={"WHO": "first"})
    first("echo first > f; echo first > /tmp/t; exec 9> lock; flock 9")
    await_parking(scene)
    second = Shell(scene, *draft, "--no-network", "--env", "WHO=second")
    assert [entry["runs"] for entry in daemons(scene)] == [2]
    assert "2 runs" in scene.beneath("list").stdout

    assert second("cat f; echo $WHO; ls -A /tmp; echo second > f") == "first\nsecond\n"
    second("flock -n lock true", status=1)
    second(f"echo x > {canary.file}", status=2)
    assert first("cat f; echo $WHO") == "second\nfirst\n"
    for line in ("readlink /proc/self/ns/pid", "readlink /proc/self/ns/net"):
        assert first(line) != second(line)
    for line in ("id", "grep -E '^(Cap|NoNew|Seccomp:)' /proc/self/status", "ls /dev"):
        assert first(line) == second(line)
    assert second("ls /proc/$$/fd") == "0\n1\n2\n"

    first.end(3)
    second("flock -n lock true")
    second.end(4)
    assert (scene.workspace / "f").exists() == (not draft)
    assert daemons(scene) == []
    assert_nothing_left(scene)
    assert not list(scene.runtime.glob("beneath/sockets/*"))


@pytest.mark.concurrent
def test_each_closing_message_has_only_its_own_refusals(scene):
    workspace = populate(scene.home / "project", {"f": ""})
    one, other = (Shell(scene, "--deny", "key*", cwd=workspace) for _ in range(2))
    one("touch key-both key-one ../beside-one", status=1)
    other("touch key-both ../beside-other; unshare -Upf touch key-nested", status=1)
    assert inside(scene, ":", "--deny", "key*", cwd=workspace).stderr == ""

    def named(shell):
        return [line.split()[0] for line in shell.end().splitlines() if line.startswith("  ")]

    assert named(one) == ["key-both", "key-one", f"{scene.home}/beside-one"]
    assert named(other) == ["key-both", f"{scene.home}/beside-other", "key-nested"]
    assert {record["path"] for record in scene.audit()} == {
        "key-both", "key-one", "key-nested",
        f"{scene.home}/beside-one", f"{scene.home}/beside-other"}


@pytest.mark.concurrent
def test_runs_that_start_at_once_end_up_on_one_daemon(scene):
    runs = [scene.start(BENEATH, "run", "--draft", "d", "--", "sh", "-c", "echo ready; read line",
                        stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(8)]
    assert [run.stdout.readline() for run in runs] == ["ready\n"] * 8
    assert [entry["runs"] for entry in daemons(scene)] == [8]
    for run in runs:
        run.communicate("\n", 60)
        assert run.returncode == 0
    assert_nothing_left(scene)


@pytest.mark.concurrent
def test_short_runs_meet_daemons_at_their_start_and_end(scene):
    loop = 'for i in $(seq 12); do "$0" run --draft d -- sh -c "echo x >> f; echo x >> ~/.f"; done'
    for process in [scene.start("sh", "-ec", loop, BENEATH) for _ in range(3)]:
        assert process.wait(100) == 0
    assert inside(scene, "wc -l < f; wc -l < ~/.f", "--draft", "d").stdout == "36\n36\n"
    assert_nothing_left(scene)


@pytest.mark.parametrize("victim", [0, 1], ids=["starter", "joiner"])
def test_killing_one_run_harms_no_other(scene, victim):
    shells = [Shell(scene, "--draft", "d") for _ in range(2)]
    killed = shells.pop(victim).process
    os.killpg(killed.pid, signal.SIGKILL)
    killed.communicate(timeout=30)  # so the daemons hold none of its pipes
    wait_until(lambda: [entry["runs"] for entry in daemons(scene)] == [1], "the run to be missed")
    shells[0]("echo kept > f; echo kept > ~/.f")
    assert inside(scene, "cat f ~/.f", "--draft", "d").stdout == "kept\nkept\n"
    shells[0].process.kill()
    assert_nothing_left(scene)


def test_a_daemon_keeps_no_descriptor_of_its_starters(scene):
    near, far = os.pipe()
    first = Shell(scene, pass_fds=[far])
    os.close(far)
    second = Shell(scene)
    first.end()
    with open(near, "rb") as pipe:
        assert pipe.read() == b""
    second.end()


@pytest.mark.parametrize("option, step", [
    (("--hide", "secret"), "cat secret"),
    (("--deny", "secret"), "cat secret"),
    (("--protect", "secret"), "touch secret"),
    (("--read-only",), "touch new"),
    (("--create-outward-links", "refuse"), "ln -sf /etc out"),
], ids=lambda value: value[0] if isinstance(value, tuple) else "")
def test_nobody_gets_a_wider_view_than_they_asked_for(scene, option, step):
    populate(scene.workspace, {"secret": Canary.SECRET + "\n"})
    wide = Shell(scene)
    narrow = Shell(scene, *option)
    narrow(step, status=1)
    wide(step)
    assert [entry["runs"] for entry in daemons(scene)] == [1, 1]


def test_runs_with_different_networks_join(scene):
    first = Shell(scene, "--draft", "d")
    await_parking(scene)
    second = Shell(scene, "--draft", "d", "--allow-host", "example.invalid", "--tmp-size", "1M")
    first('test -z "$HTTPS_PROXY"')
    second('test -n "$HTTPS_PROXY" && test -x /dev/.beneath/init')
    assert [entry["runs"] for entry in daemons(scene)] == [2]


def test_what_one_run_exposes_no_other_sees(scene, canary):
    wide = Shell(scene, "--expose", canary.path)
    wide(f"test -e {canary.file}")
    inside(scene, f"test ! -e {canary.path}")


def test_a_draft_in_use_is_refused_to_other_settings_and_to_seeds(scene):
    populate(scene.dir, {"seed": "seed\n"})
    seeded = ("--draft", "d", "--seed", scene.dir / "seed")
    first = Shell(scene, *seeded)
    assert inside(scene, "cat seed", "--draft", "d").stdout == "seed\n"
    assert "same settings" in inside(scene, ":", "--draft", "d", "--hide", "x", status=125).stderr
    assert "cannot be seeded" in inside(scene, ":", *seeded, status=125).stderr
    assert "in use" in scene.beneath("apply", "d", status=1).stderr
    first.end()


def test_throwaway_drafts_are_never_shared(scene):
    first = Shell(scene, "--throwaway")
    first("touch f")
    inside(scene, "test ! -e f", "--throwaway", "--keep-warm", "600")
    first.end()
    assert_nothing_left(scene)


def test_neither_a_parked_mount_nor_a_joiner_keeps_a_mount_of_the_hosts(scene, mount):
    view = mount("--read-only")
    first = Shell(scene)
    wait_until(lambda: len(mounts_beneath(scene.dir)) == 1, "the run's mounts to leave the host")
    second = Shell(scene)
    assert scene.beneath("unmount", view.path).stderr == ""
    assert view.daemon.wait(20) == 0
    first.end()
    second.end()


def test_nothing_outlives_a_joined_command(scene):
    first = Shell(scene)
    await_parking(scene)
    mark = scene.dir / "mark"
    inside(scene, f"setsid sh -c 'touch up; sleep 600; : {mark}' >/dev/null 2>&1 &\n"
                  "until test -e up; do sleep .01; done")
    assert not survivors(types.SimpleNamespace(dir=mark))
    first.end()


@pytest.mark.needs_root
def test_where_a_mount_cannot_be_parked_runs_join_it_at_its_point(scene):
    first = scene.start(REPO / "tests/harness/seccomp-exec", "remove", "move_mount",
                        BENEATH, "run", "--draft", "d", "--", "sh", "-c", "echo ready; read line",
                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert first.stdout.readline()
    daemon = pathlib.Path(f"/proc/{daemons(scene)[0]['pid']}")
    # A child that was waited for has faulted pages in, and the attempt to park is the only child.
    wait_until(lambda: daemon.joinpath("stat").read_text().rpartition(") ")[2].split()[8] != "0",
               "the attempt")
    inside(scene, "touch f", "--draft", "d")
    assert mounts_beneath(scene.dir)
    first.communicate("\n", 30)
    assert_nothing_left(scene)


def test_the_daemons_death_ends_each_of_its_runs(scene):
    shells = [Shell(scene, "--draft", "d") for _ in range(2)]
    shells[1]("echo kept > f")
    pid = daemons(scene)[0]["pid"]
    os.kill(pid, signal.SIGKILL)
    for shell in shells:
        assert shell.process.wait(30) == 125
        assert "daemon" in shell.process.stderr.read()
    wait_until(lambda: has_ended(pid))
    assert inside(scene, "cat f", "--draft", "d").stdout == "kept\n"
    assert_nothing_left(scene)


def test_no_verb_waits_for_ever_on_a_stopped_daemon(scene, mount):
    first = Shell(scene, "--draft", "d")
    view, other = mount("--read-only", point=None), mount("--read-only", point=None)
    listed = daemons(scene)
    pid, = [entry["pid"] for entry in listed if entry["sandbox"]]
    calls = [
        (("run", "--draft", "d", "--", "true"), 125, "does not answer"),
        (("stop",), 1, "does not answer"),
        (("apply", "d"), 1, "in use"),
        (("discard", "d"), 1, "in use"),
        (("list",), 0, "not answering"),
        (("run", "-C", view.path, "--", "true"), 125, "does not answer"),
        (("why", view / "f"), 1, "does not answer"),
        (("unmount", other.path), 0, "stopped"),
    ]
    with stopped(pid), stopped(view.pid), stopped(other.pid):
        started = [scene.start(BENEATH, *words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
                   for words, _, _ in calls]
        for process, (words, status, text) in zip(started, calls):
            said = process.communicate(timeout=60)[0]
            assert process.returncode == status and text in said, (words, said)
    assert other.daemon.wait(20) == 0
    first("touch still-served")
    first.end()
