"""tools/lint's own checks, each shown to fail."""

import pytest

from harness import REPO, populate


@pytest.fixture
def lint(scene, workspace):
    def run(check, tree, status):
        populate(workspace, tree)
        return scene.run(REPO / "tools/lint", "--root", workspace, "--only", check,
                         status=status).stdout
    return run


@pytest.mark.parametrize("path, include, cause", [
    ("fs/store/a.c", '"fs/gate/gate.h"', "points up"),
    ("fs/store/deep/a.h", '<fs/view/session/session.h>', "points up"),
    ("fs/view/a.c", '"tools/cli/cli.h"', "points up"),
    ("tools/check/a.c", '"tools/cli/cli.h"', "points up"),
    ("fs/root/a.c", '"../gate/gate.h"', "from the top"),
    ("fs/gate/a.c", '"fs/gate/../view/view.h"', "from the top"),
    ("fs/policy/a.c", '"fs/root/root.h"', "sees only"),
    ("tools/init/a.c", '"fs/base/fd.h"', "sees only"),
    ("fs/gate/a.c", "<fuse_lowlevel.h>", "FUSE"),
])
def test_an_include_that_breaks_the_layout_fails(lint, path, include, cause):
    report = lint("layering", {path: f"/* a */\n# include {include}\n"}, 1)
    assert f"{path}:2:" in report and cause in report


def test_includes_that_point_down_pass(lint):
    lint("layering", {
        "fs/view/a.c": '#include <fuse_lowlevel.h>\n#include "fs/view/a.h"\n',
        "fs/gate/a.c": '#include <glib.h>\n#include "fs/base/fd.h"\n',
    }, 0)


@pytest.mark.parametrize("header", ["fs/store/store.h", "fs/root/root.h", "fs/gate/state.h"])
def test_a_view_that_reaches_past_the_gate_fails(lint, header):
    tree = {"fs/view/a.c": '#include "fs/gate/gate.h"\n', "fs/gate/gate.h": "", header: ""}
    lint("gate", tree, 0)
    report = lint("gate", {"fs/gate/gate.h": f'#include "{header}"\n'}, 1)
    assert f"fs/view/a.c -> fs/gate/gate.h -> {header}" in report


@pytest.mark.parametrize("first, second, back", [
    ("fs/view/a", "fs/view/b", "fs/view/a"), ("fs/view/a", "fs/view/cache/b", "fs/view/c"),
])
def test_a_circle_of_files_or_of_folders_fails(lint, first, second, back):
    lint("circles", {f"{first}.c": f'#include "{first}.h"\n#include "{second}.h"\n',
                     f"{first}.h": "", f"{second}.h": "", f"{back}.h": ""}, 0)
    assert "circle" in lint("circles", {f"{second}.c": f'#include "{back}.h"\n'}, 1)


def test_a_module_outside_the_layout_fails(lint):
    assert "no place" in lint("layering", {"fs/new/a.c": ""}, 1)


@pytest.mark.parametrize("call", [
    "open(path, 0)", "openat (fd, path, 0)", "lstat64(path, &st)", "renameat2(a, b, c, d, 0)",
    "fopen(path, mode)", "g_unlink(path)", "g_file_get_contents(path, 0, 0, 0)",
    "syscall(SYS_openat2, fd)", "lsetxattr(path, 0)", "git->git_index_open(&index, path)",
])
def test_a_path_call_fails_outside_the_root_module(lint, call):
    source = f"/* two\n * lines */\nint x = '\"' + {call};\n"
    lint("path-calls", {"fs/root/a.c": source, "tools/cli/a.c": source}, 0)
    assert "fs/store/a.c:3:" in lint("path-calls", {"fs/store/a.c": source}, 1)


def test_what_only_looks_like_a_path_call_passes(lint):
    lint("path-calls", {"fs/store/a.c": """
        struct stat *stat; /* open(2) */
        int (*open)(void);
        #ifdef SYS_open
        case SYS_open: return number != SYS_openat2;
        ops->open(store); ops.stat(store); bn_root_open(root); fstat(fd); puts("unlink(x)");
    """}, 0)


def test_a_long_file_fails(lint):
    lint("length", {"fs/base/a.c": "\n" * 600}, 0)
    assert "601 lines" in lint("length", {"fs/base/a.c": "\n" * 601}, 1)


@pytest.mark.parametrize("check, path, text, finding", [
    ("clang-format", "fs/base/a.c", "int  x ;\n", "clang-format-violations"),
    ("clang-tidy", "fs/base/a.c", "int f(int x) { return x == x; }\n", "redundant-expression"),
    ("shellcheck", "tools/script", "#!/bin/sh\nrm $1\n", "SC2086"),
    ("flake8", "tests/a.py", "import os\n", "F401"),
    ("mypy", "tools/script", "#!/usr/bin/python3\ndef f(x): pass\n", "no-untyped-def"),
])
def test_a_linters_finding_fails(lint, check, path, text, finding):
    settings = {name: (REPO / name).read_text() for name in (".clang-tidy", "meson.build")}
    assert finding in lint(check, {**settings, path: text}, 1)
