"""One of a crowd. For each line on stdin it does that piece of work, and says how it went."""

import contextlib
import fcntl
import os
import sqlite3
import struct
import subprocess
import sys
import time

SEATS = 9
COUNTS = struct.Struct(f"{SEATS}Q")
TRIES = 40
# Commits at once overwrite each other's COMMIT_EDITMSG on any filesystem, so the author tells them.
COMMIT = ["commit", "--allow-empty", "--allow-empty-message", "-qm", "work"]


def count(path, seat, in_place):
    """Rewrites everybody's count, so that a stale read takes somebody's change back."""
    with open(path, "r+b" if in_place else "rb", buffering=0) as file:
        counts = list(COUNTS.unpack(file.read()))
        counts[seat] += 1
        if in_place:
            os.pwrite(file.fileno(), COUNTS.pack(*counts), 0)
            return counts[seat]
    with open(f"{path}.next", "wb") as file:
        file.write(COUNTS.pack(*counts))
    os.rename(f"{path}.next", path)
    return counts[seat]


def by_name(take, release):
    def work(kind, seat):
        for _ in range(TRIES):
            try:
                take(f"{kind}.lock")
            except FileExistsError:
                time.sleep(0.001)
                continue
            number = count(f"{kind}.count", seat, in_place=False)
            release(f"{kind}.lock")
            return number
    return work


def link_own_file(name):
    own = f"claim-{sys.argv[1]}"
    open(own, "a").close()
    os.link(own, name)


def by_call(lock):
    def work(kind, seat):
        with open("calls", "r+") as file:
            lock(file, fcntl.LOCK_EX)
            return count(f"{kind}.count", seat, in_place=kind == "fcntl")
    return work


def insert(kind, seat):
    path = os.path.expanduser("~/.crowd.db") if kind == "home-wal" else "crowd.db"
    with contextlib.closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as db:
        db.executescript("pragma synchronous=off; begin immediate")
        try:
            db.execute("create table if not exists rows(seat, number)")
            number, = db.execute("select count(*) + 1 from rows where seat = ?", [seat]).fetchone()
            db.execute("insert into rows values(?, ?)", [seat, number])
        except sqlite3.OperationalError as error:
            # SQLite takes any failure to open the file for a sign that it is read-only.
            if not error.sqlite_errorname.startswith("SQLITE_READONLY"):
                raise
            print(f"sqlite failed, with {error.sqlite_errorname}", file=sys.stderr)
            return None
        db.execute("commit")
    return number


def commit(kind, seat):
    """git gives up if it finds a lock taken."""
    token = os.urandom(8).hex()
    with open(f"seat-{seat}", "w") as file:
        file.write(token)
    for command in (["add", f"seat-{seat}"], [*COMMIT, f"--author={token} <>"]):
        # Its output is ours, whose end tells when a killed member's git is gone too.
        said = subprocess.run(["git", *command], stderr=subprocess.PIPE, text=True)
        if said.returncode != 0:
            if ".lock" not in said.stderr and "cannot lock ref" not in said.stderr:
                print(f"git failed, with {said.returncode}: {said.stderr!r}", file=sys.stderr)
            return None
    return token


WORK = {
    "file": by_name(lambda name: open(name, "x").close(), os.unlink),
    "directory": by_name(os.mkdir, os.rmdir),
    "symlink": by_name(lambda name: os.symlink("holder", name), os.unlink),
    "link": by_name(link_own_file, os.unlink),
    "flock": by_call(fcntl.flock),
    "fcntl": by_call(fcntl.lockf),
    "sqlite": insert,
    "home-wal": insert,
    "commit": commit,
}

if __name__ == "__main__":
    for line in sys.stdin:
        print(WORK[line.strip()](line.strip(), int(sys.argv[1])), flush=True)
