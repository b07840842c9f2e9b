"""Where the machine lacks something, `beneath run` fails closed and `beneath doctor` says why."""

import json
import os
import re

import pytest

from harness import BENEATH, Link, mounts_beneath, need, populate
from sandboxed import assert_nothing_left, inside


def taking_away(scene, lack):
    """The start of a command line that takes something away, in namespaces of its own."""
    if lack == "bubblewrap":
        tools = populate(scene.new_path("bin"), {"fusermount3": Link(need("fusermount3"))})
        return [need("env"), f"PATH={tools}"]
    dev = scene.dir / "dev"
    script = {
        "fuse": f"mkdir -p {dev}; touch {dev}/null; mount --bind /dev/null {dev}/null; "
                f"mount --rbind {dev} /dev",
        "namespaces": "echo 0 > /proc/sys/user/max_pid_namespaces",
        "inotify": "echo 0 > /proc/sys/user/max_inotify_instances",
    }[lack]
    return ["unshare", "--map-root-user", "--mount", "sh", "-ec", f'{script}; exec "$@"', "sh"]


LACKS = [
    ("bubblewrap", "bubblewrap", "apt install bubblewrap"),
    ("fuse", "fuse", "/dev/fuse"),
    ("namespaces", "user-namespaces", "/proc/sys/user"),
]


@pytest.mark.parametrize("lack, check, remedy", LACKS, ids=[lack[0] for lack in LACKS])
def test_without_a_sandbox_nothing_runs_and_doctor_says_why(scene, lack, check, remedy):
    wrap = taking_away(scene, lack)
    result = scene.run(*wrap, BENEATH, "run", "-C", scene.workspace, "--", "/bin/touch", "ran",
                       status=125)
    assert remedy in result.stderr
    assert not os.listdir(scene.workspace)
    assert_nothing_left(scene)

    report = json.loads(scene.run(*wrap, BENEATH, "doctor", "--json", status=1).stdout)
    found = {entry["name"]: entry for entry in report["checks"]}
    assert not report["usable"]
    assert found[check]["status"] == found["sandbox"]["status"] == "broken"
    assert remedy in found[check]["finding"]


def test_without_inotify_it_runs_and_doctor_says_what_is_lost(scene):
    wrap = taking_away(scene, "inotify")
    scene.run(*wrap, BENEATH, "run", "--", "touch", "ran")
    assert (scene.workspace / "ran").exists()
    assert re.search(r"^limited +inotify .*max_user_instances",
                     scene.run(*wrap, BENEATH, "doctor").stdout, re.MULTILINE)


def test_without_libgit2_it_runs_and_refuses_what_it_cannot_judge(scene):
    major, minor, _ = scene.run("pkg-config", "--modversion", "libgit2").stdout.split(".")
    broken = populate(scene.dir / "libraries", {f"libgit2.so.{major}.{minor}": "no library"})
    env = {"LD_LIBRARY_PATH": broken}
    scene.sh("git init -q")
    assert inside(scene, "echo x > f", "--draft", "d", env=env).stderr == (
        "beneath: the draft d has 1 file added; see `beneath diff d`\n")
    assert "cannot load libgit2" in scene.beneath("diff", "d", env=env, status=1).stderr
    assert "cannot load libgit2" in inside(scene, "! git config user.name New", env=env).stderr
    assert inside(scene, "git config user.name New").stderr == ""


def test_doctor_passes_here_and_leaves_nothing(scene):
    rows = [line.split()[:2] for line in scene.beneath("doctor").stdout.splitlines()]
    assert [name for _, name in rows] == ["fuse", "bubblewrap", "user-namespaces", "openat2",
                                          "caller-intent", "inotify", "landlock", "sandbox"]
    assert {status for status, _ in rows} <= {"ok", "limited"}
    assert not os.listdir(scene.state) and not mounts_beneath(scene.dir)
