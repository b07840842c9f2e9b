"""The verbs of pinned drafts and of history, called from beneath the workspace."""

import pytest

from drafting import Draft, make_repository
from harness import populate
from rewinding import NO_PAUSE


@pytest.fixture
def verb(scene, workspace, draft):
    populate(workspace, {"below/f": "former\n"})
    draft.sh("echo new > below/f", options=["--pin", *NO_PAUSE])
    return lambda *words: scene.beneath(*words, cwd=workspace / "below").stdout


def test_seed_finds_the_draft_that_it_takes_from(scene, verb):
    verb("seed", "fork", "--seed-from", "work")
    verb("seed", "part", "--seed-from", "work:below/f=g")
    assert Draft(scene, "fork").sh("cat below/f") == Draft(scene, "part").sh("cat g") == "new\n"


def test_history_rewind_and_sync_find_it(workspace, draft, verb):
    assert verb("checkpoint", "work") == "1\n"
    assert "M below/f" in verb("history", "work")
    assert "+new" in verb("diff", "work", "--from", "0", "f")
    verb("rewind", "work", "--to", "0", "f")
    (workspace / "later").write_text("host\n")
    verb("sync", "work")
    assert draft.sh("cat below/f later") == "former\nhost\n"


@pytest.mark.repositories
def test_a_pinned_drafts_commit_is_reviewed_and_made_a_branch(scene, draft, verb):
    make_repository(scene)
    verb("sync", "work")
    draft.sh("git commit -qam own")
    scene.sh("git commit -q --allow-empty -m hosts")
    [history] = draft.json("diff")["history"]
    assert [commit["subject"] for commit in history["commits"]] == ["own"]
    assert ": own (" in verb("diff", "work", "--stat")
    verb("apply", "work", "--as-branch", "made")
    assert scene.sh("git show made:below/f").stdout == "new\n"
