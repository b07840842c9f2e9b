"""What readers and the disk see of a write-only open."""

import concurrent.futures
import os
import re

import pytest

from harness import need, wait_until

ROUNDS = 1000


@pytest.mark.concurrent
def test_a_reader_at_the_end_gets_what_was_written(view):
    def append():
        for _ in range(ROUNDS):
            writer.write(b"x" * 7)

    with open(view / "log", "wb", 0) as writer, open(view / "log", "rb", 0) as reader:
        with concurrent.futures.ThreadPoolExecutor() as pool:
            appending = pool.submit(append)
            pieces = []
            while not appending.done():
                pieces.append(reader.read())
            appending.result()
        pieces.append(reader.read())
        assert os.pread(reader.fileno(), 8 * ROUNDS, 0) == b"x" * 7 * ROUNDS
    assert sum(map(len, pieces)) == 7 * ROUNDS
    # The kernel's own race, under LIMITS OF A VIEW in beneath(1), can spoil a rare read.
    assert sum(b"\0" in piece for piece in pieces) <= 2


@pytest.mark.concurrent
def test_a_write_that_has_returned_is_read_back_beside_a_busy_reader(view):
    def keep_reading():
        while not finished:
            os.pread(reader.fileno(), 8, 0)

    finished = False
    with open(view / "f", "wb", 0) as writer, open(view / "f", "rb", 0) as reader:
        with concurrent.futures.ThreadPoolExecutor() as pool:
            reading = pool.submit(keep_reading)
            try:
                for number in range(ROUNDS):
                    os.pwrite(writer.fileno(), b"%8d" % number, 0)
                    assert os.pread(reader.fileno(), 8, 0) == b"%8d" % number
            finally:
                finished = True
            reading.result()


@pytest.mark.parametrize("flag, syncs", [(0, False), (os.O_DSYNC, True), (os.O_SYNC, True)])
def test_a_synchronous_write_is_synced(scene, view, flag, syncs):
    trace = scene.new_path("trace")
    tracer = scene.start(need("strace"), "-f", "-qq", "-e", "fsync,fdatasync,pwritev2", "-o", trace,
                         "-p", str(view.pid))

    def traced_write():
        os.write(fd, b"x")
        return trace.exists() and "pwritev2" in trace.read_text()

    fd = os.open(view / "f", os.O_WRONLY | os.O_CREAT | flag)
    try:
        wait_until(traced_write, "strace to attach")
    finally:
        os.close(fd)
    tracer.terminate()
    tracer.wait()
    assert bool(re.search(r"f(data)?sync\(", trace.read_text())) == syncs
