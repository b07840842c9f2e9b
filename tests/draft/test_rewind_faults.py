"""`rewind`, killed or out of disk at each system call that changes something."""

import collections
import re

import pytest

from harness import BENEATH
from harness.faults import traced
from rewinding import Story
from test_apply_faults import ALLOCATING, CHANGING, FILES, NAMING, REPOSITORY

WRITING = ["pwritev2"]


class Trial:
    """Since a rewind can be taken back, each fault starts from where the last one's test ended."""

    def __init__(self, scene, name, scripts):
        self.scene = scene
        self.story = Story(scene, name)
        (self.story.sh if name else scene.sh)(scripts[0])
        self.start = self.story.checkpoint() if name else 0
        self.before = self.state()
        self.story.sh(scripts[1])
        self.after = self.state()
        self.end = self.story.checkpoint()

    def state(self):
        """Objects that nothing names do no harm."""
        return {path: each for path, each in self.story.tree().items()
                if not path.startswith(".git/objects/")}

    def go(self, forward):
        self.story.rewind(self.end if forward else self.start)

    def faults(self, calls, fault, stride):
        arguments = self.story.arguments("rewind", "--to", self.start)
        trace = traced(self.scene, ",".join(calls), *arguments).trace
        self.go(forward=True)
        counts = collections.Counter(re.findall(r"^(\w+)\((?![12],)", trace, re.M))
        points = [(call, at + 1) for call, count in sorted(counts.items()) for at in range(count)]
        assert len(points) > 10
        # Most calls of write add a line to the log, between two of the others.
        points = [(call, at) for call, at in points if call != "write" or at % 4 == 1]
        for call, at in points[::stride]:
            print(f"{fault} at {call} {at}")
            yield traced(self.scene, call, *arguments, fault=fault, at=at)


@pytest.mark.parametrize("name, scripts, calls, stride", [
    (None, FILES, CHANGING + WRITING, 1), (None, REPOSITORY, NAMING, 1),
    ("work", FILES, CHANGING + WRITING, 3)], ids=["files", "repository", "draft"])
def test_a_rewind_killed_at_each_step_can_be_finished_or_taken_back(scene, name, scripts, calls,
                                                                    stride):
    trial = Trial(scene, name, scripts)
    killed = 0
    for number, result in enumerate(trial.faults(calls, "signal=KILL", stride)):
        killed += result.returncode == -9
        if number % 2:
            trial.go(forward=False)
            assert trial.state() == trial.before
        trial.go(forward=True)
        assert trial.state() == trial.after
    assert killed > 10


def test_a_rewind_out_of_space_at_each_step_can_be_run_again(scene):
    trial = Trial(scene, None, FILES)
    calls = [each for each in ALLOCATING if each != "write"] + WRITING
    failed = 0
    for result in trial.faults(calls, "error=ENOSPC", 1):
        failed += result.returncode == 1 and "No space left" in result.stderr
        if "Nothing was changed" in result.stderr:
            assert trial.state() == trial.after
        if result.returncode:
            trial.go(forward=False)
        assert trial.state() == trial.before
        trial.go(forward=True)
    assert failed > 15


def test_a_full_disk_under_the_workspace_changes_nothing(scene, workspace):
    scene.run("unshare", "-Urm", "sh", "-ec", """
        mount -t tmpfs -o size=4m none "$2"; cd "$2"; echo old > small
        head -c 3000000 /dev/urandom > zbig; cp zbig ../zbig
        view=$("$1" mount --record .); (cd "$view"; echo new > small; rm zbig); "$1" unmount "$view"
        head -c 3000000 /dev/zero > .filler
        if "$1" rewind --to 0 2> ../error; then exit 1; fi
        rm .filler; test "$(ls -A)" = small; test "$(cat small)" = new
        "$1" rewind --to 0; test "$(cat small)" = old; cmp zbig ../zbig
    """, "sh", BENEATH, workspace)
    error = (scene.dir / "error").read_text()
    assert "zbig: No space left on device" in error and "Nothing was changed" in error
