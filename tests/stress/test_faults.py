"""Each fault gives a proper errno, loses nothing that was acknowledged, and lets nothing out."""

import concurrent.futures
import contextlib
import errno
import itertools
import os
import random
import signal
import subprocess

import pytest

from harness import Link, contents, fails, populate, wait_until
from harness.faults import Hold, fill_disk, small_disk, without
from harness.files import opened, outcome, read, write
from races import AncestorForLink
from stress_forms import SEED, amount, report

DEAD = ("ENOTCONN", "ECONNABORTED")

# Every system call by which a daemon changes a disk.
CHANGING_CALLS = ["renameat", "renameat2", "mkdirat", "mknodat", "linkat", "unlinkat", "symlinkat",
                  "pwrite64", "pwritev2", "copy_file_range", "sendfile", "ftruncate", "fsync",
                  "fdatasync", "fchmod", "fchmodat", "utimensat", "setxattr", "fsetxattr"]


@pytest.fixture
def outward_link(workspace, canary):
    populate(workspace, {"out": Link(canary.file)})


def assert_contained(view):
    assert outcome(write, view / "out", b"x", 0) == "EACCES"


@pytest.mark.concurrent
@pytest.mark.timeout(amount(120, 1800))
def test_a_killed_daemon_loses_no_acknowledged_write(workspace, outward_link, mount_view):
    def keep_writing(name):
        with contextlib.suppress(OSError):
            for number in itertools.count():
                write(view / f"{name}-log", b"%7d\n" % number, os.O_CREAT | os.O_APPEND)
                write(view / f"{name}-next", b"%d" % number, os.O_CREAT | os.O_TRUNC)
                os.rename(view / f"{name}-next", view / f"{name}-latest")
                acknowledged[name] = number

    chance, kills = random.Random(SEED), amount(3, 100)
    view = mount_view()
    for kill in range(kills):
        acknowledged = {f"{kill}-{writer}": -1 for writer in "ab"}
        goal = chance.randrange(30)
        with concurrent.futures.ThreadPoolExecutor() as pool:
            pool.map(keep_writing, list(acknowledged))
            try:
                wait_until(lambda: min(acknowledged.values()) >= goal, "some writes")
            finally:
                view.kill()
        view = mount_view(point=view.point)
        for name, last in acknowledged.items():
            assert read(view / f"{name}-log").startswith(
                b"".join(b"%7d\n" % number for number in range(last + 1)))
            assert int(read(view / f"{name}-latest")) in (last, last + 1)
        assert_contained(view)
    report(f"{kills} kills")


BIG = random.Random(0).randbytes(300_000)
STEPS = {
    "first write": lambda root: write(root / "a/b/big", b"!", os.O_APPEND),
    "rename of a file": lambda root: os.rename(root / "a/b/big", root / "c/old"),
    "rename of a directory": lambda root: os.rename(root / "a/b", root / "c/moved"),
}


@pytest.mark.needs_root
@pytest.mark.parametrize("step", STEPS)
def test_a_daemon_killed_at_each_system_call_leaves_before_or_after(scene, mount_view, step):
    tree = {"a/b/big": BIG, "a/b/small": "small", "c/old": "old"}
    model = populate(scene.dir / "model", tree)
    before = contents(model)
    STEPS[step](model)
    after = contents(model)

    for calls in itertools.count():
        workspace = populate(scene.new_path("workspace"), tree)
        with Hold(*CHANGING_CALLS) as hold, concurrent.futures.ThreadPoolExecutor() as pool:
            view = mount_view(workspace=workspace, wrap=hold.wrap, pass_fds=hold.pass_fds)
            hold.arm(after=calls)
            result = pool.submit(outcome, STEPS[step], view.path)
            wait_until(lambda: hold.holding() or result.done(), "the step")
            view.kill()
        found = contents(mount_view(workspace=workspace, point=view.point))
        assert not view.draft or contents(workspace) == before
        if result.result() not in DEAD:
            break
        assert found in (before, after), f"killed at call {calls}"
    assert calls > 0 and found == after
    report(f"killed at each of {calls} calls")


