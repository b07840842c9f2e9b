"""Small assertions: on errno, on what must come true soon, and on what must be installed."""

import contextlib
import errno
import os
import shutil
import time

import pytest


@contextlib.contextmanager
def fails(*numbers):
    """The block must raise OSError with one of these errno values."""
    __tracebackhide__ = True
    wanted = " or ".join(errno.errorcode[number] for number in numbers)
    try:
        yield
    except OSError as error:
        assert error.errno in numbers, f"wanted {wanted}, got {error!r}"
    else:
        raise AssertionError(f"wanted {wanted}, but it succeeded")


def wait_until(condition, what=None, timeout=60):
    """Polls until condition() is true, and returns its value."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.002
    while True:
        late = time.monotonic() > deadline
        value = condition()
        if value:
            return value
        assert not late, f"waited {timeout} s in vain for {what or 'a condition'}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)


def lacking(what):
    """Skips the test aloud, or fails it where $CI is set."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(what)


def need(program):
    """The program's path, without which the test cannot go on."""
    return shutil.which(program) or lacking(f"{program} is not installed")
