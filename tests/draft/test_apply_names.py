"""What a draft shows is what apply brings, or it refuses: hard links and renames too."""

import os
import stat

import pytest

from drafting import Draft, listed_drafts, make_repository, shape
from harness import contents, populate, wait_until


def linked(workspace, first, second):
    populate(workspace, {first: "one\n", os.path.dirname(second) or ".": None})
    os.link(workspace / first, workspace / second)


@pytest.mark.parametrize("theirs", ["rm a", "rm a; mkdir d; mv b d/c"])
def test_an_edit_arrives_under_the_name_that_is_left(scene, workspace, draft, theirs):
    linked(workspace, "a", "b")
    draft.sh("echo edit >> a; rm a")
    scene.sh(theirs)
    wanted = draft.contents()
    assert b"one\nedit\n" in wanted.values()
    draft.apply()
    assert contents(workspace) == wanted


@pytest.mark.parametrize("later", ["true", "echo more >> b"])
def test_the_hosts_edit_under_that_name_is_a_conflict(scene, workspace, draft, later):
    linked(workspace, "a", "b")
    draft.sh("echo edit >> a; rm a")
    scene.sh("rm a; echo host >> b")
    draft.sh(later)
    assert draft.paths(draft.apply(status=1), "conflicts") == {"b"}


@pytest.mark.parametrize("other", ["far/b", "d/b"])
def test_a_hard_link_outlives_the_renaming_of_its_directory(workspace, draft, other):
    linked(workspace, "d/a", other)
    draft.sh("mv d e")
    wanted = draft.shape()
    assert len(wanted["e/a"]["names"]) == 2
    draft.apply()
    assert shape(workspace) == wanted


@pytest.mark.parametrize("ours, path", [("mv old new", "old"), ("mv d e", "d"),
                                        ("mv old new; echo other > old", "old"),
                                        ("mv old new; mv d/x old", "d")])
def test_half_a_rename_is_held(workspace, draft, ours, path):
    before = contents(populate(workspace, {"old": "precious", "d/x": "x"}))
    draft.sh(ours)
    wanted = draft.contents()
    for _ in range(2):
        assert {each["reason"] for each in draft.apply(path)["held"]} == {"rename"}
        assert contents(workspace) == before
    draft.apply()
    assert contents(workspace) == wanted


@pytest.mark.parametrize("name", ["src", "big"])
def test_a_rename_whose_content_the_host_has_moved_is_refused(scene, workspace, draft, name):
    scene.sh("mkdir src; echo a > src/a; seq 400000 > big")
    draft.sh(f"mv {name} new; echo other > other", options=["--quota", "1M"])  # no room for a copy
    wanted = draft.contents()
    scene.sh(f"mv {name} away")
    refused = scene.beneath("run", "--draft", "work", "true", status=125)
    assert str(workspace / name) in refused.stderr
    assert f"renamed from {name}" in draft.run("diff", "--stat").stdout
    for paths in ([], ["other"]):
        assert draft.paths(draft.apply(*paths, status=1), "conflicts") == {"new"}
    scene.sh(f"mv away {name}")
    draft.apply()
    assert contents(workspace) == wanted


@pytest.mark.parametrize("loss", ["rm e/s/x", "rm -r e", "mv e/y e/s/x"])
def test_the_hosts_edit_in_a_renamed_directory_is_not_deleted(scene, workspace, draft, loss):
    populate(workspace, {"d/s/x": "x", "d/y": "y"})
    draft.sh("mv d e")
    renamed = (draft.dir / "journal").stat().st_mtime_ns + 20_000_000  # clocks tick coarsely
    edited = workspace / "d/s/x"
    wait_until(lambda: edited.write_text("host") and edited.stat().st_ctime_ns > renamed)
    draft.sh(loss)
    assert draft.paths(draft.apply(status=1), "conflicts") == {"d/s/x"}


