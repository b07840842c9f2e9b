"""diff shows the commits, refs, stashes and jj changes that apply would bring."""

import random

import pytest

from drafting import REPOSITORY_KINDS, make_repository, shape
from harness import need

AUTHOR = "Test <test@example.invalid>"


def history(draft, path=".git"):
    [found] = [each for each in draft.json("diff")["history"] if each["path"] == path]
    return found


def subjects(commits):
    return [each["subject"] for each in commits]


@pytest.mark.parametrize("kind", REPOSITORY_KINDS)
@pytest.mark.parametrize("pack", ["true", "git gc -q"], ids=["loose", "packed"])
def test_commits_and_refs_are_shown_as_apply_brings_them(scene, draft, kind, pack):
    make_repository(scene, kind)
    scene.sh(f"git commit -q --allow-empty -m second; git branch old; git branch doomed; {pack}")
    draft.sh(f"""
        git switch -q old; git commit -q --amend --allow-empty -m amended; git branch -qD doomed
        git switch -q main; echo 2 > a; git commit -qam third
        git switch -qc topic; echo 3 > a; git commit -qam fourth -m body; git tag -am v1 v1
        {pack}""")
    shown = history(draft)
    assert {each["name"]: (each["status"], each["dropped"]) for each in shown["refs"]} == {
        "HEAD": ("switched", 0), "refs/heads/doomed": ("deleted", 0),
        "refs/heads/main": ("moved", 0), "refs/heads/old": ("rewritten", 1),
        "refs/heads/topic": ("created", 0), "refs/tags/v1": ("created", 0)}
    for text in (draft.run("diff").stderr, draft.run("diff", "--stat").stdout):
        assert f": fourth ({AUTHOR})\n" in text and "HEAD: switched from main to topic\n" in text
        assert "which drops 1 commit\n" in text and "refs/heads/doomed: deleted at" in text
    assert draft.json("diff", "a")["history"] == []

    known = scene.sh("git rev-parse main").stdout.strip()
    draft.apply()
    came = scene.sh('git log --format="%H %s %an <%ae>" --all --not "$1"', known).stdout
    assert sorted(came.splitlines()) == sorted(
        "{id} {subject} {author}".format(**each) for each in shown["commits"])
    for ref in shown["refs"][1:]:
        value = scene.run("git", "rev-parse", "-q", "--verify", ref["name"], status=None).stdout
        assert (value.strip() or None) == ref["new"]
    assert draft.json("diff")["history"] == []


@pytest.mark.parametrize("kind", ["files", "reftable"])
def test_long_histories_are_read_through_deltas_and_many_blocks(scene, draft, kind):
    make_repository(scene, kind)
    body = "the same long text in each message, so that git stores deltas " * 20
    commits = "".join(
        f"commit refs/heads/main\nmark :{n}\ncommitter T <t@t> {2000000000 + n} +0000\n"
        f"data <<END\nnumber {n}\n\n{body}\nEND\n{'from refs/heads/side' if n == 1 else ''}\n"
        .replace("END\n\n", "END\n") + f"M 644 inline d/f{n}\ndata <<END\n{n}\nEND\n"
        f"reset refs/tags/a-long-name-{n}\nfrom :{n}\n" for n in range(1, 201))
    (scene.dir / "stream").write_text(commits)
    draft.sh('git fast-import --quiet < "$1"; git repack -qadf; git pack-refs --all',
             scene.dir / "stream")
    shown = history(draft)
    assert subjects(shown["commits"]) == [f"number {n}" for n in range(200, 0, -1)]
    assert len(shown["refs"]) == 201
    assert "and 150 more commits; --all lists them" in draft.run("diff").stderr
    assert ": number 1 (" in draft.run("diff", "--all").stderr
    draft.apply()
    scene.sh("git fsck")


def test_the_hosts_commits_are_not_shown_as_the_drafts(scene, draft):
    make_repository(scene)
    draft.sh("git commit -q --allow-empty -m draft")
    scene.sh("git commit -q --allow-empty -m host; git branch hosts")
    shown = history(draft)
    assert subjects(shown["commits"]) == ["draft"]
    [ref] = shown["refs"]
    assert ref["status"] == "moved" and "the host has moved" in ref["conflict"]


