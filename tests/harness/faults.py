"""Real faults, made with the kernel's help and with no switch in the program."""

import contextlib
import fcntl
import itertools
import os
import pathlib
import queue
import select
import socket
import struct
import threading

from .checks import need, wait_until
from .scene import BENEATH

_SECCOMP_EXEC = pathlib.Path(__file__).with_name("seccomp-exec")
_NOTIF_RECV, _NOTIF_SEND, _NOTIF_SIZE, _NOTIF_CONTINUE = 0xC0502100, 0xC0182101, 80, 1


def without(*calls):
    """A `wrap` under which these system calls do not exist. It takes root."""
    return [_SECCOMP_EXEC, "remove", ",".join(calls)]


def traced(scene, calls, *arguments, fault=None, at=1, status=None):
    """Runs `beneath` under strace, and returns the result with a `trace` of those system calls.

    `fault`, such as "signal=KILL" or "error=ENOSPC", strikes at the `at`th use of each call.
    """
    __tracebackhide__ = True
    log = scene.dir / "trace"
    inject = ["-e", f"inject={calls}:{fault}:when={at}"] if fault else []
    # The leak checker needs ptrace for itself.
    result = scene.run(need("strace"), "-o", log, "-e", f"trace={calls}", *inject, BENEATH,
                       *arguments, status=status, env={"LSAN_OPTIONS": "detect_leaks=0"})
    result.trace = log.read_text()
    return result


class Hold:
    """Holds a process inside one of the given system calls for as long as a test likes.

    Start the process with `wrap` and `pass_fds`. Calls go through until arm(). It takes root.
    """

    def __init__(self, *calls):
        self._ours, self._theirs = socket.socketpair()
        self.pass_fds = [self._theirs.fileno()]
        self.wrap = [_SECCOMP_EXEC, f"hold:{self._theirs.fileno()}", ",".join(calls)]
        self._verdicts = iter(())
        self._held = queue.SimpleQueue()
        self._listener = None
        self._closing = False
        self._thread = threading.Thread(target=self._supervise, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.release()
        self._closing = True
        self._theirs.close()
        self._thread.join()
        self._ours.close()

    def arm(self, after=0):
        """Lets `after` more calls through, and holds the next."""
        self._verdicts = itertools.chain(itertools.repeat(False, after), [True])

    def holding(self):
        return not self._held.empty()

    def wait(self):
        wait_until(self.holding, "the system call")

    def release(self):
        self._verdicts = iter(())
        while self.holding():
            self._resume(self._held.get())

    def _resume(self, call):
        with contextlib.suppress(FileNotFoundError):  # the caller is dead
            fcntl.ioctl(self._listener, _NOTIF_SEND, struct.pack("QqiI", call, 0, 0,
                                                                 _NOTIF_CONTINUE))

    def _supervise(self):
        _, fds, _, _ = socket.recv_fds(self._ours, 1, 1)
        if not fds:
            return
        self._listener = fds[0]
        poll = select.poll()
        poll.register(self._listener, select.POLLIN)
        while not self._closing:
            for _, events in poll.poll(20):
                if events & select.POLLIN:
                    self._take_call()
        os.close(self._listener)

    def _take_call(self):
        notice = bytearray(_NOTIF_SIZE)
        with contextlib.suppress(FileNotFoundError):
            fcntl.ioctl(self._listener, _NOTIF_RECV, notice)
            call, = struct.unpack_from("Q", notice)
            (self._held.put if next(self._verdicts, False) else self._resume)(call)


def small_disk(scene, directory, size):
    """Mounts a tmpfs of that size, which the scene unmounts. It takes root."""
    directory.mkdir(parents=True, exist_ok=True)
    scene.run("mount", "-t", "tmpfs", "-o", f"size={size},mode=0700", "small", directory)


def whole_second_disk(scene, directory):
    """Mounts an empty ext4 whose inodes have no room for fractions of a second. It takes root."""
    disk = scene.new_path("disk")
    scene.run(need("mkfs.ext4"), "-qF", "-I", "128", disk, "16M")
    scene.run("mount", "-o", "loop", disk, directory)
    (directory / "lost+found").rmdir()


def fill_disk(path):
    """Makes a file that takes all the room that is left."""
    with open(path, "wb", buffering=0) as filler, contextlib.suppress(OSError):
        while True:
            filler.write(bytes(4096))
    assert os.statvfs(path).f_bavail == 0


def mount_with_limit(mount, limit, value):
    """Mounts in a user namespace where /proc/sys/user/`limit` is `value`."""
    view = mount(wrap=["unshare", "--map-root-user", "--mount", "sh", "-ec",
                       f'echo {value} >/proc/sys/user/{limit}; exec "$@"', "sh"])
    view.path = pathlib.Path(f"/proc/{view.pid}/root{view.path}")
    return view
