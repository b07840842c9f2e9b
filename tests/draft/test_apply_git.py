"""Repositories under a draft: no commit is lost, whatever either side does meanwhile."""

import itertools

import pytest

from drafting import Draft, shape
from harness import need, snapshot

GC = "git gc -q --prune=now"
ALL_PACKINGS = set(itertools.product(["true", GC], repeat=3))


def packings(chosen):
    """Whether gc runs before the draft is made, in the draft, and on the host."""
    return pytest.mark.parametrize("first, ours, theirs", sorted(chosen),
                                   ids=lambda command: "gc" if command == GC else "loose")


@pytest.fixture
def draft(scene, draft):
    """Over a repository with the branches main and side, and the tag v1."""
    scene.sh("""
        git init -q; echo a > a; echo b > b; git add .; git commit -qm first
        git branch side; git tag -am v1 v1""")
    return draft


def subjects(scene, ref):
    return scene.run("git", "log", "--format=%s", ref, "--").stdout.split()


def assert_sound(scene):
    scene.run("git", "fsck", "--full", "--strict", "--no-dangling")
    assert not list(scene.workspace.glob("**/*.lock"))


def refs(scene):
    return scene.run("git", "for-each-ref").stdout


def test_commits_arrive_and_undo_takes_them_back(scene, workspace, draft):
    before = shape(workspace)
    draft.sh("git switch -qc topic; echo 2 > a; git commit -qam second; git tag v2")
    assert "A .git/refs/heads/topic" in draft.run("apply").stdout
    assert subjects(scene, "HEAD") == ["second", "first"]
    assert scene.run("git", "status", "--short", "--branch").stdout == "## topic\n"
    assert_sound(scene)

    draft.run("undo")
    assert shape(workspace) == before
    assert draft.sh("git fsck; git log --format=%s").split() == ["second", "first"]


@pytest.mark.parametrize("setup", ["true", "git update-index --index-version 4",
                                   "rm -rf .git; git init -q --object-format=sha256; git add .;"
                                   "git commit -qm first"])
def test_an_index_that_the_host_only_refreshed_is_no_conflict(scene, workspace, draft, setup):
    scene.sh(setup)
    draft.sh("echo 2 > a; git commit -qam second")
    index = (workspace / ".git/index").read_bytes()
    scene.sh("touch -d 2001-01-01 b; git status")
    assert (workspace / ".git/index").read_bytes() != index
    draft.apply()
    assert subjects(scene, "main") == ["second", "first"]


def test_what_the_host_has_staged_is_a_conflict(scene, draft):
    draft.sh("echo 2 > a; git commit -qam second")
    scene.sh("echo 2 > b; git add b")
    assert draft.paths(draft.apply(status=1), "conflicts") == {".git/index"}


def test_a_draft_that_only_looked_does_not_stand_against_the_hosts_commit(scene, draft):
    draft.sh("touch -d 2001-01-01 b; git status; echo 2 > a")
    scene.sh("echo 2 > b; git commit -qam host")
    assert draft.paths(draft.apply(), "changes") == {"a"}
    assert scene.run("git", "status", "--short").stdout == " M a\n"


@packings(ALL_PACKINGS)
def test_a_ref_that_both_moved_is_a_conflict_even_if_forced(scene, workspace, draft, first, ours,
                                                            theirs):
    scene.sh(first)
    draft.sh(f"git commit -q --allow-empty -m draft; {ours}")
    scene.sh(f"git commit -q --allow-empty -m host; {theirs}")
    before = snapshot(workspace)
    conflicts = draft.apply("--force", status=1)["conflicts"]
    assert [(each["path"], each["reason"]) for each in conflicts] == [
        (".git/refs/heads/main", "ref")]
    assert snapshot(workspace) == before


@packings(ALL_PACKINGS)
def test_refs_that_one_side_moved_are_merged(scene, draft, first, ours, theirs):
    scene.sh(f"git branch doomed; git branch nest/ed; {first}")
    draft.sh(f"""
        git update-ref refs/heads/side $(git commit-tree -p side -m draft side^{{tree}})
        git update-ref -d refs/heads/doomed; git update-ref -d refs/heads/nest/ed
        git branch nest side; git branch deep/er side; {ours}""")
    scene.sh(f"echo 2 > b; git commit -qam host; git branch hosts; {theirs}")
    before = refs(scene)
    draft.apply()
    assert scene.sh("git branch --format='%(refname:short) %(subject)'").stdout.splitlines() == [
        "deep/er draft", "hosts host", "main host", "nest draft", "side draft"]
    assert_sound(scene)

    draft.run("undo")
    assert refs(scene) == before
    assert_sound(scene)
    draft.apply()
    assert subjects(scene, "nest") == ["draft", "first"]
    assert_sound(scene)


