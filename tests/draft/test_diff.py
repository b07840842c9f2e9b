"""`beneath diff`: patches that real git applies, and summaries that hide nothing."""

import contextlib
import json
import os
import pty
import random
import shutil
import stat

import pytest

from harness import BENEATH, Link, contents, need, populate

ODD_NAMES = ["sp ace", " lead", "trail ", "tab\t", "new\nline", 'q"uote', "back\\slash", "é☃",
             "bad\udcff", "\x1b[31m", "-dash", "a b/c", "rtl\u202e", "cr\r", ".wh.x", "dev/null"]


@pytest.fixture
def draft_over(scene):
    """Fills the workspace, runs a script in it, and mounts the draft "work" over it."""
    def call(tree, script=None):
        populate(scene.workspace, tree)
        if script:
            scene.sh(script)
        return scene.mount("--draft", "work")
    return call


def diff(scene, *arguments, **keywords):
    return scene.beneath("diff", "work", *arguments, **keywords)


def names(scene, *arguments):
    return diff(scene, "--name-status", *arguments).stdout.replace("\t", " ").splitlines()


def as_git_sees(root):
    """Files and links, and whether each is a program."""
    return {name: (content, os.lstat(os.path.join(root, name)).st_mode & stat.S_IXUSR)
            for name, content in contents(root).items() if content is not None}


def assert_round_trip(scene, view):
    copy = scene.new_path("copy")
    shutil.copytree(scene.workspace, copy, symlinks=True)
    patch = diff(scene, text=False).stdout
    scene.run("git", "apply", "--allow-empty", input=patch, text=False, cwd=copy,
              env={"GIT_CEILING_DIRECTORIES": scene.dir})
    assert as_git_sees(copy) == as_git_sees(view)
    return patch


def test_the_patch_is_the_one_git_writes(scene, draft_over):
    text = "".join(f"line {n}\n" for n in range(30))
    tree = {"edit": text, "gone": "x\n", "tool": "#!/bin/sh\n", "sp ace": "no newline"}
    script = "sed -i s/15/x/ edit; rm gone; chmod +x tool; echo >> 'sp ace'; ln -s edit link; :>nil"
    draft_over(tree, "git init -q; git add .; git commit -qm first").sh(script)
    ours = diff(scene).stdout
    scene.sh(script)
    assert ours == scene.sh("git add -A; git diff --cached").stdout


def test_every_change_of_kind_applies(scene, draft_over):
    blob = bytes(range(256)) * 40
    kinds = {"text": "a\r\nb", "other": "a\r\nc\n", "empty": "", "blob": blob,
             "blob2": blob + b"!", "tool": "a\r\nb", "link": Link("x"), "link2": Link("a\nb"),
             "dir": None, "none": None}

    def build(root, side):
        for pair in ((old, new) for old in kinds for new in kinds if old != new):
            kind, path = pair[side], root / "-".join(pair)
            if path.is_dir():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)
            if kind != "none":
                populate(root, {f"{path.name}/x": "x"} if kind == "dir" else {path: kinds[kind]})
            if kind == "tool":
                path.chmod(0o755)

    build(scene.workspace, 0)
    view = draft_over({})
    build(view.path, 1)
    assert b"GIT binary patch" in assert_round_trip(scene, view)


def test_odd_names_apply(scene, draft_over):
    verbs = ["edit", "gone", "mode", "move", "blob"]
    view = draft_over({f"{verb}/{name}": "old\n" for verb in verbs for name in ODD_NAMES})
    shutil.rmtree(view / "gone")
    os.rename(view / "move", view / "mo ved")
    for name in ODD_NAMES:
        populate(view.path, {f"edit/{name}": "new\n", f"blob/{name}": b"\0", f"nil/{name}": "",
                             name: "new\n"})
        (view / "mode" / name).chmod(0o755)
    assert_round_trip(scene, view)

    listed = json.loads(diff(scene, "--json").stdout)["changes"]
    exact = {os.fsdecode(bytes.fromhex(c["path_hex"])) if "path_hex" in c else c["path"]
             for c in listed}
    assert exact >= set(ODD_NAMES)
    assert len(diff(scene, "--name-status").stdout.split("\n")) == len(listed) + 1