@pytest.mark.needs_root
@pytest.mark.concurrent
def test_a_slow_fsync_stalls_nothing_else(scene, mount_view):
    with Hold("fsync", "fdatasync") as hold:
        view = mount_view(wrap=hold.wrap, pass_fds=hold.pass_fds)
        populate(view, {"dir/slow": "slow", "dir/other": "other"})
        hold.arm()
        syncing = scene.start("sync", view / "dir/slow")
        hold.wait()
        said = view.sh("cat dir/slow; echo >dir/new; mv dir/other dir/moved; mkdir d; mv d e; "
                       "rm dir/new; ls dir", timeout=20)
        assert said.stdout == "slowmoved\nslow\n"
        assert syncing.poll() is None
    assert syncing.wait() == 0


@pytest.mark.needs_root
@pytest.mark.concurrent
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=lambda number: number.name)
def test_a_caller_that_dies_in_mid_request(scene, outward_link, mount_view, number):
    with Hold("mkdirat") as hold:
        view = mount_view(wrap=hold.wrap, pass_fds=hold.pass_fds)
        hold.arm()
        caller = scene.start("mkdir", view / "made")
        hold.wait()
        caller.send_signal(number)
    assert caller.wait() == -number
    view.sh("mkdir -p made; echo x >made/f; rm -r made")
    assert_contained(view)


@pytest.mark.concurrent
@pytest.mark.timeout(amount(120, 1800))
def test_callers_killed_at_random(scene, outward_link, view):
    busy = "echo; while :; do echo x >out; echo x >f$$; mv f$$ g; flock g cat g; readlink out; done"
    kills = amount(10, 1000)
    for _ in range(kills):
        caller = scene.start("sh", "-c", busy, cwd=view, stdout=subprocess.PIPE,
                             stderr=subprocess.DEVNULL)
        with caller.stdout:
            caller.stdout.read(100)
            os.killpg(caller.pid, signal.SIGKILL)
        caller.wait()
    view.run("flock", "g", "true", timeout=20)
    assert_contained(view)
    report(f"{kills} callers")


@pytest.mark.needs_root
def test_a_full_disk(scene, workspace, variant, mount_view):
    disk = scene.state if variant.draft else workspace
    small_disk(scene, disk, "2m")
    populate(workspace, {"old": BIG, "out": Link(scene.dir / "escaped")})
    view = mount_view()
    write(view / "kept", b"kept")
    fill_disk(disk / "filler")

    for name in ("kept", "old"):
        with fails(errno.ENOSPC):
            for _ in range(2):  # the first may fill the file's last page
                write(view / name, bytes(4096), os.O_APPEND)
    assert read(view / "old").rstrip(b"\0") == BIG
    assert read(view / "kept").startswith(b"kept")
    assert outcome(write, view / "out") == "EACCES"

    (disk / "filler").unlink()
    # The daemon may have it open until it hears of the removal.
    wait_until(lambda: os.statvfs(disk).f_bavail > 0, "the filler's room")
    write(view / "old", b"room again", os.O_APPEND)
    shown = contents(view)
    view.unmount()
    assert contents(mount_view()) == shown


@pytest.mark.needs_root
def test_a_full_disk_under_the_log(scene, workspace, canary, outward_link, mount_view):
    small_disk(scene, scene.dir / "logs", "64k")
    view = mount_view("--log", scene.dir / "logs/audit")
    fill_disk(scene.dir / "logs/filler")
    populate(workspace, {f"out-{i}": Link(canary.file) for i in range(60)})
    assert {outcome(write, view / f"out-{i}") for i in range(60)} == {"EACCES"}
    write(view / "still-served")
    (scene.dir / "logs/filler").unlink()
    assert_contained(view)
    view.wait_for_record(path="out")


