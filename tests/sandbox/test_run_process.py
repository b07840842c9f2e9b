"""`beneath run` behaves like its command, and leaves nothing behind."""

import os
import pathlib
import signal
import subprocess
import time
import timeit

import pytest

from harness import BENEATH, Link, mounts_beneath, populate, wait_until
from harness.faults import small_disk
from harness.processes import children_of, state_of
from sandboxed import assert_nothing_left, inside, start_inside, survivors


@pytest.mark.parametrize("status", [0, 1, 125, 130, 255])
def test_the_status_is_the_commands(scene, status):
    assert inside(scene, f"exit {status}", status=status).stderr == ""


@pytest.mark.parametrize("name", ["TERM", "KILL", "SEGV"])
def test_it_dies_of_the_signal_that_killed_the_command(scene, name):
    inside(scene, f"ulimit -c 0; kill -{name} $$", status=-signal.Signals[f"SIG{name}"])


def test_a_command_that_cannot_be_run_is_explained(scene, canary):
    assert "command not found" in scene.beneath("run", "--", "no-such", status=127).stderr
    assert "--expose" in scene.beneath("run", "--", canary / "program", status=127).stderr
    populate(scene.workspace, {"data": ""})
    assert "Permission denied" in scene.beneath("run", "--", "./data", status=126).stderr


def test_arguments_and_streams_pass_unchanged(scene):
    words = [b"", b"a b", b"--bind", b"\xff\n", b"--"]
    printed = scene.beneath("run", "printf", "[%s]", *words, text=False).stdout
    assert printed == b"".join(b"[" + word + b"]" for word in words)
    data = bytes(range(256)) * 4096
    result = inside(scene, "cat; echo error >&2", input=data, text=False)
    assert (result.stdout, result.stderr) == (data, b"error\n")
    assert scene.sh('umask 027; "$1" run -- sh -c umask <&-', BENEATH).stdout == "0027\n"


def test_pipes_close_when_the_command_closes_them(scene):
    process = start_inside(scene, "echo ready; exec >&-; read line")
    assert process.stdout.read() == ""
    assert process.poll() is None
    process.stdin.close()
    process.wait(30)
    result = scene.run("bash", "-c", '"$0" run -- yes | head -1; echo ${PIPESTATUS[0]}', BENEATH)
    assert (result.stdout, result.stderr) == ("y\n141\n", "")


@pytest.mark.parametrize("name", ["HUP", "INT", "QUIT", "TERM", "USR1", "WINCH"])
@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["process", "group"])
def test_a_signal_goes_to_the_command(scene, name, send):
    process = start_inside(
        scene, f"trap 'echo caught > f; exit 7' {name}; echo ready; sleep 600 & wait")
    send(process.pid, signal.Signals[f"SIG{name}"])
    assert process.wait(30) == 7
    assert (scene.workspace / "f").read_text() == "caught\n"


def test_ignored_and_blocked_signals_are_as_without_it(scene):
    script = 'trap "" HUP; exec "$@" grep -E "^Sig(Blk|Ign)" /proc/self/status'
    blocked, ignored = scene.sh(script, BENEATH, "run", "--").stdout.split()[1::2]
    # The C library's own two, 32 and 33, are as it leaves them in whatever it spawns.
    assert [int(blocked, 16), int(ignored, 16) & ~(3 << 31)] == [
        int(mask, 16) & ~(3 << 31) for mask in scene.sh(script).stdout.split()[1::2]]


def test_it_stops_and_continues_with_the_command(scene):
    process = start_inside(scene, "echo ready; kill -STOP $$; echo continued")
    wait_until(lambda: state_of(process.pid) == "T")
    process.send_signal(signal.SIGCONT)
    assert process.communicate(timeout=30)[0] == "continued\n"

    waker = "until test -e wake; do sleep .01; done; kill -CONT $$"
    process = start_inside(scene, f"({waker}) & echo ready; kill -STOP $$; echo woken")
    wait_until(lambda: state_of(process.pid) == "T")
    (scene.workspace / "wake").touch()
    assert (process.communicate(timeout=30)[0], process.returncode) == ("woken\n", 0)


