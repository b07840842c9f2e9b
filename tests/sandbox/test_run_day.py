"""One working day, with the default settings, in which host and sandbox take turns."""

import pytest

from harness import populate, snapshot
from harness.toolchains import use_tools
from registries import cargo_project, serving
from sandboxed import DIRECT_AND_DRAFT, but_summary, inside


class Day:
    def __init__(self, scene, registry, draft):
        self.scene = scene
        self.draft = draft
        self.remotes = scene.dir / "remotes"
        self.options = use_tools(scene, "jj", "node", "pnpm", "cargo")
        for name in ("left", "right", "third"):
            registry.add_npm(name)
        populate(scene.dir / "origin", {**registry.npm_project(), **cargo_project(),
                                        ".gitignore": "node_modules\ntarget\ncopy\n"})
        scene.sh(f"""
            git config --global protocol.file.allow always
            git init -q ../lib; git -C ../lib commit -q --allow-empty -m lib
            git clone -q --bare ../lib {self.remotes}/lib.git
            cd ../origin; git init -q; git submodule -q add {self.remotes}/lib.git lib
            git add .; git commit -qm first
            git switch -qc feature; git commit -q --allow-empty -m feature
            git switch -q main; echo a > a; git add a; git commit -qm second
            git clone -q --bare . {self.remotes}/project.git
            git clone -q {self.remotes}/project.git {scene.workspace}""")

    def sandbox(self, script, *options, where=None):
        """Runs the script, of which `beneath` must have nothing to say, and takes its work over."""
        __tracebackhide__ = True
        where = ("-C", where or self.scene.workspace)
        result = inside(self.scene, f"exec 2>&1\n{script}", *where, *self.options, *self.draft,
                        *options)
        assert but_summary(result.stderr) == ""
        if self.draft:
            self.scene.beneath("apply", *where, "work")
        return result.stdout

    def host(self, script):
        __tracebackhide__ = True
        return self.scene.sh(f"exec 2>&1\n{script}").stdout


def git_round(day):
    day.sandbox(f"""
        git clone -q {day.remotes}/project.git /tmp/copy; git -C /tmp/copy fsck
        git clone -q {day.remotes}/project.git copy; git -C copy switch -q feature
        git switch -q feature; git branch -m renamed
        echo b > b; git add b; git commit -qm third; git rebase -q main
        git push -q -u origin renamed
        git remote add mirror {day.remotes}/project.git
        git submodule -q update --init""", "--expose-rw", day.remotes)
    assert day.host("git rev-parse --abbrev-ref @{u}") == "origin/renamed\n"
    assert day.host(f"git -C {day.remotes}/project.git log --format=%s renamed").split() == [
        "third", "feature", "second", "first"]
    assert day.host("git -C lib log --format=%s; git status --porcelain") == "lib\n"


def worktree_round(day):
    day.host("git worktree add -q ../linked")
    day.sandbox("echo c > c; git add c; git commit -qm linked", "--repo",
                where=day.scene.dir / "linked")
    assert day.host("git log -1 --format=%s linked; git fsck --no-dangling") == "linked\n"


def pnpm_round(day):
    day.host("pnpm add left")
    store = snapshot(day.scene.home / ".local/share/pnpm")
    assert day.sandbox("pnpm add right; pnpm exec left; pnpm exec right").endswith("left\nright\n")
    assert {name: entry["content"] for name, entry in store.items()} == {
        name: entry["content"] for name, entry in
        snapshot(day.scene.home / ".local/share/pnpm").items()}
    assert day.host("pnpm add third; pnpm exec right").endswith("right\n")
    assert "Already up to date" in day.sandbox("pnpm install --offline")


def cargo_round(day):
    build = "cargo build --offline; target/debug/project"
    assert "Compiling answer" in day.host(build)
    assert "Compiling" not in day.sandbox(build)
    changed = day.sandbox("sed -i 's/ANSWER/ANSWER + 1/' src/main.rs; " + build)
    assert "Compiling project" in changed and "Compiling answer" not in changed
    again = day.host(build)
    # `apply` dates an edited file anew, so that no build on the host can miss it.
    assert ("Compiling answer" if day.draft else "Compiling") not in again
    assert again.endswith("43\n")


def jj_round(day):
    day.host("jj git init --colocate; jj config set --repo user.name Configured")
    day.sandbox("echo d > d; jj describe -m wrong; jj undo; jj commit -m by-jj; jj status")
    assert day.host("git log -1 --format='%s %cn'") == "by-jj Configured\n"


def refusals(day):
    result = inside(day.scene, "git config core.fsmonitor x || :; touch .git/hooks/pre-commit || :",
                    *day.draft)
    if day.draft:
        result = day.scene.beneath("apply", "work")
    said = result.stderr[result.stderr.find("beneath:"):] + result.stdout
    assert "core.fsmonitor" in said and ".git/hooks/pre-commit" in said
    day.host("! git config core.fsmonitor && test ! -e .git/hooks/pre-commit")


@DIRECT_AND_DRAFT
@pytest.mark.timeout(300)
def test_a_working_day(scene, canary, draft):
    with serving(scene.dir / "registry") as registry:
        day = Day(scene, registry, draft)
        for part in (git_round, worktree_round, pnpm_round, cargo_round, jj_round, refusals):
            part(day)
