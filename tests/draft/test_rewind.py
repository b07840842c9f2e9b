"""`rewind`: what it brings back, and what it leaves to the host."""

import mmap
import os
import threading

import pytest

from drafting import Draft, make_repository
from harness import Link, contents, mounts_beneath, need, populate, wait_until
from harness.files import opened
from harness.syscalls import exchange, fallocate
from rewinding import BOTH, Story, tree

pytestmark = pytest.mark.mount_suite
LINES = "".join(f"{number}\n" for number in range(1, 21))


def subjects(scene, ref="HEAD"):
    return scene.sh(f"git log --format=%s {ref}").stdout.split()


@BOTH
def test_old_content_is_safe_from_each_kind_of_change(scene, workspace, name):
    kinds = ["write", "truncate", "map", "rename", "unlink", "chmod", "punch", "copy", "swap"]
    story = Story(scene, name)
    view = story.mount()
    populate(view, {**{each: each * 3000 for each in kinds}, "other": "o", "dir/in": "i"})
    with open(view / "sparse", "wb") as file:
        file.truncate(200 << 20)
        os.pwrite(file.fileno(), b"middle", 100 << 20)
    with opened(view / "write", os.O_RDWR) as early:
        start = story.checkpoint()
        before = {**tree(view), "sparse": None}
        os.pwrite(early, b"!", 5)
    os.truncate(view / "truncate", 3)
    with opened(view / "map", os.O_RDWR) as fd, mmap.mmap(fd, 0) as mapped:
        mapped[:3] = b"!!!"
    os.rename(view / "other", view / "rename")
    os.unlink(view / "unlink")
    os.unlink(view / "sparse")
    os.chmod(view / "chmod", 0o700)
    with opened(view / "punch", os.O_RDWR) as fd, opened(view / "copy", os.O_RDWR) as to:
        fallocate(fd, 3, 0, 4096)
        os.copy_file_range(fd, to, 100)
    exchange(view / "swap", view / "dir")
    after = tree(view)

    result = story.rewind(start)
    with opened(view / "sparse") as fd:
        assert os.pread(fd, 6, 100 << 20) == b"middle" and os.fstat(fd).st_blocks < 1000
        assert os.fstat(fd).st_size == 200 << 20
    os.truncate(view / "sparse", 0)
    assert {**tree(view), "sparse": None} == before
    story.rewind(result["from"])
    assert tree(view) == after


@BOTH
@pytest.mark.repositories
def test_after_rm_rf_the_tree_comes_back_and_git_is_sound(scene, workspace, name):
    scene.sh("""git init -q; echo 1 > a; mkdir -p d/e; ln -s ../a d/l; ln -s /etc/passwd out
        git add .; git commit -qm first; git gc -q; echo 2 > a; git commit -qam second
        echo staged > s; git add s; echo work > d/e/uncommitted; ln a twin; mkfifo pipe
        chmod 555 d/e; chmod 400 s""")
    story = Story(scene, name)
    before = tree(workspace)
    story.sh("chmod -R u+w . 2>/dev/null || true; rm -rf ./* .git 2>/dev/null || true")
    assert not any(each in story.tree() for each in ("a", "d", ".git/index", ".git/objects/pack"))
    story.rewind(0)
    assert story.tree() == before
    assert story.sh("git fsck --strict --no-dangling; git log --format=%s").stdout.split() == [
        "second", "first"]


@BOTH
def test_closed_directories_are_opened_again(scene, workspace, name):
    populate(workspace, {"d/e/a": "a", "d/b": "b"})
    before = tree(workspace)
    story = Story(scene, name)
    story.sh("echo new > d/e/a; touch d/e/n; rm d/b; chmod 0 d/e/a d/e d")
    story.rewind(0)
    assert story.tree() == before


