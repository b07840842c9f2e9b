"""O_TMPFILE: a file that has no name until it is whole."""

import errno
import os

import pytest

from harness import contents, fails, populate, wait_until
from harness.files import opened

NAMELESS = os.O_TMPFILE | os.O_RDWR


def give_name(fd, path):
    with opened("/proc/self/fd", os.O_DIRECTORY) as descriptors:
        os.link(str(fd), path, src_dir_fd=descriptors, follow_symlinks=True)


def test_it_shows_nowhere_until_it_gets_a_name(workspace, variant, mount_view):
    populate(workspace, {"d": None, "taken": "old"})
    view = mount_view()
    before = contents(view)
    with opened(view / "d", NAMELESS) as fd:
        os.write(fd, b"before ")
        os.fchmod(fd, 0o640)
        assert os.fstat(fd).st_nlink == 0
        assert contents(view) == contents(workspace) == before
        with fails(errno.EEXIST):
            give_name(fd, view / "taken")
        give_name(fd, view / "named")
        os.write(fd, b"after")
        assert os.path.samestat(os.fstat(fd), os.stat(view / "named"))
        assert os.fstat(fd).st_nlink == 1
    with opened(view / "d", NAMELESS) as fd:
        os.write(fd, b"dropped")
        assert os.pread(fd, 10, 0) == b"dropped"
    view.unmount()

    view = mount_view()
    assert contents(view) == {**before, "named": b"before after"}
    assert (view / "named").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("name", ["guarded", "d/f", ".git/config", ".git/hooks/pre-commit"])
def test_it_is_no_way_round_a_rule(scene, workspace, mount, name):
    populate(workspace, {"d": None})
    scene.sh("git init -q; rm .git/config")
    view = mount("--protect", "guarded", "--protect", "d")
    with fails(errno.EACCES):
        os.open(view / "d", NAMELESS)
    with opened(view.path, NAMELESS) as fd, fails(errno.EACCES):
        os.write(fd, b"[core]\nfsmonitor = evil\n")
        give_name(fd, view / name)
    with opened(workspace, NAMELESS) as fd:
        give_name(fd, workspace / name)


def test_it_counts_against_the_quota_while_it_is_open(mount):
    view = mount("--draft", "d", "--quota", "1M")
    with opened(view.path, NAMELESS) as fd, fails(errno.ENOSPC):
        for _ in range(300):
            os.write(fd, bytes(4096))
    wait_until(lambda: os.statvfs(view).f_bavail * os.statvfs(view).f_frsize > 900_000)
    with opened(view.path, NAMELESS) as fd:
        os.write(fd, bytes(700_000))
        give_name(fd, view / "kept")
    with fails(errno.ENOSPC):
        (view / "more").write_bytes(bytes(700_000))


@pytest.mark.parametrize("options, draft", [(["--record"], []), (["--draft", "d"], ["d"])])
def test_a_rewind_takes_its_name_away_and_gives_it_back(beneath, mount, options, draft):
    view = mount(*options)
    with opened(view.path, NAMELESS) as fd:
        os.write(fd, b"whole")
        give_name(fd, view / "named")
    number = beneath("checkpoint", *draft).stdout.strip()
    beneath("rewind", *draft, "--to", "0")
    assert contents(view) == {}
    beneath("rewind", *draft, "--to", number)
    assert contents(view) == {"named": b"whole"}