def mutate(root, rng):
    def content():
        lines = [rng.choice([b"a\n", b"b\n", b"-- x\n", b"\n", b"\r\n", b"\\ x\n", b"\xff"])
                 for _ in range(rng.randrange(12))]
        return b"".join(lines) + rng.choice([b"", b"", b"\0" + rng.randbytes(300)])

    tree = contents(root)
    parent = rng.choice(["", *(name for name in tree if tree[name] is None)])
    fresh = root / parent / rng.choice(["a", "b", "c", "a.b", "d e", "é\n"])
    old = root / rng.choice(list(tree) or ["a"])
    action = rng.choice(["write"] * 3 + ["mkdir", "mkdir", "link", "move", "move", "remove",
                                         "append", "chmod"])
    with contextlib.suppress(OSError):
        if action == "write" and not fresh.is_symlink():
            fresh.write_bytes(content())
        elif action == "mkdir":
            fresh.mkdir()
        elif action == "link":
            fresh.symlink_to(rng.choice(["nowhere", "x y"]))
        elif action == "move":
            old.rename(fresh)
        elif action == "remove":
            shutil.rmtree(old) if old.is_dir() else old.unlink()
        elif action == "append" and old.is_file():
            old.write_bytes(old.read_bytes() + content())
        elif action == "chmod" and old.is_file():
            old.chmod(old.stat().st_mode ^ 0o111)


@pytest.mark.parametrize("seed", range(int(os.environ.get("BENEATH_DIFF_SEEDS", 8))))
def test_random_changes_apply(scene, workspace, seed):
    rng = random.Random(seed)
    for _ in range(60):
        mutate(workspace, rng)
    # Like any checkout, it has no empty directory: git would not remove one to make room.
    scene.sh("find . -mindepth 1 -type d -empty -delete")
    view = scene.mount("--draft", "work")
    for _ in range(4):
        for _ in range(12):
            mutate(view.path, rng)
        assert_round_trip(scene, view)


def test_reading_and_changing_back_is_no_change(scene, draft_over):
    view = draft_over({"a": "a\n", "d/b": "b\n"})
    view.sh("grep -r a .; touch a; echo c > d/b; echo b > d/b; mkdir x; rmdir x")
    for form in ([], ["--stat"], ["--name-status"]):
        result = diff(scene, "--exit-code", *form)
        assert result.stdout + result.stderr == ""


def test_the_short_forms(scene, workspace, draft_over):
    view = draft_over({"d/old": "1\n2\n", "edit": "1\n2\n", "from": "x\n", "kind": "k\n"})
    view.sh(r"rm -r d; mkdir d e; printf '\0' > d/new; echo 1 > edit; mv from to; ln -sf to kind")
    assert names(scene) == ["A d/new", "D d/old", "A e/", "M edit", "D from", "T kind", "A to"]
    assert diff(scene, "--stat", "--exit-code", status=1).stdout == """\
 d/new (new)  |   Bin
 d/old (gone) |     2 --
 edit         |     1 -
 kind         |     2 +-
 from => to   |     0
 5 files changed, 1 insertion(+), 4 deletions(-)
Not in the patch:
  e/: new empty directory
"""
    report = json.loads(diff(scene, "--json").stdout)
    changes = {change["path"]: change for change in report.pop("changes")}
    assert report == {"draft": "work", "workspace": str(workspace), "summed": [], "history": []}
    assert changes["to"]["renamed_from"] == "from"
    assert changes["edit"] == {
        "path": "edit", "status": "modified", "renamed_from": None, "seeded": False, "held": None,
        "old": {"type": "file", "mode": "0644", "size": 4}, "conflict": None, "insertions": 0,
        "new": {"type": "file", "mode": "0644", "size": 2}, "deletions": 1, "binary": False,
        "unread": None}


