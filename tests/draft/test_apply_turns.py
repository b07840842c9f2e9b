"""Several applies, and several drafts: none takes another's work away."""

import os
import random
import re
import subprocess

import pytest

from drafting import Draft, make_repository, shape
from harness import BENEATH, contents, populate
from harness.faults import Hold, traced


@pytest.mark.needs_root
@pytest.mark.parametrize("inner", [".", "d"], ids=["same", "nested"])
def test_two_applies_take_turns(scene, workspace, inner):
    populate(workspace, {"d/f": "base"})
    Draft(scene, "one").sh("echo one > d/f")
    two = Draft(scene, "two", workspace / inner)
    two.sh('echo two > "$(find . -name f)"')
    with Hold("renameat", "renameat2") as hold:
        hold.arm(after=2)  # the receipt is saved twice, and then the file is moved into place
        first = scene.start(*hold.wrap, BENEATH, "apply", "one", pass_fds=hold.pass_fds,
                            stdout=subprocess.DEVNULL)
        hold.wait()
        assert (workspace / "d/f").read_text() == "base"
        second = scene.start(BENEATH, "apply", "-C", two.workspace, "two",
                             stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        assert "waiting for another apply" in second.stderr.readline()

        apart = Draft(scene, "apart", populate(scene.dir / "apart", {"f": ""}))
        apart.sh("echo new > f")
        assert apart.run("apply").stderr == ""
        hold.release()
        assert (first.wait(), second.wait()) == (0, 1)
    assert (workspace / "d/f").read_text() == "one\n"
    assert b"two\n" in two.contents().values()


def test_undo_goes_back_through_every_apply(scene, workspace, draft):
    populate(workspace, {"f": "0"})
    draft.sh("echo draft > f; touch .envrc")
    scene.sh("echo host > f")
    states = [shape(workspace)]
    for script, options in [("true", ["--force"]), ("true", ["--allow", ".envrc"]),
                            ("mv f g; mkdir f; echo in > f/in", [])]:
        draft.sh(script)
        draft.apply(*options)
        states.append(shape(workspace))
    wanted = states.pop()
    while states:
        draft.run("undo")
        assert shape(workspace) == states.pop()
        assert draft.shape() == wanted
    assert "nothing to undo" in draft.run("undo", status=1).stderr


@pytest.mark.parametrize("verb", ["apply", "undo"])
def test_a_kill_at_any_step_keeps_the_earlier_applies(scene, workspace, verb):
    for at in range(1, 30):
        draft = Draft(scene, f"try{at}")
        before = contents(populate(workspace, {"f": "0", "g": "0"}))
        draft.sh("echo 1 > f; echo 1 > g")
        draft.apply()
        draft.sh("echo 2 > f; echo 2 > g")
        if verb == "undo":
            draft.apply()
        result = traced(scene, "?renameat,renameat2", verb, draft.name, fault="signal=KILL", at=at)
        draft.apply()
        assert contents(workspace) == {"f": b"2\n", "g": b"2\n"}
        while (undone := draft.run("undo", status=None)).returncode == 0:
            pass
        assert "nothing to undo" in undone.stderr and contents(workspace) == before
        assert draft.contents() == {"f": b"2\n", "g": b"2\n"}
        if result.returncode == 0:
            break
    assert 3 < at < 29


@pytest.mark.parametrize("mounted", [False, True])
def test_undo_keeps_the_commits_that_another_draft_builds_on(scene, mounted):
    make_repository(scene)
    one, two = Draft(scene, "one"), Draft(scene, "two")
    one.sh("echo 2 > a; git commit -qam second")
    one.apply()
    view = two.mount()
    view.sh("git switch -qc topic; echo 2 > b; git commit -qam third")
    if not mounted:
        view.unmount()
    one.run("undo")
    if mounted:
        view.unmount()
    assert two.sh("git fsck; git log --format=%s").split() == ["third", "second", "first"]


def test_undo_keeps_the_files_that_another_draft_has_renamed(scene, workspace):
    one, two = Draft(scene, "one"), Draft(scene, "two")
    one.sh("mkdir src; echo a > src/a")
    one.apply()
    two.sh("mv src lib")
    assert "the draft two shows it under another name" in one.run("undo", status=1).stdout
    assert two.contents() == {"lib": None, "lib/a": b"a\n"}
    two.run("discard")
    one.run("undo")
    assert contents(workspace) == {}


def choose_script(rng, side, word):
    """Each adds `word` or nothing, and none takes a word away."""
    file = f"$(ls -d shared* | head -n 1)/{rng.choice('xy')}"
    commit = f"echo {word} >> {side}; git add {side}; git commit -qm {word}"
    return rng.choice([
        f"echo {word} >> {file}", f"echo {word} > {word}", commit, commit,
        f"git switch -qc {word}; {commit}", f"echo {word} >> {side}; git add {side}",
        "touch -d 2001-01-01 a; git status", "git pack-refs --all",
        "git gc -q" if side == "host" else "git gc -q --prune=now",  # a live draft shares objects
        f"git branch temporary-{side}; git branch -qD temporary-{side}",
        f"mv $(ls -d shared* | head -n 1) shared-{rng.random()}" if side == "one" else commit,
    ])


# Prints each word in a file, and each commit. No commit takes a line away.
SURVEY = """
    git fsck --no-dangling >&2
    test -z "$(git log --all --format= --numstat | cut -f 2 | grep -vx 0)"
    grep -rh --exclude-dir=.git word . || true; git log --all --format=commit-%s"""


@pytest.mark.parametrize("seed", range(int(os.environ.get("BENEATH_DRAFT_SEEDS", 4))))
def test_random_turns_lose_no_word_and_no_commit(scene, workspace, seed):
    rng = random.Random(seed)
    make_repository(scene, "reftable" if seed % 4 == 3 else "files")
    populate(workspace, {"shared/x": ""})
    drafts = {name: Draft(scene, name) for name in ("one", "two")}
    shells = {"host": lambda script: scene.sh(script).stdout,
              **{name: draft.sh for name, draft in drafts.items()}}
    acknowledged = set()
    for turn in range(30):
        side = rng.choice(sorted(shells))
        if side in drafts and turn > 3 and rng.random() < 0.45:
            call = rng.choice([["apply"], ["apply"], ["apply", "."], ["undo"], ["undo"]])
            result = drafts[side].run(*call, status=None)
            print(side, call, result.stdout, result.stderr)
            assert result.returncode == 0 or re.search("conflict|nothing to undo", result.stderr)
        else:
            word = f"word{turn}"
            script = choose_script(rng, side, word)
            print(side, script)
            shells[side](script)
            acknowledged |= {word} if f"echo {word}" in script else set()
            acknowledged |= {f"commit-{word}"} if "git commit" in script else set()
        assert acknowledged <= {line for shell in shells.values() for line in shell(SURVEY).split()}
