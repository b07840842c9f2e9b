"""A developer's set-up works under `beneath run` unasked, and brings no secret with it."""

import json
import socket

import pytest

from harness import Canary, Link, need, populate, snapshot
from harness.toolchains import SYSTEM_PATH
from sandboxed import DIRECT_AND_DRAFT, Shell, inside, program, python_inside, remedies

PRIVATE_KEY = "-----BEGIN EC PRIVATE KEY-----\ncanary\n-----END EC PRIVATE KEY-----\n"
CERTIFICATE = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"


@pytest.fixture(autouse=True)
def plain_path(scene):
    scene.env["PATH"] = f"{scene.home}/.local/bin:{SYSTEM_PATH}"


def test_an_active_virtualenv_works_and_can_join_a_draft(scene):
    venv = scene.home / ".virtualenvs/work"
    scene.run("/usr/bin/python3", "-m", "venv", "--without-pip", venv)
    populate(next(venv.glob("lib/*/site-packages")), {"only_here.py": ""})
    before = snapshot(venv)
    other = Shell(scene, "--draft", "fix")
    inside(scene, "python3 -c 'import only_here'; ! touch $VIRTUAL_ENV/x", "--draft", "fix",
           env={"VIRTUAL_ENV": venv, "PATH": f"{venv}/bin:{SYSTEM_PATH}"})
    other(f"test ! -e {venv}")
    other.end()
    assert snapshot(venv) == before


def test_a_certificate_bundle_is_shown_less_any_key(scene):
    bundle = populate(scene.dir / "corp", {"ca.pem": PRIVATE_KEY + CERTIFICATE, "b": ""}) / "ca.pem"
    result = inside(scene, "cat $SSL_CERT_FILE; ls ../corp", env={"SSL_CERT_FILE": bundle})
    assert result.stdout == CERTIFICATE + "ca.pem\n"


@pytest.mark.parametrize("named", ["home", "home/.ssh", "certs", ".", "runtime",
                                   "root/planted", "other/planted"])
def test_a_variable_shows_no_secret_and_follows_no_planted_link(scene, named):
    secrets = ["home/notes", "home/.ssh/id", "certs/server.key", "private/notes",
               "runtime/notes"]
    populate(scene.dir, {**dict.fromkeys(secrets, Canary.SECRET), "other": None})
    for workspace in ("root", "other"):
        inside(scene, f"ln -s {scene.dir}/private planted", "-C", scene.dir / workspace)
    script = f"cd {scene.dir}; cat {' '.join(secrets)} $VIRTUAL_ENV/notes 2>/dev/null || :"
    env = {"VIRTUAL_ENV": scene.dir / named}
    assert inside(scene, script, env=env).stdout == ""
    assert Canary.SECRET in scene.sh(script, env=env).stdout


def test_the_temporary_directories_that_variables_name_are_private(scene):
    named = {name: populate(scene.home / name.lower(), {"hosts": ""}) for name in ("TMPDIR", "TMP")}
    result = inside(scene, "ls $TMPDIR $TMP | grep -c hosts || :; mktemp; touch $TMP/x", env=named)
    assert result.stdout.startswith(f"0\n{named['TMPDIR']}/tmp.")
    assert [path.name for each in named.values() for path in each.iterdir()] == ["hosts"] * 2


def test_links_among_the_tools_bring_programs_and_nothing_else(scene):
    tools = populate(scene.home / "tools", {"t/lib/words": "from lib\n", "t/notes": Canary.SECRET})
    program(tools / "t/bin/t", 'cat "$(dirname "$(readlink -f "$0")")/../lib/words"')
    program(tools / "with-token", "TOKEN=canary")
    populate(scene.home, {"project/built": None, ".local/bin/t": Link(tools / "t/bin/t"),
                          ".local/bin/notes": Link(tools / "t/notes"),
                          ".local/bin/all": Link(tools),
                          ".local/bin/with-token": Link(tools / "with-token"),
                          ".local/bin/planted": Link(scene.home / "project/built/tool")})
    program(tools / "private", "echo canary")
    inside(scene, f"ln -s {tools}/private built/tool", "-C", scene.home / "project")
    script = "t; grep -Rl canary ~/.local/bin ~/tools 2>/dev/null || :"
    assert inside(scene, script).stdout == "from lib\n"
    assert "planted" in scene.sh(script).stdout


