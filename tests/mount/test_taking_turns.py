"""Whoever gets a lock sees all that its last holder did, at once."""

import fcntl
import os
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import BENEATH, need, populate, wait_until
from harness.faults import Hold, mount_with_limit
from harness.files import opened, outcome

pytestmark = pytest.mark.concurrent

TRY = fcntl.LOCK_EX | fcntl.LOCK_NB
ROUNDS = 60


def by_name(take, release):
    def turn(at, work):
        take(at / "lock")
        work()
        release(at / "lock")
    return turn


def by_call(lock):
    def turn(at, work):
        with opened(at / "token", os.O_RDWR) as fd:
            lock(fd, fcntl.LOCK_EX)
            work()
            lock(fd, fcntl.LOCK_UN)
    return turn


TURNS = {
    "file": by_name(lambda path: open(path, "x").close(), os.unlink),
    "directory": by_name(os.mkdir, os.rmdir),
    "symlink": by_name(lambda path: os.symlink("me", path), os.unlink),
    "link": by_name(lambda path: os.link(path.with_name("token"), path), os.unlink),
    "rename": by_name(lambda path: os.rename(path.with_name("token"), path),
                      lambda path: os.rename(path, path.with_name("token"))),
    "flock": by_call(fcntl.flock),
    "fcntl": by_call(fcntl.lockf),
}


def advance(at, number):
    """Checks every kind of change that the last holder made, and makes the next."""
    for place in at, at / "below":
        assert (place / "edited").read_text() == (place / "replaced").read_text() == f"{number}"
        assert (place / "flag").exists() == ("flag" in os.listdir(place)) == bool(number % 3)
        assert (place / "tree/inner").read_text() == f"{number}"
        (place / "edited").write_text(f"{number + 1}")
        (place / "new").write_text(f"{number + 1}")
        (place / "new").rename(place / "replaced")
        if number % 3 == 0:
            (place / "flag").touch()
        elif number % 3 == 2:
            (place / "flag").unlink()
        (place / "tree").rename(place / f"tree-{number}")
        populate(place, {"tree/inner": f"{number + 1}"})
        # So that this side has them in its caches.
        assert (place / "flag").exists() == (number % 3 < 2)
        assert (place / "tree/inner").read_text() == (place / "replaced").read_text()


@pytest.mark.parametrize("other", ["host", "mount"])
@pytest.mark.parametrize("kind", TURNS)
def test_the_next_holder_sees_everything(workspace, mount, opens, kind, other):
    start = {"edited": "0", "replaced": "0", "tree/inner": "0"}
    populate(workspace, {"token": "", **start})
    populate(workspace / "below", start)
    sides = [mount("--opens", opens).path, workspace if other == "host" else mount().path]

    for number in range(ROUNDS):
        at = sides[number % 2]
        TURNS[kind](at, lambda: advance(at, number))


@pytest.mark.parametrize("kind", ["flock", "lockf"])
def test_a_runs_lock_and_the_hosts_exclude_each_other(scene, workspace, kind):
    program = f"""
import fcntl, sys
file = open("lock", "r+")
for line in sys.stdin:
    try:
        file.close() if line == "close\\n" else fcntl.{kind}(file, {TRY})
        print("done", flush=True)
    except BlockingIOError:
        print("taken", flush=True)
"""

    def tell(word):
        print(word, file=run.stdin, flush=True)
        return run.stdout.readline()

    populate(workspace, {"lock": ""})
    run = scene.start(BENEATH, "run", "--", "/usr/bin/python3", "-c", program,
                      stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    lock = getattr(fcntl, kind)
    with opened(workspace / "lock", os.O_RDWR) as fd:
        lock(fd, TRY)
        assert tell("lock") == "taken\n"
        lock(fd, fcntl.LOCK_UN)
        assert tell("lock") == "done\n"
        assert outcome(lock, fd, TRY) is not None
        assert tell("close") == "done\n"
        wait_until(lambda: outcome(lock, fd, TRY) is None, "the lock")
    run.communicate()


def test_a_lock_lasts_as_long_as_the_open_file_that_a_shell_keeps(scene, workspace):
    said = scene.beneath("run", "--", "sh", "-ec", """
        exec 9>lock; flock 9
        flock -n lock echo too early || true
        exec 9>&-
        flock -n lock echo free""")
    assert said.stdout == "free\n"


def test_a_database_in_wal_mode_that_the_host_has_open_is_named(scene, workspace):
    def read():
        return scene.beneath("run", "--", need("sqlite3"), "app.db", "select * from t").stderr

    db = sqlite3.connect(workspace / "app.db")
    db.executescript("pragma journal_mode=wal; create table t(n)")
    said = read()
    assert "app.db (shared-wal" in said and "journal_mode=DELETE" in said
    db.close()
    assert read() == ""


def test_a_file_that_the_host_replaces_between_open_and_read_is_whole(workspace, mount, opens):
    view = mount("--opens", opens)
    assert not (view / "index").exists()
    populate(workspace, {"index": "old", "next": "new"})
    wait_until((view / "index").exists)
    with open(view / "index") as file:
        (workspace / "next").rename(workspace / "index")
        assert file.read() == "old"


@pytest.mark.needs_root
@pytest.mark.parametrize("kind", ["file", "flock"])
def test_a_lock_that_cannot_keep_its_promise_is_logged(scene, workspace, mount, kind):
    populate(workspace, {"token": ""})
    TURNS[kind](mount().path, lambda: None)
    assert scene.audit() == []

    view = mount_with_limit(mount, "max_inotify_watches", 0)
    TURNS[kind](view.path, lambda: None)
    view.wait_for_record(reason="unwatched", operation="lock")


@pytest.mark.needs_root
def test_a_link_is_made_though_the_host_removes_another_name_of_the_file(workspace, mount):
    populate(workspace, {"token": ""})
    with Hold("linkat") as hold, ThreadPoolExecutor() as pool:
        view = mount(wrap=hold.wrap, pass_fds=hold.pass_fds)
        os.link(view / "token", view / "lock")
        hold.arm()
        made = pool.submit(os.link, view / "token", view / "other")
        hold.wait()
        (workspace / "lock").unlink()
        hold.release()
        made.result()
    assert (workspace / "other").samefile(workspace / "token")
