"""mount, unmount and list: their words, their failures, and what they leave behind."""

import errno
import fcntl
import json
import os
import pathlib
import re
import signal
import subprocess

import pytest

from harness import (BENEATH, Link, contents, fails, mounts_beneath, need, populate, snapshot,
                     wait_until)
from harness.files import opened, outcome, read, write
from harness.processes import has_ended

pytestmark = pytest.mark.mount_suite


@pytest.fixture
def point(scene):
    return populate(scene.dir, {"point": None}) / "point"


def listed(beneath):
    return json.loads(beneath("list", "--json").stdout)["mounts"]


def test_mount_returns_once_usable_and_unmount_ends_it(scene, workspace, beneath, point, variant):
    populate(workspace, {"f": "f"})
    assert beneath("mount", *variant.options, ".", "../point").stdout == f"{point}\n"
    assert read(point / "f") == b"f"
    line, = mounts_beneath(point)
    assert (line.type, line.source) == ("fuse.beneath", str(workspace))
    assert {"nosuid", "nodev", "rw"} <= set(line.options)

    entry, = listed(beneath)
    assert (entry["view"], entry["workspace"]) == (str(point), str(workspace))
    assert entry["draft"] == ("work" if variant.draft else None)
    assert str(point) in beneath("list").stdout

    beneath("unmount", "../point")
    assert mounts_beneath(scene.dir) == listed(beneath) == os.listdir(point) == []
    wait_until(lambda: has_ended(entry["pid"]), "the daemon's end")


def test_paths_with_odd_characters(scene, beneath):
    workspace, point = (scene.dir / f"{name} a,b=c\\d\t\"\u00e9" for name in ("from", "to"))
    populate(workspace, {"f": "f"})
    point.mkdir()
    assert beneath("mount", workspace, point).stdout == f"{point}\n"
    assert read(point / "f") == b"f"
    assert [(entry["workspace"], entry["view"]) for entry in listed(beneath)] == [
        (str(workspace), str(point))]
    beneath("unmount", point)
    assert mounts_beneath(scene.dir) == []


def test_two_views_of_one_workspace(scene, beneath, mount):
    one, other = mount(point=None), mount("--opens", "cached", point=None)
    with open(one / "lock", "w") as held, open(other / "lock") as wanted:
        fcntl.flock(held, fcntl.LOCK_EX)
        with fails(errno.EAGAIN):
            fcntl.flock(wanted, fcntl.LOCK_EX | fcntl.LOCK_NB)
    write(one / "f", b"f")
    wait_until(lambda: outcome(read, other / "f") == b"f", "the other view")
    one.unmount()
    assert [entry["view"] for entry in listed(beneath)] == [str(other)]


def test_read_only(workspace, canary, mount_view):
    populate(workspace, {"f": "f", "dir": None, "in": Link("f"), "out": Link(canary.file)})
    before = snapshot(workspace)
    view = mount_view("--read-only")
    assert read(view / "in") == b"f"
    for call, *names in [(write, "f"), (write, "new"), (os.mkdir, "new"), (os.unlink, "f"),
                         (os.rmdir, "dir"), (os.rename, "f", "g"), (os.utime, "f"),
                         (os.link, "f", "g"), (lambda path: os.chmod(path, 0), "f")]:
        with fails(errno.EROFS):
            call(*(view / name for name in names))
    with fails(errno.EACCES):
        write(view / "out")
    assert os.statvfs(view).f_flag & os.ST_RDONLY
    assert snapshot(workspace) == before


@pytest.mark.needs_root
def test_read_only_holds_even_if_the_mount_is_made_writable(scene, workspace, mount_view):
    populate(workspace, {"f": "f"})
    view = mount_view("--read-only")
    # FUSE can be remounted only by the old system call.
    scene.run("mount", "-i", "-o", "remount,rw", view.path, env={"LIBMOUNT_FORCE_MOUNT2": "always"})
    for call, name in [(write, "f"), (write, "new"), (os.unlink, "f"), (os.utime, "f")]:
        with fails(errno.EROFS):
            call(view / name)
    assert contents(view) == {"f": b"f"}


@pytest.mark.parametrize("arguments, named, cause", [
    (["missing", "point"], "missing", "No such|not exist"),
    (["file", "point"], "file", "[Nn]ot a directory"),
    (["root", "missing"], "missing", "No such|not exist"),
    (["root", "file"], "file", "[Nn]ot a directory"),
    (["root", "full"], "full", "empty"),
    (["root", "root/inner"], "inner", "inside"),
    (["root", "alias/inner"], "inner", "inside"),
    (["point", "point"], "point", "workspace"),
    (["/", "point"], "/", "workspace"),
    (["--log", "root/log", "root", "point"], "log", "inside|in the (view|workspace)"),
])
def test_a_bad_call_names_the_cause_and_mounts_nothing(scene, beneath, point, arguments, named,
                                                       cause):
    populate(scene.dir, {"file": "", "full/f": "", "root/inner": None, "alias": Link("root")})
    said = beneath("mount", *arguments, cwd=scene.dir, status=None)
    assert said.returncode in (1, 2) and said.stdout == ""
    assert named in said.stderr and re.search(cause, said.stderr), said.stderr
    assert mounts_beneath(scene.dir) == listed(beneath) == []
    assert contents(scene.workspace) == {"inner": None}