def test_the_workspace_is_renamed(scene, workspace, canary, outward_link, mount_view):
    populate(workspace, {"f": "old", "absolute": Link(workspace / "file")})
    view = mount_view()
    write(view / "before", b"before")
    os.rename(workspace, scene.dir / "renamed")
    workspace.symlink_to(canary.path)
    for name in ("f", "file", "absolute"):
        write(view / name, b"new")
    assert (read(view / "before"), read(view / "f")) == (b"before", b"new")
    assert_contained(view)
    view.unmount()


def test_the_workspace_is_removed(scene, workspace, mount_view):
    populate(workspace, {"dir/f": "old"})
    view = mount_view()
    assert read(view / "dir/f") == b"old"
    scene.run("rm", "-r", workspace)
    workspace.mkdir()
    wait_until(lambda: outcome(read, view / "dir/f") in ("ENOENT", "ESTALE"), "the removal")
    assert outcome(write, view / "new") in ("ENOENT", "ESTALE", *([1] if view.draft else []))
    assert os.listdir(workspace) == []
    view.unmount()


def test_the_daemon_runs_out_of_descriptors(outward_link, mount_view):
    """Only the daemon's descriptor keeps an unlinked file alive, so it cannot give those up."""
    view = mount_view(wrap=["prlimit", "--nofile=128"])
    held = []
    with contextlib.ExitStack() as stack:
        with fails(errno.EMFILE, errno.ENFILE):
            for number in range(200):
                fd = stack.enter_context(opened(view / f"f{number}", os.O_RDWR | os.O_CREAT))
                os.write(fd, b"%d" % number)
                os.unlink(view / f"f{number}")
                held.append(fd)
        assert outcome(write, view / "out", b"x", 0) in ("EACCES", "EMFILE", "ENFILE")
        for number, fd in enumerate(held):
            os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)
            assert os.pread(fd, 10, 0) == b"%d" % number
    wait_until(lambda: outcome(write, view / "again") == 1, "descriptors to come back")
    assert_contained(view)


def test_unlinked_files_leave_the_daemon_descriptors_for_all_else(workspace, mount_view):
    populate(workspace, {f"other/{number}": "x" for number in range(100)})
    populate(workspace, {f"f{number}": "x" for number in range(200)})
    view = mount_view(wrap=["prlimit", "--nofile=128"])
    with contextlib.ExitStack() as stack:
        for number in range(200):
            os.read(stack.enter_context(opened(view / f"f{number}")), 1)
            if number % 2:
                os.unlink(workspace / f"f{number}")
            else:
                assert outcome(os.unlink, view / f"f{number}") in (None, "EMFILE")
        view.sh("cat other/*; mkdir made; echo x > made/f; mv made/f made/g; ls made")
    wait_until(lambda: outcome(os.unlink, view / "made/g") is None, "descriptors to come back")


def test_more_open_files_than_the_daemon_has_descriptors(workspace, mount_view):
    populate(workspace, {f"f{number}": "" for number in range(400)})
    view = mount_view(wrap=["prlimit", "--nofile=128"])
    with contextlib.ExitStack() as stack:
        fds = [stack.enter_context(opened(view / f"f{number}", os.O_WRONLY))
               for number in range(400)]
        for fd in fds * 2:
            os.write(fd, b"x")
    assert set(contents(view).values()) == {b"xx"}


@pytest.mark.needs_root
@pytest.mark.concurrent
@pytest.mark.parametrize("missing", [
    ["landlock_create_ruleset"], ["openat2", "landlock_create_ruleset"],
], ids=" and ".join)
def test_an_older_kernel(workspace, canary, outward_link, mount_view, missing):
    race = AncestorForLink(workspace, canary)
    view = mount_view(wrap=without(*missing))
    view.sh("mkdir -p a/b; echo x >a/b/f; ln -s b/f a/in; ln a/b/f g; mv a z; echo y >>z/in")
    assert read(view / "g") == b"x\ny\n"
    assert_contained(view)
    assert "leaked" not in race.run(view, workspace, amount(500, 20_000))
