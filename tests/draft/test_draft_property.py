"""Random operations on a draft and on a plain copy of its workspace must agree."""

import os
import random

import pytest

from drafting import shape
from harness.files import opened, outcome

NAMES = ["a", "b", "c", ".wh.a", "x y\n%20"]
SEEDS = range(int(os.environ.get("BENEATH_DRAFT_SEEDS", 12)))


def write_at(path, data, flags, offset=0):
    with opened(path, os.O_WRONLY | os.O_NOFOLLOW | flags) as fd:
        os.pwrite(fd, data, offset)


def choose_operation(rng, plain):
    """A description, and a function of the root. No path leads through a link."""
    dirs, files = [""], []
    for top, subdirs, names in os.walk(plain):
        for name in sorted(subdirs + names):
            path = os.path.join(top, name)
            is_dir = name in subdirs and not os.path.islink(path)
            (dirs if is_dir else files).append(os.path.relpath(path, plain))
    dirs.sort()
    files.sort()

    def fresh():
        return os.path.join(rng.choice(dirs), rng.choice(NAMES))

    new = fresh()
    file = rng.choice(files or [new])
    folder = rng.choice(dirs[1:] or [new])
    thing = rng.choice([file, folder])
    solid = "nothing" if os.path.islink(plain / thing) else thing
    other = rng.choice([fresh(), fresh(), rng.choice(files + dirs[1:] + [new])])
    data = rng.randbytes(rng.randrange(4, 40))
    mode = rng.choice([0o700, 0o750, 0o755, 0o777])
    offset = rng.randrange(10000)

    def remove_tree(root):
        for top, subdirs, names in os.walk(root / folder, topdown=False):
            for name in subdirs + names:
                path = os.path.join(top, name)
                (os.unlink if name in names or os.path.islink(path) else os.rmdir)(path)
        os.rmdir(root / folder)

    return rng.choice([
        (f"create {new!r}", lambda root: write_at(root / new, data, os.O_CREAT | os.O_TRUNC)),
        (f"create {other!r}", lambda root: write_at(root / other, data, os.O_CREAT | os.O_TRUNC)),
        (f"write {file!r}", lambda root: write_at(root / file, data, 0, offset)),
        (f"append {file!r}", lambda root: write_at(root / file, data, os.O_APPEND)),
        (f"mkdir {new!r}", lambda root: os.mkdir(root / new, mode)),
        (f"mkdir {other!r}", lambda root: os.mkdir(root / other)),
        (f"symlink {new!r}", lambda root: os.symlink(data.hex(), root / new)),
        (f"link {file!r} {new!r}",
         lambda root: os.link(root / file, root / new, follow_symlinks=False)),
        (f"unlink {file!r}", lambda root: os.unlink(root / file)),
        (f"rmdir {folder!r}", lambda root: os.rmdir(root / folder)),
        (f"rm -r {folder!r}", remove_tree) if offset % 2 and folder in dirs else
        (f"touch {solid!r}", lambda root: os.utime(root / solid)),
        (f"rename {thing!r} {other!r}", lambda root: os.rename(root / thing, root / other)),
        (f"rename {folder!r} {new!r}", lambda root: os.rename(root / folder, root / new)),
        (f"chmod {solid!r}", lambda root: os.chmod(root / solid, mode)),
        (f"setxattr {solid!r}", lambda root: os.setxattr(root / solid, "user.k", data)),
    ])


def play(rng, count, plain, *others):
    for _ in range(count):
        words, operation = choose_operation(rng, plain)
        wanted = outcome(operation, plain)
        print(words, wanted or "done")
        assert [outcome(operation, root) for root in others] == [wanted] * len(others)


def without_links(tree):
    """Which names are one file is not kept by undo, nor between separate applies."""
    return {name: {**each, "names": None} for name, each in tree.items()}


def inodes(root):
    """Each name's inode number, which listing and stat must agree on."""
    found = {}
    for top, _, _ in os.walk(root):
        for entry in os.scandir(top):
            status = entry.stat(follow_symlinks=False)
            assert entry.inode() == status.st_ino
            found[os.path.relpath(entry.path, root)] = (
                status.st_ino, None if entry.is_dir(follow_symlinks=False) else status.st_nlink)
    return found


@pytest.mark.parametrize("seed", SEEDS)
def test_a_draft_agrees_with_a_plain_copy(scene, workspace, draft, seed):
    rng = random.Random(seed)
    options = ("--opens", "cached" if seed % 2 else "checked")
    plain = scene.dir / "plain"
    plain.mkdir()
    play(rng, 120, plain, workspace)

    for _ in range(2):
        original = shape(workspace)
        for _ in range(2):
            with draft.mounted(*options) as view:
                play(rng, 30, plain, view.path)
                assert shape(view) == shape(plain)
                numbers = inodes(view)
            with draft.mounted(*options) as view:
                assert shape(view) == shape(plain)
                assert inodes(view) == numbers
        assert [links for _, (_, links) in sorted(numbers.items())] == [
            links for _, (_, links) in sorted(inodes(plain).items())]
        assert shape(workspace) == original

        wanted = without_links(shape(plain))
        draft.apply()
        assert shape(workspace) == shape(plain)
        draft.run("undo", status=None)
        assert without_links(shape(workspace)) == without_links(original)
        assert without_links(draft.shape()) == wanted

        for part in rng.sample(sorted(wanted), min(2, len(wanted))):
            draft.apply(part)
            assert without_links(draft.shape()) == wanted
        draft.apply()
        assert without_links(shape(workspace)) == wanted
        assert draft.run("diff", "--name-status").stdout == ""
        scene.sh('rm -r "$1"; cp -a . "$1"', plain)
