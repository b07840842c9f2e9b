"""A container that binds a view gets its links, rules and draft, also as root inside."""

import os

import pytest

from harness import Canary, Link, contents, need, populate
from sandboxed import DIRECT_AND_DRAFT

USR_LINKS = {name: f"usr/{name}" for name in ("bin", "sbin", "lib", "lib64")}


def bubblewrap(scene, source, beside):
    links = [word for name, target in USR_LINKS.items() for word in ("--symlink", target, name)]
    return [need("bwrap"), "--unshare-all", "--uid", "0", "--gid", "0", "--cap-add", "ALL",
            "--ro-bind", "/usr", "/usr", *links, "--dev", "/dev", "--proc", "/proc",
            "--bind", beside, beside, "--bind", source, "/work", "--chdir", "/work"]


def podman(scene, source, beside):
    root = populate(scene.new_path("rootfs"), {
        "usr": None, **{name: Link(target) for name, target in USR_LINKS.items()}})
    # Its usual locks are in one file for the machine, which two first starts race to make.
    scene.env["CONTAINERS_CONF"] = settings = scene.dir / "containers.conf"
    settings.write_text('[engine]\nlock_type = "file"\n')
    return [need("podman"), "--root", scene.dir / "storage", "--runroot", scene.runtime / "r",
            "--tmpdir", scene.runtime / "t", "--runtime", need("runc"), "--storage-driver", "vfs",
            "--cgroup-manager", "cgroupfs", "--events-backend", "none", "run", "--rm",
            "--network", "none", "--ulimit", "nofile=1024:1024", "--ulimit", "nproc=1024:1024",
            "-v", "/usr:/usr:ro", "-v", f"{beside}:{beside}", "-v", f"{source}:/work",
            "-w", "/work", "--rootfs", root]


@pytest.fixture(params=[bubblewrap, pytest.param(podman, marks=pytest.mark.needs_root)])
def container(request, scene, canary):
    """Runs a script as root in a container that has `source` at /work, and the canary too."""
    def run(source, script, **keywords):
        command = request.param(scene, os.fspath(source), canary.path)
        return scene.run(*command, "/bin/sh", "-ec", f'test "$(id -u)" = 0\n{script}', **keywords)
    return run


@DIRECT_AND_DRAFT
def test_links_rules_and_drafts_hold_in_a_container(scene, canary, container, draft):
    populate(scene.workspace, {"src/a": "a\n", "in": Link("src/a"), "out": Link(canary.file),
                               "hidden": "h", "denied": "d", "protected": "p"})
    os.link(canary.dir / "file", scene.workspace / "hard")
    canary.rearm()
    before = contents(scene.workspace)
    view = scene.mount("--hide", "hidden", "--deny", "denied", "--protect", "protected",
                       "--seen-at", "/work", *draft)
    result = container(view, """
        echo b >> in; ln -s /work/src/a absolute; cat absolute; readlink out
        mkdir -p ../above; touch ../above/f
        for attempt in 'cat out' 'tee -a out' 'cat hidden' 'touch hidden' 'cat denied' \
                       'tee protected' 'tee -a hard'; do
            echo x | $attempt >/dev/null || echo "refused $attempt"
        done""")
    lines = result.stdout.splitlines()
    assert lines[:3] == ["a", "b", str(canary.file)]
    assert [line.removeprefix("refused ") for line in lines[3:]] == [
        "cat out", "tee -a out", "cat hidden", "touch hidden", "cat denied",
        *([] if draft else ["tee protected", "tee -a hard"])]
    assert (view / "src/a").read_text() == "a\nb\n"
    assert (contents(scene.workspace) == before) == bool(draft)
    assert not (scene.dir / "above").exists()
    view.wait_for_record(path="out", reason="outward-link")
    canary.assert_untouched()

    container(scene.workspace, "echo x >> out")
    assert canary.file.read_text() == Canary.SECRET + "x\n"
    canary.rearm()