def test_stashes_are_shown(scene, draft):
    make_repository(scene)
    scene.sh("for name in dropped kept; do echo $name > a; git stash push -qm $name; done")
    draft.sh("git stash drop -q 1; for n in x y; do echo $n > a; git stash push -qm $n; done")
    shown = history(draft)
    assert [(each["status"], each["subject"]) for each in shown["stashes"]] == [
        ("deleted", "On main: dropped"), ("created", "On main: y"), ("created", "On main: x")]
    assert shown["commits"] == shown["refs"] == []
    assert " created: On main: y (" in draft.run("diff").stderr


def test_a_new_repository_and_a_new_worktree_are_shown(scene, draft):
    make_repository(scene)
    draft.sh("""
        git init -q new; git -C new commit -q --allow-empty -m nested
        git worktree add -q --detach tree; git -C tree commit -q --allow-empty -m detached""")
    assert subjects(history(draft, "new/.git")["commits"]) == ["nested"]
    assert subjects(history(draft)["commits"]) == ["detached"]
    assert [each["name"] for each in history(draft)["refs"]] == ["worktrees/tree/HEAD"]


def test_a_subject_stays_text_and_a_forged_commit_is_not_believed(scene, draft):
    make_repository(scene)
    draft.sh(r"""git commit -q --allow-empty -m "$(printf 'clear\033[2J')" """)
    assert "clear\\x1b[2J" in draft.run("diff").stderr
    draft.sh("""
        path() { echo .git/objects/$(echo $1 | sed 's,..,&/,'); }
        other=$(git commit-tree -p side -m harmless side^{tree})
        cp -f $(path $other) $(path $(git rev-parse HEAD))
    """)
    result = draft.run("diff").stderr
    assert "harmless" not in result and "missing or damaged" in result


@pytest.mark.parametrize("colocate", ["--colocate", "--no-colocate"])
def test_jjs_changes_are_shown(scene, draft, colocate):
    need("jj")
    scene.sh(f"""
        jj git init {colocate}; echo a > a; jj commit -m first; jj describe -m before
        jj new --no-edit -m doomed 'root()'""")
    draft.sh("""
        jj abandon 'description(substring:doomed)'; echo 2 > a; jj status; jj commit -m after
        jj describe -m next""")
    scene.sh("jj --ignore-working-copy new --no-edit -m host 'root()'")
    changes = history(draft, ".jj/repo")["changes"]
    assert {each["subject"]: each["status"] for each in changes} == {
        "after": "rewritten", "next": "created", "doomed": "abandoned"}
    current = draft.sh("jj log --no-graph -r @ -T change_id")
    assert f"change {current[:12]} created: next" in draft.run("diff").stderr
    assert "refs/jj/keep" not in draft.run("diff").stderr


def test_a_mounted_draft_can_be_reviewed_and_tried(scene, workspace, draft):
    make_repository(scene)
    before = shape(workspace)
    with draft.mounted() as view:
        view.sh("echo 2 > a; git commit -qam draft")
        assert subjects(history(draft)["commits"]) == ["draft"]
        result = draft.apply("--dry-run")
        assert not result["done"]
        assert {"a", ".git/refs/heads/main"} <= draft.paths(result, "changes")
        assert shape(workspace) == before
        scene.sh("echo host > a")
        assert draft.paths(draft.apply("--dry-run", status=1), "conflicts") == {"a"}


@pytest.mark.parametrize("kind", ["files", "reftable"])
def test_damaged_objects_and_tables_are_survived(scene, draft, kind):
    # So that the seed does the same damage to the same bytes each time.
    scene.env.update(dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], "2020-01-01T00:00Z"))
    make_repository(scene, kind)
    draft.sh("""
        for n in $(seq 8); do seq $n 300 > f$n; git add .; git commit -qm "$(seq $n 300)"; done
        git repack -qadf; git commit -q --allow-empty -m loose""")
    rng = random.Random(0)
    starts = (b"PACK", b"\377tOc", b"REFT", b"x")  # the last is zlib's
    stored = [(path, path.read_bytes()) for path in sorted((draft.dir / "files").iterdir())
              if path.is_file() and path.read_bytes().startswith(starts)]
    refused = 0
    for path, whole in stored * 12:
        damaged = bytearray(whole[:rng.choice([len(whole)] * 4 + [rng.randrange(len(whole))]) + 1])
        for _ in range(rng.choice([1, 30])):
            damaged[rng.randrange(len(damaged))] = rng.randrange(256)
        path.chmod(0o600)
        path.write_bytes(damaged)
        refused += "missing or damaged" in draft.run("diff", "--stat").stdout
        path.write_bytes(whole)
    assert refused > 0