def test_paths_narrow_it(scene, workspace, draft_over):
    view = draft_over({"src/a": "a\n", "src2/a": "a\n", "same": ""})
    view.sh("echo b > src/a; mv src2/a src/b")
    assert names(scene, "./src/") == names(scene, workspace / "src") == ["M src/a", "A src/b"]
    assert "rename" not in diff(scene, "src").stdout
    assert names(scene, "src2", "same") == ["D src2/a"]
    assert "typo" in diff(scene, "typo", status=1).stderr
    diff(scene, "../src", status=2)
    diff(scene, "--stat", "--json", status=2)
    assert "nothing" in scene.beneath("diff", "nothing", status=1).stderr
    assert diff(scene, "-C", workspace, cwd=scene.dir).stdout == diff(scene).stdout


def on_terminal(scene, *arguments, **keywords):
    ours, theirs = pty.openpty()
    process = scene.start(BENEATH, *arguments, stdout=theirs, stderr=theirs, **keywords)
    os.close(theirs)
    output = b""
    with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
        while chunk := terminal.read(4096):
            output += chunk
    assert process.wait() == 0
    return output.decode().replace("\r\n", "\n")


def test_a_terminal_gets_colour_and_no_control_character(scene, draft_over):
    nasty = "\x1b[2K\r\x07\x9b\u202e"
    populate(draft_over({".gitignore": "*.o"}).path, {
        nasty: f"evil{nasty}\tgood\n", f"{nasty}.o": "", "link": Link(f"/{nasty}"), "blob": b"\0"})
    coloured = on_terminal(scene, "diff", "work")
    assert "\x1b[32m+evil\\x1b[2K\\x0d\\x07\\xc2\\x9b\\xe2\\x80\\xae\tgood\x1b[m\n" in coloured
    assert "Binary files /dev/null and b/blob differ" in coloured
    for form in ([], ["--stat"], ["--name-status"], ["--json"], ["--text"]):
        plain = on_terminal(scene, "diff", "work", *form, env={"NO_COLOR": "1"})
        assert "2K" in plain and not set(plain) & set("\0\x1b\r\x07\x9b\u202e")


def test_no_git_config_or_attribute_has_a_say(scene, draft_over):
    ran = scene.dir / "ran"
    config = f'[diff "x"]\ntextconv = touch {ran}\n[diff]\nexternal = touch {ran}\nnoprefix\n'
    view = draft_over({"a": "a\n", "b": "b\n"}, "git init -q; git add .")
    populate(view.path, {"a": "changed\n", "b": "too\n", ".gitattributes": "a -diff\nb diff=x\n"})
    for path in (view / ".git/config", scene.home / ".gitconfig"):
        path.write_text(path.read_text() + config)
    patch = diff(scene).stdout
    assert "+changed\n" in patch and "+++ b/b\n" in patch and not ran.exists()
    view.run("git", "diff", status=None)
    assert ran.exists()


def test_repository_internals_and_ignored_files_are_summed_up(scene, draft_over):
    view = draft_over({".gitignore": "build/\n*.o\n", "a": "", "build/old": "1"},
                      "git init -q; git add .; git commit -qm first")
    view.sh("echo a > a; git commit -qam second; echo 2 > build/old; touch build/1 build/2 x.o")
    result = diff(scene)
    assert result.stdout.count("diff --git") == 1
    assert "  .git/: repository, " in result.stderr
    assert "  build/: ignored, 2 added, 1 modified\n  x.o: ignored, 1 added\n" in result.stderr
    assert names(scene, "--all") == ["M a", "A build/1", "A build/2", "M build/old", "A x.o"]
    assert names(scene, "build/1", ".git/refs") == ["M .git/refs/heads/main", "A build/1"]
    summed = json.loads(diff(scene, "--json").stdout)["summed"]
    assert summed[1] == {"path": "build", "kind": "ignored", "added": 2, "modified": 1,
                         "deleted": 0, "named": []}


