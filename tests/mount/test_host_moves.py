"""The host renames, replaces and deletes what the view has open or stands in."""

import contextlib
import errno
import mmap
import os
import threading

import pytest

from harness import fails, need, populate, wait_until
from harness.files import opened
from harness.processes import of_each_thread


def replace(path, text):
    path.with_name("new").write_text(text)
    path.with_name("new").rename(path)


@pytest.mark.parametrize("mode", ["w", "a"])
def test_a_write_just_after_the_host_replaced_the_file_is_never_lost(workspace, mount, opens, mode):
    populate(workspace, {"f": "old"})
    view = mount("--opens", opens)
    for number in range(20):
        with opened(view / "f") as held:
            with contextlib.suppress(OSError):
                os.read(held, 10)
            replace(workspace / "f", "host")
            try:
                with open(view / "f", mode) as file:
                    file.write(f"view {number}")
            except OSError as error:
                assert (error.errno, opens, mode) == (errno.ESTALE, "cached", "a")
            else:
                assert (workspace / "f").read_text().endswith(f"view {number}")


def test_a_file_that_is_open_outlives_the_hosts_unlink_however_many_others_are(workspace, mount):
    populate(workspace, {f"f{number}": str(number) for number in range(400)})
    view = mount("--opens", "checked")
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(opened(view / f"f{number}")) for number in range(400)]
        (workspace / "f0").unlink()
        assert os.read(held[0], 10) == b"0"


def test_a_change_never_lands_in_the_directory_that_took_the_name(workspace, mount, opens):
    view = mount("--opens", opens)
    for number in range(10):
        populate(workspace, {f"{number}/build/f": "old", f"{number}/new/f": "new"})
        top = workspace / str(number)
        wait_until((view / f"{number}/build/f").exists)
        with opened(view / f"{number}/build") as build:
            (top / "build").rename(top / "old")
            (top / "new").rename(top / "build")
            with contextlib.suppress(OSError):
                os.unlink("f", dir_fd=build)
        assert (top / "build/f").read_text() == "new"


def test_a_directory_that_both_made_shows_the_hosts_files(workspace, mount):
    view = mount("--draft", "work")
    (view / "d").mkdir()
    assert not (view / "d/f").exists()
    populate(workspace, {"d/f": "host"})
    wait_until(lambda: os.listdir(view / "d") == ["f"] and (view / "d/f").exists())


def test_a_file_can_be_written_whose_only_name_the_view_has_not_seen(workspace, mount, opens):
    populate(workspace, {"a": "old", "d/other": ""})
    os.link(workspace / "a", workspace / "d/b")
    view = mount("--opens", opens)
    with opened(view / "a", os.O_WRONLY) as fd:
        (view / "a").unlink()
        os.write(fd, b"new")
    assert (workspace / "d/b").read_text() == "new"


def test_an_inside_link_does_not_lead_to_the_host_after_a_lazy_unmount(workspace, mount, beneath):
    populate(workspace, {"d/other": ""})
    (workspace / "d/link").symlink_to("../f")
    view = mount()
    with opened(view / "d") as directory:
        beneath("unmount", "--lazy", view.path)
        os.close(os.open("link", os.O_WRONLY | os.O_CREAT, dir_fd=directory))
    assert (workspace / "f").exists()
    assert os.listdir(view.point) == []


@pytest.mark.concurrent
@pytest.mark.parametrize("call", [1, 2])
def test_an_unlink_in_mid_write_does_not_free_a_file_linked_outside(scene, workspace, mount, call):
    def write_back():
        with contextlib.suppress(OSError):
            os.close(os.dup(fd))

    outside = scene.new_path("outside")
    outside.write_text("old")
    (workspace / "d").mkdir()
    os.link(outside, workspace / "d/f")
    view = mount("--opens", "cached")
    trace = scene.new_path("trace")
    with opened(view / "d/f", os.O_RDWR) as fd, mmap.mmap(fd, 3) as mapping:
        assert mapping[:] == b"old"
        # One of the daemon's looks at the file is held up, which opens the window for the unlink.
        tracer = scene.start(need("strace"), "-f", "-qq", "-o", trace, "-p", str(view.pid),
                             "-e", "statx", "-e", f"inject=statx:delay_enter=300000:when={call}")
        wait_until(lambda: "TracerPid:\t0" not in "".join(of_each_thread(view.pid, "status")))
        mapping[:] = b"new"
        writeback = threading.Thread(target=write_back)
        writeback.start()
        wait_until(lambda: trace.read_text().count("statx(") >= call or not writeback.is_alive())
        (workspace / "d/f").unlink()
        writeback.join()
        tracer.kill()  # asked to end while it delays another thread, strace waits for ever
        tracer.wait()
        with fails(errno.ESTALE):
            os.pwrite(fd, b"new", 0)
    assert outside.read_text() == "old"


@pytest.mark.needs_root
@pytest.mark.parametrize("kind", ["ramfs", "overlay"])
def test_a_workspace_without_acls_or_times_of_birth(scene, mount, kind):
    base = scene.new_path("base")
    populate(base, {f"{name}/.keep": "" for name in ("lower", "upper", "work", "top")})
    options = ["-o", f"lowerdir={base}/lower,upperdir={base}/upper,workdir={base}/work"]
    scene.run("mount", "-t", kind, *(options if kind == "overlay" else []), "none", base / "top")
    populate(base / "top", {"d/f": "text"})
    os.chown(base / "top/d/f", 1234, 1234)
    view = mount(workspace=base / "top")
    assert (view / "d/f").read_text() == "text"
    with opened(view / "d") as directory:
        (base / "top/d").rename(base / "top/e")
        wait_until(lambda: not (view / "d").exists() and (view / "e").exists())
        assert os.listdir(directory) == ["f"]


@pytest.mark.needs_root
def test_find_sees_no_loop_in_a_filesystem_mounted_inside(scene, workspace, mount):
    scene.run("mount", "-t", "tmpfs", "none", workspace)
    (workspace / "inner").mkdir()
    scene.run("mount", "-t", "tmpfs", "none", workspace / "inner")
    (workspace / "inner/f").touch()
    assert workspace.stat().st_ino == (workspace / "inner").stat().st_ino
    assert mount().run("find", "-type", "f").stdout == "./inner/f\n"
