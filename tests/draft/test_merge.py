"""Three-way merges: by apply, by apply --merge, and by sync."""

import pytest

from drafting import Draft, make_repository, shape
from harness import contents, populate

LINES = "".join(f"line {number}\n" for number in range(1, 21))
TOP, BOTTOM = "sed -i 2s/line/draft/", "sed -i 19s/line/host/"
BOTH = LINES.replace("line 2\n", "draft 2\n").replace("line 19", "host 19").encode()


@pytest.fixture(params=["pinned", "live"])
def merging(request, workspace, draft):
    """Over the files f and d/g. Its apply merges."""
    populate(workspace, {"f": LINES, "d/g": LINES.upper(), "binary": b"\0old"})
    draft.sh("true", options=["--pin"] if request.param == "pinned" else [])
    draft.merge = lambda *more, **keywords: draft.apply(
        *(["--merge"] if request.param == "live" else []), *more, **keywords)
    return draft


@pytest.fixture
def pinned(workspace, draft):
    populate(workspace, {"f": LINES, "d/g": LINES.upper(), "binary": b"\0old"})
    draft.run("seed", "--pin")
    return draft


def test_edits_to_different_lines_merge_and_undo_takes_that_back(scene, workspace, merging):
    merging.sh(f"{TOP} f")
    scene.sh(f"{BOTTOM} f")
    before, patch = shape(workspace), merging.run("diff").stdout
    assert "+draft 2" in patch and "19" not in patch
    assert merging.merge("--dry-run")["changes"][0]["merged"]
    assert shape(workspace) == before and merging.run("diff").stdout == patch

    assert merging.merge()["changes"][0]["merged"]
    assert (workspace / "f").read_bytes() == BOTH
    assert merging.run("diff").stdout == ""
    merging.run("undo")
    assert shape(workspace) == before
    assert merging.run("diff").stdout.count("\n+draft 2\n") == 1
    merging.merge()
    assert (workspace / "f").read_bytes() == BOTH


def test_a_live_draft_merges_only_when_asked(scene, workspace, draft):
    populate(workspace, {"f": LINES})
    draft.sh(f"{TOP} f")
    scene.sh(f"{BOTTOM} f")
    assert "--merge" in draft.run("apply", status=1).stderr


@pytest.mark.parametrize("ours, theirs, name, mode", [
    (f"{TOP} f; chmod 755 f", f"{BOTTOM} f", "f", 0o755),
    (f"{TOP} f; chmod 744 f", f"{BOTTOM} f; chmod 600 f", "f", 0o700),
    (f"mv f new; {TOP} new", f"{BOTTOM} f", "new", 0o644),
    (f"{TOP} f; cp f d/new; rm f", f"{BOTTOM} f; chmod 600 f", "d/new", 0o600),
    (f"{TOP} f", f"{BOTTOM} f; mv f d/new", "d/new", 0o644),
])
def test_modes_and_renames_on_either_side(scene, workspace, pinned, ours, theirs, name, mode):
    pinned.sh(ours)
    scene.sh(theirs)
    before = shape(workspace)
    pinned.apply()
    assert contents(workspace) == {name: BOTH, "d": None, "d/g": LINES.upper().encode(),
                                   "binary": b"\0old"}
    assert (workspace / name).stat().st_mode & 0o777 == mode
    assert pinned.contents() == contents(workspace)
    pinned.run("undo")
    assert shape(workspace) == before


