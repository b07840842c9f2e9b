"""Every row, with its targets."""

import shlex
from dataclasses import replace

from . import generate, network
from .inputs import Input
from .rows import Backing, Basis, Row, Target
from .session import PYTHON
from .subjects import (BWRAP, NATIVE, OTHER_SANDBOXES, PROXY, RULE_COUNT, WITH_RULES,
                       WITHOUT_HISTORY)

RUN = ("run", "draft")
MOUNT = ("mount",)
ALL = RUN + MOUNT
KEPT_WARM = ("run-warm", "pinned-warm")
SANDBOXES = (*OTHER_SANDBOXES, "run", "pinned", *KEPT_WARM)

NEAR_NATIVE = (Target(RUN, 1.1, Basis.NATIVE), Target(MOUNT, 1.2, Basis.NATIVE))
MOUNT_NO_SLOWER = Target(MOUNT, 1, Basis.BEST_PEER)
MOUNT_WRITING = Target(MOUNT, 1 / 1.3, Basis.BEST_PEER)
REREADING = (Target(RUN, 1.25, Basis.NATIVE), MOUNT_NO_SLOWER)
FIRST = (Target(RUN, 1 / 1.5, Basis.BEST_PEER, or_floor=True), MOUNT_NO_SLOWER)
REMOVING = (Target(RUN, 1 / 2, Basis.BEST_PEER), MOUNT_WRITING)
AHEAD = (Target(KEPT_WARM, 1.4, Basis.NATIVE), Target(KEPT_WARM, 1, Basis.SANDBOXES))
NO_SLOWER = (Target(ALL, 1, Basis.BEST_PEER),)
SAME_GROWTH = 1.3

GIT_STATUS = "git status --porcelain"
FIND = r"find . -path ./.git -prune -o -type f -printf '%s %p\n'"
RG = "rg --no-config --count --stats TODO . | grep -v seconds"
WHOLE_RG = "rg --no-config --count TODO ."
INDEX_TIME = "stat -c %Y .git/index"  # shows that the index is still the one that the host wrote
TAR = "tar -x --no-same-owner -f src.tar"
CHECKSUMS = "find {} -type f ! -name .package-lock.json -exec cksum {{}} +"
GONE = "test ! -e src; ls -A; echo gone"

# A piece of every block is checked; a checksum of all would take longer than the reading.
READ_LARGE = """
block = bytearray(1 << 20)
with open("large", "rb", buffering=0) as file:
    while size := file.readinto(block):
        print(size, block[:8].hex(), block[-8:].hex())
"""
WRITE_LARGE = """
block = bytearray(range(256)) * 4096
with open("large", "wb") as file:
    for i in range({}):
        block[:8] = b"%08d" % i
        file.write(block)
"""

EDIT_IN_DRAFT = """
for file in edited/*; do echo before > $file; done
@SANDBOX@ sh -c 'for file in edited/*; do echo after > $file; done'
if grep -q after edited/*; then exit 1; fi
"""
TEN_AFTER = "for i in 0 1 2 3 4 5 6 7 8 9; do echo after; done"

CHECKPOINTS = """
mkdir ../view; @BENEATH@ mount --draft @DRAFT@ --checkpoint-pause 0 . ../view
for i in $(seq {}); do echo $i > ../view/file$((i % 100)); @BENEATH@ checkpoint @DRAFT@; done
@BENEATH@ unmount ../view
"""


def _python(script: str) -> str:
    return shlex.join([*PYTHON, "-c", script])


