"""Where no time of birth is kept, a reused inode number must not pass for the file that had it."""

import pytest

from harness import BENEATH, need

OVERLAY = "mkdir low up work; mount -t overlay -o lowerdir=low,upperdir=up,workdir=work x top"
SMALL_INODES = "mkfs.ext4 -qF -I 128 disk 16M >/dev/null 2>&1; mount -o loop disk top"
# A rootless overlayfs has no file handles either, like any before Linux 6.6.
KINDS = ["rootless overlay", pytest.param("overlay", marks=pytest.mark.needs_root),
         pytest.param("ext4", marks=pytest.mark.needs_root)]


def on_such_a_disk(scene, kind, script):
    """Runs a script with an empty workspace in $1, the program in $2, and ./view to mount at."""
    unshare = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if kind == "rootless overlay":
        unshare.append("--map-root-user")
    if kind == "ext4":
        need("mkfs.ext4")
    prepare = SMALL_INODES if kind == "ext4" else OVERLAY
    return scene.run(*unshare, "sh", "-ec", f"mkdir top view; {prepare}; mkdir top/w\n{script}",
                     "sh", scene.dir / "top/w", BENEATH, cwd=scene.dir)


@pytest.mark.parametrize("kind", KINDS)
def test_the_hosts_repository_is_protected_where_the_view_had_its_own(scene, kind):
    said = on_such_a_disk(scene, kind, """
        "$2" mount "$1" view >/dev/null
        git init -q --template= view/sub
        mkdir view/sub/.git/hooks
        echo own >view/sub/.git/hooks/pre-commit
        rm -r view/sub/.git
        git init -q --template= "$1/sub"
        mkdir "$1/sub/.git/hooks"
        until test -d view/sub/.git/hooks; do sleep 0.01; done
        echo planted >view/sub/.git/hooks/pre-commit || echo refused
        "$2" unmount view""")
    assert said.stdout == "refused\n"


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_file_of_the_hosts_is_no_link_to_one_that_a_draft_changed(scene, kind):
    said = on_such_a_disk(scene, kind, """
        echo old >"$1/a"
        ln "$1/a" "$1/b"
        "$2" mount --draft d "$1" view >/dev/null
        echo draft >view/a
        "$2" unmount view
        rm "$1/a" "$1/b"
        for name in $(seq 20); do echo host >"$1/new$name"; done
        "$2" mount --draft d "$1" view >/dev/null
        sort -u view/new*
        "$2" unmount view""")
    assert said.stdout == "host\n"
