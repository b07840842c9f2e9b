"""The inputs. Each function fills an empty directory, the same way for the same seed."""

import io
import json
import os
import random
import tarfile
from collections.abc import Iterator
from pathlib import Path

from .host import BenchError, call

LONG_AGO = 1_600_000_000  # git and jj reread any file that is as new as their index
NPM_INSTALL = ("npm install --offline --cache .npm --silent --no-audit --no-fund "
               "--no-update-notifier --logs-max 0")
WORDS = ("buffer cache close count entry error flags handle index length limit mount name node "
         "offset open parent path queue read request result state store table value write").split()


def _put(path: Path, content: str | bytes, mtime: int = LONG_AGO) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    os.utime(path, (mtime, mtime))


def _source_files(count: int, rng: random.Random) -> Iterator[tuple[str, bytes]]:
    """Twelve files to a directory on average, most of a few KiB and a few of hundreds."""
    text = "".join(
        "    /* TODO */\n" if rng.random() < 0.001 else "    {} = {}({}, {});\n".format(
            *rng.choices(WORDS, k=4)) for _ in range(40_000)).encode()
    directories = ["src"]
    for i in range(count // 12):
        parents = [d for d in rng.choices(directories, k=3) if d.count("/") < 6] or ["src"]
        directories.append(f"{parents[0]}/{rng.choice(WORDS)}{i}")
    for i in range(count):
        size = min(int(rng.lognormvariate(8, 1.2)), len(text) // 2)
        start = rng.randrange(len(text) - size)
        name = f"{rng.choice(directories)}/{rng.choice(WORDS)}_{i}.{rng.choice('ccch')}"
        yield name, text[start:start + size] + b"\n"


def _commit(root: Path) -> None:
    if not (root / ".git").exists():
        call(["git", "init", "-q", "-b", "main"], root)
        call(["git", "config", "gc.auto", "0"], root)
    # Everything over this size goes straight into one pack, as after a clone.
    call(["git", "-c", "core.bigFileThreshold=1", "-c", "pack.compression=1", "add", "-A"], root)
    call(["git", "commit", "-q", "-m", "Generated"], root)
    call(["git", "repack", "-dq", "--window=0"], root)


def _leave_changes(root: Path) -> None:
    """A clean status prints nothing, and so does a filesystem that shows nothing."""
    entries = call(["git", "ls-files", "-sz"], root).split("\0")
    regular = [entry.split("\t", 1)[1] for entry in entries if entry.startswith("100644")]
    if not regular:
        raise BenchError("the repository has no regular file at HEAD; name another")
    for path in (root / regular[-1], root / "bench-untracked"):
        path.unlink(missing_ok=True)
        _put(path, "TODO: changed by the benchmark\n")
    # srt stands placeholders for .bashrc and the like in the workspace, which git would list.
    _put(root / ".git/info/exclude", "/.*\n")


def refresh_index(root: Path) -> None:
    """Brings git's index up to date, and gives it a time that shows if anyone writes it again.

    That time is later than every file's, so no entry is racily clean.
    """
    call(["git", "update-index", "-q", "--refresh"], root)
    os.utime(root / ".git/index", (LONG_AGO + 60, LONG_AGO + 60))


def _archive(path: Path, files: Iterator[tuple[str, bytes]]) -> None:
    path.parent.mkdir(exist_ok=True)
    with (tarfile.open(path, "w:gz") if path.suffix == ".tgz" else tarfile.open(path, "w")) as tar:
        for name, content in files:
            member = tarfile.TarInfo(name)
            member.size, member.mtime = len(content), LONG_AGO
            tar.addfile(member, io.BytesIO(content))


def sources(root: Path, count: int, rng: random.Random) -> None:
    for name, content in _source_files(count, rng):
        _put(root / name, content)


def repository(root: Path, count: int, rng: random.Random) -> None:
    sources(root, count, rng)
    _put(root / ".gitignore", "*.o\n/build/\n")
    _commit(root)
    _leave_changes(root)


def clone(root: Path, origin: Path) -> None:
    """Only reads the origin: even a hard link to its objects would change their times."""
    call(["git", "clone", "-q", "--no-hardlinks", origin, root])
    for name in call(["git", "ls-files", "-z"], root).split("\0")[:-1]:
        os.utime(root / name, (LONG_AGO, LONG_AGO), follow_symlinks=False)
    call(["git", "read-tree", "HEAD"], root)  # forgets the times of the checkout
    refresh_index(root)
    _leave_changes(root)


def add_jj(root: Path) -> None:
    call(["jj", "git", "init", "--colocate"], root)
    call(["jj", "status"], root)


def branches(root: Path, count: int, rng: random.Random) -> None:
    """On `main`. Branch `other` changes 40% of the files and moves 10%."""
    files = list(_source_files(count, rng))
    for name, content in files:
        _put(root / name, content)
    _commit(root)
    call(["git", "checkout", "-q", "-b", "other"], root)
    for i, (name, content) in enumerate(files[:count // 2]):
        if i % 5 == 0:
            (root / name).rename(root / f"{name}.moved")
        else:
            _put(root / name, content + b"/* changed */\n")
    _commit(root)
    call(["git", "checkout", "-q", "main"], root)
    for name, _ in files:
        os.utime(root / name, (LONG_AGO, LONG_AGO))


def archive(root: Path, count: int, rng: random.Random) -> None:
    _archive(root / "src.tar", _source_files(count, rng))


def c_project(root: Path, count: int, rng: random.Random) -> None:
    """`count` sources that each include ten headers, and a program that calls them all."""
    headers = max(10, count // 4)
    for i in range(headers):
        _put(root / f"include/h{i}.h", f"#pragma once\n#define K{i} {rng.randrange(1, 999)}u\n")
    for i in range(count):
        used = rng.sample(range(headers), 10)
        lines = [f"#include <{name}.h>" for name in ("stdio", "stdlib", "string")]
        lines += [f'#include "h{h}.h"' for h in used]
        lines += [f"unsigned f{i}_{h}(unsigned x) {{ for (unsigned n = K{h}; n; n--) "
                  "x = x % 3 ? x * 31 + n : x / 3 ^ n; return x; }" for h in used]
        calls = " + ".join(f"f{i}_{h}(x)" for h in used)
        _put(root / f"src/s{i}.c",
             "\n".join(lines) + f"\nunsigned f{i}(unsigned x) {{ return {calls}; }}\n")
        _put(root / f"src/s{i}.d",
             f"src/s{i}.o: src/s{i}.c " + " ".join(f"include/h{h}.h" for h in used) + "\n")
    body = "".join(f"  unsigned f{i}(unsigned); x = f{i}(x);\n" for i in range(count))
    _put(root / "src/main.c", "#include <stdio.h>\nint main(void) {\n  unsigned x = 1;\n"
         + body + '  printf("%u\\n", x);\n}\n')
    _put(root / "Makefile", "MAKEFLAGS += -r\nobjects := $(patsubst %.c,%.o,$(wildcard src/*.c))\n"
         "program: $(objects)\n\tcc -o $@ $^\n"
         "%.o: %.c\n\tcc -O1 -pipe -MMD -Iinclude -c -o $@ $<\n-include $(objects:.o=.d)\n")


def built_c_project(root: Path, count: int, rng: random.Random) -> None:
    """make goes by times alone, so empty files stand in for what a build would leave."""
    c_project(root, count, rng)
    for source in list(root.glob("src/*.c")):
        _put(source.with_suffix(".o"), "", LONG_AGO + 10)
    _put(root / "program", "", LONG_AGO + 20)


def npm_project(root: Path, count: int, rng: random.Random) -> None:
    """`count` packages of 25 files, as local tarballs, with a lock file and a filled cache."""
    files = _source_files(count * 24, rng)
    for i in range(count):
        manifest = json.dumps({"name": f"p{i}", "version": "1.0.0"}).encode()
        members = [(f"package/lib/d{n % 3}/m{n}.js", next(files)[1]) for n in range(24)]
        _archive(root / f"vendor/p{i}.tgz", iter([("package/package.json", manifest), *members]))
    dependencies = {f"p{i}": f"file:vendor/p{i}.tgz" for i in range(count)}
    _put(root / "package.json", json.dumps({"name": "bench", "dependencies": dependencies}))
    call(NPM_INSTALL.split(), root)
    call(["rm", "-r", "node_modules"], root)


def pnpm_tree(root: Path, count: int, rng: random.Random) -> None:
    """pnpm's layout: each package lies in a store, beside links to those that it needs."""
    for i in range(count):
        modules = root / f"node_modules/.pnpm/p{i}@1.0.0/node_modules"
        needs = rng.sample(range(i), min(i, 5))
        total = "".join(f" + require('p{n}')" for n in needs)
        _put(modules / f"p{i}/package.json", json.dumps({"name": f"p{i}", "main": "lib/index.js"}))
        _put(modules / f"p{i}/lib/own.js", f"module.exports = {rng.randrange(1000)};\n")
        _put(modules / f"p{i}/lib/index.js",
             f"module.exports = (require('./own'){total}) % 1000003;\n")
        for n in needs:
            (modules / f"p{n}").symlink_to(f"../../p{n}@1.0.0/node_modules/p{n}")
        (root / f"node_modules/p{i}").symlink_to(f".pnpm/p{i}@1.0.0/node_modules/p{i}")
    _put(root / "index.js", f"let sum = 0;\nfor (let i = 0; i < {count}; i++) "
         "sum += require('p' + i);\nconsole.log(sum);\n")


def large_file(root: Path, mebibytes: int, rng: random.Random) -> None:
    block = rng.randbytes(1 << 20)
    with (root / "large").open("wb") as out:
        for i in range(mebibytes):
            out.write(b"%08d" % i + block[8:])


def nothing(root: Path, count: int, rng: random.Random) -> None:
    pass


def flat_directory(root: Path, count: int, rng: random.Random) -> None:
    directory = os.open(root, os.O_PATH)
    for i in range(count):
        os.mknod(f"{rng.choice(WORDS)}_{i:06}.c", 0o644, dir_fd=directory)
    os.close(directory)


def wide_tree(root: Path, count: int, rng: random.Random) -> None:
    """Empty files, fifty to a directory."""
    for i, done in enumerate(range(0, count, 50)):
        directory = root / f"d{i // 100}/d{i % 100}"
        directory.mkdir(parents=True)
        flat_directory(directory, min(50, count - done), rng)


def wide_repository(root: Path, count: int, rng: random.Random) -> None:
    """Ten of its files, edited/0 to edited/9, are there to be changed."""
    wide_tree(root, count - 10, rng)
    for i in range(10):
        _put(root / f"edited/{i}", "before\n")
    _commit(root)