class Catalog:
    """The rows in groups, with each input scaled by `size`."""

    def __init__(self, size: float) -> None:
        self._size = size
        self._repository = (Input(generate.repository, self._count(15_000)),)
        self._wide = tuple(Input(generate.wide_repository, self._count(n))
                           for n in (20_000, 200_000))
        self._mebibytes = self._count(1024, least=2)
        self._large = (Input(generate.large_file, self._mebibytes),)
        main = self._warm() + self._first() + self._writing() + [self._start_up()]
        self.groups = {
            "whole": self._whole(),
            "main": main,
            "scale": (self._growth() + self._short() + self._rules(main) + self._load()
                      + self._drafts()),
            "pins": self._pins(),
            "history": self._history(main),
            "network": self._network(),
        }

    def _count(self, full: int, least: int = 20) -> int:
        return max(least, round(full * self._size))

    def _whole(self) -> list[Row]:
        rows = [
            Row("whole-git-status", "`git status`", self._repository, GIT_STATUS,
                (*AHEAD, Target(("run",), 6, Basis.NATIVE)), 11, verify=INDEX_TIME,
                subjects=(NATIVE, BWRAP, *SANDBOXES)),
            Row("whole-rg", "`rg`", self._repository, WHOLE_RG,
                (*AHEAD, Target(("run",), 4, Basis.NATIVE)), 11, needs=("rg",),
                subjects=(NATIVE, BWRAP, *SANDBOXES)),
        ]
        rows += [replace(row, name=f"{row.name}-real", title=f"{row.title}, real repository",
                         inputs=(replace(self._repository[0], real=True),)) for row in rows]
        rows.append(Row("whole-true", "`true`", self._repository, "true",
                        (Target(("run-warm", "joining"), 2, Basis.BWRAP),), 21, verify="ls",
                        subjects=(BWRAP, NATIVE, *SANDBOXES, "joining")))
        return [replace(row, whole=True, backing=Backing.OWN) for row in rows]

    def _warm(self) -> list[Row]:
        repository = self._repository
        return [
            Row("git-status", "warm `git status`", repository, GIT_STATUS, NEAR_NATIVE, 11,
                backing=Backing.OWN),
            Row("jj-status", "warm `jj status`", (replace(repository[0], jj=True),),
                "jj status --color never", NEAR_NATIVE, 7, backing=Backing.OWN, needs=("jj",)),
            Row("find", "warm `find`", repository, FIND, NEAR_NATIVE, 7),
            Row("noop-build", "no-op `make`", (Input(generate.built_c_project, self._count(1500)),),
                "make", NEAR_NATIVE, 7, needs=("make",), floor=True),
            Row("rg", "warm `rg`", repository, RG,
                (*REREADING, Target(("mount-cached",), 1.25, Basis.NATIVE)), 5, needs=("rg",)),
            Row("reread", f"rereading {self._mebibytes:,} MiB", self._large, _python(READ_LARGE),
                REREADING, 5, floor=True),
            Row("node-resolve", "node loading a pnpm tree",
                (Input(generate.pnpm_tree, self._count(200)),), "node index.js",
                (Target(RUN, 1.3, Basis.NATIVE), MOUNT_NO_SLOWER), 5, needs=("node",), floor=True),
        ]

    def _first(self) -> list[Row]:
        rows = [
            Row("first-git-status", "first `git status`", self._repository, GIT_STATUS, FIRST, 5,
                backing=Backing.OWN),
            Row("first-rg", "first `rg`", self._repository, RG, FIRST, 3, needs=("rg",)),
            Row("first-find", "first `find`", self._repository, FIND, FIRST, 5),
            Row("first-read", f"first reading {self._mebibytes:,} MiB", self._large,
                _python(READ_LARGE), (Target(RUN, 1.5, Basis.NATIVE), MOUNT_NO_SLOWER), 3),
        ]
        return [replace(row, fresh=True, floor=True) for row in rows]

    def _writing(self) -> list[Row]:
        files = self._count(2000)
        archive = (Input(generate.archive, files),)
        rows = [
            Row("compile", "compiling C, `make -j2`",
                (Input(generate.c_project, self._count(30, least=2)),), "make -s -j2",
                NEAR_NATIVE, 3, verify="./program", needs=("make", "cc"), floor=True),
            Row("tar", "`tar x`", archive, TAR,
                (Target(RUN, 4, Basis.NATIVE, or_floor=True), MOUNT_WRITING), 3,
                verify=CHECKSUMS.format("src"), floor=True),
            Row("checkout", "`git checkout`", (Input(generate.branches, files),),
                "git checkout -q other", (), 3, setup=GIT_STATUS, verify=CHECKSUMS.format("src")),
            Row("rm", "`rm -r` of new files", archive, "rm -r src", REMOVING, 3, setup=TAR,
                verify=GONE),
            Row("rm-existing", "`rm -r` of the workspace's files",
                (Input(generate.sources, files),), "rm -r src", REMOVING, 3, setup=FIND,
                verify=GONE),
            Row("npm-install", "offline `npm install`",
                (Input(generate.npm_project, self._count(40, least=2)),), generate.NPM_INSTALL,
                (), 3, verify=CHECKSUMS.format("node_modules"), needs=("node", "npm")),
            Row("write", f"writing {self._mebibytes:,} MiB", (Input(generate.nothing, 0),),
                _python(WRITE_LARGE.format(self._mebibytes)), NO_SLOWER, 3,
                verify="cksum large; rm large"),
        ]
        return [replace(row, fresh=True, backing=Backing.NEW) for row in rows]

    def _start_up(self) -> Row:
        return Row("start", "starting `true` in a sandbox", self._repository, "@SANDBOX@ true",
                   (Target(("run",), 3, Basis.BWRAP),), 21, verify="@SANDBOX@ ls -A",
                   subjects=(BWRAP, *RUN), outside="ls -A")

    def _network(self) -> list[Row]:
        nothing = (Input(generate.nothing, 0),)
        client = _python(network.CLIENT)
        return [
            Row("proxy-download", f"receiving {self._mebibytes:,} MiB", nothing,
                f"{client} 1 {self._mebibytes << 20}", (Target((PROXY,), 2, Basis.NATIVE),), 7,
                subjects=(NATIVE, PROXY), server=True),
            Row("proxy-crowd", "200 connections at once, 64 KiB each", nothing,
                f"{client} 200 65536", (Target((PROXY,), 0, Basis.FAILURES),), 7,
                subjects=(NATIVE, PROXY), server=True),
            replace(self._start_up(), name="proxy-start", title="starting with an allow-list",
                    inputs=nothing, targets=(Target((PROXY,), 10, Basis.ADDED_MS),),
                    subjects=(BWRAP, "run", PROXY)),
        ]

    def _growth(self) -> list[Row]:
        trees = tuple(Input(generate.wide_tree, self._count(n // 10) * 10)
                      for n in (100_000, 1_000_000))
        flat = tuple(Input(generate.flat_directory, self._count(n)) for n in (20_000, 200_000))
        linear = Target(ALL, SAME_GROWTH, Basis.SMALL_PER_FILE)
        return [
            Row("walk", "first `find` under 1,024 descriptors", trees, FIND,
                (linear, Target(ALL, 300, Basis.BYTES_PER_FILE)), 2, fresh=True,
                subjects=(NATIVE, *ALL), descriptors=1024),
            Row("flat", "first listing of one directory", flat, "ls -f", (linear,), 3, fresh=True,
                subjects=(NATIVE, *ALL)),
        ]

    def _short(self) -> list[Row]:
        """Whatever a new daemon does ahead of time, a short command must not wait for it."""
        true = Row("short-true", "whole `true`", self._wide, "true",
                   (Target(("run",), SAME_GROWTH, Basis.SMALL),), 21, verify="ls edited",
                   whole=True, subjects=("run",))
        return [true, replace(true, name="short-cat", title="whole `cat` of ten files", verify="",
                              command="cat " + " ".join(f"edited/{i}" for i in range(10)))]

    def _rules(self, main: list[Row]) -> list[Row]:
        """Warm work never reaches the daemon, so these rows show what rules cost at worst."""
        ruled = ("run" + WITH_RULES, "mount" + WITH_RULES)
        return [
            replace(row, name=f"rules-{row.name}", title=f"{row.title}, {RULE_COUNT:,} rules",
                    subjects=("run", "mount", *ruled), rounds=15,
                    targets=(Target(ruled, 1.05, Basis.NO_RULES),))
            for row in main if row.name in ("first-rg", "tar")
        ]

    def _load(self) -> list[Row]:
        idle = max(0.1, min(2.0, 2 * self._size))
        copies = self._count(50, least=3)
        return [
            Row("idle", f"idle for {idle:g} s", self._repository, "",
                (Target(ALL, 0.1, Basis.CPU_MS),), 1, setup=FIND, verify=FIND, fresh=True,
                subjects=ALL, idle=idle),
            Row("crowd", f"{copies} sandboxes reading and writing at once",
                (Input(generate.sources, self._count(200)),),
                'd=$(mktemp -d copy.XXXXXXXX); cp -r src "$d"; cd "$d"; ' + CHECKSUMS.format("src"),
                (Target(RUN, 0, Basis.FAILURES),), 1, fresh=True, backing=Backing.NEW,
                subjects=RUN, copies=copies),
        ]

    def _history(self, main: list[Row]) -> list[Row]:
        recording = tuple(WITHOUT_HISTORY)
        reading = ("git-status", "rg", "first-rg", "first-read")
        writing = [row.name for row in self._writing()]
        rows = [
            replace(row, name=f"history-{row.name}", title=f"{row.title}, with history", rounds=9,
                    subjects=(*WITHOUT_HISTORY.values(), *recording),
                    targets=(Target(recording, 1.15 if row.name in writing else 1.03,
                                    Basis.NO_HISTORY),))
            for row in main if row.name in (*reading, *writing)]
        count = self._count(10_000)
        return rows + [
            Row("history-list", f"listing {count:,} checkpoints", (Input(generate.nothing, 0),),
                "@BENEATH@ history @DRAFT@", (Target(("draft",), 1000, Basis.MS),), 7,
                setup=CHECKPOINTS.format(count), backing=Backing.NEW, subjects=("draft",),
                verify="@BENEATH@ history @DRAFT@ | grep -c ' file'", outside=f"echo {count}"),
            Row("history-checkpoint", "a run that changes a file, and its checkpoint", self._wide,
                "@SANDBOX@ mkdir new", (Target(("draft",), SAME_GROWTH, Basis.SMALL),), 7,
                verify="@BENEATH@ checkpoint @DRAFT@", outside="echo 1", fresh=True,
                subjects=("draft",))]

    def _pins(self) -> list[Row]:
        first = Row("pin-first", "first `--pin`; natively `git worktree add`", self._repository,
                    "@BENEATH@ seed new --pin", (Target(("draft",), 1, Basis.NATIVE),), 7,
                    verify=f"@BENEATH@ run --draft new -- {FIND}", outside=FIND, fresh=True,
                    backing=Backing.NEW, subjects=(NATIVE, "draft"),
                    rival="git worktree add -q --detach ../tree")
        later = replace(first, name="pin-later", title=first.title.replace("first", "a later"),
                        setup="@BENEATH@ seed earlier --pin",
                        targets=(Target(("draft",), 1 / 5, Basis.NATIVE),))
        sizes = tuple(Input(generate.repository, self._count(n)) for n in (15_000, 150_000))
        return [first, later] + [
            replace(row, name=f"{row.name}-growth", title=row.title.partition(";")[0], rounds=3,
                    inputs=sizes, backing=Backing.SHARED, subjects=("draft",),
                    targets=(Target(("draft",), SAME_GROWTH, Basis.SMALL_PER_FILE),))
            for row in (first, later)]

    def _drafts(self) -> list[Row]:
        inputs = self._wide
        same = (Target(("draft",), SAME_GROWTH, Basis.SMALL),)
        rows = [
            Row("draft-make", "making a draft", inputs, "@SANDBOX@ true", same, 7,
                verify="@BENEATH@ diff @DRAFT@; @SANDBOX@ ls -A", outside="ls -A"),
            Row("draft-diff", "`diff` of ten files", inputs, "@BENEATH@ diff @DRAFT@", same, 7,
                setup=EDIT_IN_DRAFT, verify="@BENEATH@ diff @DRAFT@ | sed -n 's/^+after/after/p'",
                outside=TEN_AFTER),
            Row("draft-apply", "`apply` of ten files", inputs, "@BENEATH@ apply @DRAFT@", same, 7,
                setup=EDIT_IN_DRAFT, verify="cat edited/*", outside=TEN_AFTER),
        ]
        return [replace(row, fresh=True, subjects=("draft",)) for row in rows]
