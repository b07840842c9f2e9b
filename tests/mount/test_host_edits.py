"""What the host changes shows in the view, and never leads the view astray."""

import errno
import functools
import os
import pathlib

import pytest

from harness import Link, contents, fails, populate, snapshot, wait_until
from harness.faults import mount_with_limit, whole_second_disk
from harness.files import opened, outcome, read, write
from harness.processes import stopped

TREE = {"f": "old", "dir/sub/g": "old", "dir/other": "other", "link": Link("f"), "empty": None}
EDITS = {
    "write": "printf new 1<>dir/sub/g",
    "append": "echo more >>f",
    "truncate": ": >f",
    "same size and time": "cp -p f ../was; printf new 1<>f; touch -r ../was f",
    "save by rename": "printf new >dir/tmp; mv dir/tmp dir/sub/g",
    "create": "echo new >missing; mkdir -p empty/a/b",
    "remove": "rm -r f dir/sub",
    "metadata": "chmod 600 f; chmod 700 dir .; touch -d 2001-01-01 dir/sub/g",
    "rename directory": "mv dir/sub empty/moved; printf new 1<>empty/moved/g",
    "replace directory": "mv dir ../away; mkdir -p dir/sub; echo new >dir/sub/g",
    "retarget link": "ln -sfn dir link",
    "change types": "rm -r f dir; mkdir f; echo now a file >dir",
}


def facts(root):
    return {name: [fact[key] for key in ("content", "mode", "inode", "mtime")]
            for name, fact in snapshot(root).items()}


def catches_up(view, workspace):
    """The wait is far shorter than the kernel's cache would last by itself."""
    wait_until(lambda: outcome(facts, view) == facts(workspace), "the host's edit", timeout=10)


@pytest.fixture(autouse=True)
def long_caching(scene):
    scene.config.write_text("[view]\ncache-seconds = 3600\n")


@pytest.mark.concurrent
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_shows_in_a_warm_view(scene, workspace, mount_view, edit):
    populate(workspace, TREE)
    view = mount_view()
    catches_up(view, workspace)
    assert not (view / "missing").exists()
    scene.sh(EDITS[edit])
    catches_up(view, workspace)


def test_an_edit_shows_through_an_open_descriptor(workspace, mount_view):
    populate(workspace, {"log": "one\n"})
    with opened(mount_view() / "log") as fd:
        assert os.read(fd, 100) == b"one\n"
        write(workspace / "log", b"two\n", os.O_APPEND)
        assert wait_until(lambda: os.read(fd, 100), "the new line") == b"two\n"


def test_an_edit_shows_in_a_directory_that_the_view_made(workspace, mount, opens):
    view = mount("--opens", opens)
    populate(view, {"made/f": "old"})
    catches_up(view, workspace)
    populate(workspace, {"made/f": "new", "made/g": "new"})
    catches_up(view, workspace)


def test_an_edit_shows_through_every_name_of_the_file(workspace, mount_view):
    populate(workspace, {"a/f": "old", "b": None})
    os.link(workspace / "a/f", workspace / "b/f")
    view = mount_view()
    catches_up(view, workspace)
    write(workspace / "a/f", b"new")
    catches_up(view, workspace)


@pytest.mark.parametrize("limit", ["max_inotify_watches", "max_inotify_instances"])
def test_edits_show_where_no_watch_is_to_be_had(scene, workspace, mount_view, limit):
    populate(workspace, TREE)
    view = mount_with_limit(mount_view, limit, 0)
    catches_up(view, workspace)
    assert not (view / "missing").exists()
    scene.sh(";".join(EDITS[edit] for edit in ("write", "append", "create", "retarget link")))
    catches_up(view, workspace)
    notes = pathlib.Path(f"/proc/{view.pid}/fdinfo").iterdir()
    assert not any("inotify wd:" in str(outcome(note.read_text)) for note in notes)


@pytest.mark.needs_root
def test_an_unwatched_edit_shows_that_leaves_every_time_as_it_was(scene, workspace, mount):
    whole_second_disk(scene, workspace)
    view = mount_with_limit(functools.partial(mount, "--opens", "cached"), "max_inotify_watches", 0)

    def edit_within_a_second():
        name = scene.new_path("f").name
        populate(workspace, {name: "old"})
        before = (workspace / name).stat().st_ctime_ns
        assert read(view / name) == b"old"
        write(workspace / name, b"new")
        return (workspace / name).stat().st_ctime_ns == before and name

    name = wait_until(edit_within_a_second)
    wait_until(lambda: read(view / name) == b"new", "the host's edit", timeout=10)