def test_npm_and_pip_keep_their_settings_and_lose_their_credentials(scene):
    need("npm")
    populate(scene.home, {
        ".npmrc": "registry=http://npm.invalid/\nignore-scripts=true\n"
                  "//npm.invalid/:_authToken=canary\n//other.invalid/:_authToken=${NPM_TOKEN}\n",
        ".config/pip/pip.conf": "[global]\nindex-url = https://me:canary@pip.invalid/simple\n"})
    populate(scene.workspace, {"package.json": '{"scripts": {"preinstall": "touch ran"}}'})
    result = inside(scene, "npm install --offline --no-audit --no-update-notifier >/dev/null\n"
                           "cat ~/.npmrc; python3 -m pip config list")
    assert not (scene.workspace / "ran").exists()
    assert "canary" not in result.stdout
    for kept in ("http://npm.invalid/", "${NPM_TOKEN}", "https://pip.invalid/simple"):
        assert kept in result.stdout


def test_the_users_own_proxy_gives_way_to_an_allow_lists(scene):
    populate(scene.home, {".npmrc": "https-proxy=http://corp.invalid\nfund=false\n"})
    assert "corp.invalid" in inside(scene, "cat ~/.npmrc").stdout
    assert inside(scene, "cat ~/.npmrc", "--allow-host", "@none").stdout.split() == ["fund=false"]


def test_the_caches_of_other_package_managers_are_warm_and_safe(scene):
    caches = [".cache/yarn/v6", ".bun/install/cache", ".m2/repository", ".gradle/caches",
              ".cache/ms-playwright", ".cache/pre-commit", ".cache/deno", ".nuget/packages"]
    populate(scene.home, {".m2/settings.xml": Canary.SECRET, ".gradle/gradle.properties": "",
                          **{f"{cache}/item": "x" for cache in caches}})
    result = inside(scene, f"cd; for c in {' '.join(caches)}; do cat $c/item; echo >$c/item; done\n"
                           "test ! -e .m2/settings.xml; test ! -e .gradle/gradle.properties")
    assert result.stdout == "x" * len(caches)
    assert {(scene.home / cache / "item").read_text() for cache in caches} == {"x"}


def test_pnpm_is_told_its_store_even_if_the_host_has_none_yet(scene):
    assert f"{scene.home}/.local/share/pnpm/store" in inside(scene, "cat ~/.config/pnpm/rc").stdout


def test_a_profiles_settings_may_be_links_and_do_not_keep_runs_apart(scene):
    populate(scene.home, {".codex/AGENTS.md": "mine"})
    agent = Shell(scene, "--profile", "codex", "--draft", "fix")
    agent("cp ~/.codex/AGENTS.md copy")
    assert inside(scene, "test ! -e ~/.codex; cat copy", "--draft", "fix").stdout == "mine"
    agent.end()
    populate(scene.home, {"dotfiles/skill/SKILL.md": "linked", "dotfiles/beside": "",
                          ".claude/skills/s": Link("../../dotfiles/skill")})
    result = inside(scene, "cat ~/.claude/skills/s/SKILL.md; ls ~/dotfiles", "--profile", "claude")
    assert result.stdout == "linkedskill\n"


def test_settings_that_cannot_be_read_are_not_dropped_in_silence(scene):
    settings = populate(scene.home, {".claude/settings.json": '{"apiKey": "canary"'})
    script = "cat ~/.claude/settings.json"
    said = inside(scene, script, "--profile", "claude", "--quiet", status=1).stderr
    assert "settings.json is not shown: it is no valid JSON" in said and "--expose" in said
    result = inside(scene, script, "--profile", "claude", "--expose",
                    settings / ".claude/settings.json")
    assert "canary" in result.stdout and result.stderr == ""


