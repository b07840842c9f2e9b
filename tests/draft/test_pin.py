"""A pinned draft sees the workspace as it was, whatever the host does next."""

import errno
import os
import shutil
import threading

import pytest

from drafting import REPOSITORY_KINDS, Draft, listed_drafts, make_repository
from harness import BENEATH, Link, contents, fails, need, populate, snapshot, wait_until

PRUNE = "git reflog expire --expire=now --all; git gc -q --prune=now"


def copies(scene):
    """The content of each file that the snapshots keep."""
    return [path.read_bytes() for path in scene.state.glob("workspaces/*/content/*-*")
            if path.is_file()]


def settled(root):
    """Waits until the clock has left the last change behind; a file as fresh is never shared."""
    newest = max(each["ctime"] for each in snapshot(root).values())
    tick = root.parent / "tick"
    wait_until(lambda: tick.touch() or tick.stat().st_ctime_ns > newest + 50_000_000)


def test_nothing_that_the_host_does_shows(scene, workspace, draft, opens):
    populate(workspace, {"edit": "old", "gone/f": "f", "moved/f": "f", "link": Link("edit"),
                         "x y\n\udcff": "odd", "empty": "", "hollow": None})
    scene.sh("mkfifo fifo; ln edit twin; chmod 500 hollow; truncate -s 9M holes")
    os.setxattr(workspace / "edit", "user.k", b"v")
    before = snapshot(workspace)
    live = Draft(scene, "live").mount()
    view = draft.mount("--pin", "--opens", opens)

    scene.sh("""echo new > edit; chmod 600 edit; rm -r gone link fifo; mv moved there
                ln -s x link; echo x > added; mkdir empty.d""")
    wait_until((live / "empty.d").exists, "the control")
    del before["."]
    assert {name: each for name, each in snapshot(view).items() if name != "."} == before
    with open(view / "edit") as file:
        assert os.fstat(file.fileno()).st_ctime_ns == before["edit"]["ctime"]
    view.unmount()
    assert draft.sh("echo more >> edit; cat twin; ls gone") == "oldmore\nf\n"
    assert draft.run("diff", "--name-status").stdout == "M\tedit\nM\ttwin\n"


def test_ignored_files_are_live_and_not_copied(scene, workspace, draft):
    populate(workspace, {".gitignore": "build/\n*.log\n", "build/out": "built", "a.log": "logged",
                         "build/kept": "tracked", "env/.gitignore": "*\n", "env/lib": "library"})
    scene.sh("git init -q; git add -f .gitignore build/kept; git commit -qm first")
    view = draft.mount("--pin")
    assert not {b"built", b"logged", b"library"} & set(copies(scene))

    scene.sh("""echo later | tee build/out build/kept build/new b.log env/new plain; rm a.log
                : > .gitignore""")
    wanted = {".gitignore": b"build/\n*.log\n", "build": None, "build/out": b"later\n",
              "build/kept": b"tracked", "build/new": b"later\n", "b.log": b"later\n", "env": None,
              "env/.gitignore": b"*\n", "env/lib": b"library", "env/new": b"later\n"}
    wait_until(lambda: wanted == {name: each for name, each in contents(view).items()
                                  if name.split("/")[0] != ".git"})
    assert not (view / "plain").exists()


def test_a_file_in_place_of_an_ignored_directory_does_not_show(scene, workspace, draft):
    populate(workspace, {".gitignore": "build/\n", "build/out": "built"})
    draft.run("seed", "--pin")
    scene.sh("rm -r build; echo later > build")
    assert draft.sh("ls") == ""


@pytest.mark.parametrize("pin, rule", [((), "--deny"), ((), "--hide"), (("--pin",), "--hide")])
def test_renaming_a_directory_does_not_lead_round_a_rule(scene, workspace, draft, pin, rule):
    populate(workspace, {"c/open": "open"})
    control = Draft(scene, "control")
    control.sh("mv c e")
    with draft.mounted(*pin, rule, "c/key") as view:
        view.sh("mv c e")
        populate(workspace, {"c/key": "secret"})
        assert view.sh("! cat e/key; ls e").stdout == "open\n"
    draft.run("sync" if pin else "diff", status=None)
    assert draft.sh("! cat e/key; ls e", options=[rule, "c/key"]) == "open\n"
    assert control.sh("cat e/key") == "secret"
    assert control.sh("! cat e/key; ls e", options=[rule, "c/key"]) == "open\n"
    draft.run("apply", "--force", status=None)
    assert (workspace / "c/key").read_text() == "secret" and not (workspace / "e/key").exists()


