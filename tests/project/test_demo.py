"""tools/demo shows what is promised, harms nothing, and notices a broken promise."""

import os
import re

from harness import BENEATH, REPO, Link, mounts_beneath, populate, snapshot


def demo(scene, *arguments, program=BENEATH, status=0):
    return scene.run(REPO / "tools/demo", *arguments, env={"BENEATH": program}, status=status)


def test_the_sample(scene):
    shown = demo(scene).stdout
    assert shown.count("[refused]") == 11 and "UNEXPECTED" not in shown
    assert "Add notes" in shown and "from the sandbox" in shown
    for verb in "diff sync apply undo discard checkpoint history rewind stop allow why".split():
        assert re.search(rf"^\$ .*beneath {verb}\b", shown, re.MULTILINE), verb
    scratch = re.search(r"beneath mount (/\S+)/project", shown)[1]
    assert not os.path.exists(scratch) and mounts_beneath(scratch) == []


def test_a_workspace_of_the_users_is_not_changed(scene, canary):
    workspace = populate(scene.dir / "my project", {"notes": "mine", "out": Link(canary.file)})
    scene.sh("git init -q; git add .; git commit -qm first", cwd=workspace)
    before = snapshot(scene.dir)
    assert demo(scene, "../my project").stdout.count("[refused]") == 8
    assert snapshot(scene.dir) == before


def test_it_fails_on_a_program_that_contains_nothing(scene):
    populate(scene.dir, {"open-door": '#!/bin/sh\n[ "$1" != mount ] || echo "$2"\n'})
    (scene.dir / "open-door").chmod(0o755)
    said = demo(scene, program=scene.dir / "open-door", status=1)
    assert "UNEXPECTED: works" in said.stdout and "has changed" in said.stderr


def test_a_wrong_call(scene):
    assert "missing is not a directory" in demo(scene, "missing", status=1).stderr
    assert "usage" in demo(scene, "--help", status=2).stderr