@pytest.mark.parametrize("arguments", [
    ["mount"], ["mount", "a", "b", "c"], ["mount", "--opens", "never", "."], ["unmount"],
    ["mount", "--no-such", "."], ["list", "extra"],
], ids=" ".join)
def test_a_wrong_call_ends_with_2(scene, beneath, arguments):
    assert beneath(*arguments, status=2).stderr
    assert mounts_beneath(scene.dir) == []


def test_a_mount_point_that_is_taken(scene, beneath, mount):
    view = mount()
    assert re.search("already|busy", beneath("mount", ".", view.point, status=1).stderr)
    assert len(mounts_beneath(scene.dir)) == 1
    write(view / "still-served")


def test_no_dev_fuse(scene, point):
    said = scene.run(need("bwrap"), "--bind", "/", "/", "--dev", "/dev",
                     BENEATH, "mount", ".", point, status=1)
    assert "/dev/fuse" in said.stderr and said.stdout == ""


def test_unmount_refuses_what_is_no_view(scene, beneath, point):
    for path in (point, scene.dir / "missing"):
        assert str(path) in beneath("unmount", path, status=1).stderr


@pytest.mark.needs_root
def test_unmount_leaves_other_filesystems_alone(scene, beneath, point):
    scene.run("mount", "-t", "tmpfs", "other", point)
    beneath("unmount", point, status=1)
    assert len(mounts_beneath(point)) == 1


def test_unmount_refuses_a_busy_view(beneath, view):
    with opened(view / "f", os.O_WRONLY | os.O_CREAT) as fd:
        assert re.search("busy|in use", beneath("unmount", view.path, status=1).stderr)
        os.write(fd, b"still served")
    view.unmount()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP],
                         ids=lambda number: number.name)
def test_a_signal_unmounts_even_a_busy_view(scene, beneath, mount_view, number):
    view = mount_view(point=None)
    user = scene.start("sh", "-c", "exec >f; printf kept; read line", cwd=view,
                       stdin=subprocess.PIPE)
    wait_until(lambda: outcome(read, view / "f") == b"kept", "the write")
    view.daemon.send_signal(number)
    assert view.daemon.wait(20) == 0
    assert user.poll() is None
    assert mounts_beneath(scene.dir) == listed(beneath) == []
    assert read(mount_view() / "f") == b"kept"


@pytest.mark.parametrize("own_point", [False, True], ids=["named", "own"])
@pytest.mark.parametrize("verb", ["mount", "list", "unmount"])
def test_the_next_call_clears_a_killed_daemons_mount(scene, beneath, mount, verb, own_point):
    view = mount(point=None if own_point else True)
    write(view / "f", b"kept")
    view.kill()
    if verb == "mount":
        again = mount(point=view.point)
        assert read(again / "f") == b"kept"
        again.unmount()
    elif verb == "list":
        assert listed(beneath) == []
    else:
        beneath("unmount", view.path)
    assert mounts_beneath(scene.dir) == []


def test_the_daemon_ends_after_fusermount(scene, beneath, view):
    scene.run("fusermount3", "-u", view.path)
    assert view.daemon.wait(20) == 0
    assert listed(beneath) == []


def test_it_mounts_with_no_xdg_variables(scene, workspace, beneath):
    bare = {name: None for name in scene.env if name.startswith("XDG_")}
    bare["TMPDIR"] = scene.runtime
    view = pathlib.Path(beneath("mount", ".", env=bare).stdout.strip())
    try:
        write(view / "f", b"f")
    finally:
        beneath("unmount", view, env=bare)
    assert contents(workspace) == {"f": b"f"}
    assert scene.state.stat().st_mode & 0o777 == 0o700


def test_its_own_files_are_hidden_inside_a_workspace(scene, mount_view):
    scene.config.write_text("")
    view = mount_view(workspace=scene.home)
    assert (view / ".gitconfig").exists()
    for own in (scene.state, scene.config.parent):
        inside = view / own.relative_to(scene.home)
        assert own.exists() and not inside.exists()
        assert own.name not in os.listdir(inside.parent)
        with fails(errno.EACCES):
            write(inside)


@pytest.mark.parametrize("cleared", [False, True], ids=["dead", "unmounted"])
def test_a_view_comes_back_at_the_same_path_after_a_crash(scene, workspace, mount, cleared):
    populate(workspace, {"f": "f"})
    options = [(), ("--draft", "one"), ("--draft", "two")]
    views = [mount(*each, point=None) for each in options]
    with opened(views[0].path):  # as a container holds it
        for view in views:
            view.kill()
        if cleared:
            for line in mounts_beneath(scene.dir):
                scene.run("fusermount3", "-uz", line.point)
        for each, view in reversed(list(zip(options, views))):
            assert mount(*each, point=None).path == view.path
    scene.run(need("bwrap"), "--bind", "/", "/", "--bind", views[0].path, "/mnt", "cat", "/mnt/f")


@pytest.mark.parametrize("mode", [None, 0o1777], ids=["unset", "open to all"])
def test_no_other_user_can_take_the_runtime_directory(scene, beneath, mode):
    if mode:
        scene.runtime.chmod(mode)
    env = {"XDG_RUNTIME_DIR": scene.runtime if mode else None}
    view = pathlib.Path(beneath("mount", ".", env=env).stdout.strip())
    try:
        assert str(view) in beneath("list", env=env).stdout
    finally:
        beneath("unmount", view, env=env)
    runtime = next(path for path in view.parents if path.name == "mounts").parent
    assert runtime.parent.stat().st_uid == os.geteuid()
    assert not runtime.parent.stat().st_mode & 0o002
