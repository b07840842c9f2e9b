"""The private home, toolchains, caches, the environment and identity under `beneath run`."""

import re
import subprocess

import pytest

from harness import REPO, Canary, Link, need, populate, snapshot, wait_until
from sandboxed import inside


def environment(scene, *options, **env):
    printed = scene.beneath("run", *options, "--", "env", "-0", env=env).stdout
    return dict(entry.split("=", 1) for entry in printed.split("\0")[:-1])


def test_dot_names_are_private_and_kept_for_each_workspace(scene):
    populate(scene.home, {".login": "host"})
    other = populate(scene.dir / "other", {"f": ""})
    inside(scene, f"""test $HOME = {scene.home}; test ! -e ~/.login; echo mine > ~/.login
                      mkdir -p ~/.config/tool ~/.local/state/tool; ! touch ~/plain""")
    assert inside(scene, "cat ~/.login").stdout == "mine\n"
    inside(scene, "test ! -e ~/.login", "-C", other)
    assert (scene.home / ".login").read_text() == "host"
    assert not (scene.home / ".config/tool").exists()


def test_a_named_home_is_shared(scene):
    other = populate(scene.dir / "other", {"f": ""})
    inside(scene, "echo once > ~/.login", "--home", "agent")
    assert inside(scene, "cat ~/.login", "--home", "agent", "-C", other).stdout == "once\n"
    inside(scene, "test ! -e ~/.login")
    inside(scene, ":", "--home", "../escape", status=2)


def test_directories_that_variables_move_are_private_too(scene):
    moved = {name: populate(scene.dir / "disk" / name, {"secret": Canary.SECRET})
             for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "CARGO_HOME")}
    populate(scene.dir / "disk", {"XDG_CACHE_HOME/pip/p": "p", "CARGO_HOME/registry/r": "r"})
    before = snapshot(scene.dir / "disk")
    each = "for d in $XDG_CACHE_HOME $XDG_CONFIG_HOME $CARGO_HOME; do "
    inside(scene, each + "test ! -e $d/secret; touch $d/made; done", env=moved)
    result = inside(scene, each + "test -e $d/made; done; "
                    "cat $XDG_CACHE_HOME/pip/p $CARGO_HOME/registry/r", env=moved)
    assert result.stdout == "pr"
    assert snapshot(scene.dir / "disk") == before


def test_a_dot_name_that_is_a_link_on_the_host_is_private_too(scene):
    disk = populate(scene.dir / "disk/cache", {"secret": Canary.SECRET, "pip/p": "p"})
    populate(scene.home, {".cache": Link(disk)})
    before = snapshot(disk)
    inside(scene, "test ! -e ~/.cache/secret; echo made > ~/.cache/made")
    assert inside(scene, "cat ~/.cache/made ~/.cache/pip/p").stdout == "made\np"
    assert snapshot(disk) == before


def test_a_system_file_that_is_a_link_brings_its_target_alone(scene):
    populate(scene.dir / "system", {"etc/resolv.conf": Link("../run/resolve/stub.conf"),
                                    "run/resolve/stub.conf": "stub", "run/resolve/other": ""})
    scene.config.write_text(f"[run]\nsystem = {scene.dir}/system/etc\n"
                            f"system = {scene.dir}/system/etc/resolv.conf\n")
    result = inside(scene, "cd ../system; ls run/resolve; cat etc/resolv.conf")
    assert result.stdout == "stub.conf\nstub"


def test_toolchains_run_but_credentials_stay_out(scene):
    credentials = [".cargo/credentials.toml", ".config/git/credentials", ".git-credentials",
                   ".npmrc", ".netrc", ".config/gh/hosts.yml", ".aws/credentials", ".pypirc"]
    populate(scene.home, {
        **dict.fromkeys(credentials, Canary.SECRET),
        ".local/share/uv/tools/t/bin/tool": "#!/bin/sh\necho tool ran\n",
        ".local/bin/tool": Link("../share/uv/tools/t/bin/tool"),
        ".npmrc": f"_authToken={Canary.SECRET}",
        ".cargo/bin": None,
        ".cargo/config.toml": '[registry]\ntoken = "the canary\'s secret"\n[net]\nretry = 7\n',
    })
    (scene.home / ".local/bin/tool").chmod(0o755)
    with open(scene.home / ".gitconfig", "a") as config:
        config.write('[url "https://me:canary@example.invalid/"]\n insteadOf = ex:\n'
                     "[http]\n extraHeader = Authorization: canary\n")
    result = inside(scene, "tool; ! touch ~/.local/bin/new || exit 1\n"
                           "! touch ~/.cargo/bin/new || exit 1\n"
                           "git config -l; cat ~/.cargo/config.toml; ! grep -rs canary ~",
                    env={"PATH": f"{scene.home}/.local/bin:{scene.env['PATH']}"})
    for line in ["tool ran", "user.name=Test", "url.https://example.invalid/.insteadof=ex:",
                 "retry = 7"]:
        assert line in result.stdout.splitlines()
    assert "canary" not in result.stdout
    assert set(scene.sh("cd; grep -rl canary").stdout.split()) >= {
        *credentials, ".gitconfig", ".cargo/config.toml"}


