"""No lock is held over slow work."""

import concurrent.futures
import json
import os
import subprocess

import pytest

from harness import BENEATH, populate
from harness.faults import Hold

LARGE = b"x" * (3 << 20)


def append(view):
    with open(view / "a/large", "ab") as file:
        file.write(b"y")


@pytest.mark.needs_root
@pytest.mark.parametrize("change, content, name", [
    (append, LARGE + b"y", "large"),
    (lambda view: os.chmod(view / "a/large", 0o600), LARGE, "large"),
    (lambda view: os.rename(view / "a/large", view / "a/new"), LARGE, "new"),
    (lambda view: os.link(view / "a/large", view / "a/new"), LARGE, "new"),
], ids=["write", "chmod", "rename", "link"])
def test_renames_go_on_during_a_large_copy_up(workspace, mount, opens, change, content, name):
    populate(workspace, {"a/large": LARGE, "b/small": ""})
    with Hold("copy_file_range") as hold, concurrent.futures.ThreadPoolExecutor() as pool:
        view = mount("--draft", "work", "--opens", opens, wrap=hold.wrap, pass_fds=hold.pass_fds)
        (view / "b/new").write_text("")
        hold.arm()
        copying = pool.submit(change, view)
        hold.wait()
        try:
            pool.submit(os.rename, view / "b/new", view / "b/newer").result(30)
        finally:
            hold.release()
        copying.result(30)
        assert (view / "a" / name).read_bytes() == content
        view.close()


@pytest.mark.needs_root
def test_a_rename_does_not_wait_for_a_reader(workspace, mount):
    populate(workspace, {"a/file": "text", "b/small": ""})
    with Hold("pread64") as hold, concurrent.futures.ThreadPoolExecutor() as pool:
        view = mount(wrap=hold.wrap, pass_fds=hold.pass_fds)
        with open(view / "a/file") as file:
            hold.arm()
            reading = pool.submit(file.read)
            hold.wait()
            try:
                pool.submit(os.rename, view / "b/small", view / "b/other").result(30)
            finally:
                hold.release()
            assert reading.result(30) == "text"
        view.close()


@pytest.mark.needs_root
def test_runs_come_and_go_while_a_history_copies_a_large_file(scene, workspace):
    populate(workspace, {"large": LARGE})
    run = ("run", "--record", "--checkpoint-pause", "0", "--")
    with Hold("copy_file_range") as hold:
        first = scene.start(*hold.wrap, BENEATH, *run, "sh", "-c", "echo; read a; echo a >> large",
                            pass_fds=hold.pass_fds, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        first.stdout.readline()
        hold.arm()
        print(file=first.stdin, flush=True)
        hold.wait()
        assert scene.beneath(*run, "true").stderr == ""
        assert scene.beneath("list").stderr == ""
        second = scene.start(BENEATH, *run, "sh", "-c", "echo; mkdir later",
                             stdout=subprocess.PIPE)
        second.stdout.readline()
        hold.release()
        assert (first.wait(30), second.wait(30)) == (0, 0)
    steps = json.loads(scene.beneath("history", "--json").stdout)["checkpoints"]
    assert [[each["path"] for each in step["changes"]] for step in steps] \
        == [[], ["large"], ["later"]]