@BOTH
@pytest.mark.parametrize("parked", [False, True])
def test_a_running_command_sees_the_result_at_once(scene, workspace, name, parked):
    populate(workspace, {"a": "old", "d/b": "b"})
    story = Story(scene, name)
    shell = story.shell("--quiet")
    if parked:
        wait_until(lambda: not mounts_beneath(scene.dir), "the mounts to leave the host")
    look = "ls . d 2>/dev/null | xargs; cat a d/b n 2>/dev/null; echo"
    before = shell(look)
    shell("echo new > a; rm -r d; echo n > n")
    after = shell(look)
    assert story.rewind(0)["checkpoint"] == 2
    assert shell(look) == before
    story.rewind(1)
    assert shell(look) == after
    assert shell.end() == ""
    assert [each["message"] for each in story.checkpoints()] == [
        None, None, "rewind to 0", "rewind to 1"]


@BOTH
def test_paths_narrow_it_and_a_dry_run_changes_nothing(scene, workspace, name):
    make_repository(scene)
    populate(workspace, {"d/x": "x", "d/y": "y"})
    story = Story(scene, name)
    story.sh("echo 2 > a; echo 2 > b; git commit -qam second; rm -r d")
    after = story.tree()
    assert story.run("rewind", "--to", 0, "-n", "a").stdout == "M a\n" and story.tree() == after
    story.rewind(0, "a", "d/x")
    assert story.sh("cat a b d/*").stdout == "a\n2\nx"
    story.rewind(0, ".")
    assert story.sh("cat b; git log --format=%s").stdout.split() == ["b", "second", "first"]


@BOTH
def test_from_a_subdirectory_paths_start_there(scene, workspace, name):
    populate(workspace, {"x": "top", "d/x": "inner"})
    story = Story(scene, name)
    story.sh("echo 2 | tee x d/x")
    assert story.run("rewind", "--to", 0, "x", cwd=workspace / "d").stdout == "M d/x\n"


def test_to_0_drops_a_path_from_a_draft(scene, workspace):
    populate(workspace, {"a": "a", "b": "b", "c": "c"})
    story = Story(scene, "work")
    story.sh("echo draft | tee a b new; rm c")
    populate(workspace, {"a": "host"})
    story.rewind(0, "a", "c", "new")
    assert story.run("diff", "--name-status").stdout == "M\tb\n"
    populate(workspace, {"a": "later", "new": "host"})
    assert story.sh("cat a c new").stdout == "laterchost"
    Draft(scene).apply()


@pytest.mark.repositories
def test_a_draft_gets_its_repository_back_whatever_the_host_commits(scene, workspace):
    make_repository(scene)
    story = Story(scene, "work")
    story.sh("echo 1 > n")
    story.sh("git add n; git commit -qm second")
    story.sh("git rm -q a; git commit -qm third; git branch -qD side")
    scene.sh("echo h > h; git add h; git commit -qm host")
    look = "git fsck --no-dangling; git log --format=%s; git diff --cached --name-only"
    story.rewind(2)
    assert story.sh(look + "; git rev-parse -q --verify side >&2").stdout == "second\nfirst\n"
    story.rewind(1)
    assert story.sh(look).stdout in ("first\n", "host\nfirst\n")
    story.rewind(0)
    assert story.sh(look).stdout == "host\nfirst\n"
    assert story.run("diff", "--name-status").stdout == ""


def test_a_rewind_across_an_apply_or_an_undo_is_refused(scene, workspace):
    populate(workspace, {"a": "a"})
    story = Story(scene, "work")
    story.sh("echo 1 > a")
    story.sh("echo 2 > a; echo 2 > b")
    Draft(scene).apply("a")
    assert "apply, undo or sync" in story.run("rewind", "--to", 1, status=1).stderr
    applied = story.checkpoint()
    story.sh("echo 3 > a; rm b")
    story.rewind(applied)
    assert story.sh("cat a b").stdout == "2\n2\n"
    story.run("undo")
    story.run("rewind", "--to", applied, status=1)
    story.rewind(0)
    assert story.tree() == tree(workspace)