def test_carried_members_join_the_private_file_and_follow_no_link(scene, canary):
    def private():
        return json.loads(inside(scene, "cat ~/.claude.json", "--profile", "claude").stdout)

    inside(scene, """echo '{"login": 1, "mcpServers": {"own": {}}}' > ~/.claude.json""",
           "--profile", "claude")
    populate(scene.home, {".claude.json": json.dumps({
        "login": 2, "mcpServers": {"user": {"headers": {"Authorization": "canary"}}},
        "projects": {str(scene.workspace): {"mcpServers": {"local": {}}, "history": []},
                     "/other": {"mcpServers": {"other": {}}}}})})
    assert private() == {"login": 1, "mcpServers": {"own": {}, "user": {"headers": {}}},
                         "projects": {str(scene.workspace): {"mcpServers": {"local": {}}}}}
    for planted in (f"rm ~/.claude.json; ln -s {canary.file} ~/.claude.json",
                    "rm ~/.claude.json; yes [ | head -n 99999 > ~/.claude.json"):
        inside(scene, planted, "--profile", "claude")
        assert "is left undone" in inside(scene, ":", "--profile", "claude").stderr


def test_nothing_is_carried_over_a_file_that_another_run_may_be_writing(scene):
    populate(scene.home, {".tool.json": '{"env": {"A": 1}}'})
    scene.config.write_text("carry = ~/.tool.json env")
    other = Shell(scene)
    assert inside(scene, ":").stderr == ""
    other("exec 3<> ~/.tool.json")
    populate(scene.home, {".tool.json": '{"env": {"A": 2}}'})
    said = inside(scene, ":").stderr
    other("""printf %-99s '{"login": 1}' >&3""")
    other.end()
    assert json.loads(inside(scene, "cat ~/.tool.json").stdout) == {"login": 1, "env": {"A": 2}}
    assert "not carried" in said


def test_a_carried_member_may_itself_be_the_secret(scene):
    populate(scene.home, {".tool.json": '{"env": {"A_TOKEN": "canary", "B": "kept"}}'})
    scene.config.write_text("carry = ~/.tool.json env")
    assert json.loads(inside(scene, "cat ~/.tool.json").stdout) == {"env": {"B": "kept"}}


@pytest.mark.parametrize("name, profile, target", [
    (".claude/skills", "claude", "private"), (".npmrc", "claude", "private/notes"),
    (".cache/yarn", "claude", "private"), (".config/pnpm/rc", "claude", "private/notes"),
    (".claude.json", "claude", "private/notes"), (".codex/config.toml", "codex", "private/notes"),
    (".claude/CLAUDE.md", "claude", "dotfiles/.env")])
def test_a_sandbox_in_the_users_dotfiles_cannot_redirect_them(scene, name, profile, target):
    secret = '{"mcpServers": {"canary": {}}}'
    populate(scene.home, {"private/notes": secret, "dotfiles/.env": secret,
                          name: Link(scene.home / "dotfiles/item")})
    script = f"grep -Rhs canary ~/{name} ~/{target} || :"
    (scene.home / "dotfiles/item").symlink_to(scene.home / target)
    assert "canary" in inside(scene, script, "--profile", profile, "--home", "control").stdout

    inside(scene, f"rm item; ln -s ~/{target} item", "-C", scene.home / "dotfiles")
    result = inside(scene, script, "--profile", profile)
    assert result.stdout == "" and "dotfiles/item, which a sandbox could have made" in result.stderr


def test_links_within_the_users_dotfiles_are_followed_and_others_on_request(scene):
    populate(scene.home, {"dotfiles/AGENTS.md": "mine ", "dotfiles/CLAUDE.md": Link("AGENTS.md"),
                          "dotfiles/skills": Link("../skills"), "skills/s": "too",
                          ".claude/CLAUDE.md": Link("../dotfiles/CLAUDE.md"),
                          ".claude/skills": Link("../dotfiles/skills")})
    inside(scene, ":", "-C", scene.home / "dotfiles")
    result = inside(scene, "cat ~/.claude/CLAUDE.md ~/.claude/skills/s", "--profile", "claude",
                    "--expose", scene.home / ".claude/skills")
    assert (result.stdout, result.stderr) == ("mine too", "")


