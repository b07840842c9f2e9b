"""The recipes of docs/containers.md, under the real engines, on images of the guest's files."""

import dataclasses
import fcntl
import os
import pathlib
import re

import pytest

from harness import REPO, Canary, Link, contents, mounts_beneath, populate
from logged_in import views_of

PAGE = (REPO / "docs/containers.md").read_text()
PATIENCE = 600
# Each test has a home of its own, but podman's images are imported once.
PODMAN_DATA = pathlib.Path.home() / ".local/share"

IMPORT = r"""
    engine=$1 name=$2; shift 2
    if $engine image inspect $name >/dev/null 2>&1; then exit; fi
    cd "$(mktemp -d)"
    mkdir -p usr/bin usr/lib usr/lib64 etc root var/tmp run tmp
    chmod 755 .; chmod 1777 tmp; ln -s usr/bin usr/lib usr/lib64 .
    cp /bin/busybox bin
    for applet in sh cat ln mkdir rm touch id; do ln -s busybox bin/$applet; done
    cp -L --parents "$@" $(ldd "$@" | grep -o '\s/[^ ]*' | sort -u) .
    echo root:x:0:0::/root:/bin/sh >etc/passwd
    cp ~/.gitconfig etc/gitconfig; git config -f etc/gitconfig --add safe.directory /work
    tar -c --owner=0 --group=0 . | $engine import -c 'ENV PATH=/usr/bin' - $name
"""

WORK = """
    echo more >>inside; mkdir out; ln -s ../notes out/relative; cat out/relative
    ln -s /work/notes out/absolute; cat out/absolute || echo uninspected
    git add notes; git commit -qm second
"""
ESCAPES = {
    "absolute link": "echo x >absolute",
    "relative link": "echo x >relative",
    "hard link": "echo x >>hard",
    "hook": "echo x >.git/hooks/pre-push",
    "git's config": "git config core.fsmonitor planted",
}
ATTEMPTS = "".join(f'if ({command}); then echo "{name}"; fi\n' for name, command in ESCAPES.items())