@pytest.mark.parametrize("ours, theirs, wanted", [
    ("chmod 755 binary", r"printf '\0new' > binary", {"binary": b"\0new"}),
    ("mv binary moved", r"printf '\0new' > binary", {"moved": b"\0new", "binary": None}),
    ("echo x >> d/g", "mv d e", {"e/g": LINES.upper().encode() + b"x\n", "d/g": None}),
    ("mv d e; echo x >> e/g", "sed -i 1d d/g; echo h > d/h",
     {"e/g": LINES.upper().encode()[7:] + b"x\n", "e/h": b"h\n", "d/g": None}),
], ids=["mode", "binary-renamed", "host-directory", "draft-directory"])
def test_more_that_merges(scene, workspace, merging, ours, theirs, wanted):
    merging.sh(ours)
    scene.sh(theirs)
    merging.merge()
    assert {name: contents(workspace).get(name) for name in wanted} == wanted
    assert merging.run("diff", "--name-status").stdout == ""


def test_text_as_users_save_it_keeps_its_bytes(scene, workspace, draft):
    text = b"\xef\xbb\xbf" + LINES.replace("\n", "\r\n").encode() + b"caf\xe9"
    populate(workspace, {"f": text})
    draft.sh(f"{TOP} f", options=["--pin"])
    scene.sh(f"{BOTTOM} f")
    draft.apply()
    assert (workspace / "f").read_bytes() \
        == text.replace(b"line 2\r", b"draft 2\r").replace(b"line 19", b"host 19")


@pytest.mark.parametrize("ours, theirs", [
    (r"printf '\0a' > binary", r"printf '\0b' > binary"),
    ("rm f", f"{BOTTOM} f"),
    (f"{TOP} f", "rm f"),
    (f"{TOP} f", "cp f one; cp f two; rm f"),
    (f"{TOP} f", "rm f; mkdir f"),
    ("rm -r d", "echo new > d/new"),
    ("echo a > new", "echo b > new"),
    (f"{TOP} f", "python3 -c 'import os; os.setxattr(\"f\", \"user.k\", b\"v\")'"),
])
def test_what_cannot_be_merged_changes_nothing(scene, workspace, merging, ours, theirs):
    merging.sh(f"{ours}; echo other > other")
    scene.sh(theirs)
    before, drafts = shape(workspace), merging.shape()
    assert merging.merge(status=1)["conflicts"]
    assert (shape(workspace), merging.shape()) == (before, drafts)
    assert "Conflicts" in merging.run("diff", "--stat").stdout


def test_a_clash_shows_its_lines_as_text_and_names_the_ways_out(scene, workspace, pinned):
    pinned.sh(r"sed -i '2s/line/\x1b[2Jdraft/' f; sed -i 1s/LINE/draft/ d/g")
    scene.sh("sed -i 2s/line/host/ f; sed -i 9s/LINE/host/ d/g")
    said = pinned.run("apply", status=1)
    assert r"\x1b[2Jdraft 2" in said.stdout and "host 2" in said.stdout
    assert "line 9" not in said.stdout
    assert all(way in said.stderr for way in ("sync", "--as-branch", "--force"))
    assert "host 2\n" in pinned.apply(status=1)["conflicts"][0]["lines"]

    pinned.apply("--force")
    assert "draft 2" in (workspace / "f").read_text()
    assert {"draft 1", "host 9"} < set((workspace / "d/g").read_text().splitlines())


def test_sync_merges_and_leaves_the_host_alone(scene, workspace, pinned):
    pinned.sh(f"{TOP} f; touch d/g; echo mine > mine")
    scene.sh(f"{BOTTOM} f; echo later > d/g; rm binary; echo theirs > theirs")
    before, drafts = shape(workspace), pinned.shape()
    assert "M f: merged" in pinned.run("sync", "--dry-run").stdout
    assert pinned.shape() == drafts
    assert "M f: merged" in pinned.run("sync").stdout
    assert shape(workspace) == before

    scene.sh("echo after > theirs")
    assert pinned.contents() == {"f": BOTH, "d": None, "d/g": b"later\n", "mine": b"mine\n",
                                 "theirs": b"theirs\n"}
    assert pinned.run("diff", "--name-status").stdout == "M\tf\nA\tmine\n"