@pytest.mark.parametrize("change, path", [("echo 1 > a", "a"), ("rm a", "a"), ("echo 1 > n", "n")])
def test_a_change_that_comes_back_still_conflicts_with_the_hosts(scene, workspace, change, path):
    populate(workspace, {"a": "a"})
    story = Story(scene, "work")
    story.sh(change)
    story.rewind(0)
    populate(workspace, {path: "host"})
    view = story.mount()
    assert "end the draft's runs" in story.run("rewind", "--to", 1, status=1).stdout
    view.unmount()
    scene.beneath("seed", "fork", "--seed-from", "work", "--seed-at", "1")
    story.rewind(1)
    for draft in story, Story(scene, "fork"):
        assert "conflict" in draft.run("apply", status=1).stderr
    assert (workspace / path).read_text() == "host"


def test_a_commit_that_comes_back_does_not_replace_the_hosts(scene):
    make_repository(scene)
    story = Story(scene, "work")
    story.sh("git commit -q --allow-empty -m agent")
    story.rewind(0)
    scene.sh("git commit -q --allow-empty -m host")
    story.rewind(1)
    assert "conflict" in story.run("apply", status=1).stderr
    assert subjects(scene) == ["host", "first"]


def test_a_seeded_draft_goes_back_to_its_seeds(scene, workspace):
    populate(workspace, {"a": "a"})
    seed = scene.new_path("seed")
    seed.write_text("s")
    story = Story(scene, "work")
    story.sh("printf 1 | tee a s", "--seed", f"{seed}=s")
    story.sh("rm a s")
    story.rewind(1)
    story.rewind(0)
    assert story.sh("cat a s").stdout == "as"
    story.rewind(2)
    story.rewind(0)
    assert story.sh("cat a s").stdout == "as"


def test_an_apply_that_applies_nothing_leaves_the_history(scene, workspace):
    populate(workspace, {"a": "a"})
    story = Story(scene, "work")
    story.sh("echo 1 > a")
    story.sh("echo 2 > a")
    story.run("apply", "--dry-run")
    populate(workspace, {"a": "host"})
    story.run("apply", status=1)
    story.run("apply", "--merge", status=1)
    story.rewind(0)
    story.run("apply")
    story.rewind(1)
    assert story.sh("cat a").stdout == "1\n"


@pytest.mark.parametrize("message", [[], ["-m", "forked"]])
def test_changes_from_before_a_drafts_history_get_a_checkpoint(scene, message):
    Story(scene, "work").sh("echo 1 > a")
    scene.beneath("seed", "fork", "--seed-from", "work")
    fork = Story(scene, "fork")
    number = fork.checkpoint(*message)
    fork.sh("rm a")
    fork.rewind(number)
    assert fork.sh("cat a").stdout == "1\n"


def test_a_pinned_draft_goes_back_to_its_snapshot_but_not_across_a_sync(scene, workspace):
    populate(workspace, {"a": "a", "b": "b"})
    story = Story(scene, "work")
    story.sh("echo 1 > a", "--pin")
    story.sh("rm b")
    populate(workspace, {"b": "host"})
    story.rewind(1)
    assert story.sh("cat a b").stdout == "1\nb"
    story.run("sync")
    assert "apply, undo or sync" in story.run("rewind", "--to", 2, status=1).stderr
    assert [each["reachable"] for each in story.checkpoints()] == [True, False, False, False, True]
    story.rewind(0)
    assert story.sh("cat a b").stdout == "ahost"


def test_a_draft_can_be_forked_at_a_checkpoint(scene, workspace):
    populate(workspace, {"a": "a", "d/x": "x"})
    story = Story(scene, "work")
    story.sh("echo 1 > a; mv d e; echo n > n")
    first = story.tree()
    story.sh("echo 2 > a; rm -r e; mv n m")
    last = story.tree()
    scene.beneath("seed", "fork", "--seed-from", "work", "--seed-at", "1")
    fork = Story(scene, "fork")
    assert fork.tree() == first and story.tree() == last
    scene.beneath("seed", "none", "--seed-from", "work", "--seed-at", "3", status=1)
    assert "none" not in scene.beneath("list").stdout.split()

    fork.sh("rm -r a e")
    fork.rewind(1)
    assert fork.tree() == first


