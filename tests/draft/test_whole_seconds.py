"""Where times are whole seconds, what the host did later in a second must not pass for earlier."""

import time

import pytest

from harness import populate, wait_until
from harness.faults import whole_second_disk

pytestmark = pytest.mark.needs_root


@pytest.fixture(autouse=True)
def on_such_a_disk(scene, workspace):
    whole_second_disk(scene, workspace)


def await_a_new_second():
    """So that the steps which follow are likely to share one."""
    now = int(time.time())
    wait_until(lambda: time.time() > now + 1.02)


def test_undo_keeps_the_objects_of_a_branch_made_just_after_the_apply(scene, draft):
    scene.sh("git init -q; git commit -q --allow-empty -m first")
    draft.sh("git commit -q --allow-empty -m draft")
    await_a_new_second()
    draft.apply()
    scene.sh("git branch kept")
    draft.run("undo")
    assert scene.sh("git log --format=%s kept").stdout.split() == ["draft", "first"]


def test_an_edit_just_after_the_drafts_rename_is_not_deleted(workspace, draft):
    populate(workspace, {"d/f": "old"})
    await_a_new_second()
    draft.sh("mv d e")
    populate(workspace, {"d/f": "host"})
    draft.sh("rm e/f")
    assert draft.paths(draft.apply(status=1), "conflicts") == {"d/f"}


def test_a_pinned_file_stays_as_it_was_when_moved_and_edited_at_once(scene, workspace, draft):
    await_a_new_second()
    populate(workspace, {".gitignore": "*.bak\n", "a": "old"})
    draft.run("seed", "--pin")
    scene.sh("mv a a.bak; printf new > a.bak")
    assert draft.sh("cat a a.bak; stat -c %i a a.bak | uniq | wc -l") == "oldnew2\n"
