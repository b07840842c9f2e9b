"""What a release has stored opens whole. The archives in released/ are made by released/make."""

import pathlib

import pytest

from drafting import shape

ARCHIVES = sorted(pathlib.Path(__file__).with_name("released").glob("*.tar.gz"))
CASES = pytest.mark.parametrize("case", ["open", "applied", "interrupted"])


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name)
def released(request, scene):
    top = scene.dir / "released"
    top.mkdir()
    scene.run("tar", "-xpf", request.param, "--no-same-owner", "-C", top)
    return top


def replace(scene, path, by):
    scene.sh('rm -rf "$1"; cp -a "$2" "$1"', path, by, cwd=scene.dir)


@pytest.fixture
def stored(scene, draft, released, case):
    replace(scene, scene.workspace, released / case / "workspace")
    draft.run("seed", "--empty")
    replace(scene, draft.dir, released / case / "draft")
    assert (draft.dir / "draft").read_text().startswith("beneath-draft 1 ")
    return released / case


def files(root):
    return {name: each for name, each in shape(root).items()
            if not name.startswith((".git", ".beneath-"))}


def state(scene, root):
    assert not list(root.glob("**/.beneath-*"))
    return files(root), scene.sh("git fsck --no-dangling; git show-ref --head; git ls-files -s",
                                 cwd=root).stdout


@CASES
def test_the_draft_shows_what_it_did_and_is_applied_as_it_was(scene, workspace, draft, stored):
    draft.apply("--dry-run")
    with draft.mounted() as view:
        assert files(view) == files(stored / "view")
        assert view.sh("git log --format=%s; git branch").stdout == "second\nfirst\n* main\n  new\n"
    assert draft.paths(draft.apply(), "held") == {"guarded"}
    assert state(scene, workspace) == state(scene, stored / "after")
    draft.run("undo")
    assert state(scene, workspace) == state(scene, stored / "before")


@pytest.mark.parametrize("case", ["open"])
def test_the_draft_is_rewound_and_brought_back(scene, workspace, draft, stored):
    number = draft.run("checkpoint").stdout.strip()
    draft.run("rewind", "--to", "0")
    assert draft.run("diff", "--name-status").stdout == ""
    draft.run("rewind", "--to", number)
    draft.apply()
    assert state(scene, workspace)[1] == state(scene, stored / "after")[1]
    assert files(workspace).keys() == files(stored / "after").keys()


@pytest.mark.parametrize("case", ["applied", "interrupted"])
def test_the_apply_is_undone_beneath_a_later_one(scene, workspace, draft, stored, case):
    if case == "applied":
        draft.apply("--allow", "guarded")
        draft.run("undo")
    draft.run("undo")
    assert state(scene, workspace) == state(scene, stored / "before")
    with draft.mounted() as view:
        assert files(view) == files(stored / "view")


@pytest.mark.parametrize("case", ["open"])
def test_the_version_rises_only_when_the_draft_is_opened_to_change(draft, stored):
    before = shape(draft.dir)
    assert ": second (" in draft.run("diff").stderr
    assert shape(draft.dir) == before
    draft.sh("true")
    created = before["draft"]["content"].split()[2]
    assert (draft.dir / "draft").read_bytes().startswith(b"beneath-draft 2 " + created)


def test_a_cache_keeps_its_changes(scene, released):
    (scene.home / ".cache").mkdir()
    replace(scene, scene.home / ".cache/pip", released / "cache-host")
    scene.beneath("run", "true")
    [slot] = scene.state.glob("workspaces/*/caches/*-pip/0")
    replace(scene, slot, released / "cache")
    assert scene.beneath("run", "sh", "-c", "cd ~/.cache/pip; grep . *").stdout == (
        "changed:new\nkept:kept\nnew:new\n")
