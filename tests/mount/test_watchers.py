"""Those who watch a view hear the host's changes, and the replay of them does nothing else."""

import contextlib
import ctypes
import os
import select
import struct
import sys
import urllib.request

import pytest

from harness import BENEATH, REPO, need, populate, snapshot, wait_until

MODIFY, CLOSE_WRITE, CREATE, DELETE, DELETE_SELF, IS_DIR = 2, 8, 0x100, 0x200, 0x400, 1 << 30
CHANGES = 0xFCE
APPENDER = """
import sys, time
with open(sys.argv[1], "ab", 0) as log:
    for _ in range(8000):
        log.write(b"x" * 7)
        time.sleep(0.00005)
    log.write(b".")
"""
libc = ctypes.CDLL(None)


class Watcher:
    def __init__(self, path):
        self.fd = libc.inotify_init1(os.O_CLOEXEC)
        assert libc.inotify_add_watch(self.fd, os.fsencode(path), CHANGES) > 0
        self.heard = []

    def listen(self):
        while select.select([self.fd], [], [], 0)[0]:
            data = os.read(self.fd, 65536)
            while data:
                _, mask, _, length = struct.unpack_from("iIII", data)
                self.heard.append((os.fsdecode(data[16:16 + length].rstrip(b"\0")), mask))
                data = data[16 + length:]
        return self.heard

    def wait_for(self, *events):
        wait_until(lambda: set(events) <= set(self.listen()), f"{events} in {self.heard}")

    def catch_up(self, workspace):
        """Changes are replayed in order, so nothing from before this one is still to come."""
        for _ in range(2):
            name = f"mark-{len(self.heard)}"
            (workspace / name).mkdir()
            self.wait_for((name, CREATE | IS_DIR))
        return [event for event in self.heard if not event[0].startswith("mark-")]


@pytest.fixture
def watch():
    made = []
    yield lambda path: made.append(Watcher(path)) or made[-1]
    for watcher in made:
        os.close(watcher.fd)


@pytest.mark.concurrent
@pytest.mark.parametrize("listed", [False, True])
def test_each_kind_of_change_is_heard(scene, workspace, mount_view, watch, listed):
    populate(workspace, {"edited": "a", "moved": "a", "deleted": "a", "empty": None})
    view = mount_view()
    if listed:
        os.listdir(view)
    watcher = watch(view)

    scene.sh("echo b >>edited; mv moved arrived; rm deleted; rmdir empty; touch new; mkdir dir")
    after = snapshot(workspace)
    watcher.wait_for(("edited", MODIFY), ("edited", CLOSE_WRITE), ("moved", DELETE),
                     ("arrived", CREATE), ("deleted", DELETE), ("empty", DELETE | IS_DIR),
                     ("new", CREATE), ("dir", CREATE | IS_DIR))
    assert snapshot(workspace) == after
    assert sorted(os.listdir(view)) == ["arrived", "dir", "edited", "new"]
    assert (view / "edited").read_text() == "ab\n" and not (view / "deleted").exists()
    assert (view / "new").stat().st_mode == (workspace / "new").stat().st_mode


def test_a_watcher_of_one_file_hears_it_saved_by_rename(scene, workspace, mount_view, watch):
    populate(workspace, {"file": "a"})
    watcher = watch(mount_view() / "file")
    scene.sh("echo b >new; mv new file")
    watcher.wait_for(("", DELETE_SELF))


@pytest.mark.parametrize("waits", [False, True], ids=["polling", "woken"])
def test_following_the_hosts_log(scene, workspace, mount, opens, watch, waits):
    populate(workspace, {"log": "x"})
    view = mount("--opens", opens)
    watcher = watch(view / "log")
    pieces = []

    with open(view / "log", "rb", 0) as log:
        writer = scene.start(sys.executable, "-c", APPENDER, workspace / "log")
        while not pieces or not pieces[-1].endswith(b"."):
            if waits:
                assert select.select([watcher.fd], [], [], 60)[0], "the last append went unheard"
                watcher.listen()
            pieces += iter(lambda: log.read(1 << 20), b"")
    assert writer.wait() == 0
    assert sum(map(len, pieces)) == (workspace / "log").stat().st_size
    # A reader that is preempted inside the kernel can still meet zeros. A replay that tells the
    # kernel a size makes that one read in twenty.
    assert sum(b"\0" in piece for piece in pieces) <= 1


