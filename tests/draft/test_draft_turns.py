"""The host, a pinned draft and a live one take random turns, and nothing is ever lost.

Every edit puts a word of its own into a line that belongs to its writer, so all edits merge. The
model is the set of words that each side must have.
"""

import os
import random
import re

import pytest

from drafting import Draft
from harness import populate

SEEDS = range(int(os.environ.get("BENEATH_DRAFT_SEEDS", 4)))
SIDES = ["host", "pinned", "live"]
FILES = ["f0", "f1", "f2"]
TEXT = "".join(f"{side}:\n" + "--\n" * 3 for side in SIDES)
LOOK = "cat f?; git fsck --no-dangling >&2; git log --all --format=%s"


class World:
    def __init__(self, scene):
        populate(scene.workspace, {name: TEXT for name in FILES})
        scene.sh("git init -q --template=; git add .; git commit -qm first")
        self.scene = scene
        self.drafts = {side: Draft(scene, side) for side in SIDES[1:]}
        self.drafts["pinned"].run("seed", "--pin")
        self.drafts["live"].sh("true")
        self.has = {side: set() for side in SIDES}
        self.applies = {side: [] for side in self.drafts}
        self.seen = {side: self.look(side) for side in SIDES}

    def sh(self, side, script):
        return self.scene.sh(script).stdout if side == "host" else self.drafts[side].sh(script)

    def look(self, side):
        return set(re.findall(r"\b[wc]\d+\b", self.sh(side, LOOK)))

    def edit(self, rng, side, number):
        self.sh(side, f"sed -i '/^{side}:/s/$/ w{number}/' {rng.choice(FILES)}")
        self.has[side].add(f"w{number}")

    def commit(self, rng, side, number):
        self.sh(side, f"git commit -q --allow-empty -am c{number}")
        self.has[side].add(f"c{number}")

    def repack(self, rng, side, number):
        self.sh(side, rng.choice(["git gc -q --prune=now", "git pack-refs --all", "git status"]))

    def verb(self, side, *words):
        result = self.drafts[side].run(*words, status=None)
        assert result.returncode == 0 or re.search("conflict|nothing to undo", result.stderr)
        return result

    def apply(self, rng, side, number):
        paths = rng.choice([[], ["."]])
        result = self.verb(side, "apply", "--merge", *paths)
        assert result.returncode == 0 or not paths, result.stdout
        if result.returncode == 0:
            brought = {word for word in self.has[side] - self.has["host"]
                       if word[0] == "w" or not paths}
            self.has["host"] |= brought
            if "Nothing to apply" not in result.stdout:
                self.applies[side].append(brought)

    def undo(self, rng, side, number):
        if self.verb(side, "undo").returncode == 0:
            taken = self.applies[side].pop()
            self.has["host"] -= taken
            # The other draft had them only from the host.
            self.has[SIDES[3 - SIDES.index(side)]] -= taken
            self.has[side] |= taken

    def sync(self, rng, side, number):
        self.verb("pinned", "sync")
        assert {word for word in self.has["host"] if word[0] == "w"} <= self.look("pinned")

    def branch(self, rng, side, number):
        self.drafts[side].apply("--as-branch", f"b{number}")
        there = self.sh("host", f"git log --format=%s b{number}; git grep -h : b{number}").split()
        assert self.has[side] - self.has["host"] <= set(there)
        self.sh("host", f"git branch -qD b{number}")

    def turn(self, rng, number):
        side = rng.choice(SIDES)
        steps = [self.edit, self.edit, self.commit, self.repack]
        if side != "host":
            steps += [self.apply, self.apply, self.undo, self.sync, self.branch]
        step = rng.choice(steps)
        print(number, side, step.__name__)
        step(rng, side, number)

        before, self.seen = self.seen, {each: self.look(each) for each in SIDES}
        for each in SIDES:
            # What the host has of a draft's is no longer the draft's to keep.
            assert self.has[each] - (self.has["host"] if each != "host" else set()) \
                <= self.seen[each], each
        if side != "pinned" and step != self.sync:
            assert self.seen["pinned"] == before["pinned"]


@pytest.mark.repositories
@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_is_lost(scene, seed):
    rng = random.Random(seed)
    world = World(scene)
    for number in range(30):
        world.turn(rng, number)