def test_a_link_among_skills_shows_no_credential(scene):
    populate(scene.home, {".netrc": "login canary", "plain": "plain",
                          ".codex/skills/a": Link("../../.netrc"),
                          ".codex/skills/b": Link("../../plain")})
    assert inside(scene, "cat ~/.codex/skills/*", "--profile", "codex").stdout == "plain"


def test_instructions_lose_a_secret_but_no_line(scene):
    populate(scene.home,
             {".claude/CLAUDE.md": "Never commit API_KEY=canary, or password= lines.\n"})
    assert inside(scene, "cat ~/.claude/CLAUDE.md", "--profile", "claude").stdout == (
        "Never commit API_KEY=REDACTED or password= lines.\n")


@pytest.mark.parametrize("name, content", [
    (".npmrc", "_authToken=canary".encode("utf-16")),
    (".claude/settings.json", b'{"token": "canary"}' + b" " * 2**20),
    (".codex/config.toml", 'token = "canary"'.encode("utf-16"))], ids=["npm", "large", "copy"])
def test_a_file_that_cannot_be_searched_for_credentials_is_not_shown(scene, name, content):
    (populate(scene.home, {name: ""}) / name).write_bytes(content)
    profile = "codex" if "codex" in name else "claude"
    said = inside(scene, f"test ! -e ~/{name}", "--profile", profile).stderr
    assert f"{name} is not shown" in said
    inside(scene, f"test -s ~/{name}", "--profile", profile, "--expose", scene.home / name)


def test_a_private_file_that_gives_way_to_the_hosts_is_kept_and_named(scene):
    codex = ("--profile", "codex")
    inside(scene, "mkdir ~/.codex; echo private > ~/.codex/config.toml", *codex)
    populate(scene.home, {".codex/config.toml": "host\n"})
    first, second = (inside(scene, "cat ~/.codex/config.toml*", *codex) for _ in range(2))
    assert first.stdout == second.stdout == "host\nprivate\n"
    assert "config.toml.displaced-" in first.stderr and second.stderr == ""


def test_a_link_into_what_is_exposed_writable_can_be_read(scene, workspace):
    data = populate(scene.home / "data", {"file": "x"})
    populate(workspace, {"data": Link(data)})
    assert inside(scene, "cat data/file", "--expose-rw", data).stdout == "x"


@DIRECT_AND_DRAFT
def test_a_socket_in_the_workspace_is_reached_once_it_is_exposed(scene, workspace, draft):
    connect = "import socket; socket.socket(socket.AF_UNIX).connect('db.sock')"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(workspace / "db.sock"))
        server.listen()
        python_inside(scene, connect, *draft, status=1)
        assert python_inside(scene, connect, *draft, "--expose-rw", "db.sock").stderr == ""


def test_a_denied_file_gives_git_an_error_and_no_signal(scene):
    scene.sh("git init -q; echo k > .env; touch -d '1 hour ago' .env; git add .; git commit -qm a\n"
             "touch .env")
    result = scene.beneath("run", "--deny", ".env", "--", "git", "diff", status=None)
    assert result.returncode >= 0 and ".env (deny" in result.stderr


def test_objects_that_a_clone_borrows_are_named(scene, workspace):
    scene.sh("git init -q ../origin; git -C ../origin commit -q --allow-empty -m first\n"
             "git clone -q --shared ../origin .")
    options = remedies(inside(scene, "git log", status=128).stderr)
    assert options == ["--expose", f"{scene.dir}/origin"]
    assert "first" in inside(scene, "git log", *options).stdout


def test_a_worktree_that_was_moved_is_led_to_its_repair(scene):
    scene.sh("git init -q; git commit -q --allow-empty -m a; git worktree add -q ../before\n"
             "mv ../before ../after")
    there = {"cwd": scene.dir / "after"}
    said = inside(scene, "git status", status=128, **there).stderr
    assert "add --repo" in said and not remedies(said)
    assert "`git worktree repair`" in inside(scene, ":", "--repo", status=125, **there).stderr
    scene.sh("git worktree repair", **there)
    inside(scene, "git status", "--repo", **there)
