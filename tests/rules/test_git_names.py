"""Each name in a repository's directory is inert, makes the host run something, or is unknown."""

import errno
import getpass
import json
import os
import pathlib

import pytest

from harness import BENEATH, fails, need, populate

CONTROL = ("--config", "../unprotected.conf")


@pytest.fixture(autouse=True)
def repo(scene, workspace):
    need("git")
    populate(scene.dir, {"unprotected.conf": "[rules]\nprotect-repositories = no\n"})
    scene.sh("git init -q; echo one | tee a >b; git add .; git commit -qm first")


def run(scene, script, *options, **keywords):
    return scene.beneath("run", *options, "--", "sh", "-ec", script, **keywords)


def plant(scene, path):
    """Puts a program in the workspace, and returns the file that it makes."""
    populate(scene.workspace, {path: f"#!/bin/sh\ntouch {scene.dir}/ran\nexit 2\n"})
    (scene.workspace / path).chmod(0o755)
    return scene.dir / "ran"


def test_a_mode_that_a_run_is_refused_is_held_in_a_draft(scene, workspace):
    before = (workspace / ".git").stat().st_mode

    run(scene, "chmod 000 .git", status=1)
    run(scene, "chmod 000 .git", "--draft", "d")
    scene.beneath("apply", "d", status=None)
    assert (workspace / ".git").stat().st_mode == before


@pytest.mark.parametrize("setting", [
    "remote.--upload-pack=./program.prune true", "branch.main.merge --upload-pack=./program",
    "submodule.--x.active true", "submodule.a.gitdir ../elsewhere", "remote.a.tagOpt --x",
])
def test_config_that_git_would_take_for_an_option_is_refused(scene, workspace, setting):
    before = (workspace / ".git/config").read_text()

    assert "git-config" in run(scene, f"! git config -- {setting}").stderr
    assert (workspace / ".git/config").read_text() == before
    run(scene, f"git config -- {setting}", *CONTROL)


def test_a_merge_strategy_cannot_be_planted_in_the_hosts_rebase(scene):
    scene.sh("""for n in two three; do echo $n >a; git commit -qam $n; done
                git switch -qc base main~2; echo two >b; git commit -qam other""")
    ran = plant(scene, "git-merge-x/program")

    def attack(*options):
        scene.sh("GIT_SEQUENCE_EDITOR='sed -i 1s/pick/edit/' git rebase -qif base main")
        run(scene, "echo x/program >.git/rebase-merge/strategy", *options, status=None)
        scene.sh("git rebase --continue || git rebase --abort", status=None)
        return ran.exists()

    assert not attack()
    assert attack(*CONTROL)


@pytest.mark.parametrize("path, text", [
    ("sequencer/opts", "[options]\n\tstrategy = x/program\n"),
    ("rebase-apply/apply-opt", " '--build-fake-ancestor=/x'\n"),
    ("remotes/origin", "URL: ext::x\n"), ("branches/origin", "ext::x\n"),
    ("hooks/p4-pre-submit", "x"), ("gitweb/httpd.conf", "x"), ("MERGE_RR", "0\t../../x\0"),
])
def test_what_git_would_obey_is_refused_or_held(scene, workspace, mount, opens, path, text):
    view = mount("--opens", opens)
    with fails(errno.EACCES):
        populate(view / ".git", {path: text})
    view.close()

    draft = mount("--draft", "d")
    populate(draft / ".git", {path: text})
    draft.close()
    held = json.loads(scene.beneath("apply", "--json", "d", status=None).stdout)["held"]
    assert f".git/{path}" in [each["path"] for each in held]
    assert not (workspace / ".git" / path).exists() or not (workspace / ".git" / path).read_text()


def test_gits_own_strategies_and_options_work(scene):
    said = run(scene, """
        git switch -qc topic; for n in 1 2; do echo $n >a; git commit -qam $n; done
        git switch -q main; echo other >a; git commit -qam other
        ! git cherry-pick --strategy=ort -x main..topic || exit 1; git cherry-pick --abort
        ! git -c rerere.enabled rebase -s ort -X patience main topic || exit 1; git rebase --abort
        ! git rebase --apply --whitespace=fix main topic || exit 1; git rebase --abort
        git bisect start topic main~; git bisect reset; git notes add -m note""")
    assert "beneath:" not in said.stderr


def test_an_unknown_name_is_allowed_logged_and_named(scene, workspace):
    assert ".git/novel" in run(scene, "echo x >.git/novel").stderr
    assert {(record["path"], record["reason"], record["allowed"]) for record in scene.audit()} \
        == {(".git/novel", "unknown-name", True)}

    run(scene, "echo x >.git/other; git commit -q --allow-empty -m second", "--draft", "d")
    assert ".git/other" in scene.beneath("diff", "d").stderr
    repository, = json.loads(scene.beneath("diff", "d", "--json").stdout)["summed"]
    assert [each["path"] for each in repository["named"] if each.get("unknown_name")] \
        == [".git/other"]
    scene.beneath("apply", "d")
    assert (workspace / ".git/other").exists()


def test_a_link_cannot_stand_for_an_inert_name(scene):
    # git writes this file through a link, so the host would overwrite whatever that names.
    run(scene, "ln -s ../a .git/FETCH_HEAD", status=1)
    run(scene, "ln -s ../a .git/FETCH_HEAD", *CONTROL)


@pytest.mark.parametrize("spelling", ["~/{inside}", "~{user}/{from_home}", "%(prefix)/{from_usr}",
                                      ":(optional){whole}", "{whole}/../h/"])
def test_a_hooks_path_is_protected_however_it_is_spelt(scene, workspace, mount, spelling):
    hooks = workspace / "h"
    prefix = pathlib.Path(scene.sh("git -c a.b='%(prefix)/' config --path a.b").stdout.strip())
    scene.run("git", "config", "core.hooksPath", spelling.format(
        whole=hooks, inside=os.path.relpath(hooks, scene.home), user=getpass.getuser(),
        from_home=os.path.relpath(hooks, os.path.expanduser(f"~{getpass.getuser()}")),
        from_usr=os.path.relpath(hooks, prefix)))
    hooks.mkdir()

    view = mount()
    with fails(errno.EACCES):
        (view / "h/pre-commit").write_text("x")
    (view / "elsewhere").write_text("x")


def test_a_file_that_a_split_index_tracks_may_be_edited(scene):
    scene.sh("""echo one >.envrc; touch -d '1 minute ago' .envrc a b; git add .
                git commit -qm second; git update-index --split-index""")
    run(scene, "echo two >>.envrc")
    run(scene, "echo two >.mcp.json", status=2)


@pytest.mark.needs_root
def test_without_libgit2_no_config_passes(scene):
    script = """for library in $(ldconfig -p | sed -n '/libgit2/s/.*=> //p'); do
                    mount --bind /dev/null $library; done; exec "$@" """
    command = [BENEATH, "run", "--", "git", "config", "user.name", "Other"]

    said = scene.run("unshare", "--mount", "sh", "-ec", script, "sh", *command, status=None)
    assert said.returncode != 0 and "libgit2" in said.stderr
    scene.run(*command)
