"""A private home is one filesystem to all the sandboxes that share it."""

import os
import signal
import subprocess

import pytest

from harness import BENEATH, Link, contents, populate
from harness.files import outcome
from sandboxed import Shell, assert_nothing_left, await_parking, inside, survivors

pytestmark = pytest.mark.mount_suite

WRITER = """
import os, sqlite3, sys
path = os.path.expandvars(sys.argv[1])
print("ready", flush=True)
input()
os.makedirs(os.path.dirname(path), exist_ok=True)
base = sqlite3.connect(path, timeout=60, isolation_level=None)
base.execute("pragma synchronous = off")
assert base.execute("pragma journal_mode = wal").fetchone() == ("wal",)
base.execute("create table if not exists t(n)")
print("open", flush=True)
input()
for n in range(200):
    base.execute("insert into t values(?)", (n,))
"""
COUNTER = """
import os, sqlite3, sys
base = sqlite3.connect(os.path.expandvars(sys.argv[1]))
print(*base.execute("select count(*) from t").fetchone(),
      *base.execute("pragma integrity_check").fetchone())
"""


def in_workspace(scene, name):
    return ("--home", "shared", "-C", populate(scene.home / name, {"f": name}))


@pytest.mark.concurrent
@pytest.mark.parametrize("path, apart", [
    ("$HOME/.db", "workspaces"), ("$HOME/.new/db", "workspaces"), ("$HOME/.new/db", "drafts"),
    ("$XDG_DATA_HOME/tool/db", "workspaces"),
])
def test_sqlite_in_wal_mode_loses_nothing(scene, path, apart):
    """The database, and its directory, are made while all three run."""
    scene.env["XDG_DATA_HOME"] = str(scene.dir / "data")
    options = [in_workspace(scene, name) if apart == "workspaces" else ("--draft", name)
               for name in "abc"]
    writers = [scene.start(BENEATH, "run", *each, "--", "/usr/bin/python3", "-c", WRITER, path,
                           stdin=subprocess.PIPE, stdout=subprocess.PIPE) for each in options]
    assert [writer.stdout.readline() for writer in writers] == ["ready\n"] * 3
    for writer in writers:
        print(file=writer.stdin, flush=True)
        assert writer.stdout.readline() == "open\n"
    for writer in writers:
        print(file=writer.stdin, flush=True)
    assert [writer.wait(100) for writer in writers] == [0] * 3
    counted = scene.beneath("run", *options[0], "--", "/usr/bin/python3", "-c", COUNTER, path)
    assert counted.stdout == "600 ok\n"


def test_locks_and_names_are_shared_across_workspaces(scene):
    one = Shell(scene, *in_workspace(scene, "a"))
    await_parking(scene)
    other = Shell(scene, *in_workspace(scene, "b"))
    other("test -e ~/.lock", status=1)
    one("exec 9> ~/.lock; flock 9; mkdir ~/.turn ~/.staged; echo x > ~/.staged/f")
    other("flock -n ~/.lock true", status=1)
    other("rmdir ~/.turn && mv ~/.staged ~/.final && ln ~/.final/f ~/.f")
    one("mkdir ~/.turn && test ~/.f -ef ~/.final/f && rm -r ~/.final")
    one.end()
    other("flock -n ~/.lock true")
    other.end()
    assert_nothing_left(scene)