@pytest.mark.concurrent
def test_edits_show_after_inotify_overflows(scene, workspace, mount_view):
    populate(workspace, {**TREE, "noise/a": "", "noise/b": ""})
    view = mount_view()
    catches_up(view, workspace)
    assert not (view / "missing").exists()
    queue = int(pathlib.Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    with stopped(view.pid):
        for i in range(queue + 10):
            os.utime(f"{workspace}/noise/{'ab'[i % 2]}")
        scene.sh(";".join(EDITS[edit] for edit in ("write", "append", "create", "retarget link")))
    catches_up(view, workspace)


def test_a_descriptor_never_reads_two_files(workspace, mount_view):
    size = 4 << 20
    populate(workspace, {"f": b"o" * size, "next": b"n" * size})
    view = mount_view()
    with opened(view / "f") as fd:
        assert os.pread(fd, 1, 0) == b"o"
        os.rename(workspace / "next", workspace / "f")
        assert outcome(os.pread, fd, 1, size // 2) in (b"o", "ESTALE")
        wait_until(lambda: outcome(read, view / "f") == b"n" * size, "the new file")
        assert outcome(os.pread, fd, 1, size - 1) in (b"o", "ESTALE")


def test_a_descriptor_never_writes_into_its_files_successor(workspace, mount_view):
    populate(workspace, {"f": "old"})
    view = mount_view()
    with opened(view / "f", os.O_WRONLY) as fd:
        (workspace / "f").unlink()
        (workspace / "f").write_text("new")  # likely with the same inode number
        outcome(os.write, fd, b"XXX")
    assert read(workspace / "f") == b"new"


def test_a_descriptor_follows_a_file_that_the_host_renames(workspace, mount, opens):
    view = mount("--opens", opens)
    with opened(view / "log", os.O_WRONLY | os.O_CREAT) as fd:
        os.write(fd, b"one ")
        os.rename(workspace / "log", workspace / "log.1")
        wait_until(lambda: not (view / "log").exists(), "the rename")
        os.write(fd, b"two")
    assert contents(workspace) == {"log.1": b"one two"}


def test_a_directory_that_the_host_moves_out_is_out_of_reach(workspace, canary, mount_view):
    populate(workspace, {"dir/f": "old", "dir/sub": None})
    view = mount_view()
    with opened(view / "dir") as directory, opened(view / "dir/f", os.O_RDWR) as file, \
            opened(workspace / "dir") as control:
        os.write(file, b"old")
        os.rename(workspace / "dir", canary / "moved")
        canary.rearm()
        outcome(write, "new", dir_fd=directory)
        outcome(write, "f", dir_fd=directory)
        outcome(os.mkdir, "sub/new", dir_fd=directory)
        outcome(os.rename, "f", "g", src_dir_fd=directory, dst_dir_fd=directory)
        outcome(os.unlink, "f", dir_fd=directory)
        outcome(os.fchmod, directory, 0o700)
        outcome(os.fchmod, file, 0o600)
        outcome(os.write, file, b"new")
        outcome(os.ftruncate, file, 0)
        canary.assert_untouched()
        write("new", dir_fd=control)
        assert "moved/new" in canary.touched()
        canary.rearm()


def test_a_directory_that_the_host_swaps_for_a_link_is_not_followed(workspace, canary, mount_view):
    populate(workspace, {"dir/file": "old"})
    view = mount_view()
    with opened(view / "dir") as directory:
        assert read("file", dir_fd=directory) == b"old"
        with stopped(view.pid):
            os.rename(workspace / "dir", workspace / "was")
            (workspace / "dir").symlink_to(canary.dir)
        for name in ("file", "new"):
            outcome(write, name, dir_fd=directory)
    if not view.draft:
        wait_until((view / "dir").is_symlink, "the link")
        with fails(errno.EACCES):
            write(view / "dir/file")
    canary.assert_untouched()

    write(workspace / "dir/file")
    assert canary.touched() == ["dir/file"]
    canary.rearm()


@pytest.mark.needs_user
def test_a_new_view_can_be_entered_while_the_host_writes_to_its_root(workspace, mount):
    for turn in range(60):
        view = mount()
        populate(workspace, {f"{turn}/file": "text"})
        assert (view / f"{turn}/file").read_text() == "text"
        view.unmount()
