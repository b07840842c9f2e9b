"""A repository's HEAD, refs and index are of one moment, in a draft and after apply."""

import subprocess

import pytest

from drafting import Draft, make_repository, shape, use_reftable_git
from harness import wait_until

GC = "git gc -q --prune=now"
PRUNE = f"git reflog expire --expire=now --all; {GC}"
REFRESH = "touch -d 2001-01-01 b; git status"
HOST_COMMIT = "echo host > a; git commit -qam host"
COMMIT_B = "echo draft > b; git add b; git commit -qm draft"
CHANGED = "git show --format= --name-only HEAD"
KINDS = pytest.mark.parametrize("kind", ["files", "reftable"])


def log(side, ref="HEAD"):
    result = side.sh(f"git log --format=%s {ref} --")
    return getattr(result, "stdout", result).split()


@KINDS
@pytest.mark.parametrize("first", [REFRESH, "echo staged > b; git add b", "git switch -qc topic"])
@pytest.mark.parametrize("pack", ["true", GC], ids=["loose", "packed"])
@pytest.mark.parametrize("remount", [False, True], ids=["mounted", "remounted"])
def test_a_commit_in_a_draft_never_reverts_the_hosts(scene, draft, kind, first, pack, remount):
    make_repository(scene, kind)
    scene.sh(pack)
    view = draft.mount()
    view.sh(first)
    scene.sh(f"{HOST_COMMIT}; {pack}")
    if remount:
        view.unmount()
        view = draft.mount()
    view.wait_for_host_edits()
    assert (view / "a").read_text() == "host\n"
    assert view.sh("git diff --cached --name-only -- a").stdout == ""
    view.sh(COMMIT_B)
    assert view.sh(CHANGED).stdout == "b\n"
    assert log(view)[-1] == "first"


@KINDS
def test_a_draft_that_only_looked_goes_on_from_the_hosts_commit(scene, draft, kind):
    make_repository(scene, kind)
    draft.sh(REFRESH)
    scene.sh(HOST_COMMIT)
    assert draft.run("diff", "--exit-code").stderr == ""
    draft.sh(COMMIT_B)
    draft.apply()
    assert log(scene) == ["draft", "host", "first"]
    assert scene.sh("git status --short").stdout == ""


@KINDS
def test_both_sides_commit_at_once(scene, kind):
    """Either git may fail for the other's lock, but no commit holds more than its own file."""
    make_repository(scene, kind)
    host = scene.start("sh", "-c", "while [ ! -e ../stop ]; do date +%N > a; "
                       "git commit -qm host a; sleep 0.02; done", stderr=subprocess.DEVNULL)

    def commit():
        return scene.beneath("run", "--throwaway", "--", "sh", "-ec",
                             f"({REFRESH}; {COMMIT_B}) >&2; {CHANGED}", status=None).stdout

    assert {commit() for _ in range(20)} <= {"b\n", ""}
    (scene.dir / "stop").touch()
    host.wait()
    assert commit() == "b\n"


def test_git_is_stopped_if_the_host_commits_while_it_holds_the_index(scene, draft):
    make_repository(scene)
    with draft.mounted() as view:
        view.sh("cp .git/index .git/index.lock")
        scene.sh(HOST_COMMIT)
        assert "busy" in view.sh("mv .git/index.lock .git/index", status=1).stderr
        view.sh("rm .git/index.lock")
        wait_until(lambda: log(view) == ["host", "first"]
                   and view.sh("git --no-optional-locks status --short").stdout == "")
        view.sh(COMMIT_B)
        assert view.sh(CHANGED).stdout == "b\n"


@pytest.mark.parametrize("theirs", ["git switch -q side", "git merge -q --no-ff --no-commit other"])
def test_the_hosts_switch_or_merge_does_not_reach_into_a_drafts_commit(scene, draft, theirs):
    make_repository(scene)
    scene.sh("git switch -qc other; touch c; git add c; git commit -qm other; git switch -q main")
    draft.sh("echo staged > b; git add b")
    scene.sh(theirs)
    draft.sh("git commit -qm draft")
    assert log(draft, "main") == ["draft", "first"]


def test_a_linked_worktree_keeps_to_its_moment(scene, workspace):
    make_repository(scene)
    linked = scene.dir / "linked"
    scene.run("git", "worktree", "add", "-q", linked, "side")

    def inside(script):
        return scene.beneath("run", "-C", linked, "--repo", "--draft", "work", "--", "sh", "-ec",
                             script).stdout

    inside("echo staged > b; git add b")
    scene.sh(HOST_COMMIT, cwd=linked)
    assert inside(f"git commit -qm draft; {CHANGED}") == "b\n"


def test_a_partial_apply_leaves_the_checkout_together(scene, draft):
    make_repository(scene)
    draft.sh("echo staged > b; git add b; echo new > new")
    assert ".git/HEAD" not in draft.paths(draft.apply("new"), "left")
    scene.sh(HOST_COMMIT)
    assert draft.sh(f"git commit -qm draft; {CHANGED}") == "b\n"


