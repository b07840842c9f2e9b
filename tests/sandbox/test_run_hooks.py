"""A user's checks and signatures on commits, with the real tools that make them."""

import re
import subprocess

import pytest

from harness import Link, need, populate, snapshot, wait_until
from harness.toolchains import use_tools
from sandboxed import DIRECT_AND_DRAFT, Shell, inside, program, remedies

COMMIT = "git commit -q --allow-empty -m second"
REJECT = "echo rejected by the hook >&2; exit 1"


@pytest.fixture(autouse=True)
def repository(scene):
    use_tools(scene)
    scene.sh("git init -q; git commit -q --allow-empty -m first")


def commands_in(said):
    """What beneath's advice says to run."""
    return re.findall(r"`([^`]+)`", said.rpartition("\nbeneath: ")[2])


def test_the_users_own_hooks_run_and_cannot_be_changed(scene):
    program(scene.home / "dotfiles/check", REJECT)
    populate(scene.home, {".githooks/pre-commit": Link("../dotfiles/check")})
    scene.sh("git config --global core.hooksPath '~/.githooks'")
    result = inside(scene, f"! rm ~/.githooks/pre-commit || exit 9; {COMMIT}", status=1)
    assert "rejected by the hook" in result.stderr


@pytest.mark.parametrize("how", ["git config core.hooksPath ~/hooks",
                                 "ln -s ~/hooks/pre-commit .git/hooks/"])
def test_a_hook_that_only_the_repository_leads_to_is_named(scene, how):
    hook = program(scene.home / "hooks/pre-commit", REJECT)
    scene.sh(how)
    options = remedies(inside(scene, COMMIT).stderr)
    assert options == ["--expose", str(hook)]
    assert "rejected by the hook" in inside(scene, COMMIT, *options, status=1).stderr


@DIRECT_AND_DRAFT
def test_husky_installs_again_and_its_hooks_run(scene, workspace, draft):
    options = (*use_tools(scene, "husky", "node"), *draft)
    populate(workspace, {".husky/pre-commit": REJECT})
    # Run by root, newer Node.js copies the owner of husky's own files too.
    scene.sh('husky; chown -R "$(id -u):$(id -g)" .husky')
    before = snapshot(workspace / ".husky")
    other = Shell(scene, *options)
    result = inside(scene, f"husky; {COMMIT}", *options, status=1)
    assert "rejected by the hook" in result.stderr and "refused" not in result.stderr
    assert "not kept" not in result.stderr
    inside(scene, "echo planted > .husky/_/h", *options)
    assert snapshot(workspace / ".husky") == before
    if not draft:
        other("! grep planted .husky/_/h")
    other.end()


def test_a_copied_directory_is_under_the_rules(scene, workspace):
    populate(workspace, {".husky/_/h": "canary", ".husky/_/other": ""})
    assert inside(scene, "cat .husky/_/h").stdout == "canary"
    for rule in ("--hide", "--deny"):
        assert inside(scene, "cat .husky/_/h", rule, "h", status=1).stdout == ""
    inside(scene, "! touch .husky/_/other", "--protect", "other")


def test_what_is_written_in_a_copied_directory_is_named_as_lost(scene, workspace):
    populate(workspace, {".husky/_/same": "a\n", ".husky/_/edited": "a\n"})
    assert inside(scene, "cd .husky/_; rm same; echo a > same").stderr == ""
    said = inside(scene, "cd .husky/_; echo b > edited; echo n > new; mkdir dir", "--quiet").stderr
    assert set(said.split("not kept: ")[1].split(".")[0].split(", ")) == {"edited", "new", "dir"}
    inside(scene, "echo n > .husky/_/new", "--draft", "work")
    assert inside(scene, "cat .husky/_/new", "--draft", "work").stdout == "n\n"


def test_a_directory_that_is_tracked_is_not_copied(scene):
    scene.sh("mkdir -p .husky/_; echo a > .husky/_/h; git add .; git commit -qm a\n"
             "echo b > .husky/_/h; git commit -qam b")
    inside(scene, "git checkout -q @~")
    assert scene.sh("cat .husky/_/h; git status -s").stdout == "a\n"


def test_husky_that_the_host_never_set_up_says_so(scene, workspace):
    options = use_tools(scene, "husky", "node")
    populate(workspace, {".husky/pre-commit": REJECT})
    said = inside(scene, "husky", *options).stderr
    assert commands_in(said) == ["npx husky"]
    scene.sh("husky")
    assert "rejected by the hook" in inside(scene, COMMIT, *options, status=1).stderr


