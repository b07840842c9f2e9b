"""Changes that fail or take long, under a history."""

import concurrent.futures

import pytest

from harness import populate
from harness.faults import Hold
from rewinding import BOTH, Story


@BOTH
def test_a_rename_onto_a_full_directory_is_no_step(scene, workspace, name):
    populate(workspace, {"new/f": "new", "old/f": "old"})
    story = Story(scene, name)
    assert "not empty" in story.sh("mv -T new old", status=1).stderr
    assert len(story.checkpoints()) == 1

    story.sh("touch made")
    scene.sh("rm -r new")
    story.rewind(0)
    assert set(story.tree()) == {"old", "old/f"}


@pytest.mark.needs_root
def test_writes_go_on_while_a_large_file_is_kept(workspace, mount):
    populate(workspace, {"a/large": b"x" * (3 << 20), "b/small": ""})
    with Hold("copy_file_range") as hold, concurrent.futures.ThreadPoolExecutor() as pool:
        view = mount("--record", "--checkpoint-pause", "1", wrap=hold.wrap, pass_fds=hold.pass_fds)
        hold.arm()
        removing = pool.submit((view / "a/large").unlink)
        hold.wait()
        try:
            pool.submit(view.sh, "for n in 1 2 3 4 5; do touch b/$n; done").result(30)
        finally:
            hold.release()
        removing.result(30)
        view.close()