def test_a_toolchain_that_leads_to_the_whole_home_is_left_out(scene):
    populate(scene.home, {".nvm": Link("."), "notes": Canary.SECRET})
    inside(scene, "test ! -e ~/notes; touch ~/.still-private", env={"PYENV_ROOT": scene.home})


def test_files_that_gits_user_config_names_are_there(scene):
    populate(scene.home, {
        "dotfiles/gitconfig": "[include]\npath = ~/work/identity\n"
                              "[core]\nexcludesFile = ~/ignored\nattributesFile = ~/.attrs\n",
        "dotfiles/secret": Canary.SECRET,
        "work/identity": "[user]\nname = Included\nemail = i@example.invalid\n",
        "ignored": "*.private\n",
        ".attrs": "*.x marked\n",
    })
    (scene.home / ".gitconfig").unlink()
    (scene.home / ".gitconfig").symlink_to("dotfiles/gitconfig")
    script = "git config user.name; git check-ignore a.private; git check-attr marked a.x"
    scene.sh("git init -q")
    result = inside(scene, script + "; test ! -e ~/dotfiles/secret")
    assert result.stdout == scene.sh(script).stdout == "Included\na.private\na.x: marked: set\n"


@pytest.mark.parametrize("cache", [".npm/_cacache", ".local/share/pnpm/store", ".cargo/registry",
                                   ".cache/pip", ".cache/uv", "go/pkg/mod", ".cache/go-build"])
def test_a_cache_is_warm_and_cannot_be_poisoned(scene, cache):
    inside(scene, f"mkdir -p ~/{cache}; touch ~/{cache}/cold")
    host = populate(scene.home / cache, {"kept": "kept", "changed": "good", "removed": ""})
    before = snapshot(host)
    inside(scene, f"cd ~/{cache}; echo bad > changed; rm removed; echo new > new")
    assert snapshot(host) == before
    populate(host, {"later": "later"})
    result = inside(scene, f"cd ~/{cache}; test ! -e removed; cat kept changed new later")
    assert result.stdout == "keptbad\nnew\nlater"


@pytest.fixture
def agent(scene):
    """An ssh-agent of the test's own, holding a new key."""
    path = scene.runtime / "agent"
    scene.start(need("ssh-agent"), "-D", "-a", path, stdout=subprocess.DEVNULL)
    scene.env["SSH_AUTH_SOCK"] = str(path)
    wait_until(lambda: scene.run("ssh-add", "-l", status=None).returncode == 1, "the agent")
    populate(scene.home, {".ssh/known_hosts": "known\n"})
    scene.sh("ssh-keygen -q -t ed25519 -N '' -C its-key -f ~/.ssh/id; ssh-add -q ~/.ssh/id")
    return path


def test_the_ssh_agent_passes_only_when_asked_and_keys_never(scene, agent):
    inside(scene, f'test -z "$SSH_AUTH_SOCK"; test ! -e {agent}; test ! -e ~/.ssh')
    for more in [(), ("--clear-env",)]:
        result = inside(scene, "ssh-add -l; ls ~/.ssh; ssh -G host.invalid >/dev/null",
                        "--ssh-agent", *more)
        assert result.stdout.endswith("its-key (ED25519)\nknown_hosts\n")
    refused = inside(scene, ":", "--ssh-agent", env={"SSH_AUTH_SOCK": None}, status=125)
    assert "Start an agent" in refused.stderr


def test_the_environment_passes_less_what_points_to_hidden_sockets(scene, agent):
    hidden = {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={agent}", "DOCKER_HOST": f"unix://{agent}",
              "TOOL_SOCKET": str(agent), "DISPLAY": ":99", "TMUX": f"{agent},1,0",
              "TMPDIR": str(scene.home)}
    kept = {"PLAIN": "a=b\nc", "EMPTY": "", "SERVICE": "tcp://127.0.0.1:1"}
    found = environment(scene, **hidden, **kept)
    wanted = {**scene.env, **kept, "PWD": str(scene.workspace),
              "BENEATH_WORKSPACE": str(scene.workspace)}
    del wanted["SSH_AUTH_SOCK"]
    assert found == wanted
    assert "DOCKER_HOST" in environment(scene, "--expose", agent, **hidden)


def test_the_environment_can_be_chosen(scene):
    found = environment(scene, "--clear-env", "--env", "KEPT", "--env", "SET=1", "--env", "UNSET",
                        KEPT="k", TOKEN="t")
    assert set(found) == {"HOME", "PATH", "PWD", "BENEATH_WORKSPACE", "KEPT", "SET"}
    # Only the command's loader is to hear of it: bubblewrap's runs on the host.
    result = scene.beneath("run", "--env", "LD_PRELOAD=./missing.so", "--", "true")
    assert result.stderr.count("missing.so") == 1


@pytest.mark.parametrize("profile", re.findall(r"^\[profile (\S+)\]",
                                               (REPO / "mount.conf").read_text(), re.MULTILINE))
def test_a_shipped_profile_keeps_one_login_for_all_workspaces(scene, profile):
    inside(scene, "echo once > ~/.login", "--profile", profile)
    other = populate(scene.dir / "other", {"f": ""})
    assert inside(scene, "cat ~/.login", "--profile", profile, "-C", other).stdout == "once\n"
    inside(scene, "test ! -e ~/.login")