def test_a_file_that_the_host_moves_to_an_ignored_name_is_another_file(scene, workspace, draft):
    populate(workspace, {".gitignore": "*.bak\n", "a": "old"})
    draft.run("seed", "--pin")
    scene.sh("mv a a.bak; echo longer > a.bak")
    assert draft.sh("cat a a.bak; stat -c %i a a.bak | uniq | wc -l") == "oldlonger\n2\n"


@pytest.mark.parametrize("rule", ["--hide", "--deny"])
def test_concealed_files_are_never_copied(scene, workspace, draft, rule):
    populate(workspace, {"key": "one secret", "private/key": "another secret", "open": "open"})
    os.link(workspace / "key", workspace / "alias")
    with draft.mounted("--pin", rule, "/key", rule, "private/") as view:
        with fails(errno.EACCES, errno.ENOENT):
            (view / "alias").read_text()
    draft.run("sync")
    assert copies(scene) == [b"open"]
    Draft(scene, "control").run("seed", "--pin")
    assert b"one secret" in copies(scene)


def test_the_daemon_reads_the_copies_from_behind_its_wall(scene, workspace):
    populate(workspace, {"f": "old"})
    scene.beneath("run", "--draft", "d", "--pin", "--", "true")
    populate(workspace, {"f": "new"})
    assert scene.beneath("run", "--draft", "d", "--", "cat", "f").stdout == "old"
    assert scene.beneath("run", "--throwaway", "--pin", "--", "cat", "f").stdout == "new"
    assert copies(scene) == [b"old"]


def test_a_second_run_joins_with_the_flag_or_without(scene, workspace):
    populate(workspace, {"f": "old"})
    first = scene.start(BENEATH, "run", "--draft", "d", "--pin", "--", "sh", "-c",
                        "echo ready; until test -e done; do sleep 0.02; done", stdout=-1)
    assert first.stdout.readline() == "ready\n"
    populate(workspace, {"f": "new"})
    assert scene.beneath("run", "--draft", "d", "--pin", "--", "cat", "f").stdout == "old"
    assert scene.beneath("run", "--draft", "d", "--", "sh", "-c", "cat f; : >done").stdout == "old"
    assert first.wait() == 0


def test_drafts_share_content_and_what_none_needs_is_freed(scene, workspace):
    populate(workspace, {"same": "s" * 10000, "edit": "1"})
    settled(workspace)
    Draft(scene, "one").run("seed", "--pin")
    populate(workspace, {"edit": "2"})
    settled(workspace)
    Draft(scene, "two").run("seed", "--pin")
    Draft(scene, "fork").run("seed", "--seed-from", "one")
    Draft(scene, "live").sh("true")
    assert sorted(copies(scene)) == [b"1", b"2", b"s" * 10000]
    assert {each["name"]: (each["pinned"], each["snapshot_size"] >= 10000)
            for each in listed_drafts(scene)} \
        == {"one": (True, True), "two": (True, True), "fork": (True, True), "live": (False, False)}
    assert "PINNED" in scene.beneath("list").stdout

    scene.beneath("discard", "one")
    assert Draft(scene, "fork").sh("cat edit") == "1"
    Draft(scene, "fork").run("sync")
    assert sorted(copies(scene)) == [b"2", b"s" * 10000]
    scene.beneath("discard", "two", "fork")
    assert copies(scene) == []


def test_the_flag_is_refused_where_it_cannot_hold(scene, workspace, draft):
    draft.sh("true")
    assert "is live" in scene.beneath("run", "--draft", "work", "--pin", "true", status=125).stderr
    assert "is live" in draft.run("seed", "--pin", status=1).stderr
    assert "--draft" in scene.beneath("run", "--pin", "true", status=2).stderr
    assert "not pinned" in draft.run("sync", status=1).stderr

    scene.config.write_text("[draft]\npin = yes\n")
    for options in [(), ("--draft", "work"), ("--draft", "new"), ("--draft", "not", "--no-pin")]:
        scene.beneath("run", *options, "true")
    assert [each["name"] for each in listed_drafts(scene) if each["pinned"]] == ["new"]