def test_the_hosts_edits_stay_and_are_merged(scene, workspace):
    populate(workspace, {"both": LINES, "renamed": LINES, "mine": "m", "mode": "m", "d/x": "x"})
    story = Story(scene)
    story.sh("sed -i 's/^2$/agent/' both renamed; echo 2 > mode; mkdir new; mv d e")
    scene.sh("""sed -i 's/^10$/host/' renamed; echo host >> both; echo 2 > mine; chmod 700 mode
        echo h > new/host; echo h > e/host""")
    story.sh("sed -i 's/^15$/again/' both")
    for _ in range(2):
        story.rewind(0)
        assert contents(workspace) == {
            "both": f"{LINES}host\n".encode(), "renamed": LINES.replace("10", "host").encode(),
            "mine": b"2\n", "mode": b"m", "new": None, "new/host": b"h\n", "d": None, "d/x": b"x",
            "d/host": b"h\n"}
        assert (workspace / "mode").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("agent, host", [
    ("echo agent > f", "echo host > f"), ("echo agent >> f", "rm f"), ("rm f", "echo host > f"),
    ("echo agent > n; mv n f2", "echo host >> f2"), ("chmod 700 f", "chmod 600 f"),
    ("printf '\\0' >> f", "sed -i s/^1$/host/ f"), ("mv d f2", "mkdir d"),
    ("rm d/x", "rmdir d; echo > d"), ("echo agent >> one; rm one", "echo host >> two")])
def test_a_conflict_changes_nothing_and_says_why(scene, workspace, agent, host):
    populate(workspace, {"f": LINES, "d/x": "x", "other": "o", "one": "1"})
    os.link(workspace / "one", workspace / "two")
    story = Story(scene)
    story.sh(f"{agent}; rm other")
    scene.sh(host)
    assert list(story.stuck(0).values()) == ["conflict"]
    wanted = {**contents(workspace), "other": b"o", "one": b"1"}
    said = story.run("rewind", "--to", 0, "--partial")
    assert "Cannot be brought back" in said.stdout and "but not the rest" in said.stderr
    assert contents(workspace) == wanted


def test_changes_that_cancel_out_do_not_conflict_with_the_hosts(scene, workspace):
    populate(workspace, {"f": LINES, **{f"d/{number:03}": "x" for number in range(300)}})
    make_repository(scene)
    story = Story(scene)
    story.sh("sed -i s/^2$/agent/ f")
    story.sh("git commit -qm agent --allow-empty; rm -r d f")
    story.rewind(1)
    scene.sh("echo host | tee -a f d/299; git commit -qm host d/299")
    story.rewind(0)
    assert scene.sh("cat f d/299; git status -s").stdout == f"{LINES}host\nxhost\n M f\n"
    assert subjects(scene) == ["host", "first"]
    assert story.stuck(2)["f"] == "conflict"


@pytest.mark.parametrize("again", ["", "echo agent >> f"])
def test_a_hosts_edit_within_a_step_is_never_taken_for_the_views(scene, workspace, again):
    populate(workspace, {"f": LINES})
    story = Story(scene)
    shell = story.shell()
    shell("echo agent >> f")
    scene.sh("echo host >> f")
    shell(again or ":")
    assert story.stuck(0) == {"f": "conflict"}


def test_what_the_host_did_after_a_crash_is_not_taken_back(scene, workspace):
    populate(workspace, {"a": "a", "b": "b"})
    story = Story(scene)
    view = story.mount()
    view.sh("echo agent > a; echo agent > b; echo n > n")
    view.kill()
    assert story.checkpoints()[1]["cause"] == "interrupted"
    [time] = [int(line.split()[4]) for line in (story.dir / "log").read_text().splitlines()
              if " checkpoint " in line]
    while (workspace / "b").stat().st_ctime_ns <= time:
        populate(workspace, {"b": "host"})
    assert story.stuck(0) == {"b": "conflict"}
    story.rewind(0, "--partial")
    assert contents(workspace) == {"a": b"a", "b": b"host"}