def test_ignored_means_what_it_means_to_git(scene, draft_over):
    view = draft_over({
        ".gitignore": "*.log\n!keep.log\n/top\nout/\n# c\n\\#h\nsp \ncrlf\r\na/**/z\n!out/in\n",
        "sub/.gitignore": "!b.log\n/own\n",
    }, "git init -q; echo excluded > .git/info/exclude")
    paths = ["a.log", "keep.log", "top", "sub/top", "out/in", "sub/out", "# c", "#h", "sp", "crlf",
             "a/z", "a/b/c/z", "sub/a.log", "sub/b.log", "sub/own", "sub/x/own", "own", "excluded"]
    populate(view.path, dict.fromkeys(paths, ""))
    wanted = set(view.sh("git ls-files -oz --exclude-standard").stdout.split("\0")) & set(paths)
    assert {line[2:] for line in names(scene)} == wanted


def test_a_draft_cannot_hide_a_change_by_ignoring_it(scene, draft_over):
    view = draft_over({".gitignore": "*.o\n*.key\n", "src/a": ""}, "git init -q")
    view.sh("""printf '*.o\\nevil\\n' > .gitignore; echo '*' > src/.gitignore
               echo sly > .git/info/exclude; touch evil sly x.key x.o src/b""")
    assert names(scene) == ["M .gitignore", "A evil", "A sly", "A src/.gitignore", "A src/b",
                            "A x.key"]


@pytest.mark.parametrize("setup", [
    "git init -q; git add -f vendor/kept",
    "git init -q; git add -f vendor/kept; git update-index --index-version 4",
    "git init -q; git add -f vendor/kept; git update-index --split-index",
    "git init -q --object-format=sha256; git add -f vendor/kept",
    "git init -q --separate-git-dir ../elsewhere; git add -f vendor/kept",
    "git init -q ..; git add -f vendor/kept",
    "jj git init --no-colocate; jj file track --include-ignored vendor/kept",
])
def test_a_tracked_file_is_never_summed_up(scene, draft_over, setup):
    need(setup.split()[0])
    view = draft_over({".gitignore": "vendor/\n", "vendor/kept": "old\n"}, setup)
    view.sh("echo new > vendor/kept; touch vendor/other; rm -rf .git .jj")
    cannot_tell = ["A vendor/other"] if "split" in setup else []
    assert names(scene) == ["M vendor/kept", *cannot_tell]


@pytest.mark.parametrize("nest", ["git init -q sub", "git init -q --separate-git-dir .git/m sub"])
def test_nor_is_one_of_a_nested_repository(scene, draft_over, nest):
    view = draft_over({"sub/.gitignore": "*.o\n", "sub/a.o": "", "sub/b.o": ""},
                      f"git init -q; {nest}; git -C sub add -f a.o")
    view.sh("echo new | tee sub/a.o sub/b.o")
    assert names(scene) == ["M sub/a.o"]


def test_a_repository_outside_is_summed_up_too(scene, workspace):
    main = populate(scene.dir / "main", {".gitignore": "*.o\n"})
    scene.sh('git init -q; git add .; git commit -qm first; git worktree add -q "$1"', workspace,
             cwd=main)
    scene.beneath("run", "--repo", "--draft", "work", "--", "sh", "-ec",
                  "touch a.o b.o; git add -f a.o; git commit -qm second")
    result = diff(scene, "--name-status")
    assert result.stdout == "A\ta.o\n"
    assert f"  {main}/.git/: repository, " in result.stderr


def test_nor_is_one_that_the_draft_began_to_track(scene, draft_over):
    view = draft_over({".gitignore": "vendor/\n"}, "git init -q")
    view.sh("mkdir vendor; touch vendor/a vendor/b; git add -f vendor/a")
    assert names(scene) == ["A vendor/a"]


