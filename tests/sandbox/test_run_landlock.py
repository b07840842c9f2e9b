"""A program under `run` can use Landlock itself."""

import pytest

from sandboxed import python_inside

MOVE_UNDER_OWN_RULES = """
import ctypes, os, struct
call, refer = ctypes.CDLL(None).syscall, 1 << 13
rules = call(444, struct.pack("Q", refer), 8, 0)
assert call(445, rules, 1, struct.pack("=Qi", refer, os.open(".", os.O_PATH)), 0) == 0
assert call(446, rules, 0) == 0
os.makedirs("a/b")
os.rename("a/b", "b")
"""


@pytest.mark.parametrize("options", [
    ["--no-network"], pytest.param([], marks=pytest.mark.needs_root),
])
def test_it_can_move_files_between_directories(scene, workspace, options):
    python_inside(scene, MOVE_UNDER_OWN_RULES, *options)
    assert (workspace / "b").is_dir()
