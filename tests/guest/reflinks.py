"""On XFS, beneath's copies share the original's blocks. On ext4, the control, they do not."""

import fcntl
import os
import random
import struct

import pytest

from harness import populate
from harness.files import opened

BLOCK = 4096
DATA = random.Random(0).randbytes(256 * BLOCK + 100)

FS_IOC_FIEMAP, FIEMAP_FLAG_SYNC = 0xC020660B, 1
HEADER, EXTENT = struct.Struct("QQIIII"), struct.Struct("QQQ32x")
MAX_EXTENTS = 512


def blocks_of(path):
    """Where on the disk the file's content lies."""
    request = bytearray(HEADER.pack(0, 1 << 62, FIEMAP_FLAG_SYNC, 0, MAX_EXTENTS, 0))
    request += bytes(EXTENT.size * MAX_EXTENTS)
    with opened(path) as fd:
        fcntl.ioctl(fd, FS_IOC_FIEMAP, request)
    extents = list(EXTENT.iter_unpack(request[HEADER.size:]))[:HEADER.unpack_from(request)[3]]
    return {block for _, start, length in extents
            for block in range(start // BLOCK, (start + length) // BLOCK)}


@pytest.fixture(autouse=True, params=["xfs", "ext4"])
def filesystem(request, monkeypatch):
    monkeypatch.setenv("BENEATH_TEST_DIR", {"xfs": "/mnt/xfs", "ext4": "/var/tmp"}[request.param])
    return request.param


@pytest.fixture
def check_sharing(scene, filesystem):
    """Makes the file "large". The function checks whether what beneath stores shares its blocks."""
    original = blocks_of(populate(scene.workspace, {"large": DATA}) / "large")

    def check():
        stored = {block for path in scene.state.rglob("*") if path.is_file()
                  for block in blocks_of(path)}
        assert len(stored) >= len(original) > 256
        if filesystem == "xfs":
            assert len(original - stored) <= 2  # one that is written to, and the partial last one
        else:
            assert not original & stored
    return check


def overwrite(path):
    with opened(path, os.O_WRONLY) as fd:
        os.write(fd, b"new")


def test_a_pin(workspace, mount, check_sharing):
    view = mount("--draft", "work", "--pin")
    check_sharing()
    overwrite(workspace / "large")
    assert (view / "large").read_bytes() == DATA


def test_a_seed(workspace, mount, check_sharing):
    view = mount("--draft", "work", "--empty", "--seed", f"{workspace}/large=seeded")
    check_sharing()
    overwrite(workspace / "large")
    assert (view / "seeded").read_bytes() == DATA


def test_a_copy_up(workspace, mount, check_sharing):
    view = mount("--draft", "work")
    overwrite(view / "large")
    check_sharing()
    assert (view / "large").read_bytes() == b"new" + DATA[3:]
    assert (workspace / "large").read_bytes() == DATA


def test_a_record(workspace, beneath, mount, check_sharing):
    view = mount("--record")
    with opened(workspace / "large"):  # or ext4 might use its blocks again
        (view / "large").unlink()
        view.unmount()
        check_sharing()
    beneath("rewind", "--to", "0")
    assert (workspace / "large").read_bytes() == DATA