def test_a_file_that_is_being_written_is_never_torn(scene, workspace):
    def rewrite():
        with open(workspace / "f", "r+b", buffering=0) as file:
            while not done.wait(0.003):
                for letter in b"ab":
                    os.pwrite(file.fileno(), bytes([letter]) * size, 0)

    size, done = 1 << 20, threading.Event()
    populate(workspace, {"f": b"a" * size})
    writer = threading.Thread(target=rewrite)
    writer.start()
    try:
        results = [Draft(scene, f"d{n}").run("seed", "--pin", status=None) for n in range(12)]
    finally:
        done.set()
        writer.join()
    assert all(each.returncode == 0 or "keeps changing" in each.stderr for each in results)
    assert copies(scene) and set(copies(scene)) <= {b"a" * size, b"b" * size}


def test_a_lost_copy_is_an_error_and_sync_mends_it(scene, workspace, draft):
    populate(workspace, {"f": "whole"})
    settled(workspace)
    draft.run("seed", "--pin")
    [copy] = scene.state.glob("workspaces/*/content/*-*")
    copy.unlink()
    copy.touch()
    (copy.parent / "whole").write_text("another boot")
    with draft.mounted() as view, fails(errno.EIO):
        (view / "f").read_text()
    draft.run("sync")
    assert draft.sh("cat f") == "whole"


@pytest.mark.parametrize("old, new, words", [(b"snapshot 1", b"snapshot 9", "does not know"),
                                             (b"name", b"nome", "damaged")])
def test_an_unfit_manifest_is_refused_and_nothing_lost(scene, workspace, draft, old, new, words):
    populate(workspace, {"name": "text"})
    draft.run("seed", "--pin")
    manifest = draft.dir / "snapshot"
    manifest.write_bytes(manifest.read_bytes().replace(old, new))
    assert words in draft.run("diff", status=1).stderr
    assert len(listed_drafts(scene)) == 1 and copies(scene) == [b"text"]


def test_the_snapshot_follows_a_renamed_workspace(scene, workspace, draft):
    populate(workspace, {"f": "old"})
    draft.run("seed", "--pin")
    populate(workspace, {"f": "new"})
    moved = Draft(scene, workspace=workspace.rename(scene.dir / "moved"))
    assert moved.sh("cat f") == "old"
    listed_drafts(scene)
    assert moved.sh("cat f") == "old" and copies(scene) == [b"old"]


@pytest.mark.needs_user
def test_what_cannot_be_read_is_left_to_the_host(scene, workspace, draft):
    populate(workspace, {"closed/f": "f", "secret": "s", "open": "o"})
    scene.sh("chmod 0 closed secret")
    assert draft.sh("cat open; ! cat secret; ! ls closed", options=["--pin"]) == "o"


@pytest.mark.repositories
@pytest.mark.parametrize("kind", REPOSITORY_KINDS)
def test_a_repository_outlasts_the_hosts_rewriting_it(scene, workspace, draft, kind):
    make_repository(scene, kind)
    scene.sh("echo 2 > a; git commit -qam second; echo dirty > b; echo new > untracked")
    wanted = scene.sh("git status -sb; git log --all --oneline").stdout
    draft.run("seed", "--pin")
    scene.sh(f"""git stash -qu; git stash drop -q; git switch -q --orphan other
                 git commit -q --allow-empty -m other; git branch -qD main side; {PRUNE}""")
    assert draft.sh("git fsck --no-dangling; git status -sb; git log --all --oneline") == wanted

    draft.sh("echo 3 > a; git commit -qm third a")
    assert "third" in draft.run("diff", "--stat").stdout
    draft.apply("--as-branch", "saved")
    assert scene.sh("git fsck --no-dangling; git log --format=%s saved").stdout.split() \
        == ["third", "second", "first"]


