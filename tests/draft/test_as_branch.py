"""apply --as-branch: a draft's commits and uncommitted work, as a new branch of the host's."""

import pytest

from drafting import REPOSITORY_KINDS, Draft, make_repository, shape
from harness import BENEATH, populate, snapshot

pytestmark = pytest.mark.repositories


def own_state(workspace):
    """All but objects and refs, which a new branch adds to."""
    return {name: each for name, each in snapshot(workspace).items()
            if name != ".git" and not name.startswith((".git/objects", ".git/ref", ".git/logs"))}


def git(scene, *words):
    return scene.run("git", *words).stdout


@pytest.mark.parametrize("kind, options", [(kind, ["--pin"]) for kind in REPOSITORY_KINDS]
                         + [("files", [])])
def test_the_host_gets_a_branch_and_no_other_change(scene, workspace, draft, kind, options):
    make_repository(scene, kind)
    scene.sh("echo hosts > untracked")
    draft.sh(r"""
        echo 2 > a; echo 2 > b; git commit -qam draft; git gc -q; echo b > b; rm a; mkdir a
        echo x > 'a/-x "y
z'; ln -s b link; echo : > run; chmod +x run; echo '*.o' > .gitignore; echo o > x.o""",
             options=options)
    scene.sh("echo c > c; git add c; git commit -qm host; echo staged > c; git add c")
    before, everything = own_state(workspace), shape(workspace)

    planned = draft.apply("--as-branch", "agent/work", "--dry-run")
    assert shape(workspace) == everything
    made = draft.apply("--as-branch", "agent/work")
    assert (made["commits"], planned["commits"], made["uncommitted"]) == (2, 2, True)
    assert draft.paths(made, "left") == {"x.o", "untracked"}
    assert draft.paths(made, "mixed") == (set() if options else {"c"})
    assert own_state(workspace) == before
    assert "A\trun\n" in draft.run("diff", "--name-status").stdout
    assert git(scene, "log", "--format=%s", "main~..agent/work").splitlines() \
        == ["Uncommitted work of the draft work", "draft"]
    assert git(scene, "diff", "--name-status", "-z", "main~", "agent/work", ":!c").split("\0") \
        == ["A", ".gitignore", "D", "a", "A", 'a/-x "y\nz', "A", "link", "A", "run", ""]
    modes = git(scene, "ls-tree", "agent/work", "link", "run").split()
    assert (modes[0], modes[4]) == ("120000", "100755")
    scene.sh("git fsck --strict --no-dangling")


def test_nothing_of_the_drafts_is_run(scene, workspace, draft, canary):
    populate(workspace, {".gitattributes": "*.up filter=upper\n"})
    make_repository(scene)
    scene.sh(f"""git config filter.upper.clean 'tr a-z A-Z'
                 git config filter.unused.clean 'touch {canary}/filtered; cat'""")
    draft.sh(f"""
        echo 2 > a; git commit -qam draft; echo text > new.up; echo text > new
        echo '* filter=unused' > .gitattributes; mkdir -p .git/hooks
        git config core.pager 'touch {canary}/paged'
        printf '#!/bin/sh\\ntouch {canary}/hooked' > .git/hooks/reference-transaction
        chmod +x .git/hooks/*""", options=["--pin"])
    made = draft.apply("--as-branch", "work")
    assert {".git/config", ".git/hooks/reference-transaction"} <= draft.paths(made, "held")
    assert git(scene, "show", "work:new.up", "work:new") == "TEXT\ntext\n"
    canary.assert_untouched()

    draft.sh("git add -A; git branch control")
    assert {"filtered", "hooked"} <= set(canary.touched())
    canary.rearm()


def test_what_apply_would_hold_is_named(scene, workspace, draft):
    make_repository(scene)
    draft.sh("""
        echo 1 > committed; echo 1 > smuggled; ln -s /etc out; git add .; git commit -qm draft
        git branch other main~; git init -q nested; echo n > nested/n
        git update-index --skip-worktree smuggled; echo 1 > loose; echo 1 > allowed""",
             options=["--pin", "--protect", "/*ed", "--protect", "loose"])
    made = draft.apply("--as-branch", "work", "--allow", "allowed")
    assert draft.paths(made, "committed") == {"committed", "smuggled", "out"}
    assert "loose" in draft.paths(made, "held")
    assert {"nested", "refs/heads/other"} == draft.paths(made, "left")
    assert git(scene, "diff", "--name-only", "work~", "work") == "allowed\n"
    assert "look before you merge" in draft.run("apply", "--as-branch", "again").stdout


def test_a_commit_with_what_no_file_ever_had_is_named(scene, draft):
    make_repository(scene)
    draft.sh("""
        git update-index --add --cacheinfo 100644 $(git hash-object a) .mcp.json
        git commit -qm draft""", options=["--pin"])
    assert draft.paths(draft.apply("--as-branch", "work"), "committed") == {".mcp.json"}


