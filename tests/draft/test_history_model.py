"""Random operations, checkpoints and rewinds must agree with plain copies of the tree."""

import json
import os
import random
import shutil

import pytest

from harness import contents
from rewinding import Story, tree
from test_draft_property import play

pytestmark = pytest.mark.mount_suite
SEEDS = range(int(os.environ.get("BENEATH_HISTORY_SEEDS", 3)))


def files(found):
    return {name: content for name, content in found.items() if content is not None}


@pytest.mark.parametrize("name", [None, "work", "pinned"], ids=["recorded", "draft", "pinned"])
@pytest.mark.parametrize("seed", SEEDS)
def test_each_checkpoint_is_as_a_plain_copy_of_its_moment(scene, workspace, name, seed):
    rng = random.Random(seed)
    story = Story(scene, name)
    options = ("--opens", "cached" if seed % 2 else "checked")
    plain = scene.dir / "plain"
    plain.mkdir()
    play(rng, 100, plain, workspace)
    copies = {}

    def keep(number):
        print("checkpoint", number)
        if number in copies:
            assert tree(copies[number]) == tree(plain)
        copies[number] = scene.new_path("copy")
        scene.run("cp", "-a", plain, copies[number])

    def rewind():
        number = rng.choice(sorted(copies))
        print("rewind to", number)
        made = story.rewind(number)["checkpoint"]
        shutil.rmtree(plain)
        scene.run("cp", "-a", copies[number], plain)
        keep(made)

    keep(0)
    story.sh("mkdir first", *(["--pin"] if name == "pinned" else []))
    (plain / "first").mkdir()
    keep(1)
    for _ in range(3):
        view = story.mount(*options)
        for _ in range(5):
            play(rng, rng.choice([1, 4, 25]), plain, view.path)
            keep(story.checkpoint())
            if rng.randrange(3) == 0:
                rewind()
            assert tree(view) == tree(plain)
        view.unmount()
        rewind()
        assert story.tree() == tree(plain)

    for _ in range(4):
        first, last = sorted(rng.sample(sorted(copies), 2))
        print("diff", first, last)
        patch = story.run("diff", "--from", first, "--to", last, "--json")
        old, new = files(contents(copies[first])), files(contents(copies[last]))
        named = {each["path"] for each in json.loads(patch.stdout)["changes"]}
        assert named >= {path for path in {*old, *new} if old.get(path) != new.get(path)}
        modes = tree(copies[first]), tree(copies[last])
        for path in named:
            one, other = ({**side.get(path, {}), "names": None} for side in modes)
            assert one != other
