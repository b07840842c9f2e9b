"""Real tools doing real work under `beneath run`, with nothing refused along the way."""

import os
import shutil

import pytest

from harness import BENEATH, Link, contents, populate, snapshot
from harness.toolchains import use_tools
from registries import cargo_project, serving
from sandboxed import DIRECT_AND_DRAFT, but_summary, inside


@pytest.fixture
def registry(scene):
    with serving(scene.dir / "registry") as made:
        yield made


def quietly(scene, script, *options, **keywords):
    """What the script prints; `beneath` must have nothing to say."""
    __tracebackhide__ = True
    result = inside(scene, script, *options, **keywords)
    assert "beneath:" not in but_summary(result.stderr)
    return result.stdout


@DIRECT_AND_DRAFT
def test_git(scene, canary, draft):
    populate(scene.workspace, {"a": "a\n", "out": Link(canary.file), "in": Link("a")})
    scene.sh("git init -q; git add .; git commit -qm first")
    assert quietly(scene, """
        test -z "$(git status --porcelain)"
        git switch -qc topic; echo b > b; git add b; git commit -qm second
        git switch -q main; echo more >> a; git stash -q; git stash pop -q; git commit -qam third
        git rebase -q main topic; git gc -q; git fsck --no-dangling
        git clone -q . copy; git init -q new; git log --format=%s""",
                   *draft) == "second\nthird\nfirst\n"
    assert scene.sh("git log --format=%s").stdout.count("\n") == (1 if draft else 3)


@DIRECT_AND_DRAFT
@pytest.mark.parametrize("colocate", ["--colocate", "--no-colocate"])
def test_jj(scene, draft, colocate):
    options = use_tools(scene, "jj")
    scene.sh(f"jj git init {colocate}; echo a > a; jj commit -m first")
    assert quietly(scene, """
        echo b > b; jj describe -m wrong; jj undo; jj commit -m second; jj status >/dev/null
        jj log --no-graph -r ::@- -T description""", *options, *draft) == "second\nfirst\n"


def test_jj_honours_the_repositorys_config_and_cannot_change_it(scene):
    options = use_tools(scene, "jj")
    scene.sh("""jj git init; jj commit -m fixed
                jj config set --repo 'revset-aliases."immutable_heads()"' '@-'""")
    before = snapshot(scene.home / ".config/jj")
    assert "immutable" in inside(scene, "jj describe @- -m moved", *options, status=1).stderr
    inside(scene, "! jj config set --repo ui.editor evil", *options)
    inside(scene, "! rm .jj/repo/config-id", *options)
    inside(scene, "jj git init new; cd new; jj config set --repo user.name Own", *options)
    assert quietly(scene, "cd new; jj config get user.name", *options) == "Own\n"
    assert snapshot(scene.home / ".config/jj") == before


@DIRECT_AND_DRAFT
def test_jj_honours_config_that_still_lies_in_the_repository(scene, draft):
    options = (*use_tools(scene, "jj"), *draft)
    scene.sh("jj git init")
    populate(scene.workspace, {".jj/repo/config.toml": '[user]\nname = "Old"\n'})
    script = "jj config get user.name"
    assert quietly(scene, script, *options) == "Old\n"
    assert inside(scene, "! grep -rs Old . ~/.config", "--hide", ".jj", *options).stdout == ""
    assert not (scene.workspace / ".jj/repo/config-id").exists()
    assert scene.sh(script).stdout == "Old\n"


def test_jj_snapshots_no_file_that_the_user_ignores_everywhere(scene):
    options = use_tools(scene, "jj")
    populate(scene.home, {"ignored": "*.private\n"})
    populate(scene.workspace, {"a.private": "", "b": ""})
    scene.sh("git config --global core.excludesFile '~/ignored'; jj git init")
    assert quietly(scene, "jj file list", *options) == "b\n"


