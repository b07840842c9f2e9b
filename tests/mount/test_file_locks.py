"""Locks exclude, within a mount always, and between a direct view and the host."""

import errno
import fcntl
import os
import signal
import subprocess
import sys

import pytest

from harness import fails, need, populate, wait_until
from harness.files import opened, outcome
from harness.processes import state_of

pytestmark = pytest.mark.concurrent

KINDS = pytest.mark.parametrize("kind", ["flock", "lockf"])
TRY = fcntl.LOCK_EX | fcntl.LOCK_NB

LOCKER = """
import fcntl, sys
file = open(sys.argv[2], "r+")
print("asking", flush=True)
getattr(fcntl, sys.argv[1])(file, fcntl.LOCK_EX, *map(int, sys.argv[3:]))
print("holding", flush=True)
sys.stdin.read()
"""


def ask(scene, kind, path, *extent):
    """A process that asks for a lock, and keeps it until its input is closed."""
    locker = scene.start(sys.executable, "-Sc", LOCKER, kind, path, *extent,
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert locker.stdout.readline() == "asking\n"
    return locker


def wait_until_blocked(locker):
    wait_until(lambda: state_of(locker.pid) in "SD", "the locker to block")


def hold(scene, kind, path, *extent):
    locker = ask(scene, kind, path, *extent)
    assert locker.stdout.readline() == "holding\n"
    return locker


@KINDS
def test_a_lock_excludes_until_its_holder_dies(scene, workspace, mount_view, kind):
    populate(workspace, {"lock": ""})
    view = mount_view()
    holder = hold(scene, kind, view / "lock")
    with opened(view / "lock", os.O_RDWR) as fd:
        os.write(fd, b"a draft copies the file up now")
        with fails(errno.EAGAIN):
            getattr(fcntl, kind)(fd, TRY)
        holder.kill()
        getattr(fcntl, kind)(fd, fcntl.LOCK_EX)


def test_ranges_and_shared_locks(scene, view):
    populate(view, {"ranges": "", "shared": ""})
    hold(scene, "lockf", view / "ranges", 10, 100)
    with opened(view / "ranges", os.O_RDWR) as fd:
        fcntl.lockf(fd, TRY, 100, 0)
        with fails(errno.EAGAIN):
            fcntl.lockf(fd, TRY, 1, 109)
    with opened(view / "shared") as one, opened(view / "shared") as other:
        fcntl.flock(one, fcntl.LOCK_SH)
        fcntl.flock(other, fcntl.LOCK_SH | fcntl.LOCK_NB)
        with fails(errno.EAGAIN):
            fcntl.flock(other, TRY)


def test_a_record_lock_belongs_to_the_process(scene, view):
    (view / "lock").touch()
    with opened(view / "lock", os.O_RDWR) as fd:
        fcntl.lockf(fd, TRY)
        with opened(view / "lock", os.O_RDWR) as second:
            fcntl.lockf(second, TRY)
        hold(scene, "lockf", view / "lock")  # closing any descriptor has let it go


@KINDS
def test_checked_opens_share_locks_with_the_host(scene, workspace, mount, kind):
    populate(workspace, {"lock": ""})
    view = mount("--opens", "checked")
    for first, second in ((workspace, view), (view, workspace)):
        holder = hold(scene, kind, first / "lock")
        with opened(second / "lock", os.O_RDWR) as fd:
            with fails(errno.EAGAIN):
                getattr(fcntl, kind)(fd, TRY)
            holder.stdin.close()
            wait_until(lambda: outcome(getattr(fcntl, kind), fd, TRY) is None, "the lock")


@KINDS
def test_blocked_locks_stall_nothing_and_are_granted_in_the_end(scene, view, kind):
    (view / "lock").touch()
    with opened(view / "lock", os.O_RDWR) as fd:
        getattr(fcntl, kind)(fd, TRY)
        waiters = [ask(scene, kind, view / "lock") for _ in range(14)]
        for waiter in waiters:
            wait_until_blocked(waiter)
        assert view.sh("echo served >f; mv f g; cat g", timeout=20).stdout == "served\n"
        interrupted = waiters.pop()
        interrupted.send_signal(signal.SIGTERM)
        assert interrupted.wait(20) == -signal.SIGTERM
        for waiter in waiters:
            waiter.stdin.close()
    assert [waiter.stdout.read() for waiter in waiters] == ["holding\n"] * len(waiters)


def test_a_blocked_lock_does_not_keep_the_daemon_from_ending(scene, workspace, view):
    (view / "lock").touch()
    hold(scene, "flock", (view if view.draft or view.cached else workspace) / "lock")
    wait_until_blocked(ask(scene, "flock", view / "lock"))
    view.close()
    assert view.daemon.returncode == 0


LOCK_FILE_LOOP = """
import fcntl, os, sys
held = 0
while held < 150:
    fd = os.open("lock", os.O_RDWR | os.O_CREAT)
    fcntl.flock(fd, fcntl.LOCK_EX)
    if os.fstat(fd).st_nlink > 0:
        os.mkdir(sys.argv[1])
        os.sched_yield()
        os.rmdir(sys.argv[1])
        os.unlink("lock")
        held += 1
    os.close(fd)
"""


def test_a_lock_file_that_is_removed_never_has_two_holders(scene, view):
    """This is how jj locks. The holder makes a directory on the host, which a second could not."""
    loops = [scene.start(sys.executable, "-Sc", LOCK_FILE_LOOP, scene.dir / "holder", cwd=view,
                         stderr=subprocess.PIPE) for _ in range(3)]
    assert [(loop.stderr.read(), loop.wait()) for loop in loops] == [("", 0)] * 3


def test_sqlite_in_wal_mode_from_two_processes(scene, view):
    view.run(need("sqlite3"), "db", "pragma journal_mode=wal; create table t(who, n)")
    view.sh("""
        insert() {
            { echo .timeout 60000; echo 'pragma synchronous=off;'
              seq 200 | sed "s/.*/insert into t values($1, &);/"; } | sqlite3 -bail db
        }
        insert 1 & insert 2; wait $!
    """)
    assert view.run("sqlite3", "db", "pragma journal_mode; pragma integrity_check;"
                    "select count(*), sum(n) from t").stdout == "wal\nok\n400|40200\n"


@KINDS
def test_cached_opens_share_locks_with_the_host(scene, workspace, mount, kind):
    populate(workspace, {"lock": ""})
    holder = hold(scene, kind, mount("--opens", "cached") / "lock")
    with opened(workspace / "lock", os.O_RDWR) as fd:
        with fails(errno.EAGAIN):
            getattr(fcntl, kind)(fd, TRY)
        holder.kill()
        getattr(fcntl, kind)(fd, fcntl.LOCK_EX)


def test_a_childs_close_of_an_older_descriptor_leaves_the_lock(scene, workspace, mount, opens):
    populate(workspace, {"lock": ""})
    view = mount("--opens", opens)
    with opened(view / "lock", os.O_RDWR) as old:
        fcntl.lockf(old, TRY)
        child = scene.start("cat", stdin=subprocess.PIPE, pass_fds=[old])
    with opened(view / "lock", os.O_RDWR) as new, opened(workspace / "lock", os.O_RDWR) as hosts:
        fcntl.lockf(new, TRY)
        child.communicate()
        view.run(sys.executable, "-Sc", LOCKER, "flock", "lock")  # has closed holders looked for
        with fails(errno.EAGAIN):
            fcntl.lockf(hosts, TRY)


def test_a_daemon_that_is_killed_while_a_lock_is_awaited_ends(scene, mount, opens):
    view = mount("--opens", opens)
    holder = scene.start("flock", view / "new", "sh", "-c", "echo; read -r _",
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    holder.stdout.readline()
    waiter = ask(scene, "flock", view / "new")
    wait_until_blocked(waiter)
    view.kill()
    assert waiter.wait(20) != 0