def test_a_mapping_is_shared_across_workspaces(scene):
    program = ("import mmap, os, sys\n"
               "pages = mmap.mmap(os.open(os.path.expanduser('~/.map'), os.O_RDWR), 0)\n"
               "for line in sys.stdin:\n"
               "    pages[0] += 1; print(pages[0], flush=True)")
    inside(scene, "truncate -s 4096 ~/.map", "--home", "shared")
    runs = [scene.start(BENEATH, "run", *in_workspace(scene, name), "--", "/usr/bin/python3", "-c",
                        program, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for name in "ab"]
    for count, run in enumerate(runs * 3, 1):
        print(file=run.stdin, flush=True)
        assert int(run.stdout.readline()) == count


def test_another_runs_mount_points_are_empty_and_go_with_it(scene):
    populate(scene.home, {".tool/secret": "secret"})
    one = Shell(scene, *in_workspace(scene, "a"))
    other = Shell(scene, *in_workspace(scene, "src/b"), "--expose", scene.home / ".tool")
    other("test -e ~/.tool/secret")
    assert one("find ~/src ~/.tool -mindepth 1") == ""
    for step in ("touch ~/src/f", "chmod 755 ~/src", "rmdir ~/src", "mv ~/.tool ~/.moved",
                 "rmdir ~/.tool", "chmod 0 ~/.tool"):
        one(step, status=1)
    assert other("cat f; echo") == "src/b\n"
    other.end()
    assert one("ls -A ~ | grep -x -e a -e src -e .tool") == "a\n"
    one.end()
    assert set(contents(scene.state / "homes/shared")) == {"elsewhere"}


@pytest.mark.parametrize("name", [".local", ".local/bin", ".gitconfig"])
def test_a_link_planted_while_others_run_is_never_followed(scene, canary, name):
    (scene.home / ".gitconfig").rename(scene.dir / "gitconfig")
    planter = Shell(scene, *in_workspace(scene, "a"))
    # Where bubblewrap has the host while it builds.
    planter(f"mkdir -p $(dirname ~/{name}); ln -s /oldroot{canary.path}/made ~/{name}")
    planter(f"ls -l ~/{name}")
    populate(scene.home, {".local/bin/tool": "tool\n", ".gitconfig": "# config\n"})
    later = Shell(scene, *in_workspace(scene, "b"))
    planter(f"ln -sfT {canary.path} ~/{name}", status=1)
    assert later("cat ~/.local/bin/tool ~/.gitconfig") == "tool\n# config\n"
    planter(f"test -L ~/{name}.displaced-1")


def test_runs_that_need_different_things_at_one_name_are_told_so(scene):
    first = Shell(scene, *in_workspace(scene, "a"))
    (scene.home / ".gitconfig").rename(scene.home / "gitconfig")
    populate(scene.home, {".gitconfig": Link("gitconfig")})
    refused = inside(scene, ":", *in_workspace(scene, "b"), status=125)
    assert f"something else at {scene.home}/.gitconfig" in refused.stderr
    first.end()
    assert inside(scene, "git config user.name", *in_workspace(scene, "b")).stdout == "Test\n"


def test_a_refusal_in_the_home_goes_to_the_log_of_its_workspace(scene):
    shells = {name: Shell(scene, *in_workspace(scene, name)) for name in "ab"}
    for name, shell in shells.items():
        shell(f"touch ~/from-{name}", status=1)
    for name, shell in shells.items():
        shell.end()
        logged = scene.beneath("log", "-C", scene.home / name).stdout
        assert [word for word in "ab" if f"{scene.home}/from-{word}" in logged] == [name]


def test_the_death_of_the_homes_daemon_ends_its_runs_and_loses_nothing(scene):
    shell = Shell(scene, *in_workspace(scene, "a"))
    shell("echo kept > ~/.f")
    await_parking(scene)

    def holds_home(pid):
        fds = f"/proc/{pid}/fd"
        return any(os.path.realpath(f"{fds}/{fd}").endswith("/elsewhere") for fd in os.listdir(fds))

    # A fusermount3 may still be there, and its descriptors cannot be looked at.
    daemon, = [pid for pid in survivors(scene) if outcome(holds_home, pid) is True]
    os.kill(daemon, signal.SIGKILL)
    assert shell.process.wait(30) == 125
    assert_nothing_left(scene)
    assert inside(scene, "cat ~/.f; test ! -e ~/a", *in_workspace(scene, "b")).stdout == "kept\n"