@pytest.mark.concurrent
def test_two_daemons_and_the_host_work_at_once(scene, workspace):
    populate(workspace, {f"{side}/{number}": side for side in "abh" for number in range(10)})
    before = contents(workspace)
    story = Story(scene)
    views = [story.mount("--checkpoint-pause", "1"), story.mount("--opens", "cached")]

    def work(root, side):
        for number in range(150):
            path = root / side / str(number % 13)
            with opened(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND) as fd:
                os.write(fd, b"+")
            if number % 4 == 0 and side != "b":
                os.rename(path, root / side / "moved")

    places = [(views[0], "a"), (views[1], "b"), (views[1], "b"), (workspace, "h")]
    threads = [threading.Thread(target=work, args=each) for each in places]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        story.checkpoint()
    after = contents(workspace)
    result = story.rewind(0)
    wanted = {**{path: each for path, each in before.items() if path[0] != "h"},
              **{path: each for path, each in after.items() if path[0] == "h"}}
    assert contents(workspace) == contents(views[0]) == contents(views[1]) == wanted
    story.rewind(result["from"])
    assert contents(workspace) == after
    numbers = [each["number"] for each in story.checkpoints()]
    assert numbers == list(range(len(numbers)))


@pytest.mark.repositories
def test_the_agents_commits_are_taken_back_and_the_hosts_stay(scene, workspace):
    make_repository(scene)
    story = Story(scene)
    story.sh("echo 2 > a; git commit -qam agent; git branch topic")
    scene.sh("""touch b; git status -s; git update-ref refs/heads/side \
        $(git commit-tree -p main -m host main^{tree})""")
    result = story.rewind(0)
    assert subjects(scene) == ["first"] and subjects(scene, "side") == ["host", "agent", "first"]
    assert scene.sh("git fsck --no-dangling; git status -s; git branch -l topic").stdout == ""
    story.rewind(result["from"])
    assert subjects(scene) == subjects(scene, "topic") == ["agent", "first"]


@pytest.mark.repositories
@pytest.mark.parametrize("agent, host", [
    ("echo 2 > a; git commit -qam agent", "git commit -q --allow-empty -m host"),
    ("echo 2 > a; git commit -qam agent", "git commit -q --allow-empty -m host; git gc -q"),
    ("git checkout -q --detach", "git commit -q --allow-empty -m host"),
    ("git pack-refs --all", "git commit -q --allow-empty -m host; git pack-refs --all"),
    ("rm .git/refs/heads/side",
     "git branch side $(git commit-tree -p main -m host main^{tree}); git pack-refs --all"),
    ("git init -q new", "cd new; git commit -q --allow-empty -m host")])
def test_a_commit_of_the_hosts_is_never_dropped(scene, agent, host):
    make_repository(scene)
    story = Story(scene)
    story.sh(agent)
    scene.sh(host)
    story.run("rewind", "--to", 0, "--partial")
    assert "host" in scene.sh("""test ! -d new || cd new; git fsck --no-dangling >&2
        git log --format=%s --all""").stdout.split()


@pytest.mark.parametrize("first, agent, host, left", [
    ("git gc -q", "echo 2 > a; git commit -qam agent", "git gc -q",
     {"refs/heads/main": "conflict"}),
    ("for i in 1 2; do echo $i > a; git stash -q; done", "git stash drop -q stash@{1}",
     "echo 3 > a; git stash -q", {"logs/refs/stash": "conflict"}),
    ("git branch old $(git commit-tree -m old main^{tree}); git gc -q", "git branch -qD old",
     "git gc -q --prune=now", {"packed-refs": "lost"}),
    ("git tag -am old old", "git tag -d old", "git prune", {"refs/tags/old": "lost"}),
    ("echo staged > a; git add a", "git reset -q", "git prune", {"index": "lost"})],
    ids=["packed", "stash", "pruned-branch", "pruned-tag", "pruned-index"])
def test_what_the_host_has_put_out_of_reach_is_said(scene, first, agent, host, left):
    make_repository(scene)
    scene.sh(first)
    story = Story(scene)
    story.sh(agent)
    scene.sh(host)
    assert {path.removeprefix(".git/"): reason for path, reason in story.stuck(0).items()
            if reason != "with"} == left


