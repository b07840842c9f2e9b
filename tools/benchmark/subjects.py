"""What is measured: each subject is one way to present a directory to a command."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import uuid
from contextlib import ExitStack
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from . import daemon, host, network
from .daemon import Daemon
from .host import PATIENCE, BenchError

NATIVE = "native"
BWRAP = "bwrap"
BWRAP_OVERLAY = "bwrap-overlay"
SRT = "srt"
CODEX = "codex"
OTHER_SANDBOXES = (BWRAP_OVERLAY, CODEX, SRT)
FLOOR = "floor"
FLOOR_CHECKED = "floor-checked"
PROXY = "proxy"
WITH_RULES = "+rules"
# Each subject with a history, and the same without.
WITHOUT_HISTORY = {"recorded": "run", "draft": "bare-draft"}
RULE_COUNT = 1000
FORBIDDEN_NAME = "forbidden-by-the-last-rule"

KNOWN_PEERS = {
    "bindfs": "bindfs --no-allow-other {source} {mount}",
    "fuse-overlayfs":
        "fuse-overlayfs -o lowerdir={source},upperdir={upper},workdir={work} {mount}",
}


@dataclass(frozen=True)
class Place:
    source: Path  # the directory to present
    scratch: Path  # new and empty, on the same filesystem
    descriptors: int | None = None  # the limit for a daemon
    env: dict[str, str] = field(default_factory=dict)  # more variables for the subject
    needs: tuple[str, ...] = ()  # programs that the work runs, beside git

    def directory(self, name: str) -> Path:
        path = self.scratch / name
        path.mkdir(mode=0o700, exist_ok=True)
        return path

    @property
    def stats(self) -> Path:
        return self.scratch / "stats.json"

    def limited(self, argv: list[str]) -> list[str]:
        return ["prlimit", f"--nofile={self.descriptors}", *argv] if self.descriptors else argv


class Earlier(Enum):
    """A run that comes before the commands, and whose daemon serves them."""

    ENDED = auto()
    LIVE = auto()


@dataclass(frozen=True)
class Access:
    """How a command gets at the presented directory."""

    view: Path
    wrapper: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=host.environment)
    probe: str = "test -d ."  # succeeds once the subject is what it claims to be
    earlier: Earlier | None = None


@dataclass(frozen=True)
class Subject:
    """The bare filesystem, and the base of the others."""

    name: str

    def attach(self, place: Place, cleanup: ExitStack) -> Access:
        return Access(place.source)

    def daemons(self, place: Place) -> list[Daemon]:
        """Call once the view has answered."""
        return []


@dataclass(frozen=True)
class Bubblewrap(Subject):
    how: tuple[str, ...]  # the options that present {source}

    def attach(self, place: Place, cleanup: ExitStack) -> Access:
        source = str(place.source)
        return Access(place.source, [
            "bwrap", "--unshare-user", "--unshare-pid", "--unshare-ipc", "--ro-bind", "/", "/",
            "--dev", "/dev", "--proc", "/proc",
            *(source if word == "{source}" else word for word in self.how), "--"])


class Srt(Subject):
    def attach(self, place: Place, cleanup: ExitStack) -> Access:
        settings = place.scratch / "srt.json"
        settings.write_text(json.dumps({
            "network": {"allowedDomains": [], "deniedDomains": []},
            "filesystem": {"denyRead": [], "allowWrite": [str(place.source)], "denyWrite": []}}))
        return Access(place.source, [SRT, "--settings", str(settings), "--"],
                      _throwaway_environment(place, cleanup))


class Codex(Subject):
    def attach(self, place: Place, cleanup: ExitStack) -> Access:
        return Access(place.source, [
            CODEX, "sandbox", "-c", "analytics.enabled=false", "-c", "features.plugins=false",
            "--permission-profile", ":workspace", "--"], _throwaway_environment(place, cleanup))


class KernelOverlay(Subject):
    def attach(self, place: Place, cleanup: ExitStack) -> Access:
        if os.geteuid() != 0:
            raise BenchError("only root can mount it")
        point = place.directory("mount")
        layers = (f"lowerdir={place.source},upperdir={place.directory('upper')},"
                  f"workdir={place.directory('work')}")
        host.call(["mount", "-t", "overlay", "-o", layers, "overlay", point], timeout=PATIENCE)
        cleanup.callback(_unmount, point)
        return Access(point)


@dataclass(frozen=True)
class Peer(Subject):
    """A FUSE filesystem that a command mounts, whether it then stays in the foreground or not."""

    command: str

    def attach(self, place: Place, cleanup: ExitStack) -> Access:
        point = place.directory("mount")
        argv = shlex.split(self.command)
        for key in ("source", "mount", "upper", "work"):
            path = place.source if key == "source" else place.directory(key)
            argv = [word.replace("{" + key + "}", str(path)) for word in argv]
        log = place.scratch / "peer.log"
        with log.open("wb") as out:
            process = subprocess.Popen(place.limited(argv), stdin=subprocess.DEVNULL, stdout=out,
                                       stderr=out, start_new_session=True,
                                       env=os.environ | {"BENEATH_STATS": str(place.stats)})
        cleanup.callback(_end_peer, process, point)
        host.wait_until(lambda: host.is_mounted(point) or bool(process.poll()), "the mount")
        if not host.is_mounted(point):
            raise BenchError("did not mount: " + host.last_words(log.read_text(errors="replace")))
        return Access(point)

    def daemons(self, place: Place) -> list[Daemon]:
        return daemon.serving(place.directory("mount"))


class Floor(Peer):
    """Mounted like a peer, but it is the least that any could cost: see floor/main.c."""

    def daemons(self, place: Place) -> list[Daemon]:
        return daemon.serving(place.directory("mount"), place.stats)


@dataclass(frozen=True)
class Beneath(Subject):
    program: Path
    verb: str
    options: tuple[str, ...] = ()
    draft: bool = False
    rules: bool = False
    earlier: Earlier | None = None

    def attach(self, place: Place, cleanup: ExitStack) -> Access:
        env = self._environment(place)
        settings = place.scratch / "mount.conf"  # empty, so the built-in defaults hold
        settings.touch()
        argv = [str(self.program), self.verb, "--config", str(settings), *self.options]
        probe = Access.probe
        if self.draft:
            argv += ["--draft", f"bench-{uuid.uuid4().hex[:8]}"]
        if self.rules:
            argv += _many_rules()
            probe = f"touch {FORBIDDEN_NAME} 2>&1 | grep -q 'Permission denied'"
        if self.earlier is Earlier.ENDED:
            argv += ["--keep-warm", "600"]
            cleanup.callback(host.call, [self.program, "stop"], place.source, env, PATIENCE)
        if self.verb == "run":
            argv += [*_expose_programs(place.needs), "-C", str(place.source), "--"]
            return Access(place.source, place.limited(argv), env, probe, self.earlier)
        point = place.directory("mount")
        cleanup.callback(_unmount, point)
        host.call(place.limited([*argv, str(place.source), str(point)]), env=env, timeout=PATIENCE)
        return Access(point, [], env, probe)

    def daemons(self, place: Place) -> list[Daemon]:
        env = self._environment(place)
        listing = host.call([self.program, "list", "--json"], place.scratch, env, PATIENCE)
        try:
            mounts = json.loads(listing)["mounts"]
        except (ValueError, KeyError):
            mounts = []
        found = [Daemon(mount["pid"], place.stats) for mount in mounts
                 if mount["workspace"] == str(place.source) and mount["pid"]]
        if not found:
            raise BenchError("`beneath list` does not show the mount")
        return found

    @staticmethod
    def _environment(place: Place) -> dict[str, str]:
        return host.environment() | {
            "XDG_STATE_HOME": str(place.directory("state")),
            "XDG_RUNTIME_DIR": str(place.directory("runtime")),
            "BENEATH_STATS": str(place.stats),
        }


def beneath_subjects(program: Path, options: tuple[str, ...], suffix: str = "") -> list[Subject]:
    return [
        Beneath("run" + suffix, program, "run", options),
        Beneath("draft" + suffix, program, "run", options, draft=True),
        Beneath("pinned" + suffix, program, "run", ("--pin", *options), draft=True),
        Beneath("run-warm" + suffix, program, "run", options, earlier=Earlier.ENDED),
        Beneath("pinned-warm" + suffix, program, "run", ("--pin", *options), draft=True,
                earlier=Earlier.ENDED),
        Beneath("joining" + suffix, program, "run", options, earlier=Earlier.LIVE),
        Beneath("recorded" + suffix, program, "run", ("--record", *options)),
        Beneath("bare-draft" + suffix, program, "run", ("--history-size=0", *options), draft=True),
        Beneath(PROXY + suffix, program, "run", (f"--allow-host={network.HOST}", *options)),
        Beneath("mount" + suffix, program, "mount", options),
        Beneath("mount-cached" + suffix, program, "mount", ("--opens", "cached", *options)),
        Beneath("run" + WITH_RULES + suffix, program, "run", options, rules=True),
        Beneath("mount" + WITH_RULES + suffix, program, "mount", options, rules=True),
    ]


def floor_of(subject: str) -> str:
    """The floor that sees opens if this subject does."""
    return FLOOR_CHECKED if subject.partition("@")[0] == "mount" else FLOOR


def _throwaway_environment(place: Place, cleanup: ExitStack) -> dict[str, str]:
    """TMPDIR is not in the scratch directory, whose path may be too long for a socket's."""
    return host.environment() | {"HOME": str(place.directory("home")),
                                 "TMPDIR": cleanup.enter_context(tempfile.TemporaryDirectory())}


