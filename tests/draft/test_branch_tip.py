"""The last commit of apply --as-branch is what `git add -A` would give in the draft."""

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


@pytest.mark.parametrize("options", [[], ["--pin"]], ids=["live", "pinned"])
@pytest.mark.parametrize("host, script", [
    ("", "git reset -q @~"),
    ("", "git reset -q --soft @~"),
    ("", "git checkout -q @~; git checkout -q main -- .; git reset -q"),
    ("", "git rm -q --cached p q; echo p > .gitignore"),
    ("echo u > u; echo 5 > q; rm p", "git add -A"),
    ("echo '*.o' > .gitignore; echo o > kept.o; git add -f .; git commit -qm o",
     "echo n > n.o; echo 2 > kept.o"),
    ("echo '*.o' > .gitignore", ": > .gitignore; echo n > n.o"),
    ("echo '* text=auto' > .gitattributes; git add .; git commit -qm text",
     r"printf 'a\r\n' > crlf; : > empty; ln -s p link"),
    ("ln -s d link; git config core.excludesFile ~/ignore; echo z > ~/ignore",
     "rm link; mkdir link; echo a > link/a; echo z > z; rm -r d; echo d > d"),
    ("git update-index --skip-worktree p; echo local > p", "truncate -s 17M large"),
    ("git update-index --split-index", "echo 4 > q; git add q; git reset -q --soft @~; rm r"),
], ids=["reset", "soft", "older", "uncached", "host's", "forced", "unignored", "converted",
        "through a link", "skipped", "split"])
def test_the_tip_is_what_git_would_commit(scene, draft, options, host, script):
    scene.sh(f"echo 3 > p; echo r > r; git rm -q d/x; mkdir d; echo y > d/y; git add .\n"
             f"git commit -qm second; {host}")
    draft.sh(script, options=options)
    draft.apply("--as-branch", "made")
    assert scene.sh("git rev-parse made^{tree}").stdout == draft.sh("git add -A; git write-tree")
    scene.sh("git fsck --no-dangling")


def test_the_hosts_uncommitted_work_that_the_draft_left_alone_is_named_and_stays_out(scene, draft):
    scene.sh("echo u > u; echo 5 > q; rm p; echo s > s; git add s")
    draft.sh("echo n > n; git add n; git commit -qm new n", options=["--pin"])
    assert draft.paths(draft.apply("--as-branch", "made"), "left") == {"p", "q", "s", "u"}
    assert files_of_branch(scene) == ["d/x:x", "n:n", "p:1", "q:2"]


def test_a_file_that_the_host_has_just_untracked_stays_in(scene, draft):
    scene.sh("git rm -q --cached p; echo p > .gitignore")
    draft.sh("echo n > n", options=["--pin"])
    assert draft.paths(draft.apply("--as-branch", "made"), "left") >= {".gitignore", "p"}
    assert files_of_branch(scene) == ["d/x:x", "n:n", "p:1", "q:2"]


def test_a_submodule_that_is_not_at_its_staged_commit_is_named(scene, draft):
    scene.sh("""git clone -q . ../library
                git -c protocol.file.allow=always submodule -q add ../library
                git commit -qm sub
                git -C library commit -qm newer --allow-empty; git commit -qam up""")
    draft.sh("echo n > n", options=["--pin"])
    assert draft.paths(draft.apply("--as-branch", "control"), "left") == set()
    draft.sh("git reset -q @~")
    assert draft.paths(draft.apply("--as-branch", "made"), "left") == {"library"}


def test_a_second_branch_lacks_what_was_committed_and_removed(scene, draft):
    draft.sh("echo n > n; git add n; git commit -qm new", options=["--pin"])
    draft.apply("--as-branch", "first")
    draft.sh("rm n")
    draft.apply("--as-branch", "made")
    assert files_of_branch(scene) == ["d/x:x", "p:1", "q:2"]


def test_what_the_hosts_switch_of_branch_brings_is_named(scene, draft):
    scene.sh("git branch old; echo 3 > p; git commit -qam second")
    draft.sh("echo 4 > q; git commit -qam own")
    scene.sh("git switch -q old")
    assert draft.paths(draft.apply("--as-branch", "made"), "mixed") == {"p"}
    assert scene.sh("git show made~:p made:p made:q").stdout == "3\n1\n4\n"


def test_hidden_and_seeded_files_stay_out(scene, workspace, draft):
    populate(workspace, {"keys/a": "secret", "denied": "secret", "p": "secret"})
    populate(scene.dir, {"seed": "secret"})
    draft.sh("echo n > n", options=["--hide", "/keys/", "--hide", "p", "--deny", "denied",
                                    "--seed", f"{scene.dir}/seed=seed"])
    assert draft.paths(draft.apply("--as-branch", "made"), "left") == {"seed"}
    assert files_of_branch(scene) == ["d/x:x", "n:n", "p:1", "q:2"]


def test_more_files_take_no_more_processes(scene, draft):
    def processes(name):
        draft.apply("--as-branch", name, env={"GIT_TRACE": str(scene.dir / name)})
        return (scene.dir / name).read_text().count("built-in: git")

    draft.sh("echo n > n")
    few = processes("few")
    draft.sh("seq 200 | split -l 1; ln -s p link")
    assert processes("made") <= few
    assert len(files_of_branch(scene)) == 204