def test_pre_commit_runs_from_the_hosts_cache_once_the_host_has_installed_it(scene, workspace):
    need("pre-commit")
    populate(scene.dir / "checks", {".pre-commit-hooks.yaml": "- {id: never, name: never, "
                                    "entry: rejected by the hook, language: fail}"})
    revision = scene.sh("cd ../checks; git init -q; git add .; git commit -qm a; git rev-parse @")
    populate(workspace, {".pre-commit-config.yaml": f"repos: [{{repo: {scene.dir}/checks, "
                         f"rev: '{revision.stdout.strip()}', hooks: [{{id: never}}]}}]"})
    (install,) = commands_in(inside(scene, "pre-commit install", status=None).stderr)
    scene.sh(f"git add .; {install} --install-hooks")
    result = inside(scene, COMMIT, status=1)
    assert "rejected by the hook" in result.stderr and "beneath: " not in result.stderr


def test_git_lfs_says_what_its_first_use_needs_and_then_works(scene):
    need("git-lfs")
    remote = scene.dir / "remote.git"
    scene.sh(f"git lfs install --skip-repo; git init -q --bare {remote}\n"
             f"git remote add origin file://{remote}")

    def push(word):
        return inside(scene, f"git lfs track '*.bin'; echo {word} > {word}.bin; git add .\n"
                             "git commit -qm asset; git push -q origin main", "--expose-rw", remote)

    def has(word):
        return scene.run("grep", "-rqs", word, remote / "lfs", status=None).returncode == 0

    install, make_up = commands_in(push("early").stderr)
    assert not has("early")
    scene.sh(f"{install}; {make_up.replace('REMOTE', 'origin')}")
    assert "beneath: " not in push("late").stderr
    assert has("early") and has("late")


def test_a_commit_is_signed_through_the_gpg_agent_on_request(scene):
    need("gpg-agent")
    # Under the usual name, its socket in /run/user would be that of the real user's agent.
    scene.env["GNUPGHOME"] = str(scene.home / ".gnupg-test")
    (scene.home / ".gnupg-test").mkdir(mode=0o700)
    try:
        scene.sh("gpg -q --batch --passphrase '' --quick-gen-key test@example.invalid ed25519\n"
                 "git config --global commit.gpgsign true\n"
                 "git config --global user.signingkey test@example.invalid")
        # From the second time on, gpg has files of its own in the private home.
        for first in ("", "mkdir -m 700 $GNUPGHOME;", ""):
            said = inside(scene, first + COMMIT, status=128).stderr
            assert said.endswith("add --gpg-agent\n") and not remedies(said)
        export = "gpg -q --batch --export-secret-keys 2>/dev/null | wc -c"
        result = inside(scene, f"{COMMIT}; {export}; find $GNUPGHOME -name '*.key'", "--gpg-agent")
        assert (result.stdout, result.stderr) == ("0\n", "")
        assert scene.sh(f"git verify-commit HEAD; {export}").stdout != "0\n"
    finally:
        scene.sh("gpgconf --kill all; gpgconf --remove-socketdir || :")


@pytest.mark.parametrize("key", ["id.pub", "id"])
def test_a_commit_is_signed_through_the_ssh_agent_on_request(scene, key):
    scene.env["SSH_AUTH_SOCK"] = str(scene.runtime / "agent")
    scene.start(need("ssh-agent"), "-D", "-a", scene.runtime / "agent", stdout=subprocess.DEVNULL)
    wait_until(lambda: scene.run("ssh-add", "-l", status=None).returncode == 1, "the agent")
    scene.sh(f"""mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id; ssh-add -q ~/.ssh/id
        echo "test@example.invalid $(cat ~/.ssh/id.pub)" > ~/signers
        git config --global gpg.format ssh; git config --global commit.gpgsign true
        git config --global gpg.ssh.allowedSignersFile ~/signers
        git config --global user.signingkey ~/.ssh/{key}""")
    said = inside(scene, COMMIT, status=128).stderr
    assert said.endswith("add --ssh-agent\n") and not remedies(said)
    result = inside(scene, f"{COMMIT}; git verify-commit HEAD; ls ~/.ssh", "--ssh-agent")
    assert result.stdout == "id.pub\n" and "beneath: " not in result.stderr
