"""The life of drafts as a user sees it: `list`, `discard` and `run --throwaway`."""

import re
import subprocess
import time

import pytest

from drafting import listed_drafts
from harness import BENEATH, contents, populate, snapshot, wait_until
from harness.faults import traced


def stored(scene):
    return sorted(path.name for path in scene.state.glob("workspaces/*/drafts/*") if path.is_dir())


def test_list_shows_the_drafts_of_every_workspace(scene, workspace):
    assert listed_drafts(scene) == [] and scene.beneath("list").stdout == ""
    second = populate(scene.dir / "second\x1b", {"a": ""})
    started = int(time.time()) - 1  # time(2) goes by the kernel's tick, which lags behind
    scene.beneath("seed", "idle", "--empty", "-C", second)
    (scene.mount("--draft", "busy") / "big").write_bytes(b"x" * (3 << 20))

    busy, idle = listed_drafts(scene)
    assert (busy["name"], busy["workspace"], busy["mounted"]) == ("busy", str(workspace), True)
    assert (idle["name"], idle["workspace"], idle["mounted"]) == ("idle", str(second), False)
    assert idle["size"] < 1 << 20 and 3 << 20 <= busy["size"] < 4 << 20
    assert started <= idle["created"] <= idle["created"] + idle["age"] <= time.time()
    assert [draft["name"] for draft in listed_drafts(scene, "-C", second)] == ["idle"]
    assert re.search(r"\nDRAFT +SIZE +AGE +MOUNTED +WORKSPACE\n"
                     r"busy +3\.\d\sMiB +\d+ s +yes +/.*/root\n"
                     r"idle .* no +/.*/second\\x1b\n$", scene.beneath("list").stdout)


def test_discard_drops_a_draft_unless_it_is_mounted(scene, workspace):
    before = snapshot(populate(workspace, {"a": "host"}))
    scene.beneath("seed", "other", "--empty")
    view = scene.mount("--draft", "work")
    view.sh("echo draft > a; mkdir d; touch d/x; chmod 0 d")
    assert "work" in scene.beneath("discard", "work", status=1).stderr
    assert (view / "a").read_text() == "draft\n"
    view.unmount()

    scene.beneath("discard", "work", "..", status=2)
    assert stored(scene) == ["other", "work"]
    assert "nothing" in scene.beneath("discard", "nothing", "work", status=1).stderr
    assert stored(scene) == ["other", "work"]
    scene.beneath("discard", "work")
    assert stored(scene) == ["other"]
    assert contents(scene.mount("--draft", "work")) == {"a": b"host"}
    assert snapshot(workspace) == before


def test_discard_takes_back_what_a_killed_apply_left_lying(scene, workspace, draft):
    draft.sh("echo new > a")
    for call in range(1, 10):
        traced(scene, "?renameat,renameat2", "apply", "work", fault="signal=KILL", at=call,
               status=-9)
        if contents(workspace):
            break
    assert [name[:8] for name in contents(workspace)] == [".beneath"]
    scene.beneath("discard", "work")
    assert contents(workspace) == {}


@pytest.mark.parametrize("verb, way_out", [("apply", "apply"), ("apply", "undo"), ("undo", "undo"),
                                           ("apply", None)])
def test_discard_keeps_a_draft_that_is_applied_in_part(scene, workspace, draft, verb, way_out):
    populate(workspace, {"a": "one", "b": "two"})
    draft.sh("mv a y; mv b z")
    if verb == "undo":
        scene.beneath("apply", "work")

    def names():
        return {name for name in contents(workspace) if not name.startswith(".")}

    before = names()
    for call in range(1, 30):
        traced(scene, "unlinkat", verb, "work", fault="signal=KILL", at=call, status=-9)
        if names() != before:
            break
    assert "--force" in scene.beneath("discard", "work", status=1).stderr
    if way_out:
        scene.beneath(way_out, "work")
        assert sorted(contents(workspace).values()) == [b"one", b"two"]
    scene.beneath("discard", "work", *([] if way_out else ["--force"]))
    assert stored(scene) == []


def test_the_draft_of_a_workspace_that_is_gone_can_be_discarded(scene, workspace):
    scene.beneath("seed", "work", "--empty")
    workspace.rmdir()
    scene.beneath("discard", "-C", listed_drafts(scene)[0]["workspace"], "work")
    assert stored(scene) == []


def test_a_throwaway_draft_takes_writes_and_goes(scene, workspace):
    before = snapshot(populate(workspace, {"a": "host\n"}))
    script = "echo more >> a; cat a; exit 7"
    result = scene.beneath("run", "--throwaway", "--", "sh", "-c", script, status=7)
    assert result.stdout == "host\nmore\n"
    wait_until(lambda: stored(scene) == [], "the draft to go")
    assert snapshot(workspace) == before
    scene.beneath("run", "--throwaway", "--draft", "work", "--", "true", status=2)


def test_a_throwaway_can_start_from_a_draft(scene):
    scene.beneath("run", "--draft", "work", "--", "sh", "-c", "echo kept > a")
    result = scene.beneath("run", "--throwaway", "--seed-from", "work", "--", "sh", "-c",
                           "cat a; rm a")
    assert result.stdout == "kept\n"
    assert scene.beneath("diff", "--name-status", "work").stdout == "A\ta\n"


def test_a_throwaway_lasts_as_long_as_its_command_and_no_longer(scene):
    running = scene.start(BENEATH, "run", "--throwaway", "--", "sh", "-c", "echo up > a; cat a -",
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert running.stdout.readline() == "up\n"
    assert listed_drafts(scene) == [] and len(stored(scene)) == 1
    running.kill()
    wait_until(lambda: listed_drafts(scene) == [] and stored(scene) == [], "the draft to be swept")