def _many_rules() -> list[str]:
    """Every kind of rule in every usual shape. None matches a file of the inputs."""
    kinds = ("--hide", "--deny", "--protect")
    shapes = ("secret{}", "*.key{}", "/private{}/", "config{}/*.json", "**/vault{}/**",
              "token{}-*", "*cache{}*.[ch]")
    rules = [f"{kinds[i % len(kinds)]}={shapes[i % len(shapes)].format(i)}"
             for i in range(RULE_COUNT - 1)]
    return [*rules, f"--protect={FORBIDDEN_NAME}"]


def _expose_programs(needs: tuple[str, ...]) -> list[str]:
    """The sandbox has /usr and the usual per-user toolchains, but ours may lie elsewhere."""
    directories = {Path(sys.base_prefix)}
    for program in ("git", *needs):
        if found := shutil.which(program):
            directories |= {Path(found).parent.resolve(), Path(found).resolve().parent}
    return [f"--expose={path}" for path in sorted(directories)
            if not path.is_relative_to("/usr") and path not in (Path("/bin"), Path("/sbin"))]


def _unmount(point: Path) -> None:
    if host.is_mounted(point):
        argv = ["umount", "--lazy", "-c"] if os.geteuid() == 0 else ["fusermount3", "-uz"]
        host.call([*argv, point], timeout=PATIENCE)


def _end_peer(process: "subprocess.Popen[bytes]", point: Path) -> None:
    patience = PATIENCE if host.is_mounted(point) else 0
    _unmount(point)
    try:
        process.wait(patience)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
