"""The daemon lists a directory by itself, ahead of a caller that looks up many names."""

import json
import os
import signal

import pytest

from harness import populate, wait_until
from harness.faults import Hold

MANY = {f"many/{number}": "" for number in range(130)}
SMALL = {f"small/{number}": "x" * number for number in range(40)}


class Counted:
    """A view, and what its daemon says of itself."""

    def __init__(self, scene, mount_view, *options, **keywords):
        self._path = scene.new_path("stats")
        self.view = mount_view(*options, env={"BENEATH_STATS": str(self._path)}, **keywords)

    def now(self):
        self._path.unlink(missing_ok=True)
        os.kill(self.view.pid, signal.SIGUSR1)
        wait_until(lambda: self._path.exists() and self._path.read_text().endswith("\n"))
        return json.loads(self._path.read_text())

    def requests(self, kind):
        return self.now()["requests"].get(kind, 0)

    def look_up(self, names):
        return [(self.view / name).stat().st_size for name in names]

    def list_ahead(self, name):
        """Looks up one file, and waits until its directory has been listed."""
        self.look_up(MANY)
        os.listdir(self.view / "many")
        before = self.now()["nodes"]
        self.look_up([name])
        wait_until(lambda: self.now()["nodes"] >= before + len(SMALL), "the listing")
        # The kernel takes the names in under the directory's lock, which this waits for.
        (self.view / os.path.dirname(name) / "made").touch()

    def at_the_end(self):
        self.view.unmount()
        return json.loads(self._path.read_text())


def test_after_many_lookups_one_more_brings_its_whole_directory(scene, workspace, mount_view):
    populate(workspace, MANY | SMALL)
    counted = Counted(scene, mount_view)
    counted.list_ahead("small/0")

    before = counted.requests("LOOKUP")
    assert counted.look_up(SMALL) == [len(text) for text in SMALL.values()]
    assert counted.requests("LOOKUP") - before < len(SMALL) / 4


def test_a_few_lookups_bring_nothing(scene, workspace, mount_view):
    populate(workspace, MANY | SMALL)
    counted = Counted(scene, mount_view)
    counted.look_up(list(MANY)[:60] + list(SMALL)[:20])
    assert "READDIRPLUS" not in counted.at_the_end()["requests"]


@pytest.mark.parametrize("changed", [False, True])
def test_a_large_directory_is_not_read_for_a_few_of_its_names(scene, workspace, mount_view,
                                                              changed):
    large = {f"large/{number:0100}": "" for number in range(2000)}
    populate(workspace, MANY | SMALL | large)
    counted = Counted(scene, mount_view)
    if changed:  # which in a draft gives it the size of an empty one
        (counted.view / "large/new").touch()
    counted.look_up([*MANY, *list(large)[:10]])
    counted.list_ahead("small/0")
    assert counted.at_the_end()["nodes"] < len(large) / 2


@pytest.mark.parametrize("tracked", [3, 30])
def test_each_lookup_pays_for_one_directory_that_git_tracks(scene, workspace, mount_view, tracked):
    def files(prefix, count):
        return {f"{prefix}{number}/{name}": "" for number in range(count) for name in range(20)}

    large = {f"large/{number:0200}": "" for number in range(400)}
    populate(workspace, large | files("tracked", tracked) | files("ignored", 10))
    scene.sh("git init -q && git add tracked*", cwd=workspace)
    counted = Counted(scene, mount_view)
    os.listdir(counted.view)
    before = counted.now()["nodes"]

    # The 128th lookup is the first that pays, and a larger index takes a few more.
    counted.look_up(list(large)[:137])
    before += 137
    wait_until(lambda: counted.now()["nodes"] >= before + 20 * min(tracked, 5), "the listings")
    assert counted.at_the_end()["nodes"] <= before + 20 * min(tracked, 12)


def test_an_index_of_absurd_paths_costs_little_memory(scene, workspace, mount_view):
    populate(workspace, MANY | SMALL)
    scene.sh("git init -q && git update-index --add --cacheinfo "
             "100644,$(git hash-object -w many/0),$1", "a/" * 20_000 + "f", cwd=workspace)
    counted = Counted(scene, mount_view)
    before = counted.now()["peak_kib"]
    counted.list_ahead("small/0")
    assert counted.at_the_end()["peak_kib"] - before < 250 << 10


def test_what_was_listed_ahead_keeps_to_the_rules_and_follows_the_host(scene, workspace,
                                                                       mount_view):
    populate(workspace, MANY | SMALL)
    (workspace / "small/out").symlink_to(populate(scene.dir / "outside", {"f": ""}) / "f")
    counted = Counted(scene, mount_view, "--hide", "/small/7")
    view = counted.view
    counted.list_ahead("small/0")

    assert not (view / "small/7").exists()
    assert view.records() == []
    with pytest.raises(PermissionError):
        (view / "small/out").write_text("escaped")
    (workspace / "small/out").write_text("the control")
    assert (scene.dir / "outside/f").read_text() == "the control"

    (workspace / "small/8").write_text("edited")
    (workspace / "small/9").unlink()
    view.wait_for_host_edits()
    assert (view / "small/8").read_text() == "edited" and not (view / "small/9").exists()


@pytest.mark.needs_root
@pytest.mark.parametrize("name", ["SIGKILL", "SIGABRT"])
def test_a_daemon_that_dies_while_it_lists_ahead_ends(scene, workspace, mount_view, name):
    populate(workspace, MANY)
    with Hold("getdents64") as hold:
        counted = Counted(scene, mount_view, wrap=["prlimit", "--core=0", *hold.wrap],
                          pass_fds=hold.pass_fds)
        # The first is the daemon's call on its own mount, and the second is made to answer it.
        hold.arm(after=1)
        counted.look_up(list(MANY)[:128])
        hold.wait()
        os.kill(counted.view.pid, signal.Signals[name])
        try:
            wait_until(lambda: counted.view.daemon.poll() == -signal.Signals[name], "its end")
        finally:
            scene.run("umount", "--force", "--lazy", "--no-canonicalize", counted.view.point)
            counted.view.kill()
