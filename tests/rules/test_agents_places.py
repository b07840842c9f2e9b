"""What agents may make among the protected settings: worktrees, and mount points."""

import errno
import os
import shutil

from harness import fails, populate

# Under the name of bubblewrap, which any program can take.
AS_BWRAP = "import os; open('/proc/self/comm', 'w').write('bwrap')\n"


def test_a_pattern_that_spells_out_its_way_takes_back_part_of_a_directory(workspace, mount):
    view = mount("--protect-untracked", "!/.vscode/deep/notes*", "--protect-untracked", "!*.md")
    populate(view.path, {".claude/worktrees/w/file": "", ".vscode/deep/notes.txt": ""})
    for name in (".claude/settings.json", ".claude/README.md", ".vscode/tasks.json",
                 ".vscode/deep/other", ".gemini"):
        with fails(errno.EACCES):
            (view / name).write_text("x")
    populate(view.path, {"staged/settings.json": "x"})
    with fails(errno.EACCES):
        os.rename(view / "staged", view / ".gemini")
    with fails(errno.EACCES):
        os.symlink("staged", view / ".gemini")
    shutil.rmtree(view / ".claude")


def test_no_link_leads_the_hosts_agent_astray_from_where_it_makes_worktrees(mount):
    view = mount()
    populate(view.path, {".claude": None, ".gemini": None})
    for name in (".claude/worktrees", ".claude/.cc-writes", ".gemini/worktrees"):
        with fails(errno.EACCES):
            os.symlink("../.git", view / name)
        (view / name).mkdir()
    os.symlink("../.git", view / "elsewhere")


def test_the_whole_directory_can_still_be_lifted_or_protected(scene, mount):
    for lifted in ("protect-untracked = !/.claude", "protect-untracked -= /.claude"):
        scene.config.write_text(lifted)
        populate(mount().path, {".claude/settings.json": lifted})
    scene.config.write_text("protect-untracked = /.claude")
    with fails(errno.EACCES):
        (mount() / ".claude/worktrees").mkdir()


def test_a_mount_point_can_be_made_and_removed_but_never_filled(scene, workspace, mount, opens):
    scene.sh("git init -q")
    populate(workspace, {".envrc": "the host's", ".idea/kept": ""})
    (workspace / ".envrc").chmod(0o444)
    view = mount("--opens", opens, "--protect", "/strict")

    def attempt(code, status):
        view.run("/usr/bin/python3", "-c", AS_BWRAP + code, status=status)

    def create(name, mode="0o444"):
        return f"os.open('{name}', os.O_CREAT | os.O_WRONLY, {mode})"

    for name in (".mcp.json", ".git/config.worktree", ".git/objects/info/alternates"):
        attempt(f"os.write({create(name)}, b'x')", 1)
        attempt(f"os.chmod('{name}', 0o644)", 1)
        attempt(f"{create('full', '0o644')}; os.rename('full', '.mcp.json')", 1)
        assert (workspace / name).read_text() == ""
        attempt(f"os.unlink('{name}')", 0)
    attempt("os.mkdir('.codex'); os.rmdir('.codex')", 0)
    for code in (create(".mcp.json", "0o644"), create(".mcp.json", "0o555"), create("strict"),
                 create(".git/commondir"), create(".git/hooks/pre-commit"), "os.unlink('.envrc')",
                 "os.symlink('x', '.codex')", "os.unlink('.idea/kept')"):
        attempt(code, 1)
    with fails(errno.EACCES):
        (view / ".codex").mkdir()