@pytest.mark.parametrize("ours", ["echo staged > b; git add b", "git switch -qc topic"])
def test_apply_gives_the_host_no_index_that_reverts_its_head(scene, draft, ours):
    make_repository(scene)
    draft.sh(ours)
    scene.sh(HOST_COMMIT)
    assert draft.paths(draft.apply(status=1), "conflicts") == {".git/index"}
    draft.apply("--force")
    assert scene.sh("git diff --cached --name-only -- a").stdout == ""
    assert log(scene, "main") == ["host", "first"]


def test_a_branch_that_the_host_has_checked_out_is_not_moved_beneath_it(scene, draft):
    make_repository(scene)
    draft.sh("git switch -q side; echo 2 > b; git commit -qam draft; git switch -q main")
    scene.sh("git switch -q side")
    assert draft.paths(draft.apply("--force", status=1), "conflicts") == {".git/refs/heads/side"}
    assert draft.sh("git status --short --branch") == "## main\n"


def test_a_gc_in_a_draft_hides_none_of_the_hosts_objects_for_good(scene, draft):
    make_repository(scene)
    scene.sh("""
        for n in $(seq 99); do echo $n > ../blob$n; done; git hash-object -w ../blob*
        touch -d 2001-01-01 .git/objects/??/*""")
    draft.sh(f"{GC}; for n in $(seq 99); do echo own $n | git hash-object -w --stdin; done")
    scene.sh("cp ../blob* .; for n in $(seq 99); do echo new $n > new$n; done; git add .;"
             "git commit -qm host; git branch hosts")
    assert log(draft, "hosts") == ["host", "first"]
    draft.sh("git fsck")


def test_the_hosts_merging_of_reftables_takes_none_from_a_draft(scene, draft):
    make_repository(scene, "reftable")
    scene.sh("seq -f 'create refs/heads/b%g HEAD' 30 | git update-ref --stdin")
    draft.sh("git switch -qc topic; git commit -q --allow-empty -m draft")
    scene.sh("git commit -q --allow-empty -m host; git pack-refs --all")
    assert log(draft, "topic") == ["draft", "first"]


@pytest.mark.parametrize("new_git", [False, True])
def test_a_deleted_branch_stays_deleted_while_the_host_packs(scene, draft, new_git):
    if new_git:
        use_reftable_git(scene)
    make_repository(scene)
    scene.sh("git branch other")
    with draft.mounted() as view:
        view.sh("git branch -qD side")
        scene.sh("git pack-refs --all")
        view.wait_for_host_edits()
        assert view.sh("git branch").stdout == "* main\n  other\n"
    draft.apply()
    assert scene.sh("git branch").stdout == "* main\n  other\n"


@pytest.mark.parametrize("kind", ["files", "sha256"])
@pytest.mark.parametrize("ref", ["git branch kept", "git tag -am kept kept"])
def test_a_ref_whose_history_the_host_has_pruned_is_refused(scene, workspace, draft, kind, ref):
    make_repository(scene, kind)
    draft.sh(f"git switch -q --detach; {COMMIT_B}; {ref}; git switch -q main")
    scene.sh(f"git commit -q --amend -m reworded; git branch -qD side; {PRUNE}")
    before = shape(workspace)
    [conflict] = draft.apply("--force", status=1)["conflicts"]
    assert (conflict["reason"], conflict["path"][-4:]) == ("history", "kept")
    assert shape(workspace) == before


@KINDS
@pytest.mark.parametrize("lost", ["HEAD", "HEAD^{tree}", "HEAD:d", "HEAD:d/f"])
def test_a_ref_that_lacks_any_object_is_refused(scene, draft, kind, lost):
    make_repository(scene, kind)
    draft.sh("""
        mkdir d; echo new > d/f; git add d; git commit -qm one; id=$(git rev-parse "$1")
        git commit -q --allow-empty -m two
        rm -f .git/objects/$(echo $id | sed 's,..,&/,')""", lost)
    assert [each["reason"] for each in draft.apply(status=1)["conflicts"]] == ["history"]


def test_a_ref_does_not_arrive_while_its_objects_are_held(scene, draft):
    make_repository(scene)
    draft.sh(COMMIT_B)
    result = draft.apply("--protect", "/.git/objects", status=1)
    assert draft.paths(result, "conflicts") == {".git/refs/heads/main"}


@pytest.mark.parametrize("how", ["--depth 1", "--shared", "--filter=blob:none"])
def test_a_clone_that_lacks_objects_by_design_is_applied(scene, workspace, how):
    make_repository(scene)
    clone = scene.dir / "clone"
    scene.sh(f"{HOST_COMMIT}; git config uploadpack.allowFilter true")
    scene.run("git", "clone", "-q", *how.split(), workspace if how == "--shared"
              else f"file://{workspace}", clone)
    draft = Draft(scene, workspace=clone)
    draft.sh(COMMIT_B)
    draft.apply()
    assert scene.sh("git log -2 --format=%s", cwd=clone).stdout == "draft\nhost\n"


def test_undo_writes_no_ref_whose_history_is_gone(scene, draft):
    make_repository(scene)
    scene.sh("git switch -q side; git commit -q --allow-empty -m doomed; git switch -q main")
    draft.sh("git branch -qD side")
    draft.apply()
    scene.sh(PRUNE)
    assert [each["reason"] for each in draft.json("undo", status=1)["conflicts"]] == ["history"]
    scene.sh("git fsck")