@BOTH
def test_a_lock_that_git_held_at_the_checkpoint_does_not_come_back(scene, name):
    make_repository(scene)
    story = Story(scene, name)
    story.sh("echo 2 > a; cp .git/index .git/index.lock")
    story.sh("rm .git/index.lock; git commit -qam agent")
    story.rewind(1)
    assert story.sh("git add a; git status -s").stdout == "M  a\n"


@BOTH
def test_the_index_comes_back_with_its_time_or_git_would_miss_edits(scene, name):
    make_repository(scene)
    story = Story(scene, name)
    look = "stat -c %y .git/index"
    before = story.sh(f"echo 2 > a; {look}").stdout
    story.sh("git add a")
    story.rewind(1)
    assert story.sh(look).stdout == before


@BOTH
def test_a_write_by_way_of_a_removed_name_is_taken_back(scene, workspace, name):
    populate(workspace, {"one": "old", "d": None})
    os.link(workspace / "one", workspace / "d/two")
    story = Story(scene, name)
    shell = story.shell()
    shell("exec 3>> one; rm one; printf 1 >&3; printf 2 >&3")
    first = story.checkpoint()
    shell("printf 3 >&3")
    shell.end()
    if not name:
        story.rewind(first)
        assert story.sh("cat d/two").stdout == "old12"
    story.rewind(0)
    assert story.sh("cat one d/two").stdout == "oldold"


@pytest.mark.repositories
def test_a_repository_that_the_agent_made_goes_as_a_whole(scene, workspace):
    story = Story(scene)
    story.sh("git init -q new; cd new; git commit -q --allow-empty -m first")
    story.rewind(0)
    assert contents(workspace) == {}
    story.rewind(1)
    assert scene.sh("git -C new log --format=%s").stdout == "first\n"


@BOTH
def test_a_repository_outside_is_not_passed_over_in_silence(scene, name):
    make_repository(scene)
    scene.sh("git worktree add -q ../linked side")
    scene.workspace = scene.workspace.with_name("linked")
    story = Story(scene, name)
    story.sh("echo 2 > a; git commit -qam agent", "--repo")
    assert "outside the workspace" in story.run("rewind", "--to", 0).stderr
    assert story.sh("cat a").stdout == "a\n"


def test_a_lock_of_gits_stops_it(scene, workspace):
    make_repository(scene)
    story = Story(scene)
    story.sh("echo 2 > a; git commit -qam agent")
    (workspace / ".git/index.lock").touch()
    before = tree(workspace)
    assert "index.lock exists" in story.run("rewind", "--to", 0, status=1).stderr
    assert tree(workspace) == before


@BOTH
def test_jj_goes_back_too(scene, workspace, name):
    jj = need("jj")
    scene.sh("jj git init --quiet; echo a > a; jj commit --quiet -m first")
    look = "jj log --no-graph -r '::@' -T description; cat a"
    before = scene.sh(look).stdout
    story = Story(scene, name)
    expose = ("--expose", os.path.dirname(os.path.realpath(jj)), "--expose", os.path.dirname(jj))
    story.sh("echo b > a; jj commit --quiet -m second; jj abandon --quiet @--", *expose)
    story.rewind(0)
    assert story.sh(look, *expose).stdout == before


def test_it_goes_through_the_gate(scene, workspace, canary):
    populate(workspace, {"kept": "k", "d/x": "x"})
    story = Story(scene)
    story.sh("echo 2 > kept")
    assert story.stuck(0, "--protect", "kept") == {"kept": "refused"}
    story.sh("rm d/x")
    (workspace / "d").rmdir()
    populate(workspace, {"d": Link(canary.path)})
    assert story.stuck(1) == {"d/x": "conflict"}
    canary.assert_untouched()


@pytest.mark.parametrize("removed", ["new/.git/hooks/pre-commit", "new"])
def test_a_hook_that_the_agent_once_had_does_not_come_back(scene, workspace, removed):
    story = Story(scene)
    shell = story.shell()
    shell("git init -q new; echo evil > new/.git/hooks/pre-commit")
    planted = story.checkpoint()
    shell(f"rm -r {removed}")
    shell.end()
    assert story.stuck(planted)["new/.git/hooks/pre-commit"] == "refused"
    assert story.rewind(planted, "--no-protect-repositories")["whole"]