@pytest.mark.needs_user
@pytest.mark.parametrize("mode", [0o000, 0o400, 0o100])
def test_an_unreadable_directory_stops_only_its_own_rename(scene, workspace, draft, mode):
    populate(workspace, {"a": "one", "data/closed/f": "f"})
    draft.sh("echo two > a; mv data moved")
    (workspace / "data/closed").chmod(mode)
    assert "+two" in draft.run("diff").stdout
    result = draft.apply("--force", "--allow", "*", status=1)
    assert {each["reason"] for each in result["conflicts"]} == {"unreadable"}
    draft.apply("a")
    assert (workspace / "a").read_text() == "two\n"
    (workspace / "data/closed").chmod(stat.S_IRWXU)
    draft.sh("chmod 700 moved/closed")
    draft.apply("--force")  # the host has changed the mode again
    assert contents(workspace) == {"a": b"two\n", "moved": None, "moved/closed": None,
                                   "moved/closed/f": b"f"}


def test_lock_files_of_a_worktree_in_a_bare_repository_arrive(scene, workspace):
    make_repository(scene)
    bare = scene.dir / "bare"
    scene.sh('git clone -q --bare . "$1"; cd "$1"; git worktree add -q main main', bare)
    draft = Draft(scene, workspace=bare)
    wanted = {"main/Cargo.lock", "main/X_EDITMSG", "notes", "notes/yarn.lock", "flake.lock"}
    draft.sh("mkdir notes; touch \"$@\" refs/heads/x.lock config.lock", *wanted)
    assert draft.paths(draft.apply(), "changes") == wanted


@pytest.mark.parametrize("first", ["true", "echo copied >> a"])
@pytest.mark.parametrize("loss", ["mv c a", "rm a"])
def test_the_loss_of_one_name_moves_the_ctime_of_the_other(workspace, draft, first, loss):
    linked(workspace, "a", "b")
    with draft.mounted() as view:
        view.sh(f"touch c; {first}")
        before = (view / "b").stat()
        clock = view / "c"
        wait_until(lambda: clock.touch() or clock.stat().st_ctime_ns > before.st_ctime_ns)
        view.sh(loss)
        after = (view / "b").stat()
        assert after.st_ctime_ns > before.st_ctime_ns and after.st_mtime_ns == before.st_mtime_ns
    with draft.mounted() as view:
        assert (view / "b").stat().st_ctime_ns == after.st_ctime_ns


def test_a_draft_follows_its_renamed_workspace(scene, workspace, draft):
    draft.sh("echo work > a")
    moved = Draft(scene, workspace=workspace.rename(scene.dir / "moved"))
    workspace.mkdir()
    result = moved.run("diff")
    assert "+work" in result.stdout and str(workspace) in result.stderr
    assert [each["workspace"] for each in listed_drafts(scene)] == [str(moved.workspace)]
    moved.apply()
    assert contents(moved.workspace) == {"a": b"work\n"}


def test_a_copy_of_a_workspace_is_told_where_the_draft_is(scene, workspace, draft):
    draft.sh("echo work > a")
    copy = Draft(scene, workspace=populate(scene.dir / "copy" / workspace.name, {"b": ""}))
    assert str(workspace) not in copy.run("diff", status=1).stderr
    workspace.rmdir()
    assert str(workspace) in copy.run("diff", status=1).stderr
    assert str(workspace) in scene.beneath("run", "-C", copy.workspace, "--draft", "work",
                                           "true").stderr
    assert len(listed_drafts(scene)) == 2


def test_a_run_without_the_drafts_hide_and_deny_rules_says_so(scene):
    def said(name, *options):
        return scene.beneath("run", "--draft", name, *options, "true").stderr

    assert said("work", "--hide", ".env", "--deny", "*.pem") == ""
    assert "with --hide '.env' --deny '*.pem'." in said("work")
    assert "with --hide '.env'." in said("work", "--deny", ".env", "--hide", "*.pem")
    assert said("work", "--hide", ".env", "--hide", "*.pem", "--hide", "more") == ""
    assert "'more'" in said("fork", "--seed-from", "work")