def test_markers_stop_apply_until_they_are_settled(scene, workspace, pinned):
    pinned.sh(f"{TOP} f")
    scene.sh("sed -i 2s/line/host/ f")
    assert "take the markers out" in pinned.run("sync", status=1).stderr
    assert {"draft 2", "host 2", "======="} < set(pinned.sh("cat f").splitlines())
    for options in [(), ("--force",)]:
        assert [each["reason"] for each in pinned.apply(*options, status=1)["conflicts"]] \
            == ["markers"]
    pinned.sh("cp f copy; sed -i '/^[<=>]/d' f")
    assert pinned.paths(pinned.apply(status=1), "conflicts") == {"copy"}

    pinned.sh("rm copy")
    scene.sh(f"{BOTTOM} f")
    pinned.apply()
    assert (workspace / "f").read_bytes() == BOTH.replace(b"draft 2\n", b"draft 2\nhost 2\n")


def test_an_ignored_file_merges_and_its_markers_stop_apply(scene, workspace, draft):
    populate(workspace, {".gitignore": "f\n.env\n", "f": LINES})
    draft.sh(f"{TOP} f; echo draft > .env", options=["--pin"])
    scene.sh(f"{BOTTOM} f; echo host > .env")
    draft.run("sync", status=1)
    assert draft.paths(draft.apply(status=1), "conflicts") == {".env"}
    draft.apply("f")
    assert (workspace / "f").read_bytes() == BOTH


def test_a_hidden_file_is_not_taken_for_a_renamed_one(scene, workspace, pinned):
    pinned.sh(f"{TOP} f", options=["--hide", "key"])
    scene.sh("mv f key; echo secret >> key")
    pinned.run("sync", status=1)
    assert not [path for path in scene.state.rglob("*")
                if path.is_file() and b"secret" in path.read_bytes()]


def test_what_sync_cannot_mark_stays_a_conflict(scene, workspace, pinned):
    pinned.sh(r"printf '\0a' > binary")
    scene.sh(r"printf '\0b' > binary")
    for _ in range(2):
        assert "--force" in pinned.run("sync", status=1).stderr
    assert pinned.paths(pinned.apply(status=1), "conflicts") == {"binary"}
    pinned.apply("--force")
    assert (workspace / "binary").read_bytes() == b"\0a"


def test_sync_keeps_a_renamed_directory_that_the_host_has_removed(scene, workspace, pinned):
    pinned.sh("mv d e")
    scene.sh("rm -r d")
    assert "sync" in pinned.run("apply", status=1).stderr
    pinned.run("sync", "--dry-run")
    assert "keeps as e" in pinned.run("sync").stderr
    pinned.apply()
    assert (workspace / "e/g").read_text() == LINES.upper()


def test_a_merge_does_not_get_round_a_rule(scene, workspace, pinned):
    pinned.sh(f"{TOP} f")
    scene.sh("mv f guarded")
    assert pinned.paths(pinned.apply("--protect", "guarded", "--dry-run"), "held") == {"guarded"}
    pinned.apply("--protect", "guarded")
    assert (workspace / "guarded").read_text() == LINES


def test_what_a_partial_apply_leaves_still_merges(scene, workspace, pinned):
    pinned.sh(f"{TOP} f; echo new > new")
    scene.sh(f"{BOTTOM} f")
    pinned.apply("new")
    assert "19" not in pinned.run("diff").stdout
    pinned.apply()
    assert (workspace / "f").read_bytes() == BOTH


def test_a_fork_merges_too(scene, workspace, merging):
    merging.sh(f"{TOP} f")
    scene.beneath("seed", "fork", "--seed-from", "work")
    scene.beneath("discard", "work")
    scene.sh(f"{BOTTOM} f")
    Draft(scene, "fork").apply("--merge")
    assert (workspace / "f").read_bytes() == BOTH