def test_the_drafts_packed_refs_do_not_hide_what_the_host_packs_later(scene, draft):
    draft.sh("git branch -D side; touch .git/packed-refs")  # as git 2.39 does by itself
    scene.sh(f"git commit -q --allow-empty -m host; {GC}")
    assert draft.sh("git for-each-ref --format='%(refname:short) %(subject)'") == (
        "main host\nv1 v1\n")
    draft.apply()
    assert scene.run("git", "branch").stdout == "* main\n"


def test_a_deleted_branch_that_the_host_packs_stays_deleted(scene, draft):
    draft.sh("rm .git/refs/heads/side .git/logs/refs/heads/side")  # all that git 2.47 does
    scene.sh(GC)
    assert draft.sh("git branch") == "* main\n"
    draft.apply()
    assert scene.run("git", "branch").stdout == "* main\n"


@pytest.mark.parametrize("ours, theirs", [("x", "x/y"), ("x/y", "x")])
@pytest.mark.parametrize("pack", ["true", GC])
def test_a_ref_cannot_come_to_lie_beneath_another(scene, draft, ours, theirs, pack):
    draft.sh(f"git branch {ours}")
    scene.sh(f"git branch {theirs}; {pack}")
    before = refs(scene)
    draft.apply("--force", status=1)
    assert refs(scene) == before


def test_a_commit_that_the_draft_could_not_see_is_not_overwritten(scene, draft):
    scene.sh(GC)
    with draft.mounted() as view:
        view.sh("git tag -d v1")
        scene.sh(f"git commit -q --allow-empty -m host; {GC}")
        view.wait_for_host_edits()
        assert view.sh("git commit -q --allow-empty -m draft; git log --format=%s").stdout == (
            "draft\nfirst\n")
    assert draft.paths(draft.apply("--force", status=1), "conflicts") == {".git/refs/heads/main"}


def test_a_ref_conflict_is_left_by_the_way_that_the_message_gives(scene, draft):
    draft.sh("git commit -q --allow-empty -m draft")
    scene.sh("git commit -q --allow-empty -m host")
    assert "new branch" in draft.run("apply", status=1).stderr
    host = scene.run("git", "rev-parse", "main").stdout.strip()
    draft.sh('git branch mine; git reset -q --hard "$1"', host)
    draft.apply()
    assert (subjects(scene, "main"), subjects(scene, "mine")) == (["host", "first"],
                                                                  ["draft", "first"])
    assert {"draft", "host"} <= set(scene.run("git", "reflog").stdout.split())


def test_the_host_may_switch_branch_and_commit(scene, draft):
    draft.sh("echo 2 > a; git commit -qam draft")
    scene.sh("git switch -q side; echo 2 > b; git commit -qam host")
    assert draft.paths(draft.apply(status=1), "conflicts") == {".git/index"}
    draft.apply("--force")
    assert (subjects(scene, "main"), subjects(scene, "HEAD")) == (["draft", "first"],
                                                                  ["host", "first"])
    assert_sound(scene)


def test_a_detached_head_that_both_moved_is_a_conflict(scene, draft):
    draft.sh("git switch -q side")
    scene.sh("git switch -q --detach; git commit -q --allow-empty -m host")
    assert draft.paths(draft.apply("--force", status=1), "conflicts") == {".git/HEAD"}


def test_an_object_that_the_draft_reused_outlives_the_hosts_pruning(scene, draft):
    scene.sh("echo unreachable | git hash-object -w --stdin")
    draft.sh("echo unreachable > c; git add c; git commit -qm draft")
    scene.sh(GC)
    draft.apply()
    assert scene.run("git", "show", "main:c").stdout == "unreachable\n"


def test_a_draft_can_neither_remove_nor_rewrite_an_object(scene, draft):
    draft.sh("""
        one=$(git rev-parse HEAD:a | sed 's,..,&/,'); other=$(git rev-parse HEAD:b | sed 's,..,&/,')
        cd .git/objects; mv -f $one $other""")
    draft.apply()
    assert_sound(scene)


def test_packed_refs_can_name_nothing_but_refs(workspace, draft):
    before = shape(workspace)
    draft.sh("""
        for name in config hooks/pre-commit refs/../../a refs//x; do
            echo "$(git rev-parse HEAD) $name"
        done > names; mv names .git/packed-refs""")
    draft.apply()
    assert shape(workspace) == before


def test_undo_keeps_the_objects_of_a_branch_that_the_host_has_made_since(scene, draft):
    draft.sh("echo 2 > a; git commit -qam draft")
    draft.apply()
    scene.sh("git branch kept")
    draft.run("undo")
    assert (subjects(scene, "main"), subjects(scene, "kept")) == (["first"], ["draft", "first"])
    assert_sound(scene)


@pytest.mark.parametrize("first", ["true", GC])
def test_undo_after_the_host_has_packed_its_refs(scene, draft, first):
    scene.sh(first)
    before = refs(scene)
    draft.sh("echo 2 > a; git commit -qam draft; git branch new")
    draft.apply()
    scene.sh("git pack-refs --all")
    draft.run("undo")
    assert refs(scene) == before
    assert draft.sh("git log --format=%s main; git log --format=%s new").split() == [
        "draft", "first"] * 2