def block(heading, kind):
    return re.search(rf"^## {heading}\n.*?^```{kind}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)[1]


@dataclasses.dataclass
class Recipe:
    """The commands under a heading of the page: those that mount, the container's, and the rest."""

    before: str
    container: str
    after: str

    @classmethod
    def under(cls, heading):
        return cls(*re.split(r"(.* make test\n)", block(heading, "sh guest")))

    def mount_with(self, options):
        self.before = self.before.replace("beneath mount", f"beneath mount {options}")

    def script(self, once_mounted="", once_done=""):
        """In `once_done`, `beneath` is the one that has the drafts and the history."""
        if "sidecar" in self.after:
            once_done = 'beneath() { here my-beneath beneath "$@"; }\n' + once_done
        return "\n".join([self.before, once_mounted, self.container, f"({self.after}) >&2",
                          once_done])


def import_image(scene, engine, name, *files):
    with open(f"/tmp/{engine}-{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        scene.sh(IMPORT, engine, name, "/usr/bin/make", *files, timeout=PATIENCE)


def import_beneath(scene):
    programs = [f"/usr/bin/{name}" for name in ("beneath", "bwrap", "mount", "umount")]
    import_image(scene, "docker", "my-beneath", *programs,
                 *pathlib.Path("/usr/lib").glob("*/libgit2.so.?.?"))


def podman(scene):
    settings = scene.dir / "containers.conf"
    settings.write_text('[containers]\nnetns = "none"\n')
    scene.env.update(XDG_DATA_HOME=PODMAN_DATA, CONTAINERS_CONF=settings)
    import_image(scene, "podman", "my-image", "/usr/bin/git")
    return Recipe.under("Rootless podman")


def keep_id(scene, options="--allow-other"):
    recipe = podman(scene)
    recipe.mount_with(options)
    recipe.container = recipe.container.replace(" run ", " run --userns=keep-id ")
    return recipe


def docker(scene, heading="Docker"):
    import_image(scene, "docker", "my-image", "/usr/bin/git")
    return Recipe.under(heading)


def docker_as_root(scene):
    recipe = docker(scene)
    recipe.container = re.sub(r'--user ".*?"', "--user 0:0", recipe.container)
    return recipe


def compose(scene):
    populate(scene.workspace, {"compose.yaml": block("Compose", "yaml guest")})
    scene.env["COMPOSE_PROJECT_NAME"] = f"test{os.getpid()}"
    recipe = docker(scene, "Compose")
    if "bookworm" in pathlib.Path("/etc/os-release").read_text():
        recipe.container = recipe.container.replace("docker compose", "docker-compose")
    return recipe


def sidecar(scene):
    import_beneath(scene)
    return docker(scene, "A sidecar")


ENGINES = [podman, keep_id, docker, compose, sidecar]


@pytest.fixture
def project(login):
    """A repository whose `make test` runs the file "script"."""
    login.env["TMPDIR"] = login.dir
    populate(login.workspace, {"Makefile": "test:\n\t@sh -e script\n", "notes": "first\n",
                               "inside": Link("notes"), "absolute": Link("/tmp/outside"),
                               "relative": Link("../tmp/outside")})
    login.sh("git init -q; git add .; git commit -qm first")
    yield login
    own, of_sidecars = views_of(login, login.workspace), mounts_beneath(login.dir)
    for view in own:
        login.beneath("unmount", "--lazy", view)
    for line in of_sidecars:  # each ends with its mount
        login.run("sudo", "umount", "-lc", line.point)
    assert not own and not of_sidecars


def run(scene, script, **keywords):
    return scene.sh(script, timeout=PATIENCE, **keywords)


@pytest.mark.parametrize("engine", [*ENGINES, docker_as_root])
def test_work_succeeds_and_escapes_are_refused(project, workspace, canary, engine):
    recipe = engine(project)
    os.link(canary.file, workspace / "hard")
    canary.rearm()
    populate(workspace, {"script": WORK + ATTEMPTS})

    by_absolute_link = "uninspected\n" if engine in (sidecar, docker_as_root) else "first\nmore\n"
    assert run(project, recipe.script()).stdout == "first\nmore\n" + by_absolute_link
    assert project.sh("git log --format=%s; git diff; git fsck").stdout == "second\nfirst\n"
    assert (workspace / "out").stat().st_uid == os.geteuid()
    assert not (workspace / ".git/hooks/pre-push").exists()
    assert "planted" not in (workspace / ".git/config").read_text()
    canary.assert_untouched()

    populate(workspace, {"script": ATTEMPTS})
    assert run(project, f"view=$PWD\n{recipe.container}").stdout.splitlines() == list(ESCAPES)
    assert (workspace / ".git/hooks/pre-push").exists()
    assert canary.file.read_text() == Canary.SECRET + "x\n"
    canary.rearm()


@pytest.mark.parametrize("engine", ENGINES)
def test_a_pinned_draft_is_apart_until_it_is_applied(project, workspace, engine):
    recipe = engine(project)
    recipe.mount_with("--draft box --pin")
    populate(workspace, {"script": "cat notes; echo draft >made"})
    said = run(project, recipe.script(
        once_mounted="echo later >notes",
        once_done="test ! -e made; beneath diff box --name-status; beneath apply box >&2"))
    assert said.stdout == "first\nA\tmade\n"
    assert project.run("cat", "notes", "made").stdout == "later\ndraft\n"


@pytest.mark.parametrize("engine", ENGINES)
def test_a_rewind_takes_back_what_the_container_did(project, workspace, engine):
    recipe = engine(project)
    recipe.mount_with("--record")
    populate(workspace, {"script": "echo spoilt >notes; rm Makefile inside; touch made"})
    before = contents(workspace)
    said = run(project, recipe.script(once_done="cat notes; beneath rewind --to 0 >&2"))
    assert said.stdout == "spoilt\n"
    assert contents(workspace) == before
    assert {path.lstat().st_uid for path in workspace.iterdir()} == {os.geteuid()}


def test_keep_id_needs_allow_other(project):
    recipe = keep_id(project, options="")
    recipe.container = f"! {recipe.container.strip()} || exit 1"
    populate(project.workspace, {"script": "true"})
    assert "ermission denied" in run(project, recipe.script()).stderr


def test_a_job_in_a_container_needs_privileges(project, workspace):
    import_beneath(project)
    populate(workspace, {"script": "touch made; cat notes; ! echo x >absolute"})

    def job(*options, **keywords):
        return project.run("docker", "run", "--rm", *options, "-v", f"{workspace}:/source:ro",
                           "my-beneath", "sh", "-ec",
                           "busybox cp -R /source /job; cd /job\n" + block("CI", "sh"),
                           timeout=PATIENCE, **keywords)

    said = job("--privileged")
    assert said.stdout.endswith("first\n") and "absolute (outward-link)" in said.stderr
    assert "/dev/fuse" in job(status=1).stdout