def test_a_shortened_summary_still_shows_each_deletion(scene, draft_over):
    doomed = [f"z{n}.o" for n in range(3)] + ["out/z", "out/tree/a", "out/tree/b"]
    view = draft_over({".gitignore": "*.o\nout\n", **dict.fromkeys(doomed, "x")})
    view.sh("rm -r z?.o out/*; for n in $(seq 100); do : > $n.o; : > out/$n; done")
    assert diff(scene, "--stat").stdout.splitlines()[11:] == [
        "  out/: ignored, 100 added, 3 deleted", "    D out/tree/", "    D out/z",
        *(f"  z{n}.o: ignored, 1 deleted" for n in range(3)),
        "  and 90 more added in 90 ignored places; --all shows them"]


def test_what_no_patch_can_carry_is_said(scene, draft_over):
    view = draft_over({"private": "", "dir/a": "", "tagged": "", "empty": None, "big": ""})
    view.sh("chmod 600 private; chmod 700 dir; rmdir empty; mkfifo fifo; truncate -s 1T big;"
            "echo seen > z")
    os.setxattr(view / "tagged", "user.x", b"1")
    result = diff(scene, status=1)
    assert result.stdout.endswith("+seen\n")
    assert result.stderr.splitlines()[:7] == [
        "Not in the patch:", "  big: content not read (larger than 256 MiB)",
        "  dir/: mode 0755 -> 0700", "  empty/: empty directory deleted", "  fifo: new FIFO",
        "  private: mode 0644 -> 0600", "  tagged: extended attributes"]


def test_a_draft_cannot_hide_content_by_its_mode(scene, draft_over):
    draft_over({}).sh("mkdir d; echo evil > d/a; chmod 0 d/a d")
    assert "+evil\n" in diff(scene).stdout


def test_it_says_what_apply_would_hold_or_stop_at(scene, workspace, draft_over):
    view = draft_over({".gitignore": ".envrc\n", "both": "", "ruled": ""}, "git init -q")
    view.sh("touch .envrc .git/hooks/pre-commit plain; ln -s ../x out; echo 1 | tee both ruled")
    (workspace / "both").write_text("host")
    summary = diff(scene, "--stat", "--protect", "ruled").stdout
    held, conflicts = summary.split("Held back")[1].split("Conflicts")
    assert sorted(line.split(":")[0].strip() for line in held.splitlines()[1:]) == [
        ".envrc", ".git/hooks/pre-commit", "out", "ruled"]
    assert conflicts.splitlines()[1:] == ["  both: the host has changed it"]


def test_of_a_repository_it_tells_what_matters(scene, workspace, draft_over):
    view = draft_over({"a": ""},
                      "git init -q; git add .; git commit -qm first; touch -d yesterday a")
    view.sh("git status")
    assert (view / ".git/index").read_bytes() != (workspace / ".git/index").read_bytes()
    assert diff(scene, "--stat").stdout == ""

    view.sh("git commit -q --allow-empty -m ours; git pack-refs --all")
    scene.sh("git commit -q --allow-empty -m theirs")
    assert "  .git/refs/heads/main: " in diff(scene, "--stat").stdout.split("Conflicts")[1]


@pytest.mark.parametrize("script, counts, named", [
    ("git tag -d old", (0, 0, 1), [".git/refs/tags/old"]),
    ("git tag new; git pack-refs --all", (1, 0, 0), []),
    ("git tag -f loose HEAD~; git pack-refs --all", (0, 1, 0), []),
])
def test_a_packed_ref_is_told_by_its_value(scene, draft_over, script, counts, named):
    view = draft_over({"a": ""}, "git init -q; git add .; git commit -qm first; git tag old;"
                      "git commit -q --allow-empty -m second; git pack-refs --all; git tag loose")
    view.sh(script)
    [repository] = json.loads(diff(scene, "--json", "--exit-code", status=1).stdout)["summed"]
    assert (repository["added"], repository["modified"], repository["deleted"]) == counts
    assert [each["path"] for each in repository["named"]] == named
