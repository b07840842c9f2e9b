"""Calling the program: help, wrong calls, and where its settings come from."""

import os
import pty
import re

import pytest

from harness import BENEATH, mounts_beneath, populate

VERBS = ("run mount unmount list stop log why allow doctor diff apply undo sync discard seed "
         "checkpoint history rewind export check").split()


def test_version(beneath):
    assert re.fullmatch(r"beneath \d+\.\d+\.\d+\n", beneath("--version").stdout)


def test_help_lists_the_verbs(beneath):
    assert re.findall(r"^  (\w+)  +\S", beneath("--help").stdout, re.M) == VERBS
    assert beneath(status=2).stderr == beneath("help").stdout


@pytest.mark.parametrize("verb", VERBS)
def test_each_verb_has_help_with_an_example(scene, beneath, verb):
    scene.config.write_text("rubbish")
    text = beneath(verb, "--help").stdout
    assert text.startswith(f"Usage: beneath {verb}")
    assert f"beneath {verb}" in text.split("Example:")[1]
    assert max(map(len, text.splitlines())) <= 100
    assert beneath("help", verb).stdout == text


@pytest.mark.parametrize("words, heading, names", [
    ([], "History", ["checkpoint", "history", "rewind"]),
    (["run"], "Drafts", ["--draft", "--throwaway", "--quota", "--pin"]),
    (["why"], "Network", ["--no-network", "--allow-host"]),
])
def test_help_is_grouped_under_headings(beneath, words, heading, names):
    groups = re.findall(r"^(\w+).*:\n((?:  .*\n)*)", beneath(*words, "--help").stdout, re.M)
    assert all(lines for _, lines in groups)
    assert re.findall(r"^  (\S+)", dict(groups)[heading], re.M) == names


@pytest.mark.parametrize("no_color, coloured", [(None, True), ("", True), ("1", False)])
def test_colour_on_a_terminal_heeds_no_color(scene, no_color, coloured):
    ours, theirs = pty.openpty()
    with open(ours, "rb", 0) as screen, open(theirs, "wb") as terminal:
        scene.beneath("--help", stdout=terminal, env={"NO_COLOR": no_color, "TERM": "xterm"})
        assert (b"\033[" in screen.read(4096)) == coloured


def test_output_that_cannot_be_written_is_a_failure(scene):
    assert "standard output" in scene.sh('"$1" --version >/dev/full', BENEATH, status=1).stderr


@pytest.mark.parametrize("words, message", [
    (["moutn"], 'did you mean "mount"?'),
    (["\033[2J"], 'unknown verb "\\x1b[2J"'),
    (["--draft", "x", "run"], "a verb must come before --draft"),
    (["mount"], "needs WORKSPACE"),
    (["mount", "a", "b", "c"], '"c" is one argument too many'),
    (["mount", "--readonly", "."], "did you mean --read-only?"),
    (["mount", "-guard", "."], "did you mean --guard?"),
    (["mount", "--read", "."], "no option --read"),
    (["mount", "--no-network", "."], "mount has no option --no-network"),
    (["mount", "--read-only=no", "."], "takes no value"),
    (["mount", ".", "--hide"], "--hide needs a value"),
    (["mount", "--hide", "--", "."], "--hide needs a value"),
    (["mount", "--hide", "a[", "."], "never closed"),
    (["mount", "--links", "gone", "."], "shown|opaque"),
    (["mount", "--profile", "nothing", "."], 'unknown profile "nothing"'),
    (["run", "--draft", "", "--", "touch", "x"], "--draft needs a value"),
    (["run", "--draft", "--read-only", "--", "touch", "x"], "--draft needs a value"),
    (["run", "--hide", "--no-network", "--", "touch", "x"], "--hide needs a value"),
    (["run", "--"], "COMMAND"),
])
def test_a_wrong_call_exits_2_and_does_nothing(scene, beneath, workspace, words, message):
    result = beneath(*words, status=2)
    assert message in result.stderr and result.stdout == ""
    assert not mounts_beneath(scene.dir) and not os.listdir(workspace)


def test_a_host_path_as_a_pattern_is_refused(beneath, workspace):
    for call in (["mount", workspace], ["why", ".env"]):
        assert "write /.env" in beneath(*call, "--hide", workspace / ".env", status=2).stderr


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_arguments_are_bytes(scene, mount, locale):
    odd = os.fsdecode(b"caf\xe9")
    workspace = populate(scene.dir / odd, {odd: "", "café": "", "-x": "", "kept": ""})
    view = mount("--hide", odd, "--hide=café", "--hide", "-x", workspace=workspace,
                 env={"LC_ALL": locale})
    assert os.listdir(view) == ["kept"]


def test_options_end_at_the_command(beneath):
    assert beneath("run", "echo", "--help", "--", "-C").stdout == "--help -- -C\n"


def test_the_layers_of_settings(scene, workspace, mount):
    populate(workspace, dict.fromkeys(["user", "named", "profile", "flag"], ""))
    scene.config.write_text("hide = user\nread-only = yes\n[profile p]\nhide = profile\n")
    populate(scene.dir, {"named.conf": "hide = named\n"})

    view = mount()
    assert sorted(os.listdir(view)) == ["flag", "named", "profile"]
    assert os.statvfs(view).f_flag & os.ST_RDONLY

    view = mount("--profile", "p", "--hide", "flag", "--no-read-only")
    assert os.listdir(view) == ["named"]
    assert not os.statvfs(view).f_flag & os.ST_RDONLY

    assert sorted(os.listdir(mount("--config", "named.conf"))) == ["flag", "profile", "user"]


def test_settings_in_the_workspace_are_not_read(workspace, beneath):
    populate(workspace, dict.fromkeys(["mount.conf", "beneath/mount.conf", ".beneath"], "rubbish"))
    beneath("run", "--", "true", env={"XDG_CONFIG_HOME": "."})
    beneath("run", "--config", "beneath/mount.conf", "--", "true", status=125)


@pytest.mark.parametrize("spoil, message", [
    (lambda path: path.write_text("\nhdie = x"), 'mount.conf:2: unknown key "hdie"; did you mean'),
    (lambda path: path.write_text("hide = x", encoding="utf-16"), "save it as UTF-8"),
    (lambda path: path.write_text("#" * (2 << 20)), "the limit for settings"),
    (lambda path: path.symlink_to("gone"), "No such file"),
    (lambda path: path.mkdir(), "Is a directory"),
], ids=["key", "utf-16", "size", "dangling", "directory"])
def test_bad_settings_stop_everything(scene, beneath, workspace, spoil, message):
    spoil(scene.config)
    assert message in beneath("mount", workspace, status=1).stderr
    assert message in beneath("run", "--", "touch", "x", status=125).stderr
    assert not mounts_beneath(scene.dir) and not os.listdir(workspace)


def test_settings_can_come_from_a_pipe(workspace, beneath):
    populate(workspace, {"a": "", "b": ""})
    assert beneath("run", "--config", "/dev/stdin", "--", "ls", input="hide = a").stdout == "b\n"
