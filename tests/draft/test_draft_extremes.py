"""Work grows with the data, not with holes, depth or links; and no write is lost in silence."""

import os
import re

import pytest

from drafting import Draft
from harness import populate
from harness.faults import traced


def test_holes_are_not_read(scene, workspace, draft):
    with open(workspace / "disk", "wb") as disk:
        disk.truncate(1 << 40)
    draft.sh("touch disk")
    assert draft.run("diff", "--name-status").stdout == ""
    draft.sh("printf x | dd of=disk bs=1 seek=900G conv=notrunc")
    assert draft.run("diff", "--name-status").stdout == "M\tdisk\n"
    draft.apply()
    assert (workspace / "disk").stat().st_blocks < 1000


def test_seeds_are_on_disk_before_they_are_in_the_draft(scene):
    seeds = populate(scene.dir / "seeds", {"d/f": "seed"})
    trace = traced(scene, "fsync,syncfs,?renameat,renameat2", "seed", "work", "--seed", seeds,
                   status=0).trace
    before, after = re.split(r'.*"seed\.new".*', trace)
    assert before.count("fsync") >= 4 and "fsync" in after


@pytest.mark.parametrize("ours, theirs", [("mkdir -p $1; touch $1/f", "true"),
                                          ("rm -r d", "mkdir -p $1; touch $1/f"),
                                          ("mv d e", "mkdir -p $1; touch $1/f")])
def test_the_calls_that_diff_makes_grow_with_the_depth_and_no_faster(scene, ours, theirs):
    def calls(depth):
        deep = "/".join("d" * depth)
        draft = Draft(scene, workspace=populate(scene.new_path("deep"), {".": None}))
        scene.sh(theirs, deep, cwd=draft.workspace)
        draft.sh(ours, deep)
        return traced(scene, "%file,%desc", "diff", "--stat", "-C", draft.workspace, "work",
                      status=0).trace.count("\n")

    assert calls(120) < 5 * calls(30)


def test_many_names_of_one_file(scene, workspace, draft):
    """At a cost for each name of all before it, this would outlast the test's time."""
    populate(workspace, {"f": "one"})
    with draft.mounted() as view:
        for number in range(12000):
            os.link(view / "f", view / f"l{number}")
        (view / "l5").write_text("two")
        assert ((view / "f").read_text(), (view / "f").stat().st_nlink) == ("two", 12001)


def test_an_old_name_serves_when_the_host_has_removed_the_latest(scene, workspace, draft):
    populate(workspace, {"f": "one"})
    scene.sh("for n in $(seq 9); do ln f l$n; done")
    with draft.mounted() as view:
        view.sh("cat f l?")
        scene.sh("rm l?")
        view.sh("echo two >> f")
    assert draft.contents() == {"f": b"onetwo\n"}


STORE = """
import mmap
with open("data", "w+b") as file:
    file.truncate(4 << 20)
    with mmap.mmap(file.fileno(), 0) as mapped:
        mapped.write(b"x" * (4 << 20))
"""


@pytest.mark.parametrize("quota", ["1M", "8M"])
def test_a_mapped_write_that_is_lost_is_reported(scene, draft, quota):
    said = scene.beneath("run", "--draft", "work", "--quota", quota, "--", "/usr/bin/python3", "-c",
                         STORE).stderr
    lost = draft.contents()["data"].count(b"x") < 4 << 20
    assert lost == (quota == "1M")
    assert ("and lost:\n  data (lost-write: No space left on device)" in said) == lost
    assert {record["reason"] for record in scene.audit()} == ({"lost-write"} if lost else set())