def test_sync_refuses_a_mounted_draft_but_for_a_dry_run(scene, pinned):
    with pinned.mounted() as view:
        view.sh(f"{TOP} f")
        scene.sh(f"{BOTTOM} f")
        assert "in use" in pinned.run("sync", status=1).stderr
        assert pinned.json("sync", "--dry-run")["changes"][0]["merged"]


@pytest.mark.repositories
@pytest.mark.parametrize("kind", ["files", "reftable"])
def test_sync_brings_the_hosts_commits(scene, workspace, draft, kind):
    make_repository(scene, kind)
    # git goes by whole seconds. The index that sync brings would hide an edit of the same size,
    # made in the second in which the host wrote the file.
    scene.sh("touch -d 2001-01-01 a; git status")
    draft.sh("echo 2 > a; touch b; git status", options=["--pin"])
    scene.sh("echo 2 > b; git commit -qam host")
    draft.run("sync")
    assert draft.sh("git status -s; git commit -qam draft; git log --format=%s").split() \
        == ["M", "a", "draft", "host", "first"]
    draft.apply()
    assert scene.sh("git status -s; git log -1 --format=%s").stdout == "draft\n"


def follow(draft, words):
    """Syncs, and runs in the draft the advice that has these words."""
    [advice] = [line for line in draft.run("sync", status=1).stderr.splitlines() if words in line]
    draft.run("apply", status=1)
    draft.sh(advice.partition("in the draft: ")[2])


@pytest.mark.repositories
@pytest.mark.parametrize("branch", ["true", "git switch -qc topic"])
def test_when_both_have_committed_the_rebase_that_sync_names_works(scene, workspace, draft, branch):
    populate(workspace, {"f": LINES})
    make_repository(scene)
    scene.sh("echo bad > bad; git add bad; git commit -qm dropped")
    draft.sh(f"{branch}; {TOP} f; git commit -qam draft; echo dirty > a", options=["--pin"])
    scene.sh(f"git reset -q --hard @~; {BOTTOM} f; echo c > c; git add c; git commit -qam host")
    assert "--as-branch" in draft.run("apply", status=1).stderr

    follow(draft, "git rebase")
    draft.apply()
    assert scene.sh("git fsck --no-dangling; git status -s; git log --format=%s").stdout.split() \
        == ["M", "a", "draft", "host", "first"]
    assert (workspace / "f").read_bytes() == BOTH


@pytest.mark.repositories
@pytest.mark.parametrize("ours", ["git commit -qam draft", "git add a"])
def test_the_reset_that_sync_names_works_with_markers(scene, workspace, draft, ours):
    make_repository(scene)
    draft.sh(f"echo draft > a; {ours}", options=["--pin"])
    scene.sh("echo host > a; git commit -qam host")
    follow(draft, " git ")
    draft.sh("echo both > a; git commit -qam both")
    draft.apply()
    assert scene.sh("git status -s; git log --format=%s; cat a").stdout.split() \
        == ["both", "host", "first", "both"]


@pytest.mark.repositories
def test_with_reftable_the_way_out_is_a_branch(scene, draft):
    make_repository(scene, "reftable")
    draft.sh("echo 2 > a; git commit -qam draft", options=["--pin"])
    scene.sh("echo 2 > b; git commit -qam host")
    follow(draft, "git rebase")
    assert "--as-branch" in draft.run("apply", status=1).stderr
    draft.apply("--as-branch", "work")
    assert scene.sh("git log --format=%s work").stdout.split() == ["draft", "host", "first"]


@pytest.mark.repositories
def test_sync_keeps_what_is_staged_in_the_draft_and_pruned_on_the_host(scene, draft):
    make_repository(scene)
    scene.sh("echo staged > c; git add c")
    draft.sh("echo 2 > a; git add a", options=["--pin"])
    scene.sh("git rm -qf c; git gc -q --prune=now")
    draft.run("sync", status=None)
    assert draft.sh("git fsck --no-dangling; git show :c") == "staged\n"
