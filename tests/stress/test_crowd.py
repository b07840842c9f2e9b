"""The host and eight runs work in one workspace, runs are killed, and nothing is lost."""

import collections
import contextlib
import pathlib
import random
import selectors
import sqlite3
import subprocess
import time

import pytest

import crowd_member
from crowd_member import COUNTS, SEATS, WORK
from harness import BENEATH, need, populate
from stress_forms import LONG, SEED, amount, report

pytestmark = [pytest.mark.concurrent, pytest.mark.mount_suite,
              pytest.mark.timeout(amount(300, 3600))]

HOST = 0
# Equal views share a daemon, so the runs are on three.
VIEWS = [[], [], ["--hide", "nothing"], ["--opens", "checked"]]
COUNTED = ["file", "directory", "symlink", "link", "flock", "fcntl"]


class Crowd:
    def __init__(self, scene):
        self.scene = scene
        self.rng = random.Random(SEED)
        self.selector = selectors.DefaultSelector()
        self.members = {}
        self.doing = {}
        self.last = collections.Counter()     # by kind and seat
        self.unsure = collections.Counter()   # changes that a killed run may have made
        self.done = collections.Counter()
        self.commits = set()
        self.kills = 0
        for seat in range(SEATS):
            self.start(seat)

    def start(self, seat):
        command = ["/usr/bin/python3", "-S", "member.py", seat]
        if seat != HOST:
            command = [BENEATH, "run", *VIEWS[seat % len(VIEWS)], "--", *command]
        with open(self.scene.dir / "said", "a") as said:
            self.members[seat] = self.scene.start(*command, stdin=subprocess.PIPE,
                                                  stdout=subprocess.PIPE, stderr=said)
        self.selector.register(self.members[seat].stdout, selectors.EVENT_READ, seat)

    def ask(self, seat, kinds):
        self.doing[seat] = self.rng.choice([kind for kind in kinds
                                            if seat != HOST or kind != "home-wal"] or COUNTED)
        print(self.doing[seat], file=self.members[seat].stdin, flush=True)

    def hear(self, seat, answer):
        kind = self.doing.pop(seat)
        assert answer, f"seat {seat} failed at {kind}:\n{(self.scene.dir / 'said').read_text()}"
        if answer == "None\n":
            return
        self.done[kind] += 1
        if kind == "commit":
            self.commits.add(answer.strip())
        else:
            self.check(kind, seat, int(answer) - 1)
            self.last[kind, seat] = int(answer)

    def check(self, kind, seat, found):
        last = self.last[kind, seat]
        assert last <= found <= last + self.unsure.pop((kind, seat), 0), f"{kind}, seat {seat}"

    def listen(self):
        ready = self.selector.select(120)
        assert ready, f"stuck at {self.doing}"
        for key, _ in ready:
            self.hear(key.data, key.fileobj.readline())

    def kill(self, seat):
        member = self.members[seat]
        self.selector.unregister(member.stdout)
        member.kill()
        self.unsure[self.doing.pop(seat), seat] += 1
        member.communicate()
        self.kills += 1

    def round(self):
        """All contend for a lock or two, until one is killed in the midst of that."""
        kinds = [list(WORK)[self.kills % len(WORK)], self.rng.choice(list(WORK))]
        for _ in range(self.rng.randrange(20, 60)):
            for seat in range(SEATS):
                if seat not in self.doing:
                    self.ask(seat, kinds)
            self.listen()
        victim = self.rng.randrange(1, SEATS)
        if victim not in self.doing:
            self.ask(victim, kinds)
        self.kill(victim)
        while self.doing:
            self.listen()
        self.scene.sh("find . -name '*.lock' -prune -exec rm -r {} +")
        self.start(victim)


def test_every_acknowledged_change_is_there(scene, workspace):
    need("git")
    populate(workspace, {"calls": "", "member.py": pathlib.Path(crowd_member.__file__).read_text(),
                         **{f"{kind}.count": bytes(COUNTS.size) for kind in COUNTED}})
    scene.sh("git init -q; git config gc.auto 0; git commit -q --allow-empty -m first")
    scene.beneath("run", "--", "sh", "-c", "sqlite3 ~/.crowd.db 'pragma journal_mode=wal'")

    crowd = Crowd(scene)
    until = time.monotonic() + (amount(0, 600) if LONG else 0)
    while crowd.kills < 2 * len(WORK) or time.monotonic() < until:
        crowd.round()
    for member in crowd.members.values():
        member.communicate()
        assert member.returncode == 0

    for kind in COUNTED:
        for seat, found in enumerate(COUNTS.unpack((workspace / f"{kind}.count").read_bytes())):
            crowd.check(kind, seat, found)
    [home] = scene.state.glob("**/.crowd.db")
    for kind, path in ("sqlite", workspace / "crowd.db"), ("home-wal", home):
        with contextlib.closing(sqlite3.connect(path)) as db:
            assert db.execute("pragma integrity_check").fetchall() == [("ok",)]
            rows = dict(db.execute("select seat, count(*) from rows group by seat"))
        for seat in range(SEATS):
            crowd.check(kind, seat, rows.get(seat, 0))
    assert crowd.commits <= set(scene.sh("git fsck >&2; git log --format=%an").stdout.split())
    assert crowd.done.keys() == WORK.keys()
    said = (scene.dir / "said").read_text()
    scene.check_stderr(said)
    report(collections.Counter(line for line in said.splitlines() if " failed, with " in line))
    # A rare failure that loses nothing, and whose cause is unconfirmed; see beneath(1).
    assert said.count("sqlite failed") <= 1, said
    report(f"{crowd.kills} runs killed; acknowledged and there: {dict(crowd.done)}")
