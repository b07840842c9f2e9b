"""One test's world: its directory and environment, and all that it starts or mounts."""

import contextlib
import itertools
import os
import pathlib
import re
import signal
import subprocess
import tempfile

from .mounts import Mount, mounts_beneath, read_audit
from .trees import populate

REPO = pathlib.Path(__file__).resolve().parents[2]
BENEATH = pathlib.Path(os.environ.get("BENEATH") or REPO / "build/beneath").absolute()
NEWEST_GIT = REPO / ".tools/git"

SANITIZERS = ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS")
INHERITED = ("PATH", "G_SLICE", "LSAN_OPTIONS", *SANITIZERS)
BUG_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|: runtime error: |-CRITICAL \*\*")

GIT_CONFIG = f"""\
[user]
    name = Test
    email = test@example.invalid
[init]
    defaultBranch = main
[gc]
    autoDetach = false
[safe]
    directory = {REPO}
    directory = {REPO}/.git
"""
JJ_CONFIG = """\
[user]
name = "Test"
email = "test@example.invalid"
[ui]
paginate = "never"
"""


class Scene:
    """Holds `workspace`, `home` and `runtime` side by side in `dir`. Use it in a `with`."""

    def __init__(self):
        base = os.environ.get("BENEATH_TEST_DIR", "/var/tmp")
        self.dir = pathlib.Path(tempfile.mkdtemp(prefix="beneath-test-", dir=base)).resolve()
        self.dir.chmod(0o755)
        self.workspace = self.dir / "root"
        self.home = self.dir / "home"
        self.runtime = self.dir / "runtime"
        self.state = self.home / ".local/state/beneath"
        self.config = self.home / ".config/beneath/mount.conf"  # not there until a test writes it
        self._reports = self.dir / "sanitizer-reports"
        self._numbers = itertools.count(1)
        self._processes = []
        self._mounts = []

        for directory in (self.workspace, self._reports):
            directory.mkdir()
        self.runtime.mkdir(mode=0o700)
        populate(self.home, {
            ".gitconfig": GIT_CONFIG,
            ".config/jj/config.toml": JJ_CONFIG,
            ".config/beneath": None,
        })
        self.env = {name: os.environ[name] for name in INHERITED if name in os.environ}
        self.env.update(
            HOME=str(self.home),
            XDG_CONFIG_HOME=str(self.home / ".config"),
            XDG_STATE_HOME=str(self.home / ".local/state"),
            XDG_CACHE_HOME=str(self.home / ".cache"),
            XDG_DATA_HOME=str(self.home / ".local/share"),
            XDG_RUNTIME_DIR=str(self.runtime),
            GIT_CONFIG_NOSYSTEM="1",
            G_DEBUG="fatal-criticals",
            LC_ALL="C.UTF-8",
        )
        self.env.update(self._sanitizers_write_to(self._reports / "report"))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        with contextlib.ExitStack() as steps:  # all are taken, last first, even if one fails
            steps.callback(self._remove)
            steps.callback(self._check_reports)
            steps.callback(self._detach_mounts)
            steps.callback(self._reap)
            for mount in self._mounts:
                steps.callback(mount.close)

    @property
    def has_newest_git(self):
        return self.env["PATH"].startswith(f"{NEWEST_GIT}/bin:")

    def new_path(self, stem):
        """A name in `dir` that is not taken."""
        return self.dir / f"{stem}-{next(self._numbers)}"

    def start(self, *command, env=None, **popen):
        """A Popen in the workspace, whose process group is killed at the end of the test.

        `env` is added to the scene's environment; a value of None removes the variable.
        """
        merged = {**self.env, **(env or {})}
        defaults = {
            "cwd": self.workspace if self.workspace.is_dir() else self.dir,
            "stdin": subprocess.DEVNULL,
            "start_new_session": True,
        }
        if popen.get("text", True):
            defaults.update(encoding="utf-8", errors="surrogateescape")
        process = subprocess.Popen(
            [word if isinstance(word, bytes) else str(word) for word in command],
            env={name: str(value) for name, value in merged.items() if value is not None},
            **{**defaults, **popen})
        self._processes.append(process)
        return process

    def run(self, *command, status=0, input=None, timeout=100, **keywords):
        """Runs a command as by start(), and returns a CompletedProcess with its output.

        It must end with `status`; None takes any.
        """
        __tracebackhide__ = True
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        if input is not None:
            pipes["stdin"] = subprocess.PIPE
        process = self.start(*command, **{**pipes, **keywords})
        out, err = process.communicate(input, timeout)
        self._processes.remove(process)
        self.check_stderr(os.fsdecode(err or ""))
        if status is not None and process.returncode != status:
            raise AssertionError(f"{process.args} ended with {process.returncode}, not {status}\n"
                                 f"--- stdout\n{ascii_tail(out)}\n--- stderr\n{ascii_tail(err)}")
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def sh(self, script, *arguments, **keywords):
        """run() of a shell script, which stops at its first failure; `arguments` are $1..."""
        __tracebackhide__ = True
        return self.run("sh", "-ec", script, "sh", *arguments, **keywords)

    def beneath(self, *arguments, **keywords):
        """run() of the program under test."""
        __tracebackhide__ = True
        if arguments[:1] == ("run",) and self.has_newest_git:
            arguments = ("run", "--expose", NEWEST_GIT, *arguments[1:])
        return self.run(BENEATH, *arguments, **keywords)

    def mount(self, *options, workspace=None, point=True, wrap=(), program=BENEATH, env=None,
              **popen):
        """Mounts with --foreground, and returns the Mount once it is usable.

        `point` is a path, True for a new directory, or None to name no mount point. `wrap` is a
        command that executes the daemon, such as ["prlimit", "--nofile=64"].
        """
        workspace = workspace or self.workspace
        if point is True:
            point = self.new_path("view")
            point.mkdir()
        command = [*wrap, program, "mount", "--foreground", *options, workspace]
        # A thread under Landlock could not open a file for its report.
        env = {**self._sanitizers_write_to("stderr"), **(env or {})}
        mount = Mount(self, [str(word) for word in command + ([point] if point else [])],
                      workspace, point, env=env, **{"cwd": self.dir, **popen})
        self._mounts.append(mount)
        return mount

    def audit(self):
        """The records of every audit log in the state directory."""
        logs = sorted(self.state.glob("workspaces/*/log/*"), key=os.path.getmtime)
        return [record for log in logs for record in read_audit(log)]

    def check_stderr(self, text):
        if BUG_REPORT.search(text):
            raise AssertionError(f"a bug was reported:\n{text}")

    def kill_processes(self):
        for process in list(self._processes):
            if process.poll() is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.kill()

    def _sanitizers_write_to(self, path):
        return {name: f"{os.environ.get(name, '')}:log_path={path}" for name in SANITIZERS}

    def _reap(self):
        self.kill_processes()
        for process in self._processes:
            process.wait(30)
            for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                with contextlib.suppress(OSError):
                    pipe.close()

    def _detach_mounts(self):
        command = ["umount", "-lc"] if os.geteuid() == 0 else ["fusermount3", "-uqz"]
        for line in reversed(mounts_beneath(self.dir)):
            subprocess.run([*command, line.point], capture_output=True, timeout=30)

    def _check_reports(self):
        for report in self._reports.iterdir():
            self.check_stderr(report.read_text(errors="replace"))

    def _remove(self):
        assert not mounts_beneath(self.dir), f"something is still mounted in {self.dir}"
        # Unlike shutil.rmtree, these cope with any depth.
        remove = ["rm", "-rf", "--one-file-system", self.dir]
        if subprocess.run(remove, capture_output=True).returncode != 0:
            subprocess.run(["chmod", "-R", "u+rwX", self.dir], capture_output=True)
            subprocess.run(remove, capture_output=True)


def ascii_tail(output):
    """The end of a command's output, in a form that any report can carry."""
    return os.fsdecode(output or "")[-6000:].encode("ascii", "backslashreplace").decode()