@DIRECT_AND_DRAFT
def test_a_linked_worktree_commits_with_repo_and_harms_no_sibling(scene, draft):
    scene.sh("""git init -q; echo a > a; git add a; git commit -qm first
                git worktree add -q ../linked; git worktree add -q ../sibling
                cd ../sibling; echo staged > s; git add s""")
    linked = ("-C", scene.dir / "linked", *draft)

    def siblings_record():
        """Less its reflog, which `git gc` shortens, as it would on the host."""
        return {**contents(scene.workspace / ".git/worktrees/sibling"), "logs/HEAD": None}

    before = siblings_record()
    assert "--repo" in inside(scene, "git status", *linked, status=128).stderr

    quietly(scene, """echo b > b; git add b; git commit -qm second
                      git worktree prune || :; git gc -q || :""", "--repo", *linked)
    inside(scene, f"test ! -e {scene.workspace}/a", "--repo", *linked)
    assert siblings_record() == before
    if draft:
        assert scene.sh("git log --format=%s linked").stdout == "first\n"
        scene.beneath("apply", "-C", scene.dir / "linked", "work")
    else:
        hook = scene.workspace / ".git/hooks/pre-commit"
        assert str(hook) in inside(scene, f"touch {hook}", "--repo", *linked, status=1).stderr
    assert scene.sh("git log --format=%s linked").stdout == "second\nfirst\n"
    scene.sh("git fsck; cd ../sibling; git commit -qm kept")


def test_a_pointer_file_alone_grants_nothing(scene):
    scene.sh("git init -q ../victim; echo gitdir: $PWD/../victim/.git > .git")
    assert "--repo" in inside(scene, ":", "--repo", status=125).stderr
    inside(scene, "test ! -e ../victim/.git")


@DIRECT_AND_DRAFT
@pytest.mark.parametrize("colocate", ["--colocate", "--no-colocate"])
def test_a_second_jj_workspace_commits_with_repo(scene, draft, colocate):
    options = (*use_tools(scene, "jj"), "-C", scene.dir / "second", *draft)
    scene.sh(f"""jj git init {colocate}; jj config set --repo user.name Configured
                 jj commit -m first; jj workspace add ../second""")
    assert "--repo" in inside(scene, "! jj status", *options).stderr
    quietly(scene, "echo b > b; jj commit -m second", "--repo", *options)
    show = "jj log --no-graph -r 'subject(second)' -T 'committer.name()'"
    if draft:
        assert scene.sh(show + " --ignore-working-copy").stdout == ""
        scene.beneath("apply", "-C", scene.dir / "second", "work")
    assert scene.sh(show).stdout == "Configured"


@DIRECT_AND_DRAFT
def test_a_c_build(scene, draft):
    populate(scene.workspace, {
        "main.c": '#include <stdio.h>\nint main(void) { puts("built"); }\n',
        "Makefile": "main: main.o\n",
    })
    assert quietly(scene, "make -s; ./main; make -q", *draft) == "built\n"


@DIRECT_AND_DRAFT
def test_a_venv_with_pip(scene, registry, draft):
    pytest.importorskip("ensurepip")
    use_tools(scene)
    wheel = registry.add_wheel("greeter")
    assert quietly(scene, f"python3 -m venv .venv; .venv/bin/pip -q install --no-index {wheel}\n"
                          ".venv/bin/greeter", *draft) == "greeter\n"
    assert "Permission denied" in inside(scene, "tee -a .venv/bin/python3", *draft,
                                         status=1).stderr


def test_a_venv_whose_interpreter_lies_behind_links_in_the_home(scene):
    installed = scene.home / ".local/share/uv/python/cpython-3.0.1/bin"
    installed.mkdir(parents=True)
    shutil.copy(os.path.realpath("/usr/bin/python3"), installed / "python3.0")
    populate(scene.home, {
        ".local/share/uv/python/cpython-3.0": Link("cpython-3.0.1"),
        ".local/bin/python3": Link(scene.home / ".local/share/uv/python/cpython-3.0/bin/python3.0"),
    })
    quietly(scene, "~/.local/bin/python3 -m venv --without-pip .venv")
    result = scene.beneath("run", "--", ".venv/bin/python", "-c", "import sys; print(sys.prefix)")
    assert (result.stdout, result.stderr) == (f"{scene.workspace}/.venv\n", "")


