"""Repositories that keep their refs in reftables, which takes git 2.45."""

import pytest

from harness import need
from harness.scene import NEWEST_GIT


@pytest.fixture
def run(scene):
    """Runs a script with the newest git, as the scene itself does from here on."""
    need(NEWEST_GIT / "bin/git")
    scene.env["PATH"] = f"{NEWEST_GIT}/bin:{scene.env['PATH']}"
    return lambda script, *options: scene.beneath("run", *options, "--", "sh", "-ec", script)


def test_the_main_worktree_keeps_its_head(scene, run):
    scene.sh("""git init -q --ref-format=reftable ../main; cd ../main
                git commit -q --allow-empty -m first; git worktree add -q ../root""")

    run(f"""git commit -q --allow-empty -m second; git branch -m renamed; git gc -q
            ! git -C {scene.dir}/main/.git symbolic-ref HEAD refs/heads/renamed""", "--repo")
    assert scene.sh("git -C ../main status -sb; git log -1 --format=%s renamed").stdout \
        == "## main\nsecond\n"


def test_gc_works_beside_a_worktree_outside(scene, run):
    scene.sh("""git init -q --ref-format=reftable; git commit -q --allow-empty -m first
                git worktree add -q ../outside; git -C ../outside commit -q --allow-empty -m two""")

    run("""git gc -q; git reflog expire --expire=now --all
           ! git symbolic-ref worktrees/outside/HEAD refs/heads/main""")
    assert scene.sh("git fsck; git -C ../outside status -sb").stdout == "## outside\n"
