"""The race tests can fail: with a protection taken out of a copy of the source, they get out."""

import pytest

from harness import REPO, Scene, wait_until
from harness.source import copy_source
from races import AncestorForLink, DirectoryForLink, FileForHardLink, ParentOfLinkMoves
from stress_forms import LONG, report

# (file, text, replacement). The second wall goes too, or it would hide the first one's loss.
REMOVALS = [
    ("fs/root/resolve.c", "RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS", "0"),
    ("fs/root/resolve.c", "name, flags | O_NOFOLLOW", "name, flags"),
    ("fs/gate/links.c", "return lead_inside(links, &caller, path, target, answer);",
     "return verbatim(target, answer);"),
    ("fs/gate/judge.c", "!complete && reaches_host", "false"),
    ("fs/gate/wall.c", "version < 2", "true"),
]


def test_each_protection_is_where_the_long_form_will_look_for_it():
    for name, text, _ in REMOVALS:
        assert (REPO / name).read_text().count(text) == 1, f"bring REMOVALS up to date for {name}"


@pytest.fixture(scope="module")
def unprotected():
    with Scene() as scene:
        source = copy_source(scene.workspace)
        for name, text, replacement in REMOVALS:
            (source / name).write_text((source / name).read_text().replace(text, replacement))
        scene.sh("meson setup build -Dbuildtype=plain; ninja -C build beneath", timeout=1500)
        yield source / "build/beneath"


if LONG:
    @pytest.mark.timeout(1800)
    @pytest.mark.parametrize("race_type, racer", [
        (AncestorForLink, "host"), (DirectoryForLink, "host"), (ParentOfLinkMoves, "view"),
        (FileForHardLink, "view"),
    ], ids=lambda value: getattr(value, "__name__", value))
    def test_the_race_gets_out(unprotected, workspace, canary, mount, opens, race_type, racer):
        def escapes():
            nonlocal rounds
            race.run(view, workspace if racer == "host" else view, 1000)
            rounds += 1000
            return race.escaped()

        race, rounds = race_type(workspace, canary), 0
        view = mount("--opens", opens, program=unprotected)
        wait_until(escapes, "an escape", timeout=60)
        canary.rearm()
        report(f"got out within {rounds} rounds")