def test_undo_refuses_once_the_host_has_committed(scene, draft):
    draft.sh("git commit -q --allow-empty -m draft")
    draft.apply()
    scene.sh("git commit -q --allow-empty -m host")
    assert draft.paths(draft.json("undo", status=1), "conflicts") == {".git/refs/heads/main"}


def test_with_paths_the_repository_is_left_alone(scene, workspace, draft):
    before = shape(workspace / ".git")
    draft.sh(f"echo 2 > a; git commit -qam draft; {GC}")
    assert draft.paths(draft.apply("."), "changes") == {"a"}
    assert shape(workspace / ".git") == before
    draft.run("apply", ".git/refs", status=2)
    draft.apply()
    assert subjects(scene, "main") == ["draft", "first"]
    assert_sound(scene)


def test_gits_locks_are_respected(scene, workspace, draft):
    draft.sh("echo 2 > a; git commit -qam draft")
    (workspace / ".git/index.lock").write_text("the host's")
    before = shape(workspace)
    assert "index.lock exists" in draft.run("apply", status=1).stderr
    assert shape(workspace) == before


def test_hooks_and_live_config_are_held_and_inert_config_is_not(scene, workspace, draft):
    draft.sh("git config user.name Other")
    assert draft.paths(draft.apply(), "changes") == {".git/config"}
    draft.sh("""
        git config core.fsmonitor evil; echo evil > .git/hooks/pre-commit
        git init -q new; echo evil > new/.git/hooks/post-checkout; git -C new config core.pager evil
        git -C new commit -q --allow-empty -m nested""")
    assert draft.paths(draft.apply("--force"), "held") == {
        ".git/config", ".git/hooks/pre-commit", "new/.git/config", "new/.git/hooks/post-checkout"}
    scene.run("grep", "-r", "evil", ".", status=1)
    assert scene.run("git", "-C", "new", "log", "--format=%s").stdout == "nested\n"


def test_a_branch_switch_that_changes_a_protected_file_is_held(scene, workspace, draft):
    scene.sh("git switch -q side; echo side | tee a b; git commit -qam side; git switch -q main")
    draft.sh("git switch -q side", options=["--protect", "a"])
    draft.sh("true")
    assert draft.paths(draft.apply(), "held") == {"a"}
    assert [(workspace / name).read_text() for name in "ab"] == ["a\n", "side\n"]


def test_a_repository_is_removed_whole_or_not_at_all(scene, workspace, draft):
    before = shape(workspace)
    draft.sh("rm -rf .git")
    assert draft.apply()["changes"] == []
    draft.apply("--allow", ".git")
    assert not (workspace / ".git").exists()
    draft.run("undo")
    assert shape(workspace) == before

    scene.sh("git commit -q --allow-empty -m host")
    result = draft.apply("--allow", ".git", "--force", status=1)
    assert draft.paths(result, "conflicts") == {".git/refs/heads/main"}


def test_a_repository_outside_the_workspace_is_applied_with_it(scene, workspace, draft):
    linked = scene.dir / "linked"
    scene.run("git", "worktree", "add", "-q", linked, "side")
    other = Draft(scene, "linked", linked)
    before = shape(workspace)
    scene.beneath("run", "-C", linked, "--repo", "--draft", "linked", "--", "sh", "-ec",
                  "echo 2 > a; git commit -qam draft")
    assert shape(workspace) == before
    assert f"{workspace}/.git/refs/heads/side" in other.paths(other.apply(), "changes")
    assert subjects(scene, "side") == ["draft", "first"]
    assert scene.run("git", "status", "--short", cwd=linked).stdout == ""
    other.run("undo")
    assert subjects(scene, "side") == ["first"]

    scene.run("git", "commit", "-q", "--allow-empty", "-m", "host", cwd=linked)
    other.apply("--force", status=1)


@pytest.mark.parametrize("colocate", ["--colocate", "--no-colocate"])
def test_jj_operations_of_both_sides_are_kept(scene, colocate):
    need("jj")
    draft = Draft(scene)
    log = "jj log --no-graph -r 'all()' -T description"
    scene.sh(f"jj git init {colocate}; echo a > a; jj commit -m first")
    draft.sh("echo 2 > a; jj commit -m second")
    scene.sh("touch -d 2001-01-01 a; jj status")
    draft.apply()
    assert scene.sh(log).stdout.split() == ["second", "first"]
    draft.run("undo")
    assert scene.sh(log).stdout.split() == ["first"]

    scene.sh("jj --ignore-working-copy new --no-edit -m host 'root()'")
    draft.apply()
    assert {"first", "second", "host"} <= set(scene.sh(log).stdout.split())
