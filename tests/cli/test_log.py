"""The audit log, and `beneath log`."""

import datetime
import errno
import json
import os
import resource
import subprocess

import pytest

from harness import BENEATH, Link, fails, populate, read_audit


def refuse(view, *names):
    for name in names:
        with fails(errno.EACCES):
            (view / name).touch()


def logged(beneath, *options, **keywords):
    lines = beneath("log", "--json", *options, **keywords).stdout.split("\n")[:-1]
    return [json.loads(line) for line in lines]


def test_a_refusal_is_one_line_with_every_field(workspace, canary, mount_view):
    populate(workspace, {"out": Link(canary.file)})
    view = mount_view()

    pid = int(view.sh("echo $$; exec cat out", status=1).stdout)
    [record] = view.records()
    time = datetime.datetime.strptime(record.pop("time"), "%Y-%m-%dT%H:%M:%S.%f%z")
    assert abs(datetime.datetime.now(datetime.timezone.utc) - time).total_seconds() < 100
    assert record == {"version": 1, "allowed": False, "operation": "follow", "path": "out",
                      "target": str(canary.file), "reason": "outward-link", "detail": None,
                      "pid": pid, "command": "cat", "count": 1}


def test_repeats_are_counted(mount, beneath):
    view = mount("--deny", "key")

    refuse(view, *["key"] * 300)
    view.close()
    counts = [record["count"] for record in view.records()]
    assert sum(counts) == 300 and counts[0] == 1 and len(counts) < 10
    assert " times\n" in beneath("log").stdout


def test_daemons_share_one_bounded_log(scene, mount, beneath):
    scene.config.write_text("[view]\nlog-size = 32K\n")
    views = [mount("--deny", "key*"), mount("--deny", "key*")]

    script = "for i in $(seq 400); do true >key-$1-$i || true; done 2>/dev/null"
    for writer in [scene.start("sh", "-c", script, "sh", i, cwd=views[i]) for i in (0, 1)]:
        writer.wait(60)
    refuse(views[0], "key-last")

    parts = list(scene.state.glob("workspaces/*/log/*"))
    assert len(parts) == 2 and sum(part.stat().st_size for part in parts) <= 33 * 1024
    paths = [record["path"] for record in logged(beneath)]
    assert len(paths) == sum(len(read_audit(part)) for part in parts) > 50
    assert paths[-1] == "key-last"


def test_a_flood_pushes_no_other_record_out(scene, mount, beneath):
    scene.config.write_text("[view]\nlog-size = 32K\n")
    view = mount("--deny", "key*", "--protect", "kept*")
    flood = "for i in $(seq 400); do true >key-$1-$i || true; done 2>/dev/null"
    view.sh("true >key-first || true; true >kept-first || true")
    view.sh(flood, "a")
    view.sh("true >kept-amid || true")
    view.sh(flood, "b")

    paths = [record["path"] for record in logged(beneath)]
    assert [path for path in paths if not path[-1].isdigit()] == [
        "key-first", "kept-first", "kept-amid"]
    assert paths[-1] == "key-b-400" and len(set(paths)) == len(paths) < 200


def test_a_log_that_cannot_grow_changes_no_verdict(scene, mount):
    log = scene.dir / "log"
    view = mount("--deny", "key*", "--log", log,
                 wrap=["sh", "-c", 'trap "" XFSZ; exec "$@"', "sh"])
    refuse(view, "key-1")
    limits = resource.prlimit(view.pid, resource.RLIMIT_FSIZE)

    resource.prlimit(view.pid, resource.RLIMIT_FSIZE, (log.stat().st_size + 20, limits[1]))
    refuse(view, "key-2")
    (view / "open").touch()
    assert [record["path"] for record in read_audit(log)] == ["key-1"]

    resource.prlimit(view.pid, resource.RLIMIT_FSIZE, limits)
    view.close()
    assert [record["path"] for record in read_audit(log)] == ["key-1", "key-2"]


def test_names_stay_text(mount, beneath):
    name = b"key\x1b[2J\n\xff\xc2\x9b\xe2\x80\xae"
    refuse(mount("--deny", "key*"), os.fsdecode(name))

    assert r"key\x1b[2J\x0a\xff\xc2\x9b\xe2\x80\xae  (deny: key*)" in beneath("log").stdout
    assert not set("\x1b\x9b\u202e") & set(beneath("log", "--json").stdout)
    assert bytes.fromhex(logged(beneath)[0]["path_hex"]) == name


def test_the_log_is_found_from_a_subdirectory_and_from_the_view(scene, workspace, mount, beneath):
    populate(workspace, {"src": None})
    view = mount("--deny", "key")
    refuse(view, "key")

    for cwd in (workspace / "src", view / "src"):
        assert [record["path"] for record in logged(beneath, cwd=cwd)] == ["key"]
    assert len(logged(beneath, "-C", workspace, cwd=scene.dir)) == 1
    assert logged(beneath, cwd=scene.runtime) == []


def test_follow_goes_on_across_rotations(scene, mount, beneath):
    scene.config.write_text("[view]\nlog-size = 4K\n")
    assert "nothing has been logged" in beneath("log").stderr
    follower = scene.start(BENEATH, "log", "--follow", "--json", stdout=subprocess.PIPE)
    view = mount("--deny", "key*")

    for batch in range(5):
        names = [f"key-{batch}-{i}" for i in range(6)]
        refuse(view, *names)
        assert [json.loads(follower.stdout.readline())["path"] for _ in names] == names
    follower.stdout.close()
    assert follower.wait(20) == 0


def test_damage_is_passed_over_and_another_version_refused(scene, beneath):
    log = scene.dir / "log"
    log.write_text('junk\n[1]\n\n{"version":1,"path":7,"time":[]}\n{"version":1,"path":"kept"}\n')

    result = beneath("log", "--log", log)
    assert "kept" in result.stdout and "passed over: 3" in result.stderr
    log.write_text('{"version":2}\n')
    assert "another version" in beneath("log", "--log", log, status=1).stderr
    assert "missing" in beneath("log", "--log", "missing", status=1).stderr


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
def test_a_log_must_be_a_file(scene, workspace, beneath, make):
    make(scene.dir / "log")

    result = beneath("mount", "--log", scene.dir / "log", workspace, status=1)
    assert "not a regular file" in result.stderr
