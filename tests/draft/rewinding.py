"""What the tests of history share."""

import json
import subprocess

import pytest

from drafting import Draft, shape
from harness import BENEATH

BOTH = pytest.mark.parametrize("name", [None, "work"], ids=["recorded", "draft"])
# So that a test on a slow machine gets no checkpoint that it did not ask for.
NO_PAUSE = ("--checkpoint-pause", "0")


def tree(root):
    """What a rewind has to bring back: content, mode, and which names are one file."""
    return {name: {**each, "xattrs": None} for name, each in shape(root).items()}


class Story:
    """The history of a draft, or with no name that of the workspace's recorded runs."""

    def __init__(self, scene, name=None):
        self.scene = scene
        self.name = name
        self.options = (*NO_PAUSE, *(("--draft", name) if name else ("--record",)))

    @property
    def dir(self):
        within = f"drafts/{self.name}/" if self.name else ""
        [found] = self.scene.state.glob(f"workspaces/*/{within}history")
        return found

    def sh(self, script, *options, **keywords):
        """Runs a script in a sandbox."""
        __tracebackhide__ = True
        return self.scene.beneath("run", *self.options, *options, "--", "sh", "-ec", script,
                                  **keywords)

    def mount(self, *options, **keywords):
        return self.scene.mount(*self.options, *options, **keywords)

    def shell(self, *options):
        return Shell(self.scene, *self.options, *options)

    def arguments(self, verb, *rest):
        return (verb, *([self.name] if self.name else []), *map(str, rest))

    def run(self, verb, *rest, **keywords):
        __tracebackhide__ = True
        return self.scene.beneath(*self.arguments(verb, *rest), **keywords)

    def checkpoint(self, *rest):
        return int(self.run("checkpoint", *rest).stdout)

    def checkpoints(self):
        return json.loads(self.run("history", "--json").stdout)["checkpoints"]

    def rewind(self, number, *rest, **keywords):
        __tracebackhide__ = True
        return json.loads(self.run("rewind", "--json", "--to", number, *rest, **keywords).stdout)

    def stuck(self, number, *rest):
        """Why a rewind is refused, by path. It must have changed nothing."""
        before = self.tree()
        result = self.rewind(number, *rest, status=1)
        assert not result["done"] and not result["whole"] and self.tree() == before
        return {each["path"]: each["reason"] for each in result["left"]}

    def tree(self):
        if not self.name:
            return tree(self.scene.workspace)
        with Draft(self.scene, self.name).mounted() as view:
            return tree(view)


class Shell:
    """A run that stays, and takes one line of script at a time."""

    def __init__(self, scene, *options):
        self.process = scene.start(
            BENEATH, "run", *options, "--", "sh", "-c",
            'while read -r line; do eval "$line"; echo "status $?"; done',
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self(":")

    def __call__(self, line):
        """Returns what it printed."""
        print(line, file=self.process.stdin, flush=True)
        printed = ""
        while not (last := self.process.stdout.readline()).startswith("status "):
            assert last, f"the run ended: {self.process.communicate()[1]}"
            printed += last
        assert last == "status 0\n", line
        return printed

    def end(self):
        """Returns all that came on stderr."""
        said = self.process.communicate("exit 0\n", 60)[1]
        assert self.process.returncode == 0, said
        return said
