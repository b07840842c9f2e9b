"""What the tests of drafts share."""

import contextlib
import json

from harness import contents, need, snapshot
from harness.scene import NEWEST_GIT


def shape(root):
    """What apply has to carry over: content, mode and xattrs, and which names are one file."""
    found = snapshot(root)
    del found["."]
    names = {}
    for name, each in found.items():
        names.setdefault(each["inode"], []).append(name)
    return {name: {"content": each["content"], "mode": each["mode"], "xattrs": each["xattrs"],
                   "names": names[each["inode"]]} for name, each in found.items()}


def listed_drafts(scene, *options):
    return json.loads(scene.beneath("list", "--json", *options).stdout)["drafts"]


class Draft:
    """One draft of the scene's workspace."""

    def __init__(self, scene, name="work", workspace=None):
        self.scene = scene
        self.name = name
        self.workspace = workspace or scene.workspace

    @property
    def dir(self):
        [found] = self.scene.state.glob(f"workspaces/*/drafts/{self.name}")
        return found

    def mount(self, *options, **keywords):
        return self.scene.mount("--draft", self.name, *options, workspace=self.workspace,
                                **keywords)

    @contextlib.contextmanager
    def mounted(self, *options):
        view = self.mount(*options)
        yield view
        view.unmount()

    def sh(self, script, *arguments, options=()):
        """Mounts it for one script, and returns what that printed."""
        with self.mounted(*options) as view:
            return view.sh(script, *arguments).stdout

    def shape(self):
        with self.mounted() as view:
            return shape(view)

    def contents(self):
        with self.mounted() as view:
            return contents(view)

    def run(self, verb, *arguments, **keywords):
        return self.scene.beneath(verb, "-C", self.workspace, self.name, *arguments, **keywords)

    def json(self, verb, *arguments, **keywords):
        return json.loads(self.run(verb, "--json", *arguments, **keywords).stdout)

    def apply(self, *arguments, **keywords):
        return self.json("apply", *arguments, **keywords)

    @staticmethod
    def paths(result, key):
        return {each["path"] for each in result[key]}


def use_reftable_git(scene):
    """Has the scene run a git that knows reftable, which `tools/deps git` installs."""
    need(NEWEST_GIT / "bin/git")
    scene.env["PATH"] = f"{NEWEST_GIT}/bin:{scene.env['PATH']}"


REPOSITORY_KINDS = {"files": "", "sha256": "--object-format=sha256",
                    "reftable": "--ref-format=reftable",
                    "reftable-sha256": "--ref-format=reftable --object-format=sha256"}


def make_repository(scene, kind="files"):
    """With the files a and b in the commit "first", and the branches main and side."""
    if "reftable" in kind:
        use_reftable_git(scene)
    scene.sh(f"""
        git init -q --template= {REPOSITORY_KINDS[kind]}; echo a > a; echo b > b
        git add .; git commit -qm first; git branch side""")
