"""Subdirectories, and the small things that people expect of `run` and `diff`."""

import os
import signal

import pytest

from harness import BENEATH, Link, need, populate
from harness.toolchains import use_tools
from sandboxed import Shell, inside, program, remedies
from terminal import Terminal


@pytest.fixture
def below(scene):
    """Keywords that start a command in a subdirectory of the workspace."""
    use_tools(scene)
    return {"cwd": populate(scene.workspace / "apps/web", {"page": "old\n", "gone": ""})}


@pytest.fixture
def terminal(scene):
    made = Terminal(scene)
    yield made
    made.close()


@pytest.mark.parametrize("tool, init", [("git", "git init -q"), ("jj", "jj git init")])
def test_below_a_checkouts_top_run_names_the_option_that_takes_it(scene, below, tool, init):
    options = use_tools(scene, tool)
    scene.sh(init)
    failed = inside(scene, f"{tool} status", *options, status=None, **below)
    assert failed.returncode != 0 and "add --top" in failed.stderr and not remedies(failed.stderr)

    script = f"{tool} status >/dev/null 2>&1; pwd; echo $PWD $BENEATH_WORKSPACE; touch ../../made"
    for where in (below, {}):
        result = inside(scene, script, *options, "--top", *([] if where else ["-C", "apps/web"]),
                        **where)
        assert result.stdout.split() == [str(below["cwd"])] * 2 + [str(scene.workspace)]
        assert result.stderr == ""
    said = inside(scene, "! touch ../../../escaped", "--top", **below).stderr
    assert "escaped" in scene.beneath("log", *said.split()[-2:], **below).stdout


def test_top_never_widens_the_workspace_to_the_home(scene):
    project = populate(scene.home / "project", {"f": ""})
    scene.sh("git init -q ~")
    for top in [(), ("--top",)]:
        result = inside(scene, "echo $BENEATH_WORKSPACE", *top, cwd=project)
        assert (result.stdout, result.stderr) == (f"{project}\n", "")


def test_verbs_find_a_draft_from_beneath_its_workspace(scene, below):
    scene.sh("git init -q")
    agent = Shell(scene, "--draft", "fix")
    said = inside(scene, "echo new > page; rm gone; touch ../../a ../../b; ! touch /x || exit 1",
                  "--top", "--draft", "fix", **below).stderr
    assert said.endswith("beneath: the draft fix has 2 files added, 1 file modified, "
                         "1 file deleted; see `beneath diff fix`\n")
    agent.end()

    def verb(*words, **keywords):
        return scene.beneath(*words, **below, **keywords).stdout

    assert len(verb("diff", "fix", "--name-status").splitlines()) == 4
    assert verb("diff", "fix", "--name-status", "page", "../../a") == "A\ta\nM\tapps/web/page\n"
    assert "/x  (guard)" in verb("log")
    assert verb("export", "--draft", "fix", "--any-type", "--from", scene.workspace,
                below["cwd"] / "page") == "new\n"
    assert "fix\t" in verb("--complete", "diff", "")
    verb("apply", "fix", "page")
    assert scene.sh("cat page; ls", **below).stdout == "new\ngone\npage\n"
    verb("undo", "fix")
    assert (below["cwd"] / "page").read_text() == "old\n"

    # The nearest draft of the name is meant, and -C is taken at its word.
    inside(scene, "touch near", "--draft", "fix", **below)
    assert verb("diff", "fix", "--name-status") == "A\tnear\n"
    verb("discard", "fix")
    verb("diff", "fix", "-C", ".", status=1)
    assert f"{below['cwd']}/page" in verb("why", "--draft", "fix", "page")
    verb("discard", "fix")
    scene.beneath("diff", "fix", status=1)


def test_the_call_that_a_draft_run_names_works_from_where_it_was_made(scene):
    other = populate(scene.dir / "it's", {"f": ""})
    assert inside(scene, ":", "-C", other, "--draft", "fix").stderr == ""
    call = inside(scene, "touch made", "-C", other, "--draft", "fix").stderr.split("`")[1]
    assert "made" in scene.sh(call.replace("beneath", '"$1"', 1), BENEATH).stdout


def test_the_command_is_told_its_workspace_and_draft(scene):
    script = "echo $BENEATH_WORKSPACE ${BENEATH_DRAFT-none}"
    stale = {"BENEATH_DRAFT": "outer"}
    assert inside(scene, script, env=stale).stdout == f"{scene.workspace} none\n"
    assert inside(scene, script, "--draft", "fix", "--clear-env").stdout.split()[1] == "fix"


def test_an_agent_without_its_profile_is_told_of_it(scene, workspace):
    program(workspace / "codex", "cat ~/.codex/AGENTS.md 2>/dev/null || :")
    populate(scene.home, {".codex/AGENTS.md": "mine"})
    said = scene.beneath("run", "--", "./codex").stderr
    result = scene.beneath("run", *said.rpartition("add ")[2].split(), "--", "./codex")
    assert (result.stdout, result.stderr) == ("mine", "")


def test_run_alone_starts_the_shell_but_only_on_a_terminal(scene, terminal):
    assert "terminal" in scene.beneath("run", status=2).stderr
    terminal.type("SHELL=/bin/dash PS1='inner> ' beneath run\n")
    terminal.expect("\ninner> ")
    terminal.type("echo $0:$BENEATH_WORKSPACE; exit 7\n")
    terminal.expect(f"/bin/dash:{scene.workspace}")
    terminal.expect(terminal.PROMPT)
    assert "status 7" in terminal.command("echo status $?")


def test_diff_pages_on_a_terminal_and_nowhere_else(scene, terminal):
    inside(scene, r"printf '\033]0;title\n' > long; seq 500 >> long", "--draft", "fix")
    paged = "PAGER='sed s/^/paged:/' beneath diff fix --color never"
    shown = terminal.command(paged)
    assert "paged:+500" in shown and "\x1b" not in shown
    assert "paged:+" not in terminal.command(f"{paged} | cat")
    assert "paged:+" not in terminal.command(f"BENEATH_PAGER= {paged}")

    need("less")
    terminal.type("TERM=xterm beneath diff fix --color never\n")
    assert "+500" not in terminal.expect(r"\+10\b(?s:.*):")
    terminal.type("q")
    assert "+500" not in terminal.expect(terminal.PROMPT)


def test_a_long_copy_shows_progress_on_a_terminal(scene, mount, terminal):
    """The source answers only once the progress has been seen."""
    source = mount(workspace=populate(scene.dir / "slow", {"data/file": "x"}))
    populate(scene.dir, {"source": Link(source.path)})
    source.daemon.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, source.pid, os.WSTOPPED | os.WNOWAIT)
    terminal.type("beneath seed fix --seed ../source/data=data\n")
    terminal.expect(r"\rCopying seeds: \d+")
    source.daemon.send_signal(signal.SIGCONT)
    terminal.expect("\r\x1b\\[Kbeneath: seeded draft fix with 1 file")