@pytest.mark.repositories
@pytest.mark.parametrize("verb", ["apply", "sync"])
def test_history_that_the_host_has_pruned_comes_from_the_snapshot(scene, draft, verb):
    make_repository(scene)
    scene.sh("git switch -q side; echo 2 > a; git commit -qam second; git switch -q main")
    draft.sh("git branch kept side", options=["--pin"])
    scene.sh(f"git branch -qD side; {PRUNE}")
    draft.run(verb)
    check = "git fsck --no-dangling; git log --format=%s kept"
    assert draft.sh(check).split() == ["second", "first"]
    draft.apply()
    assert scene.sh(check).stdout.split() == ["second", "first"]


@pytest.mark.repositories
def test_git_reads_no_file_again(scene, workspace, draft):
    make_repository(scene)
    scene.sh("touch -d 2001-01-01 a b; git status")
    assert draft.sh("git diff-files", options=["--pin"]) == ""


@pytest.mark.repositories
@pytest.mark.parametrize("kind", ["files", "reftable"])
def test_head_and_index_are_of_one_moment_while_the_host_commits(scene, kind):
    make_repository(scene, kind)
    host = scene.start("sh", "-ec", """
        n=0; until test -e ../done; do
            n=$((n + 1)); echo $n > next; mv next a; git commit -qam $n
            test $((n % 7)) != 0 || git gc -q --prune=now
        done""")
    drafts = [Draft(scene, f"d{n}") for n in range(5)]
    for draft in drafts:
        draft.run("seed", "--pin")
    (scene.dir / "done").touch()
    assert host.wait() == 0
    for draft in drafts:
        assert draft.sh("""git fsck --no-dangling; git diff --cached --name-only
                           git commit -q --allow-empty -m mine""") == ""


@pytest.mark.repositories
def test_a_submodule_is_pinned_too(scene, workspace, draft):
    make_repository(scene)
    shutil.copytree(workspace, scene.dir / "library")
    scene.sh("git -c protocol.file.allow=always submodule -q add ../library; git commit -qm sub")
    draft.run("seed", "--pin")
    scene.sh(f"cd library; echo 2 > a; git commit -q --amend -am other; {PRUNE}")
    assert draft.sh("""git status -s; cd library
                       git fsck --no-dangling; git log --format=%s; cat a""") == "first\na\n"


@pytest.mark.repositories
def test_a_repository_outside_is_pinned_with_its_worktree(scene):
    def run(script, *options):
        return scene.beneath("run", "--draft", "d", *options, "--", "sh", "-ec", script,
                             cwd=tree).stdout

    make_repository(scene)
    tree = scene.dir / "tree"
    scene.run("git", "worktree", "add", "-q", tree, "side")
    run("true", "--pin")
    scene.sh("echo 2 > b; git commit -qam host", cwd=tree)
    assert run("git status -s; echo 2 > a; git commit -qam draft; git log --format=%s",
               "--repo").split() == ["draft", "first"]
    Draft(scene, "d", tree).apply("--as-branch", "d")
    scene.sh("git merge -q --no-edit d; git fsck --no-dangling", cwd=tree)
    assert (tree / "a").read_text() + (tree / "b").read_text() == "2\n2\n"


@pytest.mark.parametrize("colocate", ["--colocate", "--no-colocate"])
def test_jj(scene, workspace, draft, colocate):
    need("jj")
    log = "jj log --no-graph -r 'all()' -T description"
    scene.sh(f"jj git init {colocate}; echo a > a; jj commit -m first")
    draft.run("seed", "--pin")
    scene.sh("echo b > b; jj commit -m host; jj op abandon ..@-; jj util gc --expire=now")
    assert draft.sh(f"ls; echo c > c; jj commit -m draft; {log}").split() == ["a", "draft", "first"]


def test_a_very_large_file_is_announced_unless_it_is_holes_or_ignored(scene, workspace):
    scene.sh("git init -q; echo large > .gitignore; truncate -s 1G holes; fallocate -l 1G large")
    pin = ("run", "--pin", "--draft")
    assert "pinning" not in scene.beneath(*pin, "quiet", "--", "true").stderr
    (workspace / ".gitignore").unlink()
    assert "pinning large (1.0" in scene.beneath(*pin, "told", "--", "true").stderr
    (workspace / "large").unlink()
