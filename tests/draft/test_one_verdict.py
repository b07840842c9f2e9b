"""Whatever a direct view refuses, `apply` holds."""

import json
import os
import random

import pytest

from harness import Link, need, populate, snapshot

TREE = {"a/f": "1", "a/k.key": "2", "a/d/g": "3", "b/f": "4", "top": "5", ".envrc": "6",
        "b/in": Link("../top")}
NAMES = ["a", "a/d", "b", ".git", ".git/hooks", ".git/objects", ".git/refs", ".git/config",
         ".git/description", ".git/hooks/pre-commit", ".git/commondir", ".git/remotes", ".vscode",
         "new", "b/new", "a/d/new", "new.key", *TREE]
PATTERNS = ["*.key", "/a/d", "f", "/b/", "/a/d/g", "new", "/top", "!/a/f", "/new/f", "/b/in"]
REFUSALS = {"hide", "deny", "protect", "git-config", "special", "hard-link", "new-outward-link"}
ROUNDS = 12


def write(path):
    with open(path, "ab", buffering=0) as file:
        file.write(b"[core]\npager = x\n")


def draw_operation(rng):
    one, other = rng.sample(NAMES, 2)
    mode = rng.choice([0o500, 0o777, 0o4755, 0o700])
    target = rng.choice(["top", "..", "/etc", "../../x"])
    return rng.choice([
        (f"write {one}", lambda at: write(at / one)),
        (f"truncate {one}", lambda at: os.truncate(at / one, 0)),
        (f"unlink {one}", lambda at: os.unlink(at / one)),
        (f"rmdir {one}", lambda at: os.rmdir(at / one)),
        (f"mkdir {one}", lambda at: os.mkdir(at / one)),
        (f"chmod {mode:o} {one}", lambda at: os.chmod(at / one, mode)),
        (f"setxattr {one}", lambda at: os.setxattr(at / one, "user.a", b"x")),
        (f"symlink {target} {one}", lambda at: os.symlink(target, at / one)),
        (f"link {one} {other}", lambda at: os.link(at / one, at / other, follow_symlinks=False)),
        (f"rename {one} {other}", lambda at: os.rename(at / one, at / other)),
    ])


def succeeds(operation, view):
    try:
        operation(view.path)
        return True
    except OSError:
        return False


def shape(root):
    return {name: (each["content"], each["mode"], each["xattrs"])
            for name, each in snapshot(root).items()}


@pytest.mark.parametrize("seed", range(int(os.environ.get("BENEATH_VERDICT_SEEDS", 6))))
def test_what_a_direct_view_refuses_never_arrives_from_a_draft(scene, workspace, mount, seed):
    need("git")
    rng = random.Random(seed)
    populate(workspace, TREE)
    # The config is judged by its content, so it has some that may not be taken away.
    scene.sh("git init -q --template=; mkdir .git/hooks; echo x >.git/description\n"
             "git config core.editor one")
    os.link(workspace / "top", scene.dir / "outside")
    rules = "".join(f"{rng.choice(['protect', 'protect', 'deny', 'hide'])} = {pattern}\n"
                    for pattern in rng.sample(PATTERNS, 3))
    scene.config.write_text(f"[rules]\n{rules}create-outward-links = refuse\n")
    pristine = scene.dir / "pristine"
    scene.run("cp", "-a", workspace, pristine)
    before = shape(workspace)

    compared = 0
    for number in range(400):
        name, operation = draw_operation(rng)
        # The draft is given no rules, so it is `apply` alone that stands in the way.
        draft = mount("--draft", f"d{number}", "--config", "/dev/null", "--allow-special")
        done = succeeds(operation, draft)
        draft.close()
        if not done:
            continue

        copy, log = scene.new_path("copy"), scene.new_path("log")
        scene.run("cp", "-a", pristine, copy)
        os.link(copy / "top", scene.new_path("outside"))
        direct = mount("--log", log, workspace=copy)
        done = succeeds(operation, direct)
        direct.close()
        if done or not {each["reason"] for each in direct.records(allowed=False)} & REFUSALS:
            continue

        result = json.loads(scene.beneath("apply", "--json", f"d{number}", status=None).stdout)
        assert shape(workspace) == before, f"{name} under\n{rules}{result}"
        compared += bool(result["held"])
        if compared == ROUNDS:
            break
    assert compared == ROUNDS
