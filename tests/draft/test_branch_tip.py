"""The last commit of apply --as-branch has the files as the draft shows them."""

import pytest

from harness import populate

pytestmark = pytest.mark.repositories


@pytest.fixture(autouse=True)
def repository(scene, workspace):
    """The files p and q have one size and one mtime, as after a checkout."""
    populate(workspace, {"p": "1\n", "q": "2\n", "d/x": "x\n"})
    scene.sh("touch -d 2020-01-01 p q; git init -q --template=; git add .; git commit -qm first")


def files_of_branch(scene):
    return scene.sh("git grep '' made").stdout.replace("made:", "").split()


@pytest.mark.parametrize("options", [[], ["--pin"]], ids=["live", "pinned"])
@pytest.mark.parametrize("script, files", [
    ("mv p q", ["d/x:x", "q:1"]),
    ("echo n > n; git add n; git commit -qm new; mv n m", ["d/x:x", "m:n", "p:1", "q:2"]),
    ("git mv d e; git commit -qm moved; mv e d", ["d/x:x", "p:1", "q:2"]),
], ids=["same size and time", "committed and gone", "renamed back"])
def test_uncommitted_work_that_is_easily_missed(scene, draft, options, script, files):
    draft.sh(script, options=options)
    assert draft.apply("--as-branch", "made")["uncommitted"]
    assert files_of_branch(scene) == files


def test_the_hosts_switch_of_branch_is_no_work_of_the_drafts(scene, draft):
    scene.sh("git branch old; echo 3 > p; git commit -qam second")
    draft.sh("echo 4 > q; git commit -qam own")
    scene.sh("git switch -q old")
    draft.apply("--as-branch", "made")
    assert files_of_branch(scene) == ["d/x:x", "p:3", "q:4"]