@DIRECT_AND_DRAFT
def test_npm_installs_from_the_registry_and_from_the_hosts_cache(scene, registry, draft):
    options = (*use_tools(scene, "node", "npm"), *draft)
    for name in ("warm", "fresh"):
        registry.add_npm(name)
    populate(scene.workspace, registry.npm_project())
    scene.sh("npm cache add warm")
    (registry.directory / "warm-1.0.0.tgz").unlink()
    before = snapshot(scene.home / ".npm")
    assert quietly(scene, "npm install --silent --prefer-offline warm fresh\n"
                          "node_modules/.bin/warm; node -p 'require(\"fresh\")'",
                   *options) == "warm\nfresh\n"
    assert snapshot(scene.home / ".npm") == before


def test_pnpm_uses_the_hosts_store_from_any_directory(scene, registry):
    options = use_tools(scene, "node", "pnpm")
    populate(scene.workspace / "packages/web", registry.npm_project())
    script = "cd packages/web; pnpm store path"
    assert quietly(scene, script, *options) == scene.sh(script).stdout
    populate(scene.home, {".config/pnpm/rc": f"store-dir={scene.dir}/store\n"})
    assert quietly(scene, script, *options) == scene.sh(script).stdout


@pytest.mark.needs_root
def test_pnpm_uses_the_hosts_store_on_another_filesystem(scene):
    options = use_tools(scene, "node", "pnpm")
    disk = scene.dir / "disk"
    disk.mkdir()
    result = scene.run("unshare", "--mount", "sh", "-ec", f"""
        mount -t tmpfs none {disk}; cd {disk}; mkdir .pnpm-store project; cd project
        echo {{}} > package.json; pnpm store path; "$@" -- pnpm store path""",
                       "sh", BENEATH, "run", *options)
    on_host, in_sandbox = result.stdout.splitlines()
    assert on_host == in_sandbox and on_host.startswith(f"{disk}/.pnpm-store")


def test_what_cargo_built_inside_is_not_built_again_on_the_host(scene):
    options = use_tools(scene, "cargo")
    populate(scene.workspace, cargo_project())
    build = "cargo build --offline 2>&1"
    assert "Compiling answer" in quietly(scene, build, *options)
    assert not (scene.home / ".cargo").exists()
    assert "Compiling" not in scene.sh(build).stdout + quietly(scene, build, *options)


def test_go_builds_from_the_hosts_module_cache(scene, registry):
    options = use_tools(scene, "go")
    registry.add_go("example.invalid/dep")
    scene.env.update(GOPROXY=registry.url, GOSUMDB="off", GOFLAGS="-mod=mod")
    populate(scene.workspace, {
        "go.mod": "module project\ngo 1.19\nrequire example.invalid/dep v1.0.0\n",
        "main.go": 'package main\nimport "example.invalid/dep"\nfunc main() { print(dep.Word) }\n',
    })
    scene.sh("go mod download example.invalid/dep")
    before = snapshot(scene.home / "go")
    assert quietly(scene, "go build; ./project 2>&1", "--no-network", *options) == "warm"
    assert snapshot(scene.home / "go") == before


@DIRECT_AND_DRAFT
def test_sqlite_in_wal_mode_from_two_processes(scene, draft):
    assert quietly(scene, """
        sqlite3 db 'pragma journal_mode=wal; create table t(n)'
        fill() { seq 200 | sed 's/.*/insert into t values(&);/' | sqlite3 -cmd '.timeout 60000' \
                 -cmd 'pragma synchronous=off' db; }
        fill & fill; wait $!
        sqlite3 db 'select count(*) from t; pragma integrity_check'""", *draft) == "wal\n400\nok\n"
