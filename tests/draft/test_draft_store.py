"""What a draft promises of its view: copy-up, identity, quota, and outliving its daemon."""

import contextlib
import errno
import os
import threading

import pytest

from drafting import Draft, shape
from harness import contents, fails, populate, snapshot, wait_until
from harness.syscalls import exchange

MIB = 1024 * 1024


@pytest.fixture
def mount_draft(draft, opens):
    return lambda *options: draft.mount("--opens", opens, *options)


def copies(draft):
    return os.listdir(draft.dir / "files")


def test_reading_copies_nothing(workspace, draft, mount_draft):
    populate(workspace, {"a/b/c": "text", "d": "more text"})
    view = mount_draft()
    view.sh("grep -r text .; tar cf /dev/null .; ls -lR; find . -type f | xargs cat")
    assert copies(draft) == []
    assert draft.run("diff", "--name-status").stdout == ""


def test_copy_up_keeps_all_that_stat_shows_and_the_holes(workspace, draft, mount_draft):
    path = populate(workspace, {"very/deep/file": "start"}) / "very/deep/file"
    os.truncate(path, 64 * MIB)
    os.setxattr(path, "user.kept", b"yes")
    path.chmod(0o640)
    os.utime(path, ns=(1, 1_000_000_007))
    before = snapshot(workspace)

    view = mount_draft()
    os.setxattr(view / "very/deep/file", "user.new", b"")
    view.unmount()
    view = mount_draft()
    ours, theirs = os.stat(view / "very/deep/file"), path.stat()
    for field in ("st_ino", "st_mode", "st_size", "st_mtime_ns", "st_uid", "st_nlink"):
        assert getattr(ours, field) == getattr(theirs, field)
    assert ours.st_blocks * 512 < MIB
    assert os.getxattr(view / "very/deep/file", "user.kept") == b"yes"
    assert snapshot(view)["very/deep"]["inode"] == before["very/deep"]["inode"]
    assert snapshot(workspace) == before