@pytest.mark.parametrize("host, ours, wanted", [
    ("mkdir d; echo x > d/x; git add d; git commit -qm d",
     "git sparse-checkout set --sparse-index other; test ! -e d", ""),
    ("true", "git config filter.f.clean rev; echo '* filter=f' > .git/info/attributes;"
     "echo abc > a; touch -d 2001-01-01 a; git commit -qm draft a", ""),
    ("git config core.fileMode false", "chmod +x a", ""),
    ("echo .env > ../ignore; git config core.excludesFile ../ignore", "echo token > .env", ""),
    ("git clone -q . ../library; git -c protocol.file.allow=always submodule -q add ../library;"
     "git commit -qm sub", "git rm -q library", "M\t.gitmodules\nD\tlibrary\n"),
], ids=["sparse", "filtered", "modes", "excluded", "submodule"])
def test_uncommitted_work_is_what_git_would_call_so(scene, draft, host, ours, wanted):
    make_repository(scene)
    scene.sh(f"mkdir .git/info; {host}")
    head = draft.sh(f"{ours}; echo new > new; git rev-parse @", options=["--pin"]).strip()
    draft.apply("--as-branch", "work")
    assert git(scene, "diff", "--name-status", head, "work") == wanted + "A\tnew\n"


def test_work_of_the_hosts_and_hidden_files_in_the_branch_are_named(scene, workspace, draft):
    populate(workspace, {"key": "secret"})
    make_repository(scene)
    scene.sh("echo hosts >> a; echo hosts > untracked")
    draft.sh("echo 2 > b; git commit -qam draft; echo draft >> untracked",
             options=["--pin", "--hide", "key"])
    made = draft.apply("--as-branch", "work")
    assert draft.paths(made, "mixed") == {"a", "untracked"}
    assert draft.paths(made, "committed") == {"key"}


def test_a_merge_that_git_has_not_finished_is_refused(scene, draft):
    make_repository(scene)
    draft.sh("""echo 1 > a; git commit -qam one; git switch -q side; echo 2 > a; git commit -qam two
                ! git merge main""")
    assert "merging a" in draft.run("apply", "--as-branch", "work", status=1).stderr


def test_a_forged_object_is_refused(scene, draft):
    make_repository(scene)
    draft.sh(r"""
        echo 2 > a; git commit -qam draft; place() { echo .git/objects/$1 | sed 's|s/..|&/|'; }
        cp -f $(place $(git rev-parse HEAD:b)) $(place $(git rev-parse HEAD:a))""")
    assert "git " in draft.run("apply", "--as-branch", "work", status=1).stderr
    assert scene.sh("git fsck --no-dangling; git branch --list work").stdout == ""


def test_wrong_calls(scene, workspace, draft):
    draft.sh("echo new > new")
    assert "git checkout" in draft.run("apply", "--as-branch", "x", status=1).stderr
    make_repository(scene)
    for name in ("a..b", "-x", "HEAD", "a\nb"):
        assert "cannot name" in draft.run("apply", f"--as-branch={name}", status=2).stderr
    assert "already" in draft.run("apply", "--as-branch", "side", status=1).stderr
    assert "already" in draft.run("apply", "-n", "--as-branch", "side/x", status=1).stderr
    draft.run("apply", "--as-branch", "x", "new", status=2)
    assert git(scene, "branch", "--format=%(refname:short)") == "main\nside\n"


def test_conflict_markers_are_refused(scene, draft):
    make_repository(scene)
    draft.sh("echo draft > a", options=["--pin"])
    scene.sh("echo host > a")
    draft.run("sync", status=1)
    assert "markers" in draft.run("apply", "--as-branch", "work", status=1).stderr


def test_a_live_draft_that_overrides_the_hosts_commit_says_so(scene, draft):
    make_repository(scene)
    draft.sh("echo draft > a")
    scene.sh("echo host > a; git commit -qam host")
    assert draft.paths(draft.apply("--as-branch", "work"), "left") == {"a"}


def test_a_mounted_draft_in_a_repository_with_no_commit(scene, draft):
    scene.sh("git init -q")
    with draft.mounted("--pin") as view:
        view.sh("echo a > a")
        draft.apply("--as-branch", "work")
    assert git(scene, "show", "work:a") == "a\n"


def test_five_agents_and_the_host_end_as_branches_that_git_merges(scene, workspace):
    populate(workspace, {"shared": "".join(f"{n}\n" for n in range(1, 61))})
    make_repository(scene)
    expose = ["--expose", scene.env["PATH"].split("/bin:")[0]] if scene.has_newest_git else []
    agents = [scene.start(BENEATH, "run", *expose, "--draft", f"d{n}", "--pin", "--", "sh", "-ec",
                          f"""sed -i {n}0s/.*/agent/ shared; git commit -qm {n} shared
                              echo {n} > new{n}""") for n in range(1, 6)]
    commits = 0
    while commits < 3 or any(agent.poll() is None for agent in agents):
        commits += 1
        scene.sh(f"echo {commits} > a; git commit -qam host")
    assert [agent.wait() for agent in agents] == [0] * 5

    for n in range(1, 6):
        assert Draft(scene, f"d{n}").apply("--as-branch", f"d{n}")["commits"] == 2
        scene.run("git", "merge", "-q", "--no-edit", f"d{n}")
    assert (workspace / "shared").read_text().count("agent") == 5
    assert scene.sh("git fsck --no-dangling; git status -s; cat a new?").stdout.split() \
        == [str(commits), *"12345"]