def test_the_views_own_changes_are_heard_once(scene, workspace, mount_view, watch):
    script = "echo a >a; mv a b; echo b >>b; chmod 600 b; mkdir d; rmdir d; ln b c; rm b"
    plain = scene.dir / "plain"
    plain.mkdir()
    native = watch(plain)
    scene.sh(script, cwd=plain)

    view = mount_view()
    watcher = watch(view)
    view.sh(script)
    assert watcher.catch_up(workspace) == native.listen()


def test_no_hidden_name_is_told(scene, workspace, mount_view, watch):
    populate(workspace, {"old.key": ""})
    watcher = watch(mount_view("--hide", "*.key"))
    scene.sh("echo a >new.key; mv old.key other.key; rm other.key; mkdir dir.key")
    assert watcher.catch_up(workspace) == []


@pytest.mark.concurrent
def test_a_large_checkout_is_heard_while_the_view_goes_on(workspace, mount, opens, watch):
    view = mount("--opens", opens)
    watcher = watch(view)
    names = {f"file-{number}" for number in range(10_000)}
    for name in names:
        os.mknod(workspace / name)  # one event each, so that all fit in inotify's queue
    view.sh("mkdir own; echo a >own/file; mv own/file own/other")
    assert names <= {name for name, _ in watcher.catch_up(workspace)}
    assert set(os.listdir(view)) == set(os.listdir(workspace))


def save_until(path, text, how, noticed):
    """Nothing tells when a program has set its watches, so the save is repeated now and then."""
    for _ in range(10):
        written = path.with_name("saving") if how == "by rename" else path
        written.write_text(text)
        written.rename(path)
        with contextlib.suppress(AssertionError):
            return wait_until(noticed, timeout=3)
    raise AssertionError(f"{text} was not noticed")


@pytest.fixture
def node(scene):
    """The options with which a run has a recent Node.js, and vite."""
    prefix = REPO / ".tools/agents"
    need(prefix / "bin/vite")
    scene.env["PATH"] = f"{prefix}/bin:{scene.env['PATH']}"
    return ["--expose", prefix]


SAVES = pytest.mark.parametrize("how", ["in place", "by rename"])


@SAVES
def test_node_restarts(scene, workspace, node, how):
    populate(workspace, {"main.js": "require('./word.js'); setInterval(() => {}, 1e6)",
                         "word.js": "console.log('word 0')"})
    with open(scene.dir / "said", "w") as said:
        run = scene.start(BENEATH, "run", *node, "--", "node", "--watch", "main.js", stdout=said)

    def is_said(word):
        return word in (scene.dir / "said").read_text()

    wait_until(lambda: is_said("word 0"), "node to start")
    # On any filesystem, node loses a file that was once replaced.
    for word in ["word 1", "word 2"][:2 if how == "in place" else 1]:
        save_until(workspace / "word.js", f"console.log('{word}')", how, lambda: is_said(word))
    run.terminate()
    run.wait()


@SAVES
def test_vite_serves_what_the_host_saved(scene, workspace, node, how):
    populate(workspace, {"index.html": "", "src/word.js": "export default 'word 0'"})
    with open(scene.dir / "said", "w") as said:
        run = scene.start(BENEATH, "run", *node, "--env", "NO_COLOR=1", "--", "vite", "--host",
                          "127.0.0.1", "--port", "0", stdout=said)

    def served():
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            return opener.open(f"{url}src/word.js").read().decode()
        except urllib.error.HTTPError:  # it read while the file was being replaced
            return ""

    [url] = wait_until(lambda: [word for word in (scene.dir / "said").read_text().split()
                                if word.startswith("http://127")], "vite to start", 60)
    # vite keeps what it has served until it hears of a change.
    assert "word 0" in served()
    for word in "word 1", "word 2":
        save_until(workspace / "src/word.js", f"export default '{word}'", how,
                   lambda: word in served())
    run.terminate()
    run.wait()