def test_a_reader_sees_what_is_written_after_it_opened(workspace, mount_draft):
    populate(workspace, {"deep/log": "one\n"})
    view = mount_draft()
    with open(view / "deep/log", "rb", buffering=0) as reader:
        assert reader.read() == b"one\n"
        view.sh("echo two >> deep/log")
        os.posix_fadvise(reader.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        assert reader.read() == b"two\n"
    assert (workspace / "deep/log").read_text() == "one\n"


def test_a_removed_file_of_the_workspace_can_still_be_written(workspace, mount_draft):
    populate(workspace, {"f": "host"})
    view = mount_draft()
    with open(view / "f", "rb", buffering=0) as reader:
        (view / "f").unlink()
        with open(f"/proc/self/fd/{reader.fileno()}", "ab") as writer:
            writer.write(b" and draft")
        assert os.fstat(reader.fileno()).st_nlink == 0
        assert reader.read() == b"host and draft"
    assert contents(view) == {} and contents(workspace) == {"f": b"host"}


def test_a_rename_needs_no_room_for_a_copy(workspace, draft, mount_draft):
    populate(workspace, {"d/sub/x": "x", "big": b"b" * 2 * MIB})
    view = mount_draft("--quota", "1M")
    numbers = [os.stat(view / name).st_ino for name in ("d", "d/sub/x", "big")]
    os.rename(view / "d", view / "e")
    os.rename(view / "big", view / "e/big")
    view.unmount()

    view = mount_draft()
    assert copies(draft) == []
    assert [os.stat(view / name).st_ino for name in ("e", "e/sub/x", "e/big")] == numbers
    assert os.listdir(view / "e/sub") == ["x"]
    populate(workspace, {"d/sub/later": ""})
    wait_until(lambda: "later" in os.listdir(view / "e/sub"), "the host's new file")
    wanted = shape(view)
    view.unmount()
    draft.apply()
    assert shape(workspace) == wanted


def test_two_names_are_exchanged(workspace, draft):
    populate(workspace, {"d/x": "x", "f": "f"})
    with draft.mounted() as view:
        exchange(view / "d", view / "f")
    draft.apply()
    assert contents(workspace) == {"d": b"f", "f": None, "f/x": b"x"}


def test_hard_links_of_the_workspace_stay_one_file(workspace, mount_draft):
    populate(workspace, {"a": "old", "d": None})
    os.link(workspace / "a", workspace / "d/b")
    view = mount_draft()
    view.sh("echo new > a; rm a")
    view.unmount()
    view = mount_draft()
    assert (view / "d/b").read_text() == "new\n"
    assert os.stat(view / "d/b").st_nlink == 1


def test_a_file_that_the_host_renames_is_not_taken_for_its_copy(workspace, draft):
    populate(workspace, {"a": "host"})
    draft.sh("echo draft > a")
    os.rename(workspace / "a", workspace / "b")
    with draft.mounted() as view:
        assert contents(view) == {"a": b"draft\n", "b": b"host"}
        assert os.stat(view / "a").st_ino != os.stat(view / "b").st_ino


@pytest.mark.parametrize("host_has_it", [True, False])
def test_a_changed_directory_shows_the_hosts_later_files(workspace, mount_draft, host_has_it):
    populate(workspace, {"d": None} if host_has_it else {})
    view = mount_draft()
    view.sh("mkdir -p d; touch d/ours; touch -d 2001-01-01 d; ls d")
    assert os.stat(view / "d").st_mtime < 1e9
    for name in ("first", "second"):
        assert not (view / "d" / name).exists()
        populate(workspace, {f"d/{name}": name})
        wait_until(lambda: name in os.listdir(view / "d") and (view / "d" / name).exists(),
                   f"the host's {name} file", timeout=5)
    assert os.stat(view / "d").st_mtime > 1e9


def test_a_directory_that_the_host_removes_stays_only_for_what_the_draft_has_in_it(scene, draft):
    scene.sh("mkdir used passed; touch used/x passed/x")
    draft.sh("touch used/ours passed/temporary; rm passed/temporary")
    scene.sh("rm -r used passed")
    assert list(draft.shape()) == ["used", "used/ours"]


def test_what_forbids_its_owner_is_copied_up(scene, workspace, mount_draft):
    scene.sh("mkdir d; echo 1 > d/ro; echo 2 > none; chmod 444 d/ro; chmod 555 d; chmod 0 none")
    view = mount_draft()
    view.sh("chmod 644 d/ro none; chmod 755 d; touch d/new")
    assert view.sh("cat d/ro none").stdout == "1\n2\n"
    assert scene.sh("stat -c %a d d/ro none").stdout.split() == ["555", "444", "0"]


def test_a_new_directory_inherits_the_setgid_bit(scene, draft):
    scene.sh("mkdir shared; chmod 2775 shared")
    assert draft.sh("mkdir -p shared/a/b plain; stat -c %A shared/a/b plain | cut -c7").split() == [
        "s", "x"]


def test_the_quota_refuses_and_freed_space_counts_again(workspace, mount_draft):
    populate(workspace, {"big": os.urandom(2 * MIB)})
    view = mount_draft("--quota", "1M")
    part = os.urandom(600 * 1024)
    (view / "one").write_bytes(part)
    with fails(errno.ENOSPC):
        (view / "two").write_bytes(part)
    with fails(errno.ENOSPC), open(view / "big", "ab") as big:
        big.write(b"x")
    with open(view / "one", "r+b") as one:
        one.write(part)
    assert os.statvfs(view).f_blocks * os.statvfs(view).f_frsize == MIB
    view.unmount()

    view = mount_draft("--quota", "1M")
    with fails(errno.ENOSPC):
        (view / "two").write_bytes(part)
    (view / "one").unlink()

    def fits():
        with contextlib.suppress(OSError):
            return (view / "two").write_bytes(part)
    wait_until(fits, "room for the second file")


def test_many_drafts_stand_over_one_workspace_and_each_has_one_daemon(scene, workspace):
    populate(workspace, {"f": "host"})
    views = [Draft(scene, name).mount() for name in ("one", "two")]
    (views[0] / "f").write_text("one")
    assert [(view / "f").read_text() for view in views] == ["one", "host"]
    point = populate(scene.dir, {"point": None}) / "point"
    assert "in use" in scene.beneath("mount", "--draft", "one", workspace, point, status=1).stderr


def test_all_that_was_acknowledged_outlives_a_killed_daemon(workspace, draft, mount_draft):
    populate(workspace, {f"old/{number}": "host " for number in range(2000)})
    view = mount_draft()
    done = []

    def work():
        with contextlib.suppress(OSError):
            for number in range(2000):
                with open(view / f"old/{number}", "a") as file:
                    file.write("draft")
                os.rename(view / f"old/{number}", view / f"new-{number}")
                done.append(number)

    worker = threading.Thread(target=work)
    worker.start()
    wait_until(lambda: len(done) > 50, "some work")
    view.kill()
    worker.join()

    view = mount_draft()
    assert {(view / f"new-{number}").read_text() for number in done} == {"host draft"}
    assert len(os.listdir(view)) - 1 + len(os.listdir(view / "old")) == 2000
    assert len(copies(draft)) in (len(done), len(done) + 1)


def test_a_line_cut_short_is_dropped_and_other_damage_is_refused(draft):
    draft.sh("echo 1 > one; echo 2 > two; echo 3 > three")
    journal = draft.dir / "journal"
    whole = journal.read_bytes()
    for damaged, words in [(whole.replace(b"=two", b"=twa"), "is damaged at byte"),
                           (whole.replace(b"overlay 1", b"overlay 2"), "is in format 2")]:
        journal.write_bytes(damaged)
        assert words in draft.run("apply", status=1).stderr
        assert journal.read_bytes() == damaged and len(copies(draft)) == 3

    journal.write_bytes(whole[:-5])
    draft.sh("echo 4 > four")
    assert sorted(draft.shape()) == ["four", "one", "two"]


@pytest.mark.parametrize("name, verb", [("draft", "diff"), ("undo/steps", "undo")])
def test_a_later_format_is_refused(draft, name, verb):
    draft.sh("touch f")
    draft.apply()
    path = draft.dir / name
    path.write_bytes(path.read_bytes().replace(b" ", b" 9", 1))
    assert "format that this beneath does not know" in draft.run(verb, status=1).stderr


def test_a_file_lost_in_a_power_cut_shows_the_workspaces_again(workspace, draft):
    populate(workspace, {"f": "host"})
    draft.sh("echo draft > f; mkdir d; touch d/g")
    draft.scene.sh('rm -r "$1"/files/*', draft.dir)
    with draft.mounted() as view:
        assert contents(view) == {"d": None, "f": b"host"}


def test_the_journal_does_not_grow_with_churn(workspace, draft):
    populate(workspace, {"gone": "", "d/x": "x"})
    with draft.mounted() as view:
        view.sh("rm gone; mv d e; echo 1 > e/new; ln e/new twin")
        names = [view / (letter * 127) for letter in "äö"]
        names[0].touch()
        for number in range(4000):
            os.rename(names[number % 2], names[1 - number % 2])
        view.sh("touch last")
        wanted = shape(view)
    assert (draft.dir / "journal").stat().st_size < 4 * MIB
    assert draft.shape() == wanted