def test_nothing_outlives_the_command(scene):
    script = f"""setsid sh -c 'echo $$ > detached; sleep 600; : {scene.dir}' >/dev/null 2>&1 &
                 until test -s detached; do sleep .01; done; cat detached; rm detached"""
    inside(scene, script, "-C", scene.workspace)
    assert not survivors(scene, b"sh") and not mounts_beneath(scene.dir)
    assert not list(scene.runtime.glob("beneath/**/root-*"))
    assert_nothing_left(scene)

    control = int(scene.sh(script).stdout)
    left = survivors(scene, b"sh")
    os.killpg(control, signal.SIGKILL)
    assert control in left


def test_the_mount_is_private_and_listed(scene):
    process = start_inside(scene, "echo ready; read line")
    wait_until(lambda: not mounts_beneath(scene.dir), "the mount to leave the host")
    assert str(scene.workspace) in scene.beneath("list").stdout
    process.communicate("\n", 30)


@pytest.mark.parametrize("victim", ["supervisor", "daemon", "bubblewrap"])
def test_nothing_is_left_after_sigkill(scene, victim):
    process = start_inside(scene, f"echo ready; sleep 600; : {scene.dir}", "-C", scene.workspace,
                           stderr=subprocess.PIPE)
    # For a moment there is a third, which detaches the host's mount.
    children = wait_until(lambda: len(found := children_of(process.pid)) == 2 and found,
                          "the start to end")
    daemon, bubblewrap = sorted(children, key=lambda pid: (
        pathlib.Path(f"/proc/{pid}/comm").read_text() == "bwrap\n"))
    os.kill({"supervisor": process.pid, "daemon": daemon, "bubblewrap": bubblewrap}[victim], 9)
    if victim == "bubblewrap":
        process.terminate()  # the command goes on, and is still supervised
    status = process.wait(30)
    assert status == {"supervisor": -9, "daemon": 125, "bubblewrap": -15}[victim]
    assert_nothing_left(scene)


def test_nothing_is_left_after_sigkill_at_any_moment_of_the_start(scene):
    command = [BENEATH, "run", "-C", scene.workspace, "--", "sh", "-c"]
    span = min(timeit.repeat(lambda: scene.run(*command, ":"), number=1, repeat=3))
    for step in range(60):
        process = scene.start(*command, f"sleep 600; : {scene.dir}")
        time.sleep(span * step / 50)  # no wait: it spreads the kills over the start
        process.kill()
        process.wait()
    assert_nothing_left(scene)


def test_many_sandboxes_run_at_once_on_one_workspace(scene):
    populate(scene.home, {".cache/pip/warm": "warm\n"})
    script = 'cat ~/.cache/pip/warm; echo $N > ~/.cache/pip/mine; read line; ' \
             'cat ~/.cache/pip/mine > "out-$N"'
    # With equal rules they would join, and share their layer over the cache.
    processes = [start_inside(scene, script, "--hide", f"h{number}", env={"N": number})
                 for number in range(50)]
    for process in processes:
        process.communicate("\n", 60)
        assert process.returncode == 0
    assert [int((scene.workspace / f"out-{n}").read_text()) for n in range(50)] == list(range(50))


def test_a_refused_seed_starts_nothing(scene):
    populate(scene.dir, {"seed/link": Link("elsewhere")})
    result = inside(scene, "echo ran", "--draft", "d", "--seed", scene.dir / "seed", status=1)
    assert result.stdout == "" and "link" in result.stderr


def test_a_workspace_that_cannot_be_is_refused(scene):
    assert "missing" in inside(scene, ":", "-C", "missing", status=125).stderr
    assert "home directory" in inside(scene, ":", cwd=scene.home, status=125).stderr
    inside(scene, "touch made; test ! -e .local/state/beneath", "-C", scene.home)
    assert (scene.home / "made").exists()


@pytest.mark.needs_root
@pytest.mark.parametrize("draft", [(), ("--draft", "d")], ids=["direct", "draft"])
def test_the_disk_is_free_once_a_run_has_returned(scene, draft):
    disk = scene.dir / "disk"
    small_disk(scene, disk, "8m")
    work = populate(disk / "work", {f"{number % 50}/{number}": "" for number in range(1000)})
    inside(scene, "ls -lR > listing", "-C", work, *draft)
    scene.run("umount", disk)
    assert not mounts_beneath(scene.dir)
