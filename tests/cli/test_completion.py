"""The completions, in the real shells; and that they and the manual cover every verb and flag."""

import os
import pty
import re
import select

import pytest

from harness import BENEATH, REPO, need, populate, wait_until

SCRIPTS = REPO / "tools/install"
MAN = REPO / "docs/man"

# What is typed before Tab, and the line that it becomes.
LINES = [
    ("beneath unm", "beneath unmount"),
    ("beneath run --no-n", "beneath run --no-network"),
    ("beneath mount --links op", "beneath mount --links opaque"),
    ("beneath mount --links=op", "beneath mount --links=opaque"),
    ("beneath mount --config some-f", "beneath mount --config some-file"),
    ("beneath mount --read-only some-", "beneath mount --read-only some-dir/"),
    ("beneath diff fi", "beneath diff first-try"),
    ("beneath run --draft fi", "beneath run --draft first-try"),
    ("beneath run -- sha256s", "beneath run -- sha256sum"),
    ("beneath run -- cat some-f", "beneath run -- cat some-file"),
]
# Each shell is set up so that Ctrl-T appends the line being edited to $LINES_FILE, and clears it.
SHELLS = {
    "bash": (["--norc", "-i"], """
        PS1=; . /usr/share/bash-completion/bash_completion; . "$SCRIPTS/completion.bash"
        bind -x '"\\C-t": echo "$READLINE_LINE" >>"$LINES_FILE"; READLINE_LINE='
    """),
    "zsh": (["-fi"], """
        ln -s "$SCRIPTS/completion.zsh" ~/_beneath; fpath+=(~); autoload compinit; compinit -u -D
        note() { print -r -- $BUFFER >>$LINES_FILE; BUFFER= }; zle -N note; bindkey '^T' note
    """),
    "fish": (["--no-config", "-i"], """
        source $SCRIPTS/completion.fish; set fish_autosuggestion_enabled 0
        bind \\ct 'commandline >>$LINES_FILE; commandline ""'; bind \\t complete
    """),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_in_a_real_shell(scene, workspace, beneath, shell):
    populate(workspace, {"some-file": "", "some-dir": None})
    beneath("seed", "first-try", "--seed", "some-file=copy")
    options, setup = SHELLS[shell]
    noted = populate(scene.home, {"lines": "", "setup": setup}) / "lines"
    env = {"PATH": f"{BENEATH.parent}:/usr/bin:/bin", "SCRIPTS": SCRIPTS, "LINES_FILE": noted,
           "TERM": "xterm"}
    ours, theirs = pty.openpty()

    def type_and_wait(keys, count):
        def arrived():
            while select.select([ours], [], [], 0)[0]:
                os.read(ours, 65536)
            return noted.read_text().splitlines()[count:]
        os.write(ours, keys.encode())
        return wait_until(arrived, f"{shell} to take {keys!r}")[0].strip()

    with open(ours), open(theirs):
        scene.start("setsid", "--ctty", "--wait", need(shell), *options, env=env,
                    stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=False)
        type_and_wait('source ~/setup; echo ready >>"$LINES_FILE"\n', 0)
        for count, (typed, completed) in enumerate(LINES, 1):
            assert type_and_wait(f"{typed}\t\x14", count) == completed


def offered(beneath, *words):
    return {line.split("\t")[0] for line in beneath("--complete", *words).stdout.splitlines()[1:]}


@pytest.mark.parametrize("verb", ["sync", "checkpoint", "history", "rewind"])
def test_a_verb_that_takes_a_draft_offers_the_drafts(beneath, verb):
    beneath("seed", "first-try", "--pin")
    assert offered(beneath, verb, "") == {"first-try"}


def test_completion_and_the_manual_cover_every_verb_and_flag(beneath):
    manual = (MAN / "beneath.1.scd").read_text()
    sections = dict(re.findall(r"^##? ([^\n]+)\n(.*?)(?=^#|\Z)", manual, re.M | re.S))
    verbs = set(re.findall(r"^  (\w+)  +\S", beneath("--help").stdout, re.M))
    assert verbs == offered(beneath, "") - {"--help", "--version"}

    known = {"--version"}
    for verb in sorted(verbs):
        flags = set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", beneath(verb, "--help").stdout, re.M))
        assert flags == offered(beneath, verb, "--")
        own = MAN / f"beneath-{verb}.1.scd"
        text = sections[verb] + (own.read_text() if own.exists() else "")
        text += manual.split("# OPTIONS")[1].split("\n# ")[0]
        assert not flags - set(re.findall(r"\*(--[\w-]+)\*", text)), verb
        known |= flags
    assert set(re.findall(r"\*(--[\w-]+)\*", manual)) <= known
