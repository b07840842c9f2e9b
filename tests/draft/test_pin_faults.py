"""--pin, sync and a merging apply, killed or out of disk at each call that changes something."""

import collections
import re

import pytest

from drafting import Draft, shape
from harness import contents, populate
from harness.faults import small_disk, traced

KILLED = ("?renameat,renameat2,unlinkat,linkat,mkdirat,symlinkat,write,pwrite64,copy_file_range",
          "signal=KILL")
FULL = ("?renameat,renameat2,mkdirat,symlinkat,write,pwrite64,fsync", "error=ENOSPC")
LINES = "".join(f"{number}\n" for number in range(1, 10))

faults = pytest.mark.parametrize("calls, fault", [KILLED, FULL], ids=["killed", "full"])


def each_fault(scene, calls, fault, *arguments):
    """Runs `beneath` with the fault at one call after another, each time from the same state."""
    def restore():
        scene.sh('rm -rf "$1"/* "$2"; cp -a "$3"/root/. "$1"; cp -a "$3/beneath" "$2"',
                 scene.workspace, scene.state, saved, cwd=scene.dir)

    saved = scene.new_path("saved")
    saved.mkdir()
    scene.run("cp", "-a", scene.workspace, scene.state, saved)
    restore()
    trace = traced(scene, calls, *arguments).trace
    counts = collections.Counter(re.findall(r"^(\w+)\((?![12],)", trace, re.M))
    assert counts.total() > 8
    for call, count in sorted(counts.items()):
        for at in range(1, count + 1):
            print(f"{fault} at {call} {at}")
            restore()
            result = traced(scene, call, *arguments, fault=fault, at=at)
            assert result.returncode in (0, -9) or "No space left" in result.stderr
            yield result


@faults
def test_pin(scene, workspace, draft, calls, fault):
    scene.sh("mkdir d; echo f > d/f; echo g > g; ln -s g link")
    Draft(scene, "other").sh("true")
    wanted = contents(workspace)
    for _ in each_fault(scene, calls, fault, "seed", "work", "--pin"):
        draft.run("seed", "--pin")
        scene.sh("rm -r ./*")
        assert draft.contents() == wanted


@pytest.fixture
def diverged(scene, workspace, draft):
    """Returns what the merge of its two sides has."""
    populate(workspace, {"both": LINES, "ours": "o" + LINES, "theirs": LINES.replace("\n", "t\n")})
    draft.sh("sed -i 2d both theirs; mv ours renamed; echo new > new", options=["--pin"])
    scene.sh("sed -i 8d both ours; mv theirs moved; echo added > added")
    return {"both": b"1\n3\n4\n5\n6\n7\n9\n", "renamed": b"o1\n2\n3\n4\n5\n6\n7\n9\n",
            "moved": b"1t\n3t\n4t\n5t\n6t\n7t\n8t\n9t\n", "new": b"new\n", "added": b"added\n"}


@faults
def test_sync(scene, workspace, draft, diverged, calls, fault):
    before = contents(workspace)
    for _ in each_fault(scene, calls, fault, "sync", "work"):
        draft.run("sync")
        assert contents(workspace) == before
        scene.sh("rm ./*")
        assert draft.contents() == diverged


@faults
def test_a_merging_apply(scene, workspace, draft, diverged, calls, fault):
    before = shape(workspace)
    for number, _ in enumerate(each_fault(scene, calls, fault, "apply", "work")):
        if number % 2:
            draft.run("undo", status=None)
            assert shape(workspace) == before
        draft.run("apply")
        assert contents(workspace) == diverged
        scene.sh("rm ./*")
        assert draft.contents() == diverged


@pytest.mark.needs_root
def test_a_disk_that_fills_late_in_a_pin_leaves_nothing(scene, workspace, draft):
    populate(workspace, {f"f{number}": "x" * 4096 for number in range(400)})
    small_disk(scene, scene.state, "1m")
    assert "No space left" in draft.run("seed", "--pin", status=1).stderr
    assert not [*scene.state.glob("workspaces/*/drafts/*"), *scene.state.glob("*/*/content/*-*")]
    scene.run("mount", "-o", "remount,size=4m", scene.state)
    draft.run("seed", "--pin")
    assert draft.contents() == contents(workspace)
